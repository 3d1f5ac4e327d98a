"""effector's side of `regions.py`. Prints seconds, r2, and seconds for a report."""

import sys
import tempfile
import time
import warnings

import effector
import joblib
import matplotlib
from peers import OnArrays
from threadpoolctl import threadpool_limits

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    matplotlib.use("agg")
    case = joblib.load(sys.argv[1])
    X, predict = case["X"], OnArrays(case["model"]).predict
    options = {}
    if case["categorical"]:
        kinds = [
            "nominal" if j in case["categorical"] else "continuous"
            for j in range(X.shape[1])
        ]
        options["schema"] = effector.Schema(feature_types=kinds)
    with threadpool_limits(1):
        start = time.perf_counter()
        ale = effector.ALE(X, predict, nof_instances="all", **options)
        ale.fit("all")
        chain = ale.select_regions(ale.find_regions(features="all"))
        regions = time.perf_counter() - start
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        effector.explain(X, predict, y=case["y"], **options).to_html(
            f"{folder}/report.html"
        )
        print(f"\n{regions} {chain.final.r2} {time.perf_counter() - start}")
