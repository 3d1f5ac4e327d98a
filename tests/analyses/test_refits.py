from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from support import catboost, correlated, encoded, interacting, mixed_frame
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
    assert_allclose(one.groups[True].upper, two.groups[True].upper, rtol=1e-12)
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


@pytest.mark.parametrize(
    ("model", "keyword"),
    [
        (WeightedSlope(), "sample_weight"),
        (make_pipeline("passthrough", WeightedSlope()), "weightedslope__sample_weight"),
        (
            GridSearchCV(make_pipeline(WeightedSlope()), {}, cv=2),
            "weightedslope__sample_weight",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:The scoring")
def test_weights_reach_the_refits_if_the_model_had_them(model, keyword):
    X, y = np.tile([[0.0], [1.0]], (300, 1)), np.tile([0.0, 0.0, 1.0], 200)
    weights = 1e-9 + y

    def slopes(**options):
        return ale(model, X, 0, y=y, n_refits=3, center="first", **options).replicates[
            ..., 1
        ]

    model.fit(X, y, **{keyword: weights})
    assert_allclose(slopes(sample_weight=weights), 1, atol=1e-6)
    assert_allclose(slopes(fit_params={keyword: pd.Series(weights)}), 1, atol=1e-6)
    with pytest.raises(ValueError, match=r"not this model.*fit_params"):
        slopes()
    model.fit(X, y)
    assert_allclose(slopes(sample_weight=weights), 1 / 3, atol=0.1)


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
        model = catboost("Regressor", 9, 1, 4, one_hot_max_size=12)
        model.fit(X, y, cat_features=["hour"])
    else:
        model = XGBRegressor(early_stopping_rounds=2).fit(
            X, y, eval_set=[(X, y)], verbose=False
        )
    result = ale(model, X, "hour", y=y, n_refits=2, random_state=0)
    assert abs(result.replicates - result.average).max() < 0.2 < result.importance


def noisy(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["x", "weak", "noise"])
    return X, X["x"] + 0.3 * X["weak"] + rng.normal(size=n_rows)


def width(model, X, feature="x", n_refits=30, **options):
    result = ale(
        model,
        X,
        feature,
        n_refits=n_refits,
        random_state=0,
        grid_resolution=9,
        **options,
    )
    return result.replicates[..., 1:-1].std(axis=0).mean()


@pytest.mark.parametrize("model", [LinearRegression(), RandomForestRegressor(10)])
def test_other_rows_than_the_training_rows_need_train(model):
    train, (X, y) = noisy(300), noisy(1000, seed=1)
    model.fit(*train)
    with pytest.raises(ValueError, match=r"not this model.*train=\(X, y\)"):
        width(model, X, y=y)
    assert_allclose(
        width(model, X, train=train), width(model, train[0], y=train[1]), rtol=0.3
    )


def test_an_offset_is_resampled_with_its_rows():
    X, y = noisy(500)
    offset = 5 * X["x"].to_numpy()
    model = XGBRegressor(n_estimators=10, max_depth=2).fit(
        X, y + offset, base_margin=offset
    )
    with pytest.raises(ValueError, match="base_margin"):
        width(model, X, y=y + offset)
    result = ale(
        model, X, "x", y=y + offset, n_refits=10, fit_params={"base_margin": offset}
    )
    assert np.mean(abs(result.replicates - result.average)) < 0.2


def test_a_column_that_the_fit_never_saw_stays_out_of_the_refits():
    X, y = noisy(300)
    columns = make_column_transformer(
        (StandardScaler(), ["x"]), remainder="passthrough"
    )
    model = make_pipeline(columns, LinearRegression()).fit(X, y)
    assert_allclose(width(model, X.assign(y=y), y=y), width(model, X, y=y))


@pytest.mark.parametrize(
    "kind", [HistGradientBoostingRegressor, GradientBoostingRegressor]
)
def test_early_stopping_keeps_its_size(kind):
    X, y = noisy(600)
    size = "max_iter" if kind is HistGradientBoostingRegressor else "n_estimators"
    stops = {"early_stopping": True} if size == "max_iter" else {}
    model = kind(n_iter_no_change=5, random_state=0, **{size: 500}, **stops).fit(X, y)
    fixed = kind(
        random_state=0, **{size: getattr(model, "n_iter_", None) or model.n_estimators_}
    )
    widths = (width(own, X, y=y, n_refits=12) for own in (model, fixed.fit(X, y)))
    assert_allclose(*widths, rtol=0.3)


class RefusingCopies(RidgeCV):
    def fit(self, X, y):
        assert len(np.unique(X, axis=0)) == len(X)
        return super().fit(X, y)


@pytest.mark.parametrize("wrap", [make_pipeline, TransformedTargetRegressor])
def test_a_model_that_splits_its_rows_gets_no_copies_and_the_same_spread(wrap):
    X, y = noisy(400)
    halves, plain = (wrap(own).fit(X, y) for own in (RefusingCopies(), Ridge()))
    assert_allclose(
        *(width(m, X, y=y, n_refits=80) for m in (halves, plain)), rtol=0.25
    )


def test_target_encoding_does_not_make_random_levels_significant():
    X, y = noisy(3000)
    X["code"] = np.random.default_rng(1).integers(0, 500, 3000)
    columns = make_column_transformer(
        (TargetEncoder(), ["code"]), remainder="passthrough"
    )
    model = make_pipeline(columns, HistGradientBoostingRegressor(max_iter=20)).fit(X, y)
    result = ale(model, X, "code", y=y, n_refits=20, random_state=0)
    assert np.mean(result.lower * result.upper > 0) <= 0.05


@pytest.mark.filterwarnings("ignore:.*eval_set")
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("library", ["lightgbm", "catboost", "xgboost"])
def test_early_stopping_in_a_boosters_constructor(library, routing):
    (X, y), held_out = noisy(400), noisy(200, seed=1)
    X["c"] = held_out[0]["c"] = pd.Series(np.arange(400) % 3, dtype="category")
    model, told = {
        "lightgbm": lambda: (
            LGBMRegressor(early_stopping_round=3, verbose=-1).set_params(
                n_estimators=900
            ),
            {},
        ),
        "catboost": lambda: (
            catboost(
                "Regressor", 60, 0.5, 2, cat_features=["c"], early_stopping_rounds=3
            ),
            {},
        ),
        "xgboost": lambda: (
            XGBRegressor(early_stopping_rounds=3, enable_categorical=True),
            {"verbose": False},
        ),
    }[library]()
    model.fit(X, y, eval_set=[held_out], **told)
    before = model.get_params()
    with config_context(enable_metadata_routing=routing):
        assert 0.02 < width(make_pipeline(model), X, y=y, n_refits=4) < 0.3
    assert repr(model.get_params()) == repr(before)


def test_clusters_are_drawn_whole():
    X, y = noisy(150)
    repeated = X.loc[X.index.repeat(9)].assign(id=lambda X: X.index), y.repeat(9)
    model = LinearRegression().fit(X, y)
    found = width(model, repeated[0], y=repeated[1], clusters="id", n_refits=60)
    assert_allclose(found, width(model, X, y=y, n_refits=60), rtol=0.01)


def test_p_values_and_intervals_tell_noise_from_effects():
    X, y = noisy(1000)
    X.loc[::5, "x"] = np.nan
    model = make_pipeline(SimpleImputer(add_indicator=True), LinearRegression()).fit(
        X, y
    )
    result = ale_decomposition(
        model, X, pairs=1, y=y, n_refits=60, random_state=0, by=X["weak"] > 0
    )
    ranking, x = result.importances, result.effects["x"]
    assert ranking["p_value"].lt(0.05).tolist() == [True, True, False]
    assert_allclose(
        ranking.loc["weak", "importance_upper"] - ranking.loc["weak", "importance"],
        Z_95 * 1.1 / np.sqrt(1000),
        rtol=0.3,
    )
    assert (
        ranking.loc["noise", "importance_lower"] == 0
        and "60 refits" in ranking.attrs["band"]
    )
    assert result.interactions["p_value"].tolist() == [1]
    assert (
        x.missing_lower < x.missing < x.missing_upper
        and x.groups[True].band == "refits"
    )
