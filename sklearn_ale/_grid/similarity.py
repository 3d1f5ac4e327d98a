"""Order levels so that neighbours have similar rows."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.utils import gen_batches

from .._data.column import Column, as_numbers
from .._features.feature import Feature
from .edges import SortedColumn
from .search import Intervals

_N_QUANTILES = 100
_TABLE_CELLS = 1_000_000


def order_by_similarity(
    codes: dict[Feature, np.ndarray],
    features: Sequence[Feature],
    read: Callable[[Feature], tuple[Column, bool]],
    weights: np.ndarray | None,
) -> dict[Feature, np.ndarray]:
    """The published order of the levels of each feature in `codes`.

    `read` gives a feature's column and whether it is categorical. Each is read once, so
    that all the orders share the work of binning it. Ties keep the code order.
    """
    sizes = {feature: int(own.max()) + 1 for feature, own in codes.items()}
    distances = {i: np.zeros(n * (n - 1) // 2) for i, n in sizes.items()}
    for other in features:
        if not (readers := [feature for feature in codes if feature != other]):
            continue
        column, categorical = read(other)
        bins = column.levels()[0] if categorical else _quantile_bins(column, weights)
        gaps = _frequency_gaps if categorical else _ecdf_gaps
        for feature in readers:
            distances[feature] += gaps(codes[feature], sizes[feature], bins, weights)
    return {feature: _first_coordinate_order(own) for feature, own in distances.items()}


def order_by_profile(profiles: np.ndarray) -> np.ndarray:
    """The steady rule's order, along the first component of `Scores.profiles`."""
    sizes = np.linalg.norm(profiles, axis=0)
    if not sizes.any():
        return np.arange(len(profiles))
    return _along_leading(profiles[:, ::-1] / sizes[0], sizes[::-1])


def _quantile_bins(column: Column, weights: np.ndarray | None) -> np.ndarray:
    """Bin 0 up to the minimum, then one per quantile. The last bin is not finite."""
    ordered = SortedColumn.of(column, weights, _ecdf_shares)
    bins = np.full(len(column.values), _N_QUANTILES)
    if not len(ordered):
        return bins
    edges = as_numbers(np.unique(ordered.quantiles(_ecdf_shares(len(ordered)))))
    numbers = as_numbers(column.values)
    kept = numbers >= as_numbers(ordered.values[:1])
    kept &= numbers <= edges[-1]
    kept &= ~column.is_missing
    numbers = numbers[kept].clip(edges[0])
    bins[kept] = Intervals(edges).find(numbers) + (numbers > edges[0])
    return bins


def _ecdf_shares(n_rows: int) -> np.ndarray:
    """An ECDF is the same at an interpolated quantile as at the value just below it."""
    ranks = (n_rows - 1) * np.arange(_N_QUANTILES) // (_N_QUANTILES - 1)
    return (ranks + 1) / n_rows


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
    return _along_leading(directions, strengths)


def _along_leading(directions: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """Sort along the last and strongest of some directions."""
    # Projecting an uneven ramp on the leading directions fixes the sign, and the
    # direction too if several are equally strong.
    leading = directions[:, strengths >= strengths[-1] * (1 - 1e-9)]
    coordinate = leading @ (np.sqrt(np.arange(len(leading))) @ leading)
    return np.argsort((coordinate / abs(coordinate).max()).round(8), kind="stable")
