"""Partial dependence and the M plot, on an ALE curve's grid, scale and centring."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from operator import itemgetter

import numpy as np

from ..._data.sampling import subsample
from ..._estimate.tally import sum_by
from ..._explain.finishing import Effects, on_reported_grid
from ..._explain.scanning import Scan
from ..._grid.axis import Term
from ..._grid.placing import place_rows
from ..._result.bunch import ALEResult
from ..._result.lookup import mean_over_rows
from ..._scan.moved import Moved
from ..._scan.points import Moves, predict_moves

_PD_ROWS = 1_000
# The most predictions to hold at a time.
_PD_VALUES = 2_000_000


def marginals(scan: Scan, curves: Effects) -> Iterator[np.ndarray]:
    (every,) = scan.unmoved.scan(
        [((), partial(_marginal_sums, [*curves]))], scan.plan.sample
    )
    for term, effect in curves.items():
        sums, every = np.split(every, [term[0].n_points], axis=1)
        means = sums[1:] / np.where(sums[0] > 0, sums[0], np.nan)
        yield _centred_like(effect, on_reported_grid(term, means))


def _marginal_sums(curves: list[Term], moved: Moved) -> np.ndarray:
    """Weights and weighted predictions, shared between the points around each row."""
    batch = moved.batch
    values = np.vstack([np.ones(len(batch)), moved.predictions])
    values *= 1 if batch.weights is None else batch.weights
    sums = []
    for (at,) in place_rows(batch, curves, to_move=False):
        inside = values * (at.bins < at.axis.n_bins)
        upper = inside * (0 if at.fraction is None else at.fraction)
        above, size = np.minimum(at.point + 1, at.axis.n_steps), at.axis.n_points
        sums.append(sum_by(at.point, inside - upper, size) + sum_by(above, upper, size))
    return np.hstack(sums)


def partial_dependences(scan: Scan, curves: Effects) -> Iterator[np.ndarray]:
    plan = scan.plan
    rows, weights = subsample(
        len(plan.sample), _PD_ROWS, plan.row_keys(), plan.sample.weights
    )
    sample, rows = plan.sample.subset(rows), np.arange(len(rows))
    most = max(_PD_VALUES // (len(rows) * plan.n_outputs), 1)
    stops = [(term, point) for term in curves for point in range(term[0].n_points)]
    scanner = scan.scanner.ready_for(len(stops) * len(rows))
    means = defaultdict(list)
    # Curves that are predicted together share the copies of rows, and their encoding.
    for start in range(0, len(stops), most):
        wanted = []
        for term, run in groupby(stops[start : start + most], itemgetter(0)):
            points = np.array([point for _, point in run])
            moves = np.tile(rows, len(points)), [points.repeat(len(rows))]
            wanted.append(Moves(term, *moves))
        for (term, *_), values in zip(
            wanted, predict_moves(scanner, sample, wanted), strict=True
        ):
            # Rows that cannot exist may get an infinite log-odds: leave a gap there.
            values[~np.isfinite(values)] = np.nan
            by_point = values.reshape(len(values), -1, len(rows))
            means[term].append(np.average(by_point, axis=2, weights=weights))
    for term, effect in curves.items():
        yield _centred_like(effect, on_reported_grid(term, np.hstack(means[term])))


def _centred_like(effect: ALEResult, values: np.ndarray) -> np.ndarray:
    if effect.center == "first":
        return values - values[:, [np.argmax(np.isfinite(values).all(axis=0))]]
    return values - mean_over_rows(effect, values)[:, None]
