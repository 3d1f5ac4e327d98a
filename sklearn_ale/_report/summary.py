"""Plain sentences about a model, computed from its effects."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .._data.column import in_words, label_keys
from .._plot.series import Output, choose_outputs, outcomes
from .._plot.text import predicted_name, shorten
from .._result.bunch import ALEResult, key_of, overall, strength
from .._result.lookup import at_rows, locate

# Words leave out this share of the rows at each end, and levels that have less.
_TAIL = 0.01
# A curve is monotone if it goes back by less than this share of its range. It is
# negligible below this share of the strongest effect.
_WIGGLE, _NEGLIGIBLE = 0.1, 0.02
_N_DRIVERS, _N_LISTED = 3, 6
MONOTONE = ("rises", "falls")


class Fit(NamedTuple):
    """The r2 of a model's curves: alone, with their regions, and with the pairs."""

    curves: float
    regions: float
    pairs: float


def number(value: float) -> str:
    if abs(value) >= 1000:
        return f"{value:,.0f}" if abs(value) < 1e12 else f"{value:.3g}"
    return f"{value:.3g}"


def main_output(effect: ALEResult) -> Output:
    """The output that this feature moves most."""
    outputs = choose_outputs(effect, None)
    return max(outputs, key=lambda own: effect.importance[own.position])


def _bulk(effect: ALEResult) -> np.ndarray:
    """The grid points that hold all but the few most unusual rows."""
    shares = effect.grid_weights / (effect.grid_weights.sum() or 1)
    if effect.is_categorical[0]:
        common = np.flatnonzero(shares >= _TAIL)
        return common if len(common) > 1 else np.sort(np.argsort(-shares)[:10])
    first, last = (
        np.cumsum(shares).searchsorted([_TAIL, 1 - _TAIL]).clip(0, len(shares) - 1)
    )
    return np.arange(first, last + 1) if last > first else np.arange(len(shares))


def shape_of(effect: ALEResult, output: Output, strongest: float) -> str:
    values = output.of(effect.average)[_bulk(effect)]
    if effect.importance[output.position] <= _NEGLIGIBLE * strongest + effect.rounding:
        return "nearly flat"
    if effect.is_categorical[0] and not effect.is_ordered[0]:
        return "differs by level"
    for word, own in zip(MONOTONE, (values, -values), strict=True):
        if (np.maximum.accumulate(own) - own).max() < _WIGGLE * np.ptp(values):
            return word
    return (
        "not monotone"
        if np.ptp(values) > effect.rounding
        else "flat, but for odd values"
    )


def describe(effect: ALEResult, output: Output, strongest: float) -> str:
    """What one feature does, in which direction and by how much."""
    text = _direction(effect, output, shape_of(effect, output, strongest))
    if effect.missing is not None:
        change = float(output.of(effect.missing))
        verb = "raises" if change > 0 else "lowers"
        text += f" A missing value {verb} it by {number(abs(change))}."
    if overall(effect.heterogeneity) > max(overall(effect.importance), strongest / 10):
        text += " Most of its influence depends on other features."
    if effect.get("p_value", 0) >= 0.05:
        text += " Its own effect cannot be told from the noise of training."
    return text


def _direction(effect: ALEResult, output: Output, shape: str) -> str:
    points, name = _bulk(effect), key_of(effect)
    values = output.of(effect.average)[points]
    subject = f"the {predicted_name(effect, output.name)}"
    if effect.response_method == "predict":  # a target's name may be a plural
        subject = subject.replace("predicted ", "prediction of ", 1)
    if "flat" in shape:
        return f"On average, {name} hardly changes {subject}."
    if shape in MONOTONE:
        start, end = (_value(effect, point) for point in points[[0, -1]])
        size = number(abs(values[-1] - values[0]))
        return f"As {name} goes from {start} to {end}, {subject} {shape} by {size}."
    low, high = (_value(effect, points[i]) for i in (values.argmin(), values.argmax()))
    return (
        f"Along {name}, {subject} is lowest at {low} and highest at {high}, a "
        f"difference of {number(np.ptp(values))}."
    )


def _value(effect: ALEResult, point: int) -> str:
    (key,) = label_keys(effect.grid_values[0][[point]])
    if effect.is_categorical[0]:
        return f"“{shorten(key, 40)}”"
    is_large = isinstance(key, int | float) and abs(key) >= 1e4
    return number(key) if is_large else in_words(key, 3)


def _listed(names: Sequence[str], most: int = _N_LISTED) -> str:
    names = [*names[:most], *[f"{len(names) - most} more"] * (len(names) > most)]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def sentences(curves: Sequence[ALEResult], fit: Fit, n_pairs: int) -> Iterator[str]:
    """`curves` come strongest first."""
    strongest = max(own.importance.max() for own in curves)
    drivers = [
        own for own in curves[:_N_DRIVERS] if overall(strength(own)) > own.rounding
    ]
    if not drivers:
        yield "None of the features changes the model's predictions."
        return
    yield f"The model is driven most by {_listed([key_of(own) for own in drivers])}."
    yield from (describe(own, main_output(own), strongest) for own in drivers)
    shapes = {key_of(own): shape_of(own, main_output(own), strongest) for own in curves}
    parts = [
        f"{words} {_listed(names)}"
        for shape, words in (
            ("rises", "monotone and rising in"),
            ("falls", "monotone and falling in"),
            ("not monotone", "not monotone in"),
        )
        if (names := [key for key in shapes if shapes[key] == shape])
    ]
    if parts and len(curves[0].outputs) == 1:
        yield f"The prediction is {'; '.join(parts)}."
    yield _explained(fit, any(own.regions for own in curves), n_pairs)
    if "observed" in curves[0]:
        yield _worst_bin(curves)


def _explained(fit: Fit, has_regions: bool, n_pairs: int) -> str:
    share = max(fit.curves, 0)
    text = f"The curves explain {share:.0%} of the variance of the predictions"
    pairs = "the strongest pair" if n_pairs == 1 else f"the {n_pairs} strongest pairs"
    more = [f"{fit.regions:.0%} with their regions"] * has_regions
    more += [f"{fit.pairs:.0%} with {pairs}"] * bool(
        n_pairs and fit.pairs >= fit.curves
    )
    text = f"{text}, {' or '.join(more)}." if more else f"{text}."
    if n_pairs and fit.pairs < fit.curves:
        text += f" Adding {pairs} does not help, as related features overlap."
    return text


def _worst_bin(curves: Sequence[ALEResult]) -> str:
    """The largest miss that is not chance, over all the bins that the page shows."""
    found = []
    for effect in curves:
        seen = outcomes(effect, main_output(effect))
        gaps = abs(seen.outcome - seen.prediction)
        shares = effect.observed.counts / (effect.observed.counts.sum() or 1)
        errors = np.diff(seen.bars, axis=0)[0] / 2
        # A bin whose outcomes are all the same shows no error, however few they are.
        for i in np.flatnonzero((gaps > 4 * errors) & (errors > 0) & (shares >= _TAIL)):
            point = round(seen.positions[i])
            near = "near " * (not effect.is_discrete[0])
            where = f"{key_of(effect)} is {near}{_value(effect, point)}"
            found.append((gaps[i], where, seen.prediction[i], seen.outcome[i]))
    if not found:
        return "Along every feature, predictions match outcomes within sampling noise."
    _, where, prediction, outcome = max(found)
    return (
        f"Predictions miss the observed outcomes most where {where}: they average "
        f"{number(prediction)}, against {number(outcome)} observed."
    )


def disagreements(by_model: Mapping[str, Sequence[ALEResult]]) -> Iterator[str]:
    """For each two models, the feature whose curves are farthest apart."""
    for (first, ours), (second, theirs) in combinations(by_model.items(), 2):
        others, found = {key_of(own): own for own in theirs}, []
        for own in (own for own in ours if key_of(own) in others):
            if own.is_categorical[0] == others[key_of(own)].is_categorical[0]:
                output, points = main_output(own), _bulk(own)
                at = locate(others[key_of(own)], own.grid_values[0])
                gaps = output.of(at_rows(others[key_of(own)], [at]) - own.average)
                point = points[abs(gaps[points]).argmax()]
                found.append(
                    (
                        gaps**2 @ own.grid_weights / own.grid_weights.sum(),
                        key_of(own),
                        _value(own, point),
                        gaps[point],
                    )
                )
        if found:
            _, name, value, gap = max(found)
            yield (
                f"{first} and {second} disagree most on {name}: at {value}, its effect "
                f"is {number(abs(gap))} {'higher' if gap > 0 else 'lower'} in {second}."
            )
        if only := sorted({key_of(own) for own in ours} ^ others.keys()):
            yield f"Only one of {first} and {second} uses {_listed(only)}."
