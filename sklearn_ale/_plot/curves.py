"""Draw the effects of a numeric feature as curves."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch, StepPatch
from numpy.typing import ArrayLike

from .canvas import Canvas, Drawn, Style, merged, quiet_frame
from .effect_axis import dress_effect_axis
from .legend import comparison_style, draw_observed, note_series, series_style
from .panels import CurvePanel, Series
from .ruler import Ruler
from .text import GREY, PALE

_HISTOGRAM_HEIGHT = 0.11
_FEW_POINTS = 12
# A curve of more days is drawn faintly, under an average over a hundredth of its view.
_READABLE_DAYS, _WINDOWS = 1_100, 100
_UNPLACED = ("missing", "▼ -inf", "▲ inf")


def draw_curves(ax: Axes, panel: CurvePanel, style: Style, first_series: int) -> Drawn:
    canvas, drawn, shown = Canvas.of(ax), Drawn(), panel.scale.shown
    ruler = Ruler(
        panel.grid, style.trim, canvas.unit, ax.get_xscale(), not canvas.n_series
    )
    if not canvas.n_series:
        drawn.bars = _background(ax, ruler, style)
    dress_effect_axis(ax, "y", panel.scale)
    canvas.unit = ruler.unit
    canvas.view = min(canvas.view[0], ruler.view[0]), max(canvas.view[1], ruler.view[1])
    window = _window(ruler)
    if window and not canvas.n_series:
        note = f"line: {window:.0f}-day average"
        ax.text(
            0.99,
            0.99,
            note,
            transform=ax.transAxes,
            ha="right",
            va="top",
            color=GREY,
            fontsize="x-small",
        )
    for number, series in enumerate(panel.series, first_series):
        marker = "o" if len(ruler.x) <= _FEW_POINTS else ""
        look = series_style(number, series, style, marker=marker, markersize=3.5)
        _draw_series(ax, ruler.x, series, look, style, shown, drawn, window)
        for kind, (value, *ends) in series.unplaced.items():
            strip = _missing_strip(ax, canvas, kind, panel)
            drawn.missing += strip.plot(
                0, shown(value), "Dv^"[kind], color=look["color"], markersize=5
            )
            strip.plot([0] * len(ends), shown(ends), color=look["color"], linewidth=1.2)
        if series.observed:
            x = np.interp(series.observed.positions, range(len(ruler.x)), ruler.x)
            drawn.comparisons += draw_observed(ax, x, series.observed, look, shown)
            is_seen = (x >= canvas.view[0]) & (x <= canvas.view[1])
            canvas.include(values[..., is_seen] for values in series.observed[1:])
        note_series(canvas, panel, series, look, _band_key(look, style))
        canvas.include(_within(canvas.view, ruler.x, series))
    _frame(ax, canvas, ruler)
    return drawn


def _background(ax: Axes, ruler: Ruler, style: Style) -> Any:
    quiet_frame(ax)
    ruler.dress(ax, "x")
    heights, edges = ruler.histogram()
    # The root keeps thin stretches visible beside a very common value.
    look = merged({"color": PALE, "linewidth": 0, "zorder": 0.5}, style.bar_kw, Patch)
    heights = np.sqrt(heights) * _HISTOGRAM_HEIGHT
    # `ax.stairs` would spend most of a panel's time on limits that we set ourselves.
    return ax.add_artist(
        StepPatch(heights, edges, fill=True, transform=ax.get_xaxis_transform(), **look)
    )


def _band_style(look: dict[str, Any], style: Style) -> dict[str, Any]:
    fill = {"color": look["color"], "alpha": 0.22, "linewidth": 0}
    return merged(fill, style.band_kw, PolyCollection)


def _band_key(look: dict[str, Any], style: Style) -> Patch:
    fill = _band_style(look, style)
    return Patch(
        color=fill.get("facecolor", fill["color"]), alpha=fill["alpha"], linewidth=0
    )


def _draw_series(
    ax: Axes,
    x: np.ndarray,
    series: Series,
    look: dict[str, Any],
    style: Style,
    shown: Callable[[ArrayLike], np.ndarray],
    drawn: Drawn,
    window: float,
) -> None:
    colour = look["color"]
    points = np.array([x, shown(series.values)])
    if series.gaps is not None and series.gaps.any():
        ax.plot(*points, ":", color=colour, linewidth=0.8)
        points = np.insert(points, 1 + np.flatnonzero(series.gaps), np.nan, axis=1)
    if window:
        ax.plot(*points, color=colour, linewidth=0.5, alpha=0.3)
        points = np.array([x, shown(_moving_average(x, series.values, window))])
    drawn.lines += ax.plot(*points, **look)
    if series.band is not None:
        drawn.bands.append(
            ax.fill_between(x, *shown(series.band), **_band_style(look, style))
        )
    for fold in series.folds:
        ax.plot(x, shown(fold), color=colour, alpha=0.45, linewidth=0.6)
    for name, values in series.comparisons.items():
        drawn.comparisons += ax.plot(
            x, shown(values), label=name, **comparison_style(name, look)
        )


def _window(ruler: Ruler) -> int:
    """The days to average over, in whole weeks, if there are too many to read."""
    n_days = (
        len(np.unique(ruler.x.round())) if ruler.column.values.dtype.kind == "M" else 0
    )
    return 7 * round(np.ptp(ruler.view) / 7 / _WINDOWS) * (n_days > _READABLE_DAYS)


def _moving_average(x: np.ndarray, values: np.ndarray, window: float) -> np.ndarray:
    """The mean within a centred window, which narrows at the ends."""
    is_known, half = (
        np.isfinite(values),
        np.minimum(window / 2, np.minimum(x - x[0], x[-1] - x)),
    )
    low, high = x.searchsorted(x - half), x.searchsorted(x + half, "right")
    sums, counts = (
        np.append(0, np.cumsum(own)) for own in (np.nan_to_num(values), is_known)
    )
    return (sums[high] - sums[low]) / np.where(
        is_known, counts[high] - counts[low], np.nan
    )


def _within(view: tuple[float, float], x: np.ndarray, series: Series) -> list[Any]:
    """The values that show, so that a hidden tail does not set the range."""
    at = np.append(x[(x >= view[0]) & (x <= view[1])], view)
    band = () if series.band is None else series.band
    curves = [series.values, *band, *series.folds, *series.comparisons.values()]
    return [*series.unplaced.values(), *(np.interp(at, x, curve) for curve in curves)]


def _missing_strip(ax: Axes, canvas: Canvas, kind: int, panel: CurvePanel) -> Axes:
    if canvas.side is None:
        left = 1.3 if panel.scale.outcome else 1.07
        canvas.side = side = ax.inset_axes((left, 0, 0.09, 1), sharey=ax)
        quiet_frame(side)
        side.spines["left"].set_visible(False)
        side.yaxis.set_visible(False)
        side.set(xlim=(-1, 1), xticks=[], facecolor="#F4F4F4")
        side.axhline(float(panel.scale.shown(0)), color=GREY, linewidth=0.7, zorder=1)
    names = dict.fromkeys([*canvas.side.get_xlabel().splitlines(), _UNPLACED[kind]])
    canvas.side.set_xlabel("\n".join(names), fontsize="small", labelpad=18)
    return canvas.side


def _frame(ax: Axes, canvas: Canvas, ruler: Ruler) -> None:
    ax.set_xlim(ruler.padded(canvas.view))
    if marks := ruler.mark_cuts(ax, "x", canvas.view):
        for stale in canvas.cut_marks:
            stale.remove()
        canvas.cut_marks = marks
