"""Fit a user's estimator again, as nearly as possible the way that it was fitted."""

import copy
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from .adapter import Part, adapter_for, exact_name
from .walk import walk


def weight_keyword(model: Any) -> str | None:
    """The keyword by which `fit` hands weights to the final model, if there is one."""
    final = _final(model)
    # A meta-estimator passes the plain keyword on, which a pipeline inside refuses.
    members = [v for v in final.model.get_params().values() if hasattr(v, "predict")]
    takes_it = all(
        has_fit_parameter(member, "sample_weight") for member in (final.model, *members)
    )
    return f"{final.prefix}sample_weight" if takes_it else None


def fit_keywords(fitted: Any) -> dict[str, Any]:
    """What the final model was told in `fit`, such as its categorical columns."""
    final = _final(fitted)
    told = adapter_for(final.model).fit_keywords(final.model)
    return {
        f"{final.prefix}{keyword}": value
        for keyword, value in told.items()
        if value and keyword not in final.model.get_params()
    }


def is_frozen(model: Any) -> bool:
    return exact_name(_final(model).model) == "FrozenEstimator"


def settled(fitted: Any) -> Any:
    """The estimator with the choices that a search or early stopping made for it.

    A bootstrap sample repeats rows, so choosing anew on it would favour overfitting.
    """
    own = copy.copy(fitted)
    model = adapter_for(own).settle(own)
    if model is not own:  # a search gave way to its winner
        return settled(model)
    for part in adapter_for(model).parts(model):
        if part.parameter is not None:
            model.set_params(**{part.parameter: settled(part.model)})
    return model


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


def _final(model: Any) -> Part:
    """The innermost model that the keywords of `fit` reach."""
    return [part for part in walk(model) if part.prefix is not None][-1]
