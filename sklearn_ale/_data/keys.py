"""A random-looking number for each row that depends only on what the row holds.

Wherever some of several equal rows have to be picked, these numbers decide. So the
choice is fair, and yet the same for any row order and any container.
"""

from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from .column import Column, label_keys
from .sample import Sample
from .thinning import in_order, thinned

# So many columns tell rows apart. We look no further than `_SEARCHED` for them.
_COLUMNS, _SEARCHED = 24, 200


def row_keys(sample: Sample) -> np.ndarray:
    """A number in [0, 1) for each row."""
    columns = map(sample.column, sample.features()[:_SEARCHED])
    varying = (own for own in map(_hashes, columns) if (own != own[0]).any())
    keys = np.zeros(len(sample), dtype=np.uint64)
    for n_read, hashes in enumerate(islice(varying, _COLUMNS), 1):
        keys = pd.util.hash_array(keys ^ hashes)
        if n_read.bit_count() == 1 and np.diff(np.sort(keys)).all():
            break  # they already tell all rows apart
    return (keys >> np.uint64(11)) / 2.0**53


def stand_ins(sample: Sample, keys: np.ndarray, size: int) -> Sample:
    """At most `size` rows that stand for all, in the keys' order, and with weights."""
    if few := thinned(keys, sample.weights, equal_steps(size)):
        rows, weights = few
    else:
        rows = in_order(keys, sample.weights)
        weights = np.ones(len(rows)) if sample.weights is None else sample.weights[rows]
    if len(keys) > size:
        picks, counts = np.unique(at_equal_steps(weights, size), return_counts=True)
        rows, weights = rows[picks], counts.astype(np.float64)
    return replace(sample.take(rows), weights=weights, ids=None)


def at_equal_steps(weights: np.ndarray, size: int) -> np.ndarray:
    """`size` positions that follow the weights, and so repeat the heavy ones."""
    below = np.cumsum(weights)
    return below.searchsorted(equal_steps(size) * below[-1])


def equal_steps(size: int) -> np.ndarray:
    """Shares in (0, 1). An uneven offset keeps rounding from choosing between rows."""
    return (np.arange(size) + 0.4871) / size


def _hashes(column: Column) -> np.ndarray:
    if column.labels is None:
        hashes = _hash_numbers(column.values)
    else:
        labels = np.append(_hash_labels(column.labels), np.uint64(0))
        hashes = labels[column.values]
    return hashes if column.missing is None else hashes * ~column.missing


def _hash_labels(labels: np.ndarray) -> np.ndarray:
    keys = label_keys(labels)
    if all(isinstance(key, bool | int | float) for key in keys):
        return _hash_numbers(np.array(keys, dtype=np.float64))
    return pd.util.hash_array(np.array(list(map(str, keys)), dtype=object))


def _hash_numbers(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in "mM":
        values = values.astype(f"{values.dtype.kind}8[ms]").view(np.int64)
    # Adding zero drops the sign of zero, and the last bit sets it apart from missing.
    return pd.util.hash_array(values.astype(np.float64) + 0.0) | np.uint64(1)
