"""Choose the grid values of a numeric column."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._data.column import Column, as_numbers, read_column
from .._data.thinning import thinned
from .._limits import MAX_GRID_VALUES, check_limit

# Cumulative weights carry rounding, which must not push a quantile to the next value.
_SLACK = 1e-12
_MOST_INTERVALS = 200


def auto_intervals(n_rows: int, for_pair: bool, is_steady: bool) -> int:
    """The default grid size; ``benchmarks/grid_size.py`` has the evidence."""
    if for_pair:
        return int(np.clip(round(1.2 * n_rows ** (1 / 3)), 4, 30))
    published = int(np.clip(round(3 * n_rows**0.4), 15, _MOST_INTERVALS))
    # Borrowing keeps a fine grid steady. With fewer rows, widths would be too uneven.
    finest = min(n_rows // 8, _MOST_INTERVALS)
    return max(published, finest) if is_steady else published


def equal_shares(n_intervals: int) -> np.ndarray:
    return np.arange(n_intervals + 1) / n_intervals


@dataclass(frozen=True)
class SortedColumn:
    """The finite values of a column in rising order, with their weights."""

    values: np.ndarray
    weights: np.ndarray | None
    # If some values stand for several rows: how many rows there are.
    n_rows: int | None = None

    @classmethod
    def of(
        cls,
        column: Column,
        weights: np.ndarray | None,
        wanted: Callable[[int], np.ndarray] | None = None,
    ) -> SortedColumn:
        """`wanted` gives, for a number of rows, all shares whose quantiles matter.

        A long column without heavy ties then keeps only the values around those and in
        its tails. It answers for these quantiles, and must not be cut by `between`.
        """
        values, is_used = column.values, np.isfinite(column.values) & ~column.is_missing
        if not is_used.all():
            values = values[is_used]
            weights = None if weights is None else weights[is_used]
        if wanted and len(values):
            shares = wanted(len(values))
            # `with_finer_tails` reaches less far than an interval of the finest default
            # grid. A value that fills a whole interval would merge edges, and then
            # `quantile_edges` needs all rows.
            n_outer, heaviest = len(values) // _MOST_INTERVALS, 0.9 / len(shares)
            if found := thinned(values, weights, shares, n_outer, heaviest):
                rows, weights = found
                return cls(values[rows], weights, len(values))
        if weights is None:
            return cls(np.sort(values), None)
        order = np.argsort(values)
        return cls(values[order], weights[order])

    def __len__(self) -> int:
        return self.n_rows or len(self.values)

    @cached_property
    def _cumulative(self) -> np.ndarray | None:
        return None if self.weights is None else np.cumsum(self.weights)

    def between(self, low: np.generic, high: np.generic) -> SortedColumn:
        kept = slice(
            self.values.searchsorted(low), self.values.searchsorted(high, "right")
        )
        weights = None if self.weights is None else self.weights[kept]
        return SortedColumn(self.values[kept], weights)

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        """Inverted-CDF quantiles, so always observed values."""
        reach = shares * (1 - _SLACK)
        if self._cumulative is None:
            at = np.ceil(reach * len(self)).astype(np.intp) - 1
        else:
            at = self._cumulative.searchsorted(reach * self._cumulative[-1])
        return self.values[np.where(shares >= 1, -1, at.clip(0))]

    def has_few(self, n_values: int) -> bool:
        """Whether there are at most so many distinct values, mostly in several rows."""
        n_distinct = 1 + np.count_nonzero(self.values[1:] != self.values[:-1])
        return bool(n_distinct <= min(n_values, len(self) // 3))

    def lies_on(self, edges: np.ndarray) -> bool:
        starts = self.values.searchsorted(edges)
        stops = self.values.searchsorted(edges, "right")
        return bool((stops - starts).sum() == len(self))

    def quantile_edges(self, n_intervals: int, spend_ties: bool) -> np.ndarray:
        is_new = self.values[1:] != self.values[:-1]
        if np.count_nonzero(is_new) <= n_intervals:
            return self.values[np.append(True, is_new)]
        shares = equal_shares(n_intervals)
        edges = np.unique(self.quantiles(shares))
        if not spend_ties or len(edges) > n_intervals:
            return edges
        starts = np.flatnonzero(np.append(True, is_new))
        if self.weights is None:
            weights = np.diff(starts, append=len(self)).astype(np.float64)
        else:
            weights = np.add.reduceat(self.weights, starts)
        capped = SortedColumn(self.values[starts], _cap(weights, n_intervals))
        return np.unique(capped.quantiles(shares))

    def with_finer_tails(self, edges: np.ndarray) -> np.ndarray:
        """Split the outer intervals at ranks 1, 2, 3, 4, 6, 8, ... from each end.

        Otherwise a tail is one straight line, however long it is and however it bends.
        """
        most = 0.8 * len(self) / max(len(edges) - 1, 6)
        ranks = (np.sqrt(2) ** np.arange(2 * np.log2(max(most, 1)))).round().astype(int)
        low, high = self.values[ranks], self.values[-1 - ranks]
        return np.unique(np.concatenate([edges, low, high]))

    def uniform_edges(self, n_intervals: int) -> np.ndarray:
        low, high = as_numbers(self.values[[0, -1]]).tolist()
        if self.values.dtype.kind == "f":
            edges = np.linspace(low, high, n_intervals + 1)
        else:  # Python's integers neither overflow nor round
            spans = (2 * (high - low) * k for k in range(n_intervals + 1))
            whole = [low + (span + n_intervals) // (2 * n_intervals) for span in spans]
            edges = np.array(whole, dtype=as_numbers(self.values[:1]).dtype)
        return np.unique(edges.astype(self.values.dtype))

    def occupied(self, edges: np.ndarray) -> np.ndarray:
        """Whether each interval holds a row. The rows must lie within the edges."""
        return np.diff(self.values.searchsorted(edges[1:], "right"), prepend=0) > 0


def _cap(weights: np.ndarray, n_intervals: int) -> np.ndarray:
    """Lower the largest weights, so that no value fills more than one interval.

    A value that holds most rows would otherwise take up most of the quantiles.
    """
    rising = np.sort(weights)
    lighter = np.cumsum(rising)[::-1][:n_intervals]
    caps = lighter / (n_intervals - np.arange(n_intervals))
    fits = rising[::-1][:n_intervals] <= caps
    return np.minimum(weights, caps[np.argmax(fits)])


def custom_edges(given: Any, column: Column, name: str) -> np.ndarray:
    """The user's edges in the column's dtype, or as floats if it cannot hold them."""
    dtype = column.values.dtype
    problem = ValueError(
        f"custom_values for {name!r} must be a list of at least two different, finite "
        f"values that compare with the column's ({dtype}). To order levels instead, "
        "add the column to categorical_features."
    )
    if np.ndim(given) != 1:
        raise problem
    check_limit(len(given), MAX_GRID_VALUES, "custom_values has {} edges", "Use fewer.")
    try:
        edges = np.unique(_cast_edges(given, column))
    except (TypeError, ValueError) as error:
        raise problem from error
    if len(edges) < 2 or not np.isfinite(edges).all():
        raise problem
    return edges


def _cast_edges(given: Any, column: Column) -> np.ndarray:
    dtype = column.values.dtype
    if dtype.kind == "m":
        return pd.to_timedelta(given).values.astype(dtype)
    if dtype.kind == "M":
        dates = pd.DatetimeIndex(given)
        if dates.tz is None and column.timezone is not None:
            dates = dates.tz_localize(column.timezone)
        return read_column(pd.Series(dates)).values.astype(dtype)
    read = read_column(np.asarray(given))
    if read.missing is not None or not read.is_numeric:
        raise ValueError("The edges are not all numbers.")
    with np.errstate(invalid="ignore", over="ignore"):
        cast = read.values.astype(dtype)
    is_held = dtype.kind == "f" or np.array_equal(cast, read.values)
    return cast if is_held else read.values.astype(np.float64)
