"""Which models have a reader, and what the kernel would save on them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

from ..._grid.builder import Effect
from ..._inputs.table import Table
from ..._inputs.wrappers import exact_name
from ..base import count_stops
from .format import Forest
from .read_lightgbm import read_lightgbm
from .read_sklearn import read_boosting, read_forest, read_histogram_boosting
from .read_xgboost import read_xgboost

Reader = Callable[[Any, str, Table], Forest]

_READERS: dict[str, Reader] = {
    "DecisionTree": read_forest,
    "ExtraTree": read_forest,
    "RandomForest": read_forest,
    "ExtraTrees": read_forest,
    "GradientBoosting": read_boosting,
    "HistGradientBoosting": read_histogram_boosting,
    "XGB": read_xgboost,
    "LGBM": read_lightgbm,
}
# Rough seconds: for a library to take a row through a tree, for us to read a node of
# a forest, and to import numba and load the kernel from its cache.
_WALK_SECONDS = {
    "XGB": 8e-9,
    "GradientBoosting": 8e-9,
    "HistGradientBoosting": 25e-9,
    "LGBM": 30e-9,
}
_DEEP_WALK_SECONDS = 100e-9
_READ_SECONDS = 30e-9
_LOAD_SECONDS = 1.0


def reader_for(model: Any) -> Reader | None:
    return _READERS.get(_family(model))


def kernel_pays(model: Any, effects: Sequence[Effect], n_rows: int) -> bool:
    """Whether brute force would take longer than getting the kernel ready."""
    family = _family(model)
    n_predictions = n_rows * count_stops(effects)
    kernel = sys.modules.get(f"{__package__}.kernel")
    is_loaded = kernel and all(kernel.is_loaded(n == 2) for n in set(map(len, effects)))
    setup = 0.0 if is_loaded else _LOAD_SECONDS
    if family in _WALK_SECONDS:
        return (
            n_predictions * _n_boosted_trees(family, model) * _WALK_SECONDS[family]
            > setup
        )
    trees = getattr(model, "estimators_", [model])
    setup += sum(tree.tree_.node_count for tree in trees) * _READ_SECONDS
    return n_predictions * len(trees) * _DEEP_WALK_SECONDS > setup


def _family(model: Any) -> str:
    return exact_name(model).removesuffix("Regressor").removesuffix("Classifier")


def _n_boosted_trees(family: str, model: Any) -> int:
    if family == "XGB":
        return int(model.get_booster().num_boosted_rounds())
    if family == "LGBM":
        return int(model.booster_.num_trees())
    if family == "GradientBoosting":
        return int(model.estimators_.size)
    return int(model.n_iter_ * model.n_trees_per_iteration_)
