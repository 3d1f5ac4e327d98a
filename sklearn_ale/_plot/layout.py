"""Find or make the axes for some panels."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from .canvas import Canvas
from .dots import needs_slant
from .panels import CurvePanel, Panel, given_axes, too_few_or_many

# Inches
_PANEL_WIDTH, _PANEL_HEIGHT, _LONE_PANEL = 4.1, 2.8, (5.6, 3.7)
_LABEL_ROOM = (0.45, 0.0, 0.2)  # left of a subplot, right and above
_LEVEL_HEIGHT, _PANEL_MARGIN, _PAD = 0.115, 0.6, 0.08


def shown_names(ax: Any) -> list[tuple[str, ...]]:
    """The features of the curves that `ax` already shows."""
    if ax is None:
        return []
    axes = given_axes(ax) or (
        [] if np.iterable(ax) else Canvas.of(ax).inner_axes or [ax]
    )
    return [names for own in axes if len(names := Canvas.of(own).names) == 1]


def matched(axes: Sequence[Axes], panels: Sequence[Panel]) -> list[Axes]:
    """The axes for each panel: those that show its feature, else the next free ones."""
    there = [Canvas.of(ax).names for ax in axes]
    if not set(there) & {panel.names for panel in panels}:
        if len(axes) != len(panels):
            raise too_few_or_many(len(axes), len(panels))
        return list(axes)
    free, found = dict(enumerate(there)), []
    for panel in panels:
        at = next(
            (i for wanted in (panel.names, ()) for i in free if free[i] == wanted), None
        )
        if at is None:
            raise ValueError(
                f"The axes have no panel for {panel.names[0]!r}. Draw the features "
                "that they show, or leave `features` out."
            )
        found.append(axes[at])
        del free[at]
    return found


def panel_axes(panels: Sequence[Panel], ax: Any, n_cols: int) -> np.ndarray:
    """An array of axes in reading order, padded with None."""
    if np.iterable(ax):
        return np.asarray(ax, dtype=object)
    if ax is not None and Canvas.of(ax).inner_axes:
        n_cols = min(n_cols, len(Canvas.of(ax).inner_axes))
        return _padded(Canvas.of(ax).inner_axes, n_cols)
    n_cols = min(n_cols, len(panels))
    if ax is None:
        from matplotlib import pyplot as plt

        axes = new_axes(plt.figure, panels, n_cols)
    elif len(panels) == 1:
        axes = [ax]
    else:
        axes = _within(ax, panels, n_cols)
    return _padded(axes, n_cols)


def _padded(axes: Sequence[Axes], n_cols: int) -> np.ndarray:
    padded = np.full(ceil(len(axes) / n_cols) * n_cols, None, dtype=object)
    padded[: len(axes)] = axes
    return padded.reshape(-1, n_cols)


def keep_inside(ax: Axes) -> None:
    """Without a layout engine, shrink the axes so that labels spare its neighbours."""
    figure: Any = ax.figure
    outer = ax.get_tightbbox() if figure.get_layout_engine() is None else None
    spec = ax.get_subplotspec()
    if outer is None or spec is None:
        return
    outer, now = outer.transformed(figure.transSubfigure.inverted()), ax.get_position()
    cell, inch = spec.get_position(figure), figure.dpi / figure.bbox.width
    left = now.x0 + max(cell.x0 - _LABEL_ROOM[0] * inch - outer.x0, 0)
    right = now.x1 - max(outer.x1 - cell.x1 - _LABEL_ROOM[1] * inch, 0)
    top = now.y1 - max(
        outer.y1 - cell.y1 - _LABEL_ROOM[2] * figure.dpi / figure.bbox.height, 0
    )
    if right - left > cell.width / 5 and top - now.y0 > cell.height / 3:
        ax.set_position((left, now.y0, right - left, top - now.y0))
        ax.set_in_layout(True)  # which set_position has switched off


def new_axes(
    make_figure: Callable[..., Figure], panels: Sequence[Panel], n_cols: int
) -> list[Axes]:
    n_rows, cells = _pack(panels, n_cols)
    legends = max(map(_legend_height, panels))
    width, height = _PANEL_WIDTH * n_cols, _PANEL_HEIGHT * n_rows + 0.1
    if n_rows == 1:
        width, height = _LONE_PANEL if len(panels) == 1 else (width, height + 0.2)
        height = max(height, 1.15 * max(map(_height, panels)))
    layout = ConstrainedLayoutEngine(w_pad=_PAD, h_pad=_PAD, wspace=0, hspace=0)
    figure = make_figure(figsize=(width, height + legends * n_rows), layout=layout)
    grid = figure.add_gridspec(n_rows, n_cols)
    axes = [figure.add_subplot(grid[cell]) for cell in cells]
    for ax in axes:
        Canvas.of(ax).owns_figure = True
    return axes


def _legend_height(panel: Panel) -> float:
    if isinstance(panel, CurvePanel) and panel.own_legend is not None:
        return 0.16 * min(sum(1 + len(s.label) // 32 for s in panel.series), 12)
    return 0


def _within(box: Axes, panels: Sequence[Panel], n_cols: int) -> list[Axes]:
    canvas, spec = Canvas.of(box), box.get_subplotspec()
    if canvas.kind or spec is None:
        raise ValueError(
            f"`ax` cannot be split into {len(panels)} panels: it is in use, or is not "
            "a subplot. Pass a fresh subplot, or an array with one axes per panel."
        )
    n_rows, cells = _pack(panels, n_cols)
    is_managed = box.figure.get_layout_engine() is not None
    grid = spec.subgridspec(
        n_rows, n_cols, **({} if is_managed else {"wspace": 0.35, "hspace": 0.45})
    )
    box.set_axis_off()
    canvas.inner_axes = [box.figure.add_subplot(grid[cell]) for cell in cells]
    return canvas.inner_axes


def _pack(panels: Sequence[Panel], n_cols: int) -> tuple[int, list[tuple[slice, int]]]:
    """Fill the grid in reading order.

    A long list of levels spans rows, and moves up if it would stick out at the bottom.
    """
    if len(panels) <= n_cols:
        return 1, [(slice(0, 1), column) for column in range(len(panels))]
    waiting = {
        i: ceil(_height(panel) / _PANEL_HEIGHT) for i, panel in enumerate(panels)
    }
    n_rows = ceil(sum(waiting.values()) / n_cols)
    heights, cells = [0] * n_cols, {}
    while waiting:
        column = int(np.argmin(heights))
        top = heights[column]
        is_last_in_row = heights.count(top) == 1
        tall = (i for i, span in waiting.items() if span > 1 and top + span >= n_rows)
        i = next(tall, min(waiting)) if is_last_in_row else min(waiting)
        heights[column] += waiting.pop(i)
        cells[i] = slice(top, heights[column]), column
    return max(heights), [cells[i] for i in range(len(panels))]


def _height(panel: Panel) -> float:
    grid = panel.grid if isinstance(panel, CurvePanel) else panel.grids[1]
    n_levels = len(grid.shown) * grid.is_categorical
    margin = _PANEL_MARGIN
    if not isinstance(panel, CurvePanel) and n_levels:
        margin += (
            0.35 + 0.3 * bool(panel.band_label) + 0.9 * needs_slant(panel.grids[0])
        )
    return margin + n_levels * _LEVEL_HEIGHT
