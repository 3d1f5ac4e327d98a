"""Read computed effects off at new rows, and measure how much of the model they are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from sklearn.utils import Bunch

from .._effects.tally import Tally, ratio, tally_values
from .._grid.axis import Axis, axis_from_values
from .._inputs.column import label_keys
from .._inputs.sample import Sample
from .._inputs.table import Table
from .._predictors.base import Request, place_rows
from .runner import Runner


class Surrogate:
    """The additive model that some results make. `positions` maps names to columns."""

    def __init__(self, results: Sequence[Bunch], positions: dict[str, int]) -> None:
        self.results = results
        shared: dict[tuple[object, ...], Axis] = {}  # so that pairs place a column once
        self.effects = [
            tuple(
                shared.setdefault(
                    (
                        name,
                        *(
                            label_keys(values)
                            if values.dtype == object
                            else [values.tobytes()]
                        ),
                    ),
                    axis_from_values(positions[name], name, values, categorical),
                )
                for name, values, categorical in zip(
                    result.feature_names,
                    result.grid_values,
                    result.is_categorical,
                    strict=True,
                )
            )
            for result in results
        ]

    def contributions(self, batch: Table) -> Iterator[np.ndarray]:
        """Each effect at each row, shaped (n_outputs, n_rows)."""
        for result, request in zip(
            self.results, place_rows(batch, self.effects), strict=True
        ):
            values = _interpolate(result.average, request)
            for placement in request:
                axis = placement.axis
                unknown = axis.outside_bin if axis.is_categorical else axis.missing_bin
                rows = np.flatnonzero(placement.bins == unknown)
                if len(rows):
                    values[:, rows] = _stand_in(result)[:, None]
            yield values

    def fit_to(self, runner: Runner) -> tuple[np.ndarray, float]:
        """The intercept, and the share of the model's variance that is reproduced."""
        tally = runner.sum_unmoved(partial(_tally_residuals, self))
        (_, intercept), (total, left) = (
            tally.mean.reshape(2, -1),
            tally.scatter.reshape(2, -1),
        )
        # What a constant model varies by is rounding.
        noise = 1e-28 * tally.weight[0] * (intercept**2).sum()
        return intercept, float(
            1 - left.sum() / total.sum()
        ) if total.sum() > noise else 1.0


def _tally_residuals(
    surrogate: Surrogate, _: Request, predictions: np.ndarray, batch: Sample
) -> Tally:
    residuals = predictions.copy()
    for contribution in surrogate.contributions(batch.table):
        residuals -= contribution
    return tally_values(np.vstack([predictions, residuals]), batch.weights)


def _interpolate(average: np.ndarray, request: Request) -> np.ndarray:
    flat = average.reshape(len(average), -1)
    strides = [average.shape[2], 1] if len(request) == 2 else [1]
    corner = (
        request[0].point
        if len(request) == 1
        else request[0].point * strides[0] + request[1].point
    )
    sloped = [
        (stride, p.fraction)
        for stride, p in zip(strides, request, strict=True)
        if p.fraction is not None and p.axis.n_steps
    ]

    return _blend(flat, corner, sloped)


def _blend(
    flat: np.ndarray, corner: np.ndarray, sloped: list[tuple[int, np.ndarray]]
) -> np.ndarray:
    """Interpolate along each (stride, fraction) in turn, from the lower corner."""
    if not sloped:
        return flat.take(corner, axis=1)
    (stride, fraction), *rest = sloped
    low, rise = _blend(flat, corner, rest), _blend(flat[:, stride:], corner, rest)
    rise -= low
    rise *= fraction
    return np.add(low, rise, out=low)


def _stand_in(result: Bunch) -> np.ndarray:
    """The effect of a missing number if it is known; else the mean effect."""
    if result.missing is not None:
        return result.missing
    flat, weights = (
        result.average.reshape(len(result.average), -1),
        result.grid_weights.ravel(),
    )
    return ratio(flat @ weights, weights.sum())
