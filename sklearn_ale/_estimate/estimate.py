"""The ALE estimator: average per cell, accumulate, remove lower orders, centre."""

from __future__ import annotations

import copy
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._grid.windows import Windows
from .cells import Cells
from .gaps import bridge
from .tally import Tally, ratio, sum_by


class Borrowed(NamedTuple):
    """The means of some windows, which stand in for those of cells."""

    means: np.ndarray
    # For each output, (n_rows, n_windows): each row's part in the errors of the means.
    influence: list[sparse.csr_array]
    windows: Windows
    # What each member's local effect is multiplied by in its window's mean.
    factor: np.ndarray

    @property
    def to_cells(self) -> sparse.csr_array:
        return self.windows.to_cells

    @property
    def is_kept(self) -> np.ndarray:
        """The cells that no window stands in for."""
        return np.diff(self.to_cells.indptr) == 0


class Estimate:
    """One curve or surface. Arrays have outputs first and flat cells or points last.

    `is_part` says that it is from a group of the rows. The published rule predicts
    nothing for a group's empty cells, and guesses them from that of all, `pooled`.
    """

    def __init__(
        self,
        cells: Cells,
        tally: Tally,
        is_part: bool = False,
        pooled: Estimate | None = None,
        step_shares: list[np.ndarray] | None = None,
    ) -> None:
        self.cells, self.tally, self.is_part, self.pooled = (
            cells,
            tally,
            is_part,
            pooled,
        )
        self.borrowed: Borrowed | None = None
        # The variance over rows that sampling alone would give a flat effect.
        self.noise: np.ndarray | float = 0.0
        self.on_grid = tally.take(cells.bins)
        self.total_weight = self.on_grid.weight.sum()
        # How the rows of each bin spread their weight over its corners.
        self.corner_weight = cells.centring_hats @ self.on_grid.moments[cells.linear]
        self.point_weight = np.bincount(
            cells.point_of.ravel(), self.corner_weight.ravel(), cells.n_points
        )
        self._average_cells()
        self.fill: sparse.csr_array | None = None
        self.filled_mean = self._fill_empty_cells()
        dimensions = (0, 1) if self.is_pair else ()
        self.step_shares = step_shares or list(map(self._step_shares, dimensions))
        self.first_point = int(np.argmax(self.covered_points())) if is_part else 0
        self.centred = self.accumulate(self.filled_mean)

    def with_borrowed(self, borrowed: Borrowed) -> Estimate:
        """The same estimate, with windows in place of some cells."""
        steady = copy.copy(self)
        steady.borrowed = borrowed
        steady.filled_mean = self.filled_mean * borrowed.is_kept
        steady.filled_mean += borrowed.means @ borrowed.to_cells.T
        steady.centred = steady.accumulate(steady.filled_mean)
        return steady

    @property
    def values(self) -> np.ndarray:
        is_from_first = self.cells.center == "first"
        return self.centred - is_from_first * self.centred[:, [self.first_point]]

    @property
    def cell_rows(self) -> np.ndarray:
        return self.sum_cells(self.on_grid.n_rows[None])

    @property
    def has_gaps(self) -> bool:
        """Whether a curve has a step without rows between two that have some."""
        return not self.is_pair and not np.trim_zeros(self.cell_weight).all()

    @property
    def is_pair(self) -> bool:
        return len(self.cells.axes) == 2

    def sum_cells(self, by_slot: np.ndarray) -> np.ndarray:
        """Sum (..., n_slots, n_bins) into (..., n_cells)."""
        cell_of = self.cells.cell_of
        full = np.broadcast_to(by_slot, (*by_slot.shape[:-2], *cell_of.shape))
        flat = full.reshape(*full.shape[:-2], -1)
        return sum_by(cell_of.ravel(), flat, self.cells.n_cells + 1)[..., :-1]

    def at_slots(self, by_cell: np.ndarray) -> np.ndarray:
        """Spread (..., n_cells) to (..., n_slots, n_bins), with zero for no cell."""
        none = np.zeros((*by_cell.shape[:-1], 1))
        return np.concatenate([by_cell, none], axis=-1)[..., self.cells.cell_of]

    def _average_cells(self) -> None:
        weight = self.on_grid.weight
        mean = self.on_grid.mean.swapaxes(0, 1)
        scatter = self.on_grid.scatter.swapaxes(0, 1)
        self.cell_weight = self.sum_cells(weight[None])
        self.cell_mean = ratio(self.sum_cells(weight * mean), self.cell_weight)
        between = weight * (mean - self.at_slots(self.cell_mean)) ** 2
        self.cell_std = np.sqrt(
            ratio(self.sum_cells(scatter + between), self.cell_weight)
        )

    def _fill_empty_cells(self) -> np.ndarray:
        is_occupied = self.cell_weight > 0
        if is_occupied.all():
            return self.cell_mean
        if self.pooled is None:
            self.fill = self.cells.nearest(is_occupied, ~is_occupied)
            return self.cell_mean @ self.fill.T
        guess = bridge(self.cells, self.cell_mean, is_occupied, self.pooled.filled_mean)
        return np.where(is_occupied, self.cell_mean, guess)

    def _step_shares(self, dimension: int) -> np.ndarray:
        """How the rows of each step on one axis spread over the other's points."""
        cells = self.cells
        n_steps, n_other = cells.cell_shape[dimension], cells.point_shape[1 - dimension]
        other = np.unravel_index(cells.point_of, cells.point_shape)[1 - dimension]
        joint = np.zeros((n_steps + 1, n_other))  # the last row takes step -1
        for steps in cells.steps_of[dimension]:
            np.add.at(joint, (steps, other), self.corner_weight)
        joint = joint[:-1]
        joint[~joint.any(axis=1)] = joint.sum(axis=0)
        return ratio(joint, joint.sum(axis=1, keepdims=True))

    def accumulate(self, means: np.ndarray) -> np.ndarray:
        """From the cells' mean local effects to centred values at the points."""
        n_outputs = len(means)
        surface = means.reshape(n_outputs, *self.cells.cell_shape)
        for dimension in range(1, surface.ndim):
            surface = sum_from_zero(surface, dimension)
        if self.is_pair:
            first = (np.diff(surface, axis=1) * self.step_shares[0]).sum(axis=2)
            second = (np.diff(surface, axis=2) * self.step_shares[1].T).sum(axis=1)
            surface = surface - sum_from_zero(first, 1)[:, :, None]
            surface -= sum_from_zero(second, 1)[:, None, :]
        flat = surface.reshape(n_outputs, -1)
        return flat - ratio(flat @ self.point_weight, self.total_weight)[:, None]

    def covered_points(self) -> np.ndarray:
        """Which points lie within the rows' range, or on a level that they have."""
        covered = np.ones(self.cells.point_shape, dtype=bool)
        weight = self.on_grid.weight.reshape(self.cells.bin_shape)
        for dimension, axis in enumerate(self.cells.axes):
            has_rows = (
                np.moveaxis(weight, dimension, 0).reshape(axis.n_bins, -1).any(axis=1)
            )
            if not axis.is_categorical:
                has_rows = (
                    np.maximum.accumulate(has_rows)
                    & np.maximum.accumulate(has_rows[::-1])[::-1]
                )
            points = np.isin(np.arange(axis.n_points), axis.bin_points()[:, has_rows])
            np.moveaxis(covered, dimension, 0)[~points] = False
        return covered.ravel()

    @property
    def unplaced_tally(self) -> Tally:
        """The sums of a curve's missing and infinite values."""
        axis = self.cells.axes[0]
        return self.tally.take(slice(axis.missing_bin, axis.outside_bin))

    def unplaced(self) -> np.ndarray | None:
        """Their effects on the curve's scale, (n_outputs, 3); NaN where no row is."""
        if self.is_pair or not (own := self.unplaced_tally).weight.any():
            return None
        anchor = self.values[:, [getattr(self.cells.axes[0], "anchor", 0)]]
        return np.where(own.weight > 0, own.mean[0] + anchor, np.nan)


def sum_from_zero(steps: np.ndarray, axis: int) -> np.ndarray:
    shape = list(steps.shape)
    shape[axis] = 1
    return np.concatenate([np.zeros(shape), np.cumsum(steps, axis=axis)], axis=axis)
