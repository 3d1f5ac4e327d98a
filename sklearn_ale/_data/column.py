"""One column of any container, as plain NumPy."""

from dataclasses import dataclass, replace
from datetime import tzinfo
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

# What pandas infers for an object column, and the dtype that holds it.
_OBJECT_DTYPES = {
    "integer": "Int64",
    "integer-na": "Int64",
    "floating": "Float64",
    "mixed-integer-float": "Float64",
    "decimal": "Float64",
}
_MISSING_MARKS = 5


@dataclass(frozen=True)
class Column:
    """Numbers (dates and durations included), or codes into `labels`.

    `values` means nothing where `missing` is set. `missing` is None if no row is.
    """

    values: np.ndarray
    missing: np.ndarray | None
    labels: np.ndarray | None = None
    ordered: bool = False
    timezone: tzinfo | str | None = None
    # Python objects as given: None and NaN are both missing, but not to an encoder.
    objects: np.ndarray | None = None

    @property
    def is_numeric(self) -> bool:
        return self.labels is None

    @property
    def is_all_missing(self) -> bool:
        return self.missing is not None and bool(self.missing.all())

    @property
    def is_missing(self) -> np.ndarray:
        """`missing` as a mask, even if no row is."""
        return (
            np.zeros(len(self.values), bool) if self.missing is None else self.missing
        )

    def take(self, rows: np.ndarray) -> Column:
        return replace(
            self,
            values=self.values[rows],
            missing=None if self.missing is None else _or_none(self.missing[rows]),
            objects=None if self.objects is None else self.objects[rows],
        )

    def telling_rows(self) -> list[int]:
        """Where a fast path is likeliest to err: missing, rare or extreme values."""
        rows = [] if self.missing is None else [int(self.missing.argmax())]
        if self.is_all_missing:
            return rows
        at = None if self.missing is None else np.flatnonzero(~self.missing)
        values = self.values if at is None else self.values[at]
        if self.labels is not None:
            values = np.bincount(values)[values]
        ends = [values.argmin(), values.argmax()]
        return rows + [int(end if at is None else at[end]) for end in ends]

    def levels(self) -> tuple[np.ndarray, np.ndarray]:
        """Return codes, and the labels that occur in natural order, missing last."""
        present = self.values if self.missing is None else self.values[~self.missing]
        if self.labels is None:
            codes, labels = pd.factorize(as_numbers(present), sort=True)
            labels = with_timezone(labels.astype(present.dtype), self.timezone)
        else:
            occurs = np.bincount(present, minlength=len(self.labels)) > 0
            codes, labels = (np.cumsum(occurs) - 1)[present], self.labels[occurs]
        if self.missing is None:
            return codes, labels
        all_codes = np.full(len(self.values), len(labels))
        all_codes[~self.missing] = codes
        if labels.dtype.kind != "f":
            labels = as_objects(labels)
        return all_codes, np.append(labels, labels.dtype.type(np.nan))


def read_column(data: np.ndarray | pd.Series) -> Column:
    """Read a one-dimensional array or a pandas series."""
    if isinstance(data.dtype, np.dtype) and data.dtype.kind in "iufmM":
        values = np.ascontiguousarray(data)
        missing = None if values.dtype.kind in "iu" else _or_none(np.isnan(values))
        return Column(values, missing)
    if data.dtype == np.bool_:
        return Column(np.asarray(data, np.int8), None, np.array([False, True]))
    if isinstance(data, np.ndarray) and data.dtype.kind != "c":
        data = data.astype(object, copy=False)
    series = pd.Series(data, dtype=data.dtype, copy=False)
    if isinstance(series.dtype, pd.SparseDtype):
        return read_column(series.sparse.to_dense())
    if series.dtype == object:
        return replace(_read_objects(series), objects=series.to_numpy())
    return _read_typed(series)


def parse_numbers(column: Column) -> Column:
    """Numbers held as text, with a few marks such as "?" for missing; else `column`."""
    if column.labels is None or not all(
        isinstance(k, str | Real) for k in column.labels[:3]
    ):
        return column
    numbers = pd.to_numeric(pd.Series(column.labels[:9], dtype=object), errors="coerce")
    if numbers.isna().all():  # spares most text the slow way
        return column
    numbers = pd.to_numeric(pd.Series(column.labels, dtype=object), errors="coerce")
    if numbers.isna().sum() > _MISSING_MARKS or numbers.dtype.kind not in "iuf":
        return column
    if numbers.dtype.kind == "f":  # pandas' own parser can be off in the last digit
        numbers[numbers.notna()] = column.labels[numbers.notna()].astype(np.float64)
    values = numbers.to_numpy()[column.values]
    return Column(values, _or_none(np.isnan(values) | column.is_missing))


def commonest(codes: np.ndarray, size: int) -> np.ndarray:
    """The commonest codes. Ties go by their first row, which no dtype changes."""
    found, first, counts = np.unique(codes, return_index=True, return_counts=True)
    return found[np.lexsort([first, -counts])[:size]]


def occurrence(codes: np.ndarray) -> np.ndarray:
    """For each entry, how many equal ones come before it."""
    counts = np.bincount(codes)
    # NumPy sorts short integers by counting.
    order = np.argsort(codes.astype(np.min_scalar_type(len(counts))), kind="stable")
    before = np.empty_like(order)
    before[order] = np.arange(len(codes)) - np.repeat(
        np.cumsum(counts) - counts, counts
    )
    return before


def mid_ranks(codes: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The weight of the rows with a lower code, and half of that with the same."""
    totals = np.bincount(codes, weights)
    return (np.cumsum(totals) - totals / 2)[codes]


def as_numbers(values: np.ndarray) -> np.ndarray:
    """Widen to a 64-bit dtype that keeps the order and loses nothing."""
    if values.dtype.kind in "mM":
        return values.view(np.int64)
    if values.dtype.kind == "f":
        return values.astype(np.float64, copy=False)
    return values if values.dtype == np.uint64 else values.astype(np.int64, copy=False)


def with_timezone(values: np.ndarray, timezone: tzinfo | str | None) -> np.ndarray:
    """Turn UTC instants back into the zone's timestamps, if there is a zone."""
    if timezone is None:
        return values
    return pd.DatetimeIndex(values, tz="UTC").tz_convert(timezone).to_numpy()


def as_objects(values: np.ndarray, like: Column | None = None) -> np.ndarray:
    """Python objects, of the type that the column `like` holds if it has objects."""
    if values.dtype.kind in "mM" and values.dtype != "M8[D]":
        zoned = with_timezone(values, like.timezone if like else None)
        return pd.Index(zoned).astype(object).to_numpy()  # NumPy makes integers of ns
    if like is not None and like.labels is not None:  # numbers held as text
        return values.astype(str).astype(object)
    if like is not None and like.objects is not None:
        example = like.objects[0 if like.missing is None else like.missing.argmin()]
        if isinstance(example, Decimal):
            return np.array([Decimal(repr(value)) for value in values.tolist()])
    return values.astype(object)


def label_keys(labels: Any) -> list[Any]:
    """Hashable stand-ins for labels, equal across dtypes. Missing is None."""
    if not isinstance(labels, np.ndarray):
        labels = pd.Series(labels, dtype=object).to_numpy()
    keys = labels.astype("M8[s]") if labels.dtype == "M8[D]" else labels
    keys = as_objects(keys)
    return np.where(pd.isna(keys), np.array(None), keys).tolist()


def in_words(value: object, digits: int = 15) -> str:
    """A value of a column, as short as a reader would write it."""
    if isinstance(value, float) and abs(value) < 1e15:
        return f"{value:.{max(digits, len(f'{abs(value):.0f}'))}g}"
    if isinstance(value, pd.Timestamp):
        is_date = value == value.normalize()
        return str(value.date() if is_date else value.tz_localize(None))
    return str(value)


def _read_objects(series: pd.Series) -> Column:
    gone = series.isna()
    present = series[~gone] if gone.any() else series
    kind = pd.api.types.infer_dtype(present)
    if kind.startswith("mixed") and all(isinstance(v, Real | Decimal) for v in present):
        kind = "decimal"
    if kind in _OBJECT_DTYPES:
        return _read_typed(series.where(~gone, None).astype(_OBJECT_DTYPES[kind]))
    if kind in ("date", "datetime", "datetime64"):
        zone = getattr(series[~gone].iloc[0], "tzinfo", None)
        dates = pd.to_datetime(series, utc=zone is not None)
        column = replace(_read_typed(dates), timezone=zone)
        if kind == "date":
            return replace(column, values=column.values.astype("datetime64[D]"))
        return column
    if kind in ("timedelta", "timedelta64"):
        return _read_typed(pd.to_timedelta(series))
    return _read_labels(series)


def _read_typed(series: pd.Series) -> Column:
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes = series.array.codes
        labels = dtype.categories.to_numpy()
        return Column(codes, _or_none(codes < 0), labels, ordered=bool(dtype.ordered))
    if dtype.kind in "iuf":
        values = series.to_numpy(dtype=dtype.numpy_dtype, na_value=0)
        return Column(values, _or_none(series.isna().to_numpy() | np.isnan(values)))
    if dtype.kind in "mM":
        index = (pd.DatetimeIndex if dtype.kind == "M" else pd.TimedeltaIndex)(series)
        zone = getattr(index, "tz", None)
        naive = index if zone is None else index.tz_convert(None)
        return Column(naive.values, _or_none(index.isna()), timezone=zone)
    if dtype.kind == "c":
        raise ValueError("Complex data not supported. Use real and imaginary columns.")
    if isinstance(dtype, pd.ArrowDtype) and dtype.kind == "O":
        return _read_objects(series.astype(object))
    return _read_labels(series)


def _read_labels(series: pd.Series) -> Column:
    try:
        codes, uniques = pd.factorize(series, sort=True)
    except TypeError:  # cells that cannot be hashed or compared, such as lists
        text = series.map(repr, na_action="ignore")
        codes, uniques = pd.factorize(text, sort=True)
    is_ordered = uniques.inferred_type in ("period", "interval", "time")
    return Column(codes, _or_none(codes < 0), uniques.to_numpy(), is_ordered)


def _or_none(mask: np.ndarray) -> np.ndarray | None:
    return mask if mask.any() else None
