"""How often 95% bands hold the truth, and how often p-values cry wolf.

A row band's truth is the fixed model's effect on a million rows.
A refit band's is the mean effect of models on fresh samples.
"""

import numpy as np
import pandas as pd
from common import write_table
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression

from sklearn_ale import accumulated_local_effects as ale
from sklearn_ale import ale_decomposition

MODELS = {
    "Linear": LinearRegression(),
    "Forest": RandomForestRegressor(15, min_samples_leaf=5, max_features=2),
    "Early-stopped boosting": HistGradientBoostingRegressor(
        max_leaf_nodes=8, early_stopping=True
    ),
}
NAMES = ["a", "b", "weak", "noise", "other noise"]
EDGES = np.linspace(-1, 1, 21)
GRID = {"custom_values": dict.fromkeys(range(5), EDGES), "feature_names": NAMES}
N_ROWS, ROW_REPEATS, REFIT_REPEATS, N_REFITS = 1000, 300, 40, 39


def draw(n_rows, rng):
    X = rng.uniform(-1, 1, (n_rows, 5))
    y = X[:, 0] * (2 + 2 * X[:, 1]) + X[:, 1] + 0.2 * X[:, 2]
    return X, y + rng.normal(size=n_rows)


def as_drawn(case, rng):
    """Rows for one case of the row band, and what to say of them."""
    if case == "Clusters of 10":  # that share all features but the explained one
        X = draw(N_ROWS, rng)[0]
        X[:, 1:] = X[::10, 1:].repeat(10, axis=0)
        return X, {"clusters": np.arange(N_ROWS) // 10}
    if case == "Each row 10 times":
        return draw(300, rng)[0].repeat(10, axis=0), {"clusters": np.arange(3000) // 10}
    weights = rng.lognormal(0, 2, N_ROWS) if case == "Lognormal weights" else None
    return draw(N_ROWS, rng)[0], {"sample_weight": weights}


def row_coverage(model, case):
    rng, features = (
        np.random.default_rng(0),
        {"Strong pair": (0, 1), "Idle pair": (0, 2)}.get(case, 0),
    )
    if features and isinstance(model, LinearRegression):
        return "n/a"
    model = clone(model).fit(*draw(N_ROWS, rng))
    truth = ale(
        model, draw(1_000_000, rng)[0], features, rule="aleplot", **GRID
    ).average
    hits = []
    for _ in range(ROW_REPEATS * (4 if isinstance(model, LinearRegression) else 1)):
        X, options = as_drawn(case, rng)
        result = ale(model, X, features, confidence_level=0.95, **options, **GRID)
        if result.lower.shape == truth.shape:
            hits.append(np.mean((result.lower <= truth) & (truth <= result.upper)))
    return f"{np.mean(hits):.1%}"


def refitted(model, seed, explained):
    X, y = draw(N_ROWS, np.random.default_rng(seed))
    options = {"train": (X, y), "n_refits": N_REFITS, "random_state": seed}
    result = ale_decomposition(clone(model).fit(X, y), explained, **options, **GRID)
    bands = [
        [e[key][0] for key in ("average", "lower", "upper")]
        for e in result.effects.values()
    ]
    return bands, result.importances["p_value"]


def refit_row(name, model):
    explained = draw(N_ROWS, np.random.default_rng(0))[0]
    runs = Parallel(2)(
        delayed(refitted)(model, 1 + i, explained) for i in range(REFIT_REPEATS)
    )
    own, lower, upper = np.moveaxis([bands for bands, _ in runs], 2, 0)
    truth, is_found = own.mean(axis=0), pd.DataFrame([p for _, p in runs]) < 0.05
    needed = 2 * 1.96 * own.std(axis=0, ddof=1).mean()
    return {
        "Model": name,
        "Coverage": f"{np.mean((lower <= truth) & (truth <= upper)):.1%}",
        "Width over that needed": f"{np.mean(upper - lower) / needed:.2f}",
        "Noise under p = 0.05": f"{is_found[NAMES[3:]].mean(axis=None):.1%}",
        "Power, strong": f"{is_found[NAMES[:2]].mean(axis=None):.0%}",
        "Power, weak": f"{is_found['weak'].mean():.0%}",
    }


if __name__ == "__main__":
    cases = [
        "Curve",
        "Strong pair",
        "Idle pair",
        "Lognormal weights",
        "Clusters of 10",
        "Each row 10 times",
    ]
    rows = []
    for name, model in MODELS.items():
        found = Parallel(2)(delayed(row_coverage)(model, case) for case in cases)
        rows.append({"Model": name, **dict(zip(cases, found, strict=True))})
    write_table("coverage", rows)
    write_table("refit_coverage", [refit_row(*own) for own in MODELS.items()])
