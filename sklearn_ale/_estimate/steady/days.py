"""Borrowing in time: rows move by a day, a week and 52 weeks.

The longest moves fix the trend, since they return to the same season, and the shortest
give the detail. Where the model has a daily or weekly cycle, a row keeps its time of
day or its weekday, so that the trend is what the curves of those cycles leave.
"""

import numpy as np

from ..._data.column import as_numbers
from ..._data.timezones import from_local, to_local
from ..._grid.axis import NumericAxis
from ..._grid.clock import day_length
from ..accumulation import Averages, Borrowed, Estimate
from ..jackknife import merged_blocks
from .differences import Asking, Differences, by_block
from .graph import Edges, Graph
from .lenders import CURVE_BUDGET, Pool, choose_lenders, nearest_points
from .phases import against_all_phases, weekly_drift

# Strides in days, and their weights. Zero stands for the very next vertex.
_STRIDES = {0: 1.0, 7: 10.0, 364: 100.0}
# The share of its length by which a stride may miss, where days have no rows.
_SLACK = 1 / 14
# A Monday, in days since 1970.
_MONDAY = 4


def through_time(base: Estimate, pool: Pool) -> Asking[Estimate]:
    averages = base.averages
    timeline = _Timeline(averages, pool)
    edges, wanted = timeline.moves(_edges(timeline, pool))
    graph = Graph(edges, np.zeros(len(timeline.days) - 1), timeline.bridges(pool))
    to_sums = edges.to_sums(pool.rows, averages.n_blocks, graph.size)
    sums = np.zeros((to_sums.shape[0], len(base.means)))
    if len(edges.rows):
        sums = yield wanted._replace(to_sums=to_sums)
    sums, drift = by_block(sums, averages), (yield from weekly_drift(averages, pool))
    level = np.zeros(graph.size - 1)
    residuals = graph.residuals(sums, to_sums, graph.solve(sums.sum(axis=0), level))

    def steps(sums: np.ndarray) -> np.ndarray:
        return np.diff(graph.solve(sums, level)[..., timeline.of_grid])

    # Where no row moves, as within a day, the curve follows the weekly drift. That is
    # the part of each step that the same moves would miss of a straight line.
    elapsed = (
        (to_sums @ timeline.weeks_moved(wanted)).reshape(-1, graph.size).sum(axis=0)
    )
    missed = np.diff(timeline.in_weeks(timeline.axis.values)) - steps(elapsed)

    def errors(n_blocks: int) -> np.ndarray:
        return (
            steps(merged_blocks(residuals, n_blocks)) + drift.errors(n_blocks) * missed
        )

    borrowed = Borrowed(steps(sums.sum(axis=0)) + drift.values * missed, errors)
    if averages.unplaced.weight[0] > 0:
        missing = yield from against_all_phases(Estimate(averages, borrowed), pool)
        borrowed = borrowed._replace(missing=missing)
    return Estimate(averages, borrowed)


class _Timeline:
    """The vertices in time: whole days if the model has a cycle, else grid values."""

    def __init__(self, averages: Averages, pool: Pool) -> None:
        (axis,) = averages.cells.axes
        assert isinstance(axis, NumericAxis)
        self.axis, self.day = axis, day_length(axis.values.dtype) or 1
        self.keeps_weekday = any(cycle.unit == "D" for cycle in axis.cycles or ())
        # The vertices' times in days, and the vertex of each grid value and each row.
        self.days = as_numbers(axis.values) / self.day
        self.of_grid, self.of_rows = (
            np.arange(axis.n_points),
            nearest_points(axis, pool.rows),
        )
        if axis.cycles:
            self._to_whole_days(pool)
        # A group needs no vertices beyond its rows, but for the rest of their weeks.
        first, last = self.days[self.of_grid[averages.covered][[0, -1]]]
        self.reached = np.flatnonzero((self.days > first - 7) & (self.days < last + 7))

    def _to_whole_days(self, pool: Pool) -> None:
        axis, is_in = self.axis, self.of_rows >= 0
        times = np.where(is_in, axis.feature.read(pool.rows).values, axis.values[0])
        times = np.r_[axis.values, times.astype(axis.values.dtype)]
        days, hours = np.divmod(as_numbers(to_local(times, axis.timezone)), self.day)
        self.days = np.unique(days)
        if (
            self.keeps_weekday
        ):  # whole weeks, as the weekday's curve moves rows in those
            weeks, weekdays = map(np.unique, np.divmod(self.days - _MONDAY, 7))
            self.days = np.add.outer(7 * weeks + _MONDAY, weekdays).ravel()
        self.of_grid, of_rows = np.split(self.days.searchsorted(days), [axis.n_points])
        self.row_hours = hours[axis.n_points :]
        self.of_rows = np.where(is_in, of_rows, -1)

    def bridges(self, pool: Pool) -> np.ndarray:
        """Weekdays are set against each other on the steps of their own curve."""
        weights = np.bincount(self.of_rows + 1, pool.rows.weights, len(self.days) + 1)[
            1:
        ]
        is_within_week = np.diff((self.days - _MONDAY) // 7) == 0
        return (weights[1:] + weights[:-1]) / weights.max() * is_within_week + 1e-9

    def pairs(self) -> Edges:
        """Each vertex with the one that is a stride later. These edges have no rows."""
        lanes, parts = self.days[self.reached] % 7 * self.keeps_weekday, []
        for own in (self.reached[lanes == lane] for lane in np.unique(lanes)):
            days = self.days[own]
            for stride, weight in _STRIDES.items():
                ends = np.maximum(
                    _nearest(days, days[:-1] + stride), np.arange(1, len(own))
                )
                miss = abs(days[ends] - days[:-1] - stride) * (stride > 0)
                (starts,) = np.nonzero(miss <= _SLACK * stride)
                weights = np.full(len(starts), weight)
                parts.append(Edges(starts, own[starts], own[ends[starts]], weights))
        return Edges.joined(parts)

    def moves(self, edges: Edges) -> tuple[Edges, Differences]:
        """The edges whose times exist on the local clock, and their differences."""
        axis, ends, targets = (
            self.axis,
            np.array([edges.start, edges.end]),
            self.axis.values,
        )
        if axis.cycles:
            local = self.days[ends] * self.day + self.row_hours[edges.rows]
            moved = from_local(local.view(targets.dtype), axis.timezone)
            exists = (~np.isnat(moved) & (local // self.day == self.days[ends])).all(
                axis=0
            )
            edges = Edges(*(own[exists] for own in edges))
            targets, ends = np.unique(moved[:, exists], return_inverse=True)
        corners = [(1.0, [ends[1]]), (-1.0, [ends[0]])]
        return edges, Differences((axis,), edges.rows, corners, targets=[targets])

    def in_weeks(self, times: np.ndarray) -> np.ndarray:
        return as_numbers(times) / (7 * self.day)

    def weeks_moved(self, wanted: Differences) -> np.ndarray:
        (_, (end,)), (_, (start,)) = wanted.corners
        weeks = self.in_weeks(np.asarray(wanted.targets[0]))
        return weeks[end] - weeks[start]


def _edges(timeline: _Timeline, pool: Pool) -> Edges:
    """Two vertices are compared on the rows of both, or else on a few near ones."""
    size, pairs = CURVE_BUDGET // (1 + 2 * len(_STRIDES)), timeline.pairs()
    lenders = choose_lenders(pool, timeline.of_rows, size)
    occupied, firsts, counts = np.unique(lenders.vertex, True, return_counts=True)
    start, end = np.r_[pairs.start, pairs.end], np.r_[pairs.end, pairs.start]
    source = _nearest(occupied, start)
    few = np.minimum(counts[source], 1 + size // len(timeline.reached))
    edge = np.arange(len(start)).repeat(
        np.where(occupied[source] == start, counts[source], few)
    )
    picks = firsts[source][edge] + np.arange(len(edge)) - edge.searchsorted(edge)
    weights = np.tile(pairs.weights, 2)[edge] * lenders.weights[picks]
    return Edges(lenders.rows[picks], start[edge], end[edge], weights)


def _nearest(rising: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return np.searchsorted((rising[1:] + rising[:-1]) / 2, wanted)
