"""One curve or surface, with all that is known of it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._data.column import label_keys, read_column
from .._data.sample import Sample
from .._grid.axis import Placement, Term
from .._grid.placing import interpolate
from .rules import Condition, region_numbers


@dataclass
class Band:
    """`kind` is "rows", "refits" or "folds". The last two have `replicates`."""

    kind: str
    level: float | None
    lower: np.ndarray
    upper: np.ndarray
    replicates: np.ndarray | None = None
    # The lower and the upper limits of the effect's fields of these names.
    unplaced: np.ndarray | None = None
    importance: np.ndarray | None = None
    p_value: float | None = None
    n_clusters: int | None = None

    @property
    def description(self) -> str:
        """What the band stands for, for a reader who sees nothing else."""
        n_replicates = 0 if self.replicates is None else len(self.replicates)
        if self.level is None:
            return f"\N{PLUS-MINUS SIGN}1 s.d. across {n_replicates} folds"
        units = f"{self.n_clusters:,} clusters" if self.n_clusters else "rows"
        if self.kind == "rows":
            what = f"sampling of {units}, model fixed (says nothing of training)"
        else:
            what = f"training, from {n_replicates} refits on resampled {units}"
        return f"{100 * self.level:g}% band: {what}"


@dataclass(eq=False)
class Effect:
    """The fields are those that `accumulated_local_effects` documents."""

    axes: Term
    average: np.ndarray
    counts: np.ndarray
    grid_weights: np.ndarray
    local_std: np.ndarray
    importance: np.ndarray
    heterogeneity: np.ndarray | None
    rounding: float
    outputs: list[Any]
    classes: list[Any] | None
    response_method: str
    center: str
    predictor: str
    # The effects of NaN, -inf and inf, (n_outputs, 3); NaN where no row has that value.
    unplaced: np.ndarray | None = None
    unplaced_weights: np.ndarray = field(default_factory=lambda: np.zeros(3))
    reason: str | None = None
    rule: str = "aleplot"
    partial_dependence: np.ndarray | None = None
    marginal: np.ndarray | None = None
    observed: Any = None
    n_rows: np.ndarray | None = None
    target_name: str | None = None
    band: Band | None = None
    by: str | None = None
    groups: dict[Any, Effect] = field(default_factory=dict)
    # For groups that were found from the model: the conditions behind each label.
    regions: dict[str, list[Condition]] | None = None
    # For a group: its share of the weight. For a region of a decomposition also what
    # `transform` adds to its curve, and what it adds to r2.
    share: float | None = None
    offset: np.ndarray | None = None
    r2_gain: float | None = None

    @property
    def total(self) -> np.ndarray | None:
        """A curve's importance with all its interactions."""
        if self.heterogeneity is None:
            return None
        return np.hypot(self.importance, self.heterogeneity)

    @property
    def key(self) -> Any:
        """A curve's feature name, or a pair's two."""
        names = tuple(axis.name for axis in self.axes)
        return names if len(names) == 2 else names[0]

    @property
    def unplaced_kinds(self) -> list[int]:
        """Which of NaN, -inf and inf have an effect."""
        if self.unplaced is None:
            return []
        return np.flatnonzero(~np.isnan(self.unplaced[0])).tolist()

    def at(self, *values: np.ndarray) -> np.ndarray:
        """The effect at every combination of these values of its features."""
        return interpolate(self.average, self.place(*values), cross=True)

    def place(self, *values: np.ndarray) -> list[Placement]:
        """Where values lie on the axes. They must be within the grid."""
        placed = []
        for axis, own in zip(self.axes, values, strict=True):
            placed.append(axis.locate(read_column(own)))
            if (is_off := placed[-1].bins >= axis.n_bins).any():
                raise ValueError(
                    f"{label_keys(own[is_off])[:3]} are not within the grid of "
                    f"{axis.name!r}. Pick values that X has."
                )
        return placed

    def at_rows(self, placements: Sequence[Placement]) -> np.ndarray:
        """The effect at rows, (n_outputs, n_rows). Beyond the grid it stays level."""
        values = interpolate(self.average, placements)
        for placement in placements:
            axis = placement.axis
            unknown = axis.outside_bin if axis.is_categorical else axis.missing_bin
            if len(rows := np.flatnonzero(placement.bins == unknown)):
                values[:, rows] = self.mean()[:, None]
            for kind in self.unplaced_kinds:
                assert self.unplaced is not None
                rows = np.flatnonzero(placement.bins == axis.missing_bin + kind)
                values[:, rows] = self.unplaced[:, [kind]]
        return values

    def region_of(self, sample: Sample) -> np.ndarray:
        """The number of each row's region."""
        if not self.regions:
            return np.zeros(len(sample), dtype=np.intp)
        return region_numbers([*self.regions.values()], sample)

    def completed(self, label: Any) -> Effect:
        """A group's curve with its offset. Beyond its rows it runs beside this one."""
        part = self.groups[label]
        gaps = part.average - self.average
        known, points = np.flatnonzero(np.isfinite(gaps[0])), np.arange(gaps.shape[1])
        typical = part.mean(gaps)[:, None]
        if len(known) and not self.axes[0].is_categorical:
            gaps = np.array([np.interp(points, known, own[known]) for own in gaps])
        offset = 0 if part.offset is None else part.offset[:, None]
        average, unplaced = self.average + np.where(np.isnan(gaps), typical, gaps), None
        if self.unplaced is not None:
            own = np.nan if part.unplaced is None else part.unplaced
            unplaced = np.where(np.isnan(own), self.unplaced + typical, own) + offset
        return replace(
            part, axes=self.axes, average=average + offset, unplaced=unplaced
        )

    def mean(self, values: np.ndarray | None = None) -> np.ndarray:
        """The mean over the rows of the effect, or of other `values` on its grid."""
        flat = (self.average if values is None else values).reshape(
            len(self.average), -1
        )
        weights = self.grid_weights.ravel() * np.isfinite(flat).all(axis=0)
        return np.where(weights > 0, flat, 0) @ weights / (weights.sum() or 1)


def overall(by_output: Any) -> float:
    """One number for all classes or outputs: their root mean square."""
    return float(np.sqrt(np.mean(np.square(by_output))))


def strongest_first(effects: Iterable[Effect], by_total: bool = False) -> list[Effect]:
    def size(effect: Effect) -> float:
        return overall(
            effect.total if by_total and effect.total is not None else effect.importance
        )

    return sorted(effects, key=size, reverse=True)
