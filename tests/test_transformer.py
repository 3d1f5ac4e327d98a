import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import additive, correlated, encoded, mixed_frame

from sklearn_ale import ALETransformer, ale_decomposition


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [
        ALETransformer(Ridge()),
        ALETransformer(DecisionTreeRegressor(max_depth=1, random_state=0)),
        # Features interact in these, so that totals and pairs are checked too.
        ALETransformer(KernelRidge(kernel="poly", degree=2), pairs=1, rule="aleplot"),
        ALETransformer(
            DecisionTreeRegressor(max_depth=2, random_state=0), rule="aleplot"
        ),
        ALETransformer(DecisionTreeRegressor(max_depth=2, random_state=0)),
    ]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_a_linear_model_after_it_is_an_additive_surrogate():
    X = mixed_frame(missing=True)
    y = additive(X)
    surrogate = make_pipeline(ALETransformer(encoded(Ridge())), LinearRegression()).fit(
        X, y
    )
    assert_allclose(surrogate[-1].coef_, 1, atol=0.1)


def test_a_frozen_estimator_is_not_refitted():
    X = mixed_frame()
    model = encoded(Ridge()).fit(X, additive(X))
    step = ALETransformer(FrozenEstimator(model), ["a", "colour"], pairs=1).set_output(
        transform="pandas"
    )
    found = step.fit_transform(X)
    assert list(found) == ["a", "colour", "a:colour"]
    assert_allclose(
        found, ale_decomposition(model, X, ["a", "colour"], pairs=1).transform(X)
    )
    assert (step.feature_importances_ > 0).tolist() == [True, False, False, True, False]


def test_columns_are_named_per_class():
    X = correlated(p=2)
    step = ALETransformer(LogisticRegression()).fit(
        X, np.array(list("pqr"))[np.digitize(X[:, 0], [-1, 1])]
    )
    assert step.get_feature_names_out(["u", "v"]).tolist() == [
        "u_p",
        "u_q",
        "u_r",
        "v_p",
        "v_q",
        "v_r",
    ]
    assert_allclose(step.transform(X)[:, 4], step.decomposition_.transform(X)[:, 1, 1])


def test_recursive_elimination_finds_the_features():
    X = correlated(p=5)
    selector = RFE(
        ALETransformer(DecisionTreeRegressor(random_state=0)), n_features_to_select=2
    )
    assert selector.fit(X, X[:, 1] ** 2 + 2 * X[:, 4]).get_support(
        indices=True
    ).tolist() == [1, 4]


def test_features_that_only_interact_are_selected():
    X = np.random.default_rng(0).uniform(-1, 1, (3000, 3))
    step = ALETransformer(make_pipeline(PolynomialFeatures(), LinearRegression()))
    selector = SelectFromModel(step).fit(X, 5 * X[:, 0] * X[:, 1] + 0.3 * X[:, 2])
    assert selector.get_support().tolist() == [True, True, False]
    truth = [5 / 3, 5 / 3, 0.3 / np.sqrt(3)]
    assert_allclose(selector.estimator_.feature_importances_, truth, rtol=0.05)
    assert selector.estimator_.decomposition_.importances.index[-1] == "x2"
