import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import (
    TimeSeriesSplit,
    cross_val_predict,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from support import additive, assert_same, correlated, encoded, interacting, mixed_frame

from sklearn_ale import ALEDisplay, ale_decomposition
from sklearn_ale import accumulated_local_effects as ale


def folds_of(model, X, y):
    return cross_validate(model, X, y, cv=3, return_estimator=True, return_indices=True)


def test_each_fold_is_explained_on_its_held_out_rows():
    X = mixed_frame()
    folds = folds_of(encoded(RandomForestRegressor(3, random_state=0)), X, additive(X))
    order = {"colour": sorted(X["colour"].unique())}
    display = ALEDisplay.from_cv_results(
        folds, X, ["a", "colour", ("a", "flag")], grid_resolution=5, custom_values=order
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
        ale(folds, X, 0, confidence_level=0.9)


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


def test_folds_give_their_numbers_without_a_figure():
    X = mixed_frame()
    y = interacting(X)
    folds = folds_of(encoded(Ridge()), X, y)
    result = ale(folds, X, "a", compare=["pd", "marginal"])
    decomposition = ale_decomposition(folds, X)
    assert not plt.get_fignums()
    assert_same(decomposition.effects["a"], result, keys=("average", "replicates"))
    drawn = ALEDisplay.from_cv_results(folds, X, ["a"]).ale_results[0]
    assert_same(result, drawn, keys=("average", "upper", "replicates"))
    assert result.band == "folds" and "groups" not in result
    assert_allclose(result.partial_dependence, result.average, atol=0.3)
    held_out = cross_val_predict(encoded(Ridge()), X, y, cv=3)
    assert_allclose(decomposition.r2, r2_score(held_out, decomposition.predict(X)))


@pytest.mark.parametrize("by", ["on", "auto"])
def test_each_group_of_each_fold_has_the_slope_of_that_folds_model(by):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.integers(0, 5, 900), "on": rng.integers(0, 2, 900)})
    model = make_pipeline(PolynomialFeatures(interaction_only=True), LinearRegression())
    folds = folds_of(model, X, X["x"] * (3 * X["on"] - 1) + rng.normal(size=900))
    groups = ale(folds, X, "x", by=by).groups
    for on in (0, 1):
        group = groups[on if by == "on" else f"on = {on}"]
        slopes = [
            fit[-1].coef_[1] + on * fit[-1].coef_[3] for fit in folds["estimator"]
        ]
        assert_allclose(np.diff(group.replicates[:, 0]).T, np.tile(slopes, (4, 1)))
        assert_allclose(group.upper - group.average, group.replicates.std(axis=0))
