"""How much of an estimate is sampling noise, and whether that is worth removing."""

import numpy as np

from ..accumulation import Estimate
from ..jackknife import cell_errors, count_blocks, made_up_errors, point_errors

# An estimate is precise if its standard error is below these shares of the
# predictions' standard deviation: at typical rows, and at a curve's two ends.
_PRECISE, _PRECISE_AT_ENDS = 0.004, 0.1


class Precision:
    """The jackknife variance of a `published` estimate, with or without windows."""

    def __init__(self, published: Estimate) -> None:
        self.published, averages = published, published.averages
        n_blocks = count_blocks(averages.cells.axes, len(averages.cell_mean), False)
        self._errors = cell_errors(averages, n_blocks)
        self._shares = averages.point_weight / averages.total_weight

    def noise(self, estimate: Estimate) -> np.ndarray:
        """The mean over the rows, by output."""
        return (point_errors(estimate, self._errors) ** 2).sum(axis=0) @ self._shares

    def allowance(self, estimate: Estimate) -> float:
        """The same over all outputs, with the doubt about copied cells added."""
        return float(self._doubt(estimate) @ self._shares)

    def is_small(self, cells: np.ndarray | bool = True) -> bool:
        """Whether `cells` add little noise, beside the spread of the predictions."""
        averages, doubt = self.published.averages, self._doubt(self.published, cells)
        doubt = doubt * (self._shares > 0)
        ends = np.flatnonzero(self._shares)[[0, -1]]
        at_ends = 0 if averages.is_pair else doubt[ends].max()
        shares = doubt @ self._shares / _PRECISE**2, at_ends / _PRECISE_AT_ENDS**2
        tally = averages.tally
        return max(shares) <= tally.spread or doubt.max() <= tally.rounding**2

    def _doubt(self, estimate: Estimate, cells: np.ndarray | bool = True) -> np.ndarray:
        """The variance at each point, summed over the outputs."""
        averages = estimate.averages
        errors = point_errors(estimate, self._errors * cells)
        is_empty = averages.cell_weight == 0
        if averages.is_pair and is_empty.any():
            # What was copied into an empty cell may not belong there, and the cell may
            # as well hold what other cells do.
            typical = (averages.cell_mean[:, ~is_empty] ** 2).mean(
                axis=1, keepdims=True
            )
            other = made_up_errors(averages, typical * is_empty, len(errors))
            further = np.concatenate([[estimate.means * is_empty], other]) * cells
            errors = np.concatenate([errors, averages.accumulate(further)])
        return (errors**2).sum(axis=(0, 1))
