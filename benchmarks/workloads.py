"""The models and data of the speed table."""

import numpy as np
from common import correlated, load_adult
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVR
from xgboost import XGBRegressor

BOOSTING = HistGradientBoostingRegressor(
    max_iter=200, early_stopping=False, random_state=0
)
# Label, model, shape of X, and the number of rows to fit on
SYNTHETIC = {
    "boosting": ("Histogram boosting, 200 trees", BOOSTING, (50_000, 20), None),
    "lightgbm": (
        "LightGBM, 200 trees",
        LGBMRegressor(n_estimators=200, verbose=-1),
        (50_000, 20),
        None,
    ),
    "xgboost": (
        "XGBoost, 200 trees",
        XGBRegressor(n_estimators=200),
        (50_000, 20),
        None,
    ),
    "forest": (
        "Random forest, 50 full trees",
        RandomForestRegressor(50, n_jobs=2, random_state=0),
        (50_000, 20),
        None,
    ),
    "ridge": ("Ridge", Ridge(), (200_000, 50), None),
    "mlp": (
        "MLP, 100 hidden units",
        MLPRegressor(max_iter=10, random_state=0),
        (50_000, 20),
        None,
    ),
    "svr": ("RBF SVR fitted on 1,000 rows", SVR(), (5_000, 20), 1000),
}


def synthetic(name):
    label, model, shape, n_fit = SYNTHETIC[name]
    X, y = correlated(*shape)
    return (
        f"{label}, {shape[0]:,} x {shape[1]}",
        clone(model).fit(X[:n_fit], y[:n_fit]),
        X,
    )


class OpaqueBoosting(HistGradientBoostingClassifier):
    """A subclass could override anything, so its trees are not read."""


def adult(path, opaque):
    """Our model and frame, then the same for peers, which need numbers in an array."""
    X, y = load_adult(path)
    categorical = [j for j, name in enumerate(X) if X[name].dtype.kind not in "iuf"]
    codes = np.column_stack(
        [X[n].factorize()[0] if j in categorical else X[n] for j, n in enumerate(X)]
    )

    def fit(data, final):
        encoder = OneHotEncoder(sparse_output=False, handle_unknown="ignore")
        columns = make_column_transformer(
            (encoder, categorical), remainder="passthrough"
        )
        return make_pipeline(columns, final(random_state=0)).fit(data, y)

    ours = fit(X, OpaqueBoosting if opaque else HistGradientBoostingClassifier)
    return (
        ours,
        X,
        fit(codes.astype(float), HistGradientBoostingClassifier),
        codes.astype(float),
        categorical,
    )
