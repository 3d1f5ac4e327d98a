"""Reduce the rows of a batch to sums per bin, which add up across batches.

Rows are on the last axis of every array here, and bins after the reduction.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._scan.moved import Moved


@dataclass(frozen=True)
class Tally:
    """All that an effect needs to know of its rows.

    moments : (n_moments, n_bins)
        Sums of weight times powers 0 to 2 of the fraction on each numeric axis.
    mean, scatter : (n_slots, n_outputs, n_bins)
        Mean and summed squared deviation of the local effects. A row has one slot
        per combination of its steps.
    n_rows : (n_bins,)
        The number of rows, whatever their weights.
    blocks : (n_powers + n_slots * n_outputs, n_blocks, n_bins), or None
        For each jackknife block, sums of weight times powers 0 and 1 of the fractions
        (or power 0 alone), and then of weight times each local effect.
    rounding : float
        The size up to which an effect can be the predictions' rounding.
    predictions : (3, n_outputs)
        With `blocks`: sums of powers 0 to 2 of the predictions, over all rows.
    """

    moments: np.ndarray
    mean: np.ndarray
    scatter: np.ndarray
    n_rows: np.ndarray
    blocks: np.ndarray | None = None
    rounding: float = 0.0
    predictions: np.ndarray | float = 0.0

    @property
    def weight(self) -> np.ndarray:
        return self.moments[0]

    @property
    def spread(self) -> float:
        """The variance of the model's predictions, summed over the outputs."""
        sums = np.asarray(self.predictions)
        _, mean, squares = ratio(sums, sums[0])
        return float((squares - mean**2).clip(0).sum())

    def __add__(self, other: Tally) -> Tally:
        # Merging means and deviations avoids the cancellation of raw squares.
        share = ratio(other.weight, self.weight + other.weight)
        gap = other.mean - self.mean
        return Tally(
            self.moments + other.moments,
            self.mean + gap * share,
            self.scatter + other.scatter + gap**2 * (self.weight * share),
            self.n_rows + other.n_rows,
            None if self.blocks is None else self.blocks + other.blocks,
            max(self.rounding, other.rounding),
            self.predictions + other.predictions,
        )

    def take(self, bins: np.ndarray | slice) -> Tally:
        blocks = None if self.blocks is None else self.blocks[..., bins]
        mean, scatter = self.mean[..., bins], self.scatter[..., bins]
        moments, n_rows = self.moments[:, bins], self.n_rows[bins]
        return Tally(
            moments, mean, scatter, n_rows, blocks, self.rounding, self.predictions
        )

    def of_strata(self, is_wanted: np.ndarray) -> Tally:
        """The total of some strata, which lie side by side in the order of the mask."""
        size = len(self.weight) // is_wanted.size
        starts = size * np.flatnonzero(is_wanted)
        first, *others = (self.take(slice(start, start + size)) for start in starts)
        return sum(others, first)


def tally_effect(
    moved: Moved, strata: tuple[int, int], n_blocks: int, for_band: bool
) -> Tally:
    """The reducer behind every curve and surface.

    `strata` has the numbers of folds and of groups. Each combination gets its own bins.
    """
    batch, weights = moved.batch, moved.batch.weights
    bins, size = _joint_bins(moved, strata)
    fractions = [p.fraction for p in moved.placements if p.fraction is not None]
    tally = _tally(bins, size, fractions, moved.local, weights)
    tally = replace(tally, rounding=_rounding(moved))
    if not n_blocks:
        return tally
    assert batch.blocks is not None
    flat = np.multiply(batch.blocks & (n_blocks - 1), size, dtype=np.intp)
    flat += bins
    local = _times(moved.local, weights).reshape(-1, len(batch))
    terms = [*_powers(weights, fractions, 1 + for_band), *local]
    blocks = np.empty((len(terms), n_blocks, size))
    for sums, term in zip(blocks, terms, strict=True):
        sums[:] = np.bincount(flat, term, sums.size).reshape(sums.shape)
    return replace(tally, blocks=blocks, predictions=_prediction_sums(moved))


def _prediction_sums(moved: Moved) -> np.ndarray:
    """Sums of powers 0 to 2 of some moved predictions, by output."""
    values, weights = (
        moved.predictions[(0,) * len(moved.placements)],
        moved.batch.weights,
    )
    for placement in moved.placements:
        if placement.bins.max() >= placement.axis.n_bins:
            weights = _times(1.0 * (placement.bins < placement.axis.n_bins), weights)
    weighted = _times(values, weights)
    total = values.shape[1] if weights is None else weights.sum()
    squares = np.einsum("kn,kn->k", weighted, values)
    return np.array([np.full(len(values), total), weighted.sum(axis=1), squares])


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


def ratio(numerator: np.ndarray | float, denominator: np.ndarray) -> np.ndarray:
    """Divide sums by their weight; a sum over nothing gives zero."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


def _rounding(moved: Moved) -> float:
    """A hundred times the model's rounding error, since errors add up along a grid."""
    bits = np.ascontiguousarray(moved.predictions[..., :64]).view(np.uint64)
    is_single = not np.any(bits << np.uint64(35))  # the digits that float32 lacks
    return float(moved.largest * (1e-5 if is_single else 1e-13))


def _joint_bins(moved: Moved, strata: tuple[int, int]) -> tuple[np.ndarray, int]:
    parts = [(moved.batch.folds, strata[0]), (moved.batch.groups, strata[1])]
    parts += [(p.bins, p.axis.outside_bin + 1) for p in moved.placements]
    (bins, size), *others = [(codes, n) for codes, n in parts if codes is not None]
    bins = bins.astype(np.intp, copy=False)
    for codes, n in others:
        bins, size = bins * n + codes, size * n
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
