"""Weigh a borrowed estimate against the published one, without any switch."""

import numpy as np

from ..accumulation import Borrowed, Estimate
from ..jackknife import mean_square, noise_errors, step_errors
from ..tally import ratio

# An estimate is precise if its standard error is below this share of the predictions'
# standard deviation. At twice that, borrowing counts in full.
_PRECISE = 0.004
# Chance explains a squared gap of up to this many times the published variance.
_CHANCE = 3
# That grows with the gain in precision from borrowing, up to this factor.
_MOST_GAIN = 10


def ramp(value: np.ndarray | float, start: float, end: float) -> np.ndarray:
    """Zero at `start`, one at `end`, and level beyond them."""
    return np.clip((value - start) / (end - start), 0, 1)


def need(estimate: Estimate) -> float:
    """From zero for an estimate that is already precise, to one for a noisy one."""
    tally = estimate.averages.tally
    error = np.sqrt(np.sum(estimate.noise))
    if error <= tally.rounding:
        return 0.0
    return float(
        ramp(error / max(np.sqrt(tally.spread), error), _PRECISE, 2 * _PRECISE)
    )


def blended(base: Estimate, borrowed: Estimate, most: float) -> Estimate:
    """Give `borrowed` the weight `most`, or less if it is too far off for chance.

    What chance does not explain of the remaining gap is taken as bias.
    """
    if borrowed is base:
        return base
    (gap, variance, own, other), noise = _gap(base, borrowed), np.sum(base.noise)
    # A model that is wild off the data makes borrowed moves noisy. If they rather
    # remove noise, a gap is likelier to come from jumps that few own rows have seen.
    chance = _CHANCE * noise * np.clip(ratio(own, np.array(other)), 1, _MOST_GAIN)
    weight = most * (1 if gap <= chance else chance / gap)
    bias = np.sqrt(1 - max(variance, noise) / gap) if gap > max(variance, noise) else 0
    return _between(base, borrowed, weight, bias)


def corrected(base: Estimate, unbiased: Estimate, most: float) -> Estimate:
    """The mix with the least variance, or more of `unbiased` if beyond chance."""
    gap, variance, own, other = _gap(base, unbiased)
    least = ratio(variance + own - other, np.array(2 * variance))
    weight = np.clip(max(least, 1 - _CHANCE * variance / gap if gap else 0), 0, 1)
    return _between(base, unbiased, most * weight, 0)


def _gap(one: Estimate, other: Estimate) -> list[float]:
    """Their mean squared difference, what chance would give, and each variance."""
    first, second = noise_errors(one), noise_errors(other)
    parts = other.centred - one.centred, second - first, first, second
    return [float(mean_square(one.averages, own).sum()) for own in parts]


def _between(one: Estimate, other: Estimate, weight: float, bias: float) -> Estimate:
    """`bias` is a share of the change from `one`."""

    def errors(n_blocks: int) -> np.ndarray:
        first, second = (step_errors(own, n_blocks) for own in (one, other))
        return first + weight * (second - first)

    change = weight * (other.means - one.means)
    return Estimate(one.averages, Borrowed(one.means + change, errors, bias * change))
