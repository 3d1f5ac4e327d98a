"""Turn results into panels: pick classes and groups, and add curves to pairs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._grid.axis import axis_from_values
from .._inputs.column import label_keys, read_column
from .panels import CurvePanel, Grid, Panel, Series, SurfacePanel
from .text import band_name, scale_name, shorten

PAIR_KINDS = ("interaction", "total", "slices")
COMPARISONS = {"partial_dependence": "partial dependence", "marginal": "M plot"}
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
    is_binary = classes is not None and len(classes) == 2
    if (
        classes is not None
        and is_binary
        and np.ndim(target) == 0
        and target == classes[0]
    ):
        return [Output(0, classes[0], -1.0)]
    kind = "an output's number" if classes is None else "a class"
    choices = classes if is_binary else outputs
    raise ValueError(f"target must be {kind}, one of {choices}. Got {target!r}.")


@dataclass
class PanelMaker:
    target: Any
    name: str | None
    pair_kind: str
    slice_values: Any
    show_empty: bool
    curves: Sequence[Bunch]

    def panels(self, result: Bunch) -> list[Panel]:
        outputs = choose_outputs(result.outputs, result.classes, self.target)
        groups = result.get("groups", {})
        parts = (
            {
                f"{result.by} = {shorten(k, 18)}" if result.by else shorten(k): g
                for k, g in groups.items()
            }
            if groups
            else {"": result}
        )
        if len(result.feature_names) == 1:
            return [self._curve(result, outputs, parts)]
        make = self._slices if self.pair_kind == "slices" else self._surface
        keys = list(groups) or [_ALL_ROWS]
        # Groups are drawn on the view of all rows, so that they compare.
        whole = {"grid_weights": result.grid_weights}
        return [
            make(Bunch(**{**part, **whole}), output, title, key)
            for output in outputs
            for key, (title, part) in zip(keys, parts.items(), strict=True)
        ]

    def _curve(
        self, result: Bunch, outputs: list[Output], parts: dict[str, Bunch]
    ) -> CurvePanel:
        if "groups" in result and COMPARISONS.keys() & result.keys():
            parts = {"all rows": result, **parts}
        series = []
        for output in outputs:
            is_number = not isinstance(output.name, str)
            prefix = is_number * ("output " if result.classes is None else "class ")
            own = prefix + shorten(output.name) if len(outputs) > 1 else ""
            for group, part in parts.items():
                series.append(_series(_joined(self.name, own, group), part, output))
                if part is not result and not part.is_categorical[0]:
                    is_drawn = np.isfinite(np.diff(series[-1].values))
                    series[-1].gaps = (
                        is_drawn & (part.counts == 0) & (result.counts > 0)
                    )
        scale = scale_name(result, outputs[0].name if len(outputs) == 1 else None)
        band = band_name(result) if "band" in result else None
        return CurvePanel(Grid.of(result), series, scale, result.rounding, band)

    def _surface(
        self, result: Bunch, output: Output, group: str, key: Any
    ) -> SurfacePanel:
        grids = Grid.of(result, 0), Grid.of(result, 1)
        values, includes_zero, band = output.of(result.average), None, None
        title = "Interaction only"
        if self.pair_kind == "total":
            first, second = (self._curve_of(grid.name, key) for grid in grids)
            values = values + output.of(_resampled(first, 0, grids[0].values))[:, None]
            values = values + output.of(_resampled(second, 0, grids[1].values))
            title = "Total: both effects + interaction"
        elif "band" in result:
            includes_zero = output.of(result.lower) * output.of(result.upper) <= 0
            band = band_name(result)
        # Level names read best down the side, and the longer list goes there.
        n_levels = [len(grid.values) * grid.is_categorical for grid in grids]
        counts = result.counts
        if n_levels[0] > n_levels[1]:
            grids, values, counts = (grids[1], grids[0]), values.T, counts.T
            includes_zero = None if includes_zero is None else includes_zero.T
        label = f"ALE on {scale_name(result, output.name)}"
        return SurfacePanel(
            grids,
            values,
            counts,
            label,
            _joined(title, self.name, group),
            result.rounding,
            includes_zero,
            band,
        )

    def _slices(
        self, result: Bunch, output: Output, group: str, key: Any
    ) -> CurvePanel:
        """The first feature's curve plus the surface, at some values of the second."""
        curve, fixed = self._curve_of(result.feature_names[0], key), Grid.of(result, 1)
        grid = Grid.of(curve)
        at = self._fixed_values(fixed)
        on_curve = Bunch(**{**result, "average": _resampled(result, 0, grid.values)})
        totals = output.of(curve.average)[:, None] + output.of(
            _resampled(on_curve, 1, at)
        )
        if not self.show_empty:
            cells = np.ix_(
                _place(result, 0, grid.values).point, _place(result, 1, at).point
            )
            totals = np.where(result.counts[cells] > 0, totals, np.nan)
        names = [
            f"{k:.3g}" if isinstance(k, float) and abs(k) < 1e3 else shorten(k, 18)
            for k in label_keys(at)
        ]
        series = [
            Series(_joined(self.name, name), totals[:, i])
            for i, name in enumerate(names)
        ]
        title = _joined(
            f"Own effect + interaction with {shorten(fixed.name, 16)}", group
        )
        scale = scale_name(result, output.name)
        return CurvePanel(
            grid,
            series,
            scale,
            result.rounding,
            slices_of=shorten(fixed.name, 18),
            title=title,
        )

    def _fixed_values(self, grid: Grid) -> np.ndarray:
        given = self.slice_values
        if isinstance(given, dict):
            given = given.get(grid.name)
        if given is not None:
            return np.array(list(given), dtype=object)
        if grid.is_categorical:
            return grid.values[
                np.sort(np.argsort(-grid.weights, kind="stable")[:_MAX_SLICES])
            ]
        below = grid.tempered_shares()
        return grid.values[
            np.unique(abs(below[:, None] - _SLICE_QUANTILES).argmin(axis=0))
        ]

    def _curve_of(self, name: str, group: Any) -> Bunch:
        for curve in self.curves:
            if curve.feature_names == [name]:
                return curve if group is _ALL_ROWS else curve.groups[group]
        raise ValueError(
            f"pair_kind={self.pair_kind!r} needs the curve of {name!r}. Add it to the "
            "features, or pass pair_kind to from_estimator, which computes it."
        )


def _series(label: str, result: Bunch, output: Output) -> Series:
    series = Series(label, output.of(result.average))
    if "band" in result:
        series.band = np.sort(
            [output.of(result.lower), output.of(result.upper)], axis=0
        )
        if result.band == "folds":
            series.folds = [output.of(fold) for fold in result.replicates]
    if result.missing is not None:
        series.missing = float(output.of(result.missing))
    series.comparisons = {
        name: output.of(result[key])
        for key, name in COMPARISONS.items()
        if key in result
    }
    return series


def _place(result: Bunch, dimension: int, values: np.ndarray) -> Any:
    grid = Grid.of(result, dimension)
    return axis_from_values(0, grid.name, grid.values, grid.is_categorical).place(
        read_column(values)
    )


def _resampled(result: Bunch, dimension: int, values: np.ndarray) -> np.ndarray:
    """The effect, interpolated at other values of one of its features."""
    at = _place(result, dimension, values)
    if np.any(at.bins >= at.axis.n_bins):
        off = label_keys(values[at.bins >= at.axis.n_bins])
        raise ValueError(
            f"{off[:3]} are not within the grid of {at.axis.name!r}. Pick values that "
            "X has."
        )
    average = np.moveaxis(result.average, 1 + dimension, -1)
    low = average[..., at.point]
    if at.fraction is not None:
        low = low + at.fraction * (
            average[..., np.minimum(at.point + 1, at.axis.n_steps)] - low
        )
    return np.moveaxis(low, -1, 1 + dimension)


def _joined(*parts: str | None) -> str:
    return ", ".join(part for part in parts if part)
