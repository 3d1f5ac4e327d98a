"""Total importance: how much the rows' own curves differ from the one reported.

The variance of the rows' curves is a quadratic form in the covariance of their steps.
No row takes more than one step, so that covariance is never seen. But the local effects
of each step can be regressed on the other features, and the covariance of two steps is
then that of their fitted values. Different steps have independent rows, so further
terms add noise but no bias. What the terms do not span is missed, and the result tends
to be too low.
"""

import numpy as np
import pandas as pd

from ..._data.column import Column, mid_ranks
from ..._estimate.tally import ratio, sum_by
from .covariates import LEVELS, N_COSINES, Covariate, Covariates, covariate
from .local import LocalEffects, StepRows
from .thin_levels import ThinLevels

# How many scores enter linearly, and how many of those are fitted first.
_N_LINEAR, _N_LEADING = 32, 3
# How many factors each of two screenings gives, how many of their products enter, and
# how many features get a whole basis.
_N_FACTORS, _N_PRODUCTS, _N_CURVED = 4, 8, 3
_ROWS_PER_TERM, _N_DIRECTIONS = 8, 12


def heterogeneity(local: LocalEffects, covariates: Covariates, name: str) -> np.ndarray:
    """The root of the mean variance of the rows' curves less their mean curve."""
    order = np.argsort(local.steps.astype(np.int16), kind="stable")
    if not len(order) or not local.weights.any():
        return np.zeros(len(local.values))
    taken, starts, number = np.unique(local.steps[order], True, True)
    weights = local.weights[local.rows[order]]
    totals = np.add.reduceat(weights, starts)
    steps = StepRows(
        local.rows[order],
        number,
        starts,
        weights / totals[number],
        totals / totals.sum(),
    )
    residuals = steps.centred(local.values[:, order])
    variance = ratio(steps.mean(residuals**2), 1 - steps.mean(steps.shares) - 1e-9)
    covariance = _explained_covariance(steps, residuals, covariates, name)
    spread, diagonal = local.spread()[np.ix_(taken, taken)], np.arange(len(taken))
    explained = covariance[:, diagonal, diagonal].clip(0, variance)
    covariance[:, diagonal, diagonal] = explained
    # What the other features leave, such as the jitter of trees, does not add up along
    # the curve, and counts only for the rows of its own step.
    alone = np.minimum(np.diag(spread), steps.sizes / 2)
    squares = (covariance * spread).sum(axis=(1, 2)).clip(0) + (
        variance - explained
    ) @ alone
    most = variance @ abs(spread).sum(axis=1)  # as if all steps were fully correlated
    return np.sqrt(np.minimum(squares, most).clip(0))


def _explained_covariance(
    steps: StepRows, residuals: np.ndarray, covariates: Covariates, name: str
) -> np.ndarray:
    """The covariance of the steps' fitted values, (n_outputs, n_steps, n_steps)."""
    n_terms = len(steps.rows) // _ROWS_PER_TERM
    mix = _main_directions(residuals)
    linear, factors = _screen(steps, mix @ residuals, covariates, name)
    linear = linear[: n_terms // 2 + 1]
    scores = covariates.scores[np.r_[linear, factors]].take(steps.rows, axis=1)
    scores = scores.astype(float)
    if thin := ThinLevels.best(steps, mix @ residuals, covariates, name):
        of_levels, scores = (
            thin.covariance(steps, residuals),
            thin.removed(steps, scores),
        )
    basis, factor_scores = np.split(steps.standardised(scores), [len(linear)])
    # The noise of a slope grows with the residuals, so strong terms are fitted first.
    leading = np.zeros((len(residuals), len(steps.starts), len(basis[:_N_LEADING])))
    for i, term in enumerate(basis[:_N_LEADING]):
        leading[..., i] = steps.mean(residuals * term)
        residuals = residuals - leading[:, steps.number, i] * term
    products = _products(steps, mix @ residuals, factor_scores)
    likely = [
        covariates.features[i]
        for i in np.unique(covariates.owner[np.r_[linear, factors]])
    ]
    # A slope may be any function of a product, or of a blend of the leading terms.
    for values in (*products[:1], *_blend(leading, basis)):
        by_row = np.bincount(steps.rows, values, covariates.scores.shape[1])
        likely.append(covariate("", Column(by_row, None), covariates.shares))
    further = list(products)
    for feature in _curved(steps, mix @ residuals, likely):
        further += _whole_basis(steps, feature)
    kept = np.reshape(further[: max(n_terms - len(basis), 0)], (-1, len(steps.rows)))
    kept = steps.centred(thin.removed(steps, kept) if thin and len(kept) else kept)
    covariance = _projected(steps, residuals, np.vstack([basis, kept]), leading)
    return covariance / thin.kept + of_levels if thin else covariance


def _main_directions(residuals: np.ndarray) -> np.ndarray:
    """Terms are chosen for all outputs, so a few principal components of those do."""
    if len(residuals) <= _N_DIRECTIONS:
        return np.eye(len(residuals))
    return np.linalg.eigh(residuals @ residuals.T)[1][:, -_N_DIRECTIONS:].T


def _projected(
    steps: StepRows, residuals: np.ndarray, basis: np.ndarray, leading: np.ndarray
) -> np.ndarray:
    """The same from a `basis`, given the slopes and residuals of its first terms."""
    shares = steps.shares * steps.sizes[steps.number]
    scaled = basis * np.sqrt(shares)
    gram = scaled @ scaled.T
    inverse = np.linalg.inv(gram + 1e-6 * np.eye(len(gram)))  # terms may repeat others
    # A row's squared length in an orthonormal basis, taking the terms as uncorrelated.
    norms = np.square(scaled, out=scaled).T @ (1 / (np.diag(gram) + 1e-6))
    norms *= ratio((inverse * gram).sum(), norms.sum()) / shares
    # The Gram matrix is from the same rows, which shrinks products by their leverage.
    residuals = residuals / np.sqrt(max(1 - shares**2 @ norms, 0.5))
    weighted = residuals * steps.shares
    spans = map(slice, steps.starts, [*steps.starts[1:], None], strict=True)
    moments = np.stack([weighted[:, rows] @ basis[:, rows].T for rows in spans], axis=1)
    moments += leading @ gram[: leading.shape[2]]
    covariance = moments @ inverse @ moments.swapaxes(1, 2)
    diagonal = np.arange(len(steps.starts))  # where a row meets itself, which is noise
    covariance[:, diagonal, diagonal] -= steps.mean(residuals * weighted * norms)
    return covariance


def _screen(
    steps: StepRows, residuals: np.ndarray, covariates: Covariates, name: str
) -> tuple[np.ndarray, np.ndarray]:
    """The scores that go most with the local effects, and the factors for products.

    Signs play no part here, so the choice does not bias a covariance between steps.
    """
    n_rows = covariates.scores.shape[1]
    others = np.flatnonzero(covariates.names != name)
    weights = (
        steps.shares * np.sqrt(steps.sizes)[steps.number] / (abs(residuals).max() or 1)
    )
    by_row = np.zeros((len(residuals), len(steps.starts), n_rows), np.float32)
    by_row[:, steps.number, steps.rows] = residuals * weights
    slopes = covariates.scores @ by_row.reshape(-1, n_rows).T
    linear = others[_best((slopes**2).sum(axis=1)[others])]
    # The factors of a pure product show only in the spread of the local effects.
    spread = steps.centred(abs(residuals).sum(axis=0)) * weights
    slopes = covariates.sizes @ np.bincount(steps.rows, spread, n_rows).astype(
        np.float32
    )
    wide = others[_best(slopes[others] ** 2)]
    return linear[:_N_LINEAR], pd.unique(np.r_[wide[:_N_FACTORS], linear[:_N_FACTORS]])


def _products(
    steps: StepRows, residuals: np.ndarray, factors: np.ndarray
) -> np.ndarray:
    """The products of two factors, or of the first three, that explain most."""
    if len(factors) < 2:
        return factors[:0]
    first, second = np.triu_indices(len(factors), 1)
    products = np.vstack([factors[first] * factors[second], factors[:3].prod(axis=0)])
    gains = [steps.mean(products * output) ** 2 @ steps.sizes for output in residuals]
    return products[_best(np.sum(gains, axis=0))[:_N_PRODUCTS]]


def _blend(slopes: np.ndarray, terms: np.ndarray) -> list[np.ndarray]:
    """Several terms, weighted by the first principal direction of their slopes."""
    if slopes.shape[2] < 2:
        return []
    direction = np.linalg.svd(slopes.reshape(-1, slopes.shape[2]), full_matrices=False)[
        2
    ][0].round(3)
    return [direction * np.sign(direction[0] or 1) @ terms[: len(direction)]]


def _curved(
    steps: StepRows, residuals: np.ndarray, features: list[Covariate]
) -> list[Covariate]:
    """The few whose bins explain most within the steps, beyond their noise."""
    weights = steps.shares * steps.sizes[steps.number]
    weighted, first = residuals * weights, steps.number * (LEVELS + 1)
    values = np.vstack([weights, (weighted**2).sum(axis=0), weighted])
    size = len(steps.starts) * (LEVELS + 1)
    by_bin = [sum_by(first + f.bins[steps.rows], values, size) for f in features]
    sums = np.reshape(by_bin, (len(features), len(values), size))
    gains = ratio((sums[:, 2:] ** 2).sum(axis=1) - sums[:, 1], sums[:, 0]).sum(axis=1)
    return [features[i] for i in _best(gains) if gains[i] > 0][:_N_CURVED]


def _best(gains: np.ndarray) -> np.ndarray:
    """Largest first. Rounding must not choose between gains that are the same."""
    return np.argsort(
        -(gains / (abs(gains).max(initial=0) or 1)).round(4), kind="stable"
    )


def _whole_basis(steps: StepRows, feature: Covariate) -> list[np.ndarray]:
    """A basis for any function of one feature: indicators, or cosines of its rank."""
    if feature.values is None:
        return list(
            1.0 * (feature.bins[steps.rows] == np.unique(feature.bins)[:, None])
        )
    # Ranks within a step compare with another step's, even if the features correlate.
    order = steps.number * len(feature.codes) + feature.codes[steps.rows]
    ranks = (
        mid_ranks(np.unique(order, return_inverse=True)[1], steps.shares) - steps.number
    )
    cosines = np.polynomial.chebyshev.chebvander(np.cos(np.pi * ranks), N_COSINES).T
    values = feature.values[steps.rows]
    return [steps.standardised(np.nan_to_num(values)), np.isnan(values), *cosines[1:]]
