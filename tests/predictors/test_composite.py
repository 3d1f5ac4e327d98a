"""Models made of models, and other readers, against brute force with the check off."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from support import assert_same, catboost, correlated, encoded, interacting, mixed_frame
from xgboost import XGBRegressor

from sklearn_ale import accumulated_local_effects as ale

X = correlated(200)
Y = X[:, 0] * X[:, 1] + X[:, 2]
TWO, THREE = Y > 0, np.digitize(Y, [-0.3, 0.6])
TREES = ensemble.HistGradientBoostingRegressor(max_iter=4)
VOTES = ensemble.HistGradientBoostingClassifier(max_iter=4)
CLASSIFIERS = [("trees", VOTES), ("linear", LogisticRegression())]
SMALL = {"iterations": 9, "depth": 3}


@pytest.fixture(autouse=True)
def unchecked(monkeypatch, numba):
    monkeypatch.setattr("sklearn_ale._predictors.choose.verify", lambda *_: None)


def assert_paths_agree(model, X, features, path, atol=1e-9, **options):
    for own in features:
        fast, brute = (
            ale(model, X, own, method=m, grid_resolution=9, **options)
            for m in ("structure", "brute")
        )
        assert fast.predictor == path
        assert_same(fast, brute, atol)


@pytest.mark.parametrize(
    ("model", "y", "path"),
    [
        (
            TransformedTargetRegressor(TREES, func=np.arcsinh, inverse_func=np.sinh),
            Y,
            "members(trees)",
        ),
        (
            TransformedTargetRegressor(Ridge(), transformer=StandardScaler()),
            X[:, :2] * 3,
            "members(linear)",
        ),
        (CalibratedClassifierCV(VOTES, cv=2), TWO, "members(trees)"),
        (
            CalibratedClassifierCV(
                ensemble.RandomForestClassifier(3, min_samples_leaf=7), cv=2
            ),
            THREE,
            "members(trees)",
        ),
        (
            CalibratedClassifierCV(VOTES, cv=2, method="isotonic"),
            THREE,
            "members(trees)",
        ),
        (CalibratedClassifierCV(LinearSVC(), cv=2), TWO, "members(linear)"),
        (FixedThresholdClassifier(VOTES), TWO, "members(trees)"),
        (TunedThresholdClassifierCV(VOTES, cv=2), TWO, "members(trees)"),
        (
            ensemble.VotingRegressor(
                [("a", TREES), ("b", "drop"), ("c", KNeighborsRegressor())],
                weights=[1, 5, 2],
            ),
            Y,
            "members(trees, brute)",
        ),
        (
            ensemble.VotingClassifier(CLASSIFIERS, voting="soft"),
            THREE,
            "members(trees, linear)",
        ),
        (
            ensemble.StackingRegressor([("a", TREES), ("b", Ridge())], cv=2),
            Y,
            "members(trees, linear)",
        ),
        (ensemble.StackingClassifier(CLASSIFIERS, cv=2), TWO, "members(trees, linear)"),
        (
            ensemble.StackingClassifier(CLASSIFIERS, cv=2),
            THREE,
            "members(trees, linear)",
        ),
        (MultiOutputRegressor(TREES), X[:, :2] * X[:, 2:], "members(trees)"),
        (OneVsRestClassifier(VOTES), THREE, "members(trees)"),
        (OneVsRestClassifier(VOTES), X[:, :3] > 0, "members(trees)"),
        (RFE(Ridge(), n_features_to_select=3), Y, "members(pipeline+linear)"),
        (
            ensemble.BaggingRegressor(Ridge(), 3, max_features=3),
            Y,
            "members(pipeline+linear)",
        ),
        (
            ensemble.BaggingRegressor(max_features=3, bootstrap_features=True),
            Y,
            "trees",
        ),
        (ensemble.BaggingClassifier(max_features=2), THREE, "trees"),
        (SGDClassifier(loss="log_loss"), THREE, "linear"),
        (SGDClassifier(loss="modified_huber"), THREE, "linear"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_wrappers_and_ensembles(model, y, path):
    assert_paths_agree(model.fit(X, y), X, [0, (0, 1)], path)


@pytest.mark.parametrize("is_inside", [False, True])
def test_a_pipeline_inside_or_around_on_the_log_scale(is_inside):
    frame = mixed_frame(missing=True)
    log = {"func": np.log, "inverse_func": np.exp}
    model = (
        TransformedTargetRegressor(encoded(TREES), **log)
        if is_inside
        else encoded(TransformedTargetRegressor(TREES, **log))
    )
    model.fit(frame, np.exp(interacting(frame) / 9))
    features = ["a", "colour", ("a", "colour")]
    assert_paths_agree(
        model, frame, features, "members(pipeline+trees)", response_method="log"
    )


@pytest.mark.parametrize(
    ("kind", "options", "y"),
    [
        ("Regressor", {}, Y),
        ("Regressor", {"loss_function": "Poisson", "nan_mode": "Max"}, THREE),
        ("Regressor", {"loss_function": "MultiRMSE"}, X[:, :2]),
        ("Classifier", {}, TWO),
        ("Classifier", {}, THREE),
    ],
)
def test_catboost(kind, options, y):
    model = catboost(kind, **SMALL, **options)
    gappy = np.where(correlated(200, seed=1) > 1.2, np.nan, X.round(1))
    assert_paths_agree(model.fit(gappy, y), gappy, [0, (0, 1)], "trees")


def test_catboost_with_an_unused_feature_a_scale_and_fewer_trees():
    padded = np.column_stack([np.ones(len(X)), X])
    model = catboost("Regressor", **SMALL).fit(padded, Y)
    model.shrink(3)
    model.set_scale_and_bias(2.5, [7.0])
    assert_paths_agree(model, padded, [1, (1, 2)], "trees")


@pytest.mark.parametrize(
    "options", [{"grow_policy": "Depthwise"}, {"cat_features": ["c"]}]
)
def test_catboost_of_other_kinds_is_not_read(options):
    frame = pd.DataFrame({"x": X[:, 0], "c": THREE})
    model = catboost("Regressor", **SMALL, **options).fit(frame, Y)
    with pytest.raises(ValueError, match="only with numbers and symmetric trees"):
        ale(model, frame, "x", method="structure")


@pytest.mark.parametrize("levels", [["b", "a", "c"], ["Köln", "Zürich", "東京"]])
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_xgboost_with_any_categories(levels, library):
    frame = pd.DataFrame({"x": X[:, 0], "c": pd.Categorical.from_codes(THREE, levels)})
    if library == "polars":
        frame = pl.from_pandas(frame).with_columns(
            pl.col("c").cast(pl.String).cast(pl.Enum(levels))
        )
    model = XGBRegressor(n_estimators=5, enable_categorical=True).fit(
        frame, Y * X[:, 0]
    )
    assert_paths_agree(model, frame, ["x", "c"], "trees", 2e-5, rule="aleplot")
