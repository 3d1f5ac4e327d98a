"""Every kind of band comes from its errors in the same way."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LassoCV, LinearRegression, LogisticRegression
from sklearn.model_selection import cross_validate

from sklearn_ale import ALEDisplay, ale_decomposition
from sklearn_ale import accumulated_local_effects as ale

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 12))
Y = X @ np.linspace(0, 0.3, 12) + RNG.normal(size=300)


def drawn_band(result, reference):
    vertices = (
        ALEDisplay([result])
        .plot(reference=reference)
        .bands_[0, 0]
        .get_paths()[0]
        .vertices
    )
    ends = [vertices[vertices[:, 0] == x, 1] for x in result.grid_values[0]]
    return np.array([[min(y), max(y)] for y in ends]).T


def test_a_few_refits_reach_any_level_by_students_t():
    options = {"y": Y, "n_refits": 10, "random_state": 0, "confidence_level": 0.999}
    result = ale(LinearRegression().fit(X, Y), X, 5, **options)
    margin = stats.t.ppf(0.9995, 9) * result.replicates.std(axis=0, ddof=1)
    assert_allclose(
        [result.lower, result.upper], [result.average - margin, result.average + margin]
    )
    assert (result.upper > result.replicates.max(axis=0)).all()


@pytest.mark.parametrize(
    "model", [LinearRegression(), RandomForestRegressor(5, max_depth=3, random_state=0)]
)
def test_an_importance_is_above_zero_just_where_its_p_value_is_small(model):
    ranking = ale_decomposition(
        model.fit(X, Y), X, y=Y, n_refits=39, random_state=0, grid_resolution=11
    ).importances
    is_real = ranking["p_value"] <= 0.05
    assert ((ranking["importance_lower"] > 0) == is_real).all() and not is_real.all()
    assert is_real.any() or isinstance(model, RandomForestRegressor)


def test_a_reference_at_the_mean_leaves_a_band_of_halves_as_it_is():
    result = ale(LassoCV().fit(X, Y), X, 6, y=Y, n_refits=20, random_state=0)
    assert np.ptp(result.upper) > 0.1
    assert_allclose(
        drawn_band(result, X[:, 6].mean()),
        [result.lower[0], result.upper[0]],
        atol=1e-9,
    )


def test_a_band_of_rows_against_a_reference_is_that_of_the_difference():
    def model(X):
        return X[:, 0] * X[:, 1]

    centred, first = (
        ale(model, X, 0, confidence_level=0.9, center=c) for c in ("mean", "first")
    )
    assert_allclose(
        drawn_band(centred, X[:, 0].min()), [first.lower[0], first.upper[0]], atol=1e-9
    )


def test_folds_have_a_band_wherever_two_have_rows_and_say_so():
    folds = cross_validate(
        LinearRegression(), X, Y, return_estimator=True, return_indices=True
    )
    result = ale(folds, X, 5)
    n_reaching = np.isfinite(result.replicates).sum(axis=0)
    assert (np.isfinite(result.upper) == (n_reaching > 1)).all()
    assert {1, 2, 5} <= set(n_reaching[0])
    assert result.band_description.endswith("5 folds, where two or more have rows")
    spread = np.where(n_reaching > 1, np.nanstd(result.replicates, axis=0), np.nan)
    assert_allclose(result.upper - result.average, spread)


@pytest.mark.parametrize(("n_refits", "level"), [(39, 0.95), (9, 0.9)])
def test_they_agree_over_several_classes_too(n_refits, level):
    y = np.digitize(Y, [-0.8, 0, 0.8])
    options = {"n_refits": n_refits, "confidence_level": level, "random_state": 0}
    model = LogisticRegression().fit(X, y)
    ranking = ale_decomposition(
        model, X, y=y, rule="aleplot", grid_resolution=6, **options
    ).importances
    is_real = ranking["p_value"] <= 1.0001 - level
    assert ((ranking["importance_lower"] > 0) == is_real).all()
    assert 0 < is_real.sum() < 12
