"""Which rows are moved further, if there are too many to move them all."""

from typing import NamedTuple

import numpy as np

from ..._data.sample import Sample
from ..._grid.axis import Axis
from ..._grid.scores import Scores
from ..tally import ratio

# About the most predictions that a curve and a pair borrow.
CURVE_BUDGET, PAIR_BUDGET = 43_500, 200_000


class Pool(NamedTuple):
    """The rows of one estimate, with their keys, and what tells how alike rows are."""

    rows: Sample
    keys: np.ndarray
    scores: Scores


class Lenders(NamedTuple):
    """Rows in the order of their vertices, with weights that stand for all rows."""

    rows: np.ndarray
    vertex: np.ndarray
    weights: np.ndarray

    def totals(self, size: int) -> np.ndarray:
        return np.bincount(self.vertex, self.weights, size)

    def effective_counts(self, size: int) -> np.ndarray:
        """Kish's effective sample size at each vertex."""
        squares = np.bincount(self.vertex, self.weights**2, size)
        return ratio(self.totals(size) ** 2, squares)


def choose_lenders(pool: Pool, vertex: np.ndarray, size: int) -> Lenders:
    """About `size` rows by Poisson sampling, and at least one at each vertex.

    A vertex lends in proportion to the root of its weight, so that rare values are not
    crowded out. Rows with a negative `vertex` take no part.
    """
    rows = np.flatnonzero(vertex >= 0)
    vertex, weights, keys = (
        vertex[rows],
        pool.rows.weights_or_ones[rows],
        pool.keys[rows],
    )
    if len(rows) > size:
        chances = capped(weights / np.sqrt(np.bincount(vertex, weights))[vertex], size)
        lowest = np.full(vertex.max() + 1, np.inf)
        np.minimum.at(lowest, vertex, keys / chances)
        kept = np.flatnonzero(keys / chances <= np.maximum(lowest, 1)[vertex])
        rows, vertex, keys = rows[kept], vertex[kept], keys[kept]
        weights = weights[kept] / chances[kept]
    order = np.lexsort([keys, vertex])
    return Lenders(rows[order], vertex[order], weights[order])


def capped(sizes: np.ndarray, total: np.ndarray | float) -> np.ndarray:
    """Chances in proportion to `sizes` but at most one, that sum to about `total`."""
    chances = np.zeros_like(sizes)
    for _ in range(4):
        is_sure = chances == 1
        left = total - is_sure.sum(axis=-1, keepdims=True)
        scale = ratio(left, (sizes * ~is_sure).sum(axis=-1, keepdims=True))
        chances = np.where(is_sure, 1, np.minimum(sizes * scale, 1))
    return chances


def nearest_points(axis: Axis, rows: Sample) -> np.ndarray:
    """The grid point nearest to each row; -1 for rows beyond the grid."""
    at = axis.locate(axis.feature.read(rows))
    points = at.point if at.fraction is None else at.point + (at.fraction > 0.5)
    return np.where(at.bins < axis.n_bins, points, -1)
