"""Draw the effects of a numeric feature as curves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from .canvas import Canvas, Drawn, Style, merged, quiet_frame
from .legend import comparison_style, note_series, series_style
from .panels import CurvePanel, Series
from .ruler import Ruler
from .text import GREY, PALE, PLAIN

_HISTOGRAM_HEIGHT = 0.11
_FEW_POINTS = 12
_UNPLACED = ("missing", "▼ -inf", "▲ inf")


def draw_curves(ax: Axes, panel: CurvePanel, style: Style, first_series: int) -> Drawn:
    canvas, drawn = Canvas.of(ax), Drawn()
    ruler = Ruler(panel.grid, style.trim, canvas.unit)
    if not canvas.n_series:
        drawn.bars = _background(ax, ruler, style)
    canvas.unit = ruler.unit
    canvas.view = min(canvas.view[0], ruler.view[0]), max(canvas.view[1], ruler.view[1])
    for number, series in enumerate(panel.series, first_series):
        marker = "o" if len(ruler.x) <= _FEW_POINTS else ""
        look = series_style(number, series, style, marker=marker, markersize=3.5)
        _draw_series(ax, ruler.x, series, look, style, drawn)
        for kind, value in series.unplaced.items():
            drawn.missing += _missing_strip(ax, canvas, kind).plot(
                0, value, "Dv^"[kind], color=look["color"], markersize=5
            )
        band = Patch(color=GREY, alpha=0.25, linewidth=0)
        note_series(canvas, panel, series, look, band)
        canvas.include(_within(canvas.view, ruler.x, series))
    _frame(ax, canvas, ruler)
    ax.set_ylabel(canvas.effect_label(panel.scale), fontsize="small", **PLAIN)
    return drawn


def _background(ax: Axes, ruler: Ruler, style: Style) -> Any:
    quiet_frame(ax)
    ruler.dress(ax, "x")
    ax.axhline(0, color=GREY, linewidth=0.7, zorder=1)
    heights, edges = ruler.histogram()
    # The root keeps thin stretches visible beside a very common value.
    look = merged({"color": PALE, "linewidth": 0, "zorder": 0.5}, style.bar_kw, Patch)
    heights = np.sqrt(heights) * _HISTOGRAM_HEIGHT
    return ax.stairs(
        heights, edges, fill=True, transform=ax.get_xaxis_transform(), **look
    )


def _draw_series(
    ax: Axes,
    x: np.ndarray,
    series: Series,
    look: dict[str, Any],
    style: Style,
    drawn: Drawn,
) -> None:
    colour = look["color"]
    points = np.array([x, series.values])
    if series.gaps is not None and series.gaps.any():
        ax.plot(*points, ":", color=colour, linewidth=0.8)
        points = np.insert(points, 1 + np.flatnonzero(series.gaps), np.nan, axis=1)
    drawn.lines += ax.plot(*points, **look)
    if series.band is not None:
        fill = {"color": colour, "alpha": 0.22, "linewidth": 0}
        fill = merged(fill, style.band_kw, PolyCollection)
        drawn.bands.append(ax.fill_between(x, *series.band, **fill))
    for fold in series.folds:
        ax.plot(x, fold, color=colour, alpha=0.45, linewidth=0.6)
    for name, values in series.comparisons.items():
        drawn.comparisons += ax.plot(
            x, values, label=name, **comparison_style(name, look)
        )


def _within(view: tuple[float, float], x: np.ndarray, series: Series) -> list[Any]:
    """The values that show, so that a hidden tail does not set the range."""
    at = np.append(x[(x >= view[0]) & (x <= view[1])], view)
    band = () if series.band is None else series.band
    curves = [series.values, *band, *series.folds, *series.comparisons.values()]
    return [
        0,
        *series.unplaced.values(),
        *(np.interp(at, x, curve) for curve in curves),
    ]


def _missing_strip(ax: Axes, canvas: Canvas, kind: int) -> Axes:
    if canvas.side is None:
        canvas.side = side = ax.inset_axes((1.07, 0, 0.09, 1), sharey=ax)
        quiet_frame(side)
        side.spines["left"].set_visible(False)
        side.tick_params(left=False, labelleft=False)
        side.set(xlim=(-1, 1), xticks=[], facecolor="#F4F4F4")
        side.axhline(0, color=GREY, linewidth=0.7, zorder=1)
    names = dict.fromkeys([*canvas.side.get_xlabel().splitlines(), _UNPLACED[kind]])
    canvas.side.set_xlabel("\n".join(names), fontsize="small", labelpad=18)
    return canvas.side


def _frame(ax: Axes, canvas: Canvas, ruler: Ruler) -> None:
    ax.set_xlim(ruler.padded(canvas.view))
    if marks := ruler.mark_cuts(ax, "x", canvas.view):
        for stale in canvas.cut_marks:
            stale.remove()
        canvas.cut_marks = marks
