import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score
from support import COLOUR_TERMS, additive, correlated, interacting, mixed_frame

from sklearn_ale import ale_decomposition


@pytest.mark.parametrize("center", ["mean", "midpoint", "first"])
def test_an_additive_model_is_reproduced(center):
    X = mixed_frame(2000, missing=True)
    result = ale_decomposition(additive, X, center=center)
    assert result.r2 > 0.999
    assert_allclose(result.predict(X).mean(), additive(X).mean())
    assert_allclose(result.importances["heterogeneity"], 0, atol=1e-10)


@pytest.mark.parametrize("remembered", [False, True])
@pytest.mark.parametrize("rule", ["aleplot", "steady"])
def test_summaries_equal_their_definitions(remembered, rule, monkeypatch):
    monkeypatch.setattr("sklearn_ale._explain.scanning._are_few", lambda *_: remembered)
    X = mixed_frame(missing=True).fillna({"colour": "red"})
    weights = np.random.default_rng(0).random(len(X))
    result = ale_decomposition(
        interacting,
        X,
        pairs=[("skewed", "colour")],
        sample_weight=weights,
        batch_size=70,
        rule=rule,
    )
    contributions = result.transform(X)
    assert_allclose(result.predict(X), result.intercept + contributions.sum(axis=1))
    assert_allclose(
        result.r2, r2_score(interacting(X), result.predict(X), sample_weight=weights)
    )
    spread = np.sqrt(np.diag(np.cov(contributions.T, aweights=weights, ddof=0)))
    found = np.r_[
        result.importances["importance"][list(X)], result.interactions["importance"]
    ]
    if rule == "aleplot":
        assert_allclose(found, spread)
    else:  # less the noise of 300 rows
        assert np.all((found <= spread) & (found**2 > spread**2 - 0.03))
    assert result.importances["total"].is_monotonic_decreasing


@pytest.mark.parametrize("resolution", [5, 60])
def test_heterogeneity_is_the_spread_of_the_slope_whatever_the_grid(resolution):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "x": rng.random(20_000),
            "on": rng.random(20_000) < 0.3,
            "slope": rng.normal(1, 2, 20_000),
        }
    )
    ranking = ale_decomposition(
        lambda X: (X["x"] + X["on"]) * X["slope"], X, grid_resolution=resolution
    ).importances
    for name in ("x", "on"):
        expected = X[name].std() * np.sqrt([1, 5, 4])
        assert_allclose(ranking.loc[name], expected, rtol=0.05)


@pytest.mark.parametrize("correlation", [0, 0.8])
@pytest.mark.parametrize("boosted", [False, True])
def test_the_true_interaction_wins_by_a_wide_margin(correlation, boosted):
    from scipy.special import expit, ndtr

    rng = np.random.default_rng(0)
    X = ndtr(
        rng.multivariate_normal(
            np.zeros(4), correlation + (1 - correlation) * np.eye(4), 5000
        )
    )

    def truth(X):
        main = 4 * X[:, 0] + 3.87 * X[:, 1] ** 2 + 2.97 * expit(10 * X[:, 2] - 5)
        return main + 13.86 * (X[:, 0] - 0.5) * (X[:, 1] - 0.5)

    model = (
        HistGradientBoostingRegressor(random_state=0).fit(
            X, truth(X) + rng.normal(size=5000)
        )
        if boosted
        else truth
    )
    ranking = ale_decomposition(model, X, pairs=2).interactions["importance"]
    assert len(ranking) == 2 and ranking.index[0] == ("x0", "x1")
    assert ranking.iloc[0] > 3 * ranking.iloc[1]


def test_new_rows_beyond_the_grid_unseen_or_missing():
    X = mixed_frame()
    result = ale_decomposition(additive, X, ["count", "colour"])
    new = pd.DataFrame({"colour": ["red", "mauve", None], "count": [-1e9, 1e9, np.nan]})
    red = COLOUR_TERMS["red"] - X["colour"].map(COLOUR_TERMS).mean()
    curve = result.effects["count"].average[0]
    assert_allclose(
        result.transform(new), [[curve[0], red], [curve[-1], 0], [0, 0]], atol=1e-12
    )
    with pytest.raises(ValueError, match=r"lacks the columns \['count'\]"):
        result.transform(new[["colour"]])
    with pytest.raises(ValueError, match="Convert it"):
        result.transform(new.assign(count="many"))


@pytest.mark.filterwarnings("ignore:The effects explain less than nothing")
def test_repeats_do_not_count_twice():
    result = ale_decomposition(
        interacting, mixed_frame(), ["a", 0, "flag", ("flag", "a")], pairs="all"
    )
    assert list(result.effects) == ["a", "flag", ("flag", "a")]


@pytest.mark.parametrize("pairs", ["some", -1, True, ("a", "flag")])
def test_bad_pairs(pairs):
    with pytest.raises(ValueError, match="pairs must be"):
        ale_decomposition(additive, mixed_frame(), pairs=pairs)


def test_several_classes():
    X = correlated()
    model = LogisticRegression().fit(X, np.digitize(X[:, 0], [-0.5, 0.5]))
    result = ale_decomposition(model, X, response_method="decision_function")
    assert result.transform(X).shape == (300, 4, 3)
    assert_allclose(result.predict(X), model.decision_function(X), atol=1e-10)


@pytest.mark.filterwarnings("ignore:The effects explain less")  # they are only some
def test_the_tidy_frame_holds_every_value():
    X = mixed_frame(missing=True)
    result = ale_decomposition(
        interacting, X, ["a", "colour"], pairs="all", by="flag", confidence_level=0.9
    )
    frame = result.to_frame()
    columns = "feature value number feature_2 value_2 group output effect lower upper"
    assert list(frame) == [*columns.split(), "band", "count", "scale"]
    overall = frame[frame["group"].isna()]
    curve = overall[(overall["feature"] == "a") & overall["feature_2"].isna()]
    assert_allclose(
        curve["effect"],
        np.append(result.effects["a"].average, result.effects["a"].missing),
    )
    pair = result.effects["a", "colour"]
    cell = overall[
        (overall["number"] == pair.grid_values[0][2]) & (overall["value_2"] == "red")
    ]
    assert (
        cell["upper"].item() == pair.upper[0, 2, list(pair.grid_values[1]).index("red")]
    )
    assert len(frame) == 3 * len(overall)


def test_a_pickle_holds_neither_model_nor_rows_nor_internals():
    X = mixed_frame(5000)
    result = ale_decomposition(lambda X: interacting(X), X, pairs=1)
    stored = pickle.dumps(result)
    assert len(stored) < 50_000 and stored.count(b"sklearn_ale") == 2  # and ALEResult
    assert_allclose(pickle.loads(stored).predict(X), result.predict(X))


def test_html_escapes_names():
    X = pd.DataFrame(correlated(p=2), columns=["<b>x</b>", "y"])
    html = ale_decomposition(lambda X: X.prod(axis=1), X, pairs="all")._repr_html_()
    assert "&lt;b&gt;x&lt;/b&gt;" in html and "<b>x" not in html


@pytest.mark.parametrize("scale", ["predict_proba", "log_odds", "log"])
@pytest.mark.parametrize(("n_classes", "target"), [(2, "p"), (2, "q"), (3, "q")])
@pytest.mark.parametrize("method", ["brute", "structure"])
def test_a_target_is_explained_as_its_own_probability_is(
    scale, n_classes, target, method
):
    X = correlated()
    y = np.array([*"pqr"])[np.digitize(X[:, 0] + X[::-1, 1], [0, 1][: n_classes - 1])]
    model = LogisticRegression().fit(X, y)
    options = {"pairs": 1, "compare": "observed"}
    found = ale_decomposition(
        model, X, target=target, response_method=scale, y=y, method=method, **options
    )
    wanted = ale_decomposition(
        lambda X: model.predict_proba(X)[:, "pqr".index(target)],
        X,
        response_method=scale.removesuffix("_proba"),
        y=y == target,
        **options,
    )
    assert_allclose(found.predict(X), wanted.predict(X), atol=1e-9)
    curve, same = found.effects["x0"], wanted.effects["x0"]
    assert curve.outputs == [target]
    for key in ("mean", "prediction"):
        assert_allclose(curve.observed[key], same.observed[key], atol=1e-9)
    assert target in found.plot(["x0"]).axes_[0, 0].get_ylabel().split()


def test_a_target_picks_an_output_or_is_refused():
    def model(X):
        return pd.DataFrame({"u": X[:, 0], "v": 2 * X[:, 1]})

    X = correlated()
    result = ale_decomposition(model, X, target="v", y=model(X), compare="observed")
    assert_allclose(result.predict(X), 2 * X[:, 1])
    bins = result.effects["x0"].observed
    assert_allclose(bins["mean"], bins.prediction)
    with pytest.raises(ValueError, match=r"one of \['u', 'v'\]. Got 'w'"):
        ale_decomposition(model, X, target="w")
