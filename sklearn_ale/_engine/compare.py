"""Partial dependence and the M plot, on an ALE curve's grid, scale and centring."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Bunch

from .._effects.tally import sum_by
from .._grid.axis import Axis
from .._inputs.options import check_choice
from .._inputs.response import Response
from .._inputs.sample import Sample
from .._inputs.table import Edit, Table
from .._predictors.base import Request, place_rows
from .results import ReportedGrid
from .runner import Runner
from .study import Study

PD_ROWS = 1_000


def check_compare(compare: Any) -> list[str]:
    kinds = (
        []
        if compare is None
        else [compare]
        if isinstance(compare, str)
        else list(compare)
    )
    for kind in kinds:
        check_choice(kind, "Each entry of compare", ("pd", "marginal"))
    return kinds


def add_comparisons(runner: Runner, results: Sequence[Bunch], kinds: list[str]) -> None:
    """Give each curve's result a `partial_dependence` or `marginal` like `average`."""
    study = runner.study
    curves = [
        (e[0], r) for e, r in zip(study.effects, results, strict=True) if len(e) == 1
    ]
    if "pd" in kinds:
        for axis, result in curves:
            result.partial_dependence = _like(
                result, axis, _partial_dependence(study, axis)
            )
    if "marginal" in kinds and curves:
        sums = runner.sum_unmoved(_MarginalSums([axis for axis, _ in curves]))
        ends = np.cumsum([axis.n_points for axis, _ in curves])[:-1]
        for (axis, result), own in zip(
            curves, np.split(sums, ends, axis=1), strict=True
        ):
            means = own[1:] / np.where(own[0] > 0, own[0], np.nan)
            result.marginal = _like(result, axis, means)


def _like(result: Bunch, axis: Axis, values: np.ndarray) -> np.ndarray:
    values = ReportedGrid([axis]).points(values)
    known = np.isfinite(values).all(axis=0)
    if result.center == "first":
        return values - values[:, [np.argmax(known)]]
    return values - np.average(values[:, known], 1, result.grid_weights[known])[:, None]


class _MarginalSums:
    """Weights and weighted predictions, shared between the points around each row."""

    def __init__(self, axes: list[Axis]) -> None:
        self.effects = [(axis,) for axis in axes]

    def __call__(
        self, _: Request, predictions: np.ndarray, batch: Sample
    ) -> np.ndarray:
        values = np.vstack([np.ones(len(batch)), predictions])
        values *= 1 if batch.weights is None else batch.weights
        sums = []
        for (at,) in place_rows(batch.table, self.effects):
            axis, inside = at.axis, values * (at.bins < at.axis.n_bins)
            upper = inside * (0 if at.fraction is None else at.fraction)
            above = np.minimum(at.point + 1, axis.n_steps)
            sums.append(
                sum_by(at.point, inside - upper, axis.n_points)
                + sum_by(above, upper, axis.n_points)
            )
        return np.hstack(sums)


class _CodedModel(RegressorMixin, BaseEstimator):
    """The response as a regressor on (row number, grid point).

    This lets `partial_dependence` average over any container, dtype and scale.
    """

    def __init__(self, response: Response, table: Table, axis: Axis) -> None:
        self.response, self.table, self.axis = response, table, axis

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Any, y: Any) -> _CodedModel:
        return self

    def predict(self, codes: np.ndarray) -> np.ndarray:
        rows, points = codes.astype(np.intp).T
        assert self.axis.donor is not None
        edit = Edit(
            np.arange(len(rows)), np.array([self.axis.index]), self.axis.donor, points
        )
        values = self.response(self.table.edited(rows, [edit]))
        # Rows that cannot exist may get an infinite log-odds: leave a gap there.
        values = np.where(np.isfinite(values), values, np.nan)
        return values[0] if len(values) == 1 else values.T


def _partial_dependence(study: Study, axis: Axis) -> np.ndarray:
    from sklearn.inspection import partial_dependence

    sample = study.sample
    if len(sample) > PD_ROWS:
        rng = np.random.default_rng(0)
        chances = (
            None if sample.weights is None else sample.weights / sample.weights.sum()
        )
        sample = Sample(
            sample.take(
                rng.choice(len(sample), PD_ROWS, chances is not None, chances)
            ).table
        )
    else:
        sample = sample.take(slice(None))
    # Every grid point has to occur as a level, so weightless rows may pad the codes.
    positions = np.arange(max(len(sample), axis.n_points))
    codes = np.column_stack(
        [positions % len(sample), positions % axis.n_points]
    ).astype(float)
    weights = np.zeros(len(positions))
    weights[: len(sample)] = 1 if sample.weights is None else sample.weights
    model = _CodedModel(study.response, sample.table, axis)
    return partial_dependence(
        model,
        codes,
        [1],
        sample_weight=weights,
        categorical_features=[1],
        method="brute",
    ).average
