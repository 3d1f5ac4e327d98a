"""Data, timing and table writing for the benchmarks. Imports nothing of ours."""

import argparse
import csv
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_openml

FIGURES = Path(__file__).parents[1] / "doc" / "figures"
ADULT_COLUMNS = (
    "age workclass fnlwgt education education_num marital_status occupation "
    "relationship race sex capital_gain capital_loss hours_per_week native_country "
    "income"
)


def correlated(n_rows, n_columns, seed=0):
    """Normal features with correlation 0.5, and a target that uses them all."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns))
    X += rng.standard_normal((n_rows, 1))
    X *= np.sqrt(0.5)
    y = (
        X @ np.linspace(0, 1, n_columns)
        + X[:, 0] * X[:, 1]
        + rng.standard_normal(n_rows)
    )
    for column in X.T[: n_columns // 2][:10]:
        y += np.sin(2 * column)
    return X, y


def load_adult(path):
    """The 12 features of the census example, from `adult.data` or from OpenML."""
    names = ADULT_COLUMNS.split()
    if path:
        frame = pd.read_csv(path, names=names, skipinitialspace=True, na_values="?")
    else:
        frame = (
            fetch_openml("adult", version=2).frame.set_axis(names, axis=1).head(32_561)
        )
    return frame.drop(columns=["fnlwgt", "education", "income"]), frame["income"]


def load_bike(path):
    """UCI's hourly bike rentals, from `hour.csv`, with the timestamp as `when`."""
    frame = pd.read_csv(path)
    when = pd.to_datetime(frame["dteday"]) + pd.to_timedelta(frame["hr"], "h")
    return frame.assign(when=when)


def data_paths(description):
    """A parser with the options that say where the real data sets are."""
    parser = argparse.ArgumentParser(description=description)
    for name, file in (("adult", "adult.data"), ("bike", "hour.csv")):
        default = os.environ.get(f"{name.upper()}_DATA")
        parser.add_argument(f"--{name}", default=default, help=f"path of UCI's {file}")
    return parser


def seconds(function, budget=3.0, most=5):
    """The best of up to `most` runs, starting none after `budget` seconds."""
    times = []
    while len(times) < most and sum(times) < budget:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def plain_loop(predict, X, features, n_intervals=100):
    """ALE as other packages compute it: two calls to `predict` per feature."""
    moved, curves = X.copy(), []
    for j in features:
        edges = np.unique(
            np.quantile(
                X[:, j], np.linspace(0, 1, n_intervals + 1), method="inverted_cdf"
            )
        )
        interval = np.searchsorted(edges[1:-1], X[:, j])
        moved[:, j] = edges[interval + 1]
        change = predict(moved)
        moved[:, j] = edges[interval]
        change = change - predict(moved)
        moved[:, j] = X[:, j]
        curves.append(np.cumsum(np.bincount(interval, change) / np.bincount(interval)))
    return curves


def duration(value):
    return f"{value * 1000:.0f} ms" if value < 0.9995 else f"{value:.1f} s"


def times(ratio):
    return f"{ratio:.1f}x" if ratio < 9.95 else f"{ratio:.0f}x"


def merged_into(name, rows):
    """The saved table, with `rows` in place of those that have the same first cell."""
    with open(FIGURES / f"{name}.csv", newline="") as file:
        saved = list(csv.DictReader(file))
    return list({next(iter(row.values())): row for row in saved + rows}.values())


def write_table(name, rows):
    """Print rows, which are dicts with the same keys, and save them for the manual."""
    print(pd.DataFrame(rows).to_string(index=False), end="\n\n", flush=True)
    with open(FIGURES / f"{name}.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def timed_by_size(tasks, sizes):
    """A row for each of `tasks(n_rows)`, with its time at each size."""
    rows = {}
    for n_rows in sizes:
        for label, task in tasks(n_rows).items():
            row = rows.setdefault(label, {"Task": label})
            row[f"{n_rows:,} rows"] = duration(seconds(task, budget=2))
    return list(rows.values())
