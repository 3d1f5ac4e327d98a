"""The mean outcome beside the mean prediction, along each curve's feature."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._data.column import label_keys, read_column
from .._data.sample import Sample
from .._estimate.tally import ratio, sum_by
from .._grid.axis import Term
from .._grid.placing import place_rows
from .._models.response import Response
from .._result.effect import Effect
from .._result.outcomes import to_outcome
from .._scan.moved import Moved
from .._scan.scanner import Task

# A curve with more points than this gets so many bins, or fewer if it has few rows.
_MOST_POINTS, _N_BINS, _ROWS_PER_BIN = 31, 16, 30


def observed_task(
    terms: Sequence[Term], response: Response, sample: Sample, y: Any
) -> Task:
    if response.scale == "decision_function":
        raise ValueError(
            "A decision score does not compare with outcomes. For compare='observed', "
            "use a model that has probabilities."
        )
    outcomes = _outcomes(response, y, sample.table.n_rows)[
        :, sample.table_rows(slice(None))
    ]
    curves: list[Term] = list(dict.fromkeys(term for term in terms if len(term) == 1))
    return (), partial(_sums, curves, outcomes, partial(to_outcome, response.scale))


def _outcomes(response: Response, y: Any, n_rows: int) -> np.ndarray:
    """`y` as the model's outputs are, (n_outputs, n_rows); NaN where it is missing."""
    values = np.asarray(y)
    is_labels = response.classes is not None and response.is_exclusive
    if values.shape[:1] != (n_rows,) or values.size != n_rows * (
        1 if is_labels else len(response.outputs)
    ):
        raise ValueError(
            f"y has shape {values.shape}, but X has {n_rows} rows and the model "
            f"{len(response.outputs)} outputs. Pass the target of the same rows."
        )
    if not is_labels:
        try:
            return values.astype(np.float64).reshape(n_rows, -1).T
        except (TypeError, ValueError) as error:
            raise ValueError(
                "y must hold numbers, as the model's outputs do."
            ) from error
    codes, labels = read_column(values.ravel()).levels()
    keys = label_keys(labels)
    if strange := set(keys) - {None, *(response.class_list or ())}:
        raise ValueError(
            f"y has {list(strange)[:3]}, but the model has the classes "
            f"{response.class_list}."
        )
    table = [
        [np.nan if key is None else key == own for key in keys]
        for own in response.outputs
    ]
    return np.array(table, dtype=np.float64)[:, codes]


def _sums(
    curves: list[Term], outcomes: np.ndarray, to_outcome: Any, moved: Moved
) -> np.ndarray:
    """Sums over the rows from just past one point up to the next, curve by curve."""
    batch, y = moved.batch, outcomes[:, moved.batch.ids]
    weights = np.isfinite(y).all(axis=0) * (
        1.0 if batch.weights is None else batch.weights
    )
    y, ones = np.where(weights > 0, y, 0), np.ones_like(y)
    by_weight = np.array([ones, ones, y, to_outcome(moved.predictions)]) * weights
    values = np.concatenate([by_weight, np.array([ones, y, y**2]) * weights**2])
    sums = [np.empty((*values.shape[:2], 0))]
    for (at,) in place_rows(batch, curves, to_move=False):
        position = at.point + (0 if at.fraction is None else at.fraction)
        values[1], size = position * weights, at.axis.n_points
        points = np.where(
            at.bins < at.axis.n_bins, np.ceil(position).astype(np.intp), size
        )
        sums.append(sum_by(points, values, size + 1)[..., :-1])
    return np.concatenate(sums, axis=2)


def add_observed(
    effects: Mapping[Term, Effect], sums: np.ndarray, weight_scale: float
) -> None:
    for term, effect in effects.items():
        if len(term) == 1:
            own, sums = np.split(sums, [term[0].n_points], axis=2)
            effect.observed = _in_bins(term, effect, own)
            effect.observed.counts *= weight_scale


def _in_bins(term: Term, effect: Effect, sums: np.ndarray) -> Bunch:
    (axis,), weight = term, sums[0, 0]
    ends = np.flatnonzero(weight)
    if (
        len(ends)
        and not axis.is_categorical
        and not (axis.is_discrete and len(ends) <= _MOST_POINTS)
    ):
        n_bins = np.clip(np.sum(np.asarray(effect.n_rows)) // _ROWS_PER_BIN, 2, _N_BINS)
        # A value that holds most rows counts as one bin's worth, to leave the rest
        # theirs.
        below = np.cumsum(np.minimum(weight, weight.sum() / n_bins))
        ends = np.unique(
            below.searchsorted(
                np.arange(1, n_bins + 1) / n_bins * below[-1] * (1 - 1e-9)
            )
        )
    bins = sum_by(ends.searchsorted(np.arange(len(weight))), sums, len(ends) + 1)[
        ..., :-1
    ]
    weight, (position, mean, prediction), squared = (
        bins[0, 0],
        ratio(bins[1:4], bins[0]),
        bins[4:],
    )
    scatter = squared[2] - 2 * mean * squared[1] + mean**2 * squared[0]
    freedom = weight**2 - squared[0] * (1 + 1e-9)
    error = np.where(freedom > 0, np.sqrt(ratio(scatter.clip(0), freedom)), np.nan)
    points = np.arange(axis.n_points)
    reported = (
        points if axis.reported is None else axis.reported.searchsorted(axis.values)
    )
    position = np.interp(position[0], points, reported)
    return Bunch(
        point=reported[ends],
        position=position,
        counts=weight,
        mean=mean,
        error=error,
        prediction=prediction,
    )
