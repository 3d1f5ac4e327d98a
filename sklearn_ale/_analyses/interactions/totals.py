"""Total importance: how much the rows' own curves differ from the one reported.

The variance of the rows' curves is a quadratic form in the covariance of their steps.
No row takes more than one step, so that covariance is never seen. But the local effects
of each step can be regressed on the other features, and the covariance of two steps is
then that of their fitted values. Different steps have independent rows, so this series
estimator is unbiased however many functions of the other features it takes.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from ..._data.column import Column, as_numbers, commonest
from ..._data.sample import Sample
from ..._estimate.tally import ratio, sum_by
from ..._features.feature import Feature
from .local import LocalEffects

# The levels of a feature that get a score, and that a regression tells apart.
_SCORED_LEVELS, _LEVELS = 12, 32
# How many scores enter linearly, how many of those are fitted first, how many enter in
# products of two, and how many features get a whole basis.
_N_LINEAR, _N_LEADING, _N_MULTIPLIED, _N_CURVED = 32, 3, 3, 3
_N_COSINES, _ROWS_PER_TERM = 8, 8


class Covariates(NamedTuple):
    """The other features, as the regressions take them."""

    names: np.ndarray
    columns: list[Column]
    # For each feature and row: its level, or its quantile if it has many values.
    bins: np.ndarray
    # (2, n_scores, n_rows): ranks or indicators of levels, and their absolute values.
    scores: np.ndarray
    # The number of the feature behind each score.
    owner: np.ndarray

    @classmethod
    def of(cls, features: Sequence[Feature], rows: Sample) -> Self:
        columns = [feature.read(rows) for feature in features]
        shares = rows.weights_or_ones / rows.weights_or_ones.sum()
        bins, blocks = zip(*(_bins_and_scores(c, shares) for c in columns), strict=True)
        scores = np.vstack(blocks)
        scores -= (scores @ shares)[:, None]
        scores /= np.sqrt(scores**2 @ shares)[:, None] + 1e-9
        both = np.array([scores, abs(scores)], np.float32)
        owner = np.repeat(range(len(blocks)), list(map(len, blocks)))
        names = np.array([feature.name for feature in features])
        return cls(names, columns, np.array(bins, np.uint8), both, owner)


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
        return values - self.mean(values).take(self.number, axis=-1)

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
    basis = _standard_scores(steps, covariates, linear)
    # The noise of a slope grows with the residuals, so strong terms are taken out first.
    leading = np.zeros((len(residuals), len(steps.starts), len(basis[:_N_LEADING])))
    for i, term in enumerate(basis[:_N_LEADING]):
        leading[..., i] = steps.mean(residuals * term)
        residuals = residuals - leading[:, steps.number, i] * term
    further = [
        a * b for a, b in combinations(_standard_scores(steps, covariates, factors), 2)
    ]
    likely = np.unique(covariates.owner[np.r_[linear, factors]])
    for feature in likely[
        _best(_binned_gains(steps, residuals, covariates.bins[likely]))
    ][:_N_CURVED]:
        further += list(
            _curves(steps, covariates.columns[feature], covariates.bins[feature])
        )
    kept = np.reshape(further[: max(n_terms - len(basis), 0)], (-1, len(steps.rows)))
    return _projected(
        steps, residuals, np.vstack([basis, steps.centred(kept)]), leading
    )


def _projected(
    steps: _Steps, residuals: np.ndarray, basis: np.ndarray, leading: np.ndarray
) -> np.ndarray:
    """The same from a `basis`, given the slopes of its first terms and what they left."""
    shares = steps.shares * steps.sizes[steps.number]
    gram = (basis * shares) @ basis.T
    strengths, directions = np.linalg.eigh(gram)
    is_kept = strengths > 1e-6 * strengths.max(initial=1)
    whitening = directions[:, is_kept] / np.sqrt(strengths[is_kept])
    basis = whitening.T @ basis
    norms = np.einsum("jn,jn->n", basis, basis)
    # Whitening on the same rows shrinks every product by their mean leverage.
    residuals = residuals / np.sqrt(max(1 - shares**2 @ norms, 0.5))
    weighted = residuals * steps.shares
    parts = zip(
        *(np.split(a, steps.starts[1:], axis=1) for a in (weighted, basis)), strict=True
    )
    slopes = np.stack([effects @ terms.T for effects, terms in parts], axis=1)
    slopes += leading @ gram[: leading.shape[2]] @ whitening
    covariance = slopes @ slopes.swapaxes(1, 2)
    diagonal = np.arange(len(steps.starts))  # where a row meets itself, which is noise
    covariance[:, diagonal, diagonal] -= steps.mean(residuals * weighted * norms)
    return covariance


def _screen(
    steps: _Steps, residuals: np.ndarray, covariates: Covariates, name: str
) -> tuple[np.ndarray, np.ndarray]:
    """The scores that go most with the local effects, and the factors for products.

    Signs play no part here, so the choice does not bias a covariance between steps.
    """
    n_rows, n_steps = covariates.scores.shape[2], len(steps.starts)
    signals = np.vstack([residuals, steps.centred(abs(residuals).sum(axis=0))])
    signals *= steps.shares * np.sqrt(steps.sizes)[steps.number]
    signals /= abs(signals).max() or 1
    flat = steps.number * n_rows + steps.rows
    by_row = (
        sum_by(flat, signals, n_steps * n_rows).astype(np.float32).reshape(-1, n_rows)
    )
    others = np.flatnonzero(covariates.names[covariates.owner] != name)
    linear = ((covariates.scores[0] @ by_row[:-n_steps].T) ** 2).sum(axis=1)[others]
    wide = (covariates.scores[1] @ by_row[-n_steps:].sum(axis=0))[others] ** 2
    # The factors of a pure product show only in the spread of the local effects.
    linear, wide = others[_best(linear)], others[_best(wide)]
    return linear[:_N_LINEAR], np.union1d(linear[:_N_MULTIPLIED], wide[:_N_MULTIPLIED])


def _binned_gains(steps: _Steps, residuals: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """What the means of each feature's bins explain within the steps, less noise."""
    size, weights = (
        len(steps.starts) * (_LEVELS + 1),
        steps.shares * steps.sizes[steps.number],
    )
    weighted = residuals * weights
    values = np.vstack([weights, (weighted**2).sum(axis=0), weighted])
    cells = steps.number * (_LEVELS + 1) + bins.take(steps.rows, axis=1)
    sums = (sum_by(flat, values, size) for flat in cells)
    return np.array([ratio((s[2:] ** 2).sum(axis=0) - s[1], s[0]).sum() for s in sums])


def _best(gains: np.ndarray) -> np.ndarray:
    """Largest first. Rounding must not choose between gains that are the same."""
    return np.argsort(
        -(gains / (abs(gains).max(initial=0) or 1)).round(4), kind="stable"
    )


def _standard_scores(
    steps: _Steps, covariates: Covariates, chosen: np.ndarray
) -> np.ndarray:
    scores = covariates.scores[0, chosen].take(steps.rows, axis=1)
    return steps.standardised(scores.astype(np.float64))


def _curves(steps: _Steps, column: Column, bins: np.ndarray) -> np.ndarray:
    """A basis for any function of one feature: indicators, or cosines of its rank."""
    column = column.take(steps.rows)
    numbers = _numbers(column) if column.is_numeric else bins
    distinct, codes = np.unique(numbers, return_inverse=True)
    if not column.is_numeric or len(distinct) <= _LEVELS:
        return 1.0 * (bins[steps.rows] == np.unique(bins)[:, None])
    # Ranks within a step compare with another step's, even if the features correlate.
    ranks = _ranks(steps.number * len(distinct) + codes, steps.shares) - steps.number
    cosines = np.polynomial.chebyshev.chebvander(np.cos(np.pi * ranks), _N_COSINES).T
    values = np.where(np.isfinite(numbers), numbers, distinct[len(distinct) // 2])
    values = (values / 2 - values.min() / 2) / (values.max() / 2 - values.min() / 2)
    return np.vstack([steps.standardised(values), column.is_missing, cosines[1:]])


def _numbers(column: Column) -> np.ndarray:
    return np.where(column.is_missing, -np.inf, as_numbers(column.values))


def _ranks(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight below each value, and half of that at it."""
    codes = np.unique(values, return_inverse=True)[1]
    totals = np.bincount(codes, weights)
    return (np.cumsum(totals) - totals / 2)[codes]


def _bins_and_scores(
    column: Column, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    if column.is_numeric or column.ordered:
        distinct, codes = np.unique(_numbers(column), return_inverse=True)
        totals = np.bincount(codes, shares)
        ranks = (np.cumsum(totals) - totals / 2)[codes]
        bins = codes if len(distinct) <= _LEVELS else (ranks + 1e-9) * _N_COSINES
        return bins, ranks[None]
    codes = column.levels()[0]
    bin_of, common = np.full(codes.max() + 1, _LEVELS), commonest(codes, _LEVELS)
    bin_of[common] = np.arange(len(common))
    return bin_of[codes], 1.0 * (codes == common[:_SCORED_LEVELS, None])
