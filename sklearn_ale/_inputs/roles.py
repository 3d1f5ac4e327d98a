"""Which raw columns a model uses, and which it treats as categories."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .column import Column
from .lineage import MIXED, Lineage, Tracer, trace
from .table import Table
from .wrappers import exact_name, inherits, unwrap

# Meta-estimators whose `estimators_` all see the same columns as they do.
_ENSEMBLES = {
    f"{family}{task}"
    for family in ("Voting", "Stacking", "AdaBoost", "MultiOutput")
    for task in ("Classifier", "Regressor")
} | {"OneVsRestClassifier", "OneVsOneClassifier", "OutputCodeClassifier"}
_HOLDERS = {
    "TransformedTargetRegressor": "regressor_",
    "FixedThresholdClassifier": "estimator_",
    "TunedThresholdClassifierCV": "estimator_",
    "SelfTrainingClassifier": "estimator_",
    "RANSACRegressor": "estimator_",
}


class Roles(Tracer):
    """What the fitted model says about each column of `table`.

    All inputs of an unknown step, such as a user's feature engineering, count as used.
    Beyond it we look for the raw columns by name, or else in their old places.
    """

    def __init__(self, estimator: Any, table: Table, declared: set[int]) -> None:
        self.used: set[int] = set()
        self._raw = Lineage.raw(table.n_columns, table.names)
        self._categorical = set(declared)
        # For a column that may reach an encoder, the levels which that encoder knows.
        self._possible_levels: dict[int, set[str]] = defaultdict(set)
        self._follow(estimator, self._raw)

    def is_categorical(self, index: int, column: Column) -> bool:
        if index in self._categorical or not column.is_numeric:
            return True
        if index not in self._possible_levels or column.values.dtype.kind in "mM":
            return False
        # A column that was cast keeps its values, and one that was binned does not.
        values = _as_text(column.levels()[1])
        return 2 * len(values & self._possible_levels[index]) > len(values)

    def enter(self, step: Any, lineage: Lineage) -> Lineage:
        if lineage.is_guess:
            lineage = self._realigned(step, lineage)
        inputs = categorical_inputs(step)
        chosen = lineage.pick(inputs)
        for at in np.flatnonzero(chosen.intact):
            assert chosen.source is not None
            index = int(chosen.source[at])
            if lineage.is_guess and hasattr(step, "categories_"):
                self._possible_levels[index] |= _as_text(step.categories_[inputs[at]])
            else:
                self._categorical.add(index)
        return lineage

    def pass_unknown(self, lineage: Lineage) -> Lineage:
        self.used |= lineage.used
        return replace(lineage, names=None, is_guess=True)

    def _realigned(self, step: Any, lineage: Lineage) -> Lineage:
        names = getattr(step, "feature_names_in_", getattr(step, "feature_names_", []))
        source = pd.Index(self._raw.names or []).get_indexer(names)
        source[~np.isin(source, list(self.used | lineage.used))] = MIXED
        if np.any(source != MIXED):
            return Lineage(source, source != MIXED, lineage.used, is_guess=True)
        width = len(lineage.intact)
        return (
            lineage
            if getattr(step, "n_features_in_", width) == width
            else lineage.blend()
        )

    def _follow(self, estimator: Any, lineage: Lineage) -> None:
        estimator = unwrap(estimator)
        if inherits(estimator, "Pipeline"):
            *steps, final = (step for _, step in estimator.steps)
            if not exact_name(estimator):  # a subclass may read any column
                self.used |= lineage.used
            for step in steps:
                if not hasattr(step, "fit_resample"):  # samplers act only in fit
                    lineage = trace(step, lineage, self)
            return self._follow(final, lineage)
        members = _members(estimator, lineage)
        for member, inputs in members:
            self._follow(member, inputs)
        if not members or getattr(estimator, "passthrough", False):
            self.used |= lineage.used
            self.enter(estimator, lineage)


def _as_text(values: Any) -> set[str]:
    return {str(value).removesuffix(".0") for value in values}


def _members(estimator: Any, lineage: Lineage) -> list[tuple[Any, Lineage]]:
    """The fitted models inside a meta-estimator, with the columns that each sees."""
    name = exact_name(estimator)
    if name in _ENSEMBLES:
        return [(member, lineage) for member in estimator.estimators_]
    if name in _HOLDERS:
        # FixedThresholdClassifier can hold a fitted model without being fitted.
        inner = getattr(estimator, _HOLDERS[name], None)
        return [(estimator.estimator if inner is None else inner, lineage)]
    if name == "CalibratedClassifierCV":
        return [(fold.estimator, lineage) for fold in estimator.calibrated_classifiers_]
    if name in ("BaggingClassifier", "BaggingRegressor"):
        inputs = map(lineage.pick, estimator.estimators_features_)
        return list(zip(estimator.estimators_, inputs, strict=True))
    if name in ("RFE", "RFECV"):
        return [(estimator.estimator_, trace(estimator, lineage))]
    if name in ("RegressorChain", "ClassifierChain"):
        return [(estimator.estimators_[0], lineage), (None, lineage)]
    return []


def categorical_inputs(step: Any) -> np.ndarray:
    """Positions of the inputs that a step treats as unordered levels."""
    found: Any = []
    if inherits(step, "_BaseEncoder", "CategoricalNB"):
        found = range(step.n_features_in_)
    elif getattr(step, "is_categorical_", None) is not None:
        found = np.flatnonzero(step.is_categorical_)
    elif inherits(step, "CatBoost"):
        found = step.get_cat_feature_indices()
    elif inherits(step, "XGBModel"):
        types = step.get_booster().feature_types or []
        found = [i for i, kind in enumerate(types) if kind == "c"]
    elif inherits(step, "LGBMModel"):
        # A numeric feature is described by its range, a categorical one by its codes.
        text = step.booster_.model_to_string(num_iteration=1)
        infos = re.findall(r"^feature_infos=(.*)$", text, re.MULTILINE)[0].split()
        found = [i for i, info in enumerate(infos) if info[0] not in "[n"]
    return np.asarray(found, dtype=np.intp)
