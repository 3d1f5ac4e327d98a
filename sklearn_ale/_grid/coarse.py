"""A few of a curve's points, between which many rows take the very same step.

Only then do the rows' local effects compare, as total importance and regions need.
"""

from dataclasses import replace

import numpy as np

from .axis import Axis, NumericAxis

_N_STEPS, _MOST_STEPS, _ROWS_PER_STEP = 16, 24, 40
# A step to the most extreme value would move rows far from the data.
_TAIL = 0.004


def coarse_edges(below: np.ndarray, n_rows: int) -> np.ndarray:
    """Which edges to keep, given the share of the rows up to each."""
    n_steps = n_rows // _ROWS_PER_STEP
    if len(below) - 1 <= min(max(n_steps, 4), _MOST_STEPS):
        return np.arange(len(below))
    shares = np.linspace(0, 1, np.clip(n_steps, 4, _N_STEPS) + 1)[1:-1]
    shares = np.r_[shares, 1 - _TAIL, [5 * _TAIL, 1 - 5 * _TAIL] * (n_steps >= 50)]
    first = max(int(below.searchsorted(_TAIL * (1 + 1e-9))) - 1, 0)
    kept = np.union1d(below.searchsorted(shares * (1 - 1e-9)), first)
    return kept if len(kept) > 1 else np.array([0, len(below) - 1])


def coarse_levels(totals: np.ndarray) -> np.ndarray:
    """The commonest levels, in their order on the axis."""
    shares = (totals / totals.sum()).round(12)
    return np.sort(np.argsort(-shares, kind="stable")[: _MOST_STEPS + 1])


def coarse_axis(axis: Axis) -> Axis:
    points = axis.coarse_points
    donor = None if axis.donor is None else axis.donor.take(points)
    coarse = replace(axis, values=axis.values[points], donor=donor, reported=None)
    if isinstance(coarse, NumericAxis):
        coarse.anchor = int(abs(points - coarse.anchor).argmin())
    return coarse
