"""Draw a pair as a heat map whose cells have their true sizes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, ticker
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize

from .._data.column import label_keys
from .._grid.placing import interpolate
from .canvas import Canvas, Drawn, Style
from .dots import level_axis_label, needs_slant, tick_levels
from .panels import Grid, SurfacePanel
from .ruler import Ruler
from .text import GREY, PLAIN, wrapped

_EMPTY = "#C8C8C8"
# One colour per cell would hide all that happens within a few wide intervals.
_FEW_INTERVALS, _STRIPS = 8, 24


class _Side:
    """One axis of the map. Strip i spans ``edges[i:i + 2]``, and has the rows of
    `bins[i]`.

    Its value lies `fraction[i]` of the way from grid point `point[i]` to the next.
    """

    def __init__(self, grid: Grid, trim: bool) -> None:
        self.grid, self.ruler, self.fraction = grid, None, None
        if grid.is_categorical or len(grid.values) == 1:
            self.point = self.bins = grid.shown
            self.edges = np.arange(len(self.point) + 1) - 0.5
            return
        self.ruler = Ruler(grid, trim)
        x, n_bins = self.ruler.x, len(grid.values) - 1
        if grid.is_discrete:  # nothing lies between its values, so each has a cell
            self.point, halves = np.arange(n_bins + 1), np.diff(x) / 2
            self.bins = (self.point - 1).clip(0)
            first = (
                max(x[0] - halves[0], x[0] / 2)
                if self.ruler.is_log
                else x[0] - halves[0]
            )
            self.edges = np.r_[first, x[:-1] + halves, x[-1] + halves[-1]]
            return
        parts = 1 if n_bins >= _FEW_INTERVALS else _STRIPS // n_bins
        self.point, within = np.divmod(np.arange(n_bins * parts), parts)
        self.bins, self.fraction = self.point, (within + 0.5) / parts
        self.edges = np.interp(
            np.arange(n_bins * parts + 1) / parts, np.arange(n_bins + 1), x
        )

    @property
    def centres(self) -> np.ndarray:
        return self.edges[:-1] / 2 + self.edges[1:] / 2

    def dress(self, ax: Axes, which: str) -> None:
        axis, set_limits = getattr(ax, f"{which}axis"), getattr(ax, f"set_{which}lim")
        if self.ruler is not None:
            self.ruler.dress(ax, which)
            is_whole = np.equal(self.ruler.view, self.ruler.x[[0, -1]])
            set_limits(np.where(is_whole, self.edges[[0, -1]], self.ruler.view))
            if (
                self.grid.is_discrete
                and len(self.point) < 5
                and self.grid.values.dtype.kind in "iuf"
            ):
                axis.set_ticks(self.ruler.x)
            self.ruler.mark_cuts(ax, which, self.ruler.view)
            return
        keys = label_keys(self.grid.values[self.point])
        if which == "x" and needs_slant(self.grid):
            angle = 45 if len(keys) <= 12 else 90
            slant = {"ha": "right", "va": "center", "rotation_mode": "anchor"}
            tick_levels(axis, keys, 16, rotation=angle, **slant)
        else:
            tick_levels(axis, keys)
        Canvas.of(ax).label(axis, level_axis_label(self.grid))
        set_limits(self.edges[[0, -1] if which == "x" else [-1, 0]])


def _cells(
    panel: SurfacePanel, style: Style
) -> tuple[_Side, _Side, np.ndarray, np.ndarray]:
    """The two sides, and each cell's colour value and whether it is empty, y first."""
    x, y = (_Side(grid, style.trim) for grid in panel.grids)
    colours = _at_strips(panel.values, x, y)
    has_no_rows = (panel.counts[np.ix_(x.bins, y.bins)] == 0).T
    if panel.weights is not None:  # the first two values of a number share a bin
        has_no_rows |= _at_strips(panel.weights, x, y) <= 0
    return x, y, colours, has_no_rows | np.isnan(colours)


def _at_strips(values: np.ndarray, x: _Side, y: _Side) -> np.ndarray:
    return interpolate(values[None], [x, y], cross=True)[0].T


def colour_reach(panels: Sequence[SurfacePanel], style: Style) -> float:
    """The end of a colour scale for the occupied cells. Rounding stays white."""
    cells = (_cells(panel, style)[2:] for panel in panels)
    reach = max(abs(colours[~is_empty]).max(initial=0) for colours, is_empty in cells)
    rounding = max(panel.scale.rounding for panel in panels)
    return reach if reach > rounding else 100 * rounding or 1.0


def draw_surface(ax: Axes, panel: SurfacePanel, style: Style, reach: float) -> Drawn:
    x, y, colours, is_empty = _cells(panel, style)
    hidden = np.isnan(colours) if style.show_empty else is_empty

    look: dict[str, Any] = {"cmap": colormaps["RdBu_r"], "rasterized": True}
    look.update(style.heatmap_kw or {})
    if not {"norm", "vmin", "vmax"} & look.keys():
        look["norm"] = Normalize(-reach, reach)
    shown = np.ma.array(colours, mask=hidden)
    drawn = Drawn(heatmap=(mesh := ax.pcolormesh(x.edges, y.edges, shown, **look)))
    drawn.contours = _draw_contours(ax, x, y, panel.values, mesh.norm, style)
    title = "; ".join([panel.title, *_cover_empty(ax, x, y, hidden)])
    lines = [title, *_dot_unsure(ax, x, y, panel, hidden)]
    ax.set_title(
        "\n".join(wrapped(line, 42) for line in lines), fontsize="small", y=1, **PLAIN
    )
    ax.tick_params(labelsize="small", color=GREY)
    ax.grid(False)
    x.dress(ax, "x")
    y.dress(ax, "y")
    drawn.colorbar = ax.figure.colorbar(mesh, cax=ax.inset_axes((1.03, 0, 0.045, 1)))
    drawn.colorbar.set_label(wrapped(panel.scale.label, 32), fontsize="small", **PLAIN)
    if panel.scale.as_ratio:
        drawn.colorbar.ax.yaxis.set_major_formatter(_as_factor)
    drawn.colorbar.ax.tick_params(labelsize="small", color=GREY)
    drawn.colorbar.outline.set_visible(False)
    return drawn


def _as_factor(value: float, position: Any) -> str:
    return f"\N{MULTIPLICATION SIGN}{np.exp(value):.3g}"


def _cover_empty(ax: Axes, x: _Side, y: _Side, hidden: np.ndarray) -> list[str]:
    """Paint on top, to cover the contours too. Return the note that explains it."""
    if not hidden.any():
        return []
    cover = np.ma.array(np.zeros(hidden.shape), mask=~hidden)
    grey = ListedColormap([_EMPTY])
    ax.pcolormesh(x.edges, y.edges, cover, cmap=grey, zorder=2.5, rasterized=True)
    return ["grey:\N{NO-BREAK SPACE}no\N{NO-BREAK SPACE}rows"]


def _dot_unsure(
    ax: Axes, x: _Side, y: _Side, panel: SurfacePanel, hidden: np.ndarray
) -> list[str]:
    if panel.includes_zero is None or panel.band_label is None:
        return []
    is_unsure = _at_strips(1.0 * panel.includes_zero, x, y) > 0.5
    rows, columns = np.nonzero(is_unsure & ~hidden)
    ax.scatter(
        x.centres[columns], y.centres[rows], s=2.5, color=GREY, linewidths=0, zorder=3
    )
    return [f"dots: zero is within the {panel.band_label}"]


def _draw_contours(
    ax: Axes, x: _Side, y: _Side, values: np.ndarray, norm: Any, style: Style
) -> Any:
    """Contours need two numeric axes, since nothing lies between levels."""
    finite = values[np.isfinite(values)]
    if x.ruler is None or y.ruler is None or not len(finite):
        return None
    if any(s.grid.is_discrete and len(s.point) < _FEW_INTERVALS for s in (x, y)):
        return None
    levels = np.asarray(ticker.MaxNLocator(6).tick_values(norm.vmin, norm.vmax))
    levels = levels[(levels > finite.min()) & (levels < finite.max()) & (levels != 0)]
    if not len(levels):
        return None
    look: dict[str, Any] = {"levels": levels, "colors": "#333333", "linewidths": 0.5}
    look.update(style.contour_kw or {})
    if "cmap" in look:
        del look["colors"]
    return ax.contour(x.ruler.x, y.ruler.x, values.T, **look)
