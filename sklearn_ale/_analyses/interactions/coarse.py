"""A few of a curve's points, between which many rows take the very same step.

Only then do the rows' local effects compare.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._data.sample import Sample
from ..._grid.axis import STAY, Axis, Placement
from ..._grid.placing import Pinned
from ..._scan.points import check_finite, in_row_order, keep_rows, unless_refused
from ..._scan.scanner import Scanner
from .local import LocalEffects

_N_STEPS, _MOST_STEPS, _ROWS_PER_STEP = 16, 24, 40
# A step to the most extreme value would move rows far from the data.
_TAIL = 0.004


class CoarseAxis(NamedTuple):
    fine: Axis
    points: np.ndarray

    def place(self, rows: Sample) -> tuple[Placement, Pinned]:
        """The rows on the coarse axis, and their stops as points of the fine one."""
        fine, points = self
        anchor = int(abs(points - fine.anchor).argmin())
        donor = None if fine.donor is None else fine.donor.take(points)
        axis = replace(
            fine, values=fine.values[points], donor=donor, reported=None, anchor=anchor
        )
        at = axis.place(fine.feature.read(rows))
        stops = (
            at.stops if at.targets is not None else np.append(points, STAY)[at.stops]
        )
        return at, Pinned(fine, stops, at.targets)


def coarse_axis(axis: Axis, rows: Sample, n_rows: int) -> CoarseAxis:
    """From a subsample of the `n_rows` rows on the axis."""
    at = axis.locate(axis.feature.read(rows))
    points = at.point if at.fraction is None else at.point + (at.fraction > 0)
    totals = np.bincount(
        points, rows.weights_or_ones * (at.bins < axis.n_bins), axis.n_points
    )
    shares = totals / (totals.sum() or 1)
    if axis.is_categorical:
        commonest = np.argsort(-shares.round(12), kind="stable")[: _MOST_STEPS + 1]
        return CoarseAxis(axis, np.sort(commonest))
    return CoarseAxis(axis, _coarse_edges(np.cumsum(shares), n_rows))


def _coarse_edges(below: np.ndarray, n_rows: int) -> np.ndarray:
    """Which edges to keep, given the share of the rows up to each."""
    n_steps = n_rows // _ROWS_PER_STEP
    if len(below) - 1 <= min(max(n_steps, 4), _MOST_STEPS):
        return np.arange(len(below))
    shares = np.linspace(0, 1, np.clip(n_steps, 4, _N_STEPS) + 1)[1:-1]
    shares = np.r_[shares, 1 - _TAIL, [5 * _TAIL, 1 - 5 * _TAIL] * int(n_steps >= 50)]
    first = max(int(below.searchsorted(_TAIL * (1 + 1e-9))) - 1, 0)
    kept = np.union1d(below[:-1].searchsorted(shares * (1 - 1e-9)), first)
    return kept if len(kept) > 1 else np.array([0, len(below) - 1])


def local_effects(
    scanner: Scanner, rows: Sample, axes: Sequence[CoarseAxis]
) -> list[LocalEffects | None]:
    """Those of a few weighted rows, from one scan; None if the model refuses them."""
    placements, pinned = zip(*(axis.place(rows) for axis in axes), strict=True)
    answers = unless_refused(partial(_predict, scanner, rows), pinned, _without_total)
    return [
        None if found is None else _local(at, found, rows)
        for at, found in zip(placements, answers, strict=True)
    ]


def _local(at: Placement, predictions: np.ndarray, rows: Sample) -> LocalEffects:
    local = np.diff(predictions, axis=0) * (1 if at.stretch is None else at.stretch)
    return LocalEffects.of(at, local, rows.weights_or_ones)


def _predict(
    scanner: Scanner, rows: Sample, axes: Sequence[Pinned]
) -> list[np.ndarray]:
    sums = scanner.scan([((axis,), keep_rows) for axis in axes], rows)
    return list(map(_checked, axes, map(in_row_order, sums), strict=True))


def _without_total(pinned: Pinned) -> str:
    return (
        f"by up to a sixteenth of the data, so {pinned.axis.name!r} gets NaN as its "
        "total importance, and no regions"
    )


def _checked(axis: Pinned, flat: np.ndarray) -> np.ndarray:
    flat = np.where(axis.points.max(axis=0) == STAY, 0, flat)
    return check_finite(flat).reshape(axis.n_stops, -1, flat.shape[1])
