"""An effect as the least-squares solution of the differences that were measured.

Grid values are the vertices of a graph, and each move of a row is an edge. The normal
equations are those of the graph's Laplacian. On a chain they give the running sum.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from ..._data.sample import Sample
from ..accumulation import Borrowed, Estimate
from ..jackknife import merged_blocks, step_errors
from .differences import Asking, Differences, block_matrix, by_block


class Edges(NamedTuple):
    """Moves of rows from one vertex to another, with their weights in the fit."""

    rows: np.ndarray
    start: np.ndarray
    end: np.ndarray
    weights: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable[Edges]) -> Edges:
        none = cls(*np.zeros((4, 0), dtype=np.intp))
        return cls(*map(np.concatenate, zip(none, *parts, strict=True)))

    def incidence(self, size: int) -> sparse.csr_array:
        """From values at the vertices to differences along the edges."""
        ends = np.column_stack([self.start, self.end]).ravel()
        signs = np.tile([-1.0, 1.0], len(self.rows))
        where = signs, ends, 2 * np.arange(len(self.rows) + 1)
        return sparse.csr_array(where, (len(self.rows), size))

    def to_sums(self, rows: Sample, n_blocks: int, size: int) -> sparse.csc_array:
        """From their differences to each block's side of the normal equations."""
        ends = np.column_stack([self.start, self.end])
        signed = np.outer(self.weights, [-1, 1])
        return block_matrix(rows, self.rows, ends, signed, (n_blocks, size))


class Graph:
    """Some `edges`, and a `chain` with a weight for each step between neighbours.

    Parts that no edge joins are set against each other by the chain's steps alone,
    which have the weights `bridges` for that.
    """

    def __init__(
        self, edges: Edges, chain: np.ndarray, bridges: np.ndarray | float = 1.0
    ) -> None:
        self.edges, self.chain, self.size = edges, chain, len(chain) + 1
        steps = np.flatnonzero(chain)
        links = Edges(steps, steps, steps + 1, chain[steps])
        self._within = _Laplacian(Edges.joined([edges, links]), self.size)
        part = self._within.part
        steps = np.flatnonzero(part[1:] != part[:-1])
        weights = np.broadcast_to(bridges, chain.shape)[steps]
        self._bridges = Edges(steps, part[steps], part[steps + 1], weights)
        self._between = (
            _Laplacian(self._bridges, part.max() + 1) if len(steps) else None
        )

    def solve(self, sums: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Values at the vertices, from the edges' sums and the chain's `steps`."""
        values = self._within.solve(sums + _into_vertices(self.chain * steps))
        if self._between is None:
            return values
        part, bridges = self._within.part, self._bridges
        gaps = (steps - np.diff(values))[..., bridges.rows] * bridges.weights
        totals = gaps.reshape(-1, len(bridges.rows)) @ bridges.incidence(part.max() + 1)
        return values + self._between.solve(totals)[:, part].reshape(values.shape)

    def residuals(
        self, sums: np.ndarray, to_sums: sparse.csc_array, values: np.ndarray
    ) -> np.ndarray:
        """What `values` leave unexplained of each block's `sums`."""
        fitted = to_sums @ self.edges.incidence(self.size) @ values.T
        return sums - fitted.reshape(len(sums), self.size, -1).swapaxes(1, 2)


def least_squares(base: Estimate, rows: Sample, graph: Graph) -> Asking[Estimate]:
    """Improve a curve, whose steps are the graph's chain, by moves among its points."""
    averages, edges = base.averages, graph.edges
    if not len(edges.rows):
        return base
    to_sums = edges.to_sums(rows, averages.n_blocks, graph.size)
    corners = [(1.0, [edges.end]), (-1.0, [edges.start])]
    wanted = Differences(averages.cells.axes, edges.rows, corners, to_sums)
    sums = by_block((yield wanted), averages)
    values = graph.solve(sums.sum(axis=0), base.means)
    residuals = graph.residuals(sums, to_sums, values)

    def errors(n_blocks: int) -> np.ndarray:
        own = merged_blocks(residuals, n_blocks)
        return np.diff(graph.solve(own, step_errors(base, n_blocks)))

    return Estimate(averages, Borrowed(np.diff(values), errors))


class _Laplacian:
    def __init__(self, edges: Edges, size: int) -> None:
        where = edges.weights.astype(float), (edges.start, edges.end)
        links = sparse.csc_array(where, (size, size))
        links += links.T
        self.part, degree = connected_components(links)[1], links.sum(axis=0)
        # Differences leave each part's level open, so we tie its heaviest vertex to 0.
        order = np.lexsort([-degree, self.part])
        tied = order[np.unique(self.part[order], return_index=True)[1]]
        degree[tied] += np.where(degree[tied] > 0, degree[tied], 1)
        # The last bits keep it regular if some weights are lost beside others.
        matrix = sparse.diags_array(degree * (1 + 1e-15), format="csc") - links
        self._factor = splu(matrix, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})

    def solve(self, sums: np.ndarray) -> np.ndarray:
        found = self._factor.solve(sums.reshape(-1, sums.shape[-1]).T)
        return found.T.reshape(sums.shape)


def _into_vertices(by_step: np.ndarray) -> np.ndarray:
    return -np.diff(by_step, prepend=0, append=0)
