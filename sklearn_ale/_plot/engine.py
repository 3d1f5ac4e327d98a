"""A layout for our own figures, in which every panel fills its cell, labels and all.

matplotlib's constrained layout lets one panel's long level names squeeze its whole
column, and takes longer than all the rest of the drawing.
"""

from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.layout_engine import LayoutEngine

_PAD = 0.08  # inches


class CellLayout(LayoutEngine):
    _adjust_compatible = False
    _colorbar_gridspec = True

    def set(self) -> None:
        """It has no parameters."""

    def execute(self, figure: Any) -> None:
        size, pad = figure.bbox.size, _PAD * figure.dpi
        low, high = _free_height(figure, pad)
        axes = [ax for ax in figure.axes if ax.get_subplotspec() and ax.get_in_layout()]
        cells = np.array(
            [ax.get_subplotspec().get_position(figure).extents for ax in axes]
        ).reshape(-1, 2, 2)
        cells = cells * (size[0], high - low) + (0, low) + np.array([[pad], [-pad]])
        margins = np.array([_margins(ax) for ax in axes])
        rows = defaultdict(list)
        for i, cell in enumerate(cells):
            rows[round(cell[0, 1]), round(cell[1, 1])].append(i)
        for row in rows.values():  # so that a shared range lines up along the row
            margins[row, :, 1] = np.minimum(
                margins[row, :, 1].max(axis=0), margins[row, :, 1] + 7 * pad
            )
        for ax, cell, margin in zip(axes, cells, margins, strict=True):
            start, extent = cell[0] + margin[0], cell[1] - cell[0] - margin.sum(axis=0)
            # Strips and colour bars on the right are sized relative to the panel.
            beside = max([0, *(own.bbox.x1 - ax.bbox.x1 for own in ax.child_axes)])
            extent[0] = (extent[0] + beside) / (1 + beside / ax.bbox.width)
            extent = np.maximum(extent, (cell[1] - cell[0]) / 5)
            ax.set_position((*start / size, *extent / size))
            ax.set_in_layout(True)  # which set_position has switched off


def _margins(ax: Any) -> np.ndarray:
    """How far labels reach beyond the axes: left and below, then right and above."""
    # Measuring the data too, which is clipped anyway, would take most of the time.
    beside = [*ax.child_axes, *ax.texts, *filter(None, [ax.get_legend()])]
    outer = ax.get_tightbbox(bbox_extra_artists=beside, for_layout_only=True)
    return np.array([ax.bbox.p0 - outer.p0, outer.p1 - ax.bbox.p1]).clip(0)


def _free_height(figure: Any, pad: float) -> tuple[float, float]:
    """The pixels between a note below the panels, and a title and legends above."""
    low, high = 0.0, figure.bbox.height
    for text in figure.texts:
        box = text.get_window_extent()
        if box.y1 < 0.15 * figure.bbox.height:
            low = max(low, box.y1)
        elif box.y0 > 0.85 * figure.bbox.height:
            high = min(high, box.y0)
    for legend in figure.legends:
        legend.set_bbox_to_anchor((0, 0, 1, high / figure.bbox.height))
        high -= legend.get_window_extent().height + pad
    return low, high
