"""The default rule beside the published one, on the cases where that one drifts.

The rule's constants were chosen on other seeds, targets and models than these.
"""

import warnings

import numpy as np
import pandas as pd
from common import data_paths, load_adult, load_bike, write_table
from lightgbm import LGBMRegressor
from scipy.special import ndtr
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder
from skrub import tabular_pipeline
from xgboost import XGBRegressor

from sklearn_ale import accumulated_local_effects as ale
from sklearn_ale import ale_decomposition

RULES = ("aleplot", "steady")
SEED = 100
TREES = [
    RandomForestRegressor(20, min_samples_leaf=3, max_features=2, random_state=SEED),
    ExtraTreesRegressor(20, min_samples_leaf=5, random_state=SEED),
    LGBMRegressor(n_estimators=60, verbose=-1),
    XGBRegressor(n_estimators=40, max_depth=4),
]
SMOOTH = [
    MLPRegressor(hidden_layer_sizes=15, activation=kind, solver="lbfgs", random_state=1)
    for kind in ("tanh", "relu")
]


def rng(number):
    return np.random.default_rng([SEED, number])


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def by_rule(measure):
    return np.array([measure(rule) for rule in RULES])


def draw(n_rows, correlation, number):
    """A normal, a uniform and a skewed feature, and a target with two interactions."""
    noise = rng(number).normal(size=(5, n_rows))
    z = np.sqrt(1 - correlation) * noise[:3] + np.sqrt(correlation) * noise[3]
    a, b, c = z[0], 2 * ndtr(z[1]), np.exp(z[2] / 2)
    return np.column_stack([a, b, c]), a * b + np.cos(3 * b) + c * (a > 0) + noise[4]


def population_errors(models):
    """Each rule's error as a share of the published one's, averaged over all cases."""
    shares = []
    for correlation in (0.3, 0.8):
        population = draw(1_000_000, correlation, 0)[0]
        at = population[:5000]
        for n_rows in (200, 1000, 10_000):
            samples = [draw(n_rows, correlation, 2 + i)[0] for i in range(6)]
            for model in models:
                model.fit(*draw(n_rows, correlation, 1))
                exact = {"grid_resolution": 501, "rule": "aleplot", "n_jobs": 2}
                truth = ale_decomposition(model, population, **exact).transform(at)
                errors = [
                    rms(
                        [
                            ale_decomposition(model, X, rule=rule).transform(at) - truth
                            for X in samples
                        ]
                    )
                    for rule in RULES
                ]
                shares.append(np.divide(errors, errors[0]))
    return np.mean(shares, axis=0)


def published_example():
    """Example 4 of the ALEPlot vignette, against each net's own population curves."""

    def rows(n_rows, number):
        own = rng(number)
        X = own.random((n_rows, 1)) + own.normal(0, 0.05, (n_rows, 2))
        return X, X[:, 0] + X[:, 1] ** 2 + own.normal(0, 0.1, n_rows)

    population, errors = rows(100_000, 0)[0], []
    for number in range(1, 31):
        X, y = rows(200, number)
        net = MLPRegressor(hidden_layer_sizes=10, activation="logistic", solver="lbfgs")
        net.set_params(alpha=1e-4, max_iter=1000, random_state=number).fit(X, y)
        truth = ale_decomposition(net, population, rule="aleplot").transform(X)
        found = (ale_decomposition(net, X, rule=rule).transform(X) for rule in RULES)
        errors.append([rms(own - truth) for own in found])
    return np.mean(errors, axis=0) / np.mean(errors, axis=0)[0]


def wild_errors():
    """The worst case of the error in units of its published standard error."""
    worst = np.zeros(2)
    for tie in (lambda u: u, lambda u: 3 * u * (1 - u)):

        def model(X, tie=tie):
            off = np.maximum(abs(X[:, 1] - tie(X[:, 0])) - 0.25, 0)
            return X[:, 0] * (1 + X[:, 2]) + np.sin(X[:, 1]) + 20 * off * (1 + X[:, 0])

        for n_rows in (200, 2000):
            errors = []
            for number in range(20):
                u, noise = (
                    rng(number).random(n_rows),
                    rng(50 + number).normal(size=(2, n_rows)),
                )
                X = np.column_stack([u, tie(u) + 0.03 * noise[0], noise[1]])
                found = (ale_decomposition(model, X, [0], rule=rule) for rule in RULES)
                errors.append(
                    [rms(own.transform(X)[:, 0] - u + u.mean()) for own in found]
                )
            # Steps with slope noise of one add up to a variance of 1 / (6 n).
            worst = np.maximum(
                worst, np.sqrt(np.mean(np.square(errors), 0) * 6 * n_rows)
            )
    return worst


def swap_gaps(model, X, name):
    """The mean gap to directly swapping two of the eight commonest levels."""
    common, gaps = X[name].value_counts().index[:8], []
    results = [ale(model, X, name, rule=rule) for rule in RULES]
    effects = [pd.Series(own.average[0], own.grid_values[0]) for own in results]
    for i, first in enumerate(common):
        for second in common[:i]:
            rows = X[X[name].isin([first, second])]
            low, high = (
                model.predict(rows.assign(**{name: v})) for v in (first, second)
            )
            gaps.append([e[second] - e[first] - np.mean(high - low) for e in effects])
    gaps = np.abs(gaps).mean(axis=0)
    return gaps / gaps[0]


def encoded_boosting(X, y):
    levels = X.select_dtypes(exclude="number").columns
    encoder = TargetEncoder(target_type="continuous", cv=2)
    columns = make_column_transformer((encoder, levels), remainder="passthrough")
    np.random.seed(SEED)  # noqa: NPY002 (the encoder shuffles with the global state)
    model = HistGradientBoostingRegressor(random_state=SEED)
    return make_pipeline(columns, model).fit(X, y)


def simulated_levels():
    shares = []
    for number in range(5):
        own, chances = rng(number), 1 / np.arange(1, 151)
        level = own.choice(150, 10_000, p=chances / chances.sum())
        shift, slope = own.normal(size=(2, 150))
        X = pd.DataFrame({"level": level.astype(str), "x": own.normal(size=10_000)})
        X["z"] = own.normal(size=10_000) + 0.3 * shift[level]
        y = shift[level] * (1 + X["x"] / 2) + slope[level] * X["z"] / 3
        shares.append(
            swap_gaps(encoded_boosting(X, y + own.normal(size=10_000)), X, "level")
        )
    return np.mean(shares, axis=0)


def real_levels(X):
    """Adult's occupation and years of education as one feature, for hours worked."""
    job = X["occupation"].fillna("?") + " " + X["education_num"].astype(str)
    rows = X.drop(columns=["occupation", "education_num", "hours_per_week"]).assign(
        job=job
    )
    return swap_gaps(encoded_boosting(rows, X["hours_per_week"]), rows, "job")


def levels_without_effect():
    found = []
    for number in range(5):
        own = rng(number)
        X = np.column_stack([own.integers(0, 1000, 5000), *own.normal(size=(2, 5000))])

        def model(X, slopes=own.normal(size=1000)):  # noqa: B008
            return X[:, 1] * slopes[X[:, 0].astype(int)] + 0.5 * X[:, 2]

        found.append(
            [
                ale(model, X, 0, categorical_features=[0], rule=r).importance[0]
                for r in RULES
            ]
        )
    return np.mean(found, axis=0)


def heavy_tail():
    found = []
    for number in range(10):
        x, z = rng(number).normal(size=(2, 5000))
        X = np.column_stack([np.exp(1.5 * x), z])
        results = (ale(lambda X: 1 / X[:, 0] + X[:, 1], X, 0, rule=r) for r in RULES)
        found.append([own.importance[0] / np.std(1 / X[:, 0]) for own in results])
    return np.max(found, axis=0)


def adult_pairs(X, y):
    """The r2 of the curves, that with five pairs, and what the worst pair costs."""
    model = HistGradientBoostingClassifier(random_state=SEED).fit(X, y)
    margin, found = model.decision_function(X), []
    for rule in RULES:
        options = {"response_method": "log_odds", "rule": rule}
        top = ale_decomposition(model, X, pairs=5, **options)
        parts = ale_decomposition(model, X, pairs="all", **options).transform(X).T
        left = margin - parts[:12].sum(axis=0)
        cost = (np.var(left - parts[12:], axis=1).max() - left.var()) / margin.var()
        found.append([1 - left.var() / margin.var(), top.r2, cost])
    return np.transpose(found)


def adult_depth_two(X, y, resolution):
    model = HistGradientBoostingClassifier(max_depth=2, random_state=SEED).fit(X, y)
    options = {"response_method": "log_odds", "grid_resolution": resolution}
    return by_rule(
        lambda r: ale_decomposition(model, X, pairs="all", rule=r, **options).r2
    )


def bike_growth(bike):
    X = bike[["when", "holiday", "weathersit", "temp", "hum", "windspeed"]]
    model = tabular_pipeline(HistGradientBoostingRegressor(random_state=SEED))
    model.fit(X, bike["cnt"])

    def growth(values):
        return np.diff(pd.Series(values).groupby(bike["yr"]).mean())[0]

    found = (ale_decomposition(model, X, ["when"], rule=rule) for rule in RULES)
    return [growth(own.transform(X)[:, 0]) / growth(model.predict(X)) for own in found]


def cycle_alone():
    X = pd.DataFrame(
        {"when": pd.date_range("2021", "2023", freq="h", tz="Europe/Rome")}
    )

    def model(X):
        return (X["when"].dt.hour / 23 + X["when"].dt.day_of_week / 6) / 2

    return by_rule(lambda rule: np.ptp(ale(model, X, "when", rule=rule).average))


def cases(arguments):
    X, y = load_adult(arguments.adult)
    yield "Error on forests and boosting, relative", population_errors(TREES)
    yield "Error on networks, relative", population_errors(SMOOTH)
    yield "Error in the vignette's example 4, relative", published_example()
    yield "Wild off the data: worst error, in standard errors", wild_errors()
    yield "150 simulated levels: gap to a direct swap, relative", simulated_levels()
    yield "Adult's 217 jobs: gap to a direct swap, relative", real_levels(X)
    yield "Importance of 1,000 levels without an effect", levels_without_effect()
    yield "Importance of a heavy-tailed term over the truth, worst", heavy_tail()
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    names = (
        "r2 of the curves",
        "r2 with the top five pairs",
        "r2 lost by the worst pair",
    )
    yield from zip((f"Adult: {name}" for name in names), adult_pairs(X, y), strict=True)
    for size in ("auto", 31, 51, 121):
        yield (
            f"Adult, depth 2: r2 with all pairs, grid {size}",
            adult_depth_two(X, y, size),
        )
    yield (
        "Bike data: growth over that of the mean prediction",
        bike_growth(load_bike(arguments.bike)),
    )
    yield "A cycle of range 1 alone: range of the trend", cycle_alone()


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.filterwarnings("ignore", "X does not have valid|The effects explain less")
    rows = []
    for case, (published, steady) in cases(data_paths(__doc__).parse_args()):
        rows.append(
            {"Case": case, "aleplot": f"{published:.3f}", "steady": f"{steady:.3f}"}
        )
        print(rows[-1], flush=True)
    write_table("steady", rows)
