"""From an estimate to the Bunch that users get."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri
from sklearn.utils import Bunch

from .._effects.bands import standard_errors
from .._effects.estimate import Estimate
from .._effects.layout import Layout
from .._effects.spread import heterogeneity, importance
from .._effects.tally import Tally
from .._grid.axis import Axis, Located, NumericAxis
from .._grid.builder import Effect
from .study import Study


def make_result(study: Study, effect: Effect, tally: Tally, predictor: str) -> Bunch:
    layout = Layout(effect, study.options.center)
    labels = study.sample.group_labels
    parts = tally.split(len(labels)) if labels else [tally]
    pooled = Estimate(layout, sum(parts[1:], parts[0]))
    result = describe(study, pooled, predictor)
    if labels:
        result.by = study.sample.group_name
        result.groups = {
            label: describe(study, Estimate(layout, part, pooled), predictor)
            for label, part in zip(labels, parts, strict=True)
        }
    return result


def describe(study: Study, estimate: Estimate, predictor: str) -> Bunch:
    """The result for all rows, or for a part, which is blank beyond its data."""
    axes, layout = estimate.layout.axes, estimate.layout
    grid = ReportedGrid(axes)
    values = estimate.values
    if estimate.pooled is not None:
        values = np.where(estimate.covered_points(), values, np.nan)
    local_std = np.where(estimate.cell_weight > 0, estimate.cell_std, np.nan)
    scale = study.sample.weight_scale
    result = Bunch(
        average=grid.points(values),
        grid_values=[
            a.reported_values() if isinstance(a, NumericAxis) else a.values
            for a in axes
        ],
        counts=grid.counts(estimate.on_grid.weight.reshape(layout.bin_shape)) * scale,
        grid_weights=grid.weights(estimate.point_weight) * scale,
        missing=estimate.missing(),
        local_std=grid.steps(local_std.reshape(len(values), *layout.cell_shape)),
        importance=importance(estimate),
        heterogeneity=None if estimate.is_pair else heterogeneity(estimate),
        rounding=estimate.tally.rounding,
        feature_names=[axis.name for axis in axes],
        is_categorical=[axis.is_categorical for axis in axes],
        outputs=study.response.output_names(len(values)),
        classes=study.response.class_list,
        response_method=study.response.scale,
        center=layout.center,
        method="brute" if predictor == "brute" else "structure",
        predictor=predictor,
    )
    if study.has_row_band:
        level = study.options.confidence_level
        assert level is not None
        margin = ndtri(0.5 + level / 2) * grid.points(standard_errors(estimate))
        result.update(lower=result.average - margin, upper=result.average + margin)
        result.update(band="rows", confidence_level=level)
    return result


@dataclass
class ReportedGrid:
    """Carries arrays from the grid of the computation to the one that users see.

    The two differ where an empty interval was joined to the next.
    """

    axes: Sequence[Axis]

    @cached_property
    def _joined(self) -> list[tuple[int, Located]]:
        """For each such axis, where its reported points lie on it."""
        return [
            (dimension - len(self.axes), axis.locate_reported())
            for dimension, axis in enumerate(self.axes)
            if isinstance(axis, NumericAxis) and axis.reported is not None
        ]

    def points(self, flat: np.ndarray) -> np.ndarray:
        values = flat.reshape(len(flat), *(axis.n_points for axis in self.axes))
        for dimension, at in self._joined:
            low, high = (values.take(at.point + i, dimension) for i in (0, 1))
            share = _along(at.fraction, dimension)
            between = low + share * (high - low)  # NaN if either end is blank
            values = np.where(share == 0, low, np.where(share == 1, high, between))
        return values

    def weights(self, flat: np.ndarray) -> np.ndarray:
        values = flat.reshape([axis.n_points for axis in self.axes])
        for dimension, at in self._joined:
            is_kept = np.isin(at.fraction, (0, 1))
            nearest = at.point + (at.fraction == 1)
            values = values.take(nearest, dimension) * _along(is_kept, dimension)
        return values

    def counts(self, values: np.ndarray) -> np.ndarray:
        for dimension, at in self._joined:
            has_rows = (at.fraction == 1)[1:]
            values = values.take(at.point[1:], dimension) * _along(has_rows, dimension)
        return values

    def steps(self, values: np.ndarray) -> np.ndarray:
        for dimension, at in self._joined:
            share = at.fraction[1:] - at.fraction[:-1] % 1
            values = values.take(at.point[1:], dimension) * _along(share, dimension)
        return values


def _along(vector: np.ndarray, dimension: int) -> np.ndarray:
    """Shape a vector to broadcast along the last axis (-1) or the one before (-2)."""
    return np.reshape(vector, (-1,) + (1,) * (-dimension - 1))
