"""A random-looking number for each row that depends only on what the row holds.

Wherever some of several equal rows have to be picked, these numbers decide. So the
choice is fair, and yet the same for any row order and any container.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.utils import gen_batches

from .column import Column, label_keys
from .sample import Sample
from .thinning import in_order, thinned

# So many columns tell rows apart. We look no further than `_SEARCHED` for them.
_COLUMNS, _SEARCHED = 24, 200
# So many are hashed at a time.
_PART_ROWS = 250_000


def row_keys(sample: Sample) -> np.ndarray:
    """A number in [0, 1) for each row."""
    columns = map(sample.column, sample.features()[:_SEARCHED])
    keys, n_read = np.zeros(len(sample), dtype=np.uint64), 0
    for column in columns:
        n_read += (is_new := _mix_in(keys, _hashes(column)))
        is_due = is_new and n_read.bit_count() == 1
        if n_read == _COLUMNS or (is_due and _are_distinct(keys)):
            break
    keys >>= np.uint64(11)
    return keys / 2.0**53


def _mix_in(keys: np.ndarray, hashes: np.ndarray) -> bool:
    """Stir a column's hashes into the keys, if they vary."""
    if hashes.min() == hashes.max():
        return False
    keys ^= hashes
    _scramble(keys)
    return True


def _scramble(numbers: np.ndarray) -> np.ndarray:
    """Hash 64-bit numbers in place, a part at a time to save memory."""
    bits = numbers.view(np.uint64)
    for part in gen_batches(max(len(bits), 1), _PART_ROWS):
        bits[part] = pd.util.hash_array(bits[part])
    return bits


def _are_distinct(keys: np.ndarray) -> bool:
    rising = np.sort(keys)
    return bool((rising[1:] != rising[:-1]).all())


def stand_ins(sample: Sample, keys: np.ndarray, size: int) -> Sample:
    """At most `size` rows that stand for all, in the keys' order, and with weights."""
    if found := thinned(keys, sample.weights, equal_steps(size)):
        rows, weights = found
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
    hashes = _scramble(np.add(values, 0.0, dtype=np.float64))
    return np.bitwise_or(hashes, np.uint64(1), out=hashes)
