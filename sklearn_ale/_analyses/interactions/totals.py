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

# The levels of a feature that screening looks at, and that a regression tells apart.
_SCREENED_LEVELS, _LEVELS = 12, 32
# How many scores enter linearly, how many features with a whole basis, and how many
# scores in products of two.
_N_LINEAR, _N_CURVED, _N_MULTIPLIED = 32, 3, 4
_N_COSINES, _ROWS_PER_TERM = 8, 8


class Covariates(NamedTuple):
    """The other features, as the regressions take them."""

    names: np.ndarray
    columns: list[Column]
    # (2, n_scores, n_rows): ranks or indicators of levels, and their absolute values.
    scores: np.ndarray
    # The number of the feature behind each score.
    owner: np.ndarray

    @classmethod
    def of(cls, features: Sequence[Feature], rows: Sample) -> Self:
        columns = [feature.read(rows) for feature in features]
        blocks = [_scores(column, rows.weights_or_ones) for column in columns]
        scores = np.vstack([np.empty((0, len(rows))), *blocks])
        shares = rows.weights_or_ones / rows.weights_or_ones.sum()
        scores -= (scores @ shares)[:, None]
        scores /= np.sqrt(scores**2 @ shares)[:, None] + 1e-9
        owner = np.repeat(range(len(blocks)), list(map(len, blocks))).astype(np.intp)
        names = np.array([feature.name for feature in features], dtype=object)
        return cls(names, columns, np.array([scores, abs(scores)], np.float32), owner)


class _Steps(NamedTuple):
    """Local effects in the order of their steps. Shares sum to one within each."""

    rows: np.ndarray
    number: np.ndarray
    starts: np.ndarray
    shares: np.ndarray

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
    steps = _Steps(local.rows[order], number, starts, weights / totals[number])
    residuals = steps.centred(local.values[:, order])
    variance = ratio(steps.mean(residuals**2), 1 - steps.mean(steps.shares) - 1e-9)
    basis = _basis(steps, residuals, covariates, name)
    covariance = _explained_covariance(steps, residuals, basis, weights / weights.sum())
    spread, diagonal = local.spread()[np.ix_(taken, taken)], np.arange(len(taken))
    explained = covariance[:, diagonal, diagonal].clip(0, variance)
    covariance[:, diagonal, diagonal] = explained
    # What the other features leave, such as the jitter of trees, does not add up along
    # the curve, and counts only for the rows of its own step.
    alone = np.minimum(np.diag(spread), totals / totals.sum() / 2)
    squares = (covariance * spread).sum(axis=(1, 2)).clip(0) + (
        variance - explained
    ) @ alone
    most = ((variance**0.5 @ abs(spread)) * variance**0.5).sum(axis=1)
    return np.sqrt(np.minimum(squares, most).clip(0))


def _explained_covariance(
    steps: _Steps, residuals: np.ndarray, basis: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """The covariance of the steps' fitted values, (n_outputs, n_steps, n_steps)."""
    strengths, directions = np.linalg.eigh((basis * shares) @ basis.T)
    is_kept = strengths > 1e-6 * strengths.max(initial=1)
    basis = (directions[:, is_kept] / np.sqrt(strengths[is_kept])).T @ basis
    weighted = residuals * steps.shares
    parts = zip(
        *(np.split(a, steps.starts[1:], axis=1) for a in (weighted, basis)), strict=True
    )
    slopes = np.stack([effects @ terms.T for effects, terms in parts], axis=1)
    covariance, norms = (
        slopes @ slopes.swapaxes(1, 2),
        np.einsum("jn,jn->n", basis, basis),
    )
    # A row's product with itself is noise, and the fit has used up its leverage.
    diagonal = np.arange(len(steps.starts))
    covariance[:, diagonal, diagonal] -= steps.mean(residuals * weighted * norms)
    return covariance / max(1 - shares**2 @ norms, 0.5)


def _basis(
    steps: _Steps, residuals: np.ndarray, covariates: Covariates, name: str
) -> np.ndarray:
    """Functions of the other features, each with a mean of zero within every step."""
    others = np.flatnonzero(covariates.names[covariates.owner] != name)
    linear, curved, wide = _screen(steps, residuals, covariates.scores)[:, others]
    n_terms = len(steps.rows) // _ROWS_PER_TERM

    def best(gains: np.ndarray, size: int) -> np.ndarray:
        return np.argsort(
            -(gains / (gains.max(initial=0) or 1)).round(4), kind="stable"
        )[:size]

    def scores(chosen: np.ndarray) -> np.ndarray:
        found = covariates.scores[0, others[chosen]].take(steps.rows, axis=1)
        return steps.standardised(found.astype(np.float64))

    factors = scores(best(linear + wide, _N_MULTIPLIED))
    terms = [first * second for first, second in combinations(factors, 2)]
    owners, codes = np.unique(covariates.owner[others], return_inverse=True)
    for feature in owners[best(np.bincount(codes, linear + curved), _N_CURVED)]:
        terms += list(_curves(steps, covariates.columns[feature]))
    straight = scores(best(linear, min(_N_LINEAR, n_terms // 2 + 1)))
    further = np.reshape(
        terms[: max(n_terms - len(straight), 0)], (-1, len(steps.rows))
    )
    return np.vstack([straight, steps.centred(further)])


def _screen(steps: _Steps, residuals: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """What each score explains within the steps: by a line, by a V, and of the spread.

    Signs play no part, so choosing by these does not bias a covariance between steps.
    """
    n_rows, n_steps = scores.shape[2], len(steps.starts)
    signals = np.vstack([residuals, steps.centred(abs(residuals).sum(axis=0))])
    signals *= steps.shares * np.sqrt(np.bincount(steps.number))[steps.number]
    signals /= abs(signals).max() or 1
    by_row = sum_by(steps.number * n_rows + steps.rows, signals, n_steps * n_rows)
    by_row = by_row.astype(np.float32).reshape(-1, n_rows)
    line, vee = scores[0] @ by_row[:-n_steps].T, scores[1] @ by_row.T
    return np.array(
        [(part**2).sum(axis=1) for part in (line, vee[:, :-n_steps], vee[:, -n_steps:])]
    )


def _curves(steps: _Steps, column: Column) -> np.ndarray:
    """A basis for any function of one feature: indicators, or cosines of its rank."""
    codes, labels = column.levels()
    if not (column.is_numeric and len(labels) > _LEVELS):
        return 1.0 * (codes[steps.rows] == commonest(codes, _LEVELS)[:, None])
    # Ranks within a step compare with another step's, even if the features correlate.
    ranks = (
        _ranks(steps.number * len(labels) + codes[steps.rows], steps.shares)
        - steps.number
    )
    values = np.nan_to_num(
        as_numbers(column.values) * ~column.is_missing, posinf=0, neginf=0
    )
    values = values / (abs(values).max() or 1)
    values = (values - values.mean()) / (values.std() or 1)
    cosines = np.polynomial.chebyshev.chebvander(np.cos(np.pi * ranks), _N_COSINES).T[
        1:
    ]
    return np.vstack(
        [steps.standardised(values[steps.rows]), column.is_missing[steps.rows], cosines]
    )


def _ranks(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight below each value, and half of that at it."""
    codes = np.unique(values, return_inverse=True)[1]
    totals = np.bincount(codes, weights)
    return (np.cumsum(totals) - totals / 2)[codes]


def _scores(column: Column, weights: np.ndarray) -> np.ndarray:
    """Numbers by which to tell rows apart: ranks, or indicators of common levels."""
    if column.is_numeric or column.ordered:
        values = np.where(column.is_missing, -np.inf, as_numbers(column.values))
        return _ranks(values, weights / weights.sum())[None]
    codes = column.levels()[0]
    return 1.0 * (codes == commonest(codes, _SCREENED_LEVELS)[:, None])
