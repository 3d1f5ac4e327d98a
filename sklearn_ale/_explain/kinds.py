"""What the model does with a column, where only trying it can tell."""

import re
from dataclasses import replace

import numpy as np

from .._data.column import Column, as_numbers, parse_numbers
from .._data.sample import Sample
from .._data.sampling import row_keys, subsample
from .._data.table import Edit, Table
from .._data.timezones import from_local, to_local
from .._features.cycles import WEEK, Cycle, cycles_of
from .._features.feature import Feature
from .._limits import MAX_LEVELS
from .._models.response import Response
from .._warn import warn

_TRIED_ROWS = 128
# By how many standard errors a cycle must come again.
_REPEAT_ERRORS = 3
# More labels than these are free text if they have so many words on average, and
# identifiers if so many of the rows have one of their own.
_MANY_LABELS, _MANY_WORDS, _OWN_SHARE = 30, 5, 0.8


def holds_numbers(sample: Sample, index: int) -> bool:
    """Whether a column of text spells numbers. Its first rows mostly rule that out."""
    head = sample.take(slice(_TRIED_ROWS)).column(index)
    if not head.is_all_missing and (
        head.is_numeric or not parse_numbers(head).is_numeric
    ):
        return False
    whole = sample.column(index)
    return not whole.is_numeric and parse_numbers(whole).is_numeric


def reads_as_numbers(response: Response, sample: Sample, index: int) -> bool:
    """Whether the spelling of such numbers makes no difference to the model."""
    numbers = parse_numbers(sample.column(index))
    rows = np.flatnonzero(np.isfinite(numbers.values) & ~numbers.is_missing)
    rows = sample.distinctly_labelled(rows[subsample(len(rows), _TRIED_ROWS).rows])
    # A leading zero changes no number, but makes every label an unknown one.
    texts = [re.sub(r"(?=\d)", "0", str(v), count=1) for v in numbers.values[rows]]
    table = sample.take(rows).table
    try:
        respelt = _predict(response, table, index, np.array(texts))
        # pandas' parser may then round the last digit otherwise.
        return np.allclose(respelt, response.raw(table.copy_native()), 1e-11, 0, True)
    except ValueError, LookupError, TypeError:  # that is how it meets unknown labels
        return False


def cycles_in_model(
    response: Response, sample: Sample, feature: Feature
) -> tuple[Cycle, ...]:
    """The cycles of a timestamp that vary, and to which the model responds."""
    (column,) = feature.columns
    whole = sample.column(column)
    present = np.flatnonzero(~whole.is_missing)
    if not len(present):
        return ()
    # The moves of rows near either end would leave the range of the data.
    times = whole.values[present]
    low, high = np.quantile(as_numbers(times), [0.02, 0.98], method="lower").view(
        times.dtype
    )
    is_inner = (times >= low + WEEK) & (times <= high - WEEK)
    present = present[is_inner] if high - low > 4 * WEEK and is_inner.any() else present
    keys = row_keys([feature.read], sample)[present]
    rows = present[subsample(len(present), 2 * _TRIED_ROWS, keys).rows]
    tried = sample.take(sample.distinctly_labelled(rows))
    inwards = np.where(
        tried.column(column).values < low + (high - low) // 2, WEEK, -WEEK
    )
    cycles = cycles_of(feature.name, column)
    try:
        return tuple(c for c in cycles if _responds_to(response, tried, c, inwards))
    except Exception as error:  # a model may refuse a time with an error of any type
        warn(
            f"Trying other times of {feature.name!r} raised {error!r}, so it is taken "
            "to have no daily or weekly cycle."
        )
        return ()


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
    local = to_local(times.values, times.timezone)

    def at(values: np.ndarray) -> np.ndarray:
        return _predict(response, rows.table, column, values).reshape(len(rows), -1)

    def changes(n_weeks: int) -> np.ndarray:
        start, end = (
            from_local(local + n * inwards, times.timezone, "shift_forward")
            for n in (n_weeks, n_weeks + 1)
        )
        within = cycle.moved(replace(times, values=start), np.roll(counts, 1))
        own, share = at(start), ((within - start) / inwards)[:, None]
        by_cycle, by_trend = at(within) - own, (at(end) - own) * share
        is_beyond = abs(by_cycle) > 1.5 * abs(by_trend) + 1e-9 * abs(own)
        return np.where(is_beyond, by_cycle, 0)

    signs = np.sign((changes(0) * changes(2)).sum(axis=1))
    n_errors = min(_REPEAT_ERRORS, np.sqrt(len(rows)) / 4)
    return bool(signs.sum() > n_errors * np.sqrt(signs @ signs))


def takes_infinity(response: Response, sample: Sample, feature: Feature) -> bool:
    """Whether the model has finite predictions for a feature's infinite values."""
    rows = np.flatnonzero(np.isinf(feature.read(sample).values))
    rows = sample.distinctly_labelled(rows[subsample(len(rows), _TRIED_ROWS).rows])
    try:
        return bool(np.isfinite(response(sample.take(rows).table.copy_native())).all())
    except ValueError, OverflowError:  # as scikit-learn's estimators do
        return False


def why_not_levels(column: Column) -> str | None:
    """Why a categorical column has no effect worth drawing, if that is so."""
    labels = column.levels()[1]
    if len(labels) <= _MANY_LABELS:
        return None
    if np.mean([len(str(label).split()) for label in labels[:1000]]) >= _MANY_WORDS:
        return "free text"
    if len(labels) >= _OWN_SHARE * (~column.is_missing).sum():
        return "an identifier: nearly every row has a value of its own"
    return f"more than {MAX_LEVELS:,} levels" if len(labels) > MAX_LEVELS else None


def _predict(
    response: Response, table: Table, index: int, values: np.ndarray
) -> np.ndarray:
    """The model on `table`, with `values` in one column."""
    donor = table.like_column(index, values)
    rows = np.arange(table.n_rows)
    return response.raw(
        table.edited(rows, [Edit(rows, np.array([index]), donor, rows)])
    )
