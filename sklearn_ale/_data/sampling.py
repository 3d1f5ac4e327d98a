"""Random choices among rows that do not depend on the order of the rows.

Each row gets a *key*, a hash of its values. Keys decide which rows a subsample takes,
which jackknife block a row is in, and how ties are broken. So those choices are fair,
and yet the same for any container, and any order of the rows or the columns.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import gen_batches

from .column import Column, label_keys
from .sample import Sample
from .thinning import in_order, thinned

# A power of two, so that blocks can be merged in pairs where fewer will do.
N_BLOCKS = 64
# So many rows are hashed at a time, which keeps them in the processor's cache.
_PART_ROWS = 32_768

Reader = Callable[[Sample], Column]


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
    steps = systematic_shares(size)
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


def systematic_shares(size: int) -> np.ndarray:
    """Equal steps in (0, 1). An uneven offset keeps rounding from deciding a draw."""
    return (np.arange(size) + 0.4871) / size


def row_keys(readers: Sequence[Reader], sample: Sample) -> np.ndarray:
    """A number in [0, 1) for each row, from the columns that `readers` give."""
    keys, totals = np.zeros(len(sample), np.uint64), np.zeros(len(readers), np.uint64)
    firsts, varies = np.zeros_like(totals), np.zeros(len(readers), dtype=bool)
    for part in gen_batches(len(sample), _PART_ROWS):
        for i, hashes in enumerate(_hashed(readers, sample.take(part))):
            firsts[i] = firsts[i] if part.start else hashes[0]
            varies[i] = varies[i] or (hashes != firsts[i]).any()
            keys[part] += hashes
            totals[i] += (hashes >> np.uint64(40)).sum()
    keys -= firsts[~varies].sum()  # so that a constant column changes nothing
    if not _are_distinct(_scramble(keys)):
        # A sum cannot tell (0, 1) from (1, 0). So rows that tie are hashed again, one
        # column after another, in an order that comes from the columns' contents.
        ordered = [
            readers[i] for i in np.argsort(totals, kind="stable").tolist() if varies[i]
        ]
        tied = np.flatnonzero(pd.Series(keys).duplicated(keep=False))
        for part in gen_batches(len(tied), _PART_ROWS):
            chained = keys[tied[part]]
            for hashes in _hashed(ordered, sample.take(tied[part])):
                _scramble(np.add(chained, hashes, out=chained))
            keys[tied[part]] = chained
    keys >>= np.uint64(11)
    return keys / 2.0**53


def made_distinct(keys: np.ndarray, sample: Sample) -> np.ndarray:
    """Equal rows are separate draws. With one key they would count as a cluster."""
    if _are_distinct(keys):
        return keys
    labels = [
        v
        for v in (sample.folds, sample.groups, sample.weights, sample.blocks)
        if v is not None
    ]
    order = np.lexsort([*labels, keys]) if labels else np.argsort(keys)
    rising, distinct = keys[order], np.empty_like(keys)
    n_before = np.arange(len(keys)) - rising.searchsorted(rising)
    distinct[order] = np.where(n_before > 0, uniform_draws(rising, n_before), rising)
    return distinct


def uniform_draws(keys: np.ndarray, salts: np.ndarray) -> np.ndarray:
    """A further number in [0, 1) for each key and salt, which are broadcast."""
    hashes = [_hash_numbers(np.asarray(keys)), _scramble(_hash_numbers(salts))]
    return (_scramble(np.add(*hashes)) >> np.uint64(11)) / 2.0**53


def row_blocks(keys: np.ndarray) -> np.ndarray:
    """Assign independent rows to the jackknife's blocks at random."""
    return (keys * 2.0**53).astype(np.uint64).astype(np.uint8) % N_BLOCKS


def label_hashes(labels: np.ndarray) -> np.ndarray:
    keys = label_keys(labels)
    if all(isinstance(key, bool | int | float) for key in keys):
        return _hash_numbers(np.array(keys, dtype=np.float64))
    return pd.util.hash_array(np.array(list(map(str, keys)), dtype=object))


def _hashed(readers: Sequence[Reader], rows: Sample) -> Iterator[np.ndarray]:
    rows = replace(rows, table=rows.table.for_reading(len(readers)))
    return (_hashes(read(rows)) for read in readers)


def _scramble(bits: np.ndarray) -> np.ndarray:
    """Hash 64-bit numbers in place, with the finalizer of SplitMix64."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits


def _are_distinct(keys: np.ndarray) -> bool:
    rising = np.sort(keys)
    return bool((rising[1:] != rising[:-1]).all())


def _hashes(column: Column) -> np.ndarray:
    if column.labels is None:
        hashes = _hash_numbers(column.values)
    else:
        labels = np.append(label_hashes(column.labels), np.uint64(0))
        hashes = labels[column.values]
    return hashes if column.missing is None else hashes * ~column.missing


def _hash_numbers(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in "mM":
        values = values.astype(f"{values.dtype.kind}8[ms]").view(np.int64)
    # Adding zero drops the sign of zero, and the last bit sets it apart from missing.
    hashes = _scramble(np.add(values, 0.0, dtype=np.float64).view(np.uint64))
    return np.bitwise_or(hashes, np.uint64(1), out=hashes)
