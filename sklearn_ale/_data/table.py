"""One view over the containers that models take.

A table reads columns, and builds copies of its rows with some cells replaced. The
new cells come from a *donor*, a small table of the same kind, so the model sees the
container and the dtypes that it was given.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from .column import Column, as_objects, read_column

# An array with rows this long is worth turning on its side, up to a size, and so many
# rows at a time as stay in the processor's cache.
_LONG_ROW_BYTES, _COPY_BYTES, _TURNED_ROWS = 256, 24_000_000, 1_024


class Edit(NamedTuple):
    """Put `donor_rows` of `donor` into `columns`, at rising row `positions`."""

    positions: np.ndarray
    columns: np.ndarray
    donor: Table
    donor_rows: np.ndarray


class Table(ABC):
    """A two-dimensional container, which is only ever read."""

    def __init__(self, native: Any) -> None:
        self.native = native
        self.n_rows: int = native.shape[0]
        self.n_columns: int = native.shape[1]

    @property
    def names(self) -> list[str] | None:
        """Column names, if the container has any."""
        return None

    @property
    def row_bytes(self) -> int:
        """Rough size of one row in a model's hands."""
        return 8 * self.n_columns

    @abstractmethod
    def column(self, index: int) -> Column: ...

    @abstractmethod
    def take(self, rows: np.ndarray | slice) -> Self:
        """Rows by position. A slice may be a view; an array gives a copy."""

    @abstractmethod
    def select(self, columns: np.ndarray) -> Self: ...

    @abstractmethod
    def like_column(self, index: int, values: np.ndarray) -> Self:
        """A table of one column: numeric `values` in the dtype of column `index`."""

    @abstractmethod
    def as_float(self, columns: Sequence[int]) -> Self:
        """A table in which `columns` can hold fractions."""

    @abstractmethod
    def edited(self, rows: np.ndarray, edits: Sequence[Edit]) -> Any:
        """A fresh native container of `rows`, with the edits made."""

    def label_repeats(self) -> np.ndarray:
        """For each row, how many earlier rows have the same index label."""
        return np.zeros(self.n_rows, dtype=np.intp)

    def loose_columns(self) -> list[int]:
        """The columns of strings or objects, whose dtype does not tell their kind."""
        return list(range(self.n_columns)) if self.native.dtype.kind in "OU" else []

    def time_columns(self) -> list[int]:
        """The columns whose dtype allows timestamps."""
        return list(range(self.n_columns)) if self.native.dtype.kind in "OM" else []

    def renumbered(self) -> Self | None:
        """If its index only numbers the rows: a table whose copies count from zero."""
        return None

    def for_reading(self, n_columns: int) -> Self:
        """The same table, in the form in which so many columns are read fastest."""
        return self

    def copy_native(self) -> Any:
        """A copy for code that may write to its input."""
        return self.edited(np.arange(self.n_rows), [])


class ArrayTable(Table):
    def column(self, index: int) -> Column:
        return read_column(self.native[:, index])

    def for_reading(self, n_columns: int) -> Self:
        # Each column of long rows is spread over all of the table's memory.
        is_spread = self.native.strides[0] >= _LONG_ROW_BYTES
        if (
            not is_spread
            or 2 * n_columns < self.n_columns
            or self.native.nbytes > _COPY_BYTES
        ):
            return self
        by_column = np.empty(self.native.shape, self.native.dtype, order="F")
        for rows in gen_batches(self.n_rows, _TURNED_ROWS):
            by_column[rows] = self.native[rows]
        return type(self)(by_column)

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.native[rows])

    def select(self, columns: np.ndarray) -> Self:
        return type(self)(self.native[:, columns])

    def like_column(self, index: int, values: np.ndarray) -> Self:
        if self.native.dtype.kind == "U":  # at their own length, not cut to the array's
            return type(self)(values.astype(str)[:, None])
        if self.native.dtype == object:
            values = as_objects(values, self.column(index))
        return type(self)(values.astype(self.native.dtype)[:, None])

    def as_float(self, columns: Sequence[int]) -> Self:
        if self.native.dtype.kind in "OU":
            return self
        return type(self)(self.native.astype(np.float64))

    def edited(self, rows: np.ndarray, edits: Sequence[Edit]) -> np.ndarray:
        # The memory order stays, since a model's speed can depend on it.
        if self.native.strides[0] < self.native.strides[1]:
            result = self.native.T.take(rows, axis=1).T
        else:
            result = self.native.take(rows, axis=0)
        # What a pipeline puts out can be integers in one batch and floats in another.
        dtypes = {result.dtype, *(edit.donor.native.dtype for edit in edits)}
        result = result.astype(np.result_type(*dtypes), copy=False)
        for positions, columns, donor, donor_rows in edits:
            result[positions[:, None], columns] = donor.native[donor_rows]
        return result


class SparseTable(Table):
    """A CSR or CSC matrix, which stays sparse and keeps its format."""

    @cached_property
    def _by_row(self) -> Any:
        return self.native.tocsr()

    @cached_property
    def _by_column(self) -> Any:
        return self.native.tocsc()

    @property
    def row_bytes(self) -> int:
        return 8 + 32 * self.native.nnz // self.n_rows

    def column(self, index: int) -> Column:
        matrix = self._by_column
        stored = slice(*matrix.indptr[index : index + 2])
        values = np.zeros(self.n_rows, dtype=matrix.dtype)
        np.add.at(values, matrix.indices[stored], matrix.data[stored])
        return read_column(values)

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self._by_row[rows].asformat(self.native.format))

    def select(self, columns: np.ndarray) -> Self:
        return type(self)(self._by_column[:, columns])

    def like_column(self, index: int, values: np.ndarray) -> Self:
        return type(self)(sparse.csr_array(values.astype(self.native.dtype)[:, None]))

    def as_float(self, columns: Sequence[int]) -> Self:
        return type(self)(self.native.astype(np.float64))

    def edited(self, rows: np.ndarray, edits: Sequence[Edit]) -> Any:
        taken = self._by_row[rows]
        old = taken.tocoo()
        kept = np.ones(old.nnz, dtype=bool)
        parts = []
        for positions, columns, donor, donor_rows in edits:
            near = slice(taken.indptr[positions[0]], taken.indptr[positions[-1] + 1])
            hit = near.start + np.flatnonzero(np.isin(old.col[near], columns))
            kept[hit[np.isin(old.row[hit], positions)]] = False
            new = donor.native.tocsr()[donor_rows].tocoo()
            parts.append((new.data, positions[new.row], columns[new.col]))
        parts.append((old.data[kept], old.row[kept], old.col[kept]))
        data, row, col = (np.concatenate(part) for part in zip(*parts, strict=True))
        # Trees refuse 64-bit indices.
        where = row.astype(old.row.dtype), col.astype(old.col.dtype)
        return type(self.native)((data, where), shape=old.shape, dtype=old.dtype)
