"""Build every axis of one call, reading and sorting each column once."""

from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._data.column import Column, as_numbers
from .._data.sample import Sample
from .._limits import MAX_LEVELS, check_limit
from .axis import Axis, LevelAxis, NumericAxis, Term
from .clock import ClockAxis, cycle_period, whole_periods
from .coarse import coarse_edges, coarse_levels
from .edges import SortedColumn, auto_intervals, custom_edges, equal_shares
from .levels import Levels
from .similarity import order_by_similarity

_WIDEST_RANGE = 1e307
_FEW_VALUES = 31


@dataclass
class GridBuilder:
    """The options are the public ones. `custom` is `custom_values` by position."""

    sample: Sample
    name_of: Callable[[int], str]
    is_categorical: Callable[[int, Column], bool]
    used: Container[int]
    resolution: int | str
    grid: str
    percentiles: tuple[float, float]
    custom: dict[int, Any]
    is_steady: bool

    def build(
        self, wanted: list[tuple[int, ...]], mapper: Callable[..., Any] = map
    ) -> tuple[list[Term], Sample]:
        """The axes for each entry of column positions, and a sample to hold them."""
        orders: dict[int, set[int]] = defaultdict(set)
        for entry in wanted:
            for index in entry:
                orders[index].add(len(entry))
        read = mapper(lambda index: self._read(index, orders[index]), orders)
        found, telling = {}, {}
        for index, (own, rows) in zip(orders, read, strict=True):
            found[index], telling[index] = own, self.sample.table_rows(rows)
        levels = {i: own for i, own in found.items() if isinstance(own, Levels)}
        for index, axis in self._level_axes(levels).items():
            found[index] = {1: axis, 2: axis}
        terms = [tuple(found[i][len(entry)] for i in entry) for entry in wanted]
        axes = {axis for term in terms for axis in term}
        for axis in axes:
            axis.telling_rows = telling[axis.index]
        numeric = {a for a in axes if isinstance(a, NumericAxis) and not a.cycle}
        return terms, self._attach_donors(numeric)

    def _read(self, index: int, orders: set[int]) -> tuple[Any, list[int]]:
        """A column's levels or numeric axes, and its telling rows."""
        column = self.sample.column(index)
        if self.is_categorical(index, column) or column.is_all_missing:
            return self._levels(index, column), column.telling_rows()
        return self._numeric_axes(index, column, orders), column.telling_rows()

    def _numeric_axes(
        self, index: int, column: Column, orders: set[int]
    ) -> dict[int, Axis]:
        """The axis for curves (1) and for pairs (2)."""
        is_auto = isinstance(self.resolution, str) and index not in self.custom
        needed = orders | {1} if self.is_steady else orders
        ordered = self._rows_in_range(index, column, needed)
        if not is_auto:  # on a given grid, curves and pairs share one axis
            return dict.fromkeys(orders, self._numeric_axis(index, column, ordered, 1))
        axes: dict[int, Axis] = {
            order: self._numeric_axis(index, column, ordered, order) for order in needed
        }
        if self.is_steady and 2 in axes:
            axes[2].for_curve = axes[1]
        return axes

    def _is_cut(self, index: int) -> bool:
        return index in self.custom or tuple(self.percentiles) != (0, 1)

    def _n_intervals(self, n_rows: int, order: int) -> int:
        if isinstance(self.resolution, str):
            return auto_intervals(n_rows, order == 2, self.is_steady)
        return int(self.resolution) - 1

    def _rows_in_range(
        self, index: int, column: Column, orders: set[int]
    ) -> SortedColumn:
        def shares(n_rows: int) -> np.ndarray:
            sizes = (self._n_intervals(n_rows, order) for order in orders)
            return np.concatenate([[0.5], *map(equal_shares, sizes)])

        name = self.name_of(index)
        is_plain = self.grid == "quantile" and not self._is_cut(index)
        ordered = SortedColumn.of(
            column, self.sample.weights, shares if is_plain else None
        )
        if len(ordered) and index in self.custom:
            ordered = ordered.between(
                *custom_edges(self.custom[index], column, name)[[0, -1]]
            )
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
        self, index: int, column: Column, ordered: SortedColumn, order: int
    ) -> NumericAxis:
        period = cycle_period(ordered) if self.is_steady else None
        edges = self._edges(index, column, ordered, order, period)
        edges, reported = _join_empty_intervals(edges, ordered)
        median = as_numbers(ordered.quantiles(np.array([0.5]))).astype(np.float64)
        anchor = int(np.argmin(abs(as_numbers(edges) - median)))
        is_cast, cycle = edges.dtype != column.values.dtype, self.sample.cycle(index)
        own = index, self.name_of(index), edges, None, reported, anchor, column.timezone
        if cycle and (is_cast or edges[0] < 0 or edges[-1] >= cycle.length):
            raise ValueError(f"custom_values for {own[1]!r} must be among 0 to 23.")
        axis = (partial(ClockAxis, period=period) if period else NumericAxis)(
            *own,
            is_cast and index not in self.sample.numbers_in_text,
            counts_infinite=not self._is_cut(index)
            and bool(np.isinf(column.values).any()),
            columns=self.sample.columns_of(index),
            cycle=cycle,
            is_discrete=reported is None and ordered.lies_on(edges),
        )
        axis.coarse_points = coarse_edges(ordered.shares_up_to(edges), len(ordered))
        return axis

    def _edges(
        self, index: int, column: Column, ordered: SortedColumn, order: int, period: Any
    ) -> np.ndarray:
        if index in self.custom:
            return custom_edges(self.custom[index], column, self.name_of(index))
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
        if period:
            return whole_periods(edges, period)
        return ordered.with_finer_tails(edges) if order == 1 else edges

    def _attach_donors(self, axes: set[NumericAxis]) -> Sample:
        table = self.sample.table
        if promoted := sorted({axis.index for axis in axes if axis.needs_floats}):
            table = table.as_float(promoted)
        for axis in axes:
            axis.donor = table.like_column(axis.index, axis.values)
        return replace(self.sample, table=table)

    def _levels(self, index: int, column: Column) -> Levels:
        levels = Levels.of(column)
        if self._is_used(index):
            is_listed = np.iterable(self.custom.get(index))
            check_limit(
                len(self.custom[index] if is_listed else levels.labels),
                MAX_LEVELS,
                f"Feature {self.name_of(index)!r} has {{}} levels",
                "If it is an ID or free text, leave it out of `features`. Otherwise "
                "list the levels of interest in custom_values.",
            )
        return levels

    def _level_axes(self, levels: dict[int, Levels]) -> dict[int, LevelAxis]:
        orders, unordered, features = {}, {}, self.sample.features() if levels else []
        for index, own in levels.items():
            is_moot = features == [index] or not self._is_used(index)
            if index in self.custom:
                orders[index] = own.custom_order(
                    self.custom[index], self.name_of(index)
                )
            elif own.is_ordered or is_moot:
                orders[index] = np.arange(len(own.labels))
            else:
                orders[index] = own.by_label()
                if len(own.labels) > 2:
                    rank = np.argsort(orders[index]).astype(own.codes.dtype)
                    unordered[index] = rank[own.codes]
        if unordered:
            rows = self._with_kind, self.sample.weights
            similar = order_by_similarity(unordered, features, *rows, self.is_steady)
            orders |= {index: orders[index][order] for index, order in similar.items()}
        axes = {}
        for index, order in orders.items():
            if self.sample.cycle(index) and len(order) > 1:  # the trend has NaT
                order = order[~pd.isna(levels[index].labels[order])]
            axes[index] = levels[index].axis(
                index, self.name_of(index), order, self.sample
            )
            totals = np.bincount(levels[index].codes, self.sample.weights)[order]
            axes[index].coarse_points = coarse_levels(totals)
            is_given = index in self.custom or levels[index].is_ordered
            axes[index].is_ordered, axes[index].is_discrete = is_given, True
            if self._is_used(index) and not is_given:
                axes[index].shares = totals / totals.sum()
        return axes

    def _is_used(self, index: int) -> bool:
        return self.sample.columns_of(index)[0] in self.used

    def _with_kind(self, index: int) -> tuple[Column, bool]:
        column = self.sample.column(index)
        return column, self.is_categorical(index, column)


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
