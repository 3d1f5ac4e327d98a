import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from support import encoded, interacting, mixed_frame

from sklearn_ale import ALEDisplay
from sklearn_ale import accumulated_local_effects as ale

X, RNG = mixed_frame(2000), np.random.default_rng(0)


@pytest.mark.parametrize("feature", ["a", "colour"])
def test_bins_hold_the_weighted_means_of_their_rows(feature):
    y = pd.Series(interacting(X) + RNG.normal(size=2000)).mask(X.index % 50 == 0)
    exposure = RNG.integers(0, 5, 2000)
    result = ale(
        interacting,
        X,
        feature,
        y=y,
        compare="observed",
        sample_weight=exposure,
        batch_size=700,
    )
    seen, ends = result.observed, result.grid_values[0][result.observed.point]
    bins = (
        X[feature].map({v: i for i, v in enumerate(ends)})
        if feature == "colour"
        else ends.searchsorted(X["a"])
    )
    assert 3 < len(ends) <= 16
    for i in range(len(ends)):
        rows = (bins == i) & y.notna()
        w, mean = exposure[rows], np.average(y[rows], weights=exposure[rows])
        assert_allclose([seen.counts[i], seen.mean[0, i]], [w.sum(), mean])
        assert_allclose(
            seen.prediction[0, i], np.average(interacting(X[rows]), weights=w)
        )
        assert_allclose(
            seen.error[0, i], np.linalg.norm(w * (y[rows] - mean)) / w.sum(), rtol=0.02
        )


@pytest.mark.parametrize("scale", ["auto", "log_odds"])
def test_a_classifier_is_compared_as_probabilities(scale):
    y = np.where(X["a"] + RNG.normal(size=2000) > 0, "yes", "no")
    model = encoded(LogisticRegression(tol=1e-8)).fit(X, y)
    display = ALEDisplay.from_estimator(
        model, X, ["colour", "a"], y=y, compare="observed", response_method=scale
    )
    seen = display.ale_results[0].observed
    assert_allclose(
        seen.mean, seen.prediction, atol=2e-3
    )  # as maximum likelihood has it
    assert_allclose(
        *(line.get_xdata() for line in display.comparisons_[0, 0]), atol=0.02
    )


@pytest.mark.parametrize(
    ("y", "words"),
    [(None, "pass y"), ([1, 2], "y has shape"), (X["colour"], "must hold numbers")],
)
def test_a_wrong_y_is_refused(y, words):
    with pytest.raises(ValueError, match=words):
        ale(interacting, X, "a", y=y, compare="observed")
