"""Score the ways to split rows in two, by how much the two sides' curves differ.

Rows are compared only with others of the same step. So a feature that is merely
correlated with the explained one gains nothing.
"""

from typing import NamedTuple

import numpy as np

from ..._estimate.tally import ratio, sum_by
from .local import LocalEffects

# A column's rows are in this many bins. The last is for missing values.
N_BINS = 34
_FEWEST_ROWS = 10


class Sums(NamedTuple):
    """For sets of rows: weight and effects by step, and weight by point."""

    weight: np.ndarray
    effects: np.ndarray  # the outputs come first
    at_points: np.ndarray
    n_rows: np.ndarray


def best_split(
    effects: LocalEffects, bins: np.ndarray, is_numeric: np.ndarray
) -> tuple[int, np.ndarray, float]:
    """The best of the columns of `bins`, which of its bins go left, and the gain."""
    sums = _sums(effects, bins, N_BINS)
    orders = _orders(sums, is_numeric)
    at = np.arange(len(bins))[:, None, None], orders
    left = Sums(*(own[..., at[0], at[1], :].cumsum(axis=-2) for own in sums))
    whole = Sums(*(own[..., -1:, :] for own in left))
    right = Sums(*(all_ - own for all_, own in zip(whole, left, strict=True)))
    gains = sum(_gain(side, whole, effects.paths) for side in (left, right))
    gains = np.where(
        np.minimum(left.n_rows, right.n_rows)[..., 0] >= _FEWEST_ROWS, gains, 0
    )
    # Rounding must not choose between splits that are the same.
    best = np.unravel_index((gains / (gains.max() or 1)).round(6).argmax(), gains.shape)
    return (
        int(best[0]),
        np.isin(np.arange(N_BINS), orders[best[:2]][: best[2] + 1]),
        float(gains[best]),
    )


def confirm(
    chosen: LocalEffects, other: LocalEffects, is_left: np.ndarray
) -> tuple[float, float]:
    """The gain of a split on `other` rows, with its standard error.

    It is the covariance of what the split changes on the `chosen` and on the other
    rows, to which their independent noise adds nothing.
    """
    side = 1 - is_left.astype(np.intp)
    first, second = (
        Sums(*(s[..., 0, :, :] for s in _sums(own, side[None], 2)))
        for own in (chosen, other)
    )
    curves = (
        _deviations(first, Sums(*(own.sum(axis=-2, keepdims=True) for own in first)))
        @ chosen.paths.T
    )
    weight = first.at_points + second.at_points
    curves -= ratio((curves * weight).sum(axis=-1), weight.sum(axis=-1))[..., None]
    slopes = (curves * weight) @ chosen.paths * (second.weight > 0)
    factors = (
        ratio(slopes, second.weight)
        - ratio(slopes.sum(axis=1), second.weight.sum(axis=0))[:, None]
    )
    residuals = (
        other.values
        - ratio(second.effects.sum(axis=1), second.weight.sum(axis=0))[:, other.steps]
    )
    parts = (factors[:, side[other.rows], other.steps] * residuals).sum(
        axis=0
    ) * other.weights[other.rows]
    return parts.sum(), np.sqrt(parts @ parts)


def greatest_gain(effects: LocalEffects) -> float:
    """An upper bound on the gain of a split."""
    weights, size = effects.weights[effects.rows], effects.n_steps
    sums = sum_by(
        effects.steps, np.array([effects.values, effects.values**2]) * weights, size
    )
    mean, squares = ratio(sums, np.bincount(effects.steps, weights, size))
    steps = np.sqrt((squares - mean**2).clip(0))
    return float(
        ((steps @ abs(effects.spread())) * steps).sum() * effects.weights.sum()
    )


def regional_changes(effects: LocalEffects, regions: np.ndarray) -> np.ndarray:
    """What a curve per region changes at each row, (n_outputs, n_rows)."""
    sums = Sums(
        *(s[..., 0, :, :] for s in _sums(effects, regions[None], regions.max() + 1))
    )
    steps = _deviations(sums, Sums(*(own.sum(axis=-2, keepdims=True) for own in sums)))
    return np.einsum("onk,nk->on", steps[:, regions], effects.positions())


def _sums(effects: LocalEffects, bins: np.ndarray, n_bins: int) -> Sums:
    """Sums for each column of `bins` and each of its bins."""
    n_points, n_steps = effects.paths.shape
    shape, inside = (len(bins), n_bins), np.flatnonzero(effects.weights)
    flat = bins + n_bins * np.arange(len(bins))[:, None]

    def total(
        rows: np.ndarray, at: np.ndarray, size: int, values: np.ndarray
    ) -> np.ndarray:
        index = (flat[:, rows] * size + at).ravel()
        sums = sum_by(index, np.tile(values, len(bins)), len(bins) * n_bins * size)
        return sums.reshape(*values.shape[:-1], *shape, size)

    weights = effects.weights[effects.rows]
    upper, point = (effects.weights * effects.fraction)[inside], effects.point[inside]
    return Sums(
        total(effects.rows, effects.steps, n_steps, weights),
        total(effects.rows, effects.steps, n_steps, weights * effects.values),
        total(inside, point, n_points, effects.weights[inside] - upper)
        + total(inside, np.minimum(point + 1, n_points - 1), n_points, upper),
        total(inside, 0 * point, 1, np.ones(len(inside))),
    )


def _orders(sums: Sums, is_numeric: np.ndarray) -> np.ndarray:
    """Two orders of each column's bins, of which every start is tried as the left side.

    Numbers have missing values last or first. Levels go by their two main patterns.
    """
    rising = np.arange(N_BINS)
    orders = np.tile([rising, np.roll(rising, 1)], (len(is_numeric), 1, 1))
    for column in np.flatnonzero(~is_numeric):
        weight, effects = sums.weight[column], sums.effects[:, column]
        residuals = np.hstack(
            effects - weight * ratio(effects.sum(axis=1), weight.sum(axis=0))[:, None]
        )
        totals = weight.sum(axis=1, keepdims=True)
        patterns = np.linalg.svd(
            ratio(residuals, np.sqrt(totals)), full_matrices=False
        )[0][:, :2]
        orders[column] = np.argsort(
            ratio(patterns, np.sqrt(totals)).round(9).T, kind="stable"
        )
    return orders


def _deviations(side: Sums, whole: Sums) -> np.ndarray:
    """A side's mean steps less those of all rows; zero where it has no rows."""
    has_rows = side.weight > 1e-9 * whole.weight
    return (
        ratio(side.effects, side.weight) - ratio(whole.effects, whole.weight)
    ) * has_rows


def _gain(side: Sums, whole: Sums, paths: np.ndarray) -> np.ndarray:
    """The summed squares by which a side's own curve differs from the common one."""
    curves, weight = _deviations(side, whole) @ paths.T, side.at_points
    squares = (curves**2 * weight).sum(axis=-1)
    return (
        squares - ratio((curves * weight).sum(axis=-1) ** 2, weight.sum(axis=-1))
    ).sum(axis=0)
