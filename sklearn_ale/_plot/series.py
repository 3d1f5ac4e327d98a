"""One curve of a panel, from an effect: its output, reference and companions."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from .._data.column import read_column
from .._grid.placing import interpolate
from .._result.bands import limits
from .._result.bunch import ALEResult, unplaced, unplaced_kinds
from .._result.lookup import within_grid
from .._result.outcomes import from_outcome
from .._targets import find_target
from .panels import Observed, Series


@dataclass(frozen=True)
class Output:
    """One class or output. A binary model's first class is minus its second."""

    position: int
    name: Hashable
    sign: float = 1.0

    def of(self, values: np.ndarray) -> np.ndarray:
        return self.sign * values[self.position]


def choose_outputs(effect: ALEResult, target: Hashable) -> list[Output]:
    outputs = effect.outputs
    if target is None:
        return [Output(i, name) for i, name in enumerate(outputs)]
    name = find_target(target, outputs, effect.classes)
    if name in outputs:
        return [Output(outputs.index(name), name)]
    if effect.response_method == "log":
        raise ValueError(
            f"On the log scale, the effect on {name!r} does not follow from that on "
            f"{outputs[0]!r}. Pass target={name!r} to the call that computes it."
        )
    return [Output(0, name, -1.0)]


def value_at(effect: ALEResult, values: np.ndarray, reference: object) -> np.ndarray:
    """Curves on the effect's grid, at a value of its feature; zero without one."""
    if reference is None:
        return np.zeros((*values.shape[:-1], 1))
    if isinstance(reference, str) and not effect.is_categorical[0]:  # a date
        reference = pd.Timestamp(
            reference, tz=read_column(effect.grid_values[0]).timezone
        )
    at = within_grid(effect, np.array([reference], dtype=object))
    return interpolate(values.reshape(-1, values.shape[-1]), at).reshape(
        *values.shape[:-1], 1
    )


def _band(effect: ALEResult, reference: object) -> tuple[np.ndarray, np.ndarray]:
    """The limits of the curve less its reference, and those of its unplaced values."""
    zero = value_at(effect, effect.average, reference)
    on_grid = np.array([effect.lower, effect.upper]) - zero
    beside = np.array([unplaced(effect, "_lower"), unplaced(effect, "_upper")]) - zero
    # Results of earlier releases may lack the errors, and their limits only move.
    if reference is not None and "errors" in effect:
        of_zero = value_at(effect, effect.errors, reference)
        how = effect.degrees_of_freedom, effect.confidence_level
        on_grid = limits(effect.average - zero, effect.errors - of_zero, *how)
        if "missing_errors" in effect:
            errors = effect.missing_errors - of_zero
            beside = limits(unplaced(effect) - zero, errors, *how)
    return on_grid, beside


def make_series(
    label: str, effect: ALEResult, output: Output, reference: object
) -> Series:
    def shown(values: np.ndarray) -> np.ndarray:
        return output.of(values - value_at(effect, values, reference))

    series = Series(label, shown(effect.average))
    beside = [unplaced(effect) - value_at(effect, effect.average, reference)]
    if "band" in effect:
        on_grid, of_unplaced = _band(effect, reference)
        series.band = np.sort(list(map(output.of, on_grid)), axis=0)
        series.folds = (
            list(map(shown, effect.replicates)) if effect.band == "folds" else []
        )
        beside += list(of_unplaced)
    values = np.array(list(map(output.of, beside)))
    series.unplaced = {kind: values[:, kind] for kind in unplaced_kinds(effect)}
    named = {"partial dependence": "partial_dependence", "M plot": "marginal"}
    series.comparisons = {
        name: shown(effect[key]) for name, key in named.items() if key in effect
    }
    if "observed" in effect:
        series.observed = _on_effect_scale(
            outcomes(effect, output), effect, mean_prediction(effect, output)
        )
    return series


def outcomes(effect: ALEResult, output: Output) -> Observed:
    """The observed and predicted means, as probabilities or predictions."""
    bins, start = effect.observed, output.sign < 0
    mean, prediction = (start + output.of(bins[key]) for key in ("mean", "prediction"))
    bars = mean + np.multiply.outer([-1, 1], bins.error[output.position])
    return Observed(bins.position, mean, bars, prediction)


def mean_prediction(effect: ALEResult, output: Output) -> float:
    weights = effect.observed.counts
    return float(outcomes(effect, output).prediction @ weights / (weights.sum() or 1))


def _on_effect_scale(observed: Observed, effect: ALEResult, mean: float) -> Observed:
    """As changes from the mean. An outcome of zero has no place on a log scale."""
    convert = partial(from_outcome, effect.response_method)
    with np.errstate(divide="ignore", invalid="ignore"):
        changes = [convert(values) - convert(mean) for values in observed[1:]]
    return Observed(
        observed.positions,
        *(np.where(np.isfinite(own), own, np.nan) for own in changes),
    )
