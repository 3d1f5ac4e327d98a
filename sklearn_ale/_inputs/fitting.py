"""Fit a user's estimator again, as nearly as possible the way that it was fitted."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from .roles import categorical_inputs
from .wrappers import exact_name, inherits

_CATEGORY_KEYWORDS = {"LGBMModel": "categorical_feature", "CatBoost": "cat_features"}


def weight_keyword(model: Any) -> str | None:
    """The keyword by which `fit` hands weights to the final model, if there is one."""
    prefix, final = _final_model(model)
    # A meta-estimator passes the plain keyword on, which a pipeline inside refuses.
    members = [v for v in final.get_params().values() if hasattr(v, "predict")]
    takes_it = all(has_fit_parameter(m, "sample_weight") for m in (final, *members))
    return f"{prefix}sample_weight" if takes_it else None


def category_keywords(fitted: Any) -> dict[str, list[int]]:
    """The categorical columns that a boosting library was told of in `fit`."""
    prefix, final = _final_model(fitted)
    for base, keyword in _CATEGORY_KEYWORDS.items():
        if inherits(final, base) and keyword not in final.get_params():
            columns = categorical_inputs(final).tolist()
            return {prefix + keyword: columns} if columns else {}
    return {}


def is_frozen(model: Any) -> bool:
    return exact_name(_final_model(model)[1]) == "FrozenEstimator"


def settled(fitted: Any) -> Any:
    """The estimator with the choices that a search or early stopping made for it.

    A bootstrap sample repeats rows, so choosing anew on it would favour overfitting.
    """
    if inherits(fitted, "BaseSearchCV"):
        return settled(fitted.best_estimator_)
    fitted = copy.copy(fitted)
    if inherits(fitted, "Pipeline"):
        fitted.steps = [
            *fitted.steps[:-1],
            (fitted.steps[-1][0], settled(fitted.steps[-1][1])),
        ]
    elif inherits(fitted, "XGBModel") and hasattr(fitted, "best_iteration"):
        fitted.n_estimators, fitted.early_stopping_rounds = (
            fitted.best_iteration + 1,
            None,
        )
    elif inherits(fitted, "LGBMModel") and fitted.best_iteration_:
        fitted.n_estimators = fitted.best_iteration_
    return fitted


def seeded_clone(estimator: Any, rng: np.random.Generator) -> Any:
    model = clone(estimator)
    parameters = model.get_params()
    frozen = tuple(
        f"{k}__" for k, v in parameters.items() if exact_name(v) == "FrozenEstimator"
    )
    unseeded = [
        name
        for name, value in parameters.items()
        if name.rpartition("__")[2] == "random_state"
        and value is None
        and not name.startswith(frozen)
    ]
    return model.set_params(**{name: int(rng.integers(2**31 - 1)) for name in unseeded})


def _final_model(model: Any) -> tuple[str, Any]:
    """The model that the keywords of `fit` reach, and the prefix that they need."""
    if inherits(model, "Pipeline"):
        name, step = model.steps[-1]
        prefix, final = _final_model(step)
        return (
            "" if get_config()["enable_metadata_routing"] else f"{name}__{prefix}"
        ), final
    if inherits(model, "BaseSearchCV"):
        return _final_model(model.estimator)
    if inherits(model, "TransformedTargetRegressor") and model.regressor is not None:
        return _final_model(getattr(model, "regressor_", model.regressor))
    return "", model
