"""Partial dependence and the M plot, on an ALE curve's grid, scale and centring."""

from collections.abc import Sequence
from functools import partial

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
_PD_VALUES = 4_000_000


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
    for term, effect in effects:
        if len(term) == 2:
            continue
        means, n_points = [], term[0].n_points
        n_parts = -(-n_points * len(rows) * len(effect.average) // _PD_VALUES)
        for points in np.array_split(np.arange(n_points), min(n_parts, n_points)):
            moves = Moves(term, np.tile(rows, len(points)), [points.repeat(len(rows))])
            (values,) = predict_moves(scanner, [moves])
            # Rows that cannot exist may get an infinite log-odds: leave a gap there.
            values[~np.isfinite(values)] = np.nan
            values = values.reshape(-1, len(points), len(rows))
            means.append(np.average(values, axis=2, weights=weights))
        curve = on_reported_grid(term, np.hstack(means))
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
