"""A column's kind follows what the model does with it."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMRegressor
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder
from support import assert_same, to_pandas

from sklearn_ale import ALEDisplay, ale_decomposition
from sklearn_ale import accumulated_local_effects as ale

RNG = np.random.default_rng(0)
X = pd.DataFrame({"x": RNG.normal(size=600), "code": RNG.integers(0, 4, 600)})
Y = np.sin(X["x"]) + 2 * (X["code"] == 1)


def curved(X):
    X = to_pandas(X).astype(float)
    return np.sin(X["x"]) + X["code"]


@pytest.mark.parametrize(
    "held",
    [
        X.astype(str),
        pl.from_pandas(X.astype(str)),
        X.assign(x=[Decimal(repr(v)) if i % 2 else v for i, v in enumerate(X["x"])]),
    ],
    ids=["pandas", "polars", "decimals"],
)
def test_numbers_in_other_clothes_give_the_curve_for_floats(held):
    result = ale_decomposition(curved, held)
    for name in X:
        assert_same(result.effects[name], ale(curved, X, name))
    assert_allclose(result.predict(held), result.predict(X))


def test_a_blank_among_numbers_is_missing_if_the_model_says_so():
    text = X.astype(str).assign(x=lambda X: X["x"].mask(X["code"] == "0", " "))
    result = ale(lambda X: pd.to_numeric(X["x"], errors="coerce").fillna(9), text, "x")
    assert_allclose(result.missing - result.average[0, 0], 9 - result.grid_values[0][0])


@pytest.mark.parametrize(
    "model",
    [
        lambda X: X["code"].map({"0": 1, "1": 5, "2": 0, "3": 2}),
        lambda X: X["code"] == "1",
        make_pipeline(OrdinalEncoder(), Ridge()).fit(X[["code"]].astype(str), Y),
    ],
)
def test_digits_that_the_model_looks_up_stay_levels(model):
    assert ale(model, X[["code"]].astype(str), "code").is_categorical == [True]


def test_a_number_that_a_step_bins_for_boosting_stays_a_number():
    def binned(X):
        return X.assign(
            x=pd.cut(X["x"], [-9, -1, 0, 1, 9], labels=False).astype("category")
        )

    model = make_pipeline(
        FunctionTransformer(binned), HistGradientBoostingRegressor(max_iter=5)
    )
    assert ale(model.fit(X, Y), X, "x").is_categorical == [False]


@pytest.mark.parametrize(
    "model",
    [
        HistGradientBoostingRegressor(categorical_features=["code"], max_iter=5),
        LGBMRegressor(n_estimators=5, verbose=-1),
        Ridge(),
    ],
)
@pytest.mark.parametrize("method", ["brute", "structure"])
def test_columns_are_matched_by_name(model, method, numba):
    fitted = X.rename(columns={"x": "an x"})
    model.fit(fitted, Y)
    found = ale_decomposition(model, fitted.assign(y=0).iloc[:, ::-1], method=method)
    assert found.skipped == {"y": "the model does not use it"}
    for name in fitted:
        assert_same(found.effects[name], ale(model, fitted, name), 1e-7)


@pytest.mark.parametrize("make", [pl.from_pandas, lambda X: X.astype({"c": object})])
def test_a_null_level_is_read_as_the_model_reads_it(make, numba, monkeypatch):
    monkeypatch.setattr("sklearn_ale._predictors.choose.verify", lambda fast, *_: fast)
    labels = np.array(["a", "b", None], dtype=object)[X["code"] % 3]
    frame = make(X.assign(c=pd.Series(labels, dtype=object)))
    if isinstance(frame, pl.DataFrame):
        frame = frame.with_columns(pl.col("c").cast(pl.Categorical))
    model = HistGradientBoostingRegressor(categorical_features=["c"], max_iter=9)
    frame = frame[["x", "c"]]
    model.fit(frame, X["x"] * (X["code"] == 2) + 3 * (X["code"] == 2))
    for name in ("c", "x"):
        assert_same(
            *(ale(model, frame, name, method=m) for m in ("structure", "brute"))
        )


def test_a_column_that_is_mostly_none_is_not_taken_as_dropped():
    frame = pd.DataFrame({"c": np.where(X["code"] == 1, "a", None)}, dtype=object)
    steps = SimpleImputer(strategy="most_frequent"), OneHotEncoder(), LinearRegression()
    model = make_pipeline(*steps).fit(frame, X["code"] == 1)
    assert_allclose(np.ptp(ale_decomposition(model, frame).effects["c"].average), 1)


def test_text_and_identifiers_are_skipped_and_listed():
    frame = X.assign(note=RNG.choice(["good value", "too dear"], 600), id=X.index)
    columns = make_column_transformer(
        (TfidfVectorizer(), "note"), (OneHotEncoder(), ["id"]), remainder="passthrough"
    )
    model = make_pipeline(columns, Ridge()).fit(frame, Y)
    result = ale_decomposition(model, frame)
    assert list(result.effects) == ["x", "code"]
    assert [why[:9] for why in result.skipped.values()] == ["free text", "an identi"]
    assert ALEDisplay.from_estimator(model, frame).skipped_ == result.skipped


def test_infinite_values_count_as_missing_ones_do():
    odd = np.array([np.inf, -np.inf, np.nan, 0])[X["code"]]
    frame = X.assign(x=np.where(odd == 0, X["x"], odd))

    def model(X):
        return np.nan_to_num(X["x"], nan=1, posinf=9, neginf=-9)

    result = ale_decomposition(model, frame, ["x"])
    effect = result.effects["x"]
    assert_allclose(effect.importance, model(frame).std())
    assert_allclose(effect.infinite - effect.missing, [[-10, 8]])
    assert_allclose(result.predict(frame), model(frame))
    assert result.plot().missing_.shape == (1, 1, 3)
    assert ale(model, frame, "x", percentiles=(0.1, 0.9)).infinite is None


def test_new_rows_may_hold_the_levels_in_another_dtype():
    frame = X.assign(rate=np.float32(0.1) * X["code"].astype(np.float32))
    names = ["code", "rate"]
    result = ale_decomposition(
        lambda X: X["code"] + X["rate"], frame, names, categorical_features=names
    )
    other = frame.assign(code=X["code"].astype(str), rate=X["code"] / 10)
    assert_allclose(result.transform(other), result.transform(frame))


def test_a_tuple_that_labels_a_column_is_that_column():
    frame = X.set_axis(pd.MultiIndex.from_tuples([("u", "a"), ("u", "b")]), axis=1)

    def model(X):
        return X["u", "a"] * X["u", "b"]

    result = ale_decomposition(
        model, frame, [("u", "a"), [("u", "a"), ("u", "b")]], by=("u", "b")
    )
    assert [e.average.ndim for e in result.effects.values()] == [2, 3]
    assert_same(ale(model, frame, ("u", "a")), ale(model, frame, 0))
    assert result.plot([("u", "a")]).axes_.size == 1
