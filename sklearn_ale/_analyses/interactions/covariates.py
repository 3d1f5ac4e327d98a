"""The other features, as the regressions behind total importance take them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._data.column import Column, as_numbers, commonest, mid_ranks
from ..._data.sample import Sample
from ..._features.feature import Feature

# The levels of a feature that get a score, and that a regression tells apart.
_SCORED_LEVELS, LEVELS = 12, 32
N_COSINES = 8
# A level is thin if a step would have under four of its rows. A feature needs so many
# rows in such levels for them to be searched, and so many features are.
_THIN_ROWS, _FEWEST_THIN_ROWS, _N_THIN = 64, 6, 64


class Covariate(NamedTuple):
    """A feature as the regressions take it. The arrays have an entry per row."""

    name: str
    # Its level, or its quantile if it has many values.
    bins: np.ndarray
    # Ranks, or indicators of the commonest levels, (n_scores, n_rows).
    scores: np.ndarray
    # Its level, or the rank of its value among the distinct ones.
    codes: np.ndarray
    # Only for a number with many values: them in [0, 1].
    values: np.ndarray | None = None


class Covariates:
    """All features that another one may interact with, on a few weighted rows."""

    def __init__(self, features: Sequence[Feature], rows: Sample) -> None:
        self.shares = shares = rows.weights_or_ones / rows.weights_or_ones.sum()
        found = (covariate(f.name, f.read(rows), shares) for f in features)
        # Ties between features go by their order, which must not be that of X.
        self.features = sorted(
            found, key=lambda own: own.bins.astype(np.uint8).tobytes()
        )
        sizes = [len(feature.scores) for feature in self.features]
        # The number and the name of the feature behind each score.
        self.owner = np.repeat(range(len(sizes)), sizes)
        self.names = np.repeat([feature.name for feature in self.features], sizes)
        scores = np.vstack([feature.scores for feature in self.features])
        scores -= (scores @ shares)[:, None]
        scores /= np.sqrt(scores**2 @ shares)[:, None] + 1e-9
        self.scores = scores.astype(np.float32)
        self.sizes = abs(self.scores)
        self.thin = _with_thin_levels(self.features)


def _with_thin_levels(features: list[Covariate]) -> list[tuple[str, np.ndarray]]:
    """The features with most rows in thin levels, and codes with zero for the rest."""
    found = []
    for feature in features:
        counts = np.bincount(feature.codes)
        is_thin = (counts > 1) & (counts < _THIN_ROWS)
        if counts @ is_thin >= _FEWEST_THIN_ROWS:
            codes = (np.cumsum(is_thin) * is_thin)[feature.codes]
            found.append((feature.name, codes))
    return sorted(found, key=lambda own: -np.count_nonzero(own[1]))[:_N_THIN]


def covariate(name: str, column: Column, shares: np.ndarray) -> Covariate:
    if not (column.is_numeric or column.ordered):
        codes = column.levels()[0]
        bin_of, common = np.full(codes.max() + 1, LEVELS), commonest(codes, LEVELS)
        bin_of[common] = np.arange(len(common))
        return Covariate(
            name, bin_of[codes], 1.0 * (codes == common[:_SCORED_LEVELS, None]), codes
        )
    numbers = np.where(column.is_missing, -np.inf, as_numbers(column.values))
    distinct, codes = np.unique(numbers, return_inverse=True)
    ranks = mid_ranks(codes, shares)
    if len(distinct) <= LEVELS:
        return Covariate(name, codes, ranks[None], codes)
    low, high = distinct[np.isfinite(distinct)][[0, -1]] / 2
    values = np.where(np.isfinite(numbers), (numbers / 2 - low) / (high - low), np.nan)
    quantiles = ((ranks + 1e-9) * N_COSINES).astype(np.uint8)
    return Covariate(name, quantiles, ranks[None], codes, values)
