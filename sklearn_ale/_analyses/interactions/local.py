"""Local effects that still know their rows, for a bounded number of rows."""

from typing import NamedTuple

import numpy as np

from ..._grid.axis import Placement


class LocalEffects(NamedTuple):
    """The rows of one coarse curve. A missing or infinite value is one more step."""

    # For each local effect: its row, its step, and its values, (n_outputs, n_effects).
    rows: np.ndarray
    steps: np.ndarray
    values: np.ndarray
    # For each row: its weight, and how it spreads over two neighbouring points.
    weights: np.ndarray
    point: np.ndarray
    fraction: np.ndarray
    # (n_points, n_steps): which steps add up to the curve's value at each point.
    paths: np.ndarray

    @classmethod
    def of(cls, at: Placement, local: np.ndarray, weights: np.ndarray) -> LocalEffects:
        """`local` is shaped (n_slots, n_outputs, n_rows)."""
        axis = at.axis
        is_beside = (at.bins >= axis.missing_bin) & (at.bins < axis.outside_bin)
        kinds = np.unique(at.bins[is_beside])
        step_of = np.full((len(local), axis.outside_bin + 1), -1)
        step_of[:, : axis.n_bins] = axis.bin_steps()
        step_of[0, kinds] = axis.n_steps + np.arange(len(kinds))
        steps = step_of[:, at.bins]
        slots, rows = np.nonzero(steps >= 0)
        paths = np.tri(axis.n_points + len(kinds), axis.n_steps + len(kinds), -1)
        paths[axis.n_points :] = paths[axis.anchor]
        paths[axis.n_points :, axis.n_steps :] = np.eye(len(kinds))
        point = np.where(is_beside, steps[0] + 1, at.point)
        fraction = ~is_beside * (0.0 if at.fraction is None else at.fraction)
        # Rows in a cut tail stay at the curve's end. Those at other levels have no
        # place.
        weights = weights * ((at.bins < axis.outside_bin) | (not axis.is_categorical))
        return cls(
            rows,
            steps[slots, rows],
            local[slots, :, rows].T,
            weights,
            point,
            fraction,
            paths,
        )

    @property
    def n_steps(self) -> int:
        return self.paths.shape[1]

    def positions(self) -> np.ndarray:
        """How much of each step lies behind each row, (n_rows, n_steps)."""
        above = self.paths[np.minimum(self.point + 1, len(self.paths) - 1)]
        return (
            self.paths[self.point]
            + (above - self.paths[self.point]) * self.fraction[:, None]
        )

    def spread(self) -> np.ndarray:
        """A curve with the steps `d` varies over the rows by ``d @ spread @ d``."""
        shares, size = self.weights / (self.weights.sum() or 1), len(self.paths)
        ones, first, second = (
            np.bincount(self.point, shares * self.fraction**k, size) for k in range(3)
        )
        rises = np.diff(self.paths, axis=0, append=self.paths[-1:])
        mean, cross = ones @ self.paths + first @ rises, (self.paths.T * first) @ rises
        squares = (self.paths.T * ones) @ self.paths + (rises.T * second) @ rises
        return squares + cross + cross.T - np.outer(mean, mean)

    def take(self, rows: np.ndarray, weights: np.ndarray) -> LocalEffects:
        """Those of a subsample of the rows, with its own weights."""
        number = np.full(len(self.weights), -1)
        number[rows] = np.arange(len(rows))
        kept = self.within(number >= 0)
        return kept._replace(
            rows=number[kept.rows],
            weights=weights * (self.weights[rows] > 0),
            point=self.point[rows],
            fraction=self.fraction[rows],
        )

    def within(self, is_inside: np.ndarray) -> LocalEffects:
        """The same with no weight on the other rows."""
        kept = is_inside[self.rows]
        return self._replace(
            rows=self.rows[kept],
            steps=self.steps[kept],
            values=self.values[:, kept],
            weights=self.weights * is_inside,
        )


class StepRows(NamedTuple):
    """Local effects in the order of their steps. Shares sum to one within each."""

    rows: np.ndarray
    number: np.ndarray
    starts: np.ndarray
    shares: np.ndarray
    # Each step's share of the weight.
    sizes: np.ndarray

    def mean(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values * self.shares, self.starts, axis=-1)

    def centred(self, values: np.ndarray) -> np.ndarray:
        return values - self.mean(values).repeat(
            np.diff(self.starts, append=len(self.rows)), -1
        )

    def standardised(self, values: np.ndarray) -> np.ndarray:
        centred = self.centred(values)
        return centred / np.sqrt(self.mean(centred**2) + 1e-9).take(self.number, -1)
