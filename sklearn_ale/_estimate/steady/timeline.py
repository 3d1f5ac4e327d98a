"""The vertices of a timestamp's graph, and the times to which rows are moved."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import convolve1d

from ..._data.column import as_numbers
from ..._data.timezones import from_local, to_local
from ..._grid.axis import NumericAxis
from ..._grid.clock import day_length
from ..accumulation import Averages
from .graph import Edges
from .lenders import Lenders, Pool, nearest_points
from .shrinkage import ramp

# The share of its length by which a stride may miss, where days have no rows.
_SLACK = 1 / 14
# A Monday, in days since 1970.
_MONDAY = 4
# The weeks over which a weekday has to stand out, for that to be a pattern.
_PATTERN_WEEKS = 9


class Timeline:
    """The vertices are whole days if the model has a cycle, or else the grid values."""

    def __init__(self, averages: Averages, pool: Pool) -> None:
        (axis,) = averages.cells.axes
        assert isinstance(axis, NumericAxis)
        self.axis, self.day = axis, day_length(axis.values.dtype) or 1
        self.keeps_weekday = any(cycle.unit == "D" for cycle in axis.cycles or ())
        # The vertices' times in days, and the vertex of each grid value and each row.
        self.days = self.in_days(axis.values)
        self.of_grid = np.arange(axis.n_points)
        self.of_rows = nearest_points(axis, pool.rows)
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
        # Weeks are taken whole, since the weekday's own curve moves rows within them.
        if self.keeps_weekday:
            self._weeks, weekdays = map(np.unique, np.divmod(self.days - _MONDAY, 7))
            self.days = np.add.outer(7 * self._weeks + _MONDAY, weekdays).ravel()
        self.of_grid, of_rows = np.split(self.days.searchsorted(days), [axis.n_points])
        self._row_hours = hours[axis.n_points :]
        self.of_rows = np.where(is_in, of_rows, -1)

    def in_days(self, times: np.ndarray) -> np.ndarray:
        return as_numbers(times) / self.day

    def bridges(self, pool: Pool) -> np.ndarray:
        """Weekdays are set against each other on the steps of their own curve."""
        totals = np.bincount(self.of_rows + 1, pool.rows.weights, len(self.days) + 1)
        is_within_week = np.diff((self.days - _MONDAY) // 7) == 0
        return (totals[2:] + totals[1:-1]) / totals[1:].max() * is_within_week + 1e-9

    def pairs(self, stride: int) -> np.ndarray:
        """Each vertex and the one so many days later; with zero, the very next."""
        lanes, parts = self.days[self.reached] % 7 * self.keeps_weekday, []
        for own in (self.reached[lanes == lane] for lane in np.unique(lanes)):
            days, following = self.days[own], np.arange(1, len(own))
            ends = np.maximum(_nearest(days, days[:-1] + stride), following)
            miss = abs(days[ends] - days[:-1] - stride) * (stride > 0)
            parts.append(np.array([own[:-1], own[ends]])[:, miss <= _SLACK * stride])
        return np.hstack(parts)

    def edges(
        self, pairs: np.ndarray, lenders: Lenders, n_rows: int
    ) -> tuple[Edges, np.ndarray]:
        """Both ends of a pair lend their own rows, or else about `n_rows` near ones.

        Returns the edges whose times exist, and those times, (2, n_edges).
        """
        start, end, at = pairs.ravel(), pairs[::-1].ravel(), self.days[lenders.vertex]
        days = self.days[start]
        first, last = (at.searchsorted(days, side) for side in ("left", "right"))
        # None comes from across a gap, unless there is no other.
        spacing = np.quantile(np.diff(np.unique(at), prepend=at[0]), 0.75)
        reach = abs(at[_nearest(at, days)] - days) + max(7, n_rows / 2 * spacing) + 1e-6
        low, high = at.searchsorted(days - reach), at.searchsorted(days + reach)
        size = np.maximum(last - first, np.minimum(n_rows, high - low))
        first = ((first + last - size) // 2).clip(low, high - size)
        edge = np.arange(len(start)).repeat(size)
        picks = first[edge] + np.arange(len(edge)) - (np.cumsum(size) - size)[edge]
        edges = Edges(
            lenders.rows[picks], start[edge], end[edge], lenders.weights[picks]
        )
        times = self._times(edges)
        exists = ~np.isnat(times).any(axis=0)
        return Edges(*(own[exists] for own in edges)), times[:, exists]

    def _times(self, edges: Edges) -> np.ndarray:
        """At both ends, (2, n_edges). NaT if the local clock never shows one."""
        ends = np.array([edges.start, edges.end])
        if not self.axis.cycles:
            return self.axis.values[ends]
        local = self.days[ends] * self.day + self._row_hours[edges.rows]
        times = from_local(local.view(self.axis.values.dtype), self.axis.timezone)
        has_overflowed = local // self.day != self.days[ends]
        return np.where(has_overflowed, np.array("NaT", times.dtype), times)

    def changing_pattern(self, values: np.ndarray, like: np.ndarray) -> np.ndarray:
        """How the weekdays' differences change over time, which is an interaction.

        It is a running median, so that single days are left alone. The medians are
        found in the one series `like`, which makes this linear in `values`.
        """
        # Over few weeks it cannot be told from single days, so it comes in gradually.
        n_weeks = len(self._weeks) if self.keeps_weekday else 0
        length = min(n_weeks, np.ptp(self.days[self.of_grid]) / 7)
        if not (weight := ramp(length, _PATTERN_WEEKS // 2, _PATTERN_WEEKS)):
            return np.zeros_like(values)
        size, n_weekdays = len(self.days), len(self.days) // n_weeks
        near = np.pad(np.arange(size), n_weekdays // 2, "reflect")
        typical = _median_of(sliding_window_view(near, n_weekdays | 1), like)
        # One more entry, of zero, stands for the days of weeks without rows.
        beside, like = (
            np.append(own - own[..., typical], 0 * own[..., :1], -1)
            for own in (values, like)
        )
        week = np.append(0, np.diff(self._weeks).clip(max=_PATTERN_WEEKS).cumsum())
        table = np.full((week[-1] + 1, n_weekdays), size)
        table[week] = np.arange(size).reshape(-1, n_weekdays)
        table = np.pad(table, [(_PATTERN_WEEKS // 2,) * 2, (0, 0)], "reflect")
        windows = sliding_window_view(table, _PATTERN_WEEKS, axis=0)[week]
        pattern = weight * beside[..., _median_of(windows, like)]
        # A median would follow what comes every other week, such as a payday.
        pattern = convolve1d(pattern, [0.25, 0.5, 0.25], axis=-2, mode="mirror")
        pattern -= pattern.mean(axis=-1, keepdims=True)
        return (pattern - pattern.mean(axis=-2, keepdims=True)).reshape(values.shape)


def _median_of(windows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each window of positions, the one with the median value."""
    rounded = (values / (abs(values).max() or 1)).round(6)
    order = np.argsort(rounded[windows], axis=-1, kind="stable")
    return np.take_along_axis(windows, order[..., [windows.shape[-1] // 2]], -1)[..., 0]


def _nearest(rising: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return np.searchsorted((rising[1:] + rising[:-1]) / 2, wanted)
