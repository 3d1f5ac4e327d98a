"""Weigh a borrowed estimate against the published one, without any switch."""

import numpy as np

from ..accumulation import Borrowed, Estimate
from ..jackknife import mean_square, noise_errors, step_errors

# An estimate is precise if its standard error is below this share of the predictions'
# standard deviation. At twice that, borrowing counts in full.
_PRECISE = 0.004
# Chance explains a squared gap of up to this many times the published variance.
_CHANCE = 3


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
    averages = base.averages
    gap = mean_square(averages, borrowed.centred - base.centred).sum()
    chance = _CHANCE * np.sum(base.noise)
    weight = most * (1 if gap <= chance else chance / gap)
    by_chance = mean_square(averages, noise_errors(borrowed) - noise_errors(base)).sum()
    change = weight * (borrowed.means - base.means)
    bias = change * np.sqrt(1 - by_chance / gap) if gap > by_chance else None

    def errors(n_blocks: int) -> np.ndarray:
        own, other = (step_errors(e, n_blocks) for e in (base, borrowed))
        return own + weight * (other - own)

    return Estimate(averages, Borrowed(base.means + change, errors, bias))
