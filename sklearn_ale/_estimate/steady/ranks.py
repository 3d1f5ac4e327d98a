"""Borrowing along an order: a row also moves several steps up and down, in one stride.

One long move measures many steps at once, and stops their errors from adding up.
"""

import numpy as np

from ..._grid.edges import auto_intervals
from ..accumulation import Averages, Estimate
from ..jackknife import with_noise
from ..tally import ratio
from .differences import Asking
from .graph import Edges, Graph, least_squares
from .lenders import CURVE_BUDGET, Lenders, Pool, choose_lenders, nearest_points
from .neighbours import CELL_ROWS, topped_up
from .plausibility import Plausibility
from .roughness import roughness
from .shrinkage import blended, need, ramp

# The strides, in steps. None divides another, so that their moves interlock.
_STRIDES = (2, 7, 19)
# A stride counts in full up to the first share of the grid, and not from the second.
_LONG, _TOO_LONG = 0.1, 0.2
# The roughness from which borrowing starts, and from which it counts in full.
_SMOOTH, _ROUGH = 0.4, 0.7
# The rows from which one end of a move no longer outweighs the other by having more.
_ENOUGH_ROWS = 10
# A step is thin with less than this share of a typical one's rows.
_THIN = 0.25


def along_order(base: Estimate, pool: Pool) -> Asking[Estimate]:
    averages, (axis,) = base.averages, base.averages.cells.axes
    strides = [stride for stride in _STRIDES if stride + 1 < _TOO_LONG * axis.n_steps]
    if not strides or not (weight := need(base)):
        return base
    # An estimate that is nearly precise gets little weight, and so needs fewer rows.
    size = int(CURVE_BUDGET * (1 + 3 * weight) / 4 / (1 + 2 * len(_STRIDES)))
    lenders = choose_lenders(pool, nearest_points(axis, pool.rows), size)
    if not axis.is_categorical:
        rough = float(ramp((yield from roughness(averages, lenders)), _SMOOTH, _ROUGH))
        # Even a smooth model gains where a few rows carry a whole step, as in a tail.
        typical = np.median(averages.cell_rows[averages.cell_rows > 0])
        enough = min(_THIN * typical, CELL_ROWS) * weight * (1 - rough)
        if enough > 1:
            base = with_noise((yield from topped_up(base, pool, enough)))
        weight *= rough
    if not weight:
        return base
    graph = _graph(averages, pool, lenders, strides)
    return blended(base, (yield from least_squares(base, pool.rows, graph)), weight)


def _graph(
    averages: Averages, pool: Pool, lenders: Lenders, strides: list[int]
) -> Graph:
    """Each edge weighs by its precision, times its plausibility."""
    (axis,), weights = averages.cells.axes, pool.rows.weights_or_ones
    # A step has few rows, so its variance is taken as its own plus the mean of all.
    variance = (averages.cell_std**2).sum(axis=0)
    variance = 1 + ratio(variance, variance.mean())
    n_rows = averages.cell_weight * weights.sum() / (weights @ weights)
    added = np.append(0, np.cumsum(variance))
    points = nearest_points(axis, pool.scores.rows)
    plausibility, parts = Plausibility(axis, pool.scores, points, axis.n_points), []
    n_published = auto_intervals(len(pool.rows), for_pair=False, is_steady=False)
    for stride in strides:
        # The published estimator itself moves rows across one of its own intervals.
        as_published = ramp(stride / axis.n_steps * n_published, 2, 1)
        trust = np.maximum(plausibility.of_stride(stride), as_published)
        # Rows lie up to half a step beyond either end.
        trust *= ramp((stride + 1) / axis.n_steps, _TOO_LONG, _LONG)
        parts += _both_ways(lenders, stride, trust / (added[stride:] - added[:-stride]))
    return Graph(Edges.joined(parts), n_rows.clip(1) / variance)


def _both_ways(lenders: Lenders, stride: int, per_row: np.ndarray) -> list[Edges]:
    """The rows of two points change places. `per_row` is the weight of one such row.

    The two directions err on opposite sides, and cancel as in the trapezoidal rule.
    """
    size = len(per_row) + stride
    ends = np.array([np.arange(size - stride), np.arange(stride, size)])
    counts, totals = lenders.effective_counts(size)[ends], lenders.totals(size)[ends]
    pull = counts / (1 + counts / _ENOUGH_ROWS) * counts.all(axis=0)
    shares = ratio(pull, pull.sum(axis=0))
    by_end = ratio(
        shares * ratio(per_row, ratio(shares**2, counts).sum(axis=0)), totals
    )
    found = []
    for own, weights, step in zip(ends, by_end, (stride, -stride), strict=True):
        weights = np.bincount(own, weights, size)[lenders.vertex] * lenders.weights
        rows, start = lenders.rows[weights > 0], lenders.vertex[weights > 0]
        found.append(Edges(rows, start, start + step, weights[weights > 0]))
    return found
