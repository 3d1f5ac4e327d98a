"""Generated frames, pipelines and options. Set SEARCH_EXAMPLES for a longer search."""

import io
import os
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, reject, settings
from hypothesis import strategies as st
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)
from sklearn.svm import SVR
from support import assert_same

import sklearn_ale
from sklearn_ale import ale_decomposition

pytestmark = pytest.mark.filterwarnings("ignore:The effects explain less than nothing")
EXAMPLES = int(os.environ.get("SEARCH_EXAMPLES", 40))


def searching(n_examples):
    return settings(
        max_examples=n_examples,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


DATES = st.integers(0, 10**6).map(
    lambda s: pd.Timestamp("2020-01-01") + pd.Timedelta(seconds=s)
)
WORDS = st.sampled_from(["a", "b", "", "$c", "é", "nan"])
KINDS = {
    "float64": st.floats() | st.sampled_from([0.0, 1.0, 1e-300, 1e300]),
    "float32": st.floats(width=32),
    "int64": st.integers(-(2**63), 2**63 - 1) | st.integers(0, 3),
    "uint8": st.integers(0, 255),
    "Int64": st.none() | st.integers(-3, 3),
    "bool": st.booleans(),
    "boolean": st.none() | st.booleans(),
    "object": st.none() | WORDS,
    "string": st.none() | WORDS,
    "category": st.none() | WORDS,
    "datetime64[ns]": st.none() | DATES,
    "timedelta64[us]": st.none()
    | st.integers(-5, 5).map(lambda h: pd.Timedelta(hours=h)),
}
TAME = {
    "float64": st.just(np.nan) | st.integers(-40, 40).map(lambda i: i / 7),
    "float32": st.floats(-4, 4, width=32).map(lambda x: round(x, 3)),
    "int64": st.integers(-3, 3),
    "object": st.just(np.nan) | WORDS,
    "category": WORDS,
}


@st.composite
def problems(draw, kinds):
    n = draw(st.integers(1, 30))
    dtypes = draw(st.lists(st.sampled_from(list(kinds)), min_size=2, max_size=3))
    cells = [draw(st.lists(kinds[dtype], min_size=n, max_size=n)) for dtype in dtypes]
    X = pd.DataFrame(
        {f"c{i}": pd.Series(cells[i], dtype=dtype) for i, dtype in enumerate(dtypes)}
    )
    options = st.fixed_dictionaries(
        {"pairs": st.just("all")},
        optional={
            "sample_weight": st.lists(
                st.sampled_from([0, 1, 2.5, 1e-3]), min_size=n, max_size=n
            ),
            "grid": st.just("uniform"),
            "rule": st.just("aleplot"),
            "grid_resolution": st.integers(2, 9),
            "percentiles": st.sampled_from([(0.2, 0.7), (0, 0.01)]),
            "center": st.sampled_from(["midpoint", "first"]),
            "categorical_features": st.just([0]),
            "confidence_level": st.just(0.9),
            "by": st.just("auto") | st.lists(st.integers(0, 2), min_size=n, max_size=n),
            "batch_size": st.integers(3, 9),
        },
    )
    return X, draw(options)


def decompose(model, X, **options):
    """A refusal is fine if it is one of ours."""
    try:
        return ale_decomposition(model, X, **options)
    except ValueError as error:
        trace = error.__traceback__
        while trace.tb_next:
            trace = trace.tb_next
        assert (
            Path(sklearn_ale.__file__).parent
            in Path(trace.tb_frame.f_code.co_filename).parents
        )
        assert any(
            words in str(error)
            for words in ("weights are zero", "No finite value", "Rescale")
        )
        reject()


def term(value):
    """A rough function of any cell, the same in every container."""
    if pd.isna(value):
        return 2.0
    if isinstance(value, str):
        return float(np.sin(sum(value.encode())))
    if not isinstance(value, int | float | np.number | np.bool_):
        value = (
            pd.Timestamp(value)
            if hasattr(value, "year") or isinstance(value, np.datetime64)
            else pd.Timedelta(value)
        ).value
    return float(np.sin(np.arcsinh(np.clip(float(value), -1e308, 1e308))))


def cell_terms(X):
    return np.array(
        [[term(value) for value in X[name].to_list()] for name in X.columns]
    )


@searching(EXAMPLES)
@given(problems(KINDS), st.booleans())
def test_an_additive_model_on_any_frame(problem, as_polars):
    X, options = problem
    result = decompose(
        lambda X: cell_terms(X).sum(axis=0),
        pl.from_pandas(X) if as_polars else X,
        **options,
    )
    for effect in result.effects.values():
        if len(effect.feature_names) == 2:
            assert_allclose(effect.average, 0, atol=1e-9)
            continue
        is_computed = np.ones(len(effect.average[0]), dtype=bool)
        if not effect.is_categorical[
            0
        ]:  # an empty interval's upper edge is interpolated
            is_computed[1:] = effect.counts[: len(is_computed) - 1] > 0
        truth = np.array([term(value) for value in pd.Series(effect.grid_values[0])])
        offsets = (effect.average[0] - truth)[is_computed]
        assert_allclose(offsets, offsets[0], atol=1e-9)
        if effect.missing is not None:
            assert_allclose(effect.missing, 2 + offsets[0], atol=1e-9)
    assert np.isfinite(result.predict(X)).all() and np.isfinite(result.importances).all(
        axis=None
    )


@searching(EXAMPLES)
@given(problems(KINDS))
def test_row_order_and_pair_order_change_nothing(problem):
    X, options = problem

    def model(X):
        return np.tanh(cell_terms(X).prod(axis=0))

    forward = decompose(model, X, features=list(X), **options)
    flipped = {
        key: value[::-1]
        if key in ("sample_weight", "by") and value != "auto"
        else value
        for key, value in options.items()
    }
    backward = decompose(model, X[::-1], features=list(X)[::-1], **flipped)
    for key, effect in forward.effects.items():
        other = backward.effects[key if isinstance(key, str) else key[::-1]]
        for name in {"average", "upper"} & set(effect):
            assert_allclose(
                effect[name][0],
                other[name][0].T,
                atol=1e-4 if name == "upper" else 1e-9,
            )


@searching(EXAMPLES // 5)
@given(problems(KINDS), st.sampled_from(["interaction", "total", "slices"]))
def test_any_result_draws_and_tabulates(problem, pair_kind):
    X, options = problem
    result = decompose(lambda X: cell_terms(X).prod(axis=0), X, **options)
    try:
        result.plot(pair_kind=pair_kind).figure_.savefig(io.BytesIO(), dpi=20)
    except ValueError as error:
        assert "too extreme to draw" in str(error)
    finally:
        plt.close("all")
    assert len(result.to_frame()) >= sum(
        effect.average.size for effect in result.effects.values()
    )


FINALS = [Ridge(), LogisticRegression(), SVR(), SVR(kernel="sigmoid")]
if find_spec("numba"):
    FINALS += [
        HistGradientBoostingRegressor(max_iter=3, min_samples_leaf=1),
        RandomForestClassifier(2, random_state=0),
    ]


@searching(EXAMPLES)
@given(
    problems(TAME),
    st.sampled_from(
        [
            OneHotEncoder(sparse_output=False),
            OneHotEncoder(sparse_output=False, drop="first"),
            OrdinalEncoder(encoded_missing_value=-1),
        ]
    ),
    st.sampled_from([StandardScaler(), MaxAbsScaler(), "passthrough"]),
    st.sampled_from(FINALS),
)
def test_structure_equals_brute_force_on_any_pipeline(problem, encoder, scaler, final):
    X, options = problem
    numeric = list(X.select_dtypes("number"))
    imputer = SimpleImputer(add_indicator=True, keep_empty_features=True)
    branches = [
        ("numbers", make_pipeline(imputer, scaler), numeric),
        ("levels", encoder, [c for c in X if c not in numeric]),
    ]
    try:
        model = make_pipeline(ColumnTransformer(branches), final).fit(
            X, np.arange(len(X)) % 3
        )
    except ValueError:
        reject()
    brute, fast = (
        decompose(model, X, method=method, **options)
        for method in ("brute", "structure")
    )
    tolerance = 1e-4 if "float32" in X.dtypes.astype(str).tolist() else 1e-9
    for key, effect in brute.effects.items():
        assert_same(fast.effects[key], effect, tolerance)
        if len(effect.average) == 3:
            assert_allclose(effect.average.sum(axis=0), 0, atol=tolerance)
