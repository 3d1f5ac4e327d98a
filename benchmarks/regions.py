"""Regions and the report beside effector's, on the bike data and on Adult."""

import numpy as np
from common import (
    data_paths,
    duration,
    load_adult,
    load_bike,
    seconds,
    times,
    write_table,
)
from peer_env import run_in_peers
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.metrics import r2_score
from threadpoolctl import threadpool_limits

from sklearn_ale import ale_decomposition, ale_report


def cases(arguments):
    bike = load_bike(arguments.bike)
    X = bike.loc[:, "season":"windspeed"].drop(columns="atemp")
    model = HistGradientBoostingRegressor(max_iter=200, random_state=0)
    yield "Bike data", model, X, bike["cnt"], []
    X, y = load_adult(arguments.adult)
    levels = X.select_dtypes(exclude="number").columns
    # effector needs numbers, so both sides get the levels as codes.
    X = X.assign(
        **{name: X[name].factorize(use_na_sentinel=False)[0] for name in levels}
    )
    columns = [X.columns.get_loc(name) for name in levels]
    model = HistGradientBoostingClassifier(categorical_features=columns, random_state=0)
    yield "Adult", model, X, y, columns


def compare(name, model, frame, y, categorical):
    X = frame.to_numpy(float)
    predict = getattr(model.fit(X, y), "predict_proba", model.predict)
    half = ale_decomposition(model, X[::2], by="auto", method="structure")
    wanted = predict(X[1::2]).reshape(len(X[1::2]), -1)[:, -1]
    with threadpool_limits(1):
        ours = seconds(lambda: ale_decomposition(model, X, by="auto"))
    report = seconds(lambda: ale_report(model, X, y, feature_names=list(frame)), 9, 3)
    case = {
        "model": model,
        "X": X,
        "y": np.unique(y, return_inverse=True)[1] if categorical else y.to_numpy(),
        "categorical": categorical,
    }
    theirs, r2, their_report = map(
        float, run_in_peers("effector_regions.py", case).split()[-3:]
    )
    return {
        "Data": name,
        "r2 of the curves": f"{ale_decomposition(model, X).r2:.3f}",
        "r2 with regions": f"{ale_decomposition(model, X, by='auto').r2:.3f}",
        "From half the rows": f"{half.r2:.3f}",
        "That on the other half": f"{r2_score(wanted, half.predict(X[1::2])):.3f}",
        "effector's r2": f"{r2:.3f}",
        "Regions, one thread": duration(ours),
        "Regions against effector": times(theirs / ours),
        "Report": duration(report),
        "Report's size": f"{len(ale_report(model, X, y).html()) / 1e6:.1f} MB",
        "Report against effector": times(their_report / report),
    }


if __name__ == "__main__":
    first, second = (compare(*case) for case in cases(data_paths(__doc__).parse_args()))
    rows = [
        {"": key, first["Data"]: first[key], second["Data"]: second[key]}
        for key in first
    ]
    write_table("regions", rows[1:])
