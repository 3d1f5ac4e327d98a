"""For a pair: the rows nearest to each cell, and the rows behind each step."""

from itertools import product

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ..._data.column import as_numbers
from ..._data.sample import Sample
from ..._grid.axis import Axis, Placement
from ..._grid.search import distance
from .windows import (
    PAIR_BUDGET,
    Windows,
    curve_size,
    is_within,
    is_worth,
    on_cells,
    own_ranks,
    widened,
)


def pair_windows(
    placed: list[Placement], rows: np.ndarray, keys: np.ndarray, size: int
) -> Windows | None:
    """Windows of up to `size` of `rows`, as many as the budget allows."""
    shape = [p.axis.n_steps for p in placed]
    member, cell = _own_cells(placed, rows)
    counts = np.bincount(cell, minlength=shape[0] * shape[1])
    margins = (counts.reshape(shape).sum(axis=1 - i) for i in (0, 1))
    is_inside = np.outer(
        *(is_within(*own_ranks(own), int(own.sum())) for own in margins)
    )
    tree, lenders = _lenders(placed, rows, keys, size)
    size = min(size, len(lenders))
    while len(cells := np.flatnonzero(is_worth(counts, size) & is_inside.ravel())):
        if (cost := len(cells) * size) <= PAIR_BUDGET:
            steps, ranks = np.unravel_index(cells, shape), 1 + np.arange(size)
            nearest = lenders[tree.query((np.transpose(steps) + 0.5) / shape, ranks)[1]]
            is_own, numbers = np.isin(cell, cells), np.arange(len(cells))
            window = np.r_[cells.searchsorted(cell[is_own]), numbers.repeat(size)]
            members = rows[np.r_[member[is_own], nearest.ravel()]]
            reach = np.r_[np.zeros(is_own.sum()), np.tile(ranks, len(cells))]
            # An own row that is also among the nearest counts once, as its cell's own.
            once = np.unique(members * len(cells) + window, return_index=True)[1]
            windows = on_cells(placed, members[once], window[once], reach[once], steps)
            if (cost := len(windows.moves[0])) <= PAIR_BUDGET:
                return windows
        size = size * PAIR_BUDGET // cost
    return None


def _own_cells(placed: list[Placement], rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each of `rows`, by position, once for every cell that it is in, and that cell."""
    members, cells = [], []
    steps = (p.axis.bin_steps()[:, p.bins[rows]] for p in placed)
    for first, second in product(*steps):
        members.append(np.flatnonzero((first >= 0) & (second >= 0)))
        cells.append((first * placed[1].axis.n_steps + second)[members[-1]])
    return np.concatenate(members), np.concatenate(cells)


def _lenders(
    placed: list[Placement], rows: np.ndarray, keys: np.ndarray, size: int
) -> tuple[KDTree, np.ndarray]:
    """A search tree of rows, in which each axis has length one and equal steps."""
    bins = placed[0].bins[rows] * placed[1].axis.n_bins + placed[1].bins[rows]
    # A full bin lends no more than a window's worth, so a sample of it will do. The
    # row with its lowest key is always in that sample.
    lowest = np.ones(bins.max() + 1)
    np.minimum.at(lowest, bins, keys)
    lenders = np.flatnonzero(
        (keys - lowest[bins]) * np.bincount(bins)[bins] <= 3 * size
    )
    jitter = 1e-3 * (keys[lenders] * 1e6 % 1 - 0.5)  # decides between equal values
    positions = [
        (p.point + (0 if p.fraction is None else p.fraction))[rows[lenders]] + jitter
        for p in placed
    ]
    return KDTree(np.transpose(positions) / [p.axis.n_steps for p in placed]), lenders


def step_shares(axis: Axis, other: Axis, sample: Sample) -> np.ndarray:
    """How the rows behind each step of `axis` spread over the points of `other`.

    A surface is what the two curves leave. So its own main effect is taken as a curve
    is: on the curve's finer steps, with the curve's windows.
    """
    fine = axis.for_curve or axis
    own, at = (a.locate(a.feature.read(sample)) for a in (fine, other))
    rows = np.flatnonzero((own.bins < fine.n_bins) & (at.bins < other.n_bins))
    weights = sample.weights_or_ones[rows]
    upper = weights * (0 if at.fraction is None else at.fraction[rows])
    flat = (own.bins * other.n_points + at.point)[rows]
    size = fine.n_bins * other.n_points
    joint = (
        np.bincount(flat, weights - upper, size)
        + np.bincount(flat + 1, upper, size + 1)[:-1]
    )

    counts = np.bincount(own.bins[rows], minlength=fine.n_bins)
    start, stop = own_ranks(counts, fine.is_categorical)
    wanted = curve_size(fine, counts, weights)
    low, high = widened(start, stop, wanted * is_worth(stop - start, wanted), len(rows))
    shares = _between(joint.reshape(fine.n_bins, -1), np.cumsum(counts), low, high)
    shares[~shares.any(axis=1)] = shares.sum(axis=0)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares if fine is axis else _coarsened(shares, fine, axis)


def _coarsened(shares: np.ndarray, fine: Axis, coarse: Axis) -> np.ndarray:
    """A coarse step is the mean of the fine ones within it, by their widths."""
    edges = [as_numbers(axis.values) for axis in (fine, coarse)]
    cuts = np.union1d(*edges)
    of_fine, of_coarse = (own[1:-1].searchsorted(cuts[1:]) for own in edges)
    widths = distance(cuts[:-1], cuts[1:])
    widths /= np.bincount(of_coarse, widths)[of_coarse]
    return sparse.csr_array((widths, (of_coarse, of_fine))) @ shares


def _between(
    masses: np.ndarray, ends: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Sum the rows of `masses`, each spread evenly up to its end, from low to high."""
    below = np.vstack([np.zeros(masses.shape[1]), masses.cumsum(axis=0)])
    ends = np.append(0, ends)
    sums = [np.interp(high, ends, own) - np.interp(low, ends, own) for own in below.T]
    return np.transpose(sums).clip(0)
