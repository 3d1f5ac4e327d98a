"""How much the curves of different rows differ, without moving any row far.

No row takes more than one step, so a row's own curve is never seen. But rows of
different steps that rank alike on the other features can be joined to a *path*. We
halve each step's rows at its own median of the feature that tells their local effects
apart best, and do so again within the halves.
"""

import numpy as np

from .._data.keys import equal_steps
from .rows import RowEffects
from .tally import sum_by

_ROWS_PER_PATH = 4
# How many features to try at each halving, and how many to blend into further ones.
_N_TRIED, _N_BLENDED = 4, 16


def heterogeneity(
    effects: RowEffects, scores: np.ndarray, is_other: np.ndarray
) -> np.ndarray:
    """The root of the mean variance of the rows' curves less their mean curve.

    `scores` has the features as centred ranks or indicators and then the sizes of
    those, (2, n_scores, n_rows). `is_other` marks the ones that are not of the
    explained one.
    """
    counts = np.bincount(effects.steps, minlength=effects.n_steps)
    if not len(steps := np.flatnonzero(counts)) or not effects.weights.any():
        return np.zeros(len(effects.values))
    size = 2 ** round(np.log2(max(np.mean(counts[steps]), 8)))
    picks, totals = _evened(effects, counts[steps], size)
    local = effects.values[:, picks]
    local -= local.mean(axis=2, keepdims=True)
    spread = effects.spread()[np.ix_(steps, steps)]
    if is_other.any():
        rows = effects.rows[picks]
        likely = scores[0, _likely(local, rows, scores, is_other)].take(rows, axis=1)
        local = _in_paths(
            local, _candidates(local, likely.astype(np.float64), spread), spread
        )
    return np.sqrt(
        _variance(local, spread, counts[steps], totals / totals.sum()).clip(0)
    )


def _evened(
    effects: RowEffects, counts: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each step with rows: `size` local effects by weight, and that weight."""
    order = np.argsort(effects.steps.astype(np.int16), kind="stable")
    below = np.append(0, np.cumsum(effects.weights[effects.rows[order]]))
    ends = np.append(0, np.cumsum(counts))
    totals = np.diff(below[ends])
    at = below.searchsorted(
        below[ends[:-1], None] + totals[:, None] * equal_steps(size)
    )
    return order[(at - 1).clip(ends[:-1, None], ends[1:, None] - 1)], totals


def _variance(
    local: np.ndarray, spread: np.ndarray, counts: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """The mean variance of the paths' curves. `counts` and `shares` are by step."""
    paths = local.reshape(*local.shape[:2], -1, _ROWS_PER_PATH)
    means, within = paths.mean(axis=3), paths.var(axis=3, ddof=1).mean(axis=2)
    # A step with few rows repeats them, and its paths then only seem to agree within.
    trust = np.minimum(counts / means.shape[2], 1)
    left = within + (1 - trust**2) * (means.var(axis=2) - within / _ROWS_PER_PATH).clip(
        0
    )
    means *= trust[:, None]
    along = np.einsum("okp,kl,olp->o", means, spread, means) / means.shape[2]
    along -= within @ (trust**2 * np.diag(spread)) / _ROWS_PER_PATH
    # What differs within a path, such as the jitter of trees, does not add up. The
    # exception is a curve of very few steps, where there is nothing to add it to.
    return along + left @ np.minimum(np.diag(spread), shares / 2)


def _likely(
    local: np.ndarray, rows: np.ndarray, scores: np.ndarray, is_other: np.ndarray
) -> np.ndarray:
    """The scores that go most with the local effects or their sizes, at little cost."""
    if is_other.sum() <= 2 * _N_BLENDED:
        return np.flatnonzero(is_other)
    sizes = abs(local).sum(axis=0, keepdims=True)
    signals = np.concatenate([local, sizes - sizes.mean(axis=2, keepdims=True)])
    n_rows = scores.shape[2]
    flat = (rows + n_rows * np.arange(len(rows))[:, None]).ravel()
    signals = signals.reshape(len(signals), -1) / (sizes.max() or 1)
    by_row = sum_by(flat, signals, len(rows) * n_rows).astype(np.float32)
    straight = ((scores[0] @ by_row[:-1].reshape(-1, n_rows).T) ** 2).sum(axis=1)
    wide = (scores[1] @ by_row[-1].reshape(-1, n_rows).sum(axis=0)) ** 2
    best = (
        np.argsort(-(own / (own.max() or 1) + 1).round(3) * is_other, kind="stable")
        for own in (straight, wide)
    )
    return np.union1d(
        *(own[:size] for own, size in zip(best, (_N_BLENDED, _N_TRIED), strict=True))
    )


def _candidates(
    local: np.ndarray, scores: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    """A few columns to halve by, (n_columns, n_steps, n_rows)."""
    scores = _standardised(scores)
    slopes, sizes = _slopes(local, scores), _standardised(abs(scores))
    straight = _gains(slopes, spread)
    best = np.argsort(
        -(straight + _gains(_slopes(local, sizes), spread)), kind="stable"
    )
    if len(scores) < 2:
        return scores
    # Halving would take too long to find a sum of many features, or a product of two.
    blended = np.argsort(-straight, kind="stable")[:_N_BLENDED]
    matrix = (slopes[blended] * np.sqrt(abs(np.diag(spread)))).reshape(len(blended), -1)
    mix = np.linalg.eigh(matrix @ matrix.T)[1][:, -1]
    total = np.einsum("c,ckn->kn", mix * np.sign(mix[0] or 1), scores[blended])
    wide = _gains(_slopes(abs(local), sizes), spread)
    first, second = np.argsort(-wide, kind="stable")[:2]
    return np.array([*scores[best[:_N_TRIED]], total, scores[first] * scores[second]])


def _centred(values: np.ndarray) -> np.ndarray:
    """Less the mean along the last axis, on which `mean` is slow if it is short."""
    return values - np.einsum("...n->...", values)[..., None] / values.shape[-1]


def _standardised(scores: np.ndarray) -> np.ndarray:
    centred = _centred(scores)
    variances = np.einsum("ckn,ckn->ck", centred, centred) / scores.shape[2]
    return np.multiply(centred, (variances[..., None] + 1e-9) ** -0.5, out=centred)


def _slopes(local: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.einsum("okn,ckn->cok", local, scores) / local.shape[2]


def _gains(steps: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """For each column, the summed variance of some curves, relative to the largest."""
    gains = ((steps @ spread) * steps).reshape(len(steps), -1).sum(axis=1)
    return (gains / (gains.max() or 1)).round(6)


def _in_paths(local: np.ndarray, columns: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Reorder each step's rows, so that those in the same place are on one path."""
    n_steps, size = local.shape[1:]
    shape, n_outputs = local.shape, len(local)
    # Rounding keeps equal values equal, so that they keep their random order.
    both = np.concatenate([local, columns.round(6)]).reshape(-1, n_steps * size)
    while size > _ROWS_PER_PATH:
        parts = _centred(both.reshape(len(both), n_steps, -1, size))
        own, is_upper = parts[:n_outputs], parts[n_outputs:] > 1e-7
        best = _gains(np.einsum("okpn,ckpn->copk", own, is_upper), spread).argmax()
        order = np.argsort(both[n_outputs + best].reshape(-1, size), kind="stable")
        both = both.take(
            (order + size * np.arange(len(order))[:, None]).ravel(), axis=1
        )
        size //= 2
    return both[:n_outputs].reshape(shape)
