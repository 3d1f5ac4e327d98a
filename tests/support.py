"""Data, models and comparisons that several test files share."""

import os
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

CONTAINERS = {
    "pandas": lambda X: X,
    "shuffled index": lambda X: X.set_axis(
        np.random.default_rng(0).permutation(len(X)) * 2
    ),
    "nullable": lambda X: X.convert_dtypes(),
    "arrow-backed": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.from_pandas,
    "pyarrow": lambda X: pa.Table.from_pandas(X, preserve_index=False),
}
# The most rows on which every call first tries the model.
TRIAL = 31
COLOUR_TERMS = {"red": 1.0, "green": -2.0, "blue": 0.5, "grey": 4.0}


def correlated(n=300, p=4, seed=0):
    rng = np.random.default_rng(seed)
    return 0.7 * rng.normal(size=(n, p)) + 0.7 * rng.normal(size=(n, 1))


def mixed_frame(n=300, seed=0, missing=False):
    rng = np.random.default_rng(seed)
    z = correlated(n, 5, seed)
    X = pd.DataFrame(
        {
            "a": z[:, 0],
            "skewed": np.exp(z[:, 1]),
            "count": (3 * z[:, 2]).round().astype(int),
            "colour": np.array(list(COLOUR_TERMS))[
                np.digitize(z[:, 3], [-0.7, 0, 0.9])
            ],
            "flag": z[:, 4] > 0,
        }
    )
    if missing:
        X["a"] = X["a"].mask(rng.random(n) < 0.1)
        X["colour"] = X["colour"].mask(rng.random(n) < 0.1)
    return X


def to_pandas(X):
    return X if isinstance(X, pd.DataFrame) else X.to_pandas()


def terms(X):
    """The true terms of `additive`, with one for missing values."""
    X = to_pandas(X)
    shapes = {
        "a": lambda x: np.nan_to_num(
            np.sin(2 * x.to_numpy(float, na_value=np.nan)), nan=3.0
        ),
        "skewed": lambda x: np.log(x.to_numpy(float)),
        "count": lambda x: 0.1 * x.to_numpy(float) ** 2,
        "colour": lambda x: np.array([COLOUR_TERMS.get(level, 7.0) for level in x]),
        "flag": lambda x: 1.5 * x.to_numpy(float),
    }
    return {name: shape(X[name]) for name, shape in shapes.items() if name in X}


def additive(X):
    return sum(terms(X).values())


def interacting(X):
    t = terms(X)
    return (
        np.tanh(t["a"] * t["colour"] / 3 + t["skewed"] * t["flag"]) * (1 + t["count"])
        + t["a"] * t["skewed"]
    )


def encoded(final, **encoder_options):
    """A typical pipeline for `mixed_frame`."""
    options = {"sparse_output": False, "handle_unknown": "ignore", **encoder_options}
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (OneHotEncoder(**options), ["colour", "flag"]),
        (numbers, ["a", "skewed", "count"]),
    )
    return make_pipeline(columns, final)


class Counting:
    """A function that records the size of each call."""

    def __init__(self, function):
        self.function, self.sizes = function, []

    def __call__(self, X):
        self.sizes.append(X.shape[0])
        return self.function(X)


def assert_same(
    result, expected, atol=1e-9, keys=("average", "counts", "local_std", "missing")
):
    for found, wanted in zip(result.grid_values, expected.grid_values, strict=True):
        assert (
            pd.Series(list(found), dtype=object).map(str).tolist()
            == pd.Series(list(wanted), dtype=object).map(str).tolist()
        )
    for key in keys:
        if expected[key] is None:
            assert result[key] is None
        else:
            assert_allclose(result[key], expected[key], rtol=0, atol=atol, err_msg=key)


def assert_equal_up_to_constant(found, wanted, atol=1e-9):
    assert_allclose(found - found[0], wanted - wanted[0], rtol=0, atol=atol)


def load_adult():
    """The UCI Adult training file."""

    path = os.environ.get("ADULT_DATA")
    if not path:
        pytest.skip("Set ADULT_DATA to the path of adult.data")
    names = (
        "age workclass fnlwgt education education_num marital_status occupation "
        "relationship race sex capital_gain capital_loss hours_per_week "
        "native_country income"
    )
    X = pd.read_csv(path, names=names.split(), skipinitialspace=True, na_values="?")
    return X.drop(columns=["fnlwgt", "education", "income"]), X["income"]


def load_bike():
    """UCI's hourly bike rentals, with the timestamp as `when`."""
    path = os.environ.get("BIKE_DATA")
    if not path:
        pytest.skip("Set BIKE_DATA to the path of hour.csv")
    bike = pd.read_csv(path)
    return bike.assign(
        when=pd.to_datetime(bike["dteday"]) + pd.to_timedelta(bike["hr"], "h")
    )


@cache
def bike_model():
    bike = load_bike()
    X = bike.loc[:, "season":"windspeed"].drop(columns="atemp")
    model = HistGradientBoostingRegressor(max_iter=200, random_state=0)
    return model.fit(X, bike["cnt"]), X


def catboost(kind, *arguments, **options):
    """A quiet CatBoost model. The test skips on a Python that has no build of it."""
    model = getattr(pytest.importorskip("catboost"), f"CatBoost{kind}")
    return model(*arguments, verbose=0, allow_writing_files=False, **options)
