"""Axes, and where rows sit on them.

An axis has grid values (*points*), *steps* between neighbouring points, and *bins*
that hold the rows: the intervals of a numeric axis, the levels of a categorical one.
Three more bins follow those, for the numbers that no grid holds (`UNPLACED`), and a
last one for rows that are left out.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import tzinfo
from functools import cached_property
from itertools import count
from typing import ClassVar, NamedTuple

import numpy as np

from .._data.column import Column, as_numbers, label_keys, read_column, with_timezone
from .._data.table import Table
from .._features.cycles import Cycle
from .._features.feature import Feature
from .search import Intervals, distance

# A stop at which the row keeps its own value.
STAY = -1
UNPLACED = (np.nan, -np.inf, np.inf)


class Steps(NamedTuple):
    """Some rows, each taking one step. The last two fields are as in `Placement`."""

    ends: np.ndarray  # (2, n_rows): the point that each comes from, and goes to
    targets: np.ndarray | None = None
    stretch: np.ndarray | None = None


@dataclass(eq=False)
class Placement:
    """Some rows on one axis.

    A row lies `fraction` of the way from `point` to the next one. Rows beyond the
    grid are clamped to its ends there, and told apart by their bin.
    """

    axis: Axis
    bins: np.ndarray
    point: np.ndarray
    fraction: np.ndarray | None = None
    numbers: np.ndarray | None = None
    # For timestamps: the values that stops stand for, in place of the axis' points,
    # and what to multiply each row's local effect by.
    targets: np.ndarray | None = None
    stretch: np.ndarray | None = None

    @cached_property
    def donor(self) -> Table:
        """What the stops stand for, in the container's own dtype."""
        grid = self.axis.donor
        assert grid is not None
        return grid if self.targets is None else grid.like_column(0, self.targets)

    @cached_property
    def stops(self) -> np.ndarray:
        """The points to predict each row at, shaped (n_stops, n_rows).

        Differences between consecutive stops are the row's local effects.
        """
        return self.axis.stops(self)


@dataclass(frozen=True, eq=False)
class Axis(ABC):
    """The grid of one feature. `donor` holds `values` as the container's columns do."""

    feature: Feature
    values: np.ndarray
    donor: Table | None = None
    _: KW_ONLY
    # All the edges that users get, if an empty interval is joined to the next one here.
    reported: np.ndarray | None = None
    # The point to which rows with an unplaced number are moved.
    anchor: int = 0
    # Whether its order means something, and whether every row is on one of its points.
    is_ordered: bool = True
    is_discrete: bool = False
    # If the steady rule is to compare its levels in any order: `Scores.profiles`.
    profiles: np.ndarray | None = None
    # On a pair's axis under the steady rule: the finer one of the feature's curve.
    for_curve: Axis | None = None
    # On a timestamp's curve under the steady rule: the cycles that the model has.
    cycles: tuple[Cycle, ...] | None = None
    # Rows of the table on which to check a fast path.
    telling_rows: Sequence[int] = ()
    # Identifies the axis, also in the copies that other processes get.
    key: int = field(default_factory=count().__next__, init=False)

    is_categorical: ClassVar[bool]
    n_stops: ClassVar[int]

    @property
    def moves_to_points(self) -> bool:
        """False if each row has values of its own to be moved to, as timestamps do."""
        return self.cycles is None

    @property
    def name(self) -> str:
        return self.feature.name

    @property
    def columns(self) -> tuple[int, ...]:
        return self.feature.columns

    @property
    def n_points(self) -> int:
        return len(self.values)

    @property
    def n_steps(self) -> int:
        return self.n_points - 1

    @property
    def labels(self) -> np.ndarray:
        """The grid values as users get them."""
        return self.values

    @property
    def missing_bin(self) -> int:
        return self.n_bins

    @property
    def outside_bin(self) -> int:
        return self.n_bins + len(UNPLACED)

    def take_steps(self, steps: np.ndarray, numbers: np.ndarray | None) -> Steps:
        """Move rows, whose own values are `numbers`, across any steps."""
        return Steps(np.array([steps, steps + 1]))

    def place_reported(self) -> Placement:
        values = self.values if self.reported is None else self.reported
        return self.locate(read_column(values))

    @property
    @abstractmethod
    def n_bins(self) -> int: ...

    def place(self, column: Column) -> Placement:
        """Rows that are to be moved."""
        return self.locate(column)

    @abstractmethod
    def locate(self, column: Column) -> Placement:
        """Where values lie."""

    @abstractmethod
    def stops(self, placement: Placement) -> np.ndarray: ...

    @abstractmethod
    def bin_steps(self) -> np.ndarray:
        """The steps that each bin's rows take, (n_stops - 1, n_bins); -1 for none."""

    @abstractmethod
    def bin_points(self) -> np.ndarray:
        """The points that each bin's rows lie between, (1 or 2, n_bins)."""

    @abstractmethod
    def step_centres(self) -> np.ndarray:
        """Where each step is, on a scale on which the axis has length one."""


@dataclass(frozen=True, eq=False)
class NumericAxis(Axis):
    """Intervals between rising `values`."""

    timezone: tzinfo | str | None = None
    # Whether missing and infinite values have an effect of their own, or are left out.
    counts_missing: bool = True
    counts_infinite: bool = False

    is_categorical = False
    n_stops = 2

    @property
    def n_bins(self) -> int:
        return max(self.n_steps, 1)

    def locate(self, column: Column) -> Placement:
        missing_bin = self.missing_bin if self.counts_missing else self.outside_bin
        if column.is_all_missing:
            point = np.zeros(len(column.values), dtype=np.intp)
            zeros = np.zeros(len(point))
            return Placement(self, point + missing_bin, point, zeros, zeros)
        intervals, numbers = self._comparable(column)
        edges, inside = intervals.edges, numbers
        if column.missing is not None:
            inside = np.where(column.missing, edges[0], numbers)
        outside = None
        if inside.min() < edges[0] or inside.max() > edges[-1]:
            outside = (inside < edges[0]) | (inside > edges[-1])
            inside = inside.clip(edges[0], edges[-1])
        point = intervals.find(inside)
        bins = point if outside is None else np.where(outside, self.outside_bin, point)
        if outside is not None and self.counts_infinite:
            for own_bin, value in enumerate(UNPLACED[1:], self.missing_bin + 1):
                bins[numbers == value] = own_bin
        if column.missing is not None:
            bins = np.where(column.missing, missing_bin, bins)
        return Placement(self, bins, point, intervals.fractions(inside, point), numbers)

    @cached_property
    def _intervals(self) -> Intervals:
        return Intervals(as_numbers(self.values))

    def _comparable(self, column: Column) -> tuple[Intervals, np.ndarray]:
        """The intervals and the column's values, as numbers of one dtype."""
        own, given = self.values.dtype, column.values.dtype
        is_other_time = own.kind != given.kind and {own.kind, given.kind} & set("mM")
        if not column.is_numeric or is_other_time:
            raise ValueError(
                f"Column {self.name!r} held {own} values when the effect was computed, "
                "and now holds another kind. Convert it."
            )
        if own == given:
            return self._intervals, as_numbers(column.values)
        common = np.result_type(own, given)
        edges, numbers = (
            as_numbers(v.astype(common)) for v in (self.values, column.values)
        )
        return Intervals(edges), numbers

    def stops(self, placement: Placement) -> np.ndarray:
        edges, numbers = self._intervals.edges, placement.numbers
        stops = np.empty((2, len(placement.point)), dtype=np.intp)
        stops[0] = placement.point
        np.add(placement.point, min(self.n_steps, 1), out=stops[1])
        stops[1][numbers == edges.take(stops[1])] = STAY
        stops[0][numbers == edges[0]] = STAY
        if placement.bins is not placement.point:
            is_off = placement.bins >= self.n_bins
            stops[:, is_off] = STAY
            stops[0, is_off & (placement.bins < self.outside_bin)] = self.anchor
        return stops

    def bin_steps(self) -> np.ndarray:
        return np.arange(self.n_steps)[None] if self.n_steps else np.array([[-1]])

    def bin_points(self) -> np.ndarray:
        return np.minimum(np.add.outer([0, 1], np.arange(self.n_bins)), self.n_steps)

    def step_widths(self) -> np.ndarray:
        """The share of the axis that each step covers."""
        edges = as_numbers(self.values)
        widths = distance(edges[:-1], edges[1:])
        return widths / widths.sum()

    def step_centres(self) -> np.ndarray:
        widths = self.step_widths()
        return np.cumsum(widths) - widths / 2

    @property
    def labels(self) -> np.ndarray:
        values = self.values if self.reported is None else self.reported
        return with_timezone(values, self.timezone)


@dataclass(frozen=True, eq=False)
class LevelAxis(Axis):
    """Levels in the order of `values`. A row steps to both of its neighbours."""

    # For new rows, whose column may have another dtype than the explained one had.
    is_lenient: bool = False

    is_categorical = True
    n_stops = 3

    @property
    def n_bins(self) -> int:
        return self.n_points

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {key: i for i, key in enumerate(label_keys(self.values))}

    @cached_property
    def _spellings(self) -> dict[str, int]:
        known = self._positions.items() if self.is_lenient else ()
        return {_spelling(key): i for key, i in known if key is not None}

    def _position(self, key: Hashable) -> int:
        if key in self._positions or key is None:
            return self._positions.get(key, self.outside_bin)
        return self._spellings.get(_spelling(key), self.outside_bin)

    def locate(self, column: Column) -> Placement:
        codes, labels = column.levels()
        found = list(map(self._position, label_keys(labels)))
        bins = np.array(found).take(codes)
        return Placement(self, bins, np.minimum(bins, self.n_steps))

    def stops(self, placement: Placement) -> np.ndarray:
        by_bin = np.full((3, self.outside_bin + 1), STAY)
        by_bin[0, 1 : self.n_bins] = np.arange(self.n_steps)
        by_bin[2, : self.n_steps] = np.arange(1, self.n_bins)
        return by_bin.take(placement.bins, axis=1)

    def bin_steps(self) -> np.ndarray:
        steps = np.arange(self.n_steps)
        return np.array([np.append(-1, steps), np.append(steps, -1)])

    def bin_points(self) -> np.ndarray:
        return np.arange(self.n_points)[None]

    def step_centres(self) -> np.ndarray:
        return np.arange(self.n_steps) / max(self.n_steps, 1)


# The axes of one effect: one for a curve, two for a pair. With none, it stands for the
# rows as they are.
Term = tuple[Axis, ...]


def axis_from_values(feature: Feature, values: np.ndarray, categorical: bool) -> Axis:
    """The axis behind a result's `grid_values`, good for locating rows."""
    if categorical:
        return LevelAxis(feature, values, is_lenient=True)
    column = read_column(values)
    return NumericAxis(
        feature, column.values, timezone=column.timezone, counts_infinite=True
    )


def _spelling(key: Hashable) -> str:
    """What a level has in common with itself in another dtype: 1, 1.0 and "1"."""
    if isinstance(key, float) and key % 1 != 0 and abs(key) < 1e38:
        key = np.float32(key)
    return str(key).removesuffix(".0")
