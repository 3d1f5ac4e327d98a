"""Which raw columns a model uses, and which it treats as categories."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._data.column import Column
from .._data.table import Table
from .adapter import adapter_for
from .lineage import MIXED, Lineage, trace
from .walk import walk


class Roles:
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
        for part in walk(estimator):
            if adapter_for(part.model).reads_input(part.model):
                self._follow(part.steps, part.model)

    def is_categorical(self, index: int, column: Column) -> bool:
        if index in self._categorical or not column.is_numeric:
            return True
        if index not in self._possible_levels or column.values.dtype.kind in "mM":
            return False
        # A column that was cast keeps its values, and one that was binned does not.
        values = _as_text(column.levels()[1])
        return 2 * len(values & self._possible_levels[index]) > len(values)

    def enter(self, step: Any, lineage: Lineage) -> Lineage:
        """Note which raw columns a step reads as levels, and return its input."""
        if lineage.is_guess:
            lineage = self._realigned(step, lineage)
        inputs = np.array(adapter_for(step).categorical_inputs(step), dtype=np.intp)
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
        fits = getattr(step, "n_features_in_", width) == width
        return lineage if fits else lineage.blend()

    def _follow(self, steps: tuple[Any, ...], model: Any) -> None:
        lineage = self._raw
        for step in steps:
            lineage = trace(step, lineage, self)
        self.used |= lineage.used
        self.enter(model, lineage)


def _as_text(values: Any) -> set[str]:
    return {str(value).removesuffix(".0") for value in values}
