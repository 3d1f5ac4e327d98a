"""Keep a timestamp's trend, its cycles and its missing values from counting twice."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ..._data.column import as_numbers, read_column
from ..._data.sampling import subsample
from ..._data.timezones import from_local, to_local
from ..._features.cycles import WEEK, Cycle
from ..._grid.clock import day_length
from ..._grid.placing import interpolate
from ..accumulation import Averages, Borrowed, Estimate
from ..jackknife import step_errors
from ..tally import ratio
from .differences import Asking, Differences, Means, mean_differences
from .lenders import Pool, choose_lenders, nearest_points
from .shrinkage import ramp

# The rows for the drift's mean and its median, and the moves for a missing timestamp.
_DRIFT_ROWS, _MEDIAN_ROWS, _MISSING_MOVES = 10_000, 500, 2_048
# Over these numbers of weeks, the median goes over from daily moves to weekly ones.
_FEW_WEEKS = 2.5, 5
# Its multiples, less their whole parts, spread most evenly over (0, 1).
_GOLDEN = (5**0.5 - 1) / 2


def weekly_drift(averages: Averages, pool: Pool) -> Asking[Means]:
    """What a week adds steadily. A trend and its cycles all get the very same.

    It is the mean change, scaled down to the median: a jump on one day is no drift.
    """
    rows, weights, wanted = _later(averages, pool, WEEK, _DRIFT_ROWS)
    if not len(rows):
        shape = averages.n_blocks, len(averages.cell_mean), 1
        return Means(np.zeros(shape), np.ones((averages.n_blocks, 1)))
    mean = yield from mean_differences(averages, pool.rows, wanted, 0 * rows, weights)
    # In a few weeks most weekly moves cross any one jump, but few daily moves do.
    times = pool.rows.column(wanted.term[0].columns[0]).values[rows]
    weekly = float(ramp((times.max() - times.min()) / WEEK, *_FEW_WEEKS))
    scale = 0.0
    for span, weight in ((WEEK, weekly), (WEEK // 7, 1 - weekly)):
        if weight:
            scale += weight * (yield from _median_share(averages, pool, span, mean))
    return mean._replace(sums=mean.sums * scale)


def _median_share(
    averages: Averages, pool: Pool, span: np.timedelta64, mean: Means
) -> Asking[float]:
    """The median change within `span`, as a share of the `mean` change."""
    rows, weights, wanted = _later(averages, pool, span, _MEDIAN_ROWS)
    changes = yield wanted._replace(to_sums=sparse.eye_array(len(rows), format="csc"))
    shares = ratio(changes @ mean.values[:, 0], (mean.values**2).sum())
    median = np.quantile(shares, 0.5, weights=weights, method="inverted_cdf")
    return float(median.clip(0, 1))


def _later(
    averages: Averages, pool: Pool, span: np.timedelta64, size: int
) -> tuple[np.ndarray, np.ndarray, Differences]:
    """Some rows, their weights, and their changes within `span`, scaled to a week."""
    (axis,) = averages.cells.axes
    times, cycle = pool.rows.column(axis.columns[0]), axis.feature
    has_room = ~times.is_missing & bool(axis.cycles or isinstance(cycle, Cycle))
    has_room &= times.values <= times.values[~times.is_missing].max() - span
    rows, _, weights = choose_lenders(pool, has_room - 1, size)
    local = to_local(times.values[rows], times.timezone)
    later = from_local(local + span, times.timezone)
    rows, weights, later = (own[~np.isnat(later)] for own in (rows, weights, later))
    ends = np.array([times.values[rows], later])
    stretch = WEEK / (ends[1] - ends[0])  # a clock change adds an hour, or takes one
    if isinstance(cycle, Cycle):
        counts = cycle.read(pool.rows).values[rows]
        ends = np.add.outer([0, int(cycle.per_week * span / WEEK)], counts)
    targets, (start, end) = np.unique(ends, return_inverse=True)
    corners = [(stretch, [end]), (-stretch, [start])]
    return rows, weights, Differences((axis,), rows, corners, targets=[targets])


def without_trend(base: Estimate, pool: Pool, cycle: Cycle) -> Asking[Estimate]:
    """A cycle comes back to where it began, so what a week adds is the trend's."""
    averages = base.averages
    drift = yield from weekly_drift(averages, pool)
    widths = np.diff(cycle.counts_of(averages.cells.axes[0].values)) / cycle.per_week

    def errors(n_blocks: int) -> np.ndarray:
        return step_errors(base, n_blocks) - drift.errors(n_blocks) * widths

    return Estimate(averages, Borrowed(base.means - drift.values * widths, errors))


def against_all_phases(
    trend: Estimate, pool: Pool
) -> Asking[tuple[np.ndarray, Callable[[int], np.ndarray]]]:
    """The centred effect of missing times, against real ones of all hours and days."""
    (axis,), weights = trend.averages.cells.axes, pool.rows.weights_or_ones
    column = axis.feature.read(pool.rows)
    real = np.flatnonzero(nearest_points(axis, pool.rows) >= 0)
    numbers = as_numbers(column.values[real])
    week = 7 * (day_length(axis.values.dtype) or 1)
    by_phase = np.argsort(np.lexsort([pool.keys[real], numbers, numbers % week]))
    drawn = subsample(len(real), _MISSING_MOVES, by_phase / len(real), weights[real])
    times, points = column.values[real[drawn.rows]], np.arange(len(drawn.rows))
    # Each of those times is given to one of the rows that lack theirs.
    gone = np.flatnonzero(column.is_missing)
    gone = gone[np.argsort(pool.keys[gone])]
    below = np.cumsum(weights[gone]) / weights[gone].sum()
    rows = gone[below[:-1].searchsorted(points * _GOLDEN % 1)]
    targets = np.append(times, np.array("NaT", times.dtype))
    corners = [(1.0, [np.full(len(rows), len(times))]), (-1.0, [points])]
    wanted = Differences((axis,), rows, corners, targets=[targets])
    found = yield from mean_differences(
        trend.averages, pool.rows, wanted, 0 * rows, drawn.weights
    )
    at_times = interpolate(trend.centred, [axis.locate(read_column(times))])
    level = np.average(at_times, axis=1, weights=drawn.weights)
    return found.values[:, 0] + level, lambda n_blocks: found.errors(n_blocks)[..., 0]
