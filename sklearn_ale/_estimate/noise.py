"""How much of an estimate is sampling noise, at a small fraction of a band's cost."""

import numpy as np

from .._data.keys import at_equal_steps
from .bands import cell_covariances, cell_weights, variance_of_sums
from .estimate import Estimate

# An estimate is precise if its standard error is below these shares of the
# predictions' standard deviation: at typical rows, and at a curve's two ends.
_PRECISE, _PRECISE_AT_ENDS = 0.004, 0.1
_N_POINTS, _MOST_WEIGHTS = 32, 4_000_000


class Noise:
    """The variance of a `published` estimate at points that stand for its rows."""

    def __init__(self, published: Estimate) -> None:
        self.published = published
        ends = np.flatnonzero(published.point_weight)[[0, -1]]
        points = np.append(_typical_points(published), ends)
        self._weights = cell_weights(published, points)
        self._covariances = cell_covariances(published)

    def of(self, estimate: Estimate) -> np.ndarray:
        """The mean over rows, per output, for it or a version of it with windows."""
        return self._variance(estimate, self._weights[:, :-2]).mean(axis=1)

    def allowance(self, estimate: Estimate) -> float:
        """The same over all outputs, with the doubt about copied cells added."""
        return self._doubt(estimate, self._weights[:, :-2]).mean()

    def is_small(self, spread: float, cells: np.ndarray | bool = True) -> bool:
        """Whether `cells` add little to predictions whose variance is `spread`."""
        doubt = self._doubt(self.published, self._weights * np.reshape(cells, (-1, 1)))
        at_ends = 0 if self.published.is_pair else doubt[-2:].max()
        shares = doubt[:-2].mean() / _PRECISE**2, at_ends / _PRECISE_AT_ENDS**2
        return max(shares) <= spread or doubt.max() <= self.published.tally.rounding**2

    def _variance(self, estimate: Estimate, weights: np.ndarray) -> np.ndarray:
        return variance_of_sums(estimate, self._covariances, weights.copy()).clip(0)

    def _doubt(self, estimate: Estimate, weights: np.ndarray) -> np.ndarray:
        variance = self._variance(estimate, weights).sum(axis=0)
        is_empty = estimate.cell_weight == 0
        if not estimate.is_pair or not is_empty.any():
            return variance
        # What was copied into an empty cell may not belong there, and the cell may as
        # well hold what other cells do.
        copied = (estimate.filled_mean * is_empty) @ weights
        typical = (estimate.cell_mean[:, ~is_empty] ** 2).mean(axis=1).sum()
        return variance + (copied**2).sum(axis=0) + typical * (is_empty @ weights**2)


def _typical_points(estimate: Estimate) -> np.ndarray:
    """Points at equal steps of the rows' weight, the same if a pair is swapped."""
    order = estimate.cells.canonical(estimate.cells.point_shape)
    n_points = int(np.clip(_MOST_WEIGHTS // len(order), 4, _N_POINTS))
    return order[at_equal_steps(estimate.point_weight[order], n_points)]
