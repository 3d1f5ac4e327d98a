"""From other versions of an effect, by refits or folds, to its band."""

import numpy as np
from scipy.special import ndtri

from .._estimate.spread import importance_limits
from .._result.effect import Band, Effect


def flat_values(effect: Effect) -> np.ndarray:
    """The values on the grid, then the three for unplaced numbers, by output."""
    n_outputs = len(effect.average)
    unplaced = (
        np.full((n_outputs, 3), np.nan) if effect.unplaced is None else effect.unplaced
    )
    return np.hstack([effect.average.reshape(n_outputs, -1), unplaced])


def summarise(
    effect: Effect,
    kind: str,
    level: float | None,
    limits: np.ndarray,
    replicates: np.ndarray,
    centre: np.ndarray | None = None,
) -> Band:
    """`limits` and `replicates` are laid out as `flat_values` are.

    The replicates' errors are measured from `centre`, by default their mean.
    """
    lower, upper = limits[..., :-3].reshape(2, *effect.average.shape)
    band = Band(
        kind, level, lower, upper, replicates[..., :-3].reshape(-1, *lower.shape)
    )
    band.unplaced = None if effect.unplaced is None else limits[..., -3:]
    own = flat_values(effect)
    weights = np.append(effect.grid_weights, effect.unplaced_weights) * np.isfinite(
        own[0]
    )
    weights = weights / (weights.sum() or 1)
    known = np.ma.masked_invalid(replicates)
    errors = (known - (known.mean(axis=0) if centre is None else centre)).filled(0)
    own, errors = (v - (v @ weights)[..., None] for v in (np.nan_to_num(own), errors))
    errors *= np.sqrt(len(errors) / max(len(errors) - 1, 1))
    noises = errors**2 @ weights
    reach = (1 if level is None else ndtri(0.5 + level / 2)) * (
        (errors * own) @ weights
    ).std(axis=0)
    band.importance = importance_limits(effect.importance, reach, noises.mean(axis=0))
    if kind == "refits":
        # If the effect were flat, it would be noise like that by which refits differ.
        size = (own**2 @ weights).sum() - effect.rounding**2
        band.p_value = (1 + np.count_nonzero(noises.sum(axis=1) >= size)) / (
            1 + len(noises)
        )
    return band
