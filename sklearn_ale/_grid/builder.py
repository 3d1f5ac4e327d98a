"""Build every axis of one call, reading and sorting each column once."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._data.column import Column, as_numbers
from .._data.sample import Sample
from .._features.catalog import Entry
from .._features.feature import Feature
from .._limits import MAX_LEVELS, check_limit
from .axis import Axis, LevelAxis, NumericAxis, Term
from .clock import ClockAxis, cycle_period, day_ends, day_length, whole_periods
from .edges import SortedColumn, auto_intervals, custom_edges, equal_shares
from .levels import Levels
from .scores import Scores
from .similarity import order_by_profile, order_by_similarity

_WIDEST_RANGE = 1e307
_FEW_VALUES = 31


class _Reading(NamedTuple):
    """A feature's levels, or else its numeric axes for curves (1) and for pairs (2)."""

    levels: Levels | None
    axes: dict[int, Axis]
    telling_rows: list[int]
    needs_floats: bool = False


@dataclass(frozen=True)
class GridBuilder:
    """The options are the public ones. `custom` is `custom_values` by feature."""

    sample: Sample
    features: Sequence[Feature]
    is_categorical: Callable[[Feature, Column], bool]
    used_columns: Container[int]
    resolution: int | str
    grid: str
    percentiles: tuple[float, float]
    custom: Mapping[Feature, object]
    is_steady: bool
    scores: Scores

    def build(
        self, entries: Sequence[Entry], mapper: Callable[..., Iterable[_Reading]]
    ) -> tuple[list[Term], list[int]]:
        """The axes of each entry, and the integer columns that need to be floats.

        Numeric axes get no donor yet, since it depends on those columns' dtypes.
        """
        orders: dict[Feature, set[int]] = defaultdict(set)
        for entry in entries:
            for feature in entry:
                orders[feature].add(len(entry))
        found = mapper(lambda feature: self._read(feature, orders[feature]), [*orders])
        readings = dict(zip(orders, found, strict=True))
        axes = {feature: reading.axes for feature, reading in readings.items()}
        levels = {
            f: reading.levels for f, reading in readings.items() if reading.levels
        }
        orders_of_levels, profiles = self._level_orders(levels)
        for feature, order in orders_of_levels.items():
            telling = readings[feature].telling_rows
            axis = self._level_axis(feature, levels[feature], order, telling)
            axis = replace(axis, profiles=profiles.get(feature))
            axes[feature] = {1: axis, 2: axis}
        terms = [tuple(axes[f][len(entry)] for f in entry) for entry in entries]
        return terms, [
            i for f in readings if readings[f].needs_floats for i in f.columns
        ]

    def _read(self, feature: Feature, orders: set[int]) -> _Reading:
        column = feature.read(self.sample)
        telling = self.sample.table_rows(np.array(column.telling_rows())).tolist()
        if self.is_categorical(feature, column) or column.is_all_missing:
            return _Reading(self._levels(feature, column), {}, telling)
        needed = orders | {1} if self.is_steady else orders
        ordered = self._rows_in_range(feature, column, needed)
        make = partial(self._numeric_axis, feature, column, ordered, telling)
        if isinstance(self.resolution, str) and feature not in self.custom:
            axes = {order: make(order) for order in needed}
            if self.is_steady and 2 in axes:
                axes[2] = replace(axes[2], for_curve=axes[1])
        else:  # on a given grid, curves and pairs share one axis
            axes = dict.fromkeys(orders, make(1))
        floats = any(
            feature.needs_floats(axis.values, column) for axis in axes.values()
        )
        return _Reading(None, axes, telling, floats)

    def _is_cut(self, feature: Feature) -> bool:
        return feature in self.custom or tuple(self.percentiles) != (0, 1)

    def _has_days(self, column: Column) -> bool:
        return self.is_steady and day_length(column.values.dtype) is not None

    def _n_intervals(self, n_rows: int, order: int) -> int:
        if isinstance(self.resolution, str):
            return auto_intervals(n_rows, order == 2, self.is_steady)
        return int(self.resolution) - 1

    def _rows_in_range(
        self, feature: Feature, column: Column, orders: set[int]
    ) -> SortedColumn:
        def shares(n_rows: int) -> np.ndarray:
            sizes = (self._n_intervals(n_rows, order) for order in orders)
            return np.concatenate([[0.5], *map(equal_shares, sizes)])

        name = feature.name
        is_plain = self.grid == "quantile" and not self._is_cut(feature)
        is_plain &= not self._has_days(column)
        ordered = SortedColumn.of(
            column, self.sample.weights, shares if is_plain else None
        )
        if len(ordered) and feature in self.custom:
            edges = custom_edges(self.custom[feature], column, name)
            ordered = ordered.between(edges[0], edges[-1])
        elif len(ordered) and tuple(self.percentiles) != (0, 1):
            ordered = ordered.between(*ordered.quantiles(np.array(self.percentiles)))
        if not len(ordered):
            raise ValueError(
                f"No finite value of {name!r} lies on its grid. Check the column, and "
                "its custom_values if it has any."
            )
        low, high = as_numbers(ordered.values[[0, -1]]).tolist()
        if high - low > _WIDEST_RANGE:
            raise ValueError(
                f"The range of {name!r} is too wide for floats. Rescale it."
            )
        return ordered

    def _numeric_axis(
        self,
        feature: Feature,
        column: Column,
        ordered: SortedColumn,
        telling: list[int],
        order: int,
    ) -> Axis:
        period = cycle_period(ordered) if self.is_steady else None
        edges = self._edges(feature, column, ordered, order, period)
        edges, reported = _join_empty_intervals(edges, ordered)
        median = as_numbers(ordered.quantiles(np.array([0.5]))).astype(np.float64)
        return (partial(ClockAxis, period=period) if period else NumericAxis)(
            feature,
            edges,
            reported=reported,
            anchor=int(np.argmin(abs(as_numbers(edges) - median))),
            timezone=column.timezone,
            counts_missing=feature.counts_missing,
            counts_infinite=not self._is_cut(feature)
            and bool(np.isinf(column.values).any()),
            is_discrete=reported is None and ordered.lies_on(edges),
            telling_rows=telling,
        )

    def _edges(
        self,
        feature: Feature,
        column: Column,
        ordered: SortedColumn,
        order: int,
        period: int | None,
    ) -> np.ndarray:
        if feature in self.custom:
            return custom_edges(self.custom[feature], column, feature.name)
        is_auto = isinstance(self.resolution, str)
        n_intervals = self._n_intervals(len(ordered), order)
        if self.grid == "uniform":
            return ordered.uniform_edges(n_intervals)
        if is_auto and self.is_steady and ordered.has_few(_FEW_VALUES):
            n_intervals = _FEW_VALUES  # such as hours, which deserve a cell each
        edges = ordered.quantile_edges(n_intervals, spend_ties=is_auto)
        if self.is_steady and 4 * len(edges) <= n_intervals:
            # Ties have left next to nothing of the size that was asked for.
            edges = ordered.quantile_edges(n_intervals, spend_ties=True)
        if not (is_auto and self.is_steady):
            return edges
        if order == 1 and self._has_days(column):
            return np.union1d(edges, day_ends(ordered, column.timezone))
        if period:
            return whole_periods(edges, period)
        return ordered.with_finer_tails(edges) if order == 1 else edges

    def _levels(self, feature: Feature, column: Column) -> Levels:
        levels, listed = Levels.of(column), self.custom.get(feature)
        if self._is_used(feature):
            check_limit(
                len(listed if isinstance(listed, Sized) else levels.labels),
                MAX_LEVELS,
                f"Feature {feature.name!r} has {{}} levels",
                "If it is an ID or free text, leave it out of `features`. Otherwise "
                "list the levels of interest in custom_values.",
            )
        return levels

    def _level_orders(
        self, found: dict[Feature, Levels]
    ) -> tuple[dict[Feature, np.ndarray], dict[Feature, np.ndarray]]:
        """Each feature's order and, if the steady rule chose it, the profiles in it."""
        orders, unordered = {}, {}
        for feature, levels in found.items():
            is_moot = self.features == [feature] or not self._is_used(feature)
            if feature in self.custom:
                orders[feature] = levels.custom_order(
                    self.custom[feature], feature.name
                )
            elif levels.is_ordered or is_moot:
                orders[feature] = np.arange(len(levels.labels))
            else:
                orders[feature] = levels.by_label()
                if len(levels.labels) > 2:
                    rank = np.argsort(orders[feature]).astype(levels.codes.dtype)
                    unordered[feature] = rank[levels.codes]
        profiles = {}
        if self.is_steady:
            for f, codes in unordered.items():
                profiles[f] = self.scores.profiles(f, codes, len(orders[f]))
            similar = {f: order_by_profile(own) for f, own in profiles.items()}
        else:
            weights = self.sample.weights
            similar = order_by_similarity(
                unordered, self.features, self._with_kind, weights
            )
        orders |= {f: orders[f][order] for f, order in similar.items()}
        return orders, {f: own[similar[f]] for f, own in profiles.items()}

    def _level_axis(
        self, feature: Feature, levels: Levels, order: np.ndarray, telling: list[int]
    ) -> LevelAxis:
        if not feature.counts_missing and len(order) > 1:
            order = order[~pd.isna(levels.labels[order])]
        examples = self.sample.take(levels.examples[order]).table
        is_given = feature in self.custom or levels.is_ordered
        return LevelAxis(
            feature,
            levels.labels[order],
            examples.select(np.array(feature.columns)) if feature.is_lookup else None,
            is_ordered=is_given,
            is_discrete=True,
            telling_rows=telling,
        )

    def _is_used(self, feature: Feature) -> bool:
        return any(column in self.used_columns for column in feature.columns)

    def _with_kind(self, feature: Feature) -> tuple[Column, bool]:
        column = feature.read(self.sample)
        return column, self.is_categorical(feature, column)


def _join_empty_intervals(
    edges: np.ndarray, ordered: SortedColumn
) -> tuple[np.ndarray, np.ndarray | None]:
    """The edges to compute on and, if there are more, the edges to report."""
    if len(edges) == 1:
        return edges, None
    filled = np.flatnonzero(ordered.occupied(edges))
    joined = edges[np.append(filled[0], filled + 1)]
    trimmed = edges[filled[0] : filled[-1] + 2]
    return joined, (trimmed if len(trimmed) > len(joined) else None)
