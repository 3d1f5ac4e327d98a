"""Effects as an additive model, and how much of the real model that reproduces."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from .._data.sample import Sample
from .._estimate.tally import Tally, tally_values
from .._grid.placing import place_rows
from .._result.effect import Effect
from .._scan.moved import Moved
from .._scan.scanner import Scanner
from .._warn import warn


def contributions(effects: Sequence[Effect], batch: Sample) -> Iterator[np.ndarray]:
    """Each effect at each row, shaped (n_outputs, n_rows)."""
    placed = place_rows(batch, [effect.axes for effect in effects], to_move=False)
    for effect, at in zip(effects, placed, strict=True):
        values = effect.at_rows(at)
        if effect.regions:
            regions = effect.region_of(batch)
            for region, label in enumerate(effect.regions):
                np.copyto(
                    values, effect.completed(label).at_rows(at), where=regions == region
                )
        yield values


def measure_fit(
    scanner: Scanner, effects: Sequence[Effect]
) -> tuple[np.ndarray, float]:
    """The intercept, and the share of the model's variance that is reproduced."""
    (tally,) = scanner.scan([((), partial(_tally_residuals, effects))])
    intercept = tally.mean.reshape(2, -1)[1]
    total, left = tally.scatter.reshape(2, -1).sum(axis=1)
    # A constant model varies by rounding alone, and has nothing left to explain.
    is_constant = total <= 1e-28 * tally.weight[0] * (intercept**2).sum()
    r2 = 1.0 if is_constant else float(1 - left / total)
    return intercept, r2


def warn_of_misfit(scanner: Scanner, effects: Sequence[Effect], r2: float) -> None:
    """Name the effect whose removal would help most."""
    (tally,) = scanner.scan([((), partial(_tally_without_each, effects))])
    total, *left = tally.scatter.reshape(len(effects) + 1, -1).sum(axis=1)
    worst = int(np.argmin(left))
    warn(
        f"The effects explain less than nothing of the model (r2 is {r2:.3g}). The "
        f"effect of {effects[worst].key!r} does most harm: without it, r2 would be "
        f"{1 - left[worst] / total:.3g}. That happens if it is tied to features that "
        "are not in the decomposition or that interact with it, or if it has too few "
        "rows. Look at it with confidence_level, in a pair, or with `by`."
    )


def _tally_without_each(effects: Sequence[Effect], moved: Moved) -> Tally:
    parts = list(contributions(effects, moved.batch))
    residuals = moved.predictions - sum(parts)
    rows = [moved.predictions, *(residuals + part for part in parts)]
    return tally_values(np.vstack(rows), moved.batch.weights)


def _tally_residuals(effects: Sequence[Effect], moved: Moved) -> Tally:
    residuals = moved.predictions.copy()
    for contribution in contributions(effects, moved.batch):
        residuals -= contribution
    return tally_values(np.vstack([moved.predictions, residuals]), moved.batch.weights)
