"""How each library turns its input into the floats that it computes with."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..._data.column import label_keys
from ..._data.table import Table
from . import Unsupported


@dataclass
class InputEncoder:
    """A model's view of its input. Calling it gives floats, one row per column.

    `levels` has the training levels of each input that the model recodes. Unknown
    levels become NaN, unless `refuses_unknown`.
    """

    dtype: Any
    levels: dict[int, Any] = field(default_factory=dict)
    allows_nan: bool = True
    allows_inf: bool = True
    refuses_unknown: bool = False
    absent_is_missing: bool = False
    # LightGBM reads an array of anything but floats in single precision.
    narrows_integer_arrays: bool = False

    def __call__(
        self, table: Table, inputs: np.ndarray, wanted: np.ndarray
    ) -> np.ndarray:
        """Encode the `wanted` columns of a table that holds the model's `inputs`."""
        is_recoded = np.isin(inputs[wanted], list(self.levels))
        if not is_recoded.any():
            return self._numbers(table, wanted)
        result = np.empty((len(wanted), table.n_rows))
        result[~is_recoded] = self._numbers(table, wanted[~is_recoded])
        for at in np.flatnonzero(is_recoded):
            result[at] = self._codes(table, wanted[at], self.levels[inputs[wanted[at]]])
        return result

    def _numbers(self, table: Table, wanted: np.ndarray) -> np.ndarray:
        if not len(wanted):
            return np.empty((0, table.n_rows))
        if len(wanted) < table.n_columns:
            table = table.select(wanted)
        matrix = as_matrix(table)
        if sparse.issparse(matrix):
            stored = matrix.tocoo()
            absent = np.nan if self.absent_is_missing else 0.0
            matrix = np.full(stored.shape, absent, order="F")
            matrix[stored.row, stored.col] = stored.data
        dtype = self.dtype
        if self.narrows_integer_arrays and isinstance(table.native, np.ndarray):
            dtype = np.float32 if table.native.dtype.kind in "iu" else dtype
        with np.errstate(over="ignore"):
            matrix = matrix.astype(dtype, copy=False)
        if not self.allows_nan and np.isnan(matrix).any():
            raise Unsupported("the model's input has missing values")
        if not self.allows_inf and np.isinf(matrix).any():
            raise Unsupported("the model's input has infinite values")
        return np.ascontiguousarray(matrix.T, dtype=np.float64)

    def _codes(self, table: Table, index: int, levels: Any) -> np.ndarray:
        known = {
            key: code for code, key in enumerate(label_keys(levels)) if key is not None
        }
        column = table.column(index)
        codes, labels = column.levels()
        keys = label_keys(labels)
        if self.refuses_unknown and any(k is not None and k not in known for k in keys):
            raise Unsupported("X has levels that the model was not trained on")
        found = np.array([known.get(key, np.nan) for key in keys], float)[codes]
        # To scikit-learn's encoder only NaN is missing, and None is a level like
        # others.
        as_level = [code for code, level in enumerate(levels) if level is None]
        if as_level and column.missing is not None:
            if column.objects is not None:
                found[[value is None for value in column.objects]] = as_level[0]
            elif not isinstance(table.native, pd.DataFrame):
                found[column.missing] = as_level[0]
        return found


def as_matrix(table: Table) -> Any:
    """The table as floats for a model that takes numbers. Sparse stays sparse."""
    native = table.native
    if hasattr(native, "tocsr"):
        return native.tocsr().astype(np.float64, copy=False)
    if isinstance(native, np.ndarray) and native.dtype.kind in "biuf":
        return native.astype(np.float64, copy=False)
    if isinstance(native, np.ndarray) and native.dtype == object:
        # A ColumnTransformer makes objects of booleans beside numbers.
        with suppress(TypeError, ValueError):  # the slow way below says what is wrong
            return native.astype(np.float64)
    matrix = np.empty((table.n_rows, table.n_columns), order="F")
    for index in range(table.n_columns):
        column = table.column(index)
        try:
            values = column.values
            if column.labels is not None:  # booleans, or a category of numbers
                values = np.append(column.labels.astype(np.float64), np.nan)[values]
            matrix[:, index] = values.astype(float, casting="same_kind", copy=False)
        except (TypeError, ValueError) as error:
            raise Unsupported(
                "the model's input has columns that are not numbers"
            ) from error
        if column.missing is not None:
            matrix[column.missing, index] = np.nan
    return matrix


def category_columns(example: Table) -> dict[int, pd.Index]:
    """The levels of each pandas category column, which boosting libraries recode."""
    if isinstance(example.native, pd.DataFrame):
        dtypes = enumerate(example.native.dtypes)
        return {
            i: d.categories for i, d in dtypes if isinstance(d, pd.CategoricalDtype)
        }
    return {}
