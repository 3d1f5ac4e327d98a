"""The ALE estimator: average per cell, accumulate, remove lower orders, centre."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .cells import Cells
from .gaps import bridge
from .tally import Tally, ratio


@dataclass(frozen=True, eq=False)
class Averages:
    """What each cell's own rows say. Arrays have flat cells or points last.

    `is_part` says that they are from a group or a fold. The published rule predicts
    nothing for its empty cells, and guesses them from those of all rows, `pooled`.
    """

    cells: Cells
    tally: Tally
    is_part: bool = False
    pooled: Averages | None = None
    # For each axis of a pair under the steady rule: its own way from the `rises` of
    # a surface to the steps of that surface's curve.
    main_steps: list[Callable[[np.ndarray], np.ndarray]] | None = None

    @property
    def is_pair(self) -> bool:
        return len(self.cells.axes) == 2

    @property
    def n_blocks(self) -> int:
        assert self.tally.blocks is not None
        return self.tally.blocks.shape[1]

    @cached_property
    def on_grid(self) -> Tally:
        return self.tally.take(self.cells.bins)

    @cached_property
    def unplaced(self) -> Tally:
        """The sums of a curve's missing and infinite values."""
        axis = self.cells.axes[0]
        return self.tally.take(slice(axis.missing_bin, axis.outside_bin))

    @cached_property
    def _corner_weight(self) -> np.ndarray:
        """How the rows of each bin spread their weight over its corners."""
        return self.cells.centring_hats @ self.on_grid.moments[self.cells.linear]

    @cached_property
    def point_weight(self) -> np.ndarray:
        return self.cells.point_weights(self._corner_weight)

    @cached_property
    def total_weight(self) -> np.ndarray:
        return self.on_grid.weight.sum()

    @cached_property
    def cell_weight(self) -> np.ndarray:
        return self.cells.total(self.on_grid.weight[None])

    @cached_property
    def cell_rows(self) -> np.ndarray:
        return self.cells.total(self.on_grid.n_rows[None])

    @cached_property
    def cell_mean(self) -> np.ndarray:
        sums = self.on_grid.weight * self.on_grid.mean.swapaxes(0, 1)
        return ratio(self.cells.total(sums), self.cell_weight)

    @cached_property
    def cell_std(self) -> np.ndarray:
        gaps = self.on_grid.mean.swapaxes(0, 1) - self.cells.at_slots(self.cell_mean)
        scatter = self.on_grid.scatter.swapaxes(0, 1) + self.on_grid.weight * gaps**2
        return np.sqrt(ratio(self.cells.total(scatter), self.cell_weight))

    @cached_property
    def fill(self) -> sparse.csr_array | None:
        """If empty cells copy the nearest occupied ones: the matrix that does so."""
        is_occupied = self.cell_weight > 0
        if is_occupied.all() or self.pooled is not None:
            return None
        return self.cells.nearest(is_occupied, ~is_occupied)

    @cached_property
    def filled_mean(self) -> np.ndarray:
        is_occupied = self.cell_weight > 0
        if self.pooled is None or is_occupied.all():
            return self.cell_mean if self.fill is None else self.cell_mean @ self.fill.T
        guess = bridge(self.cells, self.cell_mean, is_occupied, self.pooled.filled_mean)
        return np.where(is_occupied, self.cell_mean, guess)

    @cached_property
    def step_shares(self) -> list[np.ndarray]:
        """For each axis of a pair: how a step's rows spread over the other's points."""
        joints = [self.cells.step_weights(self._corner_weight, d) for d in (0, 1)]
        for joint in joints:
            joint[~joint.any(axis=1)] = joint.sum(axis=0)
        return [ratio(joint, joint.sum(axis=1, keepdims=True)) for joint in joints]

    @cached_property
    def covered(self) -> np.ndarray:
        """Which points lie within the rows' range, or on a level that they have."""
        covered = np.ones(self.cells.point_shape, dtype=bool)
        weight = self.on_grid.weight.reshape(self.cells.bin_shape)
        for dimension, axis in enumerate(self.cells.axes if self.is_part else ()):
            by_bin = np.moveaxis(weight, dimension, 0).reshape(axis.n_bins, -1)
            has_rows = by_bin.sum(axis=1) > 0
            if not axis.is_categorical:
                is_past_first = np.maximum.accumulate(has_rows)
                has_rows = is_past_first & np.maximum.accumulate(has_rows[::-1])[::-1]
            points = np.isin(np.arange(axis.n_points), axis.bin_points()[:, has_rows])
            np.moveaxis(covered, dimension, 0)[~points] = False
        return covered.ravel()

    def accumulate(self, means: np.ndarray) -> np.ndarray:
        """From mean local effects, (..., n_cells), to centred values at the points."""
        surface = means.reshape(*means.shape[:-1], *self.cells.cell_shape)
        for dimension in range(-len(self.cells.axes), 0):
            surface = sum_from_zero(surface, dimension)
        flat = surface.reshape(*means.shape[:-1], -1)
        if self.is_pair:
            flat = flat - main_effects(self._steps(flat, 0), self._steps(flat, 1))
        return self.centre(flat)

    def _steps(self, surface: np.ndarray, dimension: int) -> np.ndarray:
        rises = self.rises(surface, dimension)
        if self.main_steps:
            return self.main_steps[dimension](rises)
        return (rises * self.step_shares[dimension]).sum(axis=-1)

    def rises(self, values: np.ndarray, dimension: int) -> np.ndarray:
        """A surface's steps on one axis, (..., n_steps, n_points of the other)."""
        surface = values.reshape(*values.shape[:-1], *self.cells.point_shape)
        return np.diff(surface.swapaxes(-2, dimension - 2), axis=-2)

    def centre(self, values: np.ndarray) -> np.ndarray:
        return values - ratio(values @ self.point_weight, self.total_weight)[..., None]

    def from_origin(self, centred: np.ndarray) -> np.ndarray:
        """Put zero where the option `center` wants it."""
        if self.cells.center != "first":
            return centred
        return centred - centred[..., [np.argmax(self.covered)]]


class Borrowed(NamedTuple):
    """What the steady rule puts in place of the cells' own means."""

    means: np.ndarray
    # For a number of jackknife blocks: each one's part in the error of those means.
    errors: Callable[[int], np.ndarray]
    # An estimate of their bias, which belongs in a band.
    bias: np.ndarray | None = None
    # For a timestamp: the centred effect of missing values, and its errors likewise.
    missing: tuple[np.ndarray, Callable[[int], np.ndarray]] | None = None


@dataclass(frozen=True, eq=False)
class Estimate:
    """One curve or surface, on the grid of the computation."""

    averages: Averages
    borrowed: Borrowed | None = None
    # The variance over the rows that sampling alone would give a flat effect.
    noise: np.ndarray | float = 0.0

    @cached_property
    def means(self) -> np.ndarray:
        return self.borrowed.means if self.borrowed else self.averages.filled_mean

    @cached_property
    def centred(self) -> np.ndarray:
        return self.averages.accumulate(self.means)

    @cached_property
    def values(self) -> np.ndarray:
        return self.averages.from_origin(self.centred)

    @cached_property
    def unplaced(self) -> np.ndarray:
        """The effects of NaN, -inf and inf, (n_outputs, 3); NaN without rows."""
        if self.averages.is_pair:
            return np.full((len(self.values), 3), np.nan)
        tally, anchor = self.averages.unplaced, self.averages.cells.axes[0].anchor
        values = tally.mean[0] + self.values[:, [anchor]]
        if self.borrowed and self.borrowed.missing:
            values[:, 0] = self.borrowed.missing[0] + (self.values - self.centred)[:, 0]
        return np.where(tally.weight > 0, values, np.nan)


def main_effects(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The sum of two curves at a pair's flat points, from the steps of each."""
    both = sum_from_zero(first, -1)[..., None] + sum_from_zero(second, -1)[..., None, :]
    return both.reshape(*both.shape[:-2], -1)


def sum_from_zero(steps: np.ndarray, axis: int) -> np.ndarray:
    shape = list(steps.shape)
    shape[axis] = 1
    return np.concatenate([np.zeros(shape), np.cumsum(steps, axis=axis)], axis=axis)
