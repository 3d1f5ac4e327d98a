"""Which raw columns a model uses, and which it treats as categories."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._data.column import Column
from .._data.frames import as_table
from .._data.sample import Sample
from .._data.table import Table
from .adapter import adapter_for
from .lineage import MIXED, Lineage, trace
from .response import Response
from .walk import transform_through, walk

_TRIED_ROWS = 500


class Roles:
    """What the fitted model says about each column of the table.

    All inputs of an unknown step, such as a user's feature engineering, count as used.
    Beyond it we look for the raw columns by name, or else in their old places.
    """

    def __init__(self, response: Response, sample: Sample) -> None:
        self.used: set[int] = set()
        self.free_text: set[int] = set()
        self._sample = sample
        self._raw = Lineage.raw(sample.table.n_columns, sample.table.names)
        self._categorical = set[int]()
        # For a column that may reach an encoder, the levels which that encoder knows.
        self._possible_levels: dict[int, set[str]] = defaultdict(set)
        for part in walk(response.model):
            if adapter_for(part.model).reads_input(part.model):
                self._follow((*response.front, *part.steps), part.model)

    def is_encoded(self, index: int) -> bool:
        """Whether it is known to be read as levels or text, whatever it holds."""
        return index in self._categorical or index in self.free_text

    def may_be_categorical(self, index: int) -> bool:
        """False spares reading a column of numbers for `is_categorical`."""
        return index in self._categorical or index in self._possible_levels

    def is_categorical(self, index: int, column: Column) -> bool:
        """Whether the model reads a column of numbers as levels."""
        if index in self._categorical:
            return True
        if index not in self._possible_levels or column.values.dtype.kind in "mM":
            return False
        # A column that was cast keeps its values, and one that was binned does not.
        values = _as_text(column.levels()[1])
        return 2 * len(values & self._possible_levels[index]) > len(values)

    def enter(
        self, step: Any, lineage: Lineage, before: Sequence[object] = ()
    ) -> Lineage:
        """Note which raw columns a step reads as levels, and return its input.

        `before` is all that leads up to the step, if it is the final model.
        """
        if adapter_for(step).reads_text(step) and len(lineage.used) == 1:
            self.free_text |= lineage.used
        if lineage.is_guess:
            lineage = self._realigned(step, lineage)
        inputs = np.array(adapter_for(step).categorical_inputs(step), dtype=np.intp)
        chosen = lineage.pick(inputs)
        arrived = None
        if lineage.is_guess and before and chosen.intact.any():
            rows = self._sample.take(slice(_TRIED_ROWS)).table
            arrived = as_table(transform_through(before, rows.copy_native()))
        for at in np.flatnonzero(chosen.intact):
            assert chosen.source is not None
            index = int(chosen.source[at])
            if lineage.is_guess and hasattr(step, "categories_"):
                self._possible_levels[index] |= _as_text(step.categories_[inputs[at]])
            elif arrived is None or _n_levels(arrived, inputs[at]) >= _n_levels(
                rows, index
            ):
                self._categorical.add(index)  # and not binned on its way
        return lineage

    def pass_unknown(self, lineage: Lineage) -> Lineage:
        self.used |= lineage.used
        return replace(lineage, names=None, is_guess=True)

    def _realigned(self, step: object, lineage: Lineage) -> Lineage:
        names = adapter_for(step).input_names(step)
        source = pd.Index(self._raw.names or []).get_indexer(
            [] if names is None else names
        )
        source[~np.isin(source, list(self.used | lineage.used))] = MIXED
        if np.any(source != MIXED):
            return Lineage(source, source != MIXED, lineage.used, is_guess=True)
        width = len(lineage.intact)
        fits = getattr(step, "n_features_in_", width) == width
        return lineage if fits else lineage.blend()

    def _follow(self, steps: tuple[object, ...], model: object) -> None:
        lineage = self._raw
        for step in steps:
            lineage = trace(step, lineage, self)
        self.used |= lineage.used
        self.enter(model, lineage, steps)


def _n_levels(table: Table, index: int) -> int:
    return int((~pd.isna(table.column(index).levels()[1])).sum())


def _as_text(values: Iterable[object]) -> set[str]:
    return {str(value).removesuffix(".0") for value in values}
