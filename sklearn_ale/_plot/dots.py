"""Draw the effects of a categorical feature: one row per level, so that names read."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.container import BarContainer
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.transforms import Affine2D

from .._data.column import label_keys
from .canvas import Canvas, Drawn, Style, merged, quiet_frame
from .effect_axis import dress_effect_axis
from .legend import comparison_style, draw_observed, note_series, series_style
from .panels import CurvePanel, Grid, Observed, Series
from .text import GREY, PALE, PLAIN, percent, shorten

# A level with fewer rows than this is drawn faintly, beside its number of rows.
_FEW_ROWS = 20


def level_axis_label(grid: Grid) -> str:
    name, n_levels = shorten(grid.name, 40), len(grid.values)
    note = f" ({len(grid.shown)} commonest of {n_levels:,} levels)"
    return name + note * (n_levels > len(grid.shown))


def needs_slant(grid: Grid) -> bool:
    """Whether the levels' names are too long to stand side by side."""
    return grid.is_categorical and sum(len(str(v)) + 2 for v in grid.values[:30]) > 28


def tick_levels(axis: Any, keys: list[Any], width: int = 26, **style: Any) -> None:
    size = "small" if len(keys) <= 10 else "x-small"
    labels = [shorten(key, width) for key in keys]
    axis.set_ticks(range(len(keys)), labels, fontsize=size, **PLAIN, **style)


def draw_levels(ax: Axes, panel: CurvePanel, style: Style, first_series: int) -> Drawn:
    canvas, drawn, grid = Canvas.of(ax), Drawn(), panel.grid
    if not canvas.n_series:
        _background(ax, canvas)
    dress_effect_axis(ax, "x", panel.scale)
    n_known, shown = len(canvas.levels), np.sort(grid.shown)
    for key in label_keys(grid.values[grid.shown]):
        canvas.levels.setdefault(key, len(canvas.levels))
    y = np.array([canvas.levels[key] for key in label_keys(grid.values[shown])])
    drawn.bars = _draw_shares(
        canvas.side, grid, y[y >= n_known], shown[y >= n_known], style
    )
    for number, series in enumerate(panel.series, first_series):
        size = 5 if len(panel.series) < 4 else 3.5
        look = series_style(number, series, style, linestyle="none", markersize=size)
        _draw_series(ax, y, panel, series, look, style, drawn)
        note_series(
            canvas,
            panel,
            series,
            look,
            Line2D([], [], color=look["color"], linewidth=1.2),
        )
    spacing = min(0.25, 0.7 / max(len(canvas.dodges), 1))
    for i, dodge in enumerate(canvas.dodges):
        dodge.clear().translate(0, (i - (len(canvas.dodges) - 1) / 2) * spacing)
    tick_levels(ax.yaxis, list(canvas.levels), 22)
    _fade(ax, y[(y >= n_known) & _is_weak(grid)[shown]])
    for own in (ax, canvas.side):
        own.set_ylim(len(canvas.levels) - 0.5, -0.5)
    canvas.label(
        ax.yaxis,
        level_axis_label(grid).replace(" (", "\n(")
        if len(shown) < 30
        else level_axis_label(grid),
    )
    return drawn


def _is_weak(grid: Grid) -> np.ndarray:
    return np.asarray(grid.n_rows) < _FEW_ROWS


def _fade(ax: Axes, rows: np.ndarray) -> None:
    """Veil whatever is drawn in these rows, also by a later model."""
    for row in rows:
        ax.axhspan(
            row - 0.5, row + 0.5, color=ax.get_facecolor(), alpha=0.65, lw=0, zorder=4
        )
        ax.get_yticklabels()[row].set_color("#999999")


def _background(ax: Axes, canvas: Canvas) -> None:
    quiet_frame(ax)
    ax.grid(axis="y", color="#EEEEEE", linewidth=0.6)
    ax.set_axisbelow(True)
    ax.tick_params(left=False)
    canvas.side = ax.inset_axes((1.02, 0, 0.17, 1))
    canvas.side.set_axis_off()
    canvas.side.set_title(
        "rows", fontsize="x-small", color=GREY, loc="left", pad=2, y=1
    )


def _draw_shares(
    side: Axes, grid: Grid, y: np.ndarray, levels: np.ndarray, style: Style
) -> Any:
    shares = grid.weights[levels] / max(grid.weights.sum(), 1e-300)
    look = merged(
        {"color": PALE, "linewidth": 0, "in_layout": False}, style.bar_kw, Patch
    )
    height = look.pop("height", 0.7)
    # `barh` would take several times as long, for limits that we set ourselves.
    bars = [
        Rectangle((0, row - height / 2), share, height, **look)
        for row, share in zip(y, shares, strict=True)
    ]
    if bars:
        side.set_xlim(
            0, max(1.05 * shares.max(), side.get_xlim()[1] * bool(side.patches), 1e-9)
        )
    counts = np.asarray(grid.n_rows)[levels]
    for row, share, count in zip(y, shares, counts, strict=True):
        words = f"only {count:.0f}" if count < _FEW_ROWS else percent(share)
        text = side.text(0.05, row, words, size="x-small", **PLAIN)
        text.set(
            va="center_baseline", color="#444444", in_layout=bool(count < _FEW_ROWS)
        )
        text.set_transform(side.get_yaxis_transform())
    for bar in bars:
        side.add_artist(bar)
    return BarContainer(bars)


def _draw_series(
    ax: Axes,
    y: np.ndarray,
    panel: CurvePanel,
    series: Series,
    look: dict[str, Any],
    style: Style,
    drawn: Drawn,
) -> None:
    canvas, colour, levels = Canvas.of(ax), look["color"], np.sort(panel.grid.shown)

    def lane() -> Any:
        """A transform that is shifted later, once all who share the row are known."""
        canvas.dodges.append(Affine2D())
        return canvas.dodges[-1] + ax.transData

    def shown(values: np.ndarray) -> np.ndarray:
        canvas.include([values[..., levels]])
        return panel.scale.shown(values[..., levels])

    transform = lane() if panel.scale.has_zero else ax.transData
    drawn.lines += ax.plot(shown(series.values), y, transform=transform, **look)
    if series.band is not None:
        bar = merged({"color": colour, "linewidth": 1.2}, style.band_kw, LineCollection)
        ends = np.stack([shown(series.band).T, np.column_stack([y, y])], axis=-1)
        bars = LineCollection(list(ends), transform=transform, **bar)
        drawn.bands.append(ax.add_collection(bars, autolim=False))
    for fold in series.folds:
        ax.plot(shown(fold), y, "|", c=colour, alpha=0.45, ms=5, transform=transform)
    for name, values in series.comparisons.items():
        own = comparison_style(name, look)
        drawn.comparisons += ax.plot(
            shown(values), y, label=name, transform=lane(), **own
        )
    if series.observed:
        at = series.observed.positions.round().astype(int)
        seen = Observed(
            *(values[..., np.isin(at, levels)] for values in series.observed)
        )
        rows = y[levels.searchsorted(at[np.isin(at, levels)])]
        drawn.comparisons += draw_observed(
            ax, rows, seen, look, panel.scale.shown, lane()
        )
        canvas.include(seen[1:])
