"""Whether the rows at one grid point could as well have been at another."""

import numpy as np

from ..._grid.axis import Axis
from ..._grid.scores import LEAST_VARIANCE, Scores, normal_scores, sum_rows
from .lenders import nearest_points
from .shrinkage import ramp

# The scores from which the feature is predicted, and the rows that each needs.
_PREDICTORS, _ROWS_PER_PREDICTOR = 16, 8


class Plausibility:
    """How alike the other columns are, around two points that are a stride apart."""

    def __init__(self, axis: Axis, scores: Scores) -> None:
        points = nearest_points(axis, scores.rows)
        values, points = scores.beside(axis.feature)[points >= 0], points[points >= 0]
        values = np.column_stack(
            [np.ones(len(points)), _predicted(points, values), values]
        )
        sums = [sum_rows(points, own, axis.n_points) for own in (values, values**2)]
        self._below = np.pad(np.cumsum(sums, axis=1), [(0, 0), (1, 0), (0, 0)])

    def of_stride(self, stride: int) -> np.ndarray:
        """For each lower point: one less the largest squared Cohen's d, beyond chance.

        So a move is ruled out if it would shift any score by a standard deviation.
        """
        size = self._below.shape[1] - 1
        first = np.arange(size) - stride // 2
        around = (
            self._below[:, (first + stride).clip(0, size)]
            - self._below[:, first.clip(0)]
        )
        counts = around[0, :, :1].clip(1)
        means = around[0, :, 1:] / counts
        scatter = around[1, :, 1:] - counts * means**2
        low, high = slice(-stride), slice(stride, None)
        within = (scatter[low] + scatter[high]) / (counts[low] + counts[high] - 2).clip(
            1
        )
        shifts = (means[high] - means[low]) ** 2 / within.clip(LEAST_VARIANCE)
        # The largest of p squared normal errors is about 2 log p times their variance.
        chance = 2 * np.log(1 + means.shape[1]) * (1 / counts[low] + 1 / counts[high])
        return ramp((shifts - chance).max(axis=1), 1, 0)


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
