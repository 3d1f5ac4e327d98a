"""Draw panels on their axes, then give them one range and one legend."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from .canvas import Canvas, Drawn, Style
from .curves import draw_curves
from .dots import draw_levels
from .effect_axis import check_same_scale, set_ranges
from .layout import keep_inside
from .legend import draw_legend
from .panels import CurvePanel, Panel, Stack, SurfacePanel
from .surfaces import colour_reach, draw_surface
from .text import GREY, PLAIN

_HEAT_MAP = "a heat map"


def draw_panels(
    axes: Sequence[Axes], stacks: Sequence[Stack], style: Style, note: str = ""
) -> tuple[list[Drawn], Legend | None]:
    """Return the artists on each axes, and the shared legend if there is one."""
    placed = [
        (model, ax, panel)
        for ax, stack in zip(axes, stacks, strict=True)
        for model, panel in stack.items()
    ]
    for _, ax, panel in placed:
        _check_free_for(ax, panel)
    curves = [(ax, panel) for _, ax, panel in placed if isinstance(panel, CurvePanel)]
    plain = list(dict.fromkeys(ax for ax, panel in curves if panel.own_legend is None))
    maps = [panel for _, _, panel in placed if isinstance(panel, SurfacePanel)]
    # Each model keeps its colours on all axes, whichever features it lacks.
    n_series = max((Canvas.of(ax).n_series for ax in plain), default=0)
    drawn = {ax: Drawn() for ax in axes}
    for _, of_model in groupby(sorted(placed, key=itemgetter(0)), itemgetter(0)):
        first_series = n_series
        for _, ax, panel in of_model:
            Canvas.of(ax).kind, Canvas.of(ax).names = _kind(panel), panel.names
            if isinstance(panel, CurvePanel):
                drawn[ax].add(_draw_effects(ax, panel, style, first_series))
                n_series = max(
                    n_series, first_series + len(panel.series) * (ax in plain)
                )
            else:  # the classes, groups and models of one pair share their colours
                key = panel.names, panel.scale.unit
                alike = [
                    other for other in maps if (other.names, other.scale.unit) == key
                ]
                drawn[ax] = draw_surface(ax, panel, style, colour_reach(alike, style))
    ranges = "Each panel has its own range. " * set_ranges(curves, style.shared_range)
    legend = draw_legend(plain + [ax for ax, _ in curves if ax not in plain])
    if Canvas.of(axes[0]).owns_figure:
        _write_below(axes[0], ranges + note, legend)
    elif note:
        axes[-1].set_title(note, loc="right", fontsize="x-small", color=GREY, **PLAIN)
    for ax in axes:
        keep_inside(ax)
    return list(drawn.values()), legend


def _write_below(ax: Axes, note: str, legend: Legend | None) -> None:
    """matplotlib has one place below the panels, so a note heads any legend there."""
    figure = cast(Figure, ax.figure)
    note = note or figure.get_supxlabel()
    if legend is not None:
        legend.set_title(note)
        legend.get_title().set(fontsize="small", color=GREY, **PLAIN)
        note = ""
        # The figure grows with its legend, so that the panels keep their height.
        room, canvas = legend.get_window_extent().height / figure.dpi, Canvas.of(ax)
        figure.set_figheight(figure.get_figheight() + room - canvas.legend_room)
        canvas.legend_room = room
    if note or figure.get_supxlabel():
        figure.supxlabel(note, fontsize="small", color=GREY, **PLAIN)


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
