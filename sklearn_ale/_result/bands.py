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
    quantile = _quantile(freedom, level)
    p_value, critical = _test_of_flatness(size**2, squares, effect.rounding, level)
    noise = squares.mean(axis=0)
    margin = quantile * squares.std(axis=0) if critical is None else critical - noise
    reach = quantile * np.sqrt((along**2).mean(axis=0))
    for suffix, beside, importance in zip(
        ("_lower", "_upper"),
        limits(unplaced(effect), errors.unplaced, freedom, level),
        _importance_limits(effect.importance, size**2 - noise, reach, margin.clip(0)),
        strict=True,
    ):
        keys |= unplaced_keys(beside, suffix) | {f"importance{suffix}": importance}
    # With the model fixed, or from a few folds, it would be no test of significance.
    return updated(effect, **keys | ({"p_value": p_value} if kind == "refits" else {}))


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


def _test_of_flatness(
    variance: np.ndarray, squares: np.ndarray, rounding: float, level: float | None
) -> tuple[float, np.ndarray | None]:
    """A flat effect would be noise like its errors, whose variances are `squares`.

    Several outputs are tested by the largest ratio to their noise. Returns the p-value
    and each output's critical variance, or None if too few replicates reach the level.
    """
    floor = rounding**2 + np.finfo(float).tiny
    noise, n_draws = squares.mean(axis=0) + floor, len(squares) + 1
    largest = ((squares + floor) / noise).max(axis=1)
    is_as_large = (largest[:, None] * noise >= variance).all(axis=1)
    p_value = (1 + np.count_nonzero(is_as_large)) / n_draws
    n_beyond = 0 if level is None else int((1 - level) * n_draws + 1e-9)
    return p_value, np.sort(largest)[-n_beyond] * noise if n_beyond else None


def _importance_limits(
    importance: np.ndarray, excess: np.ndarray, reach: np.ndarray, margin: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The lower limit is the least importance that errors could have raised this far.

    `excess` is the effect's variance less the mean noise. For an importance t, it is
    off by up to ``2 t reach`` through errors along the effect, and up to `margin`
    through the noise. We add those in quadrature, and solve for t.
    """
    excess = excess.clip(0)
    root = np.hypot(2 * reach * np.sqrt(excess + reach**2), margin)
    lower = np.sqrt((excess + 2 * reach**2 - root).clip(0))
    upper = np.maximum(importance, np.sqrt(excess)) + reach
    return np.minimum(lower, importance), upper
