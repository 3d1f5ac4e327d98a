"""Data as users have it."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support import (
    additive,
    assert_same,
    correlated,
    interacting,
    mixed_frame,
    to_pandas,
)

from sklearn_ale import accumulated_local_effects as ale
from sklearn_ale import ale_decomposition
from sklearn_ale._data.frames import as_table

STEPS = np.arange(60) % 20
DAYS = pd.Series(pd.Timestamp("2021-03-20") + pd.to_timedelta(STEPS, "D"))
COLUMNS = {
    **{
        name: pd.Series(STEPS).astype(name)
        for name in (
            "int8",
            "uint64",
            "Int64",
            "float16",
            "float32",
            "Float32",
            "object",
            "int32[pyarrow]",
            "Sparse[int]",
        )
    },
    "decimal": pd.Series([Decimal(int(step)) for step in STEPS]),
    "datetime": DAYS.dt.as_unit("ns"),
    "seconds": DAYS.dt.as_unit("s"),
    "zoned": DAYS.dt.tz_localize("UTC").dt.tz_convert("Europe/Paris"),
    "timestamps": DAYS.astype(object),
    "date": DAYS.dt.date,
    "arrow date": DAYS.dt.date.astype("date32[pyarrow]"),
    "duration": DAYS - DAYS[0],
}
TEMPORAL = [
    "datetime",
    "seconds",
    "zoned",
    "timestamps",
    "date",
    "arrow date",
    "duration",
]


def in_steps(values, origin):
    if isinstance(origin, dt.date | dt.timedelta):
        return np.array(
            [
                np.nan
                if pd.isna(v)
                else (pd.Series([v]) - pd.Series([origin])).astype("m8[s]")[0]
                / pd.Timedelta("1D")
                for v in values
            ]
        )
    return np.array([np.nan if pd.isna(v) else float(v) for v in values])


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("grid", ["quantile", "uniform"])
def test_the_model_sees_the_dtype_it_was_given(kind, grid):
    X = pd.DataFrame({"x": COLUMNS[kind], "other": 1.0})

    def model(moved):
        assert moved.dtypes.equals(X.dtypes)
        if kind in ("date", "timestamps", "decimal"):
            assert type(moved["x"].iloc[0]) is type(X["x"][0])
        return 2 * in_steps(moved["x"], X["x"][0])

    result = ale(model, X, "x", grid=grid, grid_resolution=2)
    assert not result.is_categorical[0]
    assert_allclose(result.average[0], [-19, 19])


@pytest.mark.parametrize(
    "kind", ["int8", "float32", "datetime", "zoned", "date", "duration"]
)
@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_frames_keep_their_schema_and_nulls(kind, convert):
    x = COLUMNS[kind].convert_dtypes(convert_integer=kind == "int8")
    X = convert(pd.DataFrame({"x": x.mask(x.index >= 40)}))

    def model(moved):
        assert type(moved) is type(X) and moved.schema == X.schema
        return np.nan_to_num(
            2 * in_steps(to_pandas(moved)["x"], to_pandas(X)["x"][0]), nan=50
        )

    result = ale(model, X, "x", grid_resolution=2)
    assert_allclose(result.average[0], [-19, 19])
    assert_allclose(result.missing, 50 - 19)


@pytest.mark.parametrize("kind", TEMPORAL)
def test_dates_take_custom_edges_and_transform(kind):
    X = pd.DataFrame({"x": COLUMNS[kind]})
    edges = [X["x"][0], X["x"][5], X["x"][19]]
    result = ale_decomposition(
        lambda m: in_steps(m["x"], X["x"][0]), X, custom_values={"x": edges}
    )
    assert_allclose(result.effects["x"].average[0], np.array([0, 5, 19]) - 9.5)
    assert_allclose(result.predict(X), STEPS, atol=1e-12)
    if kind == "zoned":
        assert result.effects["x"].grid_values[0].tolist() == edges


def test_constant_and_all_missing_columns_have_no_effect():
    X = mixed_frame()
    wide = X.assign(constant=3, empty=np.nan, nothing=None, word="same")
    result = ale_decomposition(interacting, wide, pairs="all", confidence_level=0.9)
    for key, effect in result.effects.items():
        if set(effect.feature_names) <= set(X):
            assert_same(effect, ale(interacting, X, key))
        else:
            assert not effect.average.any() and not effect.upper.any()


def test_a_constant_with_gaps_has_a_missing_effect():
    X = np.array([[1.0], [1.0], [np.nan]])
    result = ale(lambda X: np.where(np.isnan(X[:, 0]), 5, 2), X, 0)
    assert result.average.tolist() == [[0]] and result.missing.tolist() == [3]


def test_missing_rows_stay_out_of_the_curve():
    X = mixed_frame(missing=True)
    result, complete = ale(interacting, X, "a"), X.dropna(subset="a")
    assert_same(result, ale(interacting, complete, "a"), keys=("average", "counts"))
    grid, gaps = result.grid_values[0], X[X["a"].isna()]
    anchor = abs(grid - np.quantile(complete["a"], 0.5, method="inverted_cdf")).argmin()
    change = interacting(gaps) - interacting(gaps.assign(a=grid[anchor]))
    assert_allclose(result.missing, change.mean() + result.average[0, anchor])


@pytest.mark.parametrize("marker", [None, np.nan])
def test_missing_is_a_level_and_keeps_its_marker(marker):
    X = pd.DataFrame({"c": pd.Series(["a", "b", marker] * 5, dtype=object)})
    model = make_pipeline(OneHotEncoder(), LinearRegression()).fit(X, [0, 1, 5] * 5)
    result = ale(model, X, "c")
    assert result.grid_values[0][:2].tolist() == ["a", "b"] and pd.isna(
        result.grid_values[0][2]
    )
    assert_allclose(result.average[0], [-2, -1, 3])


def test_a_category_dtype_reaches_the_model_whole():
    dtype = pd.CategoricalDtype(["unused", "grey", "red", "blue", "green"])
    X = mixed_frame()

    def model(moved):
        assert moved["colour"].dtype.categories.equals(dtype.categories)
        return interacting(moved)

    assert_same(
        ale(model, X.astype({"colour": dtype}), "colour"), ale(interacting, X, "colour")
    )


def test_lists_and_object_arrays_mix_numbers_and_strings():
    X = mixed_frame(missing=True)
    for data in (X.to_numpy(), X.to_numpy().tolist()):
        for features in ("a", "count", "colour", ("flag", "a")):
            found = ale(
                lambda rows: interacting(pd.DataFrame(rows, columns=X.columns)),
                data,
                features,
                feature_names=X.columns,
            )
            assert_same(found, ale(interacting, X, features))


@pytest.mark.parametrize(
    "kind", [sparse.csr_matrix, sparse.csc_matrix, sparse.csr_array, sparse.csc_array]
)
def test_sparse_stays_sparse(kind):
    X = correlated() * (correlated(seed=1) > 0.3)
    X[:, 3] = np.round(X[:, 3])
    X += 0.0  # no negative zeros

    def model(moved):
        assert type(moved) is kind
        return np.tanh(moved.toarray() @ [1, 2, 3, 4])

    found = ale_decomposition(model, kind(X), pairs="all", categorical_features=[3])
    expected = ale_decomposition(
        lambda X: np.tanh(X @ [1, 2, 3, 4]), X, pairs="all", categorical_features=[3]
    )
    for key, effect in expected.effects.items():
        assert_same(found.effects[key], effect)


def test_memory_mapped_and_read_only_data(tmp_path):
    X = correlated()
    np.save(tmp_path / "X.npy", X)
    model = Ridge().fit(X, X[:, 0])
    for method in ("brute", "structure"):
        assert_same(
            ale(model, np.load(tmp_path / "X.npy", mmap_mode="r"), 0, method=method),
            ale(model, X, 0),
        )


def test_integer_column_labels_reach_the_model():
    X = pd.DataFrame(correlated(), columns=[10, 20, 30, 40])
    result = ale(lambda X: 2 * X[20], X, np.int64(1), categorical_features=[])
    assert result.feature_names == ["20"]
    assert_allclose(result.average[0], 2 * (result.grid_values[0] - X[20].mean()))


def test_a_date_index_reaches_the_model():
    X = pd.DataFrame(
        {"x": np.arange(14.0)}, index=pd.date_range("2020-01-06", periods=14)
    )
    result = ale(
        lambda X: X["x"] * X.index.dayofweek, X, "x", grid_resolution=2, center="first"
    )
    assert_allclose(result.average[0], [0, 13 * 3])


def test_dropped_columns_are_skipped_or_zero():
    n = 6000
    X = mixed_frame(n).assign(
        id=[f"row {i}" for i in range(n)], tags=[[i] for i in range(n)]
    )
    columns = make_column_transformer(
        (OneHotEncoder(), ["colour"]), ("passthrough", ["a"])
    )
    model = make_pipeline(columns, Ridge()).fit(X, additive(X))
    assert list(ale_decomposition(model, X).effects) == ["a", "colour"]
    for feature in ("id", "skewed", ("a", "skewed")):
        assert_allclose(ale(model, X, feature).average, 0, atol=1e-12)


def test_columns_that_are_picked_by_name_may_come_in_any_order():
    X = mixed_frame(missing=True).assign(text=["a word", "other words"] * 150)
    columns = make_column_transformer(
        (OneHotEncoder(), ["count"]),
        (CountVectorizer(), "text"),
        ("passthrough", ["skewed"]),
    )
    model = make_pipeline(columns, Ridge()).fit(X, additive(X))
    result = ale_decomposition(
        model, X[["text", "skewed", "count"]], method="structure"
    )
    assert list(result.effects) == ["skewed", "count"]
    assert result.skipped["text"] == "free text"
    assert result.effects["count"].is_categorical == [True]
    assert_same(result.effects["skewed"], ale(model, X, "skewed", method="brute"))


def test_one_row():
    result = ale_decomposition(interacting, mixed_frame().head(1), pairs="all")
    assert_array_equal(result.transform(mixed_frame()), 0)


@pytest.mark.parametrize(
    "labels", [np.arange(50) + 1000, [f"id {i}" for i in range(50)]]
)
def test_steps_can_join_on_the_index(labels):
    X = pd.DataFrame({"x": np.arange(50.0)}, index=labels)
    side = pd.Series(2.0, X.index, name="slope")

    def model(rows):
        joined = rows.join(side).join(rows.add_suffix("_again")).fillna(0)
        return joined["x_again"] * joined["slope"]

    result = ale(model, X, "x")
    assert_allclose(result.average[0], 2 * (result.grid_values[0] - 24.5))


def test_steps_can_rely_on_a_default_index():
    X = pd.DataFrame({"x": np.arange(50.0)})
    result = ale(
        lambda X: X.assign(y=pd.Series(2 * X["x"].to_numpy()))["y"],
        X,
        "x",
        batch_size=20,
    )
    assert_allclose(result.average[0], 2 * (result.grid_values[0] - 24.5))


def test_periods_keep_their_order():
    months = pd.period_range("2020-01", periods=6, freq="M")
    X = pd.DataFrame({"month": months.repeat(10), "x": correlated(60)[:, 0]})
    result = ale(lambda X: X["month"].dt.month, X, "month", center="first")
    assert_allclose(result.average[0], range(6))


@pytest.mark.parametrize("kind", COLUMNS)
def test_every_dtype_tabulates_and_draws(kind):
    X = pd.DataFrame({"x": COLUMNS[kind]})
    result = ale_decomposition(
        lambda m: in_steps(m["x"], X["x"][0]), X, grid_resolution=3
    )
    assert len(result.to_frame()) == len(result.plot().lines_[0, 0].get_xdata()) == 3


def test_a_wide_array_reads_the_same_when_turned():
    X = np.random.default_rng(0).normal(size=(2500, 40))
    turned = as_table(X).for_reading(40)
    assert turned.native.flags.f_contiguous
    np.testing.assert_array_equal(turned.native, X)
    assert as_table(X).for_reading(1).native is X
