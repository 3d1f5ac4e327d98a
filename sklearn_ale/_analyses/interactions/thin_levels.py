"""Slopes that vary by levels of which a step has too few rows to fit them.

Two rows of one level, on different steps, still show the covariance of those steps.
That is the analysis of variance of a random slope, with a term for each pair of rows.
"""

from typing import NamedTuple

import numpy as np

from ..._estimate.tally import ratio, sum_by
from .covariates import Covariates
from .local import StepRows

# By how many standard errors rows of one level must agree.
_ERRORS = 2.5
# For that test, the steps are pooled into so many stretches.
_STRETCHES = 2


class ThinLevels(NamedTuple):
    """For each local effect, the thin level of its row; zero for any other."""

    codes: np.ndarray
    # For each level: its share of the weight, and of that what pairs of rows leave out.
    shares: np.ndarray
    leverage: np.ndarray

    @classmethod
    def best(
        cls, steps: StepRows, residuals: np.ndarray, covariates: Covariates, name: str
    ) -> ThinLevels | None:
        """Those of the feature that explains most, if any does beyond chance."""
        # Steps and outputs count alike in the test, or a large one would drown others.
        sizes = np.sqrt(steps.mean(residuals**2))
        scale = ratio(steps.sizes, sizes + 1e-3 * sizes.max())
        weighted = residuals * steps.shares * scale[:, steps.number]
        stretch = steps.number * _STRETCHES // len(steps.starts)
        by_row = sum_by(
            steps.rows * _STRETCHES + stretch,
            weighted,
            len(covariates.shares) * _STRETCHES,
        )
        by_row = np.hstack([*by_row.reshape(len(weighted), -1, _STRETCHES)]).T
        squares = (by_row**2).sum(axis=0)
        best, most = None, 0.0
        for codes in (codes for own, codes in covariates.thin if own != name):
            shares, own, fourths = sum_by(
                codes,
                np.array([covariates.shares, squares, squares**2]),
                codes.max() + 1,
            )[:, 1:]
            pairs = (sum_by(codes, by_row, codes.max() + 1)[:, 1:] ** 2).sum(
                axis=0
            ) - own
            variance = 2 * (own**2 - fourths).clip(0) / _STRETCHES
            gain = (pairs / shares).sum() - _ERRORS * np.sqrt(
                (variance / shares**2).sum()
            )
            if gain > most * (1 + 1e-6):
                best, most = codes, gain
        if best is None:
            return None
        shares = np.bincount(best, covariates.shares)
        leverage = ratio(np.bincount(best, covariates.shares**2), shares**2)
        return cls(best[steps.rows], shares, leverage)

    def covariance(self, steps: StepRows, residuals: np.ndarray) -> np.ndarray:
        """Of the levels' mean local effects, (n_outputs, n_steps, n_steps)."""
        factors = ratio(1.0, self.shares * (1 - self.leverage))
        weighted = residuals * steps.shares * np.sqrt(factors)[self.codes]

        def products(unit: np.ndarray) -> np.ndarray:
            size = unit.max() + 1
            sums = sum_by(
                steps.number * size + unit, weighted, len(steps.starts) * size
            )
            sums = sums.reshape(len(weighted), -1, size)
            return sums @ sums.swapaxes(1, 2)

        return products(self.codes) - products(steps.rows)  # no row pairs with itself

    def removed(self, steps: StepRows, terms: np.ndarray) -> np.ndarray:
        """Terms less their means in these levels, so that nothing counts twice."""
        weights = steps.shares * steps.sizes[steps.number]
        size = len(self.shares)
        means = ratio(
            sum_by(self.codes, terms * weights, size),
            np.bincount(self.codes, weights, size),
        )
        return terms - means[:, self.codes]

    @property
    def kept(self) -> float:
        """The share of an unrelated term's variance that `removed` leaves."""
        return float(1 - self.shares @ self.leverage)
