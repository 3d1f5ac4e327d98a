"""How much an effect varies over the data, and how much rows disagree with it."""

import numpy as np

from .estimate import Estimate, sum_from_zero
from .tally import ratio


def importance(estimate: Estimate) -> np.ndarray:
    """The standard deviation of the effect over the rows, less its noise."""
    mean, variance = _moments(estimate, estimate.values)
    variance = (variance - estimate.noise).clip(0)
    if (unplaced := estimate.unplaced()) is not None:
        weights = np.append(estimate.total_weight, estimate.unplaced_tally.weight)
        shares = weights / weights.sum()
        means = np.column_stack([mean, np.nan_to_num(unplaced)])
        variance = shares[0] * variance + (means.T - means @ shares).T ** 2 @ shares
    return np.sqrt(variance)


def heterogeneity(estimate: Estimate) -> np.ndarray:
    """The rows' disagreement with a curve, on the scale of `importance`.

    For ``f = b * x`` with a slope that varies by row, importance is
    ``|mean(b)| * std(x)`` and this is ``std(b) * std(x)``, whatever the grid. As no
    row takes two numeric steps, we let deviations add up fully: an upper bound.
    """
    if not estimate.cells.axes[0].is_categorical:
        return np.sqrt(_moments(estimate, sum_from_zero(estimate.cell_std, 1))[1])
    # Levels have no order along which disagreement would build up.
    weight = estimate.cell_weight
    per_step = ratio(estimate.cell_std**2 @ weight, weight.sum())
    shares = ratio(estimate.point_weight, estimate.total_weight)
    return np.sqrt(per_step * max(1 - shares @ shares, 0) / 2)


def variance_over_rows(estimate: Estimate, values: np.ndarray) -> np.ndarray:
    return _moments(estimate, values)[1]


def _moments(estimate: Estimate, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean and variance of `values` interpolated at the rows' real positions."""
    cells, moments = estimate.cells, estimate.on_grid.moments
    # Within a bin, the interpolant is a polynomial in the fractions.
    terms = cells.hats.T @ values[:, cells.point_of]
    mean = ratio(
        (terms * moments[cells.linear]).sum(axis=(1, 2)), estimate.total_weight
    )
    terms[:, 0] -= mean[:, None]
    products = moments[np.add.outer(cells.linear, cells.linear)]
    squares = np.einsum("kib,kjb,ijb->k", terms, terms, products)
    return mean, ratio(squares, estimate.total_weight).clip(0)
