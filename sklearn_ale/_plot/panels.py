"""What a panel shows, as plain data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._limits import MAX_PANELS, check_limit
from .._result.effect import Effect


@dataclass
class Grid:
    """One feature's grid, and the weight of the rows at each value."""

    name: str
    values: np.ndarray
    is_categorical: bool
    weights: np.ndarray

    @classmethod
    def of(cls, effect: Effect, dimension: int = 0) -> Grid:
        axis, weights = effect.axes[dimension], effect.grid_weights
        own = np.moveaxis(weights, dimension, 0).reshape(axis.n_points, -1).sum(axis=1)
        return cls(axis.name, axis.labels, axis.is_categorical, own)

    def tempered_shares(self) -> np.ndarray:
        """The share of rows below each value, with very common values toned down.

        Otherwise all that is not zero in a mostly zero column would count as its tail.
        """
        positive = np.sort(self.weights[self.weights > 0])
        weights = np.minimum(self.weights, 2 * positive[-3:][:1].sum())
        return (np.cumsum(weights) - weights / 2) / max(weights.sum(), 1e-300)


@dataclass
class Series:
    label: str
    values: np.ndarray
    band: np.ndarray | None = None
    # By their kind in `UNPLACED`: the effects of missing and infinite values.
    unplaced: dict[int, float] = field(default_factory=dict)
    # The steps on which a group has no rows.
    gaps: np.ndarray | None = None
    folds: Sequence[np.ndarray] = ()
    comparisons: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass
class CurvePanel:
    grid: Grid
    series: list[Series]
    scale: str
    rounding: float
    band_label: str | None = None
    # Slices get a legend of their own, with this title.
    slices_of: str | None = None
    title: str = ""


@dataclass
class SurfacePanel:
    """`grids` and the arrays are in the order (x, y)."""

    grids: tuple[Grid, Grid]
    values: np.ndarray
    counts: np.ndarray
    label: str
    title: str
    rounding: float
    includes_zero: np.ndarray | None = None
    band_label: str | None = None


Panel = CurvePanel | SurfacePanel


def check_n_panels(n_panels: int) -> None:
    remedy = "Pick features (ale_decomposition ranks them), or a target."
    check_limit(n_panels, MAX_PANELS, "That makes {} panels", remedy)


def check_n_axes(ax: Any, n_panels: int) -> None:
    """An array of axes must have one per panel; None entries are padding."""
    if np.iterable(ax):
        n_given = sum(own is not None for own in np.asarray(ax, dtype=object).flat)
        if n_given != n_panels:
            raise ValueError(
                f"Expected ax to have {n_panels} axes, one per panel, got {n_given}."
            )
