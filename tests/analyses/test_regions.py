import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import r2_score
from support import additive, assert_same, bike_model, mixed_frame, to_pandas

from sklearn_ale import ALEDisplay, ale_decomposition
from sklearn_ale import accumulated_local_effects as ale


def frame(n_rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (n_rows, 2)), columns=["x", "z"])
    return X.assign(
        on=rng.integers(0, 2, n_rows),
        town=rng.choice([*"abcde"], n_rows),
        gappy=np.where(rng.random(n_rows) < 0.3, np.nan, rng.random(n_rows)),
        day=pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 100, n_rows), "D"),
    )


X = frame()


@pytest.mark.parametrize(
    ("switch", "rules"),
    [
        (lambda X: X["z"] < 0.3, {"z < 0.3", "z ≥ 0.3"}),
        (lambda X: X["on"] == 1, {"on = 0", "on = 1"}),
        (
            lambda X: X["town"].isin(["b", "d"]),
            {"town in {b, d}", "town not in {b, d}"},
        ),
        (lambda X: X["gappy"].isna(), {"gappy is missing", "gappy is not missing"}),
        (
            lambda X: X["gappy"].fillna(0) > 0.5,
            {"(gappy < 0.5 or missing)", "gappy ≥ 0.5"},
        ),
        (lambda X: X["day"] < "2020-02-10", {"day < 2020-02-10", "day ≥ 2020-02-10"}),
        (
            lambda X: X["day"].dt.day_of_week == 6,
            {"day.weekday = Sunday", "day.weekday ≠ Sunday"},
        ),
    ],
)
def test_the_rule_is_found_and_predicts_new_rows(switch, rules):
    def model(X):
        return X["x"] * np.where(switch(X), 3, -1)

    result = pickle.loads(pickle.dumps(ale_decomposition(model, X, ["x"], by="auto")))
    assert set(result.effects["x"].groups) == set(result.regions["rule"]) == rules
    new = frame(seed=1)
    assert r2_score(model(new), result.predict(new)) > 0.98
    plain = ale_decomposition(model, X, ["x"])
    assert_allclose(result.regions["r2_gain"].sum(), result.r2 - plain.r2, atol=1e-9)


def nested(X):
    X = to_pandas(X)
    on, z, x = (X[name].to_numpy(float) for name in ("on", "z", "x"))
    return np.column_stack([x * on * np.sign(z), np.sin(3 * x) * (1 - on)])


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_regions_nest_whatever_the_scale_order_and_container(scale, container):
    weights = 1 + X["z"].abs()
    result = ale(
        lambda X: scale * nested(X),
        container(X[::-1]),
        "x",
        by="auto",
        sample_weight=weights[::-1],
    )
    assert set(result.groups) == {"on = 0", "on = 1 and z < 0", "on = 1 and z ≥ 0"}
    share = np.average(X["on"] == 0, weights=weights)
    assert_allclose(result.groups["on = 0"].share, share)


def test_a_region_is_a_group_like_any_other():
    options = {"confidence_level": 0.9, "max_regions": 2}
    found, given = (ale(nested, X, "x", by=by, **options) for by in ("auto", "on"))
    assert_same(
        found.groups["on = 1"], given.groups[1], keys=("average", "upper", "total")
    )


def test_additive_models_get_none_even_with_correlated_features():
    X = mixed_frame(2000, missing=True)
    y = additive(X) + np.random.default_rng(0).normal(size=2000)
    X = X.astype({"colour": "category"})
    for model in (additive, HistGradientBoostingRegressor().fit(X, y)):
        display = ALEDisplay.from_estimator(model, X, by="auto")
        assert not any(result.groups for result in display.ale_results)


def test_one_interaction_is_not_counted_from_both_sides():
    result = ale_decomposition(
        lambda X: X["x"] * X["on"] * 4, X, ["x", "on"], by="auto"
    )
    assert result.r2 > 0.999 and set(result.regions["feature"]) == {"x"}


def test_regions_have_refit_bands():
    rows = X[["x", "on"]]
    y = X["x"] * X["on"] + 0.3 * X["z"]
    model = HistGradientBoostingRegressor(max_iter=30).fit(rows, y)
    groups = ale(model, rows, "x", by="auto", y=y, n_refits=20, random_state=0).groups
    assert groups["on = 1"].p_value < 0.05 < groups["on = 0"].p_value


def test_bike_rentals_have_commuter_peaks_on_working_days_only():
    model, X = bike_model()
    for rule, curve in ale(model, X, "hr", by="auto").groups.items():
        assert (curve.average[0, 8] > curve.average[0, 13]) == (
            "workingday = 1" in rule
        )
    assert ale_decomposition(model, X, by="auto").r2 > 0.91
    result = ale_decomposition(model, X[::2], by="auto")
    assert result.r2 > 0.9
    assert r2_score(model.predict(X[1::2]), result.predict(X[1::2])) > result.r2 - 0.01
