"""How much an effect varies over the rows."""

import numpy as np

from .accumulation import Averages, Estimate
from .tally import ratio


def importance(estimate: Estimate, less_noise: bool = True) -> np.ndarray:
    """The standard deviation of the effect over the rows, by output."""
    averages = estimate.averages
    mean, variance = moments_over_rows(averages, estimate.values)
    variance = (variance - less_noise * estimate.noise).clip(0)
    if not np.isnan(estimate.unplaced).all():
        weights = np.append(averages.total_weight, averages.unplaced.weight)
        shares = weights / weights.sum()
        means = np.column_stack([mean, np.nan_to_num(estimate.unplaced)])
        variance = shares[0] * variance + (means.T - means @ shares).T ** 2 @ shares
    return np.sqrt(variance)


def moments_over_rows(
    averages: Averages, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Mean and variance of `values` interpolated at the rows' real positions."""
    cells, moments = averages.cells, averages.on_grid.moments
    # Within a bin, the interpolant is a polynomial in the fractions.
    terms = cells.hats.T @ values[:, cells.point_of]
    mean = ratio(
        (terms * moments[cells.linear]).sum(axis=(1, 2)), averages.total_weight
    )
    terms[:, 0] -= mean[:, None]
    products = moments[np.add.outer(cells.linear, cells.linear)]
    squares = np.einsum("kib,kjb,ijb->k", terms, terms, products)
    return mean, ratio(squares, averages.total_weight).clip(0)
