"""Draw a pair as a heat map whose cells have their true sizes."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, ticker
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize

from .._data.column import label_keys
from .._grid.placing import interpolate
from .canvas import Drawn, Style
from .dots import level_axis_label, needs_slant, shown_levels, tick_levels
from .panels import Grid, SurfacePanel
from .ruler import Ruler
from .text import GREY, PLAIN

_EMPTY = "#C8C8C8"
# One colour per cell would hide all that happens within a few wide intervals.
_FEW_INTERVALS, _STRIPS = 8, 24


class _Side:
    """One axis of the map. Strip i spans ``edges[i:i + 2]`` within bin `point[i]`.

    Its value lies `fraction[i]` of the way from that grid point to the next.
    """

    def __init__(self, grid: Grid, trim: bool) -> None:
        self.grid, self.ruler = grid, None
        if grid.is_categorical or len(grid.values) == 1:
            self.point, self.fraction = shown_levels(grid), None
            self.edges = np.arange(len(self.point) + 1) - 0.5
            return
        self.ruler = Ruler(grid, trim)
        n_bins = len(grid.values) - 1
        parts = 1 if n_bins >= _FEW_INTERVALS else _STRIPS // n_bins
        self.point, within = np.divmod(np.arange(n_bins * parts), parts)
        self.fraction = (within + 0.5) / parts
        self.edges = np.interp(
            np.arange(n_bins * parts + 1) / parts, np.arange(n_bins + 1), self.ruler.x
        )

    @property
    def centres(self) -> np.ndarray:
        return self.edges[:-1] / 2 + self.edges[1:] / 2

    def dress(self, ax: Axes, which: str) -> None:
        axis, set_limits = getattr(ax, f"{which}axis"), getattr(ax, f"set_{which}lim")
        if self.ruler is not None:
            self.ruler.dress(ax, which)
            set_limits(self.ruler.view)
            self.ruler.mark_cuts(ax, which, self.ruler.view)
            return
        keys = label_keys(self.grid.values[self.point])
        if which == "x" and needs_slant(self.grid):
            angle = 45 if len(keys) <= 12 else 90
            slant = {"ha": "right", "va": "center", "rotation_mode": "anchor"}
            tick_levels(axis, keys, 16, rotation=angle, **slant)
        else:
            tick_levels(axis, keys)
        axis.set_label_text(level_axis_label(self.grid), **PLAIN)
        set_limits(self.edges[[0, -1] if which == "x" else [-1, 0]])


def _cells(
    panel: SurfacePanel, style: Style
) -> tuple[_Side, _Side, np.ndarray, np.ndarray]:
    """The two sides, and each cell's colour value and whether it is empty, y first."""
    x, y = (_Side(grid, style.trim) for grid in panel.grids)
    colours = _at_strips(panel.values, x, y)
    has_no_rows = (panel.counts[np.ix_(x.point, y.point)] == 0).T
    return x, y, colours, has_no_rows | np.isnan(colours)


def _at_strips(values: np.ndarray, x: _Side, y: _Side) -> np.ndarray:
    return interpolate(values[None], [x, y], cross=True)[0].T


def colour_reach(panels: Sequence[SurfacePanel], style: Style) -> float:
    """The end of a colour scale for the occupied cells. Rounding stays white."""
    cells = (_cells(panel, style)[2:] for panel in panels)
    reach = max(abs(colours[~is_empty]).max(initial=0) for colours, is_empty in cells)
    rounding = max(panel.rounding for panel in panels)
    return reach if reach > rounding else 100 * rounding or 1.0


def draw_surface(ax: Axes, panel: SurfacePanel, style: Style, reach: float) -> Drawn:
    x, y, colours, is_empty = _cells(panel, style)
    hidden = np.isnan(colours) if style.show_empty else is_empty

    look: dict[str, Any] = {"cmap": colormaps["RdBu_r"], "rasterized": True}
    look.update(style.heatmap_kw or {})
    if not {"norm", "vmin", "vmax"} & look.keys():
        look["norm"] = Normalize(-reach, reach)
    shown = np.ma.array(colours, mask=hidden)
    drawn = Drawn(heatmap=ax.pcolormesh(x.edges, y.edges, shown, **look))
    drawn.contours = _draw_contours(ax, x, y, panel.values, drawn.heatmap.norm, style)
    title = "; ".join([panel.title, *_cover_empty(ax, x, y, hidden)])
    lines = [*textwrap.wrap(title, 38), *_dot_unsure(ax, x, y, panel, hidden)]
    ax.set_title("\n".join(lines), fontsize="small", **PLAIN)
    ax.tick_params(labelsize="small", color=GREY)
    ax.grid(False)
    x.dress(ax, "x")
    y.dress(ax, "y")
    drawn.colorbar = ax.figure.colorbar(
        drawn.heatmap, cax=ax.inset_axes((1.03, 0, 0.045, 1))
    )
    drawn.colorbar.set_label(panel.label, fontsize="small", **PLAIN)
    drawn.colorbar.ax.tick_params(labelsize="small", color=GREY)
    drawn.colorbar.outline.set_visible(False)
    return drawn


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
    return f"dots: zero is within the {panel.band_label}".replace(
        "band: ", "band:\n"
    ).splitlines()


def _draw_contours(
    ax: Axes, x: _Side, y: _Side, values: np.ndarray, norm: Any, style: Style
) -> Any:
    """Contours need two numeric axes, since nothing lies between levels."""
    finite = values[np.isfinite(values)]
    if x.ruler is None or y.ruler is None or not len(finite):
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
