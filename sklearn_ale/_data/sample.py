"""The rows that count, with their weights and labels."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from .column import Column
from .table import Table


@dataclass(frozen=True)
class Sample:
    """Some `rows` of a table (None for all). The other arrays have an entry per row.

    Weights are divided by `weight_scale`, so that their squares cannot overflow.
    """

    table: Table
    rows: np.ndarray | None = None
    weights: np.ndarray | None = None
    weight_scale: float = 1.0
    # The subgroup whose effect a row counts towards.
    groups: np.ndarray | None = None
    # The cross-validation fold that holds it out, whose model predicts it.
    folds: np.ndarray | None = None
    # Its block for the jackknife.
    blocks: np.ndarray | None = None
    # In a part of a sample, such as a batch: where its rows are in the whole.
    ids: np.ndarray | None = None

    def __len__(self) -> int:
        return self.table.n_rows if self.rows is None else len(self.rows)

    @property
    def weights_or_ones(self) -> np.ndarray:
        return np.ones(len(self)) if self.weights is None else self.weights

    def column(self, index: int) -> Column:
        column = self.table.column(index)
        return column if self.rows is None else column.take(self.rows)

    def table_rows(self, positions: np.ndarray) -> np.ndarray:
        """Where the sample's rows at `positions` are in the table."""
        return positions if self.rows is None else self.rows[positions]

    def subset(self, positions: np.ndarray) -> Sample:
        """Some of the rows, still in the whole table."""
        weights, groups, folds, blocks = (
            None if values is None else values[positions]
            for values in (self.weights, self.groups, self.folds, self.blocks)
        )
        rows, scale = self.table_rows(positions), self.weight_scale
        ids = positions if self.ids is None else self.ids[positions]
        return Sample(self.table, rows, weights, scale, groups, folds, blocks, ids)

    def take(self, positions: np.ndarray | slice) -> Sample:
        """Some of the rows, in a table that holds nothing else."""
        rows = positions if self.rows is None else self.rows[positions]
        if isinstance(positions, slice):
            positions = np.arange(*positions.indices(len(self)))
        return replace(self.subset(positions), table=self.table.take(rows), rows=None)

    def distinctly_labelled(self, positions: np.ndarray) -> np.ndarray:
        """Those of the rows that repeat no index label, on which a model may trip."""
        return positions[self.take(positions).table.label_repeats() == 0]


def make_sample(table: Table, sample_weight: ArrayLike | None) -> Sample:
    if sample_weight is None:
        return Sample(table)
    weights = check_weights(sample_weight, table.n_rows)
    # A power of two, so that whole-number weights stay exact.
    scale = float(np.ldexp(0.5, np.frexp(weights.max())[1]))
    weights = weights / scale
    rows = None if weights.all() else np.flatnonzero(weights)
    return Sample(table, rows, weights if rows is None else weights[rows], scale)


def check_weights(sample_weight: ArrayLike, n_rows: int) -> np.ndarray:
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
