"""How series look, and the one legend that explains them."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from .canvas import Canvas, Style, merged
from .panels import CurvePanel, Series
from .text import COLOURS, GREY, PLAIN

_MARKERS = "os^vPX<>"
_LINE_STYLES = ("-", "-.", (0, (6, 2)), (0, (3, 1, 1, 1, 1, 1)))
_COMPARISONS = {
    "partial dependence": ("--", "s", COLOURS[1]),
    "M plot": (":", "^", COLOURS[2]),
}
_MAX_ENTRIES = 28


def series_style(number: int, series: Series, style: Style, **own: Any) -> Any:
    """Colours come first; when they run out, line styles and markers change too."""
    lap, colour = divmod(number, len(COLOURS))
    look = {"color": COLOURS[colour], "linewidth": 1.8, "zorder": 3}
    look["linestyle"] = _LINE_STYLES[lap % len(_LINE_STYLES)]
    look["marker"] = _MARKERS[lap % len(_MARKERS)]
    return merged({**look, "label": series.label, **own}, style.line_kw, Line2D)


def comparison_style(name: str, look: dict[str, Any]) -> dict[str, Any]:
    """A comparison takes the colour of its series if that has a name, else its own."""
    linestyle, marker, colour = _COMPARISONS[name]
    is_alone = not look["label"] and look["color"] == COLOURS[0]
    are_dots = look["linestyle"] == "none"
    return {
        "color": colour if is_alone else look["color"],
        "linestyle": "none" if are_dots else linestyle,
        "linewidth": 1.4,
        "marker": marker if are_dots else "",
        "markerfacecolor": "white",
        "markersize": 4,
        "zorder": 3.5,
    }


def note_series(
    canvas: Canvas, panel: CurvePanel, series: Series, look: dict[str, Any], band: Any
) -> None:
    """Record the legend entries that a series needs. `band` stands for its band."""
    canvas.n_series += 1
    canvas.has_comparisons |= bool(series.comparisons)
    label = look["label"] or ("ALE" if series.comparisons else "")
    if label:
        keys = ("color", "linestyle", "marker", "markersize", "linewidth")
        canvas.legend[label] = Line2D([], [], **{key: look[key] for key in keys})
    for name in series.comparisons:
        own = comparison_style(name, look)
        own["color"] = GREY if look["label"] else own["color"]
        canvas.legend[name] = Line2D([], [], **own)
    if panel.band_label:
        canvas.legend[panel.band_label] = band


def draw_legend(axes: Sequence[Axes], title: str | None = None) -> Any:
    """One legend for these panels: above a figure of ours, else in the first panel."""
    canvases = [Canvas.of(ax) for ax in axes]
    entries: dict[str, Any] = {}
    # A numeric panel's lines and shaded bands make the clearer keys.
    for canvas in sorted(canvases, key=lambda canvas: bool(canvas.levels)):
        for label, handle in canvas.legend.items():
            _merge_key(entries, label, handle)
        if canvas.drawn_legend is not None:
            canvas.drawn_legend.remove()
            canvas.drawn_legend = None
    if not entries:
        return None
    # Series come first, then comparisons, then bands.
    labels = sorted(
        entries, key=lambda k: ("band: " in k or "s.d. " in k, k in _COMPARISONS)
    )
    if len(labels) > _MAX_ENTRIES:
        labels[_MAX_ENTRIES - 1 :] = [f"and {len(labels) - _MAX_ENTRIES + 1} more"]
        entries[labels[-1]] = Patch(visible=False)
    style: dict[str, Any] = {"fontsize": "small", "title_fontsize": "small"}
    # Labels go in afterwards, because matplotlib drops those with a leading underscore.
    arguments = [entries[label] for label in labels], ["-"] * len(labels)
    figure: Any = axes[0].figure
    if canvases[0].owns_figure and title is None:
        n_columns = _n_columns(labels, figure.get_figwidth())
        style.update(loc="outside upper center", ncols=n_columns, frameon=False)
        legend = figure.legend(*arguments, **style)
    else:
        style.update(ncols=1 + len(labels) // 10, edgecolor="none", labelspacing=0.25)
        legend = axes[0].legend(*arguments, title=title, **style)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **PLAIN)
    legend.get_title().set(**PLAIN)
    canvases[0].drawn_legend = legend
    return legend


def _merge_key(entries: dict[str, Any], label: str, handle: Any) -> None:
    """A series that is a line in one panel and dots in another shows both."""
    first = entries.setdefault(label, copy.copy(handle))
    if isinstance(first, Line2D) and first.get_marker() == "":
        first.set_marker(handle.get_marker())


def _n_columns(labels: list[str], inches: float) -> int:
    """The most columns that fit, as far as can be told from the labels' lengths."""
    widths = 0.6 + 0.062 * np.array([len(label) for label in labels])
    counts = range(len(labels), 1, -1)
    fitting = (n for n in counts if sum(map(max, np.array_split(widths, n))) <= inches)
    return next(fitting, 1)
