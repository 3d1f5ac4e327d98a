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
from .scales import check_same_scale, set_ranges
from .surfaces import colour_reach, draw_surface
from .text import GREY, PLAIN

_HEAT_MAP = "a heat map"


def draw_panels(
    axes: Sequence[Axes], panels: Sequence[Panel], style: Style, note: str = ""
) -> tuple[list[Drawn], Any]:
    """Return each panel's artists, and the shared legend if there is one."""
    placed = list(zip(axes, panels, strict=True))
    for ax, panel in placed:
        _check_free_for(ax, panel)
    curves = [(ax, panel) for ax, panel in placed if isinstance(panel, CurvePanel)]
    plain = [ax for ax, panel in curves if panel.own_legend is None]
    first_series = max((Canvas.of(ax).n_series for ax in plain), default=0)
    maps = [panel for panel in panels if isinstance(panel, SurfacePanel)]
    drawn = []
    for ax, panel in placed:
        Canvas.of(ax).kind, Canvas.of(ax).names = _kind(panel), panel.names
        if isinstance(panel, CurvePanel):
            drawn.append(_draw_effects(ax, panel, style, first_series))
        else:  # the classes and groups of one pair share their colours
            key = panel.names, panel.scale.unit
            alike = [other for other in maps if (other.names, other.scale.unit) == key]
            drawn.append(draw_surface(ax, panel, style, colour_reach(alike, style)))
    ranges = "Each panel has its own range. " * set_ranges(curves, style.shared_range)
    legend = draw_legend(plain + [ax for ax, _ in curves if ax not in plain])
    if (ranges or note) and Canvas.of(axes[0]).owns_figure:
        axes[0].figure.supxlabel(ranges + note, fontsize="small", color=GREY, **PLAIN)
    elif note:
        axes[-1].set_title(note, loc="right", fontsize="x-small", color=GREY, **PLAIN)
    for ax in axes:
        keep_inside(ax)
    return drawn, legend


def _kind(panel: Panel) -> str:
    if not isinstance(panel, CurvePanel):
        return _HEAT_MAP
    return "a categorical feature" if panel.grid.is_categorical else "a numeric feature"


def _check_free_for(ax: Axes, panel: Panel) -> None:
    there, new = Canvas.of(ax).kind, _kind(panel)
    if there is not None and (there != new or new == _HEAT_MAP):
        raise ValueError(
            f"The axes show {there}, and that and {new} do not overlay. Use other "
            "axes, or draw pairs with pair_kind='slices'."
        )
    check_same_scale(Canvas.of(ax).scale, panel.scale)


def _draw_effects(
    ax: Axes, panel: CurvePanel, style: Style, first_series: int
) -> Drawn:
    draw = draw_levels if panel.grid.is_categorical else draw_curves
    if panel.own_legend is None:
        return draw(ax, panel, style, first_series)
    drawn = draw(ax, panel, style, Canvas.of(ax).n_series)
    Canvas.of(ax).has_own_legend = True
    draw_legend([ax], panel.own_legend)
    return drawn
