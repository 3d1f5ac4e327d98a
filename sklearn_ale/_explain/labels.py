"""Labels that users give to rows: the groups of `by`, and `clusters`."""

from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._data.column import Column, in_words, label_keys, read_column
from .._data.frames import as_table
from .._data.sample import Sample
from .._features.catalog import Catalog
from .._features.cycles import Cycle
from .._features.feature import Feature
from .._limits import MAX_GROUPS, check_limit

# A number with more values than this is cut into a few bins.
_MOST_VALUES, _N_BINS = 12, 4
_FEWEST_CLUSTERS = 5


class Grouping(NamedTuple):
    """Groups of rows that each get an effect of their own. `codes` has each row's."""

    codes: np.ndarray
    labels: Sequence[Hashable]
    name: str | None


def read_groups(
    by: object,
    sample: Sample,
    catalog: Catalog,
    has_levels: Callable[[Feature, Column], bool],
) -> Grouping:
    column = _label_column(by, "by", sample, catalog)
    feature = catalog.find(by) if catalog.is_one(by) else None
    name = feature.name if feature else getattr(by, "name", None)
    codes, labels = column.levels()
    keys = label_keys(labels)
    is_kept = feature and (isinstance(feature, Cycle) or has_levels(feature, column))
    if column.is_numeric and len(labels) > _MOST_VALUES and not is_kept:
        bins, keys = _binned(np.bincount(codes, sample.weights), keys)
        codes = bins[codes]
    remedy = "Merge the rare ones first."
    check_limit(len(keys), MAX_GROUPS, "`by` has {} different labels", remedy)
    return Grouping(codes.astype(np.uint8), keys, name)


def _binned(
    totals: np.ndarray, values: list[Hashable]
) -> tuple[np.ndarray, list[Hashable]]:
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


def cluster_numbers(clusters: object, sample: Sample, catalog: Catalog) -> np.ndarray:
    """Number the clusters from zero. A row without a label is a cluster of its own."""
    column = _label_column(clusters, "clusters", sample, catalog)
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


def _label_column(given: Any, name: str, sample: Sample, catalog: Catalog) -> Column:
    """Read the argument `name`, which is a feature or has one label for each row."""
    if catalog.is_one(given):
        return catalog.find(given, name).read(sample)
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
