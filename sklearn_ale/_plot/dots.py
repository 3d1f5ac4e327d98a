"""Draw the effects of a categorical feature: one row per level, so that names read."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2D

from .._data.column import label_keys
from .canvas import Canvas, Drawn, Style, merged, quiet_frame
from .legend import comparison_style, note_series, series_style
from .panels import CurvePanel, Grid, Series
from .text import GREY, PALE, PLAIN, percent, shorten

MAX_SHOWN = 60


def shown_levels(grid: Grid) -> np.ndarray:
    """The commonest levels, in the grid's order."""
    return np.sort(np.argsort(-grid.weights, kind="stable")[:MAX_SHOWN])


def level_axis_label(grid: Grid) -> str:
    name, n_levels = shorten(grid.name, 40), len(grid.values)
    note = f" ({MAX_SHOWN} commonest of {n_levels:,} levels)"
    return name + note * (n_levels > MAX_SHOWN)


def needs_slant(grid: Grid) -> bool:
    """Whether the levels' names are too long to stand side by side."""
    return grid.is_categorical and sum(len(str(v)) + 2 for v in grid.values[:30]) > 28


def tick_levels(axis: Any, keys: list[Any], width: int = 26, **style: Any) -> None:
    size = "small" if len(keys) <= 10 else "x-small"
    labels = [shorten(key, width) for key in keys]
    axis.set_ticks(range(len(keys)), labels, fontsize=size, **PLAIN, **style)


def draw_levels(ax: Axes, panel: CurvePanel, style: Style, first_series: int) -> Drawn:
    canvas, drawn, shown = Canvas.of(ax), Drawn(), shown_levels(panel.grid)
    if not canvas.n_series:
        _background(ax, canvas)
    n_known = len(canvas.levels)
    keys = label_keys(panel.grid.values[shown])
    y = np.array([canvas.levels.setdefault(key, len(canvas.levels)) for key in keys])
    shares = panel.grid.weights[shown] / max(panel.grid.weights.sum(), 1e-300)
    drawn.bars = _draw_shares(canvas.side, y[y >= n_known], shares[y >= n_known], style)
    for number, series in enumerate(panel.series, first_series):
        size = 5 if len(panel.series) < 4 else 3.5
        look = series_style(number, series, style, linestyle="none", markersize=size)
        _draw_series(ax, y, shown, series, look, style, drawn)
        band = Line2D([], [], color=GREY, linewidth=1.2)
        note_series(canvas, panel, series, look, band)
    spacing = min(0.25, 0.7 / len(canvas.dodges))
    for i, dodge in enumerate(canvas.dodges):
        dodge.clear().translate(0, (i - (len(canvas.dodges) - 1) / 2) * spacing)
    tick_levels(ax.yaxis, list(canvas.levels))
    for own in (ax, canvas.side):
        own.set_ylim(len(canvas.levels) - 0.5, -0.5)
    ax.set_ylabel(level_axis_label(panel.grid), **PLAIN)
    ax.set_xlabel(canvas.effect_label(panel.scale), fontsize="small", **PLAIN)
    return drawn


def _background(ax: Axes, canvas: Canvas) -> None:
    quiet_frame(ax)
    ax.axvline(0, color=GREY, linewidth=0.7, zorder=1)
    ax.grid(axis="y", color="#EEEEEE", linewidth=0.6)
    ax.set_axisbelow(True)
    ax.tick_params(left=False)
    canvas.side = ax.inset_axes((1.02, 0, 0.17, 1))
    canvas.side.set(xticks=[], yticks=[], frame_on=False)
    canvas.side.set_title("rows", fontsize="x-small", color=GREY, loc="left", pad=2)


def _draw_shares(side: Axes, y: np.ndarray, shares: np.ndarray, style: Style) -> Any:
    look = merged({"color": PALE, "height": 0.7}, style.bar_kw, Patch)
    bars = side.barh(y, shares, **look)
    for row, share in zip(y, shares, strict=True):
        text = side.text(0.05, row, percent(share), size="x-small", **PLAIN)
        text.set(va="center_baseline", color="#444444", in_layout=False)
        text.set_transform(side.get_yaxis_transform())
    return bars


def _draw_series(
    ax: Axes,
    y: np.ndarray,
    shown: np.ndarray,
    series: Series,
    look: dict[str, Any],
    style: Style,
    drawn: Drawn,
) -> None:
    canvas, colour = Canvas.of(ax), look["color"]

    def lane() -> Any:
        """A transform that is shifted later, once all who share the row are known."""
        canvas.dodges.append(Affine2D())
        return canvas.dodges[-1] + ax.transData

    transform = lane()
    drawn.lines += ax.plot(series.values[shown], y, transform=transform, **look)
    if series.band is not None:
        bar = merged({"color": colour, "linewidth": 1.2}, style.band_kw, LineCollection)
        ends = np.stack([series.band[:, shown].T, np.column_stack([y, y])], axis=-1)
        bars = LineCollection(list(ends), transform=transform, **bar)
        drawn.bands.append(ax.add_collection(bars, autolim=False))
        canvas.include(series.band[:, shown])
    for fold in series.folds:
        ax.plot(fold[shown], y, "|", c=colour, alpha=0.45, ms=5, transform=transform)
    for name, values in series.comparisons.items():
        own = comparison_style(name, look)
        drawn.comparisons += ax.plot(
            values[shown], y, label=name, transform=lane(), **own
        )
    canvas.include(
        v[shown] for v in (series.values, *series.folds, *series.comparisons.values())
    )
