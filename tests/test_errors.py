"""Bad input gets a quick error that names the cause."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from support import TRIAL, Counting, additive, correlated, mixed_frame

from sklearn_ale import ALEDisplay, ale_decomposition
from sklearn_ale import accumulated_local_effects as ale

X = correlated()
LABELS = X[:, :2] > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"features": "color"}, "Did you mean 'colour'"),
        ({"features": 5}, r"in \[0, 4\]"),
        ({"features": -1}, r"in \[0, 4\]"),
        ({"features": 1.0}, "name or position"),
        ({"features": ["a", "count", "flag"]}, "ale_decomposition"),
        ({"features": ("a", 0)}, "two different"),
        ({"sample_weight": np.ones(3)}, "one weight per row"),
        ({"sample_weight": -np.ones(300)}, "negative"),
        ({"sample_weight": np.full(300, np.nan)}, "NaN"),
        ({"sample_weight": np.zeros(300)}, "are zero"),
        ({"categorical_features": [True]}, "mask of 1"),
        ({"categorical_features": ["b"]}, "in categorical_features"),
        ({"feature_names": ["a"]}, "one name per column"),
        ({"feature_names": list("aabcd")}, "duplicates"),
        ({"response_method": "proba"}, "must be one of"),
        ({"response_method": "predict_proba"}, "for classifiers"),
        ({"percentiles": (5, 95)}, r"in \[0, 1\]"),
        ({"percentiles": (0.5, 0.5)}, "increasing"),
        ({"grid_resolution": 1}, "at least 2"),
        ({"grid_resolution": 10**12}, "the limit is 100,000"),
        ({"grid": "log"}, "grid must be"),
        ({"center": True}, "center must be"),
        ({"custom_values": {"b": [0, 1]}}, "in custom_values"),
        ({"custom_values": {"a": [0]}}, "at least two"),
        ({"custom_values": {"a": [0, np.nan]}}, "finite"),
        ({"custom_values": {"a": ["x", "y"]}}, "categorical_features"),
        ({"custom_values": {"a": [100, 200]}}, "lies on its grid"),
        ({"by": [1, 2]}, "one label per row"),
        ({"by": [f"group {i}" for i in range(300)]}, "Merge the rare"),
        ({"confidence_level": 95}, "between 0 and 1"),
        ({"n_refits": 10}, "pass y"),
        ({"n_refits": 10, "y": np.zeros(300)}, "can be refitted"),
        ({"method": "recursion"}, "method must be"),
        ({"method": "structure"}, "structure of Counting is not known"),
        ({"n_jobs": 0}, "no meaning"),
        ({"batch_size": 0}, "batch_size must be"),
    ],
)
def test_bad_arguments_fail_before_any_prediction(arguments, message):
    model = Counting(additive)
    with pytest.raises(ValueError, match=message):
        ale(model, mixed_frame(), **{"features": "a", **arguments})
    assert sum(model.sizes) <= TRIAL * ("method" in arguments or "y" in arguments)


@pytest.mark.parametrize(
    ("model", "options", "error", "message"),
    [
        (Ridge(), {}, NotFittedError, "not fitted"),
        ("model", {}, TypeError, "cannot predict new rows"),
        (KMeans(2, n_init=1).fit(X), {}, ValueError, "returns a quantity"),
        (DecisionTreeClassifier().fit(X, LABELS), {}, ValueError, "multi-label"),
        (
            LinearSVC().fit(X, LABELS[:, 0]),
            {"response_method": "predict"},
            ValueError,
            "hard labels",
        ),
        (
            LinearSVC().fit(X, LABELS[:, 0]),
            {"response_method": "log_odds"},
            AttributeError,
            "decision_function",
        ),
        (lambda X: np.zeros(3), {}, ValueError, r"returned shape \(3,\)"),
        (lambda X: ["yes"] * len(X), {}, ValueError, "must return numbers"),
    ],
)
def test_unsupported_models(model, options, error, message):
    with pytest.raises(error, match=message):
        ale(model, X, 0, **options)


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (X[:, 0], ValueError, "two-dimensional"),
        (X[:0], ValueError, "empty"),
        (X * 1j, ValueError, "Complex"),
        (pl.LazyFrame({"a": [1]}), TypeError, "Collect"),
        (np.array([[-1.7e308], [1.7e308]]), ValueError, "Rescale"),
    ],
)
def test_unsupported_data(data, error, message):
    with pytest.raises(error, match=message):
        ale(lambda X: np.zeros(len(X)), data, 0)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_prediction_that_is_not_finite_names_the_feature_and_the_value(bad):
    data = pd.DataFrame({"size": np.arange(10), "other": 1})
    with pytest.raises(ValueError, match=f"predicts {bad} for a row with 'size' at 7"):
        ale(lambda X: np.where(X["size"] == 7, bad, 0), data, "size")


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_models_own_exception_arrives_with_the_feature(n_jobs):
    data = pd.DataFrame(
        {"a": np.arange(20), "b": np.arange(20), "c": np.arange(20) % 3}
    )

    def picky(X):
        if (X["b"] < X["a"]).any():
            raise KeyError("impossible row")
        return X["c"]

    with pytest.raises(KeyError, match="impossible row") as caught:
        ale_decomposition(picky, data, ["c", "b"], n_jobs=n_jobs)
    assert caught.value.__notes__ == ["Raised by the model while ALE was moving 'b'."]
    assert "picky" in [entry.name for entry in caught.traceback] or "picky" in str(
        caught.value.__cause__
    )


def test_a_fast_path_does_not_hide_that_the_model_refuses_the_data():
    data = correlated(4000)
    model = Ridge().fit(data, data[:, 0])
    data[1234, 1] = np.nan
    with pytest.raises(ValueError, match="Input X contains NaN"):
        ale(model, data, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f, X: ale(f, X, "id"), "'id' has 20,000 levels.*ID or free text"),
        (
            lambda f, X: ale(f, X, ("a", "skewed"), grid_resolution=20_000),
            "400,000,000 grid cells",
        ),
        (
            lambda f, X: ale(
                f, X, ("a", "skewed"), grid_resolution=500, confidence_level=0.9
            ),
            "needs a band",
        ),
        (
            lambda f, X: ale_decomposition(f, np.zeros((2, 50_000)), pairs=5),
            "1,249,975,000 pairs",
        ),
        (
            lambda f, X: ALEDisplay.from_estimator(f, np.zeros((2, 500)), range(500)),
            "500 panels",
        ),
    ],
)
def test_limits_refuse_before_allocating(call, message):
    data = mixed_frame(20_000).assign(id=[f"free text {i}" for i in range(20_000)])
    model = Counting(additive)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            call(model, data)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
    assert not model.sizes


def test_structure_says_why_there_is_none():
    with pytest.raises(
        ValueError, match="structure of KNeighborsRegressor is not known"
    ):
        ale(KNeighborsRegressor().fit(X, X[:, 0]), X, 0, method="structure")


def test_an_unknown_option_is_named():
    with pytest.raises(TypeError, match="unexpected keyword argument 'n_bins'"):
        ale_decomposition(additive, mixed_frame(), n_bins=3)
