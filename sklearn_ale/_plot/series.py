"""One curve of a panel, from an effect: its output, reference and companions."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._data.column import read_column
from .._grid.placing import interpolate
from .._result.effect import Effect
from .._result.outcomes import from_outcome
from .panels import Observed, Series


@dataclass(frozen=True)
class Output:
    """One class or output. A binary model's first class is minus its second."""

    position: int
    name: Any
    sign: float = 1.0

    def of(self, values: np.ndarray) -> np.ndarray:
        return self.sign * values[self.position]


def choose_outputs(
    outputs: list[Any], classes: list[Any] | None, target: Any
) -> list[Output]:
    if target is None:
        return [Output(i, name) for i, name in enumerate(outputs)]
    if np.ndim(target) == 0 and target in outputs:
        return [Output(outputs.index(target), outputs[outputs.index(target)])]
    both = classes if classes is not None and len(classes) == 2 else []
    if np.ndim(target) == 0 and target in both:
        return [Output(0, both[0], -1.0)]
    kind = "an output's name or number" if classes is None else "a class"
    raise ValueError(
        f"target must be {kind}, one of {both or outputs}. Got {target!r}."
    )


def value_at(effect: Effect, values: np.ndarray, reference: Any) -> np.ndarray:
    """Curves on the effect's grid, at a value of its feature; zero without one."""
    if reference is None:
        return np.zeros((len(values), 1))
    axis = effect.axes[0]
    if isinstance(reference, str) and not axis.is_categorical:  # a date
        reference = pd.Timestamp(reference, tz=read_column(axis.labels).timezone)
    return interpolate(values, effect.place(np.array([reference], dtype=object)))


def make_series(label: str, effect: Effect, output: Output, reference: Any) -> Series:
    zero = value_at(effect, effect.average, reference)
    series, band = Series(label, output.of(effect.average - zero)), effect.band
    if band:
        limits = [band.lower - zero, band.upper - zero]
        replicates = (
            []
            if band.replicates is None
            else [own - value_at(effect, own, reference) for own in band.replicates]
        )
        if reference is not None and band.kind == "refits":
            tail = (1 - (band.level or 0)) / 2
            limits = [
                *np.quantile(replicates, [tail, 1 - tail], axis=0, method="weibull")
            ]
        series.band = np.sort([output.of(own) for own in limits], axis=0)
        series.folds = [output.of(own) for own in replicates if band.kind == "folds"]
    if effect.unplaced is not None:
        beside = [
            effect.unplaced,
            *(band.unplaced if band and band.unplaced is not None else ()),
        ]
        values = np.array([output.of(own - zero) for own in beside])
        series.unplaced = {kind: values[:, kind] for kind in effect.unplaced_kinds}
    named = {"partial dependence": effect.partial_dependence, "M plot": effect.marginal}
    series.comparisons = {
        name: output.of(values - value_at(effect, values, reference))
        for name, values in named.items()
        if values is not None
    }
    if effect.observed is not None:
        series.observed = _on_effect_scale(
            outcomes(effect, output), effect, mean_prediction(effect, output)
        )
    return series


def outcomes(effect: Effect, output: Output) -> Observed:
    """The observed and predicted means, as probabilities or predictions."""
    bins, start = effect.observed, output.sign < 0
    mean, prediction = (start + output.of(bins[key]) for key in ("mean", "prediction"))
    bars = mean + np.multiply.outer([-1, 1], bins.error[output.position])
    return Observed(bins.position, mean, bars, prediction)


def mean_prediction(effect: Effect, output: Output) -> float:
    weights = effect.observed.counts
    return float(outcomes(effect, output).prediction @ weights / (weights.sum() or 1))


def _on_effect_scale(observed: Observed, effect: Effect, mean: float) -> Observed:
    """As changes from the mean. An outcome of zero has no place on a log scale."""
    convert = partial(from_outcome, effect.response_method)
    with np.errstate(divide="ignore", invalid="ignore"):
        changes = [convert(values) - convert(mean) for values in observed[1:]]
    return Observed(
        observed.positions,
        *(np.where(np.isfinite(own), own, np.nan) for own in changes),
    )
