"""Find the interval of many values at once."""

from functools import cached_property

import numpy as np

_TABLE_CELLS = 2048


class Intervals:
    """The intervals ``(edges[k], edges[k + 1]]``, of which the first is closed.

    A binary search mispredicts a branch at every step, so we look values up in a table
    of equal cells instead. Edges and values reach their cells through one monotonic
    function, which keeps the answer exact.
    """

    def __init__(self, edges: np.ndarray) -> None:
        self.edges, self._inner = edges, edges[1:-1]
        self._widths = distance(edges[:-1], edges[1:])
        self._low = float(edges[0])
        self._span = float(edges[-1]) - self._low

    def find(self, values: np.ndarray) -> np.ndarray:
        """The interval of each value, which must lie within the edges."""
        if (
            len(values) < 512
            or len(self._inner) < 2
            or not 1e-300 < self._span < np.inf
        ):
            return self._inner.searchsorted(values)
        found = self._edges_below.take(self._cell(values))
        found += values > self.edges[1:].take(found)
        if found.min() < 0:
            (crowded,) = (found < 0).nonzero()
            found[crowded] = self._inner.searchsorted(values[crowded])
        return found

    def fractions(self, values: np.ndarray, found: np.ndarray) -> np.ndarray:
        """How far each value lies along its interval."""
        if not len(self._widths):
            return np.zeros(len(values))
        fraction = distance(self.edges.take(found), values)
        fraction /= self._widths.take(found)
        return fraction

    def _cell(self, numbers: np.ndarray) -> np.ndarray:
        shifted = numbers - self._low
        shifted *= _TABLE_CELLS / self._span
        return shifted.astype(np.intp)

    @cached_property
    def _edges_below(self) -> np.ndarray:
        """The number of edges below each cell, or -2 if the cell holds several.

        `find` adds at most one, so those values stay negative and get a real search.
        """
        in_cell = np.bincount(self._cell(self._inner), minlength=_TABLE_CELLS + 1)
        return np.where(in_cell > 1, -2, in_cell.cumsum() - in_cell)


def distance(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """``high - low`` for ``low <= high`` as floats, without integer overflow."""
    if low.dtype.kind == "f":
        return high - low
    return (high.view(np.uint64) - low.view(np.uint64)).astype(np.float64)
