"""The rows that count, with their weights and groups."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from .column import Column, parse_numbers
from .cycles import CYCLES, Cycle
from .dummies import DummySet
from .features import FeatureIndex
from .table import Table


@dataclass(frozen=True)
class Sample:
    """Some `rows` of a table (None for all). `weights` and `groups` follow them.

    Weights are divided by `weight_scale`, so that their squares cannot overflow.
    """

    table: Table
    rows: np.ndarray | None = None
    weights: np.ndarray | None = None
    weight_scale: float = 1.0
    groups: np.ndarray | None = None
    group_labels: tuple[Any, ...] = ()
    group_name: str | None = None
    # For a band: the number of each row's cluster, or its own in a random order.
    units: np.ndarray | None = None
    # In a part of a sample, such as a batch: where its rows are in the whole.
    ids: np.ndarray | None = None
    # Features that are read otherwise than as their column stands, by position.
    dummies: Mapping[int, DummySet] = field(default_factory=dict)
    numbers_in_text: Container[int] = ()

    def __len__(self) -> int:
        return self.table.n_rows if self.rows is None else len(self.rows)

    def column(self, index: int) -> Column:
        """The feature at a position of `FeatureIndex`."""
        if index in self.dummies:
            return self.dummies[index].read(self.raw_column)
        column = self.raw_column(index % self.table.n_columns)
        if cycle := self.cycle(index):
            return cycle.read(column)
        return parse_numbers(column) if index in self.numbers_in_text else column

    def raw_column(self, index: int) -> Column:
        column = self.table.column(index)
        return column if self.rows is None else column.take(self.rows)

    def cycle(self, index: int) -> Cycle | None:
        return (None, *CYCLES)[index // self.table.n_columns]

    def columns_of(self, index: int) -> tuple[int, ...]:
        """The table's columns that a feature stands for."""
        own = self.dummies.get(index)
        return own.columns if own else (index % self.table.n_columns,)

    def features(self) -> list[int]:
        """The position of every column, with a set of dummies as one."""
        hidden = {i for own in self.dummies.values() for i in own.columns[1:]}
        return [i for i in range(self.table.n_columns) if i not in hidden]

    def table_rows(self, positions: Any) -> Any:
        """Where the sample's rows at `positions` are in the table."""
        return positions if self.rows is None else self.rows[positions]

    def subset(self, positions: np.ndarray) -> Sample:
        """Some of the rows, still in the whole table."""
        return replace(
            self,
            rows=self.table_rows(positions),
            weights=None if self.weights is None else self.weights[positions],
            groups=None if self.groups is None else self.groups[positions],
            units=None if self.units is None else self.units[positions],
            ids=positions if self.ids is None else self.ids[positions],
        )

    def take(self, positions: np.ndarray | slice) -> Sample:
        """Some of the rows, in a table that holds nothing else."""
        table = self.table.take(self.table_rows(positions))
        if isinstance(positions, slice):
            positions = np.arange(*positions.indices(len(self)))
        return replace(self.subset(positions), table=table, rows=None)

    def distinctly_labelled(self, positions: np.ndarray) -> np.ndarray:
        """Those of the rows that repeat no index label, on which a model may trip."""
        return positions[self.take(positions).table.label_repeats() == 0]

    def batches(self, size: int) -> Iterator[Sample]:
        return map(self.take, gen_batches(len(self), size))

    def evenly_spaced(self, size: int) -> np.ndarray:
        """Positions of at most `size` rows, from the first to the last."""
        return np.linspace(0, len(self) - 1, min(size, len(self))).astype(np.intp)


def make_sample(
    table: Table, index: FeatureIndex, sample_weight: Any, one_hot: Any
) -> Sample:
    sample = Sample(table)
    if sample_weight is not None:
        weights = check_weights(sample_weight, table.n_rows)
        # A power of two, so that whole-number weights stay exact.
        scale = float(np.ldexp(0.5, np.frexp(weights.max())[1]))
        weights = weights / scale
        rows = None if weights.all() else np.flatnonzero(weights)
        sample = Sample(table, rows, weights if rows is None else weights[rows], scale)
    index.join_dummies(one_hot, sample.take(slice(64)).raw_column, sample.raw_column)
    return replace(sample, dummies=index.dummies)


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    try:
        weights = np.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError("sample_weight must hold one number per row.") from error
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, expected ({n_rows},): one "
            "weight per row of X."
        )
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise ValueError(
            "sample_weight has negative, NaN or infinite values. Use zero to leave a "
            "row out."
        )
    if not weights.any():
        raise ValueError("All sample weights are zero. At least one row must count.")
    return weights
