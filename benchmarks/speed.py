"""The speed table: all features, one feature, and a first call, beside the peers.

Every time is end to end through the public call, on all rows, with two workers.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from itertools import combinations

import joblib
import numpy as np
from common import (
    correlated,
    duration,
    merged_into,
    plain_loop,
    seconds,
    times,
    write_table,
)
from peer_env import PEERS, time_peers
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.inspection import partial_dependence
from workloads import SYNTHETIC, adult, synthetic

from sklearn_ale import accumulated_local_effects, ale_decomposition

PARTS = [*SYNTHETIC, "adult", "pairs", "first"]
OPTIONS = {"grid_resolution": 101, "rule": "aleplot", "n_jobs": 2}
FIRST_CALL = """
import sys, time, joblib, sklearn_ale
model, X = joblib.load(sys.argv[1])
model.predict(X)  # what scikit-learn sets up on first use is neither side's cost
start = time.perf_counter()
options = {"grid_resolution": 101, "rule": "aleplot", "method": sys.argv[2]}
sklearn_ale.ale_decomposition(model, X, **options)
print(time.perf_counter() - start)
"""


def largest_gap(model, X, **options):
    """How far the fast path is from brute force, relative to the largest effect."""
    fast, brute = (
        ale_decomposition(model, X, method=m, **options).effects
        for m in ("structure", "brute")
    )
    gap = max(abs(fast[key].average - brute[key].average).max() for key in brute)
    gap /= max(abs(effect.average).max() for effect in brute.values())
    assert gap < (1e-4 if type(model).__name__.startswith("XGB") else 1e-9), gap
    return f"{gap:.0e}"


def against(peers, ours):
    return times(min(peers.values()) / ours) if peers else "n/a"


def all_features(label, model, X, predict, peers, loop=None, **options):
    options = OPTIONS | options
    gap = largest_gap(model, X, **options)
    ours = seconds(lambda: ale_decomposition(model, X, **options), budget=6, most=7)
    pairs = options.get("pairs")
    defaults = seconds(lambda: ale_decomposition(model, X, pairs=pairs, n_jobs=2))
    row = {
        "Workload": label,
        "Time": duration(ours),
        "With defaults": duration(defaults),
        "In predict calls": f"{ours / seconds(lambda: predict(X)):.1f}",
        "Against plain loop": times(seconds(loop) / ours) if loop else "n/a",
        "Against fastest peer": against(peers, ours),
        "Gap to brute force": gap,
    }
    print(row, flush=True)
    return row, {
        "Workload": label,
        **{p: duration(peers[p]) if p in peers else "n/a" for p in PEERS},
    }


def one_feature(label, model, X, peers):
    ours = seconds(lambda: accumulated_local_effects(model, X, 0, **OPTIONS))
    return {
        "Workload": label,
        "Time": duration(ours),
        "Against plain loop": times(
            seconds(lambda: plain_loop(model.predict, X, [0])) / ours
        ),
        "Against fastest peer": against(peers, ours),
        "Against partial_dependence": times(
            seconds(lambda: partial_dependence(model, X, [0])) / ours
        ),
    }


def first_call(model, X, method="auto", cache=None, runs=1):
    with tempfile.TemporaryDirectory() as folder:
        joblib.dump((model, X), path := os.path.join(folder, "case.pickle"))
        environment = os.environ | ({"NUMBA_CACHE_DIR": cache} if cache else {})
        command = [sys.executable, "-c", FIRST_CALL, path, method]
        return np.median(
            [
                float(subprocess.check_output(command, env=environment))
                for _ in range(runs)
            ]
        )


def first_calls(peers_of):
    X, y = correlated(1000, 3)
    forest = RandomForestRegressor(10, random_state=0).fit(X, y)
    runs = [peers_of(forest, X, [0, 1, 2], repeats=1) for _ in range(3)]
    peers = {peer: np.median([run[peer] for run in runs]) for peer in runs[0]}
    small = first_call(forest, X, runs=3)
    with tempfile.TemporaryDirectory() as cache:
        compiling, loading = (
            first_call(forest, X, "structure", cache) for _ in range(2)
        )
    cases = [
        ("A forest of 10 trees, 1,000 x 3", small, against(peers, small)),
        ("The same, forced to compile the tree kernel", compiling, "n/a"),
        ("The same, forced to load it from the cache", loading, "n/a"),
    ]
    return [
        {
            "First call in a new process": c,
            "Time": duration(t),
            "Against fastest peer": r,
        }
        for c, t, r in cases
    ]


def synthetic_rows(name, peers_of):
    label, model, X = synthetic(name)
    columns = list(range(X.shape[1]))
    peers = peers_of(model, X, columns)
    row = all_features(
        label,
        model,
        X,
        model.predict,
        peers,
        lambda: plain_loop(model.predict, X, columns),
    )
    return row, one_feature(label, model, X, peers_of(model, X, [0]))


def adult_rows(path, peers_of):
    peers = None
    for opaque, ending in ((False, "boosting"), (True, "an opaque model")):
        model, X, coded_model, codes, categorical = adult(path, opaque)
        peers = peers or peers_of(
            coded_model, codes, list(range(12)), categorical=categorical
        )
        yield all_features(
            f"Adult, one-hot pipeline and {ending}",
            model,
            X,
            model.predict_proba,
            peers,
        )


def pair_row(peers_of):
    _, model, X = synthetic("boosting")
    pairs = list(combinations(range(20), 2))
    # Peers take minutes and share no work between effects, so we scale up a tenth.
    tenth = peers_of(model, X, [0, 1], intervals=20, pairs=pairs[::10])
    peers = {peer: 10 * value for peer, value in tenth.items()}
    label = "Boosting, 20 curves and 190 pairs, 20 intervals"
    return all_features(
        label, model, X, model.predict, peers, pairs="all", grid_resolution=21
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--adult",
        default=os.environ.get("ADULT_DATA"),
        help="path of adult.data; by default it is downloaded",
    )
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--only", nargs="+", choices=PARTS, help="redo only these rows")
    arguments = parser.parse_args()
    peers_of = (lambda *args, **kwargs: {}) if arguments.no_peers else time_peers
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.filterwarnings("ignore", "X does not have valid feature names")

    wanted = arguments.only or PARTS
    both = [synthetic_rows(name, peers_of) for name in SYNTHETIC if name in wanted]
    rows = [row for row, _ in both]
    if "adult" in wanted:
        rows += adult_rows(arguments.adult, peers_of)
    if "pairs" in wanted:
        rows.append(pair_row(peers_of))
    tables = {
        "speed": [ours for ours, _ in rows],
        "peers": [theirs for _, theirs in rows],
        "one_feature": [single for _, single in both],
        "first_call": first_calls(peers_of) if "first" in wanted else [],
    }
    for name, table in tables.items():
        write_table(name, merged_into(name, table) if arguments.only else table)


if __name__ == "__main__":
    main()
