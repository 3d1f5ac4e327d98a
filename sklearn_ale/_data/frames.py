"""Tables over data frames, and the choice of a table for any `X`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from .column import Column, as_objects, read_column
from .table import ArrayTable, Edit, SparseTable, Table


class FrameTable(Table):
    """Any eager data frame that narwhals knows, such as polars or pyarrow."""

    @cached_property
    def _frame(self) -> nw.DataFrame[Any]:
        return nw.from_native(self.native, eager_only=True)

    @cached_property
    def names(self) -> list[str]:
        return self._frame.columns

    def _series(self, index: int) -> nw.Series[Any]:
        return self._frame.get_column(self.names[index])

    def column(self, index: int) -> Column:
        series = self._series(index)
        dtype = series.dtype
        if dtype.is_integer() and series.null_count():
            return Column(series.fill_null(0).to_numpy(), series.is_null().to_numpy())
        if dtype == nw.Datetime and (zone := getattr(dtype, "time_zone", None)):
            utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
            column = read_column(utc.to_numpy())
            return Column(column.values, column.missing, timezone=zone)
        if dtype.is_numeric() or dtype.is_temporal():
            return read_column(series.to_numpy())
        return read_column(self._as_pandas(series))

    def loose_columns(self) -> list[int]:
        return [
            i for i, own in enumerate(self._frame.schema.dtypes()) if own == nw.String
        ]

    def time_columns(self) -> list[int]:
        return [
            i for i, own in enumerate(self._frame.schema.dtypes()) if own.is_temporal()
        ]

    def _as_pandas(self, series: nw.Series[Any]) -> pd.Series:
        """Labels as a pandas series. Strings go as codes, which is far faster."""
        dtype, order = series.dtype, None
        if isinstance(dtype, nw.Enum):
            order = list(dtype.categories)
        if dtype == nw.Categorical and self._frame.implementation.is_pyarrow():
            return series.to_native().to_pandas()
        if dtype not in (nw.String, nw.Categorical, nw.Enum) or series.is_null().all():
            return pd.Series(series.to_list(), dtype=object)
        text = series.cast(nw.String)
        labels = order or sorted(text.drop_nulls().unique().to_list())
        codes = text.replace_strict(
            labels, list(range(len(labels))), return_dtype=nw.Int32
        )
        levels = pd.Index(labels, dtype=object)
        numbers = codes.fill_null(-1).to_numpy()
        return pd.Series(pd.Categorical.from_codes(numbers, levels, bool(order)))

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self._frame[rows].to_native())

    def select(self, columns: np.ndarray) -> Self:
        return type(self)(self._frame[:, columns.tolist()].to_native())

    def like_column(self, index: int, values: np.ndarray) -> Self:
        backend = self._frame.implementation
        series = nw.new_series(self.names[index], values, backend=backend)
        if getattr(self._series(index).dtype, "time_zone", None):
            series = series.dt.replace_time_zone("UTC")
        # The native dtype says more than narwhals', such as a date's width.
        own = self._series(index).to_native()
        cast = series.to_native().cast(own.type if backend.is_pyarrow() else own.dtype)
        series = nw.from_native(cast, series_only=True).alias(self.names[index])
        return type(self)(series.to_frame().to_native())

    def as_float(self, columns: Sequence[int]) -> Self:
        floats = [self._series(index).cast(nw.Float64) for index in columns]
        return type(self)(self._frame.with_columns(floats).to_native())

    def edited(self, rows: np.ndarray, edits: Sequence[Edit]) -> Any:
        changed = []
        for index, pool, picks in _pools(self, rows, edits):
            name = self.names[index]
            parts = [table._series(at).alias(name).to_frame() for table, at in pool]
            changed.append(nw.concat(parts).get_column(name)[picks])
        return self._frame[rows].with_columns(changed).to_native()


class PandasTable(Table):
    """A pandas frame.

    It is handled by position and without narwhals, whose dtypes do not tell apart
    what a model can: objects, nullable and NumPy columns, None and NaN.
    """

    def __init__(self, native: pd.DataFrame, has_labels: bool = True) -> None:
        """Without labels, every copy of some rows gets the index 0, 1, 2, ..."""
        super().__init__(native)
        self.has_labels = has_labels

    @cached_property
    def names(self) -> list[str]:
        return [str(name) for name in self.native.columns]

    def column(self, index: int) -> Column:
        return read_column(self.native.iloc[:, index])

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.native.iloc[rows], self.has_labels)

    def loose_columns(self) -> list[int]:
        is_loose = map(pd.api.types.is_string_dtype, self.native.dtypes)
        return np.flatnonzero(list(is_loose)).tolist()

    def time_columns(self) -> list[int]:
        return [
            i
            for i, own in enumerate(self.native.dtypes)
            if own.kind == "M" or own == np.dtype(object)
        ]

    def renumbered(self) -> Self | None:
        is_default = self.native.index.equals(pd.RangeIndex(self.n_rows))
        return type(self)(self.native, has_labels=False) if is_default else None

    def label_repeats(self) -> np.ndarray:
        labels = pd.Series(self.native.index.factorize()[0])
        return labels.groupby(labels).cumcount().to_numpy() * self.has_labels

    def select(self, columns: np.ndarray) -> Self:
        return type(self)(self.native.iloc[:, columns], self.has_labels)

    def like_column(self, index: int, values: np.ndarray) -> Self:
        own = self.native.iloc[:, index]
        if isinstance(own.dtype, pd.DatetimeTZDtype):
            return type(self)(
                pd.Series(values).dt.tz_localize("UTC").astype(own.dtype).to_frame()
            )
        is_plain = isinstance(own.dtype, np.dtype) or own.dtype.kind in "iufm"
        if own.dtype == object or not is_plain:
            objects = pd.Series(as_objects(values, self.column(index)), dtype=object)
            return type(self)(objects.astype(own.dtype).to_frame())
        return type(self)(pd.Series(values).astype(own.dtype).to_frame())

    def as_float(self, columns: Sequence[int]) -> Self:
        frame = self.native.copy(deep=False)
        for index in columns:
            own = frame.iloc[:, index]
            nullable = not isinstance(own.dtype, np.dtype) or own.hasnans
            frame.isetitem(index, own.astype("Float64" if nullable else "float64"))
        return type(self)(frame, self.has_labels)

    def edited(self, rows: np.ndarray, edits: Sequence[Edit]) -> pd.DataFrame:
        result = self.native.take(rows)
        if np.array_equal(rows, np.arange(self.n_rows)):
            result = result.copy()  # pandas shares memory when every row is taken
        if not self.has_labels:
            result.index = pd.RangeIndex(len(rows))
        for index, pool, picks in _pools(self, rows, edits):
            parts = [table.native.iloc[:, at] for table, at in pool]
            series = pd.concat(parts, ignore_index=True).take(picks)
            series.index = result.index
            result.isetitem(index, series)
        return result


def _pools(
    table: Table, rows: np.ndarray, edits: Sequence[Edit]
) -> Iterator[tuple[int, list[tuple[Any, int]], np.ndarray]]:
    """For each edited column: the columns to stack, and the cells to pick from them."""
    by_column = defaultdict(list)
    for edit in edits:
        for at, index in enumerate(edit.columns.tolist()):
            by_column[index].append((edit, at))
    for index, sources in by_column.items():
        starts = {(table, index): 0}
        picks, size = rows.copy(), table.n_rows
        for edit, at in sources:
            if (edit.donor, at) not in starts:
                starts[edit.donor, at] = size
                size += edit.donor.n_rows
            picks[edit.positions] = starts[edit.donor, at] + edit.donor_rows
        yield index, list(starts), picks


def as_table(X: Any) -> Table:
    """Wrap `X` without copying it, unless it is a list or an odd sparse format."""
    table: Table
    if isinstance(X, pd.DataFrame):
        table = PandasTable(X)
    elif sparse.issparse(X) and X.ndim == 2:
        table = SparseTable(X if X.format in ("csr", "csc") else X.tocsr())
    # To rule out a frame, narwhals would first search for its plugins.
    elif not isinstance(X, np.ndarray | list) and nw.dependencies.is_into_dataframe(X):
        table = FrameTable(nw.from_native(X, eager_only=True).to_native())
    else:
        table = ArrayTable(_as_array(X))
    if table.n_rows == 0 or table.n_columns == 0:
        raise ValueError(
            f"X is empty: it has {table.n_rows} rows and {table.n_columns} columns. "
            "Pass the rows on which to explain the model."
        )
    return table


def _as_array(X: Any) -> np.ndarray:
    if hasattr(X, "collect") or hasattr(X, "compute"):
        raise TypeError(
            f"X is a lazy {type(X).__name__}. Collect it, or a sample of it, first."
        )
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(np.result_type(X.dtype, np.float32)), np.nan)
    array = np.asarray(X)
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):
        array = np.asarray(X, dtype=object)  # numbers beside strings stay numbers
    if array.ndim != 2:
        raise ValueError(
            f"X must be two-dimensional, got a {type(X).__name__} of shape "
            f"{array.shape}. Reshape your data to one row per sample and one column "
            "per feature."
        )
    return array
