"""Fit a user's estimator again, as nearly as possible the way that it was fitted."""

import copy
from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .adapter import NEVER_STOP, Part, adapter_for, exact_name
from .walk import walk


def weight_keyword(model: object) -> str | None:
    """The keyword by which `fit` hands weights to the final model, if there is one."""
    final = _final(model)
    # A meta-estimator passes the plain keyword on, which a pipeline inside refuses.
    members = [v for v in final.model.get_params().values() if hasattr(v, "predict")]
    takes_it = all(
        has_fit_parameter(member, "sample_weight") for member in (final.model, *members)
    )
    return (
        f"{final.prefix}sample_weight"
        if takes_it and _is_routed(model, final)
        else None
    )


def _is_routed(model: object, final: Part) -> bool:
    """Under metadata routing, a wrapper passes on only what its parts ask for."""
    if model is final.model or not get_config()["enable_metadata_routing"]:
        return True
    return bool(get_routing_for_object(model).consumes("fit", ["sample_weight"]))


def ask_for(model: object, keywords: Collection[str]) -> None:
    """Have a clone's final model ask for what we have read back from the original."""
    final = _final(model).model
    if keywords and final is not model and get_config()["enable_metadata_routing"]:
        final.set_fit_request(**dict.fromkeys(keywords, True))


def fit_keywords(fitted: object) -> dict[str, Any]:
    """What the final model was told in `fit`, such as its categorical columns."""
    final = _final(fitted)
    told = adapter_for(final.model).fit_keywords(final.model)
    return {
        f"{final.prefix}{keyword}": value
        for keyword, value in told.items()
        if value and keyword not in final.model.get_params()
    }


def is_frozen(model: object) -> bool:
    return exact_name(_final(model).model) == "FrozenEstimator"


def settled(fitted: Any) -> Any:
    """The estimator with the choices that a search or early stopping made for it.

    Refits then vary as this model would, and do not make such choices on copied rows.
    """
    model = adapter_for(fitted).settle(copy.copy(fitted))
    if type(model) is not type(fitted):  # a search gave way to its winner
        return settled(model)
    for part in adapter_for(model).parts(model):
        if part.parameter is not None:
            model.set_params(**{part.parameter: settled(part.model)})
    return model


def splits_rows(estimator: Any) -> bool:
    """Whether any part holds some rows out while it fits, as its parameters tell."""
    nested = [
        own for own in estimator.get_params().values() if hasattr(own, "get_params")
    ]
    for part in (own for own in (estimator, *nested) if not isinstance(own, type)):
        own = part.get_params(deep=False)
        patience = own.get("n_iter_no_change")
        stops = (
            own.get("early_stopping", patience is not None) and patience != NEVER_STOP
        )
        if "cv" in own or stops or type(part).__name__.endswith("CV"):
            return True
    return False


def seeded_clone(
    estimator: Any, rng: np.random.Generator, all_seeds: bool = False
) -> Any:
    """A clone with a seed wherever it has none, or with `all_seeds` new ones."""
    model = clone(estimator)
    parameters = model.get_params()
    frozen = tuple(
        f"{k}__" for k, v in parameters.items() if exact_name(v) == "FrozenEstimator"
    )
    names = [
        name
        for name, value in parameters.items()
        if name.rpartition("__")[2] == "random_state"
        and (
            value is None or (all_seeds and not isinstance(value, str))
        )  # "deprecated"
        and not name.startswith(frozen)
    ]
    return model.set_params(**{name: int(rng.integers(2**31 - 1)) for name in names})


def _final(model: object) -> Part:
    """The innermost model that the keywords of `fit` reach."""
    return [part for part in walk(model) if part.prefix is not None][-1]
