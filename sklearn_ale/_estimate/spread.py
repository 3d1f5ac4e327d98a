"""How much an effect varies over the data."""

from typing import Any

import numpy as np

from .estimate import Estimate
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


def importance_limits(size: np.ndarray, reach: np.ndarray, noise: Any) -> np.ndarray:
    """An interval for an importance whose square, halved, is known to within `reach`.

    `noise` is the variance that the effect would have if it were truly flat, as far as
    `size` still holds it.
    """
    noise = np.maximum(noise, 0)
    lower = np.sqrt((size**2 - 2 * reach - noise).clip(0))
    return np.array([lower, np.sqrt(size**2 + 2 * reach)])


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
