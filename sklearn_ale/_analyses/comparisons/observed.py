"""The mean outcome beside the mean prediction, along each curve's feature."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.utils import Bunch

from ..._data.column import label_keys, read_column
from ..._estimate.tally import ratio, sum_by
from ..._explain.finishing import Effects
from ..._explain.plan import Plan
from ..._explain.scanning import Scan
from ..._grid.axis import Term
from ..._grid.placing import place_rows
from ..._models.response import Response
from ..._result.bunch import ALEResult
from ..._result.outcomes import to_outcome
from ..._scan.moved import Moved

# A curve with more points than this gets so many bins, or fewer if it has few rows.
_MOST_POINTS, _N_BINS, _ROWS_PER_BIN = 31, 16, 30


def read_outcomes(plan: Plan) -> np.ndarray:
    response, sample = plan.study.response, plan.sample
    if response.scale == "decision_function":
        raise ValueError(
            "A decision score does not compare with outcomes. For compare='observed', "
            "use a model that has probabilities."
        )
    outcomes = _outcomes(response, np.asarray(plan.options.y), sample.table.n_rows)
    return outcomes if sample.rows is None else outcomes[:, sample.rows]


def observed_means(
    outcomes: np.ndarray | None, scan: Scan, curves: Effects
) -> Iterator[Bunch]:
    assert outcomes is not None
    sample, scale = scan.plan.sample, scan.plan.study.response.scale
    (every,) = scan.unmoved.scan(
        [((), partial(_sums, [*curves], outcomes, scale))], sample
    )
    for term, effect in curves.items():
        sums, every = np.split(every, [term[0].n_points], axis=2)
        yield _in_bins(term, effect, sums, sample.weight_scale)


def _outcomes(response: Response, values: np.ndarray, n_rows: int) -> np.ndarray:
    """y as the model's outputs are, (n_outputs, n_rows); NaN where it is missing."""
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
            columns = [response.outputs.index(name) for name in response.explained]
            return values.astype(np.float64).reshape(n_rows, -1).T[columns]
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
        for own in response.explained
    ]
    return np.array(table, dtype=np.float64)[:, codes]


def _sums(
    curves: list[Term], outcomes: np.ndarray, scale: str, moved: Moved
) -> np.ndarray:
    """Sums over the rows from just past one point up to the next, curve by curve."""
    batch, y = moved.batch, outcomes[:, moved.batch.ids]
    weights = np.isfinite(y).all(axis=0) * (
        1.0 if batch.weights is None else batch.weights
    )
    y, ones = np.where(weights > 0, y, 0), np.ones_like(y)
    by_weight = (
        np.array([ones, ones, y, to_outcome(scale, moved.predictions)]) * weights
    )
    values = np.concatenate([by_weight, np.array([ones, y, y**2]) * weights**2])
    sums = []
    for (at,) in place_rows(batch, curves, to_move=False):
        position = at.point + (0 if at.fraction is None else at.fraction)
        values[1], size = position * weights, at.axis.n_points
        points = np.where(
            at.bins < at.axis.n_bins, np.ceil(position).astype(np.intp), size
        )
        sums.append(sum_by(points, values, size + 1)[..., :-1])
    return np.concatenate(sums, axis=2)


def _in_bins(
    term: Term, effect: ALEResult, sums: np.ndarray, weight_scale: float
) -> Bunch:
    (axis,), weight = term, sums[0, 0]
    ends = np.flatnonzero(weight)
    if (
        len(ends)
        and not axis.is_categorical
        and not (axis.is_discrete and len(ends) <= _MOST_POINTS)
    ):
        n_bins = np.clip(effect.n_rows.sum() // _ROWS_PER_BIN, 2, _N_BINS)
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
        counts=weight * weight_scale,
        mean=mean,
        error=error,
        prediction=prediction,
    )
