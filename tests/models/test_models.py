"""Models as users have them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import (
    BaggingRegressor,
    GradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    StackingRegressor,
    VotingRegressor,
)
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    OneHotEncoder,
    OrdinalEncoder,
    TargetEncoder,
)
from sklearn.svm import SVC, LinearSVC
from support import assert_same, catboost, correlated

from sklearn_ale import accumulated_local_effects as ale
from sklearn_ale import ale_decomposition

X = correlated()
BINARY = np.where(X[:, 0] + X[:, 1] + correlated(seed=1)[:, 0] > 0, "yes", "no")
THREE = np.digitize(X[:, 0] + correlated(seed=1)[:, 0], [-0.5, 0.5])
CODED = pd.DataFrame({"x": X[:, 0], "code": 10 * np.digitize(X[:, 1], [-1, 0, 1])})
TARGET = CODED["x"] + (CODED["code"] == 10)


@pytest.mark.parametrize(
    ("model", "y", "scale"),
    [
        (Ridge(), X[:, 0], "predict"),
        (Ridge(), X[:, :1], "predict"),
        (Ridge(), X[:, :2], "predict"),
        (LogisticRegression(), BINARY, "predict_proba"),
        (LogisticRegression(), THREE, "predict_proba"),
        (LinearSVC(), BINARY, "decision_function"),
        (LinearSVC(), THREE, "decision_function"),
    ],
)
@pytest.mark.parametrize("features", [[0], [0, 1]])
def test_shapes_follow_partial_dependence(model, y, scale, features):
    model.fit(X, y)
    result = ale(model, X, features, grid_resolution=3)
    assert result.response_method == scale
    assert (
        result.average.shape
        == partial_dependence(model, X, features, grid_resolution=3).average.shape
    )


def test_a_binary_classifier_is_explained_by_its_second_class():
    model = LogisticRegression().fit(X, BINARY)
    result = ale(model, X, 0)
    assert result.outputs == ["yes"]
    assert_same(result, ale(lambda X: model.predict_proba(X)[:, 1], X, 0))


@pytest.mark.parametrize("method", ["brute", "structure"])
def test_log_odds_come_from_the_margin_even_where_probabilities_saturate(method):
    model = LogisticRegression().fit(X, BINARY)
    wide = X * 100
    result = ale(model, wide, 0, response_method="log_odds", method=method)
    assert_allclose(
        result.average[0],
        model.coef_[0, 0] * (result.grid_values[0] - wide[:, 0].mean()),
    )


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (GaussianNB(), BINARY),
        (GaussianNB(), THREE),
        (LogisticRegression(), THREE),
        (GradientBoostingClassifier(loss="exponential", n_estimators=5), BINARY),
    ],
)
def test_log_odds_are_the_logit_of_each_probability(model, y):
    model.fit(X, y)
    expected = ale(lambda X: logit(model.predict_proba(X)), X, 0).average
    found = ale(model, X, 0, response_method="log_odds").average
    assert_allclose(found, expected[-len(found) :], atol=1e-8)


@pytest.mark.parametrize("method", ["brute", "structure"])
@pytest.mark.parametrize("y", [BINARY, THREE])
def test_a_certain_probability_has_no_log_odds(method, y):
    pytest.importorskip("numba")
    model = RandomForestClassifier(7, random_state=0).fit(X, y)
    with pytest.raises(ValueError, match=r"exactly 0 or 1 .* 'x0' at .*predict_proba"):
        ale(model, X, 0, response_method="log_odds", method=method)


def test_one_against_one_scores_are_named_so():
    result = ale(SVC(decision_function_shape="ovo").fit(X, THREE), X, 0)
    assert result.outputs == ["0 vs 1", "0 vs 2", "1 vs 2"]


def coded(encoder, final=None):
    columns = make_column_transformer((encoder, ["code"]), remainder="passthrough")
    return make_pipeline(columns, LinearRegression() if final is None else final)


def as_text(X):
    return X.astype(str)


@pytest.mark.parametrize(
    "model",
    [
        coded(OneHotEncoder()),
        coded(OrdinalEncoder()),
        coded(TargetEncoder(target_type="continuous")),
        coded(make_pipeline(SimpleImputer(), OneHotEncoder())),
        coded(make_pipeline(FunctionTransformer(as_text), OneHotEncoder())),
        coded(make_union(OneHotEncoder(), SimpleImputer())),
        make_pipeline(
            SimpleImputer().set_output(transform="pandas"), coded(OneHotEncoder())
        ),
        GridSearchCV(coded(OneHotEncoder(), Ridge()), {"ridge__alpha": [1, 2]}),
        TransformedTargetRegressor(
            coded(OneHotEncoder()), func=np.arcsinh, inverse_func=np.sinh
        ),
        FrozenEstimator(coded(OneHotEncoder()).fit(CODED, TARGET)),
        VotingRegressor([("a", coded(OneHotEncoder())), ("b", Ridge())]),
        StackingRegressor([("a", coded(OneHotEncoder()))]),
        HistGradientBoostingRegressor(categorical_features=["code"], max_iter=5),
        BaggingRegressor(
            HistGradientBoostingRegressor(categorical_features=[1], max_iter=3), 2
        ),
    ],
    ids=lambda model: type(model).__name__,
)
def test_integer_codes_are_categorical_if_the_model_treats_them_so(model):
    model.fit(CODED, TARGET)
    effects = ale_decomposition(model, CODED).effects
    assert [e.is_categorical for e in effects.values()] == [[False], [True]]
    assert_same(
        effects["code"],
        ale(model.predict, CODED, "code", categorical_features=["code"]),
    )


def test_a_calibrated_pipeline_works_on_raw_columns():
    model = CalibratedClassifierCV(coded(OneHotEncoder(), LinearSVC())).fit(
        CODED, BINARY
    )
    expected = ale(
        lambda X: model.predict_proba(X)[:, 1],
        CODED,
        "code",
        categorical_features=[False, True],
    )
    assert_same(ale(model, CODED, "code"), expected)


@pytest.mark.parametrize(
    "binning",
    [
        KBinsDiscretizer(2, encode="ordinal", strategy="uniform"),
        FunctionTransformer(lambda X: X // 20),
    ],
)
def test_a_binned_number_stays_numeric(binning):
    model = coded(make_pipeline(binning, OneHotEncoder())).fit(CODED, TARGET)
    assert ale(model, CODED, "code").is_categorical == [False]


def boosters():
    import lightgbm
    import xgboost

    return {
        "xgboost": lambda: (
            xgboost.XGBClassifier(
                n_estimators=5, feature_types=["q", "c"], enable_categorical=True
            ),
            {},
        ),
        "lightgbm": lambda: (
            lightgbm.LGBMClassifier(n_estimators=5, verbose=-1),
            {"categorical_feature": ["code"]},
        ),
        "catboost": lambda: (
            catboost("Classifier", 5),
            {"cat_features": ["code"]},
        ),
    }


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost"])
@pytest.mark.parametrize("y", [BINARY == "yes", THREE], ids=["binary", "multiclass"])
def test_boosting_libraries(library, y):
    model, fit_options = boosters()[library]()
    model.fit(CODED, y.astype(int), **fit_options)
    found = ale(model, CODED, "code", response_method="log_odds")
    expected = ale(
        lambda X: logit(model.predict_proba(X)),
        CODED,
        "code",
        categorical_features=["code"],
    )
    assert found.is_categorical == [True]
    assert_allclose(found.average, expected.average[-len(found.average) :], atol=1e-5)


@pytest.mark.parametrize("final", ["encoder", "native"])
def test_categories_are_found_by_name_behind_feature_engineering(final):
    def engineer(X):
        return X.assign(square=X["x"] ** 2)[["square", "kids", "code", "x"]]

    data = CODED.assign(kids=10 * (np.arange(300) % 3))
    native = HistGradientBoostingRegressor(categorical_features=["code"], max_iter=3)
    last = (
        coded(OneHotEncoder(handle_unknown="ignore")) if final == "encoder" else native
    )
    model = make_pipeline(FunctionTransformer(engineer), last).fit(data, TARGET)
    data.loc[0, "code"] = 999
    effects = ale_decomposition(model, data).effects
    assert [e.is_categorical[0] for e in effects.values()] == [False, True, False]


def test_a_column_that_only_feature_engineering_reads_counts_as_used():
    keep_x = make_column_transformer(("passthrough", ["x"]))
    engineer = FunctionTransformer(lambda X: X.assign(x=X["x"] + X["code"]))
    model = make_pipeline(engineer, keep_x, Ridge()).fit(CODED, TARGET)
    assert list(ale_decomposition(model, CODED).effects) == ["x", "code"]
