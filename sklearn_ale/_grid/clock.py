"""Timestamps, moved so that daily and weekly cycles do not pass for a trend.

Edges fall at arbitrary hours. Moving a row from a Sunday night to a Monday noon would
credit that cycle to the passing of time, and such steps add up. So a row moves by whole
weeks on the local clock, to the times nearest the edges. That serves pairs and totals.
A curve is then measured again, day by day, in `_estimate.steady.days`.
"""

from dataclasses import dataclass
from datetime import tzinfo

import numpy as np

from .._data.column import Column, as_numbers
from .._data.timezones import from_local, to_local
from .axis import STAY, NumericAxis, Placement, Steps
from .edges import SortedColumn
from .search import distance

# A trend needs the data to span this many periods.
_FEWEST_PERIODS = 4
# Beyond 55 years, not every day gets grid values of its own.
_MOST_DAYS = 20_000


def day_length(dtype: np.dtype) -> int | None:
    """A day in the unit of a column, if it has timestamps that tell days apart."""
    if dtype.kind != "M" or np.datetime_data(dtype)[0] in ("Y", "M", "W"):
        return None
    return int(np.array(1, "m8[D]").astype(dtype.str.replace("M", "m")).view(np.int64))


def day_ends(ordered: SortedColumn, timezone: tzinfo | str | None) -> np.ndarray:
    """The first and last time of every day, so that a day can stand out sharply."""
    days = as_numbers(to_local(ordered.values, timezone)) // (
        day_length(ordered.values.dtype) or 1
    )
    changes = np.flatnonzero(days[1:] != days[:-1])
    changes = changes[:: 1 + len(changes) // _MOST_DAYS]
    return ordered.values[np.r_[0, changes, changes + 1, -1]]


def cycle_period(ordered: SortedColumn) -> int | None:
    """A week, or a day for a short span, in the column's unit; None for neither."""
    if (day := day_length(ordered.values.dtype)) is None:
        return None
    numbers = as_numbers(ordered.values)
    gaps = distance(numbers[:-1], numbers[1:])
    # The bulk decides, since one far date such as 9999-12-31 says nothing of the rest.
    low, high = as_numbers(ordered.quantiles(np.array([0.02, 0.98]))).tolist()
    for period in (7 * day, day):
        if high - low >= _FEWEST_PERIODS * period:
            # Weekly or monthly dates have no cycle within a week, nor rows in between.
            return period if gaps[gaps > 0].min() < 0.9 * period else None
    return None


def whole_periods(edges: np.ndarray, period: int) -> np.ndarray:
    """Edges a whole number of periods from the first. The last stays where it is."""
    first, *inner, last = as_numbers(edges).tolist()
    snapped = {first + round((edge - first) / period) * period for edge in inner}
    kept = {first, last} | {edge for edge in snapped if edge <= last - period}
    return np.array(sorted(kept), dtype=np.int64).view(edges.dtype)


@dataclass(frozen=True, eq=False)
class ClockAxis(NumericAxis):
    period: int = 1

    @property
    def moves_to_points(self) -> bool:
        return False

    def place(self, column: Column) -> Placement:
        placement = super().place(column)
        rows = np.flatnonzero(placement.bins < self.n_bins)
        numbers = as_numbers(column.values[rows])
        steps = self.take_steps(placement.point[rows], numbers)
        assert steps.targets is not None and steps.stretch is not None
        stops = np.full((2, len(placement.bins)), STAY)
        stays = as_numbers(steps.targets)[steps.ends] == numbers
        stops[:, rows] = np.where(stays, STAY, steps.ends)
        stops[0, placement.bins == self.missing_bin] = len(steps.targets)
        placement.stops = stops
        placement.targets = np.append(steps.targets, self.values[self.anchor])
        placement.stretch = np.ones(len(placement.bins))
        placement.stretch[rows] = steps.stretch
        return placement

    def take_steps(self, steps: np.ndarray, numbers: np.ndarray | None) -> Steps:
        """Each row keeps its weekday and time of day, and stays within the axis."""
        assert numbers is not None
        period, edges = self.period, self._local(as_numbers(self.values))
        phase = self._local(numbers) % period
        # Count in periods. `low` and `high` are the nearest to the step's two edges.
        first, last = -((phase - edges[0]) // period), (edges[-1] - phase) // period
        low, high = ((edges[steps + i] - phase + period // 2) // period for i in (0, 1))
        low = low.clip(first, last - 1)
        counts = np.array([low, high.clip(low + 1, last)])
        # An hour that a clock change skips is taken in the period before or after.
        is_skipped = np.isnat(self._instants(counts * period + phase, "NaT")).any(
            axis=0
        )
        counts += is_skipped * np.where(low > first, -1, 1)
        moved = self._instants(counts * period + phase, "shift_forward")
        # Scale to the step's width, where that is no whole number of periods.
        edges, times = as_numbers(self.values), as_numbers(moved)
        stretch = distance(edges[steps], edges[steps + 1]) / distance(*times)
        targets, ends = np.unique(moved, return_inverse=True)
        return Steps(ends.reshape(2, -1), targets, stretch)

    def _local(self, numbers: np.ndarray) -> np.ndarray:
        return as_numbers(to_local(numbers.view(self.values.dtype), self.timezone))

    def _instants(self, local: np.ndarray, skipped: str) -> np.ndarray:
        return from_local(local.view(self.values.dtype), self.timezone, skipped)
