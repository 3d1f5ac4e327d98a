"""How the bins of an effect relate to its cells and its grid points.

A *cell* is a step of a curve, or a step on each axis of a pair. These index tables
let one piece of code serve numeric and categorical axes, alone or in pairs.
"""

from collections.abc import Sequence
from functools import reduce
from math import prod

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from .._data.column import label_keys
from .._grid.axis import NumericAxis, Term

# A row's weights on the two ends of its interval, from (1, fraction).
_HATS = np.array([[1.0, -1.0], [0.0, 1.0]])
_MIDPOINT_HATS = np.array([[0.5, 0.0], [0.5, 0.0]])


class Cells:
    """Index tables for one effect.

    bins : (n_bins,)
        The tally's bins that lie on the grid.
    cell_of : (n_slots, n_bins)
        The cell of each local effect of a bin's rows; `n_cells` if there is none.
    point_of : (n_corners, n_bins)
        The grid points that a bin's rows lie between.
    steps_of : per axis, (its n_slots, n_bins)
        The steps on that axis that a bin's rows take; -1 if there is none.
    linear : (n_corners,)
        Which of the tally's moments have no power above one.
    hats, centring_hats : (n_corners, n_corners)
        From those moments to the weight on each corner: by real position, and as
        the centring rule has it.
    """

    def __init__(self, axes: Term, center: str) -> None:
        self.axes, self.center = axes, center
        self.bin_shape = tuple(axis.n_bins for axis in axes)
        self.cell_shape = tuple(axis.n_steps for axis in axes)
        self.point_shape = tuple(axis.n_points for axis in axes)
        self.n_cells, self.n_points = prod(self.cell_shape), prod(self.point_shape)

        own_bins = [np.arange(n)[None] for n in self.bin_shape]
        self.bins = _cross(own_bins, [axis.outside_bin + 1 for axis in axes])[0]
        steps = [axis.bin_steps() for axis in axes]
        self.cell_of = _cross(steps, self.cell_shape)
        self.cell_of[self.cell_of < 0] = self.n_cells
        self.point_of = _cross([axis.bin_points() for axis in axes], self.point_shape)
        by_axis = np.indices(self.bin_shape).reshape(len(axes), -1)
        self.steps_of = [own[:, at] for own, at in zip(steps, by_axis, strict=True)]

        n_numeric = sum(not axis.is_categorical for axis in axes)
        self.linear = np.array([[0], [0, 1], [0, 1, 3, 4]][n_numeric])
        self.hats = _kron_power(_HATS, n_numeric)
        is_midpoint = center == "midpoint"
        self.centring_hats = (
            _kron_power(_MIDPOINT_HATS, n_numeric) if is_midpoint else self.hats
        )

    def canonical(self, shape: tuple[int, ...]) -> np.ndarray:
        """Flat positions in an order that stays the same if a pair is swapped."""
        order = np.arange(prod(shape)).reshape(shape)
        if len(shape) == 1:
            return order
        first, last = (
            (a.n_points, repr(label_keys(a.values)), a.name)
            for a in (self.axes[0], self.axes[-1])
        )
        return (order.T if first > last else order).ravel()

    def total(self, by_slot: np.ndarray) -> np.ndarray:
        """Sum (..., n_slots or 1, n_bins) into (..., n_cells)."""
        sums = np.zeros((*by_slot.shape[:-2], self.n_cells + 1))
        for slot, cells in enumerate(self.cell_of):
            sums[..., cells] += by_slot[..., slot % by_slot.shape[-2], :]
        return sums[..., :-1]

    def at_slots(self, by_cell: np.ndarray) -> np.ndarray:
        """Spread (..., n_cells) to (..., n_slots, n_bins), with zero for no cell."""
        none = np.zeros((*by_cell.shape[:-1], 1))
        return np.concatenate([by_cell, none], axis=-1)[..., self.cell_of]

    def point_weights(self, corners: np.ndarray) -> np.ndarray:
        """Sum weights by corner, (..., n_corners, n_bins), into (..., n_points)."""
        sums = np.zeros((*corners.shape[:-2], self.n_points))
        for corner, points in enumerate(self.point_of):
            sums[..., points] += corners[..., corner, :]
        return sums

    def step_weights(self, corners: np.ndarray, dimension: int) -> np.ndarray:
        """For a pair, sum them by step on one axis and by point on the other."""
        shape = self.cell_shape[dimension] + 1, self.point_shape[1 - dimension]
        other = np.unravel_index(self.point_of, self.point_shape)[1 - dimension]
        sums = np.zeros((*corners.shape[:-2], *shape))  # the last row takes step -1
        for steps in self.steps_of[dimension]:
            for corner, points in enumerate(other):
                sums[..., steps, points] += corners[..., corner, :]
        return sums[..., :-1, :]

    def cell_sizes(self) -> np.ndarray | None:
        """Each cell's share of the grid, if all axes are numeric."""
        widths = [a.step_widths() for a in self.axes if isinstance(a, NumericAxis)]
        return reduce(np.kron, widths) if len(widths) == len(self.axes) else None

    def _cell_centres(self) -> np.ndarray:
        grids = np.meshgrid(*(axis.step_centres() for axis in self.axes), indexing="ij")
        return np.column_stack([grid.ravel() for grid in grids])

    def neighbours(self, is_known: np.ndarray, most: int) -> np.ndarray:
        """The nearest known cells of every cell, shaped (n_cells, at most `most`)."""
        known, centres = np.flatnonzero(is_known), self._cell_centres()
        ranks = 1 + np.arange(min(most, len(known)))
        return known[KDTree(centres[known]).query(centres, ranks)[1]]

    def nearest(self, is_known: np.ndarray, is_wanted: np.ndarray) -> sparse.csr_array:
        """A matrix that gives each wanted cell the mean of the nearest known ones."""
        known, unknown = np.flatnonzero(is_known), np.flatnonzero(is_wanted)
        rows, columns, shares = [known], [known], [np.ones(len(known))]
        if len(known) and len(unknown):
            centres = self._cell_centres()
            tree = KDTree(centres[known])
            reach = tree.query(centres[unknown])[0] * (1 + 1e-9)
            tied = tree.query_ball_point(centres[unknown], reach)
            n_tied = np.array([len(cells) for cells in tied])
            rows.append(np.repeat(unknown, n_tied))
            columns.append(known[np.concatenate(tied)])
            shares.append(np.repeat(1 / n_tied, n_tied))
        where = np.concatenate(rows), np.concatenate(columns)
        return sparse.csr_array((np.concatenate(shares), where), (self.n_cells,) * 2)


def _cross(tables: Sequence[np.ndarray], sizes: Sequence[int]) -> np.ndarray:
    """Flat indices for every combination of rows and of columns; -1 spreads."""
    if len(tables) == 1:
        return tables[0].copy()
    first, second = tables[0][:, None, :, None], tables[1][None, :, None, :]
    flat = np.where((first < 0) | (second < 0), -1, first * sizes[1] + second)
    return flat.reshape(len(tables[0]) * len(tables[1]), -1)


def _kron_power(matrix: np.ndarray, power: int) -> np.ndarray:
    return reduce(np.kron, [matrix] * power) if power else np.ones((1, 1))
