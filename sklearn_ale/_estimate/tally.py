"""Reduce the rows of a batch to sums per bin, which add up across batches.

Rows are on the last axis of every array here, and bins after the reduction.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from .._grid.axis import Placement
from .._scan.moved import Moved


@dataclass
class Tally:
    """All that an effect needs to know of its rows.

    moments : (n_moments, n_bins)
        Sums of weight times powers 0 to 2 of the fraction on each numeric axis.
    mean, scatter : (n_slots, n_outputs, n_bins)
        Mean and summed squared deviation of the local effects. A row has one slot
        per combination of its steps.
    products : (n_outputs, n_terms, n_terms, n_bins), or None
        Sums of squared weight times each product of two terms. The terms are powers
        0 and 1 of the fractions, then the slots.
    n_rows : (n_bins,)
        The number of rows, whatever their weights.
    rounding : float
        The size up to which an effect can be the predictions' rounding.
    """

    moments: np.ndarray
    mean: np.ndarray
    scatter: np.ndarray
    n_rows: np.ndarray
    products: np.ndarray | None = None
    rounding: float = 0.0

    @property
    def weight(self) -> np.ndarray:
        return self.moments[0]

    def __add__(self, other: Tally) -> Tally:
        # Merging means and deviations avoids the cancellation of raw squares.
        share = ratio(other.weight, self.weight + other.weight)
        gap = other.mean - self.mean
        return Tally(
            self.moments + other.moments,
            self.mean + gap * share,
            self.scatter + other.scatter + gap**2 * (self.weight * share),
            self.n_rows + other.n_rows,
            None if self.products is None else self.products + other.products,
            max(self.rounding, other.rounding),
        )

    def take(self, bins: np.ndarray | slice) -> Tally:
        products = None if self.products is None else self.products[..., bins]
        mean, scatter = self.mean[..., bins], self.scatter[..., bins]
        moments, n_rows = self.moments[:, bins], self.n_rows[bins]
        return Tally(moments, mean, scatter, n_rows, products, self.rounding)

    def split(self, n_groups: int) -> list[Tally]:
        size = len(self.weight) // n_groups
        return [self.take(slice(i * size, (i + 1) * size)) for i in range(n_groups)]


def tally_effect(moved: Moved, with_products: bool) -> Tally:
    """The reducer behind every curve and surface. Groups lie side by side in it."""
    batch, placements = moved.batch, moved.placements
    bins, size = _joint_bins(placements, batch.groups, len(batch.group_labels) or 1)
    fractions = [p.fraction for p in placements if p.fraction is not None]
    tally = _tally(bins, size, fractions, moved.local, batch.weights)
    tally.rounding = _rounding(moved)
    if with_products:
        tally.products = _products(bins, size, fractions, moved.local, batch.weights)
    return tally


def tally_folds(moved: Moved, n_folds: int) -> np.ndarray:
    """A reducer for the plain sums of the terms of `Tally.products`, fold by fold.

    The shape is (n_corners + n_slots * n_outputs, n_bins, n_folds).
    """
    batch, placements = moved.batch, moved.placements
    assert batch.units is not None
    bins, size = _joint_bins(placements, batch.groups, len(batch.group_labels) or 1)
    fractions = [p.fraction for p in placements if p.fraction is not None]
    local = _times(moved.local, batch.weights).reshape(-1, len(batch))
    flat = bins * n_folds + batch.units % n_folds
    terms = [*_powers(batch.weights, fractions, 2), *local]
    sums = np.empty((len(terms), size * n_folds))
    for row, term in zip(sums, terms, strict=True):
        row[:] = np.bincount(flat, term, len(row))
    return sums.reshape(len(terms), size, n_folds)


def sum_predictions(moved: Moved) -> np.ndarray:
    """A reducer for `variance_of`: sums of powers 0 to 2 of some moved predictions."""
    values = moved.predictions[(0,) * len(moved.placements)]
    weights = moved.batch.weights
    for placement in moved.placements:
        if placement.bins.max() >= placement.axis.n_bins:
            weights = _times(1.0 * (placement.bins < placement.axis.n_bins), weights)
    weighted = _times(values, weights)
    total = values.shape[1] if weights is None else weights.sum()
    squares = np.einsum("kn,kn->k", weighted, values)
    return np.array([np.full(len(values), total), weighted.sum(axis=1), squares])


def variance_of(sums: np.ndarray) -> float:
    """The variance of the predictions, summed over outputs."""
    _, mean, squares = ratio(sums, sums[0])
    return float((squares - mean**2).clip(0).sum())


def tally_values(values: np.ndarray, weights: np.ndarray | None) -> Tally:
    """The mean and scatter of values shaped (n, n_rows)."""
    return _tally(np.zeros(values.shape[1], np.intp), 1, [], values[None], weights)


def _tally(
    bins: np.ndarray,
    size: int,
    fractions: list[np.ndarray],
    local: np.ndarray,
    weights: np.ndarray | None,
) -> Tally:
    powers = _powers(weights, fractions, 3)
    moments = np.array([np.bincount(bins, own, size) for own in powers], dtype=float)
    mean = ratio(sum_by(bins, _times(local, weights), size), moments[0])
    squares = mean.take(bins, axis=-1)
    squares -= local
    squares *= squares
    n_rows = moments[0] if weights is None else np.bincount(bins, minlength=size)
    return Tally(moments, mean, sum_by(bins, _times(squares, weights), size), n_rows)


def sum_by(index: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """Sum the last axis of `values` into `size` bins."""
    rows = values.reshape(-1, values.shape[-1])
    sums = np.array([np.bincount(index, row, size) for row in rows])
    return sums.reshape(*values.shape[:-1], size)


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide sums by their weight; a sum over nothing gives zero."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


def _rounding(moved: Moved) -> float:
    """A hundred times the model's rounding error, since errors add up along a grid."""
    bits = np.ascontiguousarray(moved.predictions[..., :64]).view(np.uint64)
    is_single = not np.any(bits << np.uint64(35))  # the digits that float32 lacks
    return float(moved.largest * (1e-5 if is_single else 1e-13))


def _joint_bins(
    placements: Sequence[Placement], groups: np.ndarray | None, n_groups: int
) -> tuple[np.ndarray, int]:
    bins, size = None if groups is None else groups.astype(np.intp), n_groups
    for placement in placements:
        n_bins = placement.axis.outside_bin + 1
        bins = placement.bins if bins is None else bins * n_bins + placement.bins
        size *= n_bins
    assert bins is not None
    return bins, size


def _powers(
    start: np.ndarray | None, fractions: list[np.ndarray], n_powers: int
) -> list[np.ndarray | None]:
    """`start` times each combination of powers, the last fraction's varying fastest.

    None stands for ones, which spares unweighted rows a multiplication.
    """
    terms = [start]
    for fraction in fractions:
        previous, terms = terms, []
        for term in previous:
            terms.append(term)
            for _ in range(n_powers - 1):
                terms.append(_times(fraction, terms[-1]))
    return terms


def _times(values: np.ndarray, factor: np.ndarray | None) -> np.ndarray:
    return values if factor is None else values * factor


def _products(
    bins: np.ndarray,
    size: int,
    fractions: list[np.ndarray],
    local: np.ndarray,
    weights: np.ndarray | None,
) -> np.ndarray:
    terms = _powers(weights, fractions, 2) + list(_times(local, weights))
    sums = np.empty((local.shape[1], len(terms), len(terms), size))
    for i, j in product(range(len(terms)), repeat=2):
        first, second = terms[i], terms[j]
        if j < i:
            sums[:, i, j] = sums[:, j, i]
        elif second is None:
            sums[:, i, j] = np.bincount(bins, minlength=size)
        else:
            sums[:, i, j] = sum_by(bins, _times(second, first), size)
    return sums
