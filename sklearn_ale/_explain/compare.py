"""Partial dependence and the M plot, on an ALE curve's grid, scale and centring."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter

import numpy as np

from .._data.sample import Sample
from .._estimate.tally import sum_by
from .._grid.axis import Term
from .._grid.placing import place_rows
from .._result.effect import Effect
from .._scan.moved import Moved
from .._scan.points import Moves, predict_moves
from .._scan.scanner import Scanner, Task
from .effects import on_reported_grid

_PD_ROWS = 1_000
# The most predictions to hold at a time.
_PD_VALUES = 2_000_000


def marginal_task(terms: Sequence[Term]) -> Task:
    return (), partial(_marginal_sums, [term for term in terms if len(term) == 1])


def _marginal_sums(curves: list[Term], moved: Moved) -> np.ndarray:
    """Weights and weighted predictions, shared between the points around each row."""
    batch = moved.batch
    values = np.vstack([np.ones(len(batch)), moved.predictions])
    values *= 1 if batch.weights is None else batch.weights
    sums = [np.empty((len(values), 0))]
    for (at,) in place_rows(batch, curves, to_move=False):
        inside = values * (at.bins < at.axis.n_bins)
        upper = inside * (0 if at.fraction is None else at.fraction)
        above, size = np.minimum(at.point + 1, at.axis.n_steps), at.axis.n_points
        sums.append(sum_by(at.point, inside - upper, size) + sum_by(above, upper, size))
    return np.hstack(sums)


def add_marginals(effects: Sequence[tuple[Term, Effect]], sums: np.ndarray) -> None:
    for term, effect in effects:
        if len(term) == 1:
            own, sums = np.split(sums, [term[0].n_points], axis=1)
            means = own[1:] / np.where(own[0] > 0, own[0], np.nan)
            effect.marginal = _centred_like(effect, on_reported_grid(term, means))


def add_partial_dependence(
    scanner: Scanner, effects: Sequence[tuple[Term, Effect]]
) -> None:
    rows, weights = _some_rows(scanner.sample)
    curves = [(term, effect) for term, effect in effects if len(term) == 1]
    most = max(_PD_VALUES // (len(rows) * len(scanner.responses[0].outputs)), 1)
    stops = [(term, point) for term, _ in curves for point in range(term[0].n_points)]
    means = defaultdict(list)
    # Curves that are predicted together share the copies of rows, and their encoding.
    for start in range(0, len(stops), most):
        wanted = []
        for term, own in groupby(stops[start : start + most], itemgetter(0)):
            points = np.array([point for _, point in own])
            moves = np.tile(rows, len(points)), [points.repeat(len(rows))]
            wanted.append(Moves(term, *moves))
        for (term, *_), values in zip(
            wanted, predict_moves(scanner, wanted), strict=True
        ):
            # Rows that cannot exist may get an infinite log-odds: leave a gap there.
            values[~np.isfinite(values)] = np.nan
            by_point = values.reshape(len(values), -1, len(rows))
            means[term].append(np.average(by_point, axis=2, weights=weights))
    for term, effect in curves:
        curve = on_reported_grid(term, np.hstack(means[term]))
        effect.partial_dependence = _centred_like(effect, curve)


def _some_rows(sample: Sample) -> tuple[np.ndarray, np.ndarray | None]:
    """All rows with their weights, or a fixed random draw that follows the weights."""
    weights = sample.weights
    if len(sample) <= _PD_ROWS:
        return np.arange(len(sample)), weights
    chances = None if weights is None else weights / weights.sum()
    rng = np.random.default_rng(0)
    return rng.choice(len(sample), _PD_ROWS, chances is not None, chances), None


def _centred_like(effect: Effect, values: np.ndarray) -> np.ndarray:
    if effect.center == "first":
        return values - values[:, [np.argmax(np.isfinite(values).all(axis=0))]]
    return values - effect.mean(values)[:, None]
