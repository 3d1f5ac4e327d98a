"""What must hold for any model and any data."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import (
    TRIAL,
    Counting,
    additive,
    assert_equal_up_to_constant,
    assert_same,
    correlated,
    interacting,
    mixed_frame,
    terms,
)

from sklearn_ale import accumulated_local_effects as ale
from sklearn_ale import ale_decomposition

CURVES = ["a", "skewed", "count", "colour", "flag"]
PAIRS = [("a", "skewed"), ("a", "colour"), ("colour", "count"), ("flag", "colour")]


@pytest.mark.parametrize("feature", CURVES)
def test_additive_model_gives_its_terms(feature):
    X = mixed_frame(missing=True)
    result = ale(additive, X, feature)
    truth = terms(pd.DataFrame({feature: result.grid_values[0]}))[feature]
    assert_equal_up_to_constant(result.average[0], truth)
    assert_allclose(result.local_std, 0, atol=1e-12)
    if feature == "a":
        assert_allclose(result.missing - result.average[0, 0], 3.0 - truth[0])
    else:
        assert result.missing is None


@pytest.mark.parametrize("pair", PAIRS)
def test_additive_model_has_no_interaction(pair):
    assert_allclose(
        ale(additive, mixed_frame(missing=True), pair).average, 0, atol=1e-12
    )


@pytest.mark.parametrize("grid", ["quantile", "uniform"])
@pytest.mark.parametrize("method", ["brute", "structure"])
def test_linear_model_is_exact_with_mostly_zeros(grid, method):
    X = correlated(500)
    X[:450, 0] = 0
    model = LinearRegression().fit(X, X @ [3, 1, -2, 0])
    result = ale(model, X, 0, grid=grid, method=method)
    assert_allclose(
        result.average[0], 3 * (result.grid_values[0] - X[:, 0].mean()), atol=1e-10
    )


def test_first_is_the_default_shifted():
    X = mixed_frame(missing=True)
    for features in ["a", *PAIRS]:
        default, first = (
            ale(interacting, X, features),
            ale(interacting, X, features, center="first"),
        )
        assert_allclose(
            first.average, default.average - default.average.flat[0], atol=1e-12
        )
        if features == "a":
            assert_allclose(first.missing, default.missing - default.average.flat[0])


@pytest.mark.parametrize("features", [0, (0, 1)])
def test_class_probabilities_sum_to_zero(features):
    X = correlated()
    model = RandomForestClassifier(5, random_state=0).fit(
        X, np.digitize(X[:, 0] * X[:, 1], [0, 0.5])
    )
    average = ale(model, X, features).average
    assert len(average) == 3 and abs(average).max() > 0.05
    assert_allclose(average.sum(axis=0), 0, atol=1e-12)


@pytest.mark.parametrize("pair", PAIRS)
@pytest.mark.parametrize("grid", ["quantile", "uniform"])
def test_swapping_a_pair_transposes_it(pair, grid):
    X, options = (
        mixed_frame(missing=True),
        {"grid_resolution": 12, "grid": grid, "confidence_level": 0.9},
    )
    one, other = (
        ale(interacting, X, pair, **options),
        ale(interacting, X, pair[::-1], **options),
    )
    assert_array_equal(one.counts, other.counts.T)
    for key in ("average", "upper", "local_std"):
        assert_allclose(one[key][0], other[key][0].T, atol=1e-8)


@pytest.mark.parametrize("features", CURVES + PAIRS)
def test_whole_weights_are_repeated_rows(features):
    X = mixed_frame(missing=True)
    weights = np.random.default_rng(1).integers(0, 4, len(X))
    order = {"colour": ["red", "grey", "blue", "green"]}
    options = {
        "grid_resolution": 11,
        "custom_values": order,
        "percentiles": (0.05, 0.9),
    }
    repeated = X.loc[X.index.repeat(weights)]
    weighted = partial(ale, interacting, X, features, sample_weight=weights, **options)
    published = weighted(rule="aleplot", confidence_level=0.6827)
    assert_same(
        published, ale(interacting, repeated, features, rule="aleplot", **options)
    )
    # Borrowing counts rows, so they differ, but by less than one standard error.
    gap = weighted().average - ale(interacting, repeated, features, **options).average
    error = published.upper - published.average
    assert published.grid_weights.ravel() @ (gap**2 - 0.5 * error**2).ravel() <= 0


@pytest.mark.parametrize("features", CURVES + PAIRS)
@pytest.mark.parametrize("scale", [0.1, 1e-200, 3e250])
def test_scaling_weights_changes_nothing(features, scale):
    X = mixed_frame(missing=True)
    weights = np.random.default_rng(1).integers(0, 4, len(X))
    one, other = (
        ale(interacting, X, features, sample_weight=weights * s, confidence_level=0.9)
        for s in (1, scale)
    )
    assert_same(one, other, 1e-7, keys=("average", "missing", "upper"))


def test_weightless_rows_are_never_predicted():
    X = correlated()
    broken = np.vstack([X, np.full((5, 4), np.nan)])
    model = Ridge().fit(X, X[:, 0])
    weights = np.append(np.ones(len(X)), np.zeros(5))
    assert_same(ale(model, broken, 0, sample_weight=weights), ale(model, X, 0))


def test_container_changes_nothing(container):
    X = mixed_frame(missing=True)
    expected = ale_decomposition(interacting, X, pairs=PAIRS)
    found = ale_decomposition(interacting, container(X), pairs=PAIRS)
    for key, effect in expected.effects.items():
        assert_same(found.effects[key], effect)
    assert_allclose(found.predict(container(X)), expected.predict(X))


@pytest.mark.parametrize(
    "options", [{"batch_size": 37}, {"n_jobs": 2}, {"n_jobs": 2, "batch_size": 50}]
)
def test_order_batches_workers_and_company_change_nothing(options):
    X = mixed_frame(missing=True)
    together = ale_decomposition(
        interacting, X.sample(frac=1, random_state=0), pairs=PAIRS, **options
    )
    for key, effect in together.effects.items():
        assert_same(effect, ale(interacting, X, key))


@pytest.mark.parametrize("method", ["brute", "structure"])
@pytest.mark.parametrize("as_frame", [False, True])
def test_nothing_is_modified_even_by_steps_that_write_to_their_input(method, as_frame):
    original = correlated()
    X = (
        pd.DataFrame(original.copy(), columns=list("abcd"))
        if as_frame
        else original.copy()
    )
    model = make_pipeline(StandardScaler(copy=False), Ridge()).fit(
        X.copy(), original[:, 0]
    )
    before = pickle.dumps(model)
    ale_decomposition(model, X, pairs=1, method=method, y=original[:, 0], n_refits=2)
    assert_array_equal(X, original)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("features", "bound"), [("a", 2), ("colour", 3), (("a", "skewed"), 4)]
)
@pytest.mark.parametrize("resolution", [3, 40])
def test_predicted_rows_are_bounded(features, bound, resolution):
    X, model = mixed_frame(missing=True), Counting(interacting)
    ale(
        model,
        X,
        features,
        grid_resolution=resolution,
        batch_size=128,
        confidence_level=0.95,
        by="flag",
        rule="aleplot",
    )
    for_total = bound * isinstance(features, str)
    assert sum(model.sizes) <= (bound + for_total) * len(X) + TRIAL
    assert max(model.sizes) <= 128


def test_rows_on_an_edge_share_one_prediction():
    X, model = (
        np.random.default_rng(0).integers(0, 5, (200, 6)),
        Counting(lambda X: X.prod(axis=1)),
    )
    ale_decomposition(model, X, rule="aleplot")
    # Once for the curves, and once for their total importance.
    assert model.sizes[2:] == [(6 + 1) * len(X)] * 2


def test_equal_rows_with_different_weights_may_come_in_any_order():
    rng = np.random.default_rng(2)
    X, weights = np.tile(correlated(400, 3), (3, 1)), rng.exponential(size=1200)
    found = [
        ale(
            lambda X: X.prod(axis=1),
            X[rows],
            0,
            sample_weight=weights[rows],
            confidence_level=0.9,
        )
        for rows in (np.arange(1200), rng.permutation(1200))
    ]
    assert_same(*found, keys=("average", "upper", "total"))
