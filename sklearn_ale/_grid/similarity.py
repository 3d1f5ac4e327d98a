"""Order levels so that neighbours have similar rows."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.utils import gen_batches

from .._data.column import Column, as_numbers
from .edges import SortedColumn
from .search import Intervals

_N_QUANTILES = 100
_TABLE_CELLS = 1_000_000


def order_by_similarity(
    codes: dict[int, np.ndarray],
    columns: Iterable[tuple[int, Column, bool]],
    weights: np.ndarray | None,
) -> dict[int, np.ndarray]:
    """The order of the levels of each column in `codes`. Ties keep the code order.

    `columns` yields every column once, with its position and whether it is
    categorical, so that all the orders share the work of binning it.
    """
    sizes = {index: int(own.max()) + 1 for index, own in codes.items()}
    distances = {index: np.zeros(n * (n - 1) // 2) for index, n in sizes.items()}
    for other, column, categorical in columns:
        if not codes.keys() - {other}:
            continue
        bins = column.levels()[0] if categorical else _quantile_bins(column, weights)
        gaps = _frequency_gaps if categorical else _ecdf_gaps
        for index in codes.keys() - {other}:
            distances[index] += gaps(codes[index], sizes[index], bins, weights)
    return {index: _first_coordinate_order(d) for index, d in distances.items()}


def _quantile_bins(column: Column, weights: np.ndarray | None) -> np.ndarray:
    """Bin 0 up to the minimum, then one per quantile. The last bin is not finite."""
    ordered = SortedColumn.of(column, weights)
    bins = np.full(len(column.values), _N_QUANTILES)
    if not len(ordered):
        return bins
    # An ECDF is the same at an interpolated quantile as at the value just below it.
    ranks = (len(ordered) - 1) * np.arange(_N_QUANTILES) // (_N_QUANTILES - 1)
    edges = as_numbers(np.unique(ordered.quantiles((ranks + 1) / len(ordered))))
    numbers = as_numbers(column.values)
    kept = numbers >= as_numbers(ordered.values[:1])
    kept &= numbers <= edges[-1]
    if column.missing is not None:
        kept &= ~column.missing
    numbers = numbers[kept].clip(edges[0])
    bins[kept] = Intervals(edges).find(numbers) + (numbers > edges[0])
    return bins


def _cross_table(
    codes: np.ndarray,
    n_levels: int,
    bins: np.ndarray,
    n_bins: int,
    weights: np.ndarray | None,
) -> np.ndarray:
    cells = bins * n_levels
    cells += codes
    return np.bincount(cells, weights, n_levels * n_bins).reshape(n_bins, n_levels).T


def _ecdf_gaps(
    codes: np.ndarray, n_levels: int, bins: np.ndarray, weights: np.ndarray | None
) -> np.ndarray | float:
    table = _cross_table(codes, n_levels, bins, _N_QUANTILES + 1, weights)[:, :-1]
    if not table.any():
        return 0.0
    table[~table.any(axis=1)] = table.sum(axis=0)  # no values: like everyone else
    below = np.cumsum(table[:, table.any(axis=0)], axis=1)
    return pdist(below / below[:, -1:], "chebyshev")


def _frequency_gaps(
    codes: np.ndarray, n_levels: int, bins: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    n_bins = int(bins.max()) + 1
    if n_levels * n_bins <= _TABLE_CELLS:
        table = _cross_table(codes, n_levels, bins, n_bins, weights)
        return pdist(table / table.sum(axis=1, keepdims=True), "cityblock") / 2
    # An ID or free text: values seen with one level alone need no dense table.
    totals = np.bincount(codes, weights)
    shares = (1 if weights is None else weights) / totals[codes]
    matrix = sparse.csc_array((shares, (codes, bins)))
    is_shared = np.diff(matrix.indptr) > 1
    alone = matrix @ (~is_shared).astype(np.float64)
    gaps = squareform(np.add.outer(alone, alone), checks=False)
    shared = matrix[:, np.flatnonzero(is_shared)]
    for part in gen_batches(max(shared.shape[1], 1), _TABLE_CELLS // n_levels):
        gaps += pdist(shared[:, part].toarray(), "cityblock")
    return gaps / 2


def _first_coordinate_order(distances: np.ndarray) -> np.ndarray:
    """Sort by the first coordinate of classical multidimensional scaling."""
    gram = squareform(distances.round(12) ** 2)
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    strengths, directions = np.linalg.eigh(-gram)
    # Projecting an uneven ramp on the leading directions fixes the sign, and the
    # direction too if several are equally strong.
    leading = directions[:, strengths >= strengths[-1] * (1 - 1e-9)]
    coordinate = leading @ (np.sqrt(np.arange(len(gram))) @ leading)
    return np.argsort((coordinate / abs(coordinate).max()).round(8), kind="stable")
