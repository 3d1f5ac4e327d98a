"""How the steady rule turns windows into an effect, and when it trusts them.

Wide windows have the least noise, but they move rows farthest from the data, where a
model may do anything. So the widest window is kept that still agrees with the
published estimate, within that estimate's own sampling noise.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from ..._data.sample import Sample
from ..accumulation import Borrowed, Estimate
from ..importance import moments_over_rows
from ..tally import ratio, sum_by
from .precision import Precision
from .windows import Windows

# The variance of the gap between two estimates may be this many times the noise if the
# second has as much noise, more if it has less, and never more than `_MOST`.
_AGREEMENT, _MOST = 1.5, 25
# Many levels err independently, so their gap is known well enough for a tighter limit.
_MOST_FOR_LEVELS = 2
# By chance alone, so many rows of a ring are rarely far beyond all those within it.
_WILD_ROWS, _WILD_SPREADS = 8, 9


def steadiest(
    precision: Precision, windows: Windows, local: np.ndarray, rows: Sample
) -> Estimate:
    """`local` has the local effect of each of the windows' members among `rows`."""
    published, is_sound = precision.published, np.isfinite(local).all(axis=0)
    local, sizes = np.where(is_sound, local, 0), list(_halving(windows))
    assert rows.blocks is not None
    weights, blocks = rows.weights_or_ones[windows.rows], rows.blocks[windows.rows]
    weights = weights * (is_sound & _is_tame(windows, local, sizes))

    def estimate(size: float) -> Estimate:
        inside = weights * (windows.reach <= size)
        return Estimate(published.averages, _average(windows, local, inside, blocks))

    # No window may reach as far as a row on which the model broke down.
    too_far = np.where(is_sound, np.inf, windows.reach).min()
    # The published rule has nothing to go on in a gap, so the nearest rows stand in.
    base = estimate(sizes[-1]) if published.averages.has_gaps else published
    candidates = (estimate(size) for size in sizes if size < too_far)
    if windows.has_hubs and sizes[-1] < too_far:
        # Hubs with each level's own rows are a far stricter judge than a long chain.
        own = _first_to_agree(precision, base, [estimate(sizes[-1])], _MOST)
        if own is not base:
            return _first_to_agree(precision, own, candidates, _MOST_FOR_LEVELS)
    return _first_to_agree(precision, base, candidates, _MOST)


def _first_to_agree(
    precision: Precision, base: Estimate, candidates: Iterable[Estimate], most: float
) -> Estimate:
    allowance = precision.allowance(base)
    for candidate in candidates:
        change = candidate.centred - base.centred
        gap = moments_over_rows(base.averages, change)[1].sum()
        # A model that is wild off the data adds noise to wide windows. If they remove
        # most of it, a large gap rather means rare jumps that few own rows can show.
        left = max(precision.noise(candidate).sum(), 1e-9 * allowance, 1e-300)
        limit = _AGREEMENT * allowance / left
        if limit >= 1 and gap <= allowance * min(limit, most):
            return candidate
    return base


def _is_tame(windows: Windows, local: np.ndarray, sizes: list[float]) -> np.ndarray:
    """Cut a window in a tail short of the first ring in which the model turns wild.

    The comparison of whole estimates would miss that, as a tail has few rows.
    """
    is_tame = np.ones(len(windows.rows), dtype=bool)
    if windows.is_outer is None:
        return is_tame
    outer = np.flatnonzero(windows.is_outer[windows.window])
    shape = windows.to_cells.shape[1], len(sizes)
    ring = np.searchsorted(sizes[::-1], windows.reach[outer])
    flat, is_wild = windows.window[outer] * len(sizes) + ring, np.zeros(len(ring), bool)
    for values, largest in zip(local[:, outer], abs(local).max(axis=1), strict=True):
        low, high = np.full((2, shape[0] * shape[1]), [[np.inf], [-np.inf]])
        np.minimum.at(low, flat, values)
        np.maximum.at(high, flat, values)
        low = np.minimum.accumulate(low.reshape(shape), axis=1).take(flat - 1)
        high = np.maximum.accumulate(high.reshape(shape), axis=1).take(flat - 1)
        with np.errstate(invalid="ignore"):  # a window may have no rows further in
            # If all rows within agree, a jump beyond is rather a rare split of a tree.
            spread = np.where(high - low > 1e-6 * largest, high - low, np.inf)
            is_wild |= abs(2 * values - low - high) > _WILD_SPREADS * spread
    n_wild = np.bincount(flat, is_wild & (ring > 0), shape[0] * shape[1]).reshape(shape)
    is_tame[outer] = ~np.logical_or.accumulate(n_wild >= _WILD_ROWS, 1).take(flat)
    return is_tame


def _halving(windows: Windows) -> Iterator[float]:
    """Window sizes from the widest down. None leaves a window without rows."""
    nearest = np.full(windows.to_cells.shape[1], np.inf)
    np.minimum.at(nearest, windows.window, windows.reach.astype(np.float64))
    size, smallest = windows.reach.max(), max(nearest.max(), 3)
    while size > smallest:
        yield size
        size /= 2
    yield smallest


def _average(
    windows: Windows, local: np.ndarray, weights: np.ndarray, blocks: np.ndarray
) -> Borrowed:
    """Each window's mean or, along a numeric curve, its straight line at offset zero.

    A plain mean would be biased where the window is lopsided, as at the ends.
    """
    window, n_windows = windows.window, windows.to_cells.shape[1]

    def total(values: np.ndarray) -> np.ndarray:
        return sum_by(window, values, n_windows)

    share = ratio(weights, total(weights)[window])
    means = total(share * local)
    residuals, leverage, factor = local - means[:, window], share, share
    if windows.offset is not None:
        centre = total(share * windows.offset)
        apart = windows.offset - centre[window]
        # A line through very few rows would pass through each, and hide their noise.
        has_line = total(share**2) < 1 / 6
        tilt = ratio(share * apart, (total(share * apart**2) * has_line)[window])
        slopes = total(tilt * local)
        means = means - slopes * centre
        residuals = residuals - slopes[:, window] * apart
        leverage, factor = share + tilt * apart, share - tilt * centre[window]
    # A residual understates its row's noise, the more the row pulls the fit to itself.
    power = 1 if len(windows.corners) == 2 else 0.5
    influence = residuals * ratio(factor, (1 - leverage).round(12).clip(0) ** power)
    return Borrowed(means, windows.to_cells, window, blocks, influence)
