"""Borrowing in time: rows move by a day, a week and 52 weeks.

Short moves give the detail. But they walk through the seasons with the weather held
fixed, and so may not come back to where they began. Moves of a year correct that. Where
the model has a daily or weekly cycle, a row keeps its time of day or its weekday, so
that the trend is what the curves of those cycles leave.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..accumulation import Averages, Borrowed, Estimate
from ..jackknife import merged_blocks
from .differences import Asking, Differences, Means, by_block
from .graph import Edges, Graph
from .lenders import CURVE_BUDGET, Pool, choose_lenders
from .phases import against_all_phases, weekly_drift
from .plausibility import yearly_shift
from .shrinkage import corrected, ramp
from .timeline import Timeline

_YEAR = 364
# The rows that each end of a move rests on, at least and where the budget allows.
_END_ROWS = 6, 16
# The weight of a year's move, beside a short one's. It acts over weeks, and not days.
_YEAR_WEIGHT = 0.3
# The squared shift of another column in a year, from which such moves count less, and
# from which they are ruled out. A column that rises in a straight line has 12.
_TIED, _BOUND = 3, 7
# They count in full if this share of the days has one.
_COVERED = 0.25


class _Measured(NamedTuple):
    """Some edges, the sums of their differences, and those of the days they span."""

    edges: Edges
    to_sums: sparse.csc_array
    sums: np.ndarray
    days: np.ndarray

    def joined(self, other: _Measured) -> _Measured:
        edges = Edges.joined([self.edges, other.edges])
        to_sums = sparse.hstack([self.to_sums, other.to_sums], format="csc")
        return _Measured(edges, to_sums, self.sums + other.sums, self.days + other.days)


def through_time(base: Estimate, pool: Pool) -> Asking[Estimate]:
    averages, timeline = base.averages, Timeline(base.averages, pool)
    size = CURVE_BUDGET // 7  # a row's own day, and three strides both ways
    lenders = choose_lenders(pool, timeline.of_rows, size)
    n_rows = int(np.clip(size // len(timeline.reached), *_END_ROWS))
    pairs = np.hstack([timeline.pairs(0), timeline.pairs(7)])
    short = yield from _measure(
        averages, pool, timeline, *timeline.edges(pairs, lenders, n_rows)
    )
    drift = yield from weekly_drift(averages, pool)
    found = _solved(averages, pool, timeline, short, drift)
    pairs = timeline.pairs(_YEAR)
    if trust := ramp(pairs.shape[1] / len(timeline.reached), 0, _COVERED):
        trust *= ramp(yearly_shift(timeline.axis, pool.scores), _BOUND, _TIED)
    if trust:
        edges, times = timeline.edges(pairs, lenders, n_rows)
        edges = edges._replace(weights=_YEAR_WEIGHT * edges.weights)
        both = short.joined(
            (yield from _measure(averages, pool, timeline, edges, times))
        )
        found = corrected(
            found, _solved(averages, pool, timeline, both, drift), float(trust)
        )
    if averages.unplaced.weight[0] == 0 or not found.borrowed:
        return found
    missing = yield from against_all_phases(found, pool)
    return Estimate(averages, found.borrowed._replace(missing=missing))


def _measure(
    averages: Averages, pool: Pool, timeline: Timeline, edges: Edges, times: np.ndarray
) -> Asking[_Measured]:
    size = len(timeline.days)
    to_sums = edges.to_sums(pool.rows, averages.n_blocks, size)
    sums = np.zeros((to_sums.shape[0], len(averages.cell_mean)))
    if len(edges.rows):
        targets, (start, end) = np.unique(times, return_inverse=True)
        corners = [(1.0, [end]), (-1.0, [start])]
        sums = yield Differences(
            averages.cells.axes, edges.rows, corners, to_sums, [targets]
        )
    spans = np.diff(timeline.in_days(times), axis=0)[0]
    days = (edges.weights * spans) @ edges.incidence(size)
    return _Measured(edges, to_sums, by_block(sums, averages), days)


def _solved(
    averages: Averages,
    pool: Pool,
    timeline: Timeline,
    measured: _Measured,
    drift: Means,
) -> Estimate:
    level = np.zeros(len(timeline.days) - 1)
    graph = Graph(measured.edges, level, timeline.bridges(pool))
    values = graph.solve(measured.sums.sum(axis=0), level)
    residuals = graph.residuals(measured.sums, measured.to_sums, values)
    line = graph.solve(measured.days, level)
    like = _main_series(values - drift.values / 7 * line)

    def steps(values: np.ndarray, drift: np.ndarray) -> np.ndarray:
        # Where no row moves, as within a day, the curve follows the weekly drift.
        rest = values - drift / 7 * line
        rest -= timeline.changing_pattern(rest, like)
        widths = np.diff(timeline.in_days(timeline.axis.values))
        return np.diff(rest[..., timeline.of_grid]) + drift / 7 * widths

    def errors(n_blocks: int) -> np.ndarray:
        own = graph.solve(merged_blocks(residuals, n_blocks), level)
        return steps(own, drift.errors(n_blocks))

    return Estimate(averages, Borrowed(steps(values, drift.values), errors))


def _main_series(values: np.ndarray) -> np.ndarray:
    """The output that varies most."""
    spread = values.std(axis=1)
    return values[(spread / (spread.max() or 1)).round(6).argmax()]
