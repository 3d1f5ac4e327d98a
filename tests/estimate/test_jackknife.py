from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from support import assert_same, correlated, interacting, mixed_frame

from sklearn_ale import accumulated_local_effects as ale

GRIDS = {
    "a": [-4, -0.3, 0.1, 4],
    "skewed": [0.01, 1, 50],
    "count": [-20, 0, 20],
    "colour": ["red", "blue", "grey"],
}


def test_with_a_block_per_row_a_linear_model_has_the_t_interval_of_the_mean():
    X = correlated(50)
    result = ale(lambda X: 3 * X[:, 0], X, 0, confidence_level=0.95, clusters=range(50))
    assert (result.band, result.confidence_level) == ("rows", 0.95)
    low, high = stats.ttest_1samp(3 * X[:, 0], 0).confidence_interval()
    assert_allclose(result.upper - result.lower, high - low)


def test_random_blocks_give_that_variance_on_average():
    ratios = []
    for seed in range(100):
        X = correlated(300, 1, seed)
        errors = ale(lambda X: X[:, 0], X, 0, confidence_level=0.9).errors
        ratios.append(np.mean(errors**2) / stats.sem(X[:, 0]) ** 2)
    assert_allclose(np.mean(ratios), 1, atol=0.05)


@pytest.mark.parametrize("features", ["a", "colour", ("a", "skewed")])
def test_asking_for_a_band_changes_no_effect(features):
    X = mixed_frame(missing=True)
    plain, banded = (
        ale(interacting, X, features, confidence_level=c) for c in (None, 0.9)
    )
    assert_same(banded, plain, 1e-12, keys=("average", "importance", "total"))


@pytest.mark.parametrize(
    "features",
    ["a", "colour", ("a", "skewed"), ("colour", "count"), ("flag", "colour")],
)
@pytest.mark.parametrize("center", ["mean", "midpoint", "first"])
def test_the_band_is_the_infinitesimal_jackknife(features, center, monkeypatch):
    """Nudge each cluster's weight, and add up the squared changes of the effect."""
    X = mixed_frame(120).assign(colour=["red", "blue", "grey", "red"] * 30)
    X.loc[::7, "a"], clusters = np.nan, np.arange(120) // 4
    weights = np.random.default_rng(0).uniform(0.5, 2, len(X))
    weights /= np.bincount(clusters, weights)[clusters]  # for 29 degrees of freedom
    effect = partial(
        ale,
        interacting,
        X,
        features,
        custom_values=GRIDS,
        center=center,
        rule="aleplot",
    )
    # The nudges know of no correction for leverage.
    monkeypatch.setattr("sklearn_ale._estimate.jackknife._shrinkage", np.ones_like)
    result = effect(sample_weight=weights, clusters=clusters, confidence_level=0.95)
    assert result.n_rows.min() > 2
    nudged = [
        effect(sample_weight=weights * (1 + 1e-6 * (clusters == i))) for i in range(30)
    ]
    for key, upper in [("average", "upper"), ("missing", "missing_upper")]:
        if result[key] is not None:
            slopes = (np.array([other[key] for other in nudged]) - result[key]) / 1e-6
            margin = stats.t.ppf(0.975, 29) * np.sqrt((slopes**2).sum(axis=0))
            assert_allclose(result[upper] - result[key], margin, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("rule", ["aleplot", "steady"])
def test_the_interval_of_an_importance_is_the_delta_method(rule, monkeypatch):
    """On two levels, the importance is a plain function of the rows' weights."""
    X = mixed_frame(60)
    monkeypatch.setattr("sklearn_ale._estimate.jackknife._shrinkage", np.ones_like)
    result = ale(
        interacting, X, "flag", clusters=range(60), confidence_level=0.95, rule=rule
    )
    local = interacting(X.assign(flag=True)) - interacting(X.assign(flag=False))

    def importance(weights):
        share = np.average(X["flag"], weights=weights)
        return abs(np.average(local, weights=weights)) * np.sqrt(share * (1 - share))

    slopes = [(importance(1 + 1e-7 * u) - importance(None)) / 1e-7 for u in np.eye(60)]
    margin = stats.t.ppf(0.975, 59) * np.linalg.norm(slopes)
    assert_allclose(result.importance_upper - result.importance, margin, rtol=1e-4)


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


def test_rows_that_share_a_block_by_chance_keep_their_spread():
    """Only the last interval's two rows disagree, and they are in one block."""
    X = np.column_stack([np.arange(12.0), np.arange(12) == 11])
    result = ale(
        lambda X: X[:, 0] * X[:, 1],
        X,
        0,
        custom_values={0: [0, 5, 9, 11]},
        clusters=np.minimum(np.arange(12), 10),
        confidence_level=0.9,
        center="first",
        rule="aleplot",
    )
    assert_allclose(np.sqrt(np.mean(result.errors[:, 0, -1] ** 2)), stats.sem([0, 2]))
