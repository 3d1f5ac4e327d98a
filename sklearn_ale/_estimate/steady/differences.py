"""Predict borrowed moves, and keep only sums of their differences."""

from collections.abc import Generator, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ..._data.sample import Sample
from ..._grid.axis import Term
from ..._scan.points import Moves, check_finite, predict_moves
from ..._scan.scanner import Scanner
from ..accumulation import Averages
from ..jackknife import errors_of_means, merged_blocks

# How many predicted values are held at a time, over all outputs.
_HELD_VALUES = 2_000_000


class Differences(NamedTuple):
    """Rows that are each predicted at two points, or at the four corners of a cell."""

    term: Term
    rows: np.ndarray
    # A difference is the sum of ``factor * prediction at points`` over these.
    corners: Sequence[tuple[np.ndarray | float, Sequence[np.ndarray]]]
    # The sums that are wanted, (n_sums, n_differences).
    to_sums: sparse.csc_array = None
    # For each axis, the values that points stand for, if they are not its grid's.
    targets: Sequence[np.ndarray | None] = (None, None)


# A function that yields the differences that it needs, and is sent their sums, shaped
# (n_sums, n_outputs). So many effects can share a scan, and the walks through trees.
type Asking[Result] = Generator[Differences, np.ndarray, Result]


class Means(NamedTuple):
    """Weighted means of differences in some bins, as sums for each jackknife block."""

    sums: np.ndarray
    weights: np.ndarray

    @property
    def values(self) -> np.ndarray:
        return self.sums.sum(axis=0) / self.weights.sum(axis=0)

    def errors(self, n_blocks: int) -> np.ndarray:
        return errors_of_means(*(merged_blocks(own, n_blocks) for own in self))


def mean_differences(
    averages: Averages,
    sample: Sample,
    wanted: Differences,
    bins: np.ndarray,
    weights: np.ndarray,
) -> Asking[Means]:
    """`bins` and `weights` have an entry for each of the `wanted` differences."""
    shape = averages.n_blocks, bins.max() + 1
    to_sums = block_matrix(sample, wanted.rows, bins[:, None], weights, shape)
    sums = yield wanted._replace(to_sums=to_sums)
    return Means(by_block(sums, averages), to_sums.sum(axis=1).reshape(shape))


def block_matrix(
    sample: Sample,
    rows: np.ndarray,
    bins: np.ndarray,
    weights: np.ndarray,
    shape: tuple[int, int],
) -> sparse.csc_array:
    """Sums by jackknife block and bin. `bins` and `weights` are (n_differences, k)."""
    assert sample.blocks is not None
    flat = (sample.blocks[rows].astype(np.intp)[:, None] & (shape[0] - 1)) * shape[
        1
    ] + bins
    starts = np.arange(len(bins) + 1) * bins.shape[1]
    size = shape[0] * shape[1], len(bins)
    return sparse.csc_array((weights.ravel(), flat.ravel(), starts), size)


def by_block(sums: np.ndarray, averages: Averages) -> np.ndarray:
    """The sums of a `block_matrix`, as (n_blocks, n_outputs, n_bins)."""
    return sums.reshape(averages.n_blocks, -1, sums.shape[1]).swapaxes(1, 2)


def sum_differences(
    scanner: Scanner, rows: Sample, wanted: Sequence[Differences]
) -> list[np.ndarray]:
    n_outputs = len(scanner.responses[0].explained)
    n_values = n_outputs * sum(len(own.rows) * len(own.corners) for own in wanted)
    n_parts = ceil(n_values / _HELD_VALUES)
    totals = [np.zeros((own.to_sums.shape[0], n_outputs)) for own in wanted]
    for part in range(n_parts):
        picks = [np.flatnonzero(own.rows % n_parts == part) for own in wanted]
        present = [i for i, own in enumerate(picks) if len(own)]
        distinct = [_distinct_moves(wanted[i], picks[i]) for i in present]
        found = predict_moves(scanner, rows, [moves for moves, _ in distinct])
        for i, (_, places), values in zip(present, distinct, found, strict=True):
            totals[i] += _summed(wanted[i], picks[i], values, places)
    return totals


def _summed(
    wanted: Differences, picks: np.ndarray, values: np.ndarray, places: np.ndarray
) -> np.ndarray:
    check_finite(values)
    local = np.zeros((len(picks), len(values)))
    for (factor, _), at in zip(wanted.corners, places, strict=True):
        local += (np.broadcast_to(factor, len(wanted.rows))[picks] * values[:, at]).T
    is_whole = len(picks) == len(wanted.rows)
    return (wanted.to_sums if is_whole else wanted.to_sums[:, picks]) @ local


def _distinct_moves(wanted: Differences, picks: np.ndarray) -> tuple[Moves, np.ndarray]:
    """The rows and points to predict, and which of them each corner is."""
    n_corners = len(wanted.corners)
    by_axis = zip(*(points for _, points in wanted.corners), strict=True)
    parts = [np.tile(wanted.rows[picks], n_corners)]
    parts += [np.array(points)[:, picks].ravel() for points in by_axis]
    shape = [part.max() + 1 for part in parts]
    inverse, flat = pd.factorize(np.ravel_multi_index(parts, shape))
    rows, *points = np.unravel_index(flat, shape)
    targets = wanted.targets[: len(points)]
    return Moves(wanted.term, rows, points, targets), inverse.reshape(n_corners, -1)
