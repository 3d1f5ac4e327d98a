"""Time one peer on one pickled case: ``python peers.py PEER CASE``.

`speed.py` runs this in the peers' own environment. It prints the seconds taken.
"""

import sys
import warnings

import joblib
import numpy as np
import pandas as pd
from common import seconds
from sklearn.base import BaseEstimator, RegressorMixin


class OnArrays(RegressorMixin, BaseEstimator):
    """The model as a regressor on arrays or frames, which is what every peer takes."""

    def __init__(self, model):
        self.model = model

    def __sklearn_is_fitted__(self):
        return True

    def fit(self, X, y):
        return self

    def predict(self, X):
        X = np.asarray(X)
        if hasattr(self.model, "predict_proba"):
            return self.model.predict_proba(X)[:, 1]
        return self.model.predict(X)


def as_frame(X):
    return pd.DataFrame(X, columns=[f"x{j}" for j in range(X.shape[1])])


def effector(model, X, case):
    import effector

    def run():
        ale = effector.ALE(X, model.predict, nof_instances="all")
        ale.fit(
            case["features"],
            binning_method=effector.axis_partitioning.Fixed(case["intervals"]),
        )

    return [] if case["pairs"] or case["bootstraps"] else [run]


def hidimstat(model, X, case):
    from hidimstat.visualization.accumulated_local_effects import (
        compute_ale_1d,
        compute_ale_2d,
    )

    grid = {"grid_resolution": case["intervals"], "percentiles": (0, 100)}
    band = {
        "confidence_level": 0.95 * bool(case["bootstraps"]),
        "n_bootstraps": case["bootstraps"],
    }

    def run(n_jobs):
        for j in case["features"]:
            kind = "categorical" if j in case["categorical"] else "continuous"
            compute_ale_1d(model, X, j, kind, n_jobs=n_jobs, **grid, **band)
        for pair in case["pairs"]:
            compute_ale_2d(model, X, list(pair), **grid)

    return [lambda: run(1)] + [lambda: run(2)] * bool(case["bootstraps"])


def pyale(model, X, case):
    import PyALE

    def run():
        frame = as_frame(X)
        options = {"grid_size": case["intervals"], "include_CI": False, "plot": False}
        for j in case["features"]:
            kind = "discrete" if j in case["categorical"] else "continuous"
            PyALE.ale(frame, model, [f"x{j}"], kind, **options)
        for pair in case["pairs"]:
            PyALE.ale(frame, model, [f"x{j}" for j in pair], **options)

    return [] if case["bootstraps"] else [run]


def scikit_explain(model, X, case):
    import skexplain

    def run(n_jobs):
        toolkit = skexplain.ExplainToolkit(
            ("model", model), X=as_frame(X), y=np.arange(len(X)) / 2
        )
        options = {
            "n_bins": case["intervals"],
            "n_jobs": n_jobs,
            "n_bootstrap": case["bootstraps"] or 1,
        }
        toolkit.ale([f"x{j}" for j in case["features"]], **options)
        if case["pairs"]:
            toolkit.ale([(f"x{i}", f"x{j}") for i, j in case["pairs"]], **options)

    return [lambda: run(1), lambda: run(2)]


PEERS = {
    "effector": effector,
    "hidimstat": hidimstat,
    "PyALE": pyale,
    "scikit-explain": scikit_explain,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    case = joblib.load(sys.argv[2])
    OnArrays(case["model"]).predict(case["X"][:1000])  # as speed.py does for us
    runs = PEERS[sys.argv[1]](OnArrays(case["model"]), case["X"], case)
    best = min(
        (seconds(run, most=case["repeats"]) for run in runs), default=float("nan")
    )
    print(f"\n{best}")
