"""The outline of the steady rule: which estimator an effect gets, and their scans."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..._features.cycles import Cycle
from ..._grid.axis import Term
from ..._scan.points import unless_refused
from ..._scan.scanner import Scanner
from ..accumulation import Averages, Estimate
from ..jackknife import made_up_errors, mean_square, with_noise
from .days import through_time
from .differences import Asking, Differences, sum_differences
from .graph import least_squares
from .lenders import CURVE_BUDGET, PAIR_BUDGET, Pool
from .margins import main_steps
from .neighbours import CELL_ROWS, topped_up
from .phases import without_trend
from .ranks import along_order
from .shrinkage import blended, need
from .unordered import level_graph


def steady_estimates(
    scanner: Scanner, pool: Pool, averages: Sequence[Averages]
) -> list[Estimate]:
    """Run all estimators side by side, with one scan for each round of their moves."""
    estimators = [_estimator(own, pool) for own in averages]
    predict = partial(sum_differences, scanner, pool.rows)
    found: dict[int, Estimate] = {}
    replies: dict[int, np.ndarray | None] = dict.fromkeys(range(len(averages)))
    while replies:
        wanted = {}
        for i, sums in replies.items():
            try:
                wanted[i] = (
                    next(estimators[i]) if sums is None else estimators[i].send(sums)
                )
            except StopIteration as finished:
                found[i] = finished.value
        answers = unless_refused(predict, [*wanted.values()], _without_borrowing)
        replies = {
            i: sums for i, sums in zip(wanted, answers, strict=True) if sums is not None
        }
    return [found.get(i) or with_noise(Estimate(own)) for i, own in enumerate(averages)]


def most_borrowed(term: Term, n_rows: int) -> int:
    """About how many predictions a noisy estimate may take, whatever its groups."""
    if len(term) == 1:
        return min(7 * n_rows, CURVE_BUDGET)
    return min(2 * CELL_ROWS * term[0].n_points * term[1].n_points, PAIR_BUDGET)


def _estimator(averages: Averages, pool: Pool) -> Asking[Estimate]:
    if not averages.cell_weight.any():
        return Estimate(averages)
    if averages.is_pair:
        first, second = averages.cells.axes
        steps = [main_steps(first, second, pool), main_steps(second, first, pool)]
        averages = replace(averages, main_steps=steps)
    base = with_noise(Estimate(averages))
    found = yield from (_surface if averages.is_pair else _curve)(base, pool)
    return with_noise(found) if found.borrowed else base


def _curve(base: Estimate, pool: Pool) -> Asking[Estimate]:
    averages, (axis,) = base.averages, base.averages.cells.axes
    if axis.cycles is not None:
        return (yield from through_time(base, pool))
    if axis.profiles is not None and not _is_exact(averages):
        found = yield from least_squares(base, pool.rows, level_graph(axis, pool))
    else:
        # The published rule has nothing to go on where a group has no rows.
        filled = yield from topped_up(base, pool, enough=1)
        found = yield from along_order(
            with_noise(filled) if filled.borrowed else base, pool
        )
    if isinstance(axis.feature, Cycle):
        return (yield from without_trend(found, pool, axis.feature))
    return found


def _is_exact(averages: Averages) -> bool:
    """Whether every step has rows that agree, as under an additive model."""
    rows_agree = averages.cell_std.max() <= averages.tally.rounding / 10
    return bool(rows_agree and np.trim_zeros(averages.cell_rows).min() > 1)


def _surface(base: Estimate, pool: Pool) -> Asking[Estimate]:
    averages = base.averages
    if (is_empty := averages.cell_weight == 0).any():
        # What was copied into an empty cell may not belong there, and the cell may as
        # well hold what other cells do.
        typical = (averages.cell_mean[:, ~is_empty] ** 2).mean(axis=1, keepdims=True)
        other = made_up_errors(averages, typical, is_empty, 8)
        errors = averages.accumulate(np.concatenate([[base.means * is_empty], other]))
        base = replace(base, noise=base.noise + mean_square(averages, errors))
    if not (weight := need(base)):
        return base
    found = yield from topped_up(base, pool, CELL_ROWS)
    return blended(base, found, weight)


def _without_borrowing(refused: Differences) -> str:
    names = " and ".join(repr(axis.name) for axis in refused.term)
    return (
        f"beyond their own interval, so the effect of {names} rests on each "
        "interval's own rows, and is noisier"
    )
