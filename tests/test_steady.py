"""Inputs on which the published estimator drifts, with their right values."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.model_selection import KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, TargetEncoder
from skrub import tabular_pipeline
from support import Counting, assert_same, correlated, load_adult, load_bike

from sklearn_ale import accumulated_local_effects as ale
from sklearn_ale import ale_decomposition


def normals(n_rows, names, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: rng.normal(size=n_rows) for name in names}), rng


def product(X):
    return X[:, 0] * X[:, 1]


def test_many_levels_without_a_main_effect_are_unimportant():
    X, rng = normals(5000, "xz")
    X["level"], slopes = rng.integers(0, 1000, 5000), rng.normal(size=1000)
    model = Counting(lambda X: X["x"] * slopes[X["level"]] + 0.5 * X["z"])
    assert ale(model, X, "level", categorical_features="level").importance < 0.2
    assert sum(model.sizes) <= 3 * len(X) + 50_000


def test_common_levels_differ_as_swapping_them_does():
    X, rng = normals(4000, "x")
    chances = 1 / np.arange(1, 121)
    X["level"] = rng.choice(120, 4000, p=chances / chances.sum())
    shift, slope = rng.normal(size=(2, 120))

    def model(X):
        return shift[X["level"]] + slope[X["level"]] * X["x"]

    result = ale(model, X, "level", categorical_features="level")
    effect = pd.Series(result.average[0], result.grid_values[0])
    assert_allclose(effect[[1, 2, 3]] - effect[0], shift[1:4] - shift[0], atol=0.12)


def test_a_random_code_ranks_below_real_features():
    X, rng = normals(5000, "abcd")
    y = X["a"] + 0.5 * X["b"] + 0.2 * X["c"] + X["a"] * X["d"] + rng.normal(size=5000)
    X["zip"] = rng.integers(0, 1000, 5000).astype(str)
    columns = make_column_transformer(
        (TargetEncoder(), ["zip"]), remainder="passthrough"
    )
    model = make_pipeline(columns, HistGradientBoostingRegressor()).fit(X, y)
    ranking = ale_decomposition(model, X).importances
    assert ranking["importance"].nlargest(3).index.tolist() == ["a", "b", "c"]
    assert ranking.index[:3].tolist() == ["a", "d", "b"]


def test_a_pair_of_random_codes_does_not_win():
    X, rng = normals(5000, "abcd")
    y = X["a"] + X["b"] + 0.4 * X["c"] * X["d"] + rng.normal(size=5000)
    for name in "uv":
        X[name] = pd.Categorical(rng.integers(0, 50, 5000))
    model = LGBMRegressor(verbose=-1).fit(X, y)
    assert ale_decomposition(model, X, pairs=2).interactions.index[0] == ("c", "d")


def test_a_heavy_tail_is_not_one_straight_line():
    X, _ = normals(5000, "xz")
    X["x"] = np.exp(1.5 * X["x"])
    result = ale_decomposition(lambda X: 1 / X["x"] + X["z"], X)
    assert_allclose(result.effects["x"].importance, np.std(1 / X["x"]), rtol=0.02)
    assert result.r2 > 0.99


def test_a_deep_forest_has_the_same_effect_on_its_training_rows():
    X, rng = normals(3000, "abc")
    y = X @ [1, 0.5, 0.2] + 2 * rng.normal(size=3000)
    forest = RandomForestRegressor(30, random_state=0).fit(X, y)
    new = ale(forest, normals(30_000, "abc", seed=1)[0], "b").importance
    assert_allclose(ale(forest, X, "b").importance, new, atol=0.05)


def test_a_group_with_only_the_end_levels_has_its_own_effect():
    size = pd.Categorical([*range(5)] * 40 + [0, 4] * 20, ordered=True)
    X = pd.DataFrame({"size": size, "group": ["A"] * 200 + ["B"] * 40})

    def model(X):
        return X["size"].astype(int) * np.where(X["group"] == "B", -1, 1)

    effect = ale(model, X, "size", by="group").groups["B"].average[0]
    assert_allclose(effect[-1] - effect[0], -4)


@pytest.mark.parametrize("n_rows", [200, 2000])
@pytest.mark.parametrize("tie", [lambda u: u, lambda u: 3 * u * (1 - u)])
def test_a_model_that_is_wild_off_the_data_does_not_leak_in(n_rows, tie):
    def model(X):
        off = np.maximum(abs(X[:, 1] - tie(X[:, 0])) - 0.25, 0)
        return X[:, 0] * (1 + X[:, 2]) + 20 * off * (1 + X[:, 0])

    errors = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        u, (near, slope) = rng.random(n_rows), rng.normal(size=(2, n_rows))
        result = ale(model, np.column_stack([u, tie(u) + 0.03 * near, slope]), 0)
        errors.append(np.var(result.average[0] - result.grid_values[0]))
    # Slopes with a variance of one give a curve a variance of 1 / (6 n).
    assert np.mean(errors) < 3 / (6 * n_rows)


def test_boosting_is_closer_to_its_population_curve():
    X = correlated(1000, 3)
    y = product(X) + np.random.default_rng(0).normal(size=1000)
    model, fresh = (
        HistGradientBoostingRegressor(max_iter=50).fit(X, y),
        correlated(100_000, 3, seed=9),
    )
    truth = ale_decomposition(model, fresh, rule="aleplot").transform(X)
    errors = [
        [
            np.std(ale_decomposition(model, rows, rule=rule).transform(X) - truth)
            for rule in ("steady", "aleplot")
        ]
        for rows in (correlated(1000, 3, seed) for seed in range(1, 5))
    ]
    assert np.divide(*np.mean(errors, axis=0)) < 0.75


@pytest.mark.parametrize(
    ("features", "n_stops", "budget"), [(0, 2, 50_000), ((0, 1), 4, 200_000)]
)
@pytest.mark.parametrize("n_rows", [300, 20_000])
def test_borrowing_stays_within_its_budget(features, n_stops, budget, n_rows):
    model = Counting(lambda X: np.sin(9 * X[:, 0] * X[:, 1] * X[:, 2]))
    ale(model, correlated(n_rows), features, grid_resolution=120)
    assert n_stops * n_rows < sum(model.sizes) <= n_stops * n_rows + budget


@pytest.mark.parametrize("features", [0, (0, 1)])
def test_a_precise_effect_borrows_nothing(features):
    X, model = correlated(2000), Counting(lambda X: np.sin(X[:, 0]) + X[:, 1])
    ale(model, X, features)
    assert sum(model.sizes) <= 2 * np.size(features) * len(X) + 100


@pytest.mark.parametrize("rule", ["steady", "aleplot"])
@pytest.mark.parametrize("error", [ValueError, RuntimeError])
def test_a_model_that_refuses_far_rows_has_a_curve_and_no_total(rule, error):
    u, slope = np.random.default_rng(0).random((2, 400))
    X = np.column_stack([u, u, slope])

    def model(X):
        if abs(X[:, 0] - X[:, 1]).max() > 0.05:
            raise error("impossible row")
        return np.floor(50 * X[:, 0] * X[:, 2])

    with pytest.warns(UserWarning, match="impossible row"):
        found, published = (
            ale_decomposition(model, X, [2, 0], grid_resolution=41, rule=r)
            for r in (rule, "aleplot")
        )
    assert_same(found.effects["x0"], published.effects["x0"])
    assert np.isnan(found.importances["total"]).tolist() == [False, True]
    assert "nan" in found._repr_html_() and found.plot_importances() and found.plot()


def test_a_fold_is_predicted_on_the_steps_where_it_has_no_rows():
    X = correlated(100, 2)
    model = make_pipeline(
        FunctionTransformer(np.sin), RandomForestRegressor(3, max_depth=1)
    )
    folds = cross_validate(
        model, X, X[:, 0], cv=KFold(5), return_estimator=True, return_indices=True
    )
    result = ale(folds, X, 0)
    grid = np.column_stack([result.grid_values[0]] * 2)
    for fitted, curve in zip(folds["estimator"], result.replicates[:, 0], strict=True):
        assert np.nanstd(curve - fitted.predict(grid)) < 1e-12


def test_effects_that_explain_less_than_nothing_name_the_culprit():
    X, _ = normals(500, "az")
    X["b"] = X["a"]
    with pytest.warns(UserWarning, match="less than nothing.*'a' does most harm"):
        ale_decomposition(lambda X: 5 * (X["a"] - X["b"]) + X["z"], X, ["z", "a"])


def test_pairs_raise_r2_on_the_census():
    X, y = load_adult()
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    model = HistGradientBoostingClassifier(random_state=0).fit(X, y)
    result = ale_decomposition(model, X, pairs=5, response_method="log_odds")
    margin, parts = model.decision_function(X), result.transform(X).T
    left = margin - parts[:12].sum(axis=0)
    assert result.r2 > 0.94
    assert np.var(left - parts[12:], axis=1).max() < left.var() + 0.005 * margin.var()


@pytest.mark.parametrize("seed", [0, 1])
def test_rare_amounts_on_the_census_do_not_make_a_probability_drift(seed):
    X, y = load_adult()
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    model = HistGradientBoostingClassifier(random_state=seed).fit(X, y)
    result = ale_decomposition(model, X)
    assert result.r2 > 0.78 and np.ptp(result.effects["capital_loss"].average) < 1


def test_bike_demand_grows():
    bike = load_bike()

    X = bike[["when", "holiday", "weathersit", "temp", "hum", "windspeed"]]
    model = tabular_pipeline(HistGradientBoostingRegressor(random_state=0))
    model.fit(X, bike["cnt"])
    trend = ale_decomposition(model, X, ["when"]).transform(X)[:, 0]
    years = pd.DataFrame({"trend": trend, "mean": model.predict(X)}).groupby(bike["yr"])
    assert_allclose(*years.mean().diff().iloc[1], rtol=0.25)


def test_a_given_grid_is_kept_unless_ties_swallow_it():
    X = correlated(2000)
    X[:1900, 1] = 0

    def grid(feature, **options):
        return ale(product, X, feature, **options).grid_values[0].tolist()

    assert grid(0, grid_resolution=21) == grid(0, grid_resolution=21, rule="aleplot")
    assert grid(1, custom_values={1: [-9, 0, 9]}) == [-9, 0, 9]
    assert 20 <= len(grid(1, grid_resolution=21)) <= 21


@pytest.mark.parametrize(("n_levels", "n_rows"), [(8, 1000), (13, 1000), (100, 3000)])
def test_the_band_covers_levels_that_are_tied_to_a_number(n_levels, n_rows):
    errors, covered = [], []
    for seed in range(12):
        X, rng = normals(n_rows, "zs", seed)
        X["k"] = rng.integers(0, n_levels, n_rows)
        X["z"] += X["k"]
        result = ale(
            lambda X: X["k"] * X["z"] / n_levels + np.sin(7 * X["k"]) * X["s"],
            X,
            "k",
            categorical_features="k",
            confidence_level=0.95,
        )
        truth = result.grid_values[0] ** 2 / (2 * n_levels)
        errors.append(np.std(result.average[0] - truth))
        truth -= truth.mean()
        covered.append((result.lower[0] <= truth) & (truth <= result.upper[0]))
    assert np.mean(errors) < 0.15 and np.mean(covered) > 0.88


def rough(X):
    return np.floor(3 * X["x"] + X["z"]) * X["z"] + (X["k"] % 3) * X["z"] + X["a"]


def tied_frame(n_rows=1500):
    X, rng = normals(n_rows, "xzabcdefghijklmn".replace("k", ""))
    return X.assign(k=rng.integers(0, 8, n_rows)).assign(z=lambda X: X.z + X.k)


@pytest.mark.parametrize("features", ["x", "k", ("x", "k")])
def test_the_order_of_the_columns_changes_nothing(features):
    X, options = tied_frame(), {"categorical_features": "k", "confidence_level": 0.9}
    one, other = (
        ale(rough, rows, features, **options) for rows in (X, X.iloc[:, ::-1])
    )
    assert_same(one, other, 1e-6, keys=("average", "upper", "importance", "total"))


@pytest.mark.parametrize("feature", ["x", "k"])
def test_dropping_a_few_rows_moves_a_curve_by_less_than_its_band(feature):
    X, options = tied_frame(), {"categorical_features": "k", "confidence_level": 0.95}
    whole = ale(rough, X, feature, **options)
    for seed in range(5):
        part = ale(rough, X.sample(frac=0.99, random_state=seed), feature, **options)
        assert whole.importance_lower < part.importance < whole.importance_upper


def test_a_curve_follows_a_tie_that_loosens_without_a_jump():
    x, noise = np.random.default_rng(0).random(1000), normals(1000, "n", 1)[0]["n"]
    rows = (np.c_[x, np.sin(25 * x) + s * noise] for s in np.arange(0.3, 0.9, 0.01))
    curves = np.array([ale(product, X, 0).average[0] for X in rows])
    assert abs(np.diff(curves, axis=0)).max() < 0.02 * np.ptp(curves)


@pytest.mark.parametrize("tie", [lambda x: x, lambda x: np.sin(3 * x)])
def test_rows_are_not_moved_to_where_none_could_be(tie):
    X, seen = normals(2000, "xz")[0], []
    X["z"] = tie(X["x"]) + 0.02 * X["z"]

    def model(X):
        seen.append(abs(X["z"] - tie(X["x"]))[abs(X["x"]) < 1])
        return np.floor(40 * X["x"] + 17 * X["z"])

    ale(model, X, "x")
    # The last call is for the total importance, whose steps are wider.
    assert len(seen) > 4 and np.quantile(np.concatenate(seen[:-1]), 0.99) < 0.2


@pytest.mark.parametrize(("step", "most"), [(0, 2.5), (0.1, 7)])
def test_a_smooth_model_costs_less_than_a_rough_one(step, most):
    X = correlated(1000)

    def formula(X):
        values = np.tanh(X.prod(axis=1) + X.sum(axis=1))
        return values // step if step else values

    ale_decomposition(model := Counting(formula), X)
    assert (2.5 if step else 1) < sum(model.sizes) / (2 * X.size) <= most


def test_borrowed_rows_may_be_predicted_in_parts(monkeypatch):
    X, options = tied_frame(), {"categorical_features": "k", "pairs": [("x", "k")]}
    whole = ale_decomposition(rough, X, ["x", "k"], **options)
    monkeypatch.setattr("sklearn_ale._estimate.steady.differences._HELD_VALUES", 3000)
    parts = ale_decomposition(rough, X, ["x", "k"], **options)
    for key, effect in whole.effects.items():
        assert_same(parts.effects[key], effect)


@pytest.mark.parametrize(
    ("n_levels", "n_rows", "power"),
    [(100, 3000, 1.5), (100, 50_000, 1.5), (1000, 30_000, 0)],
)
def test_rare_levels_are_moved_to_their_neighbours(n_levels, n_rows, power):
    X, rng = normals(n_rows, "z")
    chances = rng.permutation(np.arange(1.0, n_levels + 1) ** -power)
    X["k"] = rng.choice(n_levels, n_rows, p=chances / chances.sum())
    X["z"] += X["k"]
    result = ale(lambda X: X["k"] * X["z"] / n_levels, X, "k", categorical_features="k")
    assert np.std(result.average[0] - result.grid_values[0] ** 2 / (2 * n_levels)) < 0.5


def test_an_error_of_ours_is_not_blamed_on_the_model(monkeypatch):
    monkeypatch.setattr("sklearn_ale._estimate.steady.differences.predict_moves", None)
    with pytest.raises(TypeError):
        ale(rough, tied_frame(), "x")


@pytest.mark.parametrize("method", ["structure", "brute"])
def test_a_step_of_a_pipeline_may_refuse_rows_on_any_path(method, numba):
    def length(X):
        if (X["b"] < X["a"]).any():
            raise ValueError("end before start")
        return (X["b"] - X["a"]).to_frame()

    a, gap = np.random.default_rng(0).random((2, 2000))
    X = pd.DataFrame({"a": a, "b": a + 0.04 + gap / 2})
    columns = make_column_transformer((FunctionTransformer(length), ["a", "b"]))
    model = make_pipeline(columns, RandomForestRegressor(3, random_state=0)).fit(X, gap)
    with pytest.warns(UserWarning, match="end before start"):
        assert np.isnan(ale(model, X, "a", method=method).total)
