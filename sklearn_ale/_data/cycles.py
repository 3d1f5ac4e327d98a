"""The local clock of a timestamp, and its hour and weekday as features of their own."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .column import Column

WEEKDAYS = (
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
)
WEEK = np.timedelta64(7, "D")


class Cycle(NamedTuple):
    """A part of a timestamp that counts `length` of `unit`, and then starts again."""

    name: str
    unit: str
    length: int
    # Its count at the start of 1970, from which NumPy measures time.
    origin: int = 0
    labels: tuple[str, ...] = ()

    def read(self, column: Column) -> Column:
        if column.is_all_missing:
            return Column(np.zeros(len(column.values), dtype=np.int64), column.missing)
        if column.values.dtype.kind != "M":
            raise ValueError(
                f"The {self.name} needs a column of timestamps. Convert it."
            )
        counts = self._counts(to_local(column.values, column.timezone))
        if not self.labels:
            return Column(counts, column.missing)
        return Column(counts, column.missing, np.array(self.labels, dtype=object), True)

    def counts_of(self, values: np.ndarray) -> np.ndarray:
        """The counts behind the values of a column that `read` gave."""
        return pd.Index(self.labels).get_indexer(values) if self.labels else values

    def moved(self, times: np.ndarray, counts: Any, timezone: Any) -> np.ndarray:
        """The times at other `counts` of their own day or week."""
        local = to_local(times, timezone)
        shifts = (counts - self._counts(local)).astype(f"m8[{self.unit}]")
        wanted = (local + shifts).astype(times.dtype)
        moved = from_local(wanted, timezone)
        # An hour that a clock change skips is taken a week earlier.
        is_skipped = np.isnat(moved)
        moved[is_skipped] = from_local(wanted[is_skipped] - WEEK, timezone)
        return moved

    def _counts(self, local: np.ndarray) -> np.ndarray:
        whole = local.astype(f"M8[{self.unit}]").view(np.int64)
        return (whole + self.origin) % self.length


CYCLES = (Cycle("hour", "h", 24), Cycle("weekday", "D", 7, 3, WEEKDAYS))


def to_local(times: np.ndarray, timezone: Any) -> np.ndarray:
    """What the local clock shows at these instants."""
    if timezone is None:
        return times
    zoned = pd.DatetimeIndex(times, tz="UTC").tz_convert(timezone)
    return zoned.tz_localize(None).values


def from_local(local: np.ndarray, timezone: Any, skipped: str = "NaT") -> np.ndarray:
    """The reverse. `skipped` is what pandas makes of a time that never shows."""
    if timezone is None:
        return local
    is_first = np.ones(local.size, dtype=bool)  # of an hour that comes twice
    zoned = pd.DatetimeIndex(local.ravel()).tz_localize(timezone, is_first, skipped)
    return zoned.values.reshape(local.shape).copy()
