"""The interface of every feature, and the kinds that are one column."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .._data.column import Column, parse_numbers
from .._data.sample import Sample
from .._data.table import Table


@dataclass(frozen=True)
class Feature:
    """A column as it stands. `columns` has the positions of those that a move sets."""

    name: str
    columns: tuple[int, ...]

    # Whether the cells of a moved row depend on the new value alone. If so, they are
    # made once per grid value: by `write` for numbers, and from a real row for levels.
    is_lookup: ClassVar[bool] = True
    # False if another feature already has the effect of this one's missing values.
    counts_missing: ClassVar[bool] = True

    def read(self, rows: Sample) -> Column:
        return rows.column(self.columns[0])

    def write(self, rows: Table, values: np.ndarray) -> Table:
        """Its `columns` with the feature at `values`, in the dtypes of `rows`.

        Unless `is_lookup`, `rows` has the row to move for each value.
        """
        return rows.like_column(self.columns[0], values)

    def needs_floats(self, edges: np.ndarray, column: Column) -> bool:
        """Whether its columns must become floats to hold these grid values."""
        return edges.dtype != column.values.dtype


@dataclass(frozen=True)
class NumberInText(Feature):
    """A column of text that the model reads as numbers."""

    def read(self, rows: Sample) -> Column:
        return parse_numbers(super().read(rows))

    def needs_floats(self, edges: np.ndarray, column: Column) -> bool:
        return False
