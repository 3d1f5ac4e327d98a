import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import correlated, interacting, mixed_frame

from sklearn_ale import accumulated_local_effects as ale

ONE_ERROR = 0.6827


def margin(result, key="average"):
    return result["upper" if key == "average" else f"{key}_upper"] - result[key]


@pytest.mark.parametrize(
    "features", ["a", "colour", ("a", "skewed"), ("count", "colour")]
)
@pytest.mark.parametrize("center", ["mean", "first"])
@pytest.mark.parametrize("rule", ["aleplot", "steady"])
def test_with_a_cluster_per_row_the_folds_give_the_exact_band(features, center, rule):
    X = mixed_frame(200, missing=True)
    options = {
        "grid_resolution": 4,
        "center": center,
        "rule": rule,
        "confidence_level": ONE_ERROR,
    }
    exact = ale(interacting, X, features, **options)
    folds = ale(interacting, X, features, clusters=np.arange(200), **options)
    assert_allclose(
        margin(folds), margin(exact), rtol=0.02 if rule == "aleplot" else 0.3, atol=1e-9
    )
    for key in ["importance"] + ["missing"] * (features == "a"):
        assert_allclose(margin(folds, key), margin(exact, key), rtol=0.35)


@pytest.mark.parametrize("features", [0, (0, 1)])
def test_repeated_rows_count_once_given_their_clusters(features):
    def model(X):
        return X[:, 0] * (1 + X[:, 1]) * (1 + X[:, 2])

    hits = []
    for seed in range(60):
        X = np.random.default_rng(seed).uniform(-1, 1, (150, 3)).repeat(10, axis=0)
        result = ale(
            model,
            X,
            features,
            clusters=np.arange(1500) // 10,
            confidence_level=0.9,
            grid_resolution=11,
        )
        truth = np.prod(np.meshgrid(*result.grid_values, indexing="ij"), axis=0)
        hits.append(np.mean((result.lower <= truth) & (truth <= result.upper)))
    assert 0.84 < np.mean(hits) < 0.96 and "150 clusters" in result.band_description


def test_importance_and_the_missing_effect_are_covered():
    def model(X):
        return np.nan_to_num(X[:, 0], nan=1) * (1 + X[:, 1])

    hits = []
    for seed in range(150):
        X = np.random.default_rng(seed).normal(size=(400, 2))
        X[:80, 0] = np.nan
        result = ale(
            model, X, 0, confidence_level=0.9, grid_resolution=9, rule="aleplot"
        )
        truths = {"importance": np.sqrt(0.96), "missing": 1}
        hits.append(
            [
                result[f"{k}_lower"] <= v <= result[f"{k}_upper"]
                for k, v in truths.items()
            ]
        )
    assert_allclose(np.mean(hits, axis=0), 0.92, atol=0.06)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"clusters": np.arange(300)}, "for a band"),
        (
            {"clusters": np.arange(300) % 2, "confidence_level": 0.9},
            "2 different labels",
        ),
        ({"train": (None, None)}, "Pass n_refits"),
    ],
)
def test_options_that_would_do_nothing_are_refused(options, words):
    with pytest.raises(ValueError, match=words):
        ale(lambda X: X[:, 0], correlated(), 0, **options)
