"""The error of an effect as a sum of independent parts, one for each fold of rows.

`bands` has the exact variance for independent rows, at a cost that grows with the
square of a pair's grid. Folds cost one accumulation each, and can keep clusters
together.
"""

from math import prod

import numpy as np
from scipy import sparse

from .._grid.axis import Term
from .bands import n_sources, small_cells, sources
from .estimate import Estimate, sum_from_zero

# About how many sums to keep for one effect, in how few or many folds.
_SUMS, _FOLDS = 40_000, (24, 256)


def count_folds(term: Term, n_groups: int, n_units: int) -> int:
    n_bins = n_groups * prod(axis.outside_bin + 1 for axis in term)
    return min(int(np.clip(_SUMS // n_bins, *_FOLDS)), n_units)


def fold_errors(estimate: Estimate, sums: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Each fold's part in the error at each point, (n_outputs, n_folds, n_points).

    `sums` is from `tally_folds`, and `folds` has the fold of each row.
    """
    cells, n_corners = estimate.cells, len(estimate.cells.point_of)
    sums, n_folds = sums[:, cells.bins], sums.shape[-1]
    by_cell = estimate.sum_cells(sums[0].T[:, None])
    inflation, unseen = small_cells(estimate, (by_cell**2).sum(axis=0))
    source, residuals = sources(estimate, inflation)
    # A cell within one fold shows no error, so it gets a made-up one of the right size.
    signs = np.empty_like(by_cell)
    coins = np.random.default_rng(0).integers(0, 2, by_cell.shape, dtype=np.int8)
    signs[:, cells.canonical(cells.cell_shape)] = 2 * coins - 1
    errors = []
    for output, own in enumerate(residuals):
        terms = np.concatenate(
            [sums[:n_corners], sums[n_corners + output :: len(residuals)]]
        )
        at, slot, term = np.nonzero(own)
        where, shape = (
            (source[at, slot], term * len(own) + at),
            (n_sources(estimate), terms[..., 0].size),
        )
        parts = (
            sparse.coo_array((own[at, slot, term], where), shape)
            @ terms.reshape(-1, n_folds)
        ).T
        parts[:, : cells.n_cells] += signs * np.sqrt(unseen[output] / n_folds)
        errors.append(_at_points(estimate, parts, output, folds))
    return np.array(errors)


def _at_points(
    estimate: Estimate, parts: np.ndarray, output: int, folds: np.ndarray
) -> np.ndarray:
    """From the errors of the sources, (n_folds, n_sources), to those of the values."""
    cells = estimate.cells
    means, steps = parts[:, : cells.n_cells], parts[:, cells.n_cells : -1]
    if estimate.fill is not None:
        means = means @ estimate.fill.T
    if borrowed := estimate.borrowed:
        own = folds[borrowed.windows.distinct[1]]
        where, shape = (own, np.arange(len(own))), (len(parts), len(own))
        by_fold = (
            sparse.csr_array((np.ones(len(own)), where), shape)
            @ borrowed.influence[output]
        )
        means = means * borrowed.is_kept + (by_fold @ borrowed.to_cells.T).toarray()
    values = estimate.accumulate(means)
    if estimate.is_pair:
        first, second = (
            sum_from_zero(s, 1) for s in np.hsplit(steps, cells.cell_shape[:1])
        )
        curves = (first[:, :, None] + second[:, None]).reshape(len(parts), -1)
        values -= (
            curves - (curves @ estimate.point_weight / estimate.total_weight)[:, None]
        )
    is_from_first = cells.center == "first"
    return values - (
        values[:, [estimate.first_point]] if is_from_first else parts[:, -1:]
    )
