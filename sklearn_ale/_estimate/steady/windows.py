"""Which rows the steady rule predicts at which grid values.

A cell with few rows of its own gives a noisy mean, and that noise runs on through the
accumulated effect. So it gets a *window*: its own rows and the nearest others, all
predicted at its corners. This module finds them for a curve, `neighbours` for a pair,
and `hubs` for many levels.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import prod

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from ..._data.thinning import in_order
from ..._grid.axis import Axis, Placement, Steps, Term

# The most predictions to spend on one curve, and on one pair. A curve's total
# importance takes the rest of 50,000.
CURVE_BUDGET, PAIR_BUDGET = 43_500, 200_000
# The most rows that a window aims for, and the largest share of all rows.
_CURVE_ROWS, _PAIR_ROWS, _LARGEST_SHARE = 400, 20, 0.25
# A window has to be this many times a cell's own rows to be worth predicting.
_WORTH = 1.5


@dataclass(frozen=True)
class Windows:
    """The windows of one effect, as a list of their members."""

    # For each member: its row of the sample, and the number of its window.
    rows: np.ndarray
    window: np.ndarray
    # The size that its window needs to take it in; zero for a window's own rows.
    reach: np.ndarray
    # Its local effect is the sum of ``factor * prediction at points`` over these.
    corners: Sequence[tuple[np.ndarray | float, Sequence[np.ndarray]]]
    # From the windows' means to those of the cells; other cells have empty rows.
    to_cells: sparse.csr_array
    # For each axis, the values that points stand for, if they are not its grid's.
    targets: tuple[np.ndarray | None, ...]
    # Whether they compare levels with hubs.
    has_hubs: bool = False
    # On a numeric curve, how far each member lies from its window's own rows.
    offset: np.ndarray | None = None
    # And for each window, whether it is at an end, and so reaches twice as far inwards.
    is_outer: np.ndarray | None = None

    def local_effects(self, predictions: np.ndarray) -> np.ndarray:
        """Each member's local effect, from the predictions for `moves`."""
        corners = zip(self.corners, self.moves[2], strict=True)
        return np.sum([factor * predictions[:, at] for (factor, _), at in corners], 0)

    @cached_property
    def moves(self) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
        """The distinct rows and points to predict, and which of them each corner is."""
        by_axis = zip(*(points for _, points in self.corners), strict=True)
        parts = [np.tile(self.rows, len(self.corners)), *map(np.concatenate, by_axis)]
        shape = [part.max() + 1 for part in parts]
        inverse, flat = pd.factorize(np.ravel_multi_index(parts, shape))
        rows, *points = np.unravel_index(flat, shape)
        return rows, points, inverse.reshape(len(self.corners), -1)


def wanted_size(term: Term, counts: np.ndarray, weights: np.ndarray | None) -> int:
    """The rows that a window aims for, given the number of rows in each bin."""
    most, n_rows = _PAIR_ROWS if len(term) == 2 else _CURVE_ROWS, counts.sum()
    if weights is not None:  # uneven weights make each row count for less
        most *= np.mean(weights**2) / weights.mean() ** 2
    return int(min(max(min(most, n_rows * _LARGEST_SHARE), 5) + 1e-6, n_rows))


def curve_size(axis: Axis, counts: np.ndarray, weights: np.ndarray | None) -> int:
    """The same for the steps of a curve, lowered until it fits the budget."""
    start, stop = own_ranks(counts, axis.is_categorical)
    n_rows = counts.sum()

    def fits(size: int) -> bool:
        low, high = widened(start, stop, size, n_rows)
        is_thin = is_worth(stop - start, size) & is_within(start, stop, n_rows)
        # Neighbouring steps meet at a point, where one prediction serves both.
        shared = (high[:-1] - low[1:]).clip(0) @ (is_thin[:-1] & is_thin[1:])
        cost = 2 * (high - low) @ is_thin - shared * axis.moves_to_points
        return cost <= CURVE_BUDGET

    return largest(fits, wanted_size((axis,), counts, weights))


def is_worth(n_own: np.ndarray, size: int) -> np.ndarray:
    return (n_own * _WORTH <= size) & (size > 0)


def curve_windows(
    at: Placement, rows: np.ndarray, keys: np.ndarray, size: int
) -> Windows | None:
    """Windows of `size` of `rows`, or None if no step gains from one."""
    value = at.point if at.numbers is None else at.numbers
    ranked = rows[in_order(value[rows], keys)]
    counts = np.bincount(at.bins[rows], minlength=at.axis.n_bins)
    start, stop = own_ranks(counts, at.axis.is_categorical)
    is_thin = is_worth(stop - start, size) & is_within(start, stop, len(ranked))
    if not len(steps := np.flatnonzero(is_thin)):
        return None
    start, stop = start[steps], stop[steps]
    window, rank, reach = _members(start, stop, size, len(ranked))
    windows = on_cells([at], ranked[rank], window, reach, [steps])
    if at.axis.is_categorical:
        return windows
    # Normal scores of ranks suit any skew, and keep outliers from ruling a line.
    middle = ndtri((start + stop) / (2 * len(ranked)))
    offset = ndtri((rank + 0.5) / len(ranked)) - middle[window]
    is_end = (rank == 0) | (rank == len(ranked) - 1)
    return replace(windows, offset=offset, is_outer=np.bincount(window, is_end) > 0)


def on_cells(
    placed: list[Placement],
    rows: np.ndarray,
    window: np.ndarray,
    reach: np.ndarray,
    steps: Sequence[np.ndarray],
) -> Windows:
    """Windows that each stand for one cell. `steps` has the cells' steps by axis."""
    taken: list[Steps] = [
        p.axis.take_steps(own[window], None if p.numbers is None else p.numbers[rows])
        for p, own in zip(placed, steps, strict=True)
    ]
    stretch = prod(own.stretch for own in taken if own.stretch is not None)
    corners = [
        (
            (-1) ** (len(sides) - sum(sides)) * stretch,
            tuple(t.ends[side] for t, side in zip(taken, sides, strict=True)),
        )
        for sides in product((0, 1), repeat=len(placed))
    ]
    shape = [p.axis.n_steps for p in placed]
    cells, n_cells = np.ravel_multi_index(steps, shape), np.prod(shape)
    where = cells, np.arange(len(cells))
    to_cells = sparse.csr_array((np.ones(len(cells)), where), (n_cells, len(cells)))
    return Windows(
        rows, window, reach, corners, to_cells, tuple(t.targets for t in taken)
    )


def own_ranks(
    counts: np.ndarray, is_categorical: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The range of ranks of each step's own rows: one interval's, or two levels'."""
    ends = np.append(0, np.cumsum(counts))
    span = 1 + is_categorical
    return ends[:-span], ends[span:]


def is_within(start: np.ndarray, stop: np.ndarray, n_rows: int) -> np.ndarray:
    """A step beyond a group's rows is blank, and needs no window."""
    return (stop > 0) & (start < n_rows)


def widened(
    start: np.ndarray, stop: np.ndarray, size: np.ndarray | int, n_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """Widen ranges of ranks evenly to `size`, and inwards at the ends."""
    size = np.maximum(size, stop - start)
    low = ((start + stop - size) // 2).clip(0, n_rows - size)
    return low, low + size


def _members(
    start: np.ndarray, stop: np.ndarray, size: int, n_rows: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The window, rank and reach of every member of the widened ranges."""
    low, high = widened(start, stop, size, n_rows)
    window = np.repeat(np.arange(len(low)), high - low)
    rank = np.arange(len(window)) - (np.cumsum(high - low) - high)[window]
    start, stop = start[window], stop[window]
    away = np.maximum(start - rank, rank - stop + 1).clip(0)
    opposite = np.minimum(away, np.where(rank < start, n_rows - stop, start))
    return window, rank, (away > 0) * (stop - start + away + opposite)


def largest(fits: Callable[[int], bool], most: int) -> int:
    """The largest of 0 to `most` that fits, by bisection."""
    if fits(most):
        return most
    low, high = 0, most
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if fits(middle) else (low, middle)
    return low
