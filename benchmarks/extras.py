"""What bands, groups, rankings and the transformer cost on top of the curves."""

import argparse
import warnings

import matplotlib
import numpy as np
from common import correlated, duration, seconds, times, write_table
from peer_env import time_peers
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_validate

from sklearn_ale import ALEDisplay, ALETransformer, ale_decomposition

OPTIONS = {"n_jobs": 2}
PAIR = {"features": [(0, 1)], "grid_resolution": 140, "n_jobs": 2}
BOOTSTRAPS = 20


def rows_for(name, model, X, y, with_peers):
    def run(**options):
        return lambda: ale_decomposition(model, X, **OPTIONS, **options)

    folds = cross_validate(model, X, y, return_estimator=True, return_indices=True)
    step = ALETransformer(FrozenEstimator(model), **OPTIONS)
    tasks = {
        "Curves, importances and r2": run(),
        "With 95% bands": run(confidence_level=0.95),
        "With four subgroups": run(by=(X[:, 0] > 0) + 2 * (X[:, 1] > 0)),
        "With the 5 strongest of 45 pairs": lambda: ale_decomposition(
            model, X, pairs=5, n_jobs=2
        ),
        "With 95% bands for 500 clusters": run(
            confidence_level=0.95, clusters=np.arange(len(X)) % 500
        ),
        "With regions": run(by="auto"),
        "A 140 x 140 pair": lambda: ale_decomposition(model, X, **PAIR),
        "That pair with a band": lambda: ale_decomposition(
            model, X, confidence_level=0.95, **PAIR
        ),
        "With 20 refits": run(y=y, n_refits=BOOTSTRAPS, random_state=0),
        "from_cv_results, 5 folds, drawn": lambda: ALEDisplay.from_cv_results(
            folds, X, **OPTIONS
        ),
        "ALETransformer.fit_transform": lambda: step.fit_transform(X),
    }
    run(method="structure", pairs=1)()  # load the kernels
    measured = {label: seconds(task, most=9) for label, task in tasks.items()}
    fits = seconds(lambda: clone(model).fit(X, y)) * BOOTSTRAPS
    against = {"With 20 refits": f"the fits alone take {duration(fits)}"}
    if with_peers:
        peers = time_peers(
            model, X, list(range(X.shape[1])), bootstraps=BOOTSTRAPS, repeats=1
        )
        ratios = (
            f"{times(t / measured['With 95% bands'])} faster than {p}"
            for p, t in peers.items()
        )
        against["With 95% bands"] = ", ".join(ratios)
    curves = next(iter(measured.values()))
    return [
        {
            "Model": name,
            "Task": label,
            "Time": duration(t),
            "Relative to curves": f"{t / curves:.2f}",
            "Comparison": against.get(label, ""),
        }
        for label, t in measured.items()
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peers", action="store_true")
    with_peers = not parser.parse_args().no_peers
    matplotlib.use("agg")
    warnings.filterwarnings("ignore", "More than 20 figures")
    X, y = correlated(30_000, 10)
    models = {
        "Boosting": HistGradientBoostingRegressor(early_stopping=False, random_state=0),
        "Ridge": Ridge(),
    }
    write_table(
        "extras",
        [
            row
            for name, m in models.items()
            for row in rows_for(name, m.fit(X, y), X, y, with_peers)
        ],
    )
