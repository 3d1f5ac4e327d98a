"""From errors to limits, for every kind of band.

The jackknife, refits and folds all give *replicates of the error*: arrays like the
effect, whose mean square is its variance. Any linear function of the effect, such as
its difference from a reference, has that function of the replicates as its errors.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from .bunch import ALEResult, describe_band, is_pair, unplaced, unplaced_keys, updated


class Errors(NamedTuple):
    """Replicates come first. One that does not reach a grid value has NaN there."""

    degrees_of_freedom: float
    on_grid: np.ndarray
    # Of the effects of NaN, -inf and inf, (n_replicates, n_outputs, 3).
    unplaced: np.ndarray
    # Of the effect's variance over the rows, from the sampling of those rows alone.
    variance: np.ndarray | float = 0.0


def limits(
    values: np.ndarray, errors: np.ndarray, freedom: float, level: float | None
) -> np.ndarray:
    """The lower and upper limits of Student's interval; without a level, of one s.d."""
    n_known = np.isfinite(errors).sum(axis=0)
    variance = np.nansum(errors**2, axis=0) / np.where(n_known > 1, n_known, np.nan)
    return values + np.multiply.outer(
        [-1, 1], _quantile(freedom, level) * variance**0.5
    )


def replicate_errors(
    replicates: list[ALEResult], centre: ALEResult | None = None, ddof: int = 1
) -> Errors:
    """How other versions of an effect differ from `centre`, by default their mean."""
    parts, n_replicates = [], len(replicates)
    for read in (lambda effect: effect.average, unplaced):
        values = np.ma.masked_invalid([read(effect) for effect in replicates])
        if centre is None:
            errors = (values - values.mean(axis=0)) * np.sqrt(
                n_replicates / max(n_replicates - ddof, 1)
            )
        else:
            errors = values - read(centre)
        parts.append(errors.filled(np.nan))
    return Errors(n_replicates - (centre is None), *parts)


def with_band(
    effect: ALEResult,
    errors: Errors,
    kind: str,
    level: float | None,
    n_clusters: int | None = None,
    size: np.ndarray | None = None,
) -> ALEResult:
    """`size` is the effect's standard deviation with the errors in it, if known."""
    freedom = errors.degrees_of_freedom
    size = effect.importance if size is None else size
    lower, upper = limits(effect.average, errors.on_grid, freedom, level)
    description = describe_band(kind, level, len(errors.on_grid), n_clusters)
    if np.any(np.isnan(upper) & np.isfinite(effect.average)):
        description += ", where two or more have rows"
    keys: dict[str, object] = {"band": kind, "band_description": description}
    keys |= {"confidence_level": level, "lower": lower, "upper": upper}
    keys |= {"n_clusters": n_clusters} if n_clusters else {}
    if not is_pair(effect):
        keys |= {"errors": errors.on_grid, "missing_errors": errors.unplaced}
        keys["degrees_of_freedom"] = float(freedom)
    along, squares = _split_errors(effect, errors)
    for suffix, beside, importance in zip(
        ("_lower", "_upper"),
        limits(unplaced(effect), errors.unplaced, freedom, level),
        _importance_limits(effect.importance, size, along, squares, freedom, level),
        strict=True,
    ):
        keys |= unplaced_keys(beside, suffix) | {f"importance{suffix}": importance}
    if kind == "refits":
        # If the effect were flat, it would be noise like that by which refits differ.
        n_larger = np.count_nonzero(
            squares.sum(axis=1) >= size @ size - effect.rounding**2
        )
        keys["p_value"] = (1 + n_larger) / (1 + len(squares))
    return updated(effect, **keys)


def _quantile(freedom: float, level: float | None) -> float:
    return 1.0 if level is None else float(stdtrit(freedom, 0.5 + level / 2))


def _split_errors(effect: ALEResult, errors: Errors) -> tuple[np.ndarray, np.ndarray]:
    """What each replicate adds to the effect's standard deviation, to first order, and
    its own variance over the rows. Both are (n_replicates, n_outputs)."""
    values = np.hstack(
        [effect.average.reshape(len(effect.average), -1), unplaced(effect)]
    )
    flat = errors.on_grid.reshape(*errors.on_grid.shape[:2], -1)
    flat = np.concatenate([flat, errors.unplaced], axis=2)
    shares = np.append(effect.grid_weights, effect.missing_counts) * np.isfinite(
        values[0]
    )
    shares /= shares.sum() or 1
    values, flat = (np.nan_to_num(array) for array in (values, flat))
    values, flat = (array - (array @ shares)[..., None] for array in (values, flat))
    size = np.sqrt(values**2 @ shares)
    covariance = (flat * values) @ shares + errors.variance / 2
    return covariance / np.where(size > 0, size, np.inf), flat**2 @ shares


def _importance_limits(
    importance: np.ndarray,
    size: np.ndarray,
    along: np.ndarray,
    squares: np.ndarray,
    freedom: float,
    level: float | None,
) -> tuple[np.ndarray, np.ndarray]:
    """The lower limit is the least importance that errors could have raised to `size`.

    An importance t is seen as ``t**2 + 2 t along + squares``. The quantiles of the last
    two terms are added in quadrature. So the limit is zero just when errors alone could
    give `size`, which is what the p-value tests.
    """
    quantile, noise = _quantile(freedom, level), squares.mean(axis=0)
    reach = quantile * np.sqrt((along**2).mean(axis=0))
    margin = quantile * squares.std(axis=0)
    if level is not None and (1 - level) * (len(squares) + 1) >= 1:
        margin = (np.quantile(squares, level, axis=0, method="weibull") - noise).clip(0)
    excess = (size**2 - noise).clip(0)
    root = np.hypot(2 * reach * np.sqrt(excess + reach**2), margin)
    lower = np.sqrt((excess + 2 * reach**2 - root).clip(0))
    return np.minimum(lower, importance), np.maximum(
        importance, np.sqrt(excess)
    ) + reach
