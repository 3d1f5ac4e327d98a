"""A cell with few rows or none borrows the nearest others, predicted at its corners."""

from itertools import product
from math import prod

import numpy as np
from scipy.spatial import KDTree

from ..._data.sampling import uniform_draws
from ..._grid.axis import Placement
from ..._grid.edges import auto_intervals
from ..accumulation import Borrowed, Estimate
from ..jackknife import step_errors
from .differences import Asking, Differences, mean_differences
from .lenders import PAIR_BUDGET, Pool

# The rows that a cell borrows: for a pair a quarter of all at most, but at least five.
CELL_ROWS, _PAIR_PARTS, _FEWEST = 20, 4, 5


def topped_up(base: Estimate, pool: Pool, enough: float) -> Asking[Estimate]:
    """A cell with fewer than `enough` rows moves towards the mean of the nearest."""
    averages, shape = base.averages, base.averages.cells.cell_shape
    is_within = _is_within(averages.cell_weight, shape)
    if not len(cells := np.flatnonzero(is_within & (averages.cell_rows < enough))):
        return base
    placed = [axis.locate(axis.feature.read(pool.rows)) for axis in averages.cells.axes]
    rows = np.flatnonzero(np.all([p.bins < p.axis.n_bins for p in placed], axis=0))
    tree, lenders = _lenders(placed, rows, pool.keys[rows])
    # A curve's step reaches no farther than an interval of the published grid does.
    n_parts = (
        _PAIR_PARTS if averages.is_pair else auto_intervals(len(rows), False, False)
    )
    size = min(CELL_ROWS, max(len(rows) // n_parts, _FEWEST), len(lenders))
    if not (size := min(size, PAIR_BUDGET // (2 ** len(shape) * len(cells)))):
        return base
    steps = np.transpose(np.unravel_index(cells, shape))
    centres = np.pad((steps + 0.5) / shape, [(0, 0), (0, 1)])
    members = rows[lenders[tree.query(centres, 1 + np.arange(size))[1]]].ravel()
    cell = np.arange(len(cells)).repeat(size)
    wanted, weights = (
        _at_corners(placed, members, steps[cell]),
        pool.rows.weights_or_ones,
    )
    nearest = yield from mean_differences(
        averages, pool.rows, wanted, cell, weights[members]
    )
    # A cell that has nearly enough rows of its own hardly changes.
    share = (1 - (averages.cell_rows[cells] / min(enough, size)) ** 2).clip(0)

    def mixed(own: np.ndarray, other: np.ndarray) -> np.ndarray:
        found = own.copy()
        found[..., cells] += share * (other - own[..., cells])
        return found

    def errors(n_blocks: int) -> np.ndarray:
        return mixed(step_errors(base, n_blocks), nearest.errors(n_blocks))

    return Estimate(averages, Borrowed(mixed(base.means, nearest.values), errors))


def _is_within(cell_weight: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A step beyond a group's rows is blank, and needs none."""
    occupied = np.array(np.nonzero(cell_weight.reshape(shape))).T
    every = np.indices(shape).reshape(len(shape), -1).T
    return ((every >= occupied.min(axis=0)) & (every <= occupied.max(axis=0))).all(
        axis=1
    )


def _lenders(
    placed: list[Placement], rows: np.ndarray, keys: np.ndarray
) -> tuple[KDTree, np.ndarray]:
    """A search tree of rows, in which each axis has length one and equal steps."""
    shape = [p.axis.n_bins for p in placed]
    bins = np.ravel_multi_index([p.bins[rows] for p in placed], shape)
    # A full bin lends no more than a cell's worth, so a sample of it will do. The row
    # with its lowest key is always in that sample.
    lowest = np.ones(prod(shape))
    np.minimum.at(lowest, bins, keys)
    lenders = np.flatnonzero(
        (keys - lowest[bins]) * np.bincount(bins)[bins] <= 3 * CELL_ROWS
    )
    positions = [
        (p.point + (0 if p.fraction is None else p.fraction))[rows[lenders]]
        / p.axis.n_steps
        for p in placed
    ]
    # One more coordinate decides between rows that are equally near.
    jitter = 1e-4 * np.sqrt(uniform_draws(keys[lenders], np.zeros(1)))
    return KDTree(np.column_stack([*positions, jitter])), lenders


def _at_corners(
    placed: list[Placement], rows: np.ndarray, steps: np.ndarray
) -> Differences:
    taken = [
        p.axis.take_steps(own, None if p.numbers is None else p.numbers[rows])
        for p, own in zip(placed, steps.T, strict=True)
    ]
    stretch = prod(own.stretch for own in taken if own.stretch is not None)
    corners = [
        (
            (-1) ** (len(sides) - sum(sides)) * stretch,
            [own.ends[side] for own, side in zip(taken, sides, strict=True)],
        )
        for sides in product((0, 1), repeat=len(placed))
    ]
    term = tuple(p.axis for p in placed)
    return Differences(term, rows, corners, targets=[own.targets for own in taken])
