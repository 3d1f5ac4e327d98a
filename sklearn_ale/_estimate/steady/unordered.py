"""Borrowing among unordered levels: a row moves to a few that have rows like its own.

A chain through many levels is a random walk, and depends on an order that we chose.
Here any two levels that are alike get an edge, on the pooled rows of both.
"""

import numpy as np
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.utils import gen_batches

from ..._data.sampling import label_hashes, uniform_draws
from ..._grid.axis import Axis
from .graph import Edges, Graph
from .lenders import CURVE_BUDGET, Pool, capped, choose_lenders, nearest_points

# About how many other levels a row is moved to, at least and at most.
_MOVES = 3, 7
# About the fewest rows that are moved to a level, however rare it is.
_FEWEST_ARRIVALS = 12
# A move is ruled out from this many bandwidths.
_REACH = 2
# The principal components of the profiles that count.
_COMPONENTS = 16
# How many pairs of a row and a level are drawn at a time.
_HELD_DRAWS = 1_000_000


def level_graph(axis: Axis, pool: Pool) -> Graph:
    """An edge weighs by how alike its two levels are, and by both their shares."""
    vertex, chain = nearest_points(axis, pool.rows), np.zeros(axis.n_steps)
    n_rows = int(np.count_nonzero(vertex >= 0))
    # More rows with fewer moves each tell more than the reverse.
    n_moves = np.clip(CURVE_BUDGET / max(n_rows, 1) - 1, *_MOVES)
    lenders = choose_lenders(pool, vertex, int(CURVE_BUDGET / (1 + n_moves)) + 1)
    present, level, counts = np.unique(lenders.vertex, False, True, True)
    if len(present) < 2:
        return Graph(Edges.joined([]), chain)
    assert axis.profiles is not None
    row_shares = lenders.weights / lenders.weights.sum()
    shares = np.bincount(level, row_shares)
    # Each row's part in an edge, which pools the rows of two levels.
    weights, precision = _likeness(axis.profiles[present, :_COMPONENTS])
    weights *= np.outer(shares**1.5, shares**1.5)
    weights /= np.add.outer(shares, shares)
    chances = _chances(weights, shares, counts, n_moves)
    weights *= precision
    lender, end = _drawn(chances, level, pool.keys[lenders.rows], axis.values[present])
    # Horvitz and Thompson's weights make the drawn moves stand for all.
    drawn = (
        row_shares[lender] * weights[level[lender], end] / chances[level[lender], end]
    )
    edges = Edges(lenders.rows[lender], lenders.vertex[lender], present[end], drawn)
    # The published steps rest on all rows, and so count more the fewer could be lent.
    steps = np.diag(weights, 1) * (shares[:-1] + shares[1:]) * (np.diff(present) == 1)
    chain[present[:-1]] = steps * (n_rows / len(level) - 1)
    return Graph(edges, chain)


def _likeness(profiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For all pairs of levels: a biweight kernel, and one over its squared bandwidth.

    The bandwidth grows with the longest hop that any path between two levels has to
    take. So clusters of levels stay joined, by the least implausible moves.
    """
    squares = pdist(profiles, "sqeuclidean")
    precision = 1 / (1 + cophenet(linkage(squares, "single")))
    squares *= precision / _REACH**2
    return squareform((1 - squares).clip(0) ** 2), squareform(precision)


def _chances(
    weights: np.ndarray, shares: np.ndarray, counts: np.ndarray, n_moves: float
) -> np.ndarray:
    """That a row of one level is moved to another. Common levels' rows move more."""
    effort = np.sqrt(shares)
    effort *= n_moves * counts.sum() / (effort @ counts)
    chances = np.empty_like(weights)
    for part in gen_batches(len(shares), 1 + _HELD_DRAWS // len(shares)):
        chances[part] = capped(weights[part], effort[part, None])
    chances *= np.maximum(_FEWEST_ARRIVALS / (counts @ chances).clip(1e-300), 1)
    return np.minimum(chances, 1, out=chances)


def _drawn(
    chances: np.ndarray, level: np.ndarray, keys: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """A Poisson sample of rows and levels, which depends on their values alone."""
    salts, found = label_hashes(labels), []
    for part in gen_batches(len(level), 1 + _HELD_DRAWS // len(labels)):
        is_drawn = uniform_draws(keys[part, None], salts) < chances[level[part]]
        found.append(np.argwhere(is_drawn) + np.array([part.start, 0]))
    return np.concatenate(found).T
