import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import correlated, interacting, mixed_frame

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
    options = {"custom_values": grids, "center": center, "rule": "aleplot"}
    # The jackknife has no correction for small cells.
    monkeypatch.setattr(
        "sklearn_ale._estimate.bands._inflation",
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


@pytest.mark.parametrize("rule", ["aleplot", "steady"])
def test_cells_with_one_row_do_not_claim_certainty(rule):
    X = np.random.default_rng(0).random((50, 2))
    result = ale(
        lambda X: X[:, 0] * X[:, 1],
        X,
        0,
        grid_resolution=50,
        confidence_level=0.9,
        center="first",
        rule=rule,
    )
    margins = (result.upper - result.average)[0]
    assert np.all((np.diff(margins) if rule == "aleplot" else margins[1:]) > 0)
