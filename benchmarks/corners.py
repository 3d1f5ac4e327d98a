"""Every entry point and option, on a small and a large frame with many strings."""

import io
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
from common import correlated, duration, seconds, timed_by_size, write_table
from matplotlib import pyplot as plt
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from sklearn_ale import ALEDisplay, ALETransformer, ale_decomposition, ale_report
from sklearn_ale import accumulated_local_effects as ale

STRINGS = [f"s{j}" for j in range(20)]


def problem(n_rows):
    values, y = correlated(n_rows, 30)
    X = pd.DataFrame(values[:, :10]).add_prefix("x")
    for name, column in zip(STRINGS, values.T[10:], strict=True):
        X[name] = np.array([f"level {k}" for k in range(12)])[
            (2 * column + 6).clip(0, 11).astype(int)
        ]
    return X, y


def fit(X, y):
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    columns = make_column_transformer((encoder, STRINGS), remainder="passthrough")
    boosting = HistGradientBoostingClassifier(max_iter=50, early_stopping=False)
    return make_pipeline(columns, boosting).fit(X[:20_000], y[:20_000])


def saved(display):
    display.figure_.savefig(io.BytesIO())
    plt.close("all")


def tasks(n_rows):
    X, y = problem(n_rows)
    model, five = fit(X, y > 0), fit(X, pd.qcut(y, 5, labels=False))
    polars, objects = pl.from_pandas(X), X.astype(dict.fromkeys(STRINGS, object))
    numbers = sparse.csr_matrix(X.filter(like="x").clip(lower=1) - 1)
    linear = LogisticRegression().fit(numbers, y > 0)
    result = ale_decomposition(model, X, method="structure")
    ale_decomposition(
        model, X[:100], [0, 1], pairs=1, method="structure"
    )  # load the kernel
    natural = {"s0": sorted(set(X["s0"]))}
    return {
        "predict_proba, for scale": lambda: model.predict_proba(X),
        "One numeric feature": lambda: ale(model, X, "x0"),
        "One string feature, order given": lambda: ale(
            model, X, "s0", custom_values=natural
        ),
        "One string feature, order by similarity": lambda: ale(model, X, "s0"),
        "A numeric pair": lambda: ale(model, X, ("x0", "x1")),
        "A string pair, with band": lambda: ale(
            model, X, ("s0", "s1"), confidence_level=0.95
        ),
        "All 30 features": lambda: ale_decomposition(model, X),
        "... object strings": lambda: ale_decomposition(model, objects),
        "... polars": lambda: ale_decomposition(model, polars),
        "... weights": lambda: ale_decomposition(model, X, sample_weight=abs(y)),
        "... log-odds": lambda: ale_decomposition(model, X, response_method="log_odds"),
        "... uniform grid": lambda: ale_decomposition(model, X, grid="uniform"),
        "... bands": lambda: ale_decomposition(model, X, confidence_level=0.95),
        "... 12 subgroups": lambda: ale_decomposition(model, X, by="s0"),
        "... regions": lambda: ale_decomposition(model, X, by="auto"),
        "... five classes": lambda: ale_decomposition(five, X),
        "10 sparse features, logistic regression": lambda: ale_decomposition(
            linear, numbers
        ),
        "transform": lambda: result.transform(X),
        "to_frame": result.to_frame,
        "ALETransformer.fit_transform": lambda: ALETransformer(
            FrozenEstimator(model)
        ).fit_transform(X),
        "Draw and save one feature": lambda: saved(result.plot(["x0"])),
        "Draw and save 30 features": lambda: saved(result.plot(max_features=None)),
        "ale_report, 10 cards": lambda: ale_report(model, X, y > 0, max_features=10),
        "One feature with both comparisons, saved": lambda: saved(
            ALEDisplay.from_estimator(model, X, ["x0"], compare=["pd", "marginal"])
        ),
    }


def import_seconds(modules):
    return seconds(
        lambda: subprocess.run([sys.executable, "-c", f"import {modules}"], check=True),
        budget=8,
    )


if __name__ == "__main__":
    matplotlib.use("agg")
    rows = timed_by_size(tasks, (700, 300_000))
    for modules in ("sklearn.inspection", "sklearn_ale"):
        row = dict.fromkeys(rows[0], duration(import_seconds(modules)))
        rows.append(row | {"Task": f"import {modules}"})
    write_table("corners", rows)
