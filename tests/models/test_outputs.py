"""What is asked of each kind of model, and on which scale."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xgboost
from numpy.testing import assert_allclose
from scipy.special import expit, logit, softmax
from sklearn.cluster import KMeans
from sklearn.ensemble import (
    HistGradientBoostingRegressor,
    IsolationForest,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.mixture import GaussianMixture
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import LocalOutlierFactor
from support import assert_same, correlated

from sklearn_ale import ALEDisplay, ale_decomposition
from sklearn_ale import accumulated_local_effects as ale

Z = correlated()
X = pd.DataFrame(
    {
        "x": Z[:, 0],
        "c": pd.Categorical(np.array([*"abc"])[np.digitize(Z[:, 1], [-0.5, 0.5])]),
    }
)
SIGNAL = Z[:, 0] + (X["c"] == "b") + Z[:, 2]
TARGETS = {
    "counts": np.exp(SIGNAL / 2).round(),
    "two": 1 * (SIGNAL > 0),
    "three": np.digitize(SIGNAL, [-1, 1]),
}


def xgb_booster(objective, target):
    settings = {"objective": objective} | (
        {"num_class": 3} if target == "three" else {}
    )
    booster = xgboost.train(
        settings, xgboost.DMatrix(X, TARGETS[target], enable_categorical=True), 4
    )
    booster.best_iteration = 1  # which its own predict ignores
    return booster, lambda X: booster.predict(
        xgboost.DMatrix(X, enable_categorical=True), output_margin=True
    )


def lgb_booster(objective, target):
    settings = {
        "objective": objective,
        "verbose": -1,
        "num_class": 3 if target == "three" else 1,
    }
    booster = lightgbm.train(settings, lightgbm.Dataset(X, TARGETS[target]), 4)
    return booster, lambda X: booster.predict(X, raw_score=True)


@pytest.mark.parametrize(
    ("train", "objective", "target", "link", "scale"),
    [
        (xgb_booster, "reg:squarederror", "counts", np.asarray, "predict"),
        (xgb_booster, "count:poisson", "counts", np.exp, "log"),
        (xgb_booster, "binary:logistic", "two", expit, "log_odds"),
        (xgb_booster, "binary:logitraw", "two", expit, "log_odds"),
        (
            xgb_booster,
            "multi:softmax",
            "three",
            lambda m: softmax(m, 1),
            "decision_function",
        ),
        (lgb_booster, "poisson", "counts", np.exp, "log"),
        (lgb_booster, "binary", "two", expit, "log_odds"),
        (
            lgb_booster,
            "multiclass",
            "three",
            lambda m: softmax(m, 1),
            "decision_function",
        ),
    ],
)
@pytest.mark.parametrize("method", ["brute", "structure"])
def test_native_boosters(train, objective, target, link, scale, method, numba):
    booster, margin = train(objective, target)
    for own, truth in (("auto", lambda X: link(margin(X))), (scale, margin)):
        for name in X:
            found = ale(
                booster, X, name, response_method=own, method=method, rule="aleplot"
            )
            assert_same(found, ale(truth, X, name, rule="aleplot"), 2e-5)
    assert (found.classes is None) == (target == "counts")


@pytest.mark.parametrize("method", ["brute", "structure"])
def test_raw_logits_are_not_passed_off_as_probabilities(method, numba):
    model = xgboost.XGBClassifier(objective="binary:logitraw", n_estimators=4).fit(
        Z, TARGETS["two"]
    )
    for scale, link in (("auto", expit), ("log_odds", np.asarray)):
        expected = ale(
            lambda Z, f=link: f(model.predict(Z, output_margin=True)),
            Z,
            0,
            rule="aleplot",
        )
        assert_same(
            ale(model, Z, 0, response_method=scale, method=method, rule="aleplot"),
            expected,
            2e-5,
        )


@pytest.mark.parametrize(
    "model",
    [
        PoissonRegressor(),
        HistGradientBoostingRegressor(loss="poisson", max_iter=5),
        RandomForestRegressor(3),
    ],
)
def test_the_log_scale_on_fast_paths(model, numba):
    model.fit(Z, TARGETS["counts"] + 1)
    found = ale(model, Z, 0, response_method="log", method="structure")
    assert_same(found, ale(lambda Z: np.log(model.predict(Z)), Z, 0))


@pytest.mark.parametrize(
    ("scale", "words"), [("log", "not a positive"), ("log_odds", "not a probab")]
)
def test_a_scale_that_does_not_fit_the_predictions_is_refused(scale, words):
    with pytest.raises(ValueError, match=f"'x0' at .* {words}"):
        ale(lambda Z: Z[:, 0], Z, 0, response_method=scale)


@pytest.mark.parametrize("n_labels", [2, 3])
def test_each_of_several_labels_has_its_own_log_odds(n_labels):
    model = OneVsRestClassifier(LogisticRegression()).fit(Z, Z[:, :n_labels] > 0)
    result = ale(model, Z, 0, response_method="log_odds")
    slopes = np.array([own.coef_[0, :1] for own in model.estimators_])
    assert_allclose(result.average, slopes * (result.grid_values[0] - Z[:, 0].mean()))


def test_a_function_has_log_odds_and_keeps_its_outputs_names():
    def model(Z):
        return pd.DataFrame({"up": expit(Z[:, 0]), "down": expit(-2 * Z[:, 0])})

    display = ALEDisplay.from_estimator(
        model, Z, [0], response_method="log_odds", target="down"
    )
    (result,) = display.ale_results
    assert result.outputs == ["up", "down"]
    assert_allclose(
        result.average, [[1], [-2]] * (result.grid_values[0] - Z[:, 0].mean())
    )
    assert "log-odds of down" in display.axes_[0, 0].get_ylabel().replace("\n", " ")


def test_a_formula_tells_which_columns_are_used_and_which_are_levels():
    frame = X.assign(code=X["c"].cat.codes, y=TARGETS["two"])
    fitted = smf.logit("y ~ x + C(code)", frame).fit(disp=0)
    result = ale_decomposition(fitted, frame, response_method="log_odds")
    assert (
        list(result.skipped) == ["c", "y"] and result.effects["code"].is_categorical[0]
    )
    assert_allclose(result.predict(frame), logit(fitted.predict(frame)))


def test_any_object_with_predict_will_do():
    class Rule:
        def predict(self, Z):
            return Z[:, 0] ** 2

    assert_same(ale(Rule(), Z, 0), ale(Rule().predict, Z, 0))


@pytest.mark.parametrize(
    "model", [IsolationForest(n_estimators=5), LocalOutlierFactor(novelty=True)]
)
def test_an_outlier_detector_is_explained_on_its_score(model):
    display = ALEDisplay.from_estimator(model.fit(Z), Z, [0])
    assert_same(display.ale_results[0], ale(model.score_samples, Z, 0))
    assert "outlier score" in display.axes_[0, 0].get_ylabel()


@pytest.mark.parametrize(
    "model", [KMeans(2), GaussianMixture(2), RandomForestClassifier(2)]
)
def test_the_advice_in_a_refusal_works(model):
    with pytest.raises(ValueError, match="such as") as refusal:
        ale(model.fit(Z, Z[:, :2] > 0), Z, 0)
    advice = str(refusal.value).split("`")[-2]
    function = eval(advice, {"np": np, "model": model, "estimator": model})
    assert len(ale(function, Z, 0).average) == 2
