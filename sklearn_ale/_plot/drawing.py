"""Draw panels on their axes, then give them one range and one legend."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from .canvas import Canvas, Drawn, Style
from .curves import draw_curves
from .dots import draw_levels
from .layout import keep_inside
from .legend import draw_legend
from .panels import CurvePanel, Panel, SurfacePanel
from .surfaces import colour_reach, draw_surface
from .text import PLAIN

_HEAT_MAP = "a heat map"


def draw_panels(
    axes: Sequence[Axes], panels: Sequence[Panel], style: Style
) -> tuple[list[Drawn], Any]:
    """Return each panel's artists, and the shared legend if there is one."""
    placed = list(zip(axes, panels, strict=True))
    for ax, panel in placed:
        _check_free_for(ax, panel)
    curves = [(ax, panel) for ax, panel in placed if isinstance(panel, CurvePanel)]
    plain = [ax for ax, panel in curves if panel.slices_of is None]
    first_series = max((Canvas.of(ax).n_series for ax in plain), default=0)
    maps = [panel for panel in panels if isinstance(panel, SurfacePanel)]
    drawn = []
    for ax, panel in placed:
        Canvas.of(ax).kind = _kind(panel)
        if isinstance(panel, CurvePanel):
            drawn.append(_draw_effects(ax, panel, style, first_series))
        else:  # the classes and groups of one pair share their colours
            alike = [other for other in maps if _names(other) == _names(panel)]
            drawn.append(draw_surface(ax, panel, style, colour_reach(alike, style)))
    if curves:
        _share_effect_range(curves)
    for ax in axes:
        keep_inside(ax)
    return drawn, draw_legend(plain)


def _kind(panel: Panel) -> str:
    if not isinstance(panel, CurvePanel):
        return _HEAT_MAP
    return "a categorical feature" if panel.grid.is_categorical else "a numeric feature"


def _check_free_for(ax: Axes, panel: Panel) -> None:
    there, new = Canvas.of(ax).kind, _kind(panel)
    if there is not None and (there != new or new == _HEAT_MAP):
        raise ValueError(
            f"The axes show {there}, and that and {new} do not overlay. Use other "
            "axes, list the same features in the same order, or draw pairs with "
            "pair_kind='slices'."
        )


def _names(panel: SurfacePanel) -> list[str]:
    return [grid.name for grid in panel.grids]


def _draw_effects(
    ax: Axes, panel: CurvePanel, style: Style, first_series: int
) -> Drawn:
    draw = draw_levels if panel.grid.is_categorical else draw_curves
    if panel.slices_of is None:
        return draw(ax, panel, style, first_series)
    drawn = draw(ax, panel, style, Canvas.of(ax).n_series)
    ax.set_title(panel.title, fontsize="small", **PLAIN)
    draw_legend([ax], panel.slices_of)
    return drawn


def _share_effect_range(curves: Sequence[tuple[Axes, CurvePanel]]) -> None:
    ranges = [Canvas.of(ax).effect_range for ax, _ in curves]
    low, high = min(low for low, _ in ranges), max(high for _, high in ranges)
    rounding = max(panel.rounding for _, panel in curves)
    if high - low <= rounding:  # a flat line, not magnified noise
        high = 100 * rounding or 1.0
        low = -high
    span = high - low
    for ax, panel in curves:
        if panel.grid.is_categorical:
            ax.set_xlim(low - 0.06 * span, high + 0.06 * span)
        else:  # with room for the histogram below
            ax.set_ylim(low - 0.17 * span, high + 0.06 * span)
