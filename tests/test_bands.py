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
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_validate
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import additive, correlated, encoded, interacting, mixed_frame
from xgboost import XGBRegressor

from sklearn_ale import ALEDisplay, ale_decomposition
from sklearn_ale import accumulated_local_effects as ale

Z_95 = 1.959963984540054


def test_the_band_of_a_linear_model_is_the_error_of_the_mean():
    X = correlated()
    result = ale(lambda X: 3 * X[:, 0], X, 0, confidence_level=0.95)
    assert (result.band, result.confidence_level) == ("rows", 0.95)
    assert_allclose(
        result.upper - result.average, Z_95 * 3 * X[:, 0].std() / np.sqrt(len(X))
    )
    assert_array_equal(result.average, ale(lambda X: 3 * X[:, 0], X, 0).average)


@pytest.mark.parametrize(
    "features",
    ["a", "colour", ("a", "skewed"), ("colour", "count"), ("flag", "colour")],
)
@pytest.mark.parametrize("center", ["mean", "midpoint", "first"])
def test_the_band_is_the_infinitesimal_jackknife(features, center, monkeypatch):
    """Nudge each row's weight, and add up the squared changes of the effect."""
    X = mixed_frame(40).assign(colour=["red", "blue", "grey", "red"] * 10)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(X))
    grids = {
        "a": [-4, -0.3, 0.1, 4],
        "skewed": [0.01, 1, 50],
        "count": [-20, 0, 20],
        "colour": ["red", "blue", "grey"],
    }
    options = {"custom_values": grids, "center": center}
    # The jackknife has no correction for small cells.
    monkeypatch.setattr(
        "sklearn_ale._effects.bands._inflation",
        lambda leverage, has_spread: 1.0 * has_spread,
    )
    result = ale(
        interacting,
        X,
        features,
        sample_weight=weights,
        confidence_level=0.95,
        **options,
    )
    assert result.counts.min() > 2
    nudged = [
        ale(
            interacting,
            X,
            features,
            sample_weight=weights * (1 + 1e-6 * unit),
            **options,
        ).average
        for unit in np.eye(len(X))
    ]
    error = np.sqrt((((np.array(nudged) - result.average) / 1e-6) ** 2).sum(axis=0))
    assert_allclose(result.upper - result.average, Z_95 * error, rtol=1e-4, atol=1e-7)


def test_bands_cover_the_truth_with_few_rows_per_interval():
    rng, hits = np.random.default_rng(0), []
    for _ in range(300):
        X = rng.random((120, 2))
        result = ale(
            lambda X: X[:, 0] * 8 * X[:, 1],
            X,
            0,
            grid_resolution=31,
            confidence_level=0.9,
        )
        truth = 4 * (result.grid_values[0] - 0.5)
        hits.append(np.mean((result.lower <= truth) & (truth <= result.upper)))
    assert 0.87 < np.mean(hits) < 0.93


def test_cells_with_one_row_do_not_claim_certainty():
    X = np.random.default_rng(0).random((50, 2))
    result = ale(
        lambda X: X[:, 0] * X[:, 1],
        X,
        0,
        grid_resolution=50,
        confidence_level=0.9,
        center="first",
    )
    assert np.all(np.diff(result.upper - result.average) > 0)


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


def test_only_the_kept_pairs_are_refitted():
    X = correlated(80)
    y = X[:, 1] * X[:, 3]
    result = ale_decomposition(
        KNeighborsRegressor().fit(X, y), X, pairs=1, y=y, n_refits=2
    )
    assert len(result.effects) == 5
    assert all(
        e.replicates.shape[1:] == e.average.shape for e in result.effects.values()
    )


def folds_of(model, X, y):
    return cross_validate(model, X, y, cv=3, return_estimator=True, return_indices=True)


def test_each_fold_is_explained_on_its_held_out_rows():
    X = mixed_frame()
    folds = folds_of(encoded(RandomForestRegressor(3, random_state=0)), X, additive(X))
    display = ALEDisplay.from_cv_results(
        folds, X, ["a", "colour", ("a", "flag")], grid_resolution=5
    )
    for result in display.ale_results[:2]:
        name = result.feature_names[0]
        for model, rows, found in zip(
            folds["estimator"], folds["indices"]["test"], result.replicates, strict=True
        ):
            expected = ale(
                model, X.iloc[rows], name, custom_values={name: result.grid_values[0]}
            )
            assert_allclose(found, expected.average, atol=1e-12)
        assert_allclose(result.upper - result.average, result.replicates.std(axis=0))
    assert "across 3 folds" in display.legend_.get_texts()[0].get_text()


def test_bad_cv_results():
    X = pd.DataFrame(correlated())
    folds = folds_of(Ridge(), X, X[0])
    with pytest.raises(ValueError, match="return_indices=True"):
        ALEDisplay.from_cv_results({"estimator": folds["estimator"]}, X)
    with pytest.raises(ValueError, match="given to cross_validate"):
        ALEDisplay.from_cv_results(folds, X.head(100))
    with pytest.raises(ValueError, match="use from_estimator"):
        ALEDisplay.from_cv_results(folds, X, confidence_level=0.9)


def test_folds_on_different_ranges_line_up():
    X = np.arange(300.0)[:, None]
    folds = cross_validate(
        LinearRegression(),
        X,
        2 * X[:, 0],
        cv=TimeSeriesSplit(3),
        return_estimator=True,
        return_indices=True,
    )
    result = ALEDisplay.from_cv_results(folds, X).ale_results[0]
    assert result.grid_values[0][0] == 75
    assert np.nanmax(abs(result.replicates - result.average)) < 1e-9
    assert np.isnan(result.upper[0, 0])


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
