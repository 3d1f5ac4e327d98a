"""What a panel shows, as plain data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._limits import MAX_PANELS, check_limit
from .._result.bunch import ALEResult

MAX_LEVELS_SHOWN = 60


@dataclass
class Grid:
    """One feature's grid, and the weight of the rows at each value."""

    name: str
    values: np.ndarray
    is_categorical: bool
    weights: np.ndarray
    is_discrete: bool = False
    # For levels: their numbers of rows, and which to show from top to bottom.
    n_rows: np.ndarray | None = None
    shown: np.ndarray = field(default_factory=lambda: np.zeros(1, dtype=np.intp))

    @classmethod
    def of(cls, effect: ALEResult, dimension: int = 0) -> Grid:
        def margin(values: np.ndarray) -> np.ndarray:
            return values.sum(axis=1 - dimension) if values.ndim == 2 else values

        return cls(
            effect.feature_names[dimension],
            effect.grid_values[dimension],
            effect.is_categorical[dimension],
            margin(effect.grid_weights),
            effect.is_discrete[dimension],
            margin(effect.n_rows),
        )

    def tempered_shares(self) -> np.ndarray:
        """The share of rows below each value, with very common values toned down.

        Otherwise all that is not zero in a mostly zero column would count as its tail.
        """
        positive = np.sort(self.weights[self.weights > 0])
        weights = np.minimum(self.weights, 2 * positive[-3:][:1].sum())
        return (np.cumsum(weights) - weights / 2) / max(weights.sum(), 1e-300)


class Observed(NamedTuple):
    """Bins at fractional `positions` of the grid. `bars` has the ends of the errors."""

    positions: np.ndarray
    outcome: np.ndarray
    bars: np.ndarray
    prediction: np.ndarray


@dataclass
class Series:
    """Values are on the effect's scale, also where the panel shows them as ratios."""

    label: str
    values: np.ndarray
    band: np.ndarray | None = None
    # By their kind in `UNPLACED`: the effect of odd values, then any ends of its band.
    unplaced: dict[int, np.ndarray] = field(default_factory=dict)
    # The steps on which a group has no rows.
    gaps: np.ndarray | None = None
    folds: Sequence[np.ndarray] = ()
    comparisons: dict[str, np.ndarray] = field(default_factory=dict)
    observed: Observed | None = None


class Scale(NamedTuple):
    """What an effect is measured in. Panels with the same `unit` may share a range."""

    label: str
    kind: str
    unit: int | None
    rounding: float
    as_ratio: bool = False
    # False for an axis that has predictions on it, and not changes in them.
    has_zero: bool = True
    # For an axis of outcomes opposite: its label, and the mean that zero stands for.
    outcome: tuple[str, float] | None = None

    def shown(self, values: ArrayLike) -> np.ndarray:
        return np.exp(values) if self.as_ratio else np.asarray(values)


@dataclass
class CurvePanel:
    grid: Grid
    series: list[Series]
    scale: Scale
    band_label: str | None = None
    # Slices and regions get a legend of their own, with this title.
    own_legend: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return (self.grid.name,)


@dataclass
class SurfacePanel:
    """`grids` and the arrays are in the order (x, y)."""

    grids: tuple[Grid, Grid]
    values: np.ndarray
    counts: np.ndarray
    weights: np.ndarray | None
    scale: Scale
    title: str
    includes_zero: np.ndarray | None = None
    band_label: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(grid.name for grid in self.grids)


Panel = CurvePanel | SurfacePanel
# The panels that share one axes, by the number of their model.
Stack = dict[int, Panel]


def stacked(by_model: Sequence[Sequence[Panel]]) -> list[Stack]:
    """Models share a panel of plain curves. Maps, slices and regions stand apart."""
    stacks: dict[object, Stack] = {}
    for model, panels in enumerate(by_model):
        n_seen: Counter[object] = Counter()
        for panel in panels:
            key: object = panel.names, model
            if isinstance(panel, CurvePanel) and panel.own_legend is None:
                key = panel.names, panel.grid.is_categorical, None
            n_seen[key] += 1
            stacks.setdefault((key, n_seen[key]), {})[model] = panel
    return list(stacks.values())


def check_n_panels(n_panels: int) -> None:
    remedy = "Pick features (ale_decomposition ranks them), or a target."
    check_limit(n_panels, MAX_PANELS, "That makes {} panels", remedy)


def given_axes(ax: object) -> list[Any] | None:
    """The axes of an array, in which None is padding; None if `ax` is no array."""
    if not np.iterable(ax):
        return None
    return [own for own in np.asarray(ax, dtype=object).flat if own is not None]


def too_few_or_many(n_axes: int, n_panels: int) -> ValueError:
    return ValueError(
        f"Expected ax to have {n_panels} axes, one per panel, got {n_axes}."
    )
