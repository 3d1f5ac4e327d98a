"""How far a band for the sampling of rows reaches, around all that an effect has."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from .bands import standard_errors, variance_along
from .estimate import Estimate
from .jackknife import fold_errors
from .spread import importance, importance_limits
from .tally import ratio


class Margins(NamedTuple):
    points: np.ndarray
    unplaced: np.ndarray
    # The lower and the upper limit of each output's importance.
    importance: np.ndarray


def exact_margins(estimate: Estimate, level: float, weights: Any) -> Margins:
    """For independent rows. Uneven `weights` widen the band."""
    if not estimate.total_weight:
        return _nothing(estimate)
    variance, along = np.zeros_like(estimate.values), np.zeros(len(estimate.values))
    if estimate.cells.n_cells:
        variance, along = (
            standard_errors(estimate) ** 2,
            variance_along(estimate, _direction(estimate)),
        )
    products, own = estimate.tally.products, estimate.unplaced_tally
    assert products is not None and own.products is not None
    along += _squares(estimate) ** 2 @ products[0, 0, 0]
    sums, mean = own.products[:, [0, 0, -1], [0, -1, -1]], own.mean[0]
    scatter = sums[:, 2] - 2 * mean * sums[:, 1] + mean**2 * sums[:, 0]
    of_means = ratio(scatter.clip(0), own.weight**2 - sums[0, 0] * (1 + 1e-9))
    unplaced = variance[:, [_anchor(estimate)]] + of_means
    quantile = _quantile(level, weights, np.inf)
    return _margins(estimate, quantile, variance, unplaced, along)


def fold_margins(
    estimate: Estimate, level: float, sums: np.ndarray, folds: np.ndarray
) -> Margins:
    """From the sums of `tally_folds`. `folds` has the fold of each row."""
    if not estimate.total_weight:
        return _nothing(estimate)
    n_outputs, totals = len(estimate.values), sums[0].sum(axis=0)
    errors = np.zeros((n_outputs, len(totals), estimate.cells.n_points))
    if estimate.cells.n_cells:
        errors = fold_errors(estimate, sums, folds)
    along = (
        np.einsum("ofp,op->of", errors, _direction(estimate))
        + _squares(estimate) @ sums[0]
    )
    axis, own = estimate.cells.axes[0], estimate.unplaced_tally
    beside = sums[:, axis.missing_bin : axis.outside_bin]
    of_means = ratio(
        beside[-n_outputs:] - own.mean[0, ..., None] * beside[0], own.weight[:, None]
    )
    unplaced = errors[:, None, :, _anchor(estimate)] + of_means
    quantile = _quantile(level, totals[totals > 0], max(int((totals > 0).sum()) - 1, 1))
    squares = (errors**2).sum(axis=1), (unplaced**2).sum(axis=2), (along**2).sum(axis=1)
    return _margins(estimate, quantile, *squares)


def _quantile(level: float, weights: Any, most_freedom: float) -> float:
    """Where a few rows or folds decide the standard error, it is uncertain itself."""
    freedom = most_freedom
    if weights is not None and np.ptp(weights) > 0:
        squares = (weights / weights.max()) ** 2
        freedom = min(freedom, 2.2 * squares.sum() ** 2 / (squares @ squares))
    share = 0.5 + level / 2
    return ndtri(share) if np.isinf(freedom) else stdtrit(freedom, share)


def _margins(
    estimate: Estimate,
    quantile: float,
    points: np.ndarray,
    unplaced: np.ndarray,
    along: np.ndarray,
) -> Margins:
    """From variances. `along` is that of half the squared importance."""
    size, weights = importance(estimate), estimate.unplaced_tally.weight
    if (values := estimate.unplaced()) is not None:
        shares = weights / (weights.sum() + estimate.total_weight)
        gaps = np.nan_to_num(values) - (estimate.values - estimate.centred)[:, :1]
        along = along + (unplaced * (gaps * shares) ** 2).sum(axis=1)
    noise = points @ estimate.point_weight / estimate.total_weight
    limits = importance_limits(size, quantile * np.sqrt(along), noise - estimate.noise)
    return Margins(quantile * np.sqrt(points), quantile * np.sqrt(unplaced), limits)


def _nothing(estimate: Estimate) -> Margins:
    n_outputs = len(estimate.values)
    return Margins(
        0 * estimate.values, np.zeros((n_outputs, 3)), np.zeros((2, n_outputs))
    )


def _anchor(estimate: Estimate) -> int:
    return getattr(estimate.cells.axes[0], "anchor", 0)


def _direction(estimate: Estimate) -> np.ndarray:
    """How half the squared importance changes with the value at each point."""
    return estimate.centred * estimate.point_weight / estimate.total_weight


def _squares(estimate: Estimate) -> np.ndarray:
    """How it changes with the weight in each of the tally's bins."""
    cells, weight = estimate.cells, np.zeros_like(estimate.tally.weight)
    squares = np.zeros((len(estimate.values), len(weight)))
    squares[:, cells.bins] = (estimate.centred[:, cells.point_of] ** 2).mean(axis=1)
    weight[cells.bins] = estimate.on_grid.weight
    if (values := estimate.unplaced()) is not None:
        beside = slice(cells.axes[0].missing_bin, cells.axes[0].outside_bin)
        squares[:, beside] = (
            np.nan_to_num(values) - (estimate.values - estimate.centred)[:, :1]
        ) ** 2
        weight[beside] = estimate.unplaced_tally.weight
    squares -= np.average(squares, axis=1, weights=weight)[:, None]
    return squares * (weight > 0) / (2 * weight.sum())
