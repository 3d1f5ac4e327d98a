"""Total importance: how much the rows' own curves differ from the one reported.

The variance of the rows' curves is a quadratic form in the covariance of their steps.
No row takes more than one step, so that covariance is never seen. But the local effects
of each step can be regressed on the other features, and the covariance of two steps is
then that of their fitted values. Different steps have independent rows, so further
terms add noise but no bias. What the terms do not span is missed, and the result tends
to be too low.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._data.column import Column, as_numbers, commonest
from ..._data.sample import Sample
from ..._estimate.tally import ratio, sum_by
from ..._features.feature import Feature
from .local import LocalEffects

# The levels of a feature that get a score, and that a regression tells apart.
_SCORED_LEVELS, _LEVELS = 12, 32
# How many scores enter linearly, and how many of those are fitted first.
_N_LINEAR, _N_LEADING = 32, 3
# How many factors each of two screenings gives, how many of their products enter, and
# how many features get a whole basis.
_N_FACTORS, _N_PRODUCTS, _N_CURVED = 4, 8, 3
_N_COSINES, _ROWS_PER_TERM = 8, 8


class Covariate(NamedTuple):
    """A feature as the regressions take it. The arrays have an entry per row."""

    name: str
    # Its level, or its quantile if it has many values.
    bins: np.ndarray
    # Ranks, or indicators of the commonest levels, (n_scores, n_rows).
    scores: np.ndarray
    # Only for a number with many values: their codes in order, and them in [0, 1].
    codes: np.ndarray | None = None
    values: np.ndarray | None = None


class Covariates:
    """All features that another one may interact with, on a few weighted rows."""

    def __init__(self, features: Sequence[Feature], rows: Sample) -> None:
        self.shares = shares = rows.weights_or_ones / rows.weights_or_ones.sum()
        self.features = [_covariate(f.name, f.read(rows), shares) for f in features]
        sizes = [len(feature.scores) for feature in self.features]
        # The number and the name of the feature behind each score.
        self.owner = np.repeat(range(len(sizes)), sizes)
        self.names = np.repeat([feature.name for feature in features], sizes)
        scores = np.vstack([feature.scores for feature in self.features])
        scores -= (scores @ shares)[:, None]
        scores /= np.sqrt(scores**2 @ shares)[:, None] + 1e-9
        self.scores = scores.astype(np.float32)
        self.sizes = abs(self.scores)


class _Steps(NamedTuple):
    """Local effects in the order of their steps. Shares sum to one within each."""

    rows: np.ndarray
    number: np.ndarray
    starts: np.ndarray
    shares: np.ndarray
    # Each step's share of the weight.
    sizes: np.ndarray

    def mean(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values * self.shares, self.starts, axis=-1)

    def centred(self, values: np.ndarray) -> np.ndarray:
        return values - self.mean(values).repeat(
            np.diff(self.starts, append=len(self.rows)), -1
        )

    def standardised(self, values: np.ndarray) -> np.ndarray:
        centred = self.centred(values)
        return centred / np.sqrt(self.mean(centred**2) + 1e-9).take(self.number, -1)


def heterogeneity(local: LocalEffects, covariates: Covariates, name: str) -> np.ndarray:
    """The root of the mean variance of the rows' curves less their mean curve."""
    order = np.argsort(local.steps.astype(np.int16), kind="stable")
    if not len(order) or not local.weights.any():
        return np.zeros(len(local.values))
    taken, starts, number = np.unique(local.steps[order], True, True)
    weights = local.weights[local.rows[order]]
    totals = np.add.reduceat(weights, starts)
    steps = _Steps(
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
    most = ((variance**0.5 @ abs(spread)) * variance**0.5).sum(axis=1)
    return np.sqrt(np.minimum(squares, most).clip(0))


def _explained_covariance(
    steps: _Steps, residuals: np.ndarray, covariates: Covariates, name: str
) -> np.ndarray:
    """The covariance of the steps' fitted values, (n_outputs, n_steps, n_steps)."""
    n_terms = len(steps.rows) // _ROWS_PER_TERM
    linear, factors = _screen(steps, residuals, covariates, name)
    linear = linear[: n_terms // 2 + 1]
    scores = covariates.scores[np.r_[linear, factors]].take(steps.rows, axis=1)
    basis, factor_scores = np.split(
        steps.standardised(scores.astype(float)), [len(linear)]
    )
    # The noise of a slope grows with the residuals, so strong terms are fitted first.
    leading = np.zeros((len(residuals), len(steps.starts), len(basis[:_N_LEADING])))
    for i, term in enumerate(basis[:_N_LEADING]):
        leading[..., i] = steps.mean(residuals * term)
        residuals = residuals - leading[:, steps.number, i] * term
    products = _products(steps, residuals, factor_scores)
    likely = [
        covariates.features[i]
        for i in np.unique(covariates.owner[np.r_[linear, factors]])
    ]
    # A slope may be any function of a product, or of a blend of the leading terms.
    for values in (*products[:1], *_blend(leading, basis)):
        by_row = np.bincount(steps.rows, values, covariates.scores.shape[1])
        likely.append(_covariate("", Column(by_row, None), covariates.shares))
    further = list(products)
    for feature in _curved(steps, residuals, likely):
        further += _whole_basis(steps, feature)
    kept = np.reshape(further[: max(n_terms - len(basis), 0)], (-1, len(steps.rows)))
    return _projected(
        steps, residuals, np.vstack([basis, steps.centred(kept)]), leading
    )


def _projected(
    steps: _Steps, residuals: np.ndarray, basis: np.ndarray, leading: np.ndarray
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
    steps: _Steps, residuals: np.ndarray, covariates: Covariates, name: str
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


def _products(steps: _Steps, residuals: np.ndarray, factors: np.ndarray) -> np.ndarray:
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
    steps: _Steps, residuals: np.ndarray, features: list[Covariate]
) -> list[Covariate]:
    """The few whose bins explain most within the steps, beyond their noise."""
    weights = steps.shares * steps.sizes[steps.number]
    weighted, first = residuals * weights, steps.number * (_LEVELS + 1)
    values = np.vstack([weights, (weighted**2).sum(axis=0), weighted])
    size = len(steps.starts) * (_LEVELS + 1)
    by_bin = [sum_by(first + f.bins[steps.rows], values, size) for f in features]
    sums = np.reshape(by_bin, (len(features), len(values), size))
    gains = ratio((sums[:, 2:] ** 2).sum(axis=1) - sums[:, 1], sums[:, 0]).sum(axis=1)
    return [features[i] for i in _best(gains) if gains[i] > 0][:_N_CURVED]


def _best(gains: np.ndarray) -> np.ndarray:
    """Largest first. Rounding must not choose between gains that are the same."""
    return np.argsort(
        -(gains / (abs(gains).max(initial=0) or 1)).round(4), kind="stable"
    )


def _whole_basis(steps: _Steps, feature: Covariate) -> list[np.ndarray]:
    """A basis for any function of one feature: indicators, or cosines of its rank."""
    if feature.codes is None or feature.values is None:
        return list(
            1.0 * (feature.bins[steps.rows] == np.unique(feature.bins)[:, None])
        )
    # Ranks within a step compare with another step's, even if the features correlate.
    order = steps.number * len(feature.codes) + feature.codes[steps.rows]
    ranks = (
        _ranks(np.unique(order, return_inverse=True)[1], steps.shares) - steps.number
    )
    cosines = np.polynomial.chebyshev.chebvander(np.cos(np.pi * ranks), _N_COSINES).T
    values = feature.values[steps.rows]
    return [steps.standardised(np.nan_to_num(values)), np.isnan(values), *cosines[1:]]


def _ranks(codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of the rows with a lower code, and half of that with the same."""
    totals = np.bincount(codes, weights)
    return (np.cumsum(totals) - totals / 2)[codes]


def _covariate(name: str, column: Column, shares: np.ndarray) -> Covariate:
    if not (column.is_numeric or column.ordered):
        codes = column.levels()[0]
        bin_of, common = np.full(codes.max() + 1, _LEVELS), commonest(codes, _LEVELS)
        bin_of[common] = np.arange(len(common))
        return Covariate(
            name, bin_of[codes], 1.0 * (codes == common[:_SCORED_LEVELS, None])
        )
    numbers = np.where(column.is_missing, -np.inf, as_numbers(column.values))
    distinct, codes = np.unique(numbers, return_inverse=True)
    ranks = _ranks(codes, shares)
    if len(distinct) <= _LEVELS:
        return Covariate(name, codes, ranks[None])
    low, high = distinct[np.isfinite(distinct)][[0, -1]] / 2
    values = np.where(np.isfinite(numbers), (numbers / 2 - low) / (high - low), np.nan)
    quantiles = ((ranks + 1e-9) * _N_COSINES).astype(np.uint8)
    return Covariate(name, quantiles, ranks[None], codes, values)
