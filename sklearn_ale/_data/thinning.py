"""Find a few quantiles of many rows without sorting them all."""

import numpy as np
from sklearn.utils import gen_batches

# Fewer rows than this are sorted in no time.
_FEWEST_ROWS = 12_000
# So many rows at a time stay in the processor's cache.
_PART_ROWS = 50_000
_CELLS_PER_SHARE, _FEWEST_CELLS = 16, 8_192
# Cumulative weights carry rounding, so a quantile this near a cell's end keeps both.
_SLACK = 1e-11


def in_order(values: np.ndarray, second: np.ndarray | None) -> np.ndarray:
    """The positions of rows by value. Equal values go by the `second`."""
    order = np.argsort(values)
    if second is None or (values[order[1:]] != values[order[:-1]]).all():
        return order
    return np.lexsort([second, values])


def thinned(
    values: np.ndarray,
    weights: np.ndarray | None,
    shares: np.ndarray,
    n_outer: int = 1,
    heaviest: float = 1,
) -> tuple[np.ndarray, np.ndarray] | None:
    """The rows around the quantiles at `shares` and `n_outer` at each end, in order.

    Each comes with its own weight plus that of the rows skipped just before it, so the
    quantiles stay the same. None means that this would save nothing, or that one value
    may have more than the `heaviest` share of the weight.
    """
    n_cells = max(_CELLS_PER_SHARE * len(shares), _FEWEST_CELLS)
    if len(values) < max(_FEWEST_ROWS, n_cells) or values.dtype.kind not in "iuf":
        return None
    if (cells := _cells(values, n_cells)) is None:
        return None
    counts = np.bincount(cells)
    totals = counts if weights is None else np.bincount(cells, weights)
    below, ranks = np.cumsum(totals), np.cumsum(counts)
    if totals.max() > heaviest * below[-1]:
        return None
    is_kept = (ranks - counts < n_outer) | (ranks > len(values) - n_outer)
    for slack in (-_SLACK, 0, _SLACK):
        is_kept[below.searchsorted((shares + slack).clip(0, 1) * below[-1])] = True
    rows = np.flatnonzero(is_kept.take(cells))
    rows = rows[in_order(values[rows], None if weights is None else weights[rows])]
    skipped = np.diff(np.cumsum(totals * ~is_kept)[cells[rows]], prepend=0)
    return rows, skipped + (1.0 if weights is None else weights[rows])


def _cells(values: np.ndarray, n_cells: int) -> np.ndarray | None:
    """Cells 0 to `n_cells` in the order of the values. Outliers join the outer ones."""
    some = values[:: len(values) // 2_000]
    low, high = float(some.min()), float(some.max())
    if not 1e-300 < high - low < np.inf:
        return None
    cells = np.empty(len(values), dtype=np.intp)
    for part in gen_batches(len(values), _PART_ROWS):
        with np.errstate(over="ignore"):
            shifted = np.subtract(values[part], low, dtype=np.float64)
            shifted *= n_cells / (high - low)
        cells[part] = shifted.clip(0, n_cells, out=shifted)
    return cells
