"""Turn effects into panels: pick classes and groups, and add curves to pairs."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.column import label_keys
from .._result.bunch import ALEResult, is_pair, key_of, updated
from .._result.lookup import at_values, within_grid
from .order import level_order
from .panels import (
    MAX_LEVELS_SHOWN,
    CurvePanel,
    Grid,
    Panel,
    Scale,
    Series,
    SurfacePanel,
)
from .series import (
    Output,
    choose_outputs,
    make_series,
    mean_prediction,
    outcomes,
    value_at,
)
from .text import change_name, outcome_name, percent, shorten

PAIR_KINDS = ("interaction", "total", "slices")
_SLICE_QUANTILES = (0.1, 0.5, 0.9)
_MAX_SLICES = 6
# In place of a group's label, which can be anything else.
_ALL_ROWS = object()


@dataclass
class PanelMaker:
    """The options are those of `ALEDisplay.plot`. `curves` may be added to pairs."""

    target: Hashable = None
    name: str | None = None
    pair_kind: str = "interaction"
    slice_values: Any = None
    show_empty: bool = False
    curves: Sequence[ALEResult] = ()
    ratios: bool = False
    reference: object = None
    max_levels: int = MAX_LEVELS_SHOWN
    # The effects of all models. The first that fits orders the levels of every map.
    peers: Sequence[ALEResult] = ()

    def panels(self, effect: ALEResult) -> list[Panel]:
        outputs = choose_outputs(effect, self.target)
        titles = _group_titles(effect)
        if not is_pair(effect):
            # Classes share a unit, but the outputs of a regressor may each have their
            # own.
            together = [outputs] if effect.classes else [[own] for own in outputs]
            return [self._curve(effect, own, titles) for own in together]
        make = self._slices if self.pair_kind == "slices" else self._surface
        # Groups are drawn on the view of all rows, so that they compare.
        parts = {
            key: updated(_part(effect, key), target_name=effect.target_name)
            for key in titles
        }
        return [
            make(parts[k], effect, o, titles[k], k) for o in outputs for k in titles
        ]

    def outcome_panels(self, effect: ALEResult) -> list[Panel]:
        """Only the observed and predicted means, in their own units."""
        panels: list[Panel] = []
        for output in choose_outputs(effect, self.target):
            blank = np.full(len(effect.grid_values[0]), np.nan)
            series = Series(self.name or "", blank, observed=outcomes(effect, output))
            label = outcome_name(effect, output.name)
            scale = Scale(
                label, "outcome", output.position, effect.rounding, has_zero=False
            )
            panels.append(CurvePanel(self._grid(effect, [output]), [series], scale))
        return panels

    def _scale(
        self, effect: ALEResult, outputs: list[Output], reference: object = None
    ) -> Scale:
        kind = effect.response_method
        only = outputs[0].name if len(outputs) == 1 else None
        if self.ratios and kind not in ("log", "log_odds"):
            raise ValueError(
                "ratios=True needs effects on a log scale. Compute them with "
                "response_method='log' or 'log_odds'."
            )
        label = change_name(effect, only, self.ratios)
        label += "" if reference is None else f", against {shorten(reference, 18)}"
        unit = None if effect.classes else outputs[0].position
        scale = Scale(label, kind, unit, effect.rounding, self.ratios)
        if "observed" not in effect or len(outputs) > 1:
            return scale
        return scale._replace(
            outcome=(outcome_name(effect, only), mean_prediction(effect, outputs[0]))
        )

    def _grid(
        self, effect: ALEResult, outputs: list[Output], dimension: int = 0
    ) -> Grid:
        """A pair's levels are in the order of their curve, if that is at hand."""
        grid = Grid.of(effect, dimension)
        if not grid.is_categorical:
            return grid
        sources = [(effect, dimension)]
        if is_pair(effect):
            others = *self.peers, *self.curves
            curves = [(c, 0) for c in others if key_of(c) == grid.name]
            maps = [(m, dimension) for m in others if key_of(m) == key_of(effect)]
            sources = curves + maps + sources
        levels = label_keys(grid.values)
        source, at = next(
            s for s in sources if label_keys(s[0].grid_values[s[1]]) == levels
        )
        sizes = np.moveaxis(outputs[0].of(source.average), at, 0)
        if is_pair(source):  # then by how the surface changes along the other axis
            sizes = np.nan_to_num(sizes) @ np.linspace(-1, 1, sizes.shape[1])
        is_ordered = effect.is_ordered[dimension]
        grid.shown = level_order(grid, None if is_ordered else sizes, self.max_levels)
        return grid

    def _reference(self, name: str) -> object:
        return (
            self.reference.get(name)
            if isinstance(self.reference, Mapping)
            else self.reference
        )

    def _curve(
        self, effect: ALEResult, outputs: list[Output], titles: dict[Hashable, str]
    ) -> CurvePanel:
        if effect.get("groups") and {"partial_dependence", "marginal", "observed"} & {
            *effect
        }:
            titles = {_ALL_ROWS: "all rows", **titles}
        series, reference = [], self._reference(key_of(effect))
        for output in outputs:
            prefix = "" if isinstance(output.name, str) else "class "
            own = prefix + shorten(output.name) if len(outputs) > 1 else ""
            for key, title in titles.items():
                part = _part(effect, key)
                series.append(
                    make_series(_joined(self.name, own, title), part, output, reference)
                )
                if part is not effect and not part.is_categorical[0]:
                    is_drawn = np.isfinite(np.diff(series[-1].values))
                    series[-1].gaps = is_drawn & _is_gap(part.counts, effect.counts)
        parts = (_part(effect, key) for key in titles)
        band = max((p.get("band_description", "") for p in parts), key=len) or None
        if band and "errors" not in effect and reference is not None:
            band = f"{band}, of each value and not of its difference"
        scale = self._scale(effect, outputs, reference)
        return CurvePanel(
            self._grid(effect, outputs),
            series,
            scale,
            band,
            "Regions (share of rows)" if effect.get("regions") else None,
        )

    def _surface(
        self,
        effect: ALEResult,
        whole: ALEResult,
        output: Output,
        group: str,
        key: Hashable,
    ) -> SurfacePanel:
        grids = self._grid(whole, [output], 0), self._grid(whole, [output], 1)
        values, includes_zero, band = output.of(effect.average), None, None
        title = "Interaction only"
        if self.pair_kind == "total":
            first, second = (
                at_values(self._curve_of(g.name, key), g.values) for g in grids
            )
            values = values + output.of(first)[:, None] + output.of(second)
            title = "Total: both effects + interaction"
        elif "band" in effect:
            includes_zero = (effect.lower * effect.upper)[output.position] <= 0
            band = effect.band_description
        # With rows counted at their intervals' middles, weights do not say where they
        # are.
        weights = None if effect.center == "midpoint" else effect.grid_weights
        arrays: list[Any] = [values, effect.counts, weights, includes_zero]
        # Level names read best down the side, and the longer list goes there.
        n_levels = [len(grid.values) * grid.is_categorical for grid in grids]
        if n_levels[0] > n_levels[1]:
            grids = (grids[1], grids[0])
            arrays = [None if a is None else a.T for a in arrays]
        title = _joined(title, self.name, group)
        return SurfacePanel(
            grids,
            arrays[0],
            arrays[1],
            arrays[2],
            self._scale(effect, [output]),
            title,
            arrays[3],
            band,
        )

    def _slices(
        self,
        effect: ALEResult,
        whole: ALEResult,
        output: Output,
        group: str,
        key: Hashable,
    ) -> CurvePanel:
        """The first feature's curve plus the surface, at some values of the second."""
        curve, fixed = self._curve_of(effect.feature_names[0], key), Grid.of(whole, 1)
        grid, at = self._grid(curve, [output]), self._fixed_values(fixed)
        totals = output.of(
            curve.average[..., None] + at_values(effect, grid.values, at)
        ).T
        reference = self._reference(grid.name)
        totals = totals - value_at(curve, totals, reference)
        if not self.show_empty:
            cells = np.ix_(*(own.point for own in within_grid(effect, grid.values, at)))
            totals = np.where(effect.counts[cells].T > 0, totals, np.nan)
        names = [
            f"{k:.3g}" if isinstance(k, float) and abs(k) < 1e3 else shorten(k, 18)
            for k in label_keys(at)
        ]
        series = [Series(_joined(self.name, n), totals[i]) for i, n in enumerate(names)]
        title = _joined(
            f"Own effect + interaction, at {shorten(fixed.name, 18)}", group
        )
        return CurvePanel(
            grid, series, self._scale(effect, [output], reference), None, title
        )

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

    def _curve_of(self, name: str, group: Hashable) -> ALEResult:
        for curve in self.curves:
            if key_of(curve) == name:
                return _part(curve, group)
        raise ValueError(
            f"pair_kind={self.pair_kind!r} needs the curve of {name!r}. Add it to the "
            "features, or pass pair_kind to from_estimator, which computes it."
        )


def _part(effect: ALEResult, group: Hashable) -> ALEResult:
    return effect if group is _ALL_ROWS else effect.groups[group]


def _group_titles(effect: ALEResult) -> dict[Hashable, str]:
    if effect.get("regions"):
        return {k: f"{k} ({percent(part.share)})" for k, part in effect.groups.items()}
    return {
        key: f"{effect.by} = {shorten(key, 24)}" if effect.by else shorten(key)
        for key in effect.get("groups", ())
    } or {_ALL_ROWS: ""}


def _is_gap(own: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Steps without a group's rows, in runs that hold over 5% of all rows."""
    is_empty = (own == 0) & (whole > 0)
    runs = np.cumsum(own > 0)
    return is_empty & (np.bincount(runs, whole * is_empty)[runs] > 0.05 * whole.sum())


def _joined(*parts: str | None) -> str:
    return ", ".join(part for part in parts if part)
