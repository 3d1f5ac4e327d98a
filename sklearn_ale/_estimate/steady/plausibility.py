"""Whether the rows at one grid point could as well have been at another."""

import numpy as np

from ..._data.column import as_numbers
from ..._grid.axis import Axis
from ..._grid.clock import day_length
from ..._grid.scores import LEAST_VARIANCE, Scores, normal_scores, sum_rows
from .lenders import nearest_points
from .shrinkage import ramp

# The scores from which the feature is predicted, and the rows that each needs.
_PREDICTORS, _ROWS_PER_PREDICTOR = 16, 8
_WEEKS = 52


class Plausibility:
    """How alike the other columns are, around two points that are a stride apart.

    `points` has one below `size` for each of the scores' rows, or -1 to leave it out.
    """

    def __init__(
        self, axis: Axis, scores: Scores, points: np.ndarray, size: int
    ) -> None:
        values, points = scores.beside(axis.feature)[points >= 0], points[points >= 0]
        columns = np.ones(len(points)), _predicted(points, values), values
        values = np.column_stack(columns)
        sums = [sum_rows(points, own, size) for own in (values, values**2)]
        self._below = np.pad(np.cumsum(sums, axis=1), [(0, 0), (1, 0), (0, 0)])

    def of_stride(self, stride: int) -> np.ndarray:
        """For each lower point. Zero if any score shifts by a standard deviation."""
        return ramp(self.shifts(stride).max(axis=1), 1, 0)

    def shifts(self, stride: int) -> np.ndarray:
        """Squared Cohen's d beyond chance, for each lower point and each score."""
        size = self._below.shape[1] - 1
        first = np.arange(size) - stride // 2
        last = (first + stride).clip(0, size)
        sums, squares = self._below[:, last] - self._below[:, first.clip(0)]
        counts = sums[:, :1].clip(1)
        means = sums[:, 1:] / counts
        scatter = squares[:, 1:] - counts * means**2
        low, high = slice(-stride), slice(stride, None)
        freedom = (counts[low] + counts[high] - 2).clip(1)
        within = ((scatter[low] + scatter[high]) / freedom).clip(LEAST_VARIANCE)
        # The largest of p squared normal errors is about 2 log p times their variance.
        chance = 2 * np.log(1 + means.shape[1]) * (1 / counts[low] + 1 / counts[high])
        has_rows = (sums[low, :1] > 0) & (sums[high, :1] > 0)
        return has_rows * ((means[high] - means[low]) ** 2 / within - chance)


def yearly_shift(axis: Axis, scores: Scores) -> float:
    """The typical squared shift in a year, of the score that shifts most."""
    points = nearest_points(axis, scores.rows)
    weeks = as_numbers(axis.values) // (7 * (day_length(axis.values.dtype) or 1))
    weeks = np.append(0, np.diff(weeks).clip(max=2 * _WEEKS).cumsum())
    points = np.where(points >= 0, weeks[points], -1)
    shifts = Plausibility(axis, scores, points, max(weeks[-1], _WEEKS) + 1).shifts(
        _WEEKS
    )
    shifts = shifts[shifts.any(axis=1)]
    return float(np.median(shifts, axis=0).max()) if len(shifts) else 0.0


def _predicted(points: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The feature's rank as other columns predict it, which shows a tie to several.

    Each row is left out of its own fit, or the prediction would follow it by chance.
    """
    ranks = normal_scores(points)
    size = min(_PREDICTORS, len(points) // _ROWS_PER_PREDICTOR)
    best = np.argsort(-abs(ranks @ scores))[:size]
    chosen = np.column_stack([np.ones(len(points)), scores[:, best]])
    gram = chosen.T @ chosen + 1e-3 * np.eye(len(best) + 1)  # scores may repeat others
    weights = np.linalg.inv(gram) @ chosen.T
    leverage = np.einsum("ij,ji->i", chosen, weights)
    return ranks - (ranks - chosen @ (weights @ ranks)) / (1 - leverage).clip(0.1)
