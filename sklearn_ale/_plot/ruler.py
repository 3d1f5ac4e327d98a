"""A numeric grid on the page: plain numbers, ticks, and the part worth showing."""

from typing import Any

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes

from .._data.column import label_keys, read_column
from .canvas import Canvas
from .panels import Grid
from .text import GREY, PLAIN, shorten

_DURATION_UNITS = {
    "D": "days",
    "h": "hours",
    "m": "minutes",
    "s": "seconds",
    "ms": "ms",
    "us": "µs",
}
_CALENDAR = dates.date2num(np.array(["0001-01-02", "9999-12-30"], dtype="M8[D]"))
# A tail is cut if that hides at most this share of rows, and frees half the panel.
_MOST_HIDDEN = 0.05
# For each end of each axis: the note on a cut, where it stands, and its alignment.
_ARROWS = {
    ("x", 0): ("← goes on to {}", 0.02, 0.22, "left"),
    ("x", 1): ("goes on to {} →", 0.98, 0.14, "right"),
    ("y", 0): ("↓ goes on to {}", 0.5, 0.03, "center"),
    ("y", 1): ("↑ goes on to {}", 0.5, 0.92, "center"),
}


class Ruler:
    """`unit` and `scale` are those of the axes. New axes may get a log scale."""

    def __init__(
        self,
        grid: Grid,
        trim: bool,
        unit: str | None = None,
        scale: str = "linear",
        is_new: bool = True,
    ) -> None:
        self.grid, self.column = grid, read_column(grid.values)
        values, self.unit = self.column.values, unit
        if values.dtype.kind == "m":
            span = abs(values).max()
            fitting = (u for u in _DURATION_UNITS if span >= np.array(2, f"m8[{u}]"))
            self.unit = unit or next(fitting, "us")
            values = values / np.array(1, f"m8[{self.unit}]")
        is_date = values.dtype.kind == "M"
        self.x = dates.date2num(values) if is_date else values.astype(np.float64)
        largest, span = abs(self.x).max(), self.x[-1] - self.x[0]
        is_too_narrow = len(self.x) > 1 and span <= max(1e-150, 1e-13 * largest)
        if largest > 1e150 or is_too_narrow:
            raise ValueError(
                f"The values of {grid.name!r} are too extreme to draw. Rescale them."
            )
        shares = grid.tempered_shares()
        self.scale, may_be_log = scale, self.x[0] > 0 and not is_date
        low, middle, high = np.interp([0.02, 0.5, 0.98], shares, self.x)
        if (
            is_new
            and scale == "linear"
            and may_be_log
            and high > max(100 * low, 10 * middle)
        ):
            self.scale = "log"
        self.is_log = self.scale == "log" and may_be_log
        self.view = self.x[0], self.x[-1]
        if trim and not self.is_log:
            self.view = _bulk(self.x, shares)

    def dress(self, ax: Axes, which: str) -> None:
        """Label and tick the "x" or "y" axis."""
        axis, kind = getattr(ax, f"{which}axis"), self.column.values.dtype.kind
        unit = f" ({_DURATION_UNITS[self.unit]})" if self.unit else ""
        Canvas.of(ax).label(axis, shorten(self.grid.name, 40) + unit)
        if self.scale != "linear":
            if axis.get_scale() != self.scale:
                getattr(ax, f"set_{which}scale")(self.scale)
                axis.set_minor_locator(ticker.NullLocator())
        elif kind == "M":
            zone = self.column.timezone
            locator = dates.AutoDateLocator(zone, minticks=2, maxticks=6)
            axis.axis_date(zone)
            axis.set_major_locator(locator)
            axis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))
        else:
            is_whole = bool(np.all(self.x % 1 == 0))
            if np.ptp(self.view) >= 2e5:  # an offset would run into the axis label
                axis.set_major_formatter(ticker.EngFormatter(sep=""))
            n_bins = 4 if which == "x" and abs(self.x).max() >= 1e4 else 6
            axis.set_major_locator(
                ticker.MaxNLocator(n_bins, steps=[1, 2, 2.5, 5, 10], integer=is_whole)
            )

    def padded(self, view: tuple[float, float]) -> tuple[float, float]:
        """Axis limits with a margin, within the calendar if these are dates."""
        low, high = view
        if self.is_log:
            factor = (high / low) ** 0.02 if high > low else 2
            return low / factor, high * factor
        margin = 0.02 * (high - low) or max(0.5, 1e-6 * abs(high))
        is_date = self.column.values.dtype.kind == "M"
        if low > 0 and not is_date:  # so that the user can still switch to a log axis
            return max(low - margin, low / 1.5), high + margin
        first, last = _CALENDAR if is_date else (-np.inf, np.inf)
        return max(low - margin, first), min(high + margin, last)

    def histogram(self, n_bins: int = 48) -> tuple[np.ndarray, np.ndarray]:
        """Heights up to one, and edges, for where the rows lie within the view."""
        bounds = np.r_[self.x[0], self.x[:-1] / 2 + self.x[1:] / 2, self.x[-1]]
        if self.column.values.dtype.kind in "iu":  # a whole number is one wide
            bounds[[0, -1]] += -0.5, 0.5
        edges = (np.geomspace if self.is_log else np.linspace)(
            self.view[0], self.view[1], n_bins + 1
        )
        below = np.append(0, np.cumsum(self.grid.weights))
        heights = np.diff(np.interp(edges, bounds, below))
        return heights / max(heights.max(), 1e-300), edges

    def mark_cuts(self, ax: Axes, which: str, view: tuple[float, float]) -> list[Any]:
        """Say where the grid goes on beyond the view."""
        marks = []
        for end, is_cut in ((0, self.x[0] < view[0]), (1, self.x[-1] > view[1])):
            side = {"x": ("left", "right"), "y": ("bottom", "top")}[which][end]
            if is_cut:
                ax.spines[side].set(visible=True, linestyle=(0, (2, 3)), color=GREY)
                marks.append(self._arrow(ax, which, end))
        return marks

    def _arrow(self, ax: Axes, which: str, end: int) -> Any:
        last = label_keys(self.grid.values[[-end]])[0]
        if isinstance(last, float) or self.unit:
            digits = 5 if abs(self.x[-end]) >= 1e4 else 3
            last = float(f"{self.x[-end]:.{digits}g}")
        value = shorten(float(last) if isinstance(last, int) else last, 12)
        text, x, y, align = _ARROWS[which, end]
        box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1}
        mark = ax.text(x, y, text.format(value), ha=align, va="bottom", **PLAIN)
        mark.set(transform=ax.transAxes, size="x-small", color=GREY, bbox=box, zorder=5)
        return mark


def _bulk(x: np.ndarray, shares: np.ndarray) -> tuple[float, float]:
    """The range without long, thin tails."""
    if len(x) < 5 or not shares.any():
        return x[0], x[-1]
    outer_low, low, high, outer_high = np.interp(
        [_MOST_HIDDEN, 0.25, 0.75, 1 - _MOST_HIDDEN], shares, x
    )
    start = max(x[0], min(low - 3 * (high - low), outer_low))
    stop = min(x[-1], max(high + 3 * (high - low), outer_high))
    return (start, stop) if 0 < stop - start < (x[-1] - x[0]) / 2 else (x[0], x[-1])
