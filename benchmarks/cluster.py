"""One feature of a slow model, on one and on two Dask workers."""

import time

import joblib
from common import correlated, duration, seconds, times, write_table
from distributed import Client

from sklearn_ale import accumulated_local_effects


def slow(X):
    time.sleep(1e-4 * len(X))
    return X[:, 0] * X[:, 1]


def runs(n_workers, n_runs):
    X = correlated(20_000, 4)[0]

    def call():
        return accumulated_local_effects(slow, X, 0, rule="aleplot")

    with (
        Client(n_workers=n_workers, threads_per_worker=1, dashboard_address=None),
        joblib.parallel_config(backend="dask"),
    ):
        call()  # the workers import the package
        return [seconds(call, most=1) for _ in range(n_runs)]


if __name__ == "__main__":
    one, two = min(runs(1, 2)), runs(2, 12)
    row = {
        "One worker": duration(one),
        "Two, best of 12 runs": times(one / min(two)),
        "Two, worst": times(one / max(two)),
    }
    write_table("cluster", [row])
