"""The model's columns as standard scores, to judge how alike two sets of rows are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from .._data.column import Column, as_numbers, commonest, mid_ranks, occurrence
from .._data.sample import Sample
from .._features.feature import Feature

# The rows to judge by, and the levels of a column that get an indicator.
_ROWS, _LEVELS = 4_096, 32
# The rows that each level's profile rests on at least, if it has them.
_LEVEL_ROWS = 8
# The variance that is taken to remain in a score that another column decides.
LEAST_VARIANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Scores:
    """Numbers get the normal scores of their ranks, and levels get indicators."""

    sample: Sample
    keys: Callable[[], np.ndarray]
    features: Sequence[Feature]
    is_categorical: Callable[[Feature, Column], bool]
    # Further rows to take, by position.
    further: np.ndarray | None = None

    @cached_property
    def positions(self) -> np.ndarray:
        """Of the rows with the lowest keys, which stay if others come or go."""
        keys = self.keys()
        lowest = np.argpartition(keys, min(_ROWS, len(keys) - 1))[:_ROWS]
        lowest = lowest if self.further is None else np.union1d(lowest, self.further)
        return lowest[np.argsort(keys[lowest])]

    def _for_levels(self, codes: np.ndarray, size: int) -> Scores:
        """The same, with a few rows of each level that has too few here."""
        is_thin = np.bincount(codes[self.positions], minlength=size) < _LEVEL_ROWS
        if len(codes) <= _ROWS or not is_thin.any():
            return self
        rows = np.flatnonzero(is_thin[codes])
        rows = rows[np.argsort(self.keys()[rows])]
        return replace(self, further=rows[occurrence(codes[rows]) < _LEVEL_ROWS])

    @cached_property
    def rows(self) -> Sample:
        return self.sample.take(self.positions)

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        """All scores, (n_rows, n_scores), and the first column that each is from."""
        parts, owners = [np.zeros((0, len(self.rows)))], []
        for feature in self.features:
            column = feature.read(self.rows)
            parts.append(_scores(column, self.is_categorical(feature, column)))
            owners += [feature.columns[0]] * len(parts[-1])
        values = np.vstack(parts)
        values -= values.mean(axis=1, keepdims=True)
        spread = values.std(axis=1)
        varies = spread > 1e-9
        return (values[varies].T / spread[varies]).copy(), np.array(owners)[varies]

    def beside(self, feature: Feature) -> np.ndarray:
        """The scores of all other features."""
        values, owners = self._table
        return values[:, owners != feature.columns[0]]

    def profiles(self, feature: Feature, codes: np.ndarray, size: int) -> np.ndarray:
        """Each level's mean scores, in units of their spread within a level.

        The means are shrunk as in a one-way random-effects model, so that a level with
        few rows does not resemble another by chance. The result is in principal
        components, strongest first. `codes` has the level of each row of the sample.
        """
        scores = self._for_levels(codes, size)
        values, codes = scores.beside(feature), codes[scores.positions]
        counts = np.bincount(codes, minlength=size)[:, None]
        means = sum_rows(codes, values, size) / counts.clip(1)
        n_rows, n_levels = len(codes), np.count_nonzero(counts)
        between = (counts * means**2).sum(axis=0)
        within = ((n_rows - between) / max(n_rows - n_levels, 1)).clip(LEAST_VARIANCE)
        # Among many scores some look tied by chance, hence two standard errors.
        chance = (n_levels - 1 + 2 * np.sqrt(2 * (n_levels - 1))) * within
        spread = (between - chance).clip(0) / max(
            n_rows - (counts**2).sum() / n_rows, 1
        )
        means *= counts * spread / (counts * spread + within) / np.sqrt(within)
        means = np.pad(means[:, spread > 0], [(0, 0), (0, 1)])
        directions, sizes, _ = np.linalg.svd(means - means.mean(axis=0), False)
        return directions * sizes


def sum_rows(index: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """Sum the rows of `values` into `size` bins."""
    where = np.ones(len(index)), index, np.arange(len(index) + 1)
    return sparse.csc_array(where, (size, len(index))) @ values


def normal_scores(values: np.ndarray) -> np.ndarray:
    codes = np.unique(values, return_inverse=True)[1]
    return ndtri(mid_ranks(codes) / len(values))


def _scores(column: Column, is_categorical: bool) -> np.ndarray:
    if is_categorical and not column.ordered:
        codes = column.levels()[0]
        return 1.0 * (codes == commonest(codes, _LEVELS)[:, None])
    scores, is_known = np.zeros(len(column.values)), ~column.is_missing
    scores[is_known] = normal_scores(as_numbers(column.values[is_known]))
    return np.array([scores, is_known])
