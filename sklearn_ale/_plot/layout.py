"""Find or make the axes for some panels."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.layout_engine import ConstrainedLayoutEngine

from .canvas import Canvas
from .dots import MAX_SHOWN, needs_slant
from .panels import CurvePanel, Panel, check_n_axes

# Inches
_PANEL_WIDTH, _PANEL_HEIGHT, _LONE_PANEL = 4.1, 2.8, (5.6, 3.7)
_LABEL_ROOM = (0.45, 0.0)  # left and right of a subplot
_LEVEL_HEIGHT, _PANEL_MARGIN = 0.115, 0.6


def panel_axes(panels: Sequence[Panel], ax: Any, n_cols: int) -> np.ndarray:
    """An array of axes in reading order, padded with None."""
    check_n_axes(ax, len(panels))
    if np.iterable(ax):
        return np.asarray(ax, dtype=object)
    n_cols = min(n_cols, len(panels))
    if ax is None:
        axes = _new_figure(panels, n_cols)
    elif len(panels) == 1 and not Canvas.of(ax).inner_axes:
        axes = [ax]
    else:
        axes = _within(ax, panels, n_cols)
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
    if cell.width / 5 < right - left < now.width:
        ax.set_position((left, now.y0, right - left, now.height))
        ax.set_in_layout(True)  # which set_position has switched off


def _new_figure(panels: Sequence[Panel], n_cols: int) -> list[Axes]:
    n_rows, cells = _pack(panels, n_cols)
    size = (_PANEL_WIDTH * n_cols, _PANEL_HEIGHT * n_rows + 0.2)
    if n_rows == 1:
        width, height = _LONE_PANEL if len(panels) == 1 else size
        size = (width, max(height, 1.15 * max(map(_height, panels))))
    figure = plt.figure(
        figsize=size, layout=ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.08)
    )
    grid = figure.add_gridspec(n_rows, n_cols)
    # In a grid of its own, one panel's long labels do not squeeze its whole column.
    axes = [figure.add_subplot(grid[cell].subgridspec(1, 1)[0]) for cell in cells]
    for ax in axes:
        Canvas.of(ax).owns_figure = True
    return axes


def _within(box: Axes, panels: Sequence[Panel], n_cols: int) -> list[Axes]:
    canvas, spec = Canvas.of(box), box.get_subplotspec()
    if len(canvas.inner_axes) == len(panels):
        return canvas.inner_axes
    if canvas.inner_axes or canvas.kind or spec is None:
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
    n_levels = min(len(grid.values), MAX_SHOWN) * grid.is_categorical
    margin = _PANEL_MARGIN
    if not isinstance(panel, CurvePanel) and n_levels:
        margin += (
            0.35 + 0.3 * bool(panel.band_label) + 0.9 * needs_slant(panel.grids[0])
        )
    return margin + n_levels * _LEVEL_HEIGHT
