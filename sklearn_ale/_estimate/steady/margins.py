"""A surface is what its two curves leave, so its own curves are taken as theirs are."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ..._data.column import as_numbers
from ..._data.sample import Sample
from ..._grid.axis import Axis, Placement
from ..._grid.search import distance
from ..accumulation import sum_from_zero
from .lenders import Pool
from .unordered import level_graph


def main_steps(
    axis: Axis, other: Axis, pool: Pool
) -> Callable[[np.ndarray], np.ndarray]:
    """From a surface's rises on `axis`, at each point of `other`, to its steps."""
    at = other.locate(other.feature.read(pool.rows))
    shares = _step_shares(axis, at, pool.rows)
    if axis.profiles is None:
        return lambda rises: (rises * shares).sum(axis=-1)
    graph = level_graph(axis, pool)
    edges = graph.edges
    # Each move is read off the surface, at its row's place on the other axis.
    upper = 0 * edges.weights if at.fraction is None else at.fraction[edges.rows]
    where = (
        np.tile(np.arange(len(upper)), 4),
        np.concatenate(
            [
                level * other.n_points
                + np.minimum(at.point[edges.rows] + side, other.n_steps)
                for level in (edges.start, edges.end)
                for side in (0, 1)
            ]
        ),
    )
    factors = np.r_[upper - 1, -upper, 1 - upper, upper] * np.tile(edges.weights, 4)
    reading = sparse.csr_array(
        (factors, where), (len(upper), graph.size * other.n_points)
    )
    to_sums = edges.incidence(graph.size).T @ reading

    def steps(rises: np.ndarray) -> np.ndarray:
        flat = sum_from_zero(rises, -2).reshape(-1, to_sums.shape[1])
        sums = (to_sums @ flat.T).T.reshape(*rises.shape[:-2], -1)
        return np.diff(graph.solve(sums, (rises * shares).sum(axis=-1)))

    return steps


def _step_shares(axis: Axis, at: Placement, sample: Sample) -> np.ndarray:
    """How each step's rows spread over the other axis, by the curve's finer grid."""
    fine, other = axis.for_curve or axis, at.axis
    own = fine.locate(fine.feature.read(sample))
    rows = np.flatnonzero((own.bins < fine.n_bins) & (at.bins < other.n_bins))
    weights = sample.weights_or_ones[rows]
    upper = weights * (0 if at.fraction is None else at.fraction[rows])
    flat, size = (
        (own.bins * other.n_points + at.point)[rows],
        fine.n_bins * other.n_points,
    )
    joint = (
        np.bincount(flat, weights - upper, size)
        + np.bincount(flat + 1, upper, size + 1)[:-1]
    )
    shares = joint.reshape(fine.n_bins, -1)
    shares = shares[1:] + shares[:-1] if fine.is_categorical else shares
    shares[~shares.any(axis=1)] = shares.sum(axis=0)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares if fine is axis else _coarsened(shares, fine, axis)


def _coarsened(shares: np.ndarray, fine: Axis, coarse: Axis) -> np.ndarray:
    """A coarse step is the mean of the fine ones within it, by their widths."""
    edges = [as_numbers(axis.values) for axis in (fine, coarse)]
    cuts = np.union1d(*edges)
    of_fine, of_coarse = (own[1:-1].searchsorted(cuts[1:]) for own in edges)
    widths = distance(cuts[:-1], cuts[1:])
    widths /= np.bincount(of_coarse, widths)[of_coarse]
    return sparse.csr_array((widths, (of_coarse, of_fine))) @ shares
