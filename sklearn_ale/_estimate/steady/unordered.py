"""Borrowing among unordered levels: a row moves to a few that have rows like its own.

A chain through many levels is a random walk, and depends on an order that we chose.
Here any two levels that are near each other get an edge, on the rows of both.
"""

import numpy as np
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.utils import gen_batches

from ..._data.sampling import label_hashes, uniform_draws
from ..._grid.axis import Axis
from .graph import Edges, Graph
from .lenders import CURVE_BUDGET, Pool, capped, choose_lenders, nearest_points
from .shrinkage import ramp

# About how many other levels a row is moved to, at least and at most.
_MOVES = 3, 7
# About the fewest moves to a level and from it, however rare it is.
_FEWEST_MOVES = 12
# The squared distance up to which two levels are alike, and from which they are not.
_ALIKE, _UNLIKE = 0.5, 1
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
    weights, chances = _design(axis.profiles[present], shares, counts, n_moves)
    lender, end = _drawn(chances, level, pool.keys[lenders.rows], axis.values[present])
    # Horvitz and Thompson's weights make the drawn moves stand for all.
    drawn = (
        row_shares[lender] * weights[level[lender], end] / chances[level[lender], end]
    )
    edges = Edges(lenders.rows[lender], lenders.vertex[lender], present[end], drawn)
    # The published steps rest on all rows, and so count more the fewer could be lent.
    steps = np.diag(weights, 1) * shares[:-1] + np.diag(weights, -1) * shares[1:]
    steps *= np.diff(present) == 1
    chain[present[:-1]] = steps * (n_rows / len(level) - 1)
    return Graph(edges, chain)


def _design(
    profiles: np.ndarray, shares: np.ndarray, counts: np.ndarray, n_moves: float
) -> tuple[np.ndarray, np.ndarray]:
    """For a row of each level and each other level: a move's weight, and its chance.

    The kernel's bandwidth grows with the longest hop that any path between two levels
    has to take. So clusters of levels stay joined, by the least implausible moves.
    """
    squares = pdist(profiles[:, :_COMPONENTS], "sqeuclidean")
    hops = squareform(cophenet(linkage(squares, "single")).astype(np.float32))
    # Rows of common levels move more, as their levels weigh more.
    effort = np.sqrt(shares) * n_moves * counts.sum() / (np.sqrt(shares) @ counts)
    effort = np.maximum(effort, np.minimum(_FEWEST_MOVES / counts, _MOVES[1]))
    weights, chances = squareform(squares), np.empty_like(hops)
    for part in gen_batches(len(shares), 1 + _HELD_DRAWS // len(shares)):
        squares, own, bandwidths = weights[part], shares[part, None], 1 + hops[part]
        edges = (1 - squares / (_REACH**2 * bandwidths)).clip(0) ** 2
        edges[:, part][np.diag_indices(len(edges))] = 0
        # Alike levels pool their rows. Others count equally, to balance their biases.
        alike = ramp(squares, _UNLIKE, _ALIKE)
        edges *= (
            own**0.5 * shares**1.5 * (alike * own / (own + shares) + (1 - alike) / 2)
        )
        chances[part] = capped(edges, effort[part, None])
        weights[part] = edges / bandwidths
    chances *= np.maximum(_FEWEST_MOVES / (counts @ chances).clip(1e-30), 1)
    return weights, np.minimum(chances, 1, out=chances)


def _drawn(
    chances: np.ndarray, level: np.ndarray, keys: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """A Poisson sample of rows and levels, which depends on their values alone."""
    salts, found = label_hashes(labels), []
    for part in gen_batches(len(level), 1 + _HELD_DRAWS // len(labels)):
        is_drawn = uniform_draws(keys[part, None], salts) < chances[level[part]]
        found.append(np.argwhere(is_drawn) + np.array([part.start, 0]))
    return np.concatenate(found).T
