"""Labels that users give to rows: the groups of `by`, and `clusters`."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from .._limits import MAX_GROUPS, check_limit
from .column import Column, label_keys, read_column
from .features import FeatureIndex
from .frames import as_table
from .sample import Sample

# A number with more values than this is cut into a few bins.
_MOST_VALUES, _N_BINS = 12, 4
_FEWEST_CLUSTERS = 5


def with_groups(
    sample: Sample,
    index: FeatureIndex,
    by: Any,
    has_levels: Callable[[int, Column], bool],
) -> Sample:
    column = label_column(by, "by", sample, index)
    position = index.position(by) if index.is_one(by) else None
    name = getattr(by, "name", None) if position is None else index.name(position)
    codes, labels = column.levels()
    keys = label_keys(labels)
    is_kept = position is not None and (
        sample.cycle(position) or has_levels(position, column)
    )
    if column.is_numeric and len(labels) > _MOST_VALUES and not is_kept:
        bins, keys = _binned(np.bincount(codes, sample.weights), keys)
        codes = bins[codes]
    remedy = "Merge the rare ones first."
    check_limit(len(keys), MAX_GROUPS, "`by` has {} different labels", remedy)
    groups = codes.astype(np.uint8)
    return replace(sample, groups=groups, group_labels=tuple(keys), group_name=name)


def _binned(totals: np.ndarray, values: list[Any]) -> tuple[np.ndarray, list[Any]]:
    """The bin of each value, for bins of about equal weight, and the bins' names."""
    n_values = len(values) - (values[-1] is None)
    middles = np.cumsum(totals[:n_values]) - totals[:n_values] / 2
    quarters = (_N_BINS * middles / totals[:n_values].sum()).astype(np.intp)
    starts = np.unique(quarters, return_index=True)[1]
    ranges = [(values[a], values[b - 1]) for a, b in pairwise([*starts, n_values])]
    digits = next(
        n
        for n in range(3, 18)
        if len({in_words(low, n) for low, _ in ranges}) == len(ranges)
    )
    names = [
        " to ".join(dict.fromkeys(in_words(v, digits) for v in own)) for own in ranges
    ]
    bins = np.append(starts.searchsorted(range(n_values), "right") - 1, len(starts))
    return bins, names + values[n_values:]


def in_words(value: Any, digits: int = 15) -> str:
    """A value of a column, as short as a reader would write it."""
    if isinstance(value, float) and abs(value) < 1e15:
        return f"{value:.{max(digits, len(f'{abs(value):.0f}'))}g}"
    if isinstance(value, pd.Timestamp):
        is_date = value == value.normalize()
        return str(value.date() if is_date else value.tz_localize(None))
    return str(value)


def cluster_numbers(clusters: Any, sample: Sample, index: FeatureIndex) -> np.ndarray:
    """Number the clusters from zero. A row without a label is a cluster of its own."""
    column = label_column(clusters, "clusters", sample, index)
    codes, labels = column.levels()
    if column.missing is not None:
        codes = np.where(
            column.missing, len(labels) - 2 + np.cumsum(column.missing), codes
        )
    if codes.max() + 1 < _FEWEST_CLUSTERS:
        raise ValueError(
            f"`clusters` has {codes.max() + 1} different labels, which cannot show how "
            f"much clusters vary. Use at least {_FEWEST_CLUSTERS}, and better 30 or "
            "more."
        )
    return codes


def label_column(given: Any, name: str, sample: Sample, index: FeatureIndex) -> Column:
    """Read the argument `name`, which is a feature or has one label for each row."""
    if index.is_one(given):
        return sample.column(index.position(given, name))
    if np.shape(given) != (sample.table.n_rows,):
        raise ValueError(
            f"`{name}` must be a column of X or one label per row "
            f"({sample.table.n_rows}), got shape {np.shape(given)}."
        )
    if hasattr(given, "to_frame") and not isinstance(given, pd.Index):
        column = as_table(given.to_frame()).column(0)
    else:
        column = read_column(pd.Series(given))
    return column if sample.rows is None else column.take(sample.rows)
