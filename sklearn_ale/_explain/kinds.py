"""What the model does with a column, where only trying it can tell."""

import re

import numpy as np

from .._data.column import Column, parse_numbers
from .._data.sample import Sample
from .._data.sampling import subsample
from .._data.table import Edit, Table
from .._features.feature import Feature
from .._limits import MAX_LEVELS
from .._models.response import Response
from .._predictors.base import running_the_model

_TRIED_ROWS = 128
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
        respelt = predict_with(response, table, index, np.array(texts))
        # pandas' parser may then round the last digit otherwise.
        return np.allclose(respelt, response.raw(table.copy_native()), 1e-11, 0, True)
    except ValueError, LookupError, TypeError:  # that is how it meets unknown labels
        return False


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


def predict_with(
    response: Response, table: Table, index: int, values: np.ndarray
) -> np.ndarray:
    """The model on `table`, with `values` in one column."""
    donor = table.like_column(index, values)
    rows = np.arange(table.n_rows)
    moved = table.edited(rows, [Edit(rows, np.array([index]), donor, rows)])
    with running_the_model("trying other values in one column"):
        return response.raw(moved)
