import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingRegressor
from support import Counting, additive, bike_model, interacting, mixed_frame

from sklearn_ale import accumulated_local_effects as ale
from sklearn_ale import ale_decomposition

RNG = np.random.default_rng(0)
U = np.random.default_rng(1).uniform(-1, 1, (5000, 12))


@pytest.mark.parametrize(
    ("model", "truth"),
    [
        (lambda X: X[:, 0] * X[:, 1], 1 / 3),
        (lambda X: X[:, 0] ** 2 * X[:, 1], 0.172),
        (lambda X: X[:, 0] * (1 + X[:, 1]), 2 / 3),
        (lambda X: X[:, :3].prod(axis=1), 27**-0.5),
        (lambda X: X[:, 0] * X[:, 1:11].sum(axis=1), np.sqrt(10) / 3),
    ],
)
@pytest.mark.parametrize("rule", ["steady", "aleplot"])
def test_closed_forms(model, truth, rule):
    assert_allclose(ale(model, U, 0, rule=rule).total, truth, rtol=0.05)


def test_an_interaction_within_one_step_rests_on_its_rows_alone():
    assert_allclose(
        ale(lambda X: (X[:, 0] > 0) * X[:, 1], U, 0).total, 12**-0.5, rtol=0.12
    )


def test_an_additive_model_has_its_importance_and_costs_nothing_more():
    X, model = mixed_frame(), Counting(additive)
    result = ale(model, X, "a")
    assert result.total == result.importance and len(model.sizes) <= 3


def test_levels_and_missing_values_count():
    X = pd.DataFrame({"level": RNG.choice([*"abc"], 5000), "z": U[:, 0]})
    X["x"] = np.where(U[:, 1] > 0, np.nan, U[:, 2])
    slope = X["level"].map({"a": -1, "b": 0, "c": 2})

    def model(X):
        return (X["level"].map({"a": -1, "b": 0, "c": 2}) + X["x"].isna()) * X["z"]

    ranking = ale_decomposition(model, X).importances["total"]
    assert_allclose(
        ranking[["level", "x"]], np.array([slope.std(), 0.5]) / np.sqrt(3), rtol=0.05
    )
    assert_allclose(ranking["z"], model(X).std(), rtol=0.05)


def test_a_model_that_is_wild_off_the_data_is_not_asked_there():
    X = np.column_stack([U[:, 0], U[:, 0] + 0.03 * U[:, 1], U[:, 2]])

    def model(X):
        return X[:, 0] * X[:, 2] + 100 * (abs(X[:, 0] - X[:, 1]) > 0.25)

    assert_allclose(ale(model, X, 0).total, 1 / 3, rtol=0.05)


def test_the_jitter_of_boosting_is_no_interaction():
    X = RNG.normal(size=(4000, 4))
    y = X[:, 0] * X[:, 1] + X[:, 2] + RNG.normal(size=4000)
    ranking = ale_decomposition(
        HistGradientBoostingRegressor().fit(X, y), X
    ).importances
    assert ranking.loc["x3", "heterogeneity"] < ranking.loc["x0", "heterogeneity"] / 5


def test_order_container_and_company_change_nothing(container):
    X = mixed_frame(3000, missing=True)
    together = ale_decomposition(interacting, container(X[::-1]), batch_size=700)
    for name in ("a", "colour"):
        assert_allclose(together.effects[name].total, ale(interacting, X, name).total)


def test_working_days_matter_for_bike_rentals():
    ranking = ale_decomposition(*bike_model()).importances
    assert "workingday" in ranking["total"].nlargest(4)


def test_a_slope_that_varies_by_level_is_found():
    X, slopes = U.copy(), np.array([2, -1, 0.5, 3, -2, 1, 0, -3])
    X[:, 1] = np.arange(5000) % 8
    result = ale(lambda X: X[:, 0] * slopes[X[:, 1].astype(int)], X, 0)
    assert_allclose(result.heterogeneity, slopes.std() / np.sqrt(3), rtol=0.05)


def test_regions_leave_totals_as_they_are():
    X = mixed_frame(20_000, missing=True)
    plain, regional = (ale(interacting, X, "a", by=by) for by in (None, "auto"))
    assert regional.regions
    assert_allclose(regional.total, plain.total)


@pytest.mark.parametrize(
    ("slope", "truth"),
    [
        (lambda X: X[:, 1:4].prod(axis=1), 27**-0.5),
        (lambda X: np.sign(X[:, 1] * X[:, 2]), 1),
        (lambda X: np.sign(X[:, 1] - X[:, 2]), 1),
    ],
)
def test_slopes_that_vary_with_several_features_at_once(slope, truth):
    total = ale(lambda X: X[:, 0] * slope(X), U[:, :5], 0).total
    assert_allclose(total, truth / np.sqrt(3), rtol=0.15)


@pytest.mark.parametrize("n_stores", [100, 300])
@pytest.mark.parametrize("of_others", [0, 1])
def test_a_slope_that_varies_by_hundreds_of_levels(n_stores, of_others):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(20_000, 2)), columns=["price", "z"])
    X["store"], b = rng.integers(0, n_stores, len(X)), rng.normal(size=n_stores)
    X["size"] = b[X["store"]] + rng.normal(size=n_stores)[X["store"]]

    def slope(X):
        return b[X["store"]] + of_others * X["z"]

    result = ale(lambda X: slope(X) * X["price"], X, "price")
    assert_allclose(result.total, np.sqrt(np.mean(slope(X) ** 2)), rtol=0.15)


@pytest.mark.parametrize("n_rows", [1000, 3000, 30_000])
def test_a_slope_that_only_a_rare_flag_has(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 3))
    X[:, 1] = np.arange(n_rows) % 100 == 0
    assert_allclose(ale(lambda X: X[:, 0] * X[:, 1], X, 0).total, 0.1, rtol=0.15)


def test_a_slope_that_is_a_sum_of_thirty_features():
    X = np.random.default_rng(0).normal(size=(5000, 31))
    total = ale(lambda X: X[:, 0] * X[:, 1:].sum(axis=1), X, 0).total
    assert_allclose(total, np.sqrt(30), rtol=0.15)


def test_a_small_output_keeps_its_total_beside_larger_ones():
    X, slopes = U[:, :6].copy(), np.random.default_rng(0).normal(size=150)
    X[:, 5] = np.arange(len(X)) % 150

    def model(X):
        return X[:, [0]] * np.c_[5 * X[:, 1:5], slopes[X[:, 5].astype(int)]]

    assert_allclose(ale(model, X, 0).total[4], slopes.std() / np.sqrt(3), rtol=0.15)
