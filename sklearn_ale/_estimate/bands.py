"""Standard errors for the sampling of rows, with the model and the grid fixed.

To first order, the error of an effect is a linear combination of the errors of a few
means, its *sources*: each cell's mean local effect, for a pair each step of the two
main effects that it removes, and the centring mean. A row feeds several sources, so
they covary; the tally's products give that covariance.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from .estimate import Estimate, sum_from_zero
from .tally import ratio, sum_by

_BLOCK_VALUES = 250_000


def standard_errors(estimate: Estimate) -> np.ndarray:
    """The standard error at each grid point, (n_outputs, n_points)."""
    source, covariance = _source_covariance(estimate)
    if estimate.is_pair or estimate.fill is not None or estimate.borrowed:
        variance = _variance_by_weights(estimate, source, covariance)
    else:
        variance = _variance_of_curve(estimate, source, covariance)
    return np.sqrt(variance.clip(0))


def variance_along(estimate: Estimate, directions: np.ndarray) -> np.ndarray:
    """The variance of each output's values times `directions`, which sum to zero."""
    matrices = _as_matrices(*_source_covariance(estimate), n_sources(estimate))
    weights = np.column_stack([_mean_weights(estimate, own) for own in directions])
    weights[-1] = 0
    return np.diag(variance_of_sums(estimate, matrices, weights)).clip(0)


def sources(
    estimate: Estimate, inflation: np.ndarray, cells_only: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The sources that each bin feeds, and what a row adds to each, by tally term.

    Shapes are (n_bins, n) and (n_outputs, n_bins, n, n_terms).
    """
    parts = [_cell_residuals(estimate, inflation)]
    if not cells_only:
        parts += [
            _step_residuals(estimate, d) for d in range(len(estimate.step_shares))
        ]
        parts.append(_centring_residuals(estimate))
    source = np.concatenate([part[0] for part in parts]).T
    return source, np.concatenate([part[1] for part in parts], 1).transpose(0, 3, 1, 2)


def _source_covariance(
    estimate: Estimate, cells_only: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The sources that each bin feeds, and its part of their covariance.

    Shapes are (n_bins, n) and (n_outputs, n_bins, n, n). Sources are numbered cells
    first and the centring last. One that a bin lacks has no variance.
    """
    products = estimate.on_grid.products
    assert products is not None
    inflation, unseen = small_cells(estimate, estimate.sum_cells(products[0, 0, :1]))
    source, residuals = sources(estimate, inflation, cells_only)
    covariance = residuals @ products.transpose(0, 3, 1, 2) @ residuals.swapaxes(2, 3)
    if unseen.any():
        # Each of the bins that feed a cell carries an equal part.
        unseen = estimate.at_slots(
            unseen / estimate.sum_cells(np.ones((1, len(source))))
        )
        for slot in range(unseen.shape[1]):
            covariance[:, :, slot, slot] += unseen[:, slot]
    return source, covariance


def _as_matrices(source: np.ndarray, covariance: np.ndarray, size: int) -> list[Any]:
    rows, columns = np.broadcast_arrays(source[:, :, None], source[:, None])
    where = rows.ravel(), columns.ravel()
    return [sparse.csr_array((own.ravel(), where), (size, size)) for own in covariance]


def cell_covariances(estimate: Estimate) -> list[Any]:
    """For each output, the covariance matrix of the cells' means."""
    size = estimate.cells.n_cells
    if estimate.on_grid.products is not None:
        return _as_matrices(*_source_covariance(estimate, cells_only=True), size)
    # Without products, rows have equal weights and no two cells share one.
    inflation, unseen = small_cells(estimate, estimate.cell_weight)
    variances = ratio(estimate.cell_std**2 * inflation, estimate.cell_weight) + unseen
    return [sparse.dia_array((own, 0), (size, size)) for own in variances]


def cell_weights(estimate: Estimate, points: np.ndarray) -> np.ndarray:
    """How the effect at `points`, less its mean, depends on each cell's mean."""
    weights = _source_weights(estimate, points) - _mean_weights(estimate)[:, None]
    return weights[: estimate.cells.n_cells]


def small_cells(estimate: Estimate, squared_weights: np.ndarray) -> tuple[Any, Any]:
    """Each cell's `_inflation` and `_unseen_variance`."""
    # The share of its mean that a typical row of the cell makes up.
    leverage = ratio(squared_weights, estimate.cell_weight**2)
    has_spread = (estimate.cell_weight > 0) & (leverage < 1 - 1e-9)
    inflation = _inflation(leverage, has_spread)
    return inflation, _unseen_variance(estimate, has_spread, inflation)


def _unseen_variance(
    estimate: Estimate, has_spread: np.ndarray, inflation: np.ndarray
) -> np.ndarray:
    """The variance of the cells that have too few rows to show it."""
    is_occupied = estimate.cell_weight > 0
    if (pooled := estimate.pooled) is not None:
        # A group's effect there could be that of any of the rows.
        guessed = ~is_occupied * (estimate.filled_mean - pooled.filled_mean) ** 2
        return ~has_spread * pooled.cell_std**2 + guessed
    is_lone = is_occupied & ~has_spread
    if not is_lone.any():
        return np.zeros_like(estimate.cell_std)
    if not has_spread.any():
        return is_lone * estimate.cell_mean[:, is_lone].var(axis=1, keepdims=True)
    if estimate.cell_std.max() <= estimate.tally.rounding / 100:  # all rows agree
        return np.zeros_like(estimate.cell_std)
    nearest = estimate.cells.nearest(has_spread, is_lone)
    return is_lone * ((estimate.cell_std**2 * inflation) @ nearest.T)


def _inflation(leverage: np.ndarray, has_spread: np.ndarray) -> np.ndarray:
    """Bessel's correction, n / (n - 1), for each cell."""
    return ratio(has_spread * 1.0, 1 - leverage)


# Each function below returns sources, (n, n_bins), and what a row adds to each as a
# linear function of the tally's terms, (n_outputs, n, n_terms, n_bins).


def _cell_residuals(
    estimate: Estimate, inflation: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    cells = estimate.cells
    n_slots, n_corners = len(cells.cell_of), len(cells.point_of)
    residuals = _blank(estimate, n_slots)
    residuals[:, :, 0] = -estimate.at_slots(estimate.cell_mean)
    residuals[:, np.arange(n_slots), n_corners + np.arange(n_slots)] = 1
    residuals *= estimate.at_slots(ratio(np.sqrt(inflation), estimate.cell_weight))[
        :, None
    ]
    return cells.cell_of % cells.n_cells, residuals


def _step_residuals(
    estimate: Estimate, dimension: int
) -> tuple[np.ndarray, np.ndarray]:
    cells = estimate.cells
    steps, n_steps = cells.steps_of[dimension], cells.cell_shape[dimension]
    other = np.unravel_index(cells.point_of, cells.point_shape)[1 - dimension]
    surface = estimate.centred.reshape(-1, *cells.point_shape)
    # With the main effect gone, what is left of a step is each row's residual.
    rises = np.moveaxis(np.diff(surface, axis=1 + dimension), 1 + dimension, 1)
    weight = estimate.on_grid.weight * (steps >= 0)
    step_weight = sum_by(steps.ravel() % n_steps, weight.ravel(), n_steps)
    scale = ratio(1.0 * (steps >= 0), step_weight[steps])
    residuals = _blank(estimate, len(steps))
    at_corners = rises[:, steps[:, None], other] * scale[:, None]
    residuals[:, :, : len(other)] = cells.centring_hats.T @ at_corners
    return cells.n_cells + dimension * cells.cell_shape[0] + steps % n_steps, residuals


def _centring_residuals(estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
    cells = estimate.cells
    residuals = _blank(estimate, 1)
    at_corners = estimate.centred[:, cells.point_of] / estimate.total_weight
    residuals[:, 0, : len(cells.point_of)] = cells.centring_hats.T @ at_corners
    return np.full((1, len(cells.bins)), n_sources(estimate) - 1), residuals


def _blank(estimate: Estimate, size: int) -> np.ndarray:
    cells = estimate.cells
    n_terms = len(cells.point_of) + len(cells.cell_of)
    return np.zeros((len(estimate.values), size, n_terms, len(cells.bins)))


def n_sources(estimate: Estimate) -> int:
    cells = estimate.cells
    return cells.n_cells + estimate.is_pair * sum(cells.cell_shape) + 1


def _variance_by_weights(
    estimate: Estimate, source: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    """Weigh the sources for each point in turn: quadratic in the grid's size."""
    cells, size = estimate.cells, n_sources(estimate)
    matrices = _as_matrices(source, covariance, size)
    origin = _origin_weights(estimate)
    variance = np.empty_like(estimate.values)
    for block in gen_batches(cells.n_points, _BLOCK_VALUES // size + 1):
        weights = _source_weights(estimate, np.arange(block.start, block.stop))
        weights -= origin[:, None]
        variance[:, block] = variance_of_sums(estimate, matrices, weights)
    return variance


def variance_of_sums(
    estimate: Estimate, covariances: list[sparse.csr_array], weights: np.ndarray
) -> np.ndarray:
    """The variance of weighted sums of sources, (n_outputs, n_sums).

    It overwrites `weights`. The rows of windows count as independent of other cells.
    """
    own = weights[: estimate.cells.n_cells]
    variance: Any = 0
    if borrowed := estimate.borrowed:
        on_windows = borrowed.to_cells.T @ own
        by_row = (influence @ on_windows for influence in borrowed.influence)
        variance = np.array([np.einsum("rp,rp->p", rows, rows) for rows in by_row])
        own *= borrowed.is_kept[:, None]
    if estimate.fill is not None:
        own[:] = estimate.fill.T @ own
    return variance + np.array(
        [np.einsum("sp,sp->p", matrix @ weights, weights) for matrix in covariances]
    )


def _variance_of_curve(
    estimate: Estimate, source: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    """The same in linear time, since point g of a curve sums the sources below g."""
    size, origin = n_sources(estimate), _origin_weights(estimate)
    n_outputs = len(covariance)
    later = np.maximum(source[:, :, None], source[:, None])
    below = sum_by(later.ravel(), covariance.reshape(n_outputs, -1), size)
    with_origin = (covariance * origin[source][:, None]).sum(axis=3)
    shared = sum_by(source.ravel(), with_origin.reshape(n_outputs, -1), size)
    return sum_from_zero((below - 2 * shared)[:, :-1], 1) + (shared @ origin)[:, None]


def _source_weights(estimate: Estimate, points: np.ndarray) -> np.ndarray:
    """How the uncentred effect at `points` depends on each source, sources first."""
    cells = estimate.cells
    at = np.unravel_index(points, cells.point_shape)
    past = [
        1.0 * (np.arange(n)[:, None] < p)
        for n, p in zip(cells.cell_shape, at, strict=True)
    ]
    return _combine(
        estimate, past, past[0][:, None] * past[-1] if estimate.is_pair else None
    )


def _origin_weights(estimate: Estimate) -> np.ndarray:
    """The weights of the value that the centring subtracts."""
    if estimate.cells.center == "first":
        return _source_weights(estimate, np.array([estimate.first_point]))[:, 0]
    return _mean_weights(estimate)


def _mean_weights(estimate: Estimate, shares: np.ndarray | None = None) -> np.ndarray:
    """The weights of the mean over the rows, or of another sum over the points."""
    if shares is None:
        shares = estimate.point_weight / estimate.total_weight
    beyond = shares.reshape(estimate.cells.point_shape)
    for dimension in range(beyond.ndim):
        beyond = np.flip(np.cumsum(np.flip(beyond, dimension), dimension), dimension)
    if estimate.is_pair:
        weights = _combine(
            estimate, [beyond[1:, :1], beyond[:1, 1:].T], beyond[1:, 1:, None]
        )
    else:
        weights = _combine(estimate, [beyond[1:, None]], None)
    weights[-1] = 1
    return weights[:, 0]


def _combine(
    estimate: Estimate, past: list[np.ndarray], both: np.ndarray | None
) -> np.ndarray:
    """Source weights from how far a point is past each step, and past each cell."""
    n_points = past[0].shape[1]
    centring = np.zeros((1, n_points))
    if both is None:
        return np.concatenate([past[0], centring])
    # A cell also moves both main effects, by the share of rows beyond it.
    beyond = [np.cumsum(s[:, :0:-1], axis=1)[:, ::-1] for s in estimate.step_shares]
    cells = both - past[0][:, None] * beyond[0][:, :, None]
    cells -= past[1] * beyond[1].T[:, :, None]
    return np.concatenate([cells.reshape(-1, n_points), -past[0], -past[1], centring])
