"""Turn effects into panels: pick classes and groups, and add curves to pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data.column import label_keys
from .._result.effect import Effect
from .panels import CurvePanel, Grid, Panel, Series, SurfacePanel
from .text import band_name, scale_name, shorten

PAIR_KINDS = ("interaction", "total", "slices")
_SLICE_QUANTILES = (0.1, 0.5, 0.9)
_MAX_SLICES = 6
# In place of a group's label, which can be anything else.
_ALL_ROWS = object()


@dataclass(frozen=True)
class Output:
    """One class or output. A binary model's first class is minus its second."""

    position: int
    name: Any
    sign: float = 1.0

    def of(self, values: np.ndarray) -> np.ndarray:
        return self.sign * values[self.position]


def choose_outputs(
    outputs: list[Any], classes: list[Any] | None, target: Any
) -> list[Output]:
    if target is None:
        return [Output(i, name) for i, name in enumerate(outputs)]
    if np.ndim(target) == 0 and target in outputs:
        return [Output(outputs.index(target), outputs[outputs.index(target)])]
    both = classes if classes is not None and len(classes) == 2 else []
    if np.ndim(target) == 0 and target in both:
        return [Output(0, both[0], -1.0)]
    kind = "an output's number" if classes is None else "a class"
    raise ValueError(
        f"target must be {kind}, one of {both or outputs}. Got {target!r}."
    )


@dataclass
class PanelMaker:
    target: Any
    name: str | None
    pair_kind: str
    slice_values: Any
    show_empty: bool
    curves: Sequence[Effect]

    def panels(self, effect: Effect) -> list[Panel]:
        outputs = choose_outputs(effect.outputs, effect.classes, self.target)
        titles = {
            key: f"{effect.by} = {shorten(key, 18)}" if effect.by else shorten(key)
            for key in effect.groups
        } or {_ALL_ROWS: ""}
        if len(effect.axes) == 1:
            return [self._curve(effect, outputs, titles)]
        make = self._slices if self.pair_kind == "slices" else self._surface
        # Groups are drawn on the view of all rows, so that they compare.
        parts = {
            key: replace(_part(effect, key), grid_weights=effect.grid_weights)
            for key in titles
        }
        return [make(parts[k], o, titles[k], k) for o in outputs for k in titles]

    def _curve(
        self, effect: Effect, outputs: list[Output], titles: dict[Any, str]
    ) -> CurvePanel:
        if effect.groups and _comparisons(effect):
            titles = {_ALL_ROWS: "all rows", **titles}
        series = []
        for output in outputs:
            is_number = not isinstance(output.name, str)
            prefix = is_number * ("output " if effect.classes is None else "class ")
            own = prefix + shorten(output.name) if len(outputs) > 1 else ""
            for key, title in titles.items():
                part = _part(effect, key)
                series.append(_series(_joined(self.name, own, title), part, output))
                if part is not effect and not part.axes[0].is_categorical:
                    is_drawn = np.isfinite(np.diff(series[-1].values))
                    series[-1].gaps = (
                        is_drawn & (part.counts == 0) & (effect.counts > 0)
                    )
        scale = scale_name(effect, outputs[0].name if len(outputs) == 1 else None)
        band = band_name(effect.band)
        return CurvePanel(Grid.of(effect), series, scale, effect.rounding, band)

    def _surface(
        self, effect: Effect, output: Output, group: str, key: Any
    ) -> SurfacePanel:
        grids = Grid.of(effect, 0), Grid.of(effect, 1)
        values, includes_zero, band = output.of(effect.average), None, None
        title = "Interaction only"
        if self.pair_kind == "total":
            first, second = (self._curve_of(g.name, key).at(g.values) for g in grids)
            values = values + output.of(first)[:, None] + output.of(second)
            title = "Total: both effects + interaction"
        elif effect.band:
            includes_zero = (effect.band.lower * effect.band.upper)[
                output.position
            ] <= 0
            band = band_name(effect.band)
        # Level names read best down the side, and the longer list goes there.
        n_levels = [len(grid.values) * grid.is_categorical for grid in grids]
        counts = effect.counts
        if n_levels[0] > n_levels[1]:
            grids, values, counts = (grids[1], grids[0]), values.T, counts.T
            includes_zero = None if includes_zero is None else includes_zero.T
        words = (
            f"ALE on {scale_name(effect, output.name)}",
            _joined(title, self.name, group),
        )
        return SurfacePanel(
            grids, values, counts, *words, effect.rounding, includes_zero, band
        )

    def _slices(
        self, effect: Effect, output: Output, group: str, key: Any
    ) -> CurvePanel:
        """The first feature's curve plus the surface, at some values of the second."""
        curve, fixed = self._curve_of(effect.axes[0].name, key), Grid.of(effect, 1)
        grid, at = Grid.of(curve), self._fixed_values(fixed)
        totals = output.of(curve.average[..., None] + effect.at(grid.values, at))
        if not self.show_empty:
            cells = np.ix_(*(own.point for own in effect.place(grid.values, at)))
            totals = np.where(effect.counts[cells] > 0, totals, np.nan)
        names = [
            f"{k:.3g}" if isinstance(k, float) and abs(k) < 1e3 else shorten(k, 18)
            for k in label_keys(at)
        ]
        series = [
            Series(_joined(self.name, n), totals[:, i]) for i, n in enumerate(names)
        ]
        title = f"Own effect + interaction with {shorten(fixed.name, 16)}"
        panel = CurvePanel(
            grid, series, scale_name(effect, output.name), effect.rounding
        )
        panel.slices_of, panel.title = shorten(fixed.name, 18), _joined(title, group)
        return panel

    def _fixed_values(self, grid: Grid) -> np.ndarray:
        given = self.slice_values
        if isinstance(given, dict):
            given = given.get(grid.name)
        if given is not None:
            return np.array(list(given), dtype=object)
        if grid.is_categorical:
            commonest = np.argsort(-grid.weights, kind="stable")[:_MAX_SLICES]
            return grid.values[np.sort(commonest)]
        gaps = abs(grid.tempered_shares()[:, None] - _SLICE_QUANTILES)
        return grid.values[np.unique(gaps.argmin(axis=0))]

    def _curve_of(self, name: str, group: Any) -> Effect:
        for curve in self.curves:
            if curve.key == name:
                return _part(curve, group)
        raise ValueError(
            f"pair_kind={self.pair_kind!r} needs the curve of {name!r}. Add it to the "
            "features, or pass pair_kind to from_estimator, which computes it."
        )


def _part(effect: Effect, group: Any) -> Effect:
    return effect if group is _ALL_ROWS else effect.groups[group]


def _comparisons(effect: Effect) -> dict[str, np.ndarray]:
    named = {"partial dependence": effect.partial_dependence, "M plot": effect.marginal}
    return {name: values for name, values in named.items() if values is not None}


def _series(label: str, effect: Effect, output: Output) -> Series:
    series = Series(label, output.of(effect.average))
    if band := effect.band:
        series.band = np.sort([output.of(band.lower), output.of(band.upper)], axis=0)
        if band.kind == "folds" and band.replicates is not None:
            series.folds = [output.of(fold) for fold in band.replicates]
    if effect.unplaced is not None:
        series.unplaced = {
            k: output.of(effect.unplaced)[k] for k in effect.unplaced_kinds
        }
    series.comparisons = {k: output.of(v) for k, v in _comparisons(effect).items()}
    return series


def _joined(*parts: str | None) -> str:
    return ", ".join(part for part in parts if part)
