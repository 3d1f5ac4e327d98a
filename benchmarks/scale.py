"""Time and peak memory on large inputs.

Memory is the peak of what the call allocates, as tracemalloc sees it in a second run.
That covers NumPy, and so the tree kernel, which allocates nothing itself.
"""

import tempfile
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import correlated, duration, seconds, write_table
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sklearn_ale import ale_decomposition


class OpaqueRidge(Ridge):
    """A subclass, whose structure is not read."""


def measure(label, model, X, **options):
    def run():
        return ale_decomposition(model, X, n_jobs=2, **options)

    time = seconds(run, most=2)
    tracemalloc.start()
    path = next(iter(run().effects.values())).predictor
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    if isinstance(X, pd.DataFrame):
        size = X.memory_usage(deep=True).sum()
    else:
        size = X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes
    row = {
        "Input": label,
        "Path": path,
        "Time": duration(time),
        "X": f"{size / 1e6:,.0f} MB",
        "Peak beyond X": f"{peak / 1e6:,.0f} MB",
    }
    print(row, flush=True)
    return row, time, peak / size


def tall():
    X, y = correlated(10_000_000, 20)
    train = X[:20_000], y[:20_000]
    models = [
        HistGradientBoostingRegressor(early_stopping=False).fit(*train),
        Ridge().fit(*train),
        MLPRegressor(hidden_layer_sizes=30, max_iter=3).fit(*train),
        make_pipeline(StandardScaler(), OpaqueRidge()).fit(*train),
        OpaqueRidge().fit(*train),
    ]
    for model in models:
        runs = [measure("", model, X[: millions * 10**6]) for millions in (1, 2, 10)]
        yield {
            "Path": runs[0][0]["Path"],
            "1 million rows": runs[0][0]["Time"],
            "10 million rows": runs[2][0]["Time"],
            "Ratio": f"{runs[2][1] / runs[0][1]:.1f}",
            "Peak / X, 2 million": f"{runs[1][2]:.2f}",
            "Peak / X, 10 million": f"{runs[2][2]:.2f}",
        }


def shapes():
    rng = np.random.default_rng(0)
    for n_columns in (200, 2000):
        X, y = correlated(20_000, n_columns)
        yield measure(f"20,000 x {n_columns:,}, Ridge", Ridge().fit(X, y), X)
    boosting = HistGradientBoostingRegressor(max_iter=50).fit(X[:3000], y[:3000])
    yield measure("20,000 x 2,000, boosting", boosting, X)

    X = sparse.random(100_000, 100_000, 5e-4, format="csr", random_state=rng)
    model = Ridge().fit(X, rng.normal(size=100_000))
    for method in ("auto", "brute"):
        yield measure(
            "100,000 x 100,000 sparse, 50 features",
            model,
            X,
            features=range(50),
            method=method,
        )

    X, y = correlated(100_000, 20)
    model = LogisticRegression(max_iter=10).fit(
        X[:10_000], pd.qcut(y[:10_000], 100, labels=False)
    )
    yield measure("100,000 x 20, 100 classes", model, X)

    frame = (
        pd.DataFrame(X[:, :10])
        .add_prefix("x")
        .assign(level=pd.qcut(X[:, 10], 1000, labels=False).astype(str))
    )
    columns = make_column_transformer(
        (OneHotEncoder(), ["level"]), remainder="passthrough"
    )
    yield measure(
        "100,000 x 11, one with 1,000 levels",
        make_pipeline(columns, Ridge()).fit(frame, y),
        frame,
    )

    X, y = correlated(2_000_000, 20)
    model = Ridge().fit(X[:1000], y[:1000])
    yield measure(
        "2,000,000 x 20, weighted", model, X, sample_weight=rng.integers(0, 5, len(X))
    )
    yield measure("2,000,000 x 20, float32", model, X.astype(np.float32))
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "X.npy", X)
        yield measure(
            "2,000,000 x 20, memory-mapped", model, np.load(path, mmap_mode="r")
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    write_table("shapes", [row for row, *_ in shapes()])
    write_table("tall", list(tall()))
