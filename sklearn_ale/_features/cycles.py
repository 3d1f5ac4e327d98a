"""The hour and the weekday of a timestamp, as features of their own."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from .._data.column import Column
from .._data.sample import Sample
from .._data.table import Table
from .._data.timezones import from_local, to_local
from .feature import Feature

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


@dataclass(frozen=True)
class Cycle(Feature):
    """A part of a timestamp that counts `length` of `unit`, and then starts again."""

    unit: str
    length: int
    # Its count at the start of 1970, from which NumPy measures time.
    origin: int = 0
    labels: tuple[str, ...] = ()

    is_lookup: ClassVar[bool] = False
    counts_missing: ClassVar[bool] = False  # the timestamp's own curve does

    def read(self, rows: Sample) -> Column:
        times = super().read(rows)
        if times.is_all_missing:
            return Column(np.zeros(len(rows), dtype=np.int64), times.missing)
        if times.values.dtype.kind != "M":
            raise ValueError(
                f"{self.name!r} needs timestamps in {self.name.rpartition('.')[0]!r}. "
                "Convert the column, for example with pandas.to_datetime."
            )
        counts = self._counts(to_local(times.values, times.timezone))
        if not self.labels:
            return Column(counts, times.missing)
        return Column(counts, times.missing, np.array(self.labels, dtype=object), True)

    def write(self, rows: Table, values: np.ndarray) -> Table:
        times = rows.column(self.columns[0])
        if times.is_all_missing:
            return rows.select(np.array(self.columns))
        return super().write(rows, self.moved(times, self.counts_of(values)))

    def needs_floats(self, edges: np.ndarray, column: Column) -> bool:
        if (
            super().needs_floats(edges, column)
            or edges[0] < 0
            or edges[-1] >= self.length
        ):
            raise ValueError(
                f"custom_values for {self.name!r} must be among 0 to {self.length - 1}."
            )
        return False

    @property
    def per_week(self) -> int:
        return int(WEEK // np.array(1, f"m8[{self.unit}]"))

    def counts_of(self, values: np.ndarray) -> np.ndarray:
        """Labels as counts. A count of `length` or more lies in a later round."""
        is_labelled = values.dtype == object and self.labels
        return pd.Index(self.labels).get_indexer(values) if is_labelled else values

    def moved(self, times: Column, counts: np.ndarray) -> np.ndarray:
        """The times at other `counts` of their own day or week."""
        local = to_local(times.values, times.timezone)
        shifts = (counts - self._counts(local)).astype(f"m8[{self.unit}]")
        wanted = (local + shifts).astype(times.values.dtype)
        moved = from_local(wanted, times.timezone)
        # An hour that a clock change skips is taken a week earlier.
        is_skipped = np.isnat(moved)
        moved[is_skipped] = from_local(wanted[is_skipped] - WEEK, times.timezone)
        return moved

    def _counts(self, local: np.ndarray) -> np.ndarray:
        whole = local.astype(f"M8[{self.unit}]").view(np.int64)
        return (whole + self.origin) % self.length


def cycles_of(name: str, column: int) -> list[Cycle]:
    return [
        Cycle(f"{name}.hour", (column,), "h", 24),
        Cycle(f"{name}.weekday", (column,), "D", 7, 3, WEEKDAYS),
    ]
