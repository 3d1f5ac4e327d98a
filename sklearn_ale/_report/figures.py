"""The report's pictures, drawn as the display draws them, but without pyplot."""

import base64
import io
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from matplotlib import style
from matplotlib.figure import Figure

from .._plot.canvas import Style
from .._plot.drawing import draw_panels
from .._plot.layout import new_axes
from .._plot.maker import PanelMaker
from .._plot.panels import Panel
from .._result.bunch import ALEResult, updated, without

_LEVELS, _SHRINK = 16, 0.8
# Text stays text, which is small and sharp. The salt makes two reports the same.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "sklearn-ale"}
# Styles are global, so two reports at once would restore each other's.
_style_lock = threading.Lock()


class Picture(NamedTuple):
    caption: str
    source: str


def curve_pictures(curves: Mapping[str, ALEResult]) -> Iterator[Picture]:
    """One feature's effect under each model, then regions, then outcomes."""
    makers = {
        name: PanelMaker(name=name if len(curves) > 1 else None, max_levels=_LEVELS)
        for name in curves
    }
    plain = [
        makers[name].panels(without(own, "groups", "regions", "observed"))
        for name, own in curves.items()
    ]
    yield from _pictures("Effect", plain)
    for name, own in curves.items():
        if own.regions:
            parts = {
                key: without(part, "band", "band_description")
                for key, part in own.groups.items()
            }
            panels = replace(makers[name], name=None).panels(
                updated(without(own, "observed"), groups=parts)
            )
            yield from _pictures(
                "Where the effect differs" + f" ({name})" * (len(curves) > 1), [panels]
            )
    outcomes = [
        makers[n].outcome_panels(c) for n, c in curves.items() if "observed" in c
    ]
    yield from _pictures("Observed against predicted", outcomes)


def pair_pictures(pair: ALEResult, curves: Sequence[ALEResult]) -> Iterator[Picture]:
    maker = PanelMaker(curves=curves, max_levels=_LEVELS)
    return _pictures("Beyond the two own effects", [maker.panels(pair)])


def _pictures(caption: str, by_model: Sequence[Sequence[Panel]]) -> Iterator[Picture]:
    """A picture for each output, in which the models overlay."""
    for panels in zip(*by_model, strict=True):
        with _style_lock, style.context(["default", _SVG]):  # the page's own look
            content = base64.b64encode(_svg(panels)).decode()
        yield Picture(caption, f"data:image/svg+xml;base64,{content}")


def _svg(panels: Sequence[Panel]) -> bytes:
    (ax,) = new_axes(Figure, panels[:1], 1)
    figure: Any = ax.figure
    width, height = figure.get_size_inches()
    figure.set_size_inches(_SHRINK * width, height - 0.4)
    draw_panels([ax], [dict(enumerate(panels))], Style())
    # Laying out first spares `savefig` a whole trial drawing.
    figure.get_layout_engine().execute(figure)
    figure.set_layout_engine(None)
    no_metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
    figure.savefig(file := io.BytesIO(), format="svg", dpi=150, metadata=no_metadata)
    return file.getvalue()
