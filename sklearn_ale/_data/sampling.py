"""Random choices among rows that do not depend on the order of the rows.

Each row gets a *key*, a hash of its values. Keys decide which rows a subsample takes,
which jackknife block a row is in, and how ties are broken. So those choices are fair,
and yet the same for any row order and any container.
"""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import gen_batches

from .column import Column, label_keys
from .sample import Sample
from .thinning import in_order, thinned

# A power of two, so that blocks can be merged in pairs where fewer will do.
N_BLOCKS = 64
# So many columns tell rows apart. We look no further than `_SEARCHED` for them.
_COLUMNS, _SEARCHED = 24, 200
# So many are hashed at a time.
_PART_ROWS = 250_000


class Subsample(NamedTuple):
    rows: np.ndarray
    weights: np.ndarray


def subsample(
    n_rows: int,
    size: int,
    keys: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> Subsample:
    """A systematic sample of at most `size` rows, with weights that stand for all.

    Rows are taken at equal steps of their cumulative weight, in the order of their
    `keys`. Without keys they are taken as they come, which is enough to try a model on.
    """
    # An uneven offset keeps rounding from choosing between two rows.
    steps = (np.arange(size) + 0.4871) / size
    if keys is None:
        rows = np.unique((steps * n_rows).astype(np.intp))[:n_rows]
        return Subsample(rows, np.ones(len(rows)))
    if found := thinned(keys, weights, steps):
        rows, weights = found
    else:
        rows = in_order(keys, weights)
        weights = np.ones(n_rows) if weights is None else weights[rows]
    if n_rows <= size:
        return Subsample(rows, weights)
    below = np.cumsum(weights)
    picks, counts = np.unique(below.searchsorted(steps * below[-1]), return_counts=True)
    return Subsample(rows[picks], counts.astype(np.float64))


def row_keys(columns: Iterable[Column], n_rows: int) -> np.ndarray:
    """A number in [0, 1) for each row. Columns are read only as far as needed."""
    keys, n_read = np.zeros(n_rows, dtype=np.uint64), 0
    for column in islice(columns, _SEARCHED):
        n_read += (is_new := _mix_in(keys, _hashes(column)))
        is_due = is_new and n_read.bit_count() == 1
        if n_read == _COLUMNS or (is_due and _are_distinct(keys)):
            break
    keys >>= np.uint64(11)
    return keys / 2.0**53


def row_blocks(keys: np.ndarray, sample: Sample) -> np.ndarray:
    """Assign independent rows to the jackknife's blocks at random."""
    bits = (keys * 2.0**53).astype(np.uint64)
    if not _are_distinct(bits):
        # Equal rows are separate draws. In one block they would count as a cluster.
        labels = [
            v for v in (sample.folds, sample.groups, sample.weights) if v is not None
        ]
        order = np.lexsort([*labels, bits]) if labels else np.argsort(bits)
        rising = bits[order]
        n_before = np.arange(len(bits)) - rising.searchsorted(rising)
        rehashed = _scramble(rising + n_before.astype(np.uint64))
        bits[order] = np.where(n_before > 0, rehashed, rising)
    return bits.astype(np.uint8) % N_BLOCKS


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
