"""Error and coverage under both rules, on generated cases with known truth.

Cases cross kinds and strengths of dependence with sizes and models. The steady rule's
constants were chosen on one half of them (`--tuning`), and the table has the other.
"""

import argparse
import warnings
from itertools import product

import numpy as np
import pandas as pd
from common import write_table
from joblib import Parallel, delayed
from lightgbm import LGBMRegressor
from scipy import special, stats
from sklearn.ensemble import RandomForestRegressor
from sklearn.neural_network import MLPRegressor

from sklearn_ale import accumulated_local_effects as ale

RULES = ("aleplot", "steady")
MODELS = {
    "boosting": lambda: LGBMRegressor(n_estimators=80, n_jobs=1, verbose=-1),
    "forest": lambda: RandomForestRegressor(30, min_samples_leaf=3, random_state=0),
    "network": lambda: MLPRegressor(
        hidden_layer_sizes=20, solver="lbfgs", random_state=0
    ),
}
TIES = [
    ("none", 0),
    *(("linear", strength) for strength in (0.5, 0.9, 0.99, 0.999)),
    *product(("curved", "clustered"), (0.9, 0.99)),
]


def rows_at(kind, strength, x0, noise):
    """`x1` is tied to `x0`, by a correlation of `strength` with some function of it."""
    tie = {
        "curved": np.sqrt(2) * np.cos(2 * np.pi * special.ndtr(x0)),
        "clustered": (np.digitize(x0, [-0.43, 0.43]) - 1) * np.sqrt(1.5),
    }.get(kind, x0)
    x1 = strength * tie + np.sqrt(1 - strength**2) * noise[:, 0]
    return np.column_stack([x0, x1, noise[:, 1]])


def number_case(kind, strength, n_rows, name, seed):
    """The truth integrates the fitted model over the known conditional distribution."""

    def draw(number):
        normal = np.random.default_rng([seed, 1 + number]).normal(size=(n_rows, 3))
        return rows_at(kind, strength, normal[:, 0], normal[:, 1:])

    X = draw(-1)
    y = X[:, 0] + X[:, 1] ** 2 + X[:, 0] * X[:, 2]
    model = MODELS[name]().fit(X, y + np.random.default_rng(seed).normal(size=n_rows))
    edges = np.linspace(-5, 5, 2001)
    noise = special.ndtri(stats.qmc.Sobol(2, seed=seed).random(512))
    middles = np.repeat(edges[1:] - 0.0025, len(noise))
    rows = rows_at(kind, strength, middles, np.tile(noise, (2000, 1)))
    low, high = (
        model.predict(rows + np.array([shift, 0, 0])) for shift in (-0.0025, 0.0025)
    )
    truth = np.append(0, (high - low).reshape(2000, -1).mean(axis=1).cumsum())
    truth -= np.average(truth, weights=stats.norm.pdf(edges))
    return model, draw, lambda x: np.interp(x, edges, truth), {}


def level_case(kind, n_levels, n_rows, name, seed):
    """`z` is near the level `k`, or its group of five, beside twelve idle columns."""
    centres = np.arange(n_levels) // (5 if kind == "nested levels" else 1)
    centres = centres * (5.0 if kind == "nested levels" else kind != "free levels")
    shares = (1.0 + np.random.default_rng([seed, 1]).permutation(n_levels)) ** -1.0
    shares = shares / shares.sum() if kind == "uneven tied levels" else None
    labels = np.random.default_rng(seed).permutation(n_levels)
    rank = np.argsort(labels)

    def draw(number):
        rng = np.random.default_rng([seed, 2 + number])
        k, noise = rng.choice(n_levels, n_rows, p=shares), rng.normal(size=(n_rows, 14))
        return np.column_stack([labels[k], centres[k] + noise[:, 0], noise[:, 1:]])

    def model(X):
        k = rank[X[:, 0].astype(int)]
        slope = centres[k] if kind == "nested levels" else k
        return slope * X[:, 1] / n_levels + np.sin(7 * k) * X[:, 2]

    def curve(x):
        values = centres**2 / (2 * n_levels)
        return (values - np.average(values, weights=shares))[rank[x.astype(int)]]

    return model, draw, curve, {"categorical_features": [0]}


def measure(case, seed, n_draws):
    warnings.simplefilter("ignore")
    make = level_case if "levels" in case[0] else number_case
    model, draw, curve, options = make(*case, seed)
    found = dict(zip(["Dependence", "strength", "rows", "model"], case, strict=True))
    for rule in RULES:
        squares, covered = [], []
        for X in map(draw, range(n_draws)):
            result = ale(model, X, 0, rule=rule, confidence_level=0.95, **options)
            errors = result.average[0] - curve(result.grid_values[0])
            weights = result.grid_weights
            is_in = abs(errors) <= (result.upper - result.average)[0]
            covered.append(np.average(is_in, weights=weights))
            errors -= np.average(errors, weights=weights)
            squares.append(np.average(errors**2, weights=weights))
        found |= {rule: np.sqrt(np.mean(squares)), f"{rule} coverage": np.mean(covered)}
    return found


def cases(is_tuning):
    """Every other cell of the grid, like the squares of one colour on a chessboard."""
    levels = product(
        ("free levels", "tied levels", "nested levels", "uneven tied levels"),
        (13, 30, 100),
    )
    grids = [
        (TIES, (300, 1000, 2000, 8000), MODELS),
        (levels, (1000, 3000), ["formula"]),
    ]
    for grid in grids:
        for cell in product(*map(enumerate, grid)):
            numbers, (tie, n_rows, model) = zip(*cell, strict=True)
            if sum(numbers) % 2 == is_tuning:
                yield *tie, n_rows, model


def summary(table):
    table = table.assign(share=table["steady"] / table["aleplot"])
    is_number = table["model"] != "formula"
    strength = np.where(table["strength"] > 0.9, " 0.99 and up", " up to 0.9")
    kind = table["Dependence"].replace("none", "linear")
    case = kind.where(~is_number, "trees, " + kind + strength)
    for label, part in table.groupby(
        case.mask(table["model"] == "network", "networks")
    ):
        worst, least = part.loc[part["share"].idxmax()], part["steady coverage"].min()
        yield {
            "Case": label,
            "Error share": f"{part['share'].mean():.2f}",
            **{f"Coverage, {r}": f"{part[f'{r} coverage'].mean():.0%}" for r in RULES},
            "Least coverage": f"{least:.0%}",
            "Worst share": "{share:.2f} ({strength:g}, {rows} rows, {model})".format(
                **worst
            ),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="run the other half")
    parser.add_argument("--draws", type=int, default=40, help="samples for each case")
    arguments = parser.parse_args()
    runs = enumerate(cases(arguments.tuning), 1000 * arguments.tuning)
    table = pd.DataFrame(
        Parallel(2)(delayed(measure)(case, i, arguments.draws) for i, case in runs)
    )
    print(table.round(3).to_string(index=False))
    if arguments.tuning:
        print(pd.DataFrame(summary(table)).to_string(index=False))
    else:
        write_table("dependence", list(summary(table)))
