"""Timestamps, dummies, many levels, many classes and many features, with defaults."""

import matplotlib
import numpy as np
import pandas as pd
from common import correlated, timed_by_size, write_table
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, TargetEncoder
from xgboost import XGBClassifier

from sklearn_ale import ALEDisplay, ALETransformer, ale_decomposition, ale_report
from sklearn_ale import accumulated_local_effects as ale


def sales(n_rows):
    rng = np.random.default_rng(0)
    values, y = correlated(n_rows, 6, seed=7)
    hours = pd.to_timedelta(rng.integers(0, 3 * 365 * 24, n_rows), "h")
    X = pd.DataFrame(values).add_prefix("x")
    X["when"] = pd.Timestamp("2020", tz="Europe/Paris") + hours
    X["shop"] = (rng.zipf(1.3, n_rows) % 900).astype(str)
    X = X.join(pd.get_dummies(rng.integers(0, 12, n_rows), prefix="aisle"))
    return X, y + np.sin(X["when"].dt.hour / 4)


def calendar(frame):
    when = frame["when"]
    return np.column_stack([when.dt.hour, when.dt.day_of_week, when.astype("int64")])


def tasks(n_rows):
    X, y = sales(n_rows)
    columns = make_column_transformer(
        (FunctionTransformer(calendar), ["when"]),
        (TargetEncoder(), ["shop"]),
        remainder="passthrough",
    )
    boosting = HistGradientBoostingRegressor(early_stopping=False, random_state=0)
    model = make_pipeline(columns, boosting).fit(X[:20_000], y[:20_000])
    ale_decomposition(model, X[:200], ["x0", "x1"], pairs=1, method="structure")

    def every(**options):
        return lambda: ale_decomposition(model, X, **options)

    wide, target = correlated(n_rows // 4, 200)
    on_wide = HistGradientBoostingRegressor(random_state=0).fit(wide, target)
    numbers = X.filter(like="x")
    ten = XGBClassifier(n_estimators=50).fit(numbers, pd.qcut(y, 10, labels=False))
    return {
        "predict, for scale": lambda: model.predict(X),
        "The timestamp's trend": lambda: ale(model, X, "when"),
        "The shop": lambda: ale(model, X, "shop"),
        "The dummies": lambda: ale(model, X, "aisle"),
        "All 11 features": every(),
        "... bands for clusters": every(confidence_level=0.95, clusters="shop"),
        "... regions": every(by="auto"),
        "... by quartiles of a number": every(by="x0"),
        "... outcomes": every(y=y, compare="observed"),
        "... partial dependence": every(compare="pd"),
        "... the 3 strongest of 55 pairs": every(pairs=3),
        "... ALEDisplay.from_estimator": lambda: ALEDisplay.from_estimator(model, X),
        "... ALETransformer.fit_transform": lambda: ALETransformer(
            FrozenEstimator(model)
        ).fit_transform(X),
        "... ale_report": lambda: ale_report(model, X, y),
        "XGBoost, 10 classes, 6 numbers": lambda: ale_decomposition(ten, numbers),
        '... method="structure"': lambda: ale_decomposition(
            ten, numbers, method="structure"
        ),
        "200 numbers, a quarter of the rows": lambda: ale_decomposition(on_wide, wide),
        "... their report": lambda: ale_report(on_wide, wide, target),
    }


if __name__ == "__main__":
    matplotlib.use("agg")
    write_table("shop", timed_by_size(tasks, (1_000, 100_000)))
