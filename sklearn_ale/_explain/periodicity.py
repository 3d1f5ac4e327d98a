"""Whether a model has a daily or weekly cycle in a timestamp."""

from dataclasses import replace
from itertools import compress

import numpy as np

from .._data.column import as_numbers
from .._data.sample import Sample
from .._data.sampling import subsample
from .._data.timezones import from_local, to_local
from .._features.cycles import WEEK, Cycle, cycles_of
from .._features.feature import Feature
from .._models.response import Response
from .._scan.points import unless_refused
from .kinds import predict_with

# The rows that are tried, and by how many standard errors a cycle must come again.
_ROWS, _REPEAT_ERRORS = 256, 3


def cycles_in_model(
    response: Response, sample: Sample, keys: np.ndarray, feature: Feature
) -> tuple[Cycle, ...]:
    """The cycles of a timestamp that vary, and to which the model responds."""
    if feature.read(sample).is_all_missing:
        return ()
    rows, inwards = _rows_to_try(sample, keys, feature)
    cycles = cycles_of(feature.name, feature.columns[0])
    found = unless_refused(
        lambda some: [_responds_to(response, rows, cycle, inwards) for cycle in some],
        cycles,
        lambda cycle: f"by a few weeks, so it is taken to have no {cycle.name!r}",
    )
    return tuple(compress(cycles, found))


def _rows_to_try(
    sample: Sample, keys: np.ndarray, feature: Feature
) -> tuple[Sample, np.ndarray]:
    """Some rows, and for each a week in the direction of the middle of the data."""
    column = feature.read(sample)
    present = np.flatnonzero(~column.is_missing)
    times = column.values[present]
    ends = np.quantile(as_numbers(times), [0.02, 0.98], method="lower")
    low, high = ends.view(times.dtype)
    # The moves of rows near either end would leave the range of the data.
    is_inner = (times >= low + WEEK) & (times <= high - WEEK)
    present = present[is_inner] if high - low > 4 * WEEK and is_inner.any() else present
    drawn = present[subsample(len(present), _ROWS, keys[present]).rows]
    rows = sample.take(sample.distinctly_labelled(drawn))
    is_early = feature.read(rows).values < low + (high - low) // 2
    return rows, np.where(is_early, WEEK, -WEEK)


def _responds_to(
    response: Response, rows: Sample, cycle: Cycle, inwards: np.ndarray
) -> bool:
    """A sign test that moves within a cycle do the same again, two weeks further on.

    A holiday or the start of a month does not. Nor does it count what a trend would do.
    """
    (column,) = cycle.columns
    times, counts = rows.column(column), cycle.read(rows).values
    if len(np.unique(counts)) < 2:
        return False
    # Equal rows lie side by side, so each takes the count of one that is far off.
    others = np.roll(counts, len(counts) // 2)
    local = to_local(times.values, times.timezone)

    def at(values: np.ndarray) -> np.ndarray:
        return predict_with(response, rows.table, column, values).reshape(len(rows), -1)

    def changes(n_weeks: int) -> np.ndarray:
        start, end = (
            from_local(local + n * inwards, times.timezone, "shift_forward")
            for n in (n_weeks, n_weeks + 1)
        )
        within = cycle.moved(replace(times, values=start), others)
        own, share = at(start), ((within - start) / inwards)[:, None]
        by_cycle, by_trend = at(within) - own, (at(end) - own) * share
        is_beyond = abs(by_cycle) > 1.5 * abs(by_trend) + 1e-9 * abs(own)
        return np.where(is_beyond, by_cycle, 0)

    signs = np.sign((changes(0) * changes(2)).sum(axis=1))
    n_errors = min(_REPEAT_ERRORS, np.sqrt(len(rows)) / 4)
    return bool(signs.sum() > n_errors * np.sqrt(signs @ signs))
