"""How series look, and the one legend that explains them."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.legend_handler import HandlerTuple
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike

from .canvas import Canvas, Style, merged
from .panels import CurvePanel, Observed, Series
from .text import COLOURS, PLAIN, wrapped

_MARKERS = "os^vPX<>"
_LINE_STYLES = ("-", "-.", (0, (6, 2)), (0, (3, 1, 1, 1, 1, 1)))
_COMPARISONS = {
    "partial dependence": ("--", "s", COLOURS[1]),
    "M plot": (":", "^", COLOURS[2]),
    "mean prediction": ("--", "D", COLOURS[3]),
}
_OBSERVED = "observed mean \N{PLUS-MINUS SIGN} 1 s.e."
_OBSERVED_STYLE: dict[str, Any] = {
    "color": "#222222",
    "marker": "o",
    "markersize": 3,
    "linestyle": "none",
    "zorder": 3.6,
}
_MAX_ENTRIES = 28
_LETTER = 0.062  # inches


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


def draw_observed(
    ax: Axes,
    at: np.ndarray,
    observed: Observed,
    look: dict[str, Any],
    shown: Callable[[ArrayLike], np.ndarray],
    lane: Any = None,
) -> list[Any]:
    """Outcomes and predictions along x or, in a `lane` among levels, along y."""
    order, where = (1, {}) if lane is None else (-1, {"transform": lane})
    bars = np.vstack([shown(observed.bars), np.full(len(at), np.nan)]).T.ravel()
    ax.plot(
        *(at.repeat(3), bars)[::order],
        color="#222222",
        linewidth=0.8,
        zorder=3.6,
        **where,
    )
    own = comparison_style("mean prediction", look)
    return [
        *ax.plot(
            *(at, shown(observed.outcome))[::order],
            label=_OBSERVED,
            **_OBSERVED_STYLE,
            **where,
        ),
        *ax.plot(
            *(at, shown(observed.prediction))[::order],
            label="mean prediction",
            **own,
            **where,
        ),
    ]


def note_series(
    canvas: Canvas, panel: CurvePanel, series: Series, look: dict[str, Any], band: Any
) -> None:
    """Record the legend entries that a series needs. `band` stands for its band."""
    canvas.n_series += 1
    names = [*series.comparisons, *["mean prediction"] * bool(series.observed)]
    label = look["label"] or ("effect of the feature (ALE)" if names else "")
    if label and panel.scale.has_zero:
        keys = ("color", "linestyle", "marker", "markersize", "linewidth")
        canvas.legend[label] = Line2D([], [], **{key: look[key] for key in keys})
    for name in names:
        suffix = f", {look['label']}" if look["label"] else ""
        canvas.legend[name + suffix] = Line2D([], [], **comparison_style(name, look))
    if series.observed:
        canvas.legend[_OBSERVED] = Line2D([], [], **_OBSERVED_STYLE)
    if panel.band_label:  # one key, with a swatch in the colour of each series
        canvas.legend[panel.band_label] = (
            *canvas.legend.get(panel.band_label, ())[:3],
            band,
        )


def draw_legend(axes: Sequence[Axes], title: str | None = None) -> Any:
    """One legend for these panels: below a figure of ours, else above the first."""
    canvases = [Canvas.of(ax) for ax in axes]
    entries: dict[str, Any] = {}
    # A numeric panel's lines and shaded bands make the clearer keys.
    for canvas in sorted(canvases, key=lambda canvas: bool(canvas.levels)):
        # A panel with a legend of its own leaves only its band to the shared one.
        for label, handle in canvas.legend.items():
            is_shared = canvas.owns_figure and isinstance(handle, tuple)
            if not canvas.has_own_legend or is_shared == (title is None):
                _merge_key(entries, label, handle)
        if stale := canvas.drawn_legends.pop(title is None, None):
            stale.remove()
    if not entries:
        return None
    # Series come first, then comparisons, then bands.
    others = (*_COMPARISONS, _OBSERVED)
    labels = sorted(
        entries, key=lambda k: (isinstance(entries[k], tuple), k.startswith(others))
    )
    if len(labels) > _MAX_ENTRIES:
        labels[_MAX_ENTRIES - 1 :] = [f"and {len(labels) - _MAX_ENTRIES + 1} more"]
        entries[labels[-1]] = Patch(visible=False)
    legend = _placed(axes[0], [entries[label] for label in labels], labels, title)
    canvases[0].drawn_legends[title is None] = legend
    return legend


def _placed(ax: Axes, handles: list[Any], labels: list[str], title: str | None) -> Any:
    figure: Any = ax.figure
    is_shared = Canvas.of(ax).owns_figure and title is None
    cell = ax.get_position(original=True).width * figure.bbox.width / figure.dpi
    inches = (
        figure.bbox.width / figure.dpi - 0.2 if is_shared else max(0.85 * cell, 2.5)
    )
    labels = [wrapped(label, int((inches - 0.6) / _LETTER)) for label in labels]
    style: dict[str, Any] = {
        "fontsize": "small",
        "title_fontsize": "small",
        "frameon": False,
    }
    style.update(ncols=_n_columns(labels, inches), labelspacing=0.25, columnspacing=1.2)
    style["handler_map"] = {tuple: HandlerTuple(None, pad=0)}
    # Labels go in afterwards, because matplotlib drops those with a leading underscore.
    if is_shared:  # at the top, matplotlib would put it under the user's title
        legend = figure.legend(
            handles, ["-"] * len(labels), loc="outside lower center", **style
        )
    else:
        lift = 0.45 if ax.child_axes[1:] and Canvas.of(ax).levels else 0.12  # inches
        above = ax.transAxes + ScaledTranslation(0, lift, figure.dpi_scale_trans)
        style.update(loc="lower left", bbox_to_anchor=(0, 1), bbox_transform=above)
        style.update(
            title=title or None, alignment="left", borderaxespad=0, borderpad=0
        )
        legend = ax.legend(handles, ["-"] * len(labels), **style)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **PLAIN)
    legend.get_title().set(**PLAIN)
    return legend


def _merge_key(entries: dict[str, Any], label: str, handle: Any) -> None:
    """A series that is a line in one panel and dots in another shows both."""
    first = entries.setdefault(label, copy.copy(handle))
    if isinstance(first, Line2D) and first.get_marker() == "":
        first.set_marker(handle.get_marker())


def _n_columns(labels: list[str], inches: float) -> int:
    """The most columns that fit, as far as can be told from the labels' lengths."""
    widths = 0.6 + _LETTER * np.array(
        [max(map(len, own.split("\n"))) for own in labels]
    )
    counts = range(len(labels), 1, -1)
    fitting = (n for n in counts if sum(map(max, np.array_split(widths, n))) <= inches)
    return next(fitting, 1)
