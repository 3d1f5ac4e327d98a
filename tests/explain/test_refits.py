from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import correlated, encoded, interacting, mixed_frame
from xgboost import XGBRegressor

from sklearn_ale import accumulated_local_effects as ale
from sklearn_ale import ale_decomposition

Z_95 = 1.959963984540054


def test_refits_of_a_linear_model_match_its_standard_error():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    y = 2 * X[:, 0] + rng.normal(size=400)
    model = LinearRegression().fit(X, y)
    result = ale(model, X, 0, y=y, n_refits=200, random_state=0, grid_resolution=2)
    assert result.replicates.shape == (200, 1, 2) and result.band == "refits"
    slope_error = (result.upper - result.lower) / (
        2 * Z_95 * abs(result.grid_values[0] - X[:, 0].mean())
    )
    assert_allclose(slope_error, 1 / np.sqrt(400), rtol=0.2)
    assert_array_equal(result.average, ale(model, X, 0, grid_resolution=2).average)


def test_refits_repeat_whatever_the_workers():
    X = mixed_frame(100)
    y = interacting(X)
    model = encoded(RandomForestRegressor(2)).fit(X, y)
    one, two, other = (
        ale(model, X, "a", y=y, n_refits=4, random_state=seed, n_jobs=n_jobs, by="flag")
        for seed, n_jobs in [(0, 1), (0, 2), (1, 1)]
    )
    assert_array_equal(one.replicates, two.replicates)
    assert_array_equal(one.groups[True].upper, two.groups[True].upper)
    assert not np.allclose(one.replicates, other.replicates)


@pytest.mark.parametrize(
    "final", [LogisticRegression(), CalibratedClassifierCV(LogisticRegression(), cv=2)]
)
def test_refits_survive_a_rare_class_and_a_rare_level(final):
    X = mixed_frame(80)
    X.loc[0, "colour"] = "rare"
    y = np.where(np.arange(80) < 2, 2, X["a"] > 0)
    model = encoded(final, handle_unknown="error").fit(X, y)
    result = ale(model, X, "a", y=y, n_refits=12, random_state=0)
    assert (
        result.replicates.shape[:2] == (12, 3) and np.isfinite(result.replicates).all()
    )


class WeightedSlope(RegressorMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.slope_ = np.average(y, weights=sample_weight)
        return self

    def predict(self, X):
        return self.slope_ * X[:, 0]


class UnweightedSlope(WeightedSlope):
    def fit(self, X, y):
        return super().fit(X, y)


@pytest.mark.parametrize(
    "model",
    [
        WeightedSlope(),
        UnweightedSlope(),
        make_pipeline("passthrough", WeightedSlope()),
        GridSearchCV(make_pipeline(WeightedSlope()), {}, cv=2),
    ],
)
def test_weights_reach_the_refits(model):
    X, y = np.tile([[0.0], [1.0]], (30, 1)), np.tile([0.0, 0.0, 1.0], 20)
    result = ale(
        model.fit(X, y), X, 0, y=y, n_refits=3, sample_weight=1e-9 + y, center="first"
    )
    assert_allclose(result.replicates[..., 1], 1, atol=1e-6)


def test_weights_follow_metadata_routing():
    X = correlated()
    with config_context(enable_metadata_routing=True):
        steps = (
            StandardScaler().set_fit_request(sample_weight=False),
            Ridge().set_fit_request(sample_weight=True),
        )
        model = make_pipeline(*steps).fit(X, X[:, 0])
        assert (
            len(
                ale(
                    model, X, 0, y=X[:, 0], n_refits=2, sample_weight=X[:, 1] ** 2
                ).replicates
            )
            == 2
        )


def test_a_frozen_model_cannot_give_a_refit_band():
    X = correlated()
    frozen = FrozenEstimator(Ridge().fit(X, X[:, 0]))
    for model in (frozen, make_pipeline(frozen)):
        with pytest.raises(ValueError, match="can be refitted"):
            ale(model, X, 0, y=X[:, 0], n_refits=2)


class CountingProduct(RegressorMixin, BaseEstimator):
    """Every fitted copy adds a list of the sizes of its predictions to `calls`."""

    calls: ClassVar = []

    def fit(self, X, y):
        self.sizes_ = []
        self.calls.append(self.sizes_)
        return self

    def predict(self, X):
        self.sizes_.append(len(X))
        return X[:, 1] * X[:, 3]


def test_only_the_kept_pairs_are_refitted():
    X = correlated(80)
    y = X[:, 1] * X[:, 3]
    model, costs = CountingProduct().fit(X, y), []
    for pairs in (1, [(1, 3)], "all"):
        result = ale_decomposition(model, X, pairs=pairs, y=y, n_refits=2)
        costs.append(sum(model.calls[-1]))
        assert len(result.effects) == (10 if pairs == "all" else 5)
        assert all(
            e.replicates.shape[1:] == e.average.shape for e in result.effects.values()
        )
    assert costs[0] == costs[1] < costs[2]


def test_refits_keep_the_choice_of_a_search():
    X = correlated()
    y = X[:, 0] + 2 * correlated(seed=1)[:, 0]
    search = GridSearchCV(
        RandomForestRegressor(2, random_state=0), {"max_depth": [1, None]}
    ).fit(X, y)
    found, expected = (
        ale(m, X, 1, y=y, n_refits=3, random_state=0)
        for m in (search, search.best_estimator_)
    )
    assert_array_equal(found.replicates, expected.replicates)


@pytest.mark.filterwarnings("ignore:.*eval_set")
@pytest.mark.parametrize("library", ["lightgbm", "catboost", "xgboost"])
def test_refits_keep_what_a_booster_was_told_in_fit(library):
    X = pd.DataFrame({"hour": np.arange(1200) % 12})
    y = X["hour"] % 2.0
    if library == "lightgbm":
        model = LGBMRegressor(
            n_estimators=3,
            num_leaves=2,
            learning_rate=1,
            min_data_per_group=5,
            verbose=-1,
        )
        model.fit(X, y, categorical_feature=["hour"])
    elif library == "catboost":
        model = CatBoostRegressor(
            9, 1, 4, one_hot_max_size=12, verbose=0, allow_writing_files=False
        )
        model.fit(X, y, cat_features=["hour"])
    else:
        model = XGBRegressor(early_stopping_rounds=2).fit(
            X, y, eval_set=[(X, y)], verbose=False
        )
    result = ale(model, X, "hour", y=y, n_refits=2, random_state=0)
    assert abs(result.replicates - result.average).max() < 0.2 < result.importance
