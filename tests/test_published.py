"""The examples of the ALEPlot vignette (Zhu and Apley)."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.inspection import partial_dependence
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support import load_adult

from sklearn_ale import ALEDisplay, ale_decomposition
from sklearn_ale import accumulated_local_effects as ale

TERMS = [
    lambda x: 4 * x,
    lambda x: 3.87 * x**2,
    lambda x: 2.97 * expit(10 * x - 5),
    lambda x: 0 * x,
]


def fit_net(X, y, hidden, alpha):
    net = MLPRegressor(
        hidden_layer_sizes=hidden,
        activation="logistic",
        solver="lbfgs",
        alpha=alpha,
        max_iter=500,
        random_state=0,
    )
    return make_pipeline(StandardScaler(), net).fit(X, y)


def simulate(interaction, hidden):
    rng = np.random.default_rng(0)
    X = rng.random((5000, 4))
    y = sum(term(x) for term, x in zip(TERMS, X.T, strict=True)) + rng.normal(size=5000)
    return fit_net(
        X, y + interaction * (X[:, 0] - 0.5) * (X[:, 1] - 0.5), hidden, 0.1
    ), X


def distance(values, truth):
    return np.std(values - truth)


def test_main_effects():
    model, X = simulate(0, 8)
    effects = ale_decomposition(model, X, grid_resolution=101).effects.values()
    for effect, term in zip(effects, TERMS, strict=True):
        assert distance(effect.average[0], term(effect.grid_values[0])) < 0.06


def test_interaction():
    model, X = simulate(13.86, 6)
    saddle, flat = (
        ale(model, X, pair, grid_resolution=101) for pair in [(0, 1), (0, 3)]
    )
    x1, x2 = saddle.grid_values
    assert distance(saddle.average[0], 13.86 * np.outer(x1 - 0.5, x2 - 0.5)) < 0.12
    assert flat.importance < 0.05
    curve = ale(model, X, 1, grid_resolution=501)
    own = np.interp(x2, curve.grid_values[0], curve.average[0])
    for fixed, slope in [(0.2, -4.16), (0.8, 4.16)]:
        total = own + saddle.average[0, abs(x1 - fixed).argmin()]
        assert distance(total, 3.87 * x2**2 + slope * x2) < 0.15


def test_census_income():
    X, y = load_adult()
    complete = X.notna().all(axis=1)
    X, y = X[complete], y[complete]
    categories = X.select_dtypes(exclude="number").columns
    assert (len(X), X.shape[1], len(categories)) == (30_162, 12, 7)
    columns = make_column_transformer(
        (OneHotEncoder(sparse_output=False), categories), remainder="passthrough"
    )
    boosting = HistGradientBoostingClassifier(
        max_iter=600, learning_rate=0.2, max_leaf_nodes=4, early_stopping=False
    )
    model = make_pipeline(columns, boosting).fit(X, y)
    effects = ale_decomposition(
        model,
        X,
        ["age", "education_num", "hours_per_week"],
        response_method="log_odds",
        grid_resolution=501,
    ).effects

    def at(name, values):
        return np.interp(values, effects[name].grid_values[0], effects[name].average[0])

    assert 45 <= 20 + at("age", range(20, 76)).argmax() <= 60
    assert np.all(np.diff(at("education_num", [4, 9, 11, 13, 16])) > 0)
    hours = at("hours_per_week", [30, 40, 50, 70])
    assert hours[0] < hours[1] < hours[2] and abs(hours[3] - hours[2]) < 0.3 * (
        hours[2] - hours[0]
    )
    pair = ale(
        model,
        X,
        ("age", "hours_per_week"),
        response_method="log_odds",
        grid_resolution=51,
    )
    young, old = (
        np.diff(
            np.interp(
                [35, 80],
                pair.grid_values[1],
                pair.average[0, abs(pair.grid_values[0] - age).argmin()],
            )
        )
        for age in (25, 75)
    )
    assert young > 0 > old


def test_the_raw_census_frame_draws():
    X, y = load_adult()
    columns = make_column_transformer(
        (OneHotEncoder(sparse_output=False), X.select_dtypes(exclude="number").columns),
        remainder="passthrough",
    )
    model = make_pipeline(columns, HistGradientBoostingClassifier(max_iter=20)).fit(
        X, y
    )
    features = [
        "age",
        "occupation",
        "capital_gain",
        ("age", "hours_per_week"),
        ("sex", "age"),
    ]
    display = ALEDisplay.from_estimator(
        model, X, features, response_method="log_odds", n_jobs=2
    )
    assert display.axes_[0, 0].get_ylabel() == "Change in predicted log-odds of\n>50K"
    assert_allclose([result.counts.sum() for result in display.ale_results], len(X))


def test_partial_dependence_breaks_where_ale_does_not():
    rng, errors = np.random.default_rng(0), []
    for _ in range(50):
        X = rng.random((200, 1)) + rng.normal(0, 0.05, (200, 2))
        model = fit_net(X, X[:, 0] + X[:, 1] ** 2 + rng.normal(0, 0.1, 200), 10, 1e-4)
        for j in (0, 1):
            results = (
                ale(model, X, j, grid_resolution=51),
                partial_dependence(
                    model, X, [j], grid_resolution=20, percentiles=(0, 1)
                ),
            )
            errors.append(
                [distance(r.average[0], r.grid_values[0] ** (j + 1)) for r in results]
            )
    ours, theirs = np.mean(errors, axis=0)
    assert ours < 0.07 and theirs > 2 * ours
