"""How much of the real model a sum of effects reproduces."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from .._estimate.tally import Tally, tally_values
from .._result.bunch import ALEResult, key_of
from .._result.surrogate import Surrogate
from .._scan.moved import Moved
from .._warn import warn
from .scanning import Scan


def goodness_of_fit(
    scan: Scan, effects: Iterable[ALEResult]
) -> tuple[np.ndarray, float]:
    """The intercept, and the share of the model's variance that is reproduced."""
    surrogate = Surrogate(effects, scan.plan.study.catalog.find)
    (tally,) = scan.unmoved.scan(
        [((), partial(_tally_residuals, surrogate))], scan.plan.sample
    )
    intercept = tally.mean.reshape(2, -1)[1]
    total, left = tally.scatter.reshape(2, -1).sum(axis=1)
    # A constant model varies by rounding alone, and has nothing left to explain.
    is_constant = total <= 1e-24 * tally.weight[0] * (intercept**2).sum()
    r2 = 1.0 if is_constant else float(1 - left / total)
    if r2 < -0.01:  # more than effects that are merely flat can cost
        _warn_of_misfit(scan, surrogate, r2)
    return intercept, r2


def _warn_of_misfit(scan: Scan, surrogate: Surrogate, r2: float) -> None:
    """Name the effect whose removal would help most."""
    (tally,) = scan.unmoved.scan(
        [((), partial(_tally_without_each, surrogate))], scan.plan.sample
    )
    total, *left = tally.scatter.reshape(len(surrogate.effects) + 1, -1).sum(axis=1)
    worst = int(np.argmin(left))
    warn(
        f"The effects explain less than nothing of the model (r2 is {r2:.3g}). The "
        f"effect of {key_of(surrogate.effects[worst])!r} does most harm: without it, "
        f"r2 would be {1 - left[worst] / total:.3g}. That happens if it is tied to "
        "features that are not in the decomposition or that interact with it, or if it "
        "has too few rows. Look at it with confidence_level, in a pair, or with `by`."
    )


def _tally_without_each(surrogate: Surrogate, moved: Moved) -> Tally:
    parts = list(surrogate.contributions(moved.batch))
    residuals = moved.predictions - sum(parts)
    rows = [moved.predictions, *(residuals + part for part in parts)]
    return tally_values(np.vstack(rows), moved.batch.weights)


def _tally_residuals(surrogate: Surrogate, moved: Moved) -> Tally:
    residuals = moved.predictions.copy()
    for contribution in surrogate.contributions(moved.batch):
        residuals -= contribution
    return tally_values(np.vstack([moved.predictions, residuals]), moved.batch.weights)
