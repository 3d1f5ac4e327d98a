"""What has been drawn on one axes, so that a later display can join it."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib import cbook
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import QuadMesh
from matplotlib.colorbar import Colorbar
from matplotlib.contour import ContourSet
from matplotlib.legend import Legend
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike

from .._typing import Keywords
from .panels import Scale
from .text import GREY, PLAIN


@dataclass
class Style:
    """The user's drawing options."""

    trim: bool = True
    show_empty: bool = False
    line_kw: Keywords = None
    band_kw: Keywords = None
    bar_kw: Keywords = None
    heatmap_kw: Keywords = None
    contour_kw: Keywords = None
    shared_range: bool | str = "auto"


def merged(defaults: dict[str, Any], given: Keywords, kind: type) -> dict[str, Any]:
    """The user's keywords over ours, with aliases such as `lw` resolved."""
    return defaults | cbook.normalize_kwargs(dict(given or {}), kind)


@dataclass
class Drawn:
    """The artists of one panel."""

    lines: list[Artist] = field(default_factory=list)
    bands: list[Artist] = field(default_factory=list)
    missing: list[Artist] = field(default_factory=list)
    comparisons: list[Artist] = field(default_factory=list)
    bars: object = None
    heatmap: QuadMesh | None = None
    contours: ContourSet | None = None
    colorbar: Colorbar | None = None

    def add(self, other: Drawn) -> None:
        """Take in the curves of a further model."""
        self.lines += other.lines
        self.bands += other.bands
        self.missing += other.missing
        self.comparisons += other.comparisons
        self.bars = other.bars if self.bars is None else self.bars


class Canvas(Artist):
    """An artist that draws nothing, and goes when its axes are cleared."""

    def __init__(self) -> None:
        super().__init__()
        self.set_in_layout(False)
        self.kind: str | None = None
        self.owns_figure = False
        self.inner_axes: list[Axes] = []  # the panels, if the axes are a bounding box
        self.n_series = 0
        # What is shown: the features' names, and the scale of their effect.
        self.names: tuple[str, ...] = ()
        self.scale: Scale | None = None
        self.labels: list[str] = []  # the axis labels that we wrote
        self.legend: dict[str, Any] = {}
        self.has_own_legend = False
        self.legend_room = 0.0  # the inches that our figure has grown for its legend
        self.drawn_legends: dict[bool, Legend] = {}  # by whether it is the shared one
        self.effect_range = (np.inf, -np.inf)
        self.side: Any = None  # the strip for missing values, or for shares of levels
        # On a numeric panel
        self.view = (np.inf, -np.inf)
        self.unit: str | None = None
        self.cut_marks: list[Artist] = []
        # On a categorical panel
        self.levels: dict[Hashable, int] = {}
        self.dodges: list[Affine2D] = []

    @classmethod
    def of(cls, ax: Axes) -> Canvas:
        found = next((artist for artist in ax.artists if isinstance(artist, cls)), None)
        if found is None:
            ax.add_artist(found := cls())
        return found

    def include(self, arrays: Iterable[ArrayLike]) -> None:
        values = np.concatenate(
            [np.ravel(array) for array in (*arrays, self.effect_range)]
        )
        if len(values := values[np.isfinite(values)]):
            self.effect_range = values.min(), values.max()

    def label(self, axis: Axis, text: str, **style: Any) -> None:
        """Label an axis, unless the user has."""
        if axis.get_label_text() in ("", *self.labels):
            self.labels.append(text)
            axis.set_label_text(text, **PLAIN, **style)


def quiet_frame(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(labelsize="small", color=GREY)
