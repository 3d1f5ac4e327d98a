"""Wrapped models and ensembles against the plain loop, and what growth costs."""

import io
import warnings

import matplotlib
import numpy as np
import pandas as pd
import xgboost
from catboost import CatBoostRegressor
from common import correlated, duration, plain_loop, seconds, times, write_table
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder, StandardScaler, TargetEncoder

from sklearn_ale import ale_decomposition

OPTIONS = {"grid_resolution": 101, "rule": "aleplot", "n_jobs": 2}
X, Y = correlated(40_000, 16)


def boosting(kind=ensemble.HistGradientBoostingRegressor):
    return kind(max_iter=200, early_stopping=False)


def workloads():
    classifier = boosting(ensemble.HistGradientBoostingClassifier)
    members = [("trees", boosting()), ("ridge", Ridge())]
    log = {"func": np.log, "inverse_func": np.exp}
    pipeline = make_pipeline(StandardScaler(), boosting())
    return {
        "Boosting, bare": (boosting(), Y),
        "Log target around boosting": (
            TransformedTargetRegressor(boosting(), **log),
            np.exp(Y / 9),
        ),
        "Log target around a pipeline": (
            TransformedTargetRegressor(pipeline, **log),
            np.exp(Y / 9),
        ),
        "Calibrated boosting, 3 folds": (
            CalibratedClassifierCV(classifier, cv=3),
            Y > 0,
        ),
        "Fixed threshold": (FixedThresholdClassifier(classifier), Y > 0),
        "Stacking of boosting and Ridge": (
            ensemble.StackingRegressor(members, cv=2),
            Y,
        ),
        "Voting of the same": (ensemble.VotingRegressor(members), Y),
        "Multi-output boosting": (
            MultiOutputRegressor(boosting()),
            np.column_stack([Y, Y * X[:, 0]]),
        ),
        "One against the rest": (
            OneVsRestClassifier(classifier),
            np.digitize(Y, [-2, 2]),
        ),
        "Bagged trees, half the features": (
            ensemble.BaggingRegressor(n_estimators=20, max_features=0.5, n_jobs=2),
            Y,
        ),
        "CatBoost, 1,000 trees": (
            CatBoostRegressor(verbose=0, allow_writing_files=False),
            Y,
        ),
    }


def against_loop(label, model, predict):
    def raw(rows):
        return predict(rows).reshape(len(rows), -1)[:, -1]

    ale_decomposition(model, X[:99], method="structure")  # load the kernel
    ours = seconds(lambda: ale_decomposition(model, X, **OPTIONS), most=3)
    loop = seconds(lambda: plain_loop(raw, X, range(16)), budget=1)
    row = {
        "Model": label,
        "Time": duration(ours),
        "Against plain loop": times(loop / ours),
    }
    print(row, flush=True)
    return row


def wrapped_rows():
    for label, (model, y) in workloads().items():
        model.fit(X, y)
        yield against_loop(label, model, getattr(model, "predict_proba", model.predict))
    booster = xgboost.train({}, xgboost.DMatrix(X, Y), 200)
    yield against_loop("xgboost.Booster, 200 trees", booster, booster.inplace_predict)


def levels(n_levels, n_columns, n_rows=20_000):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, n_levels, (n_rows, n_columns))
    frame = (
        pd.DataFrame(codes.astype(str))
        .add_prefix("c")
        .assign(x=rng.normal(size=n_rows))
    )
    y = np.sin(codes).sum(axis=1) + np.cos(codes[:, 0]) * frame["x"]
    encoder = (
        TargetEncoder(target_type="continuous") if n_levels > 99 else OrdinalEncoder()
    )
    columns = make_column_transformer(
        (encoder, list(frame)[:-1]), remainder="passthrough"
    )
    return make_pipeline(columns, boosting()).fit(frame, y), frame


def growth_rows():
    model = boosting().fit(X, Y)
    cases = {
        "Levels, 400 to 4,000": (levels(400, 1), levels(4000, 1)),
        "Categorical columns, 10 to 100": (levels(8, 10), levels(8, 100)),
        "Rows on trees, 100,000 to 1,000,000": [
            (model, correlated(n, 16)[0]) for n in (10**5, 10**6)
        ],
    }
    for label, both in cases.items():
        small, large = (
            seconds(lambda own=own: ale_decomposition(*own), most=2) for own in both
        )
        yield {
            "Ten times the": label,
            "Small": duration(small),
            "Large": duration(large),
            "Growth": times(large / small),
        }


def drawing_row():
    X, y = correlated(20_000, 30)
    model = boosting().fit(X, y)
    result = ale_decomposition(model, X)

    def draw():
        result.plot(max_features=None).figure_.savefig(io.BytesIO())

    return {
        "Compute 30 curves": duration(seconds(lambda: ale_decomposition(model, X))),
        "Draw and save them": duration(seconds(draw, 6)),
    }


if __name__ == "__main__":
    matplotlib.use("agg")
    warnings.filterwarnings("ignore", "X does not have valid feature names")
    write_table("wrapped", list(wrapped_rows()))
    write_table("growth", list(growth_rows()))
    write_table("drawing", [drawing_row()])
