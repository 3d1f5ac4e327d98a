"""The axis that carries the effect: its label, its range, and outcomes opposite it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from .._result.outcomes import from_outcome, to_outcome
from .canvas import Canvas
from .panels import CurvePanel, Scale
from .text import GREY, PLAIN, wrapped

# Panels get ranges of their own if the widest is this many times the typical one.
_DWARFS = 3
_SHARES = (0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99)


def check_same_scale(there: Scale | None, new: Scale) -> None:
    """A function may return probabilities without our knowing, so those two overlay."""
    if there is None:
        return
    kinds = {there.kind, new.kind}
    if there.as_ratio != new.as_ratio or not (
        len(kinds) == 1 or kinds == {"predict", "predict_proba"}
    ):
        raise ValueError(
            f"The axes show {there.label!r}, and {new.label!r} is on another scale. "
            "Use the same response_method and ratios for both, or other axes."
        )


def dress_effect_axis(ax: Axes, which: str, scale: Scale) -> None:
    canvas, axis = Canvas.of(ax), getattr(ax, f"{which}axis")
    if canvas.scale is not None and canvas.scale.label != scale.label:
        shared = scale.label.partition(" of ")[0]
        is_alike = canvas.scale.label.startswith(shared)
        scale = scale._replace(label=shared if is_alike else canvas.scale.label)
    canvas.label(
        axis, wrapped(scale.label, 32 if which == "y" else 40), fontsize="small"
    )
    if canvas.scale is None:
        if scale.has_zero:
            line = ax.axhline if which == "y" else ax.axvline
            line(float(scale.shown(0)), color=GREY, linewidth=0.7, zorder=1)
            canvas.include([0])
        if scale.as_ratio:
            getattr(ax, f"set_{which}scale")("log")
            tick_ratios(axis)
        else:
            axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        if scale.outcome:
            _outcome_axis(ax, which, scale, *scale.outcome)
    canvas.scale = scale


class _RatioLocator(ticker.Locator):
    """Round factors: evenly spaced over a narrow range, by decades over a wide one."""

    def __call__(self) -> Any:
        low, high = sorted(self.axis.get_view_interval())  # type: ignore[union-attr]
        if high < 5 * low:
            even = ticker.MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
            return np.maximum(even, low / 2)
        steps = (1, 2, 5) if high < 30 * low else (1,)
        return ticker.LogLocator(
            subs=steps, numticks=7 if steps[1:] else 4
        ).tick_values(low, high)


def tick_ratios(axis: Any) -> None:
    axis.set_major_locator(_RatioLocator())
    axis.set_major_formatter(ticker.StrMethodFormatter("\N{MULTIPLICATION SIGN}{x:g}"))
    axis.set_minor_locator(ticker.NullLocator())


def _outcome_axis(ax: Axes, which: str, scale: Scale, label: str, mean: float) -> None:
    """A second axis, on which observed and predicted means read in their own units."""
    functions = (partial(own, scale, mean) for own in (_to_outcome, _from_outcome))
    make = ax.secondary_yaxis if which == "y" else ax.secondary_xaxis
    other = make("right" if which == "y" else "top", functions=tuple(functions))  # type: ignore[arg-type]
    axis = getattr(other, f"{which}axis")
    axis.set_label_text(wrapped(label, 32), fontsize="small", **PLAIN)
    other.tick_params(labelsize="small", color=GREY)
    if scale.kind == "log_odds":
        other.set_ticks(_SHARES, [f"{100 * share:g}%" for share in _SHARES])
        axis.set_minor_locator(ticker.NullLocator())
    other.spines[:].set_color(GREY)


def _to_outcome(scale: Scale, mean: float, values: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        change = np.log(values) if scale.as_ratio else values
        return to_outcome(scale.kind, from_outcome(scale.kind, mean) + change)


def _from_outcome(scale: Scale, mean: float, values: np.ndarray) -> np.ndarray:
    link = partial(from_outcome, scale.kind)
    with np.errstate(all="ignore"):
        return scale.shown(link(values) - link(mean))


def set_ranges(curves: Sequence[tuple[Axes, CurvePanel]], shared: bool | str) -> bool:
    """Give panels with one unit one range, if so wanted. Return whether any differ."""
    by_unit, differ = defaultdict(list), False
    for ax, panel in curves:
        by_unit[panel.scale.unit].append((ax, panel))
    for alike in by_unit.values():
        ranges = np.nan_to_num(
            [Canvas.of(ax).effect_range for ax, _ in alike], posinf=0, neginf=0
        )
        spans = np.diff(ranges)[:, 0]
        is_uneven = len(alike) > 3 and spans.max() > _DWARFS * np.median(spans)
        if not is_uneven if shared == "auto" else shared:
            ranges[:] = ranges.min(), ranges.max()
        differ |= bool(np.ptp(ranges, axis=0).any())
        for (ax, panel), (low, high) in zip(alike, ranges, strict=True):
            _set_range(ax, panel, low, high)
    return differ


def _set_range(ax: Axes, panel: CurvePanel, low: float, high: float) -> None:
    if high - low <= panel.scale.rounding:  # a flat line, not magnified noise
        reach = 100 * panel.scale.rounding or 1.0
        low, high = low - reach, high + reach
    span = high - low
    if panel.grid.is_categorical:
        ax.set_xlim(*panel.scale.shown((low - 0.06 * span, high + 0.06 * span)))
    else:  # with room for the histogram below
        ax.set_ylim(*panel.scale.shown((low - 0.17 * span, high + 0.06 * span)))
