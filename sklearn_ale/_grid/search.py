"""Find the interval of many values at once."""

from __future__ import annotations

import numpy as np

_TABLE_CELLS = 4096


def find_intervals(edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return k with ``edges[k] < value <= edges[k + 1]``; `edges[0]` joins the first.

    Values must lie within the edges. A binary search mispredicts a branch at every
    step, so we look each value up in a table of equal cells instead. Edges and values
    reach their cells through one monotonic function, which keeps the answer exact.
    """
    inner = edges[1:-1]
    low, span = float(edges[0]), float(edges[-1]) - float(edges[0])
    if len(values) < 1024 or len(inner) < 2 or not 1e-300 < span < np.inf:
        return np.searchsorted(inner, values)

    def cell(numbers: np.ndarray) -> np.ndarray:
        shifted = numbers - low
        shifted *= _TABLE_CELLS / span
        return shifted.astype(np.intp)

    edges_in_cell = np.bincount(cell(inner), minlength=_TABLE_CELLS + 1)
    edges_below = np.cumsum(edges_in_cell) - edges_in_cell
    edges_below[edges_in_cell > 1] = -2  # stays negative after the step below
    found = edges_below.take(cell(values))
    found += values > edges[1:].take(found)
    crowded = np.flatnonzero(found < 0)
    found[crowded] = np.searchsorted(inner, values[crowded])
    return found


def distance(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """``high - low`` for ``low <= high`` as floats, without integer overflow."""
    if low.dtype.kind == "f":
        return high - low
    return (high.view(np.uint64) - low.view(np.uint64)).astype(np.float64)
