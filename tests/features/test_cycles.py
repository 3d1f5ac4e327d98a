import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingRegressor
from skrub import tabular_pipeline
from support import assert_equal_up_to_constant, load_bike, to_pandas

from sklearn_ale import accumulated_local_effects as ale
from sklearn_ale import ale_decomposition

X = pd.DataFrame({"when": pd.date_range("2021", "2022", freq="5h", tz="Europe/Rome")})
X.loc[::97, "when"] = pd.NaT


def parts(X):
    when = to_pandas(X)["when"].dt
    hour, day = (
        own.to_numpy(float, na_value=0) for own in (when.hour, when.day_of_week)
    )
    return np.sin(hour), 5 * (day >= 5), when.year.to_numpy(float, na_value=0) == 0


def test_each_cycle_is_its_own_term_in_any_container(container):
    result = ale_decomposition(lambda X: sum(parts(X)), container(X))
    assert list(result.effects) == ["when", "when.hour", "when.weekday"]
    hour, day = result.effects["when.hour"], result.effects["when.weekday"]
    assert_equal_up_to_constant(hour.average[0], np.sin(np.arange(24)))
    assert_equal_up_to_constant(day.average[0], np.array([0, 0, 0, 0, 0, 5, 5]))
    assert day.grid_values[0][[0, -1]].tolist() == ["Monday", "Sunday"]
    known = X.dropna()
    assert_equal_up_to_constant(result.predict(known), sum(parts(known)))


def test_cycles_make_pairs_and_groups():
    def model(X):
        return parts(X)[0] * parts(X)[1]

    pairs = [("when.hour", "when.weekday"), ("when", "when.hour")]
    result = ale_decomposition(
        model, X.dropna(), pairs=pairs, by="when.weekday", grid_resolution=24
    )
    assert result.r2 > 0.995
    assert_allclose(result.effects[pairs[1]].average, 0, atol=1e-12)
    groups = result.effects["when.hour"].groups
    assert_allclose(groups["Friday"].average, 0)
    assert_equal_up_to_constant(groups["Sunday"].average[0], 5 * np.sin(np.arange(24)))


@pytest.mark.parametrize(
    ("model", "frequency", "cycles"),
    [
        (lambda when: (when - when.dt.normalize()).dt.seconds, "5h", ["hour"]),
        (lambda when: when.dt.day_of_week, "5h", ["weekday"]),
        (lambda when: when.dt.day_of_week + when.dt.hour, "D", ["weekday"]),
        (lambda when: (when - pd.Timestamp("2020")).dt.total_seconds(), "5h", []),
        (lambda when: when.dt.day_of_week, "7D", []),
    ],
)
def test_only_cycles_that_vary_and_matter_are_listed(model, frequency, cycles):
    X = pd.DataFrame({"when": pd.date_range("2021", "2022", freq=frequency)})
    result = ale_decomposition(lambda X: model(X["when"]), X)
    assert list(result.effects) == ["when", *(f"when.{own}" for own in cycles)]


def test_a_column_of_that_name_wins_and_a_number_has_no_cycles():
    frame = X.assign(**{"when.hour": np.arange(len(X)) % 2, "x": 1})
    assert ale(lambda X: X["when.hour"], frame, "when.hour").counts.shape == (1,)
    with pytest.raises(ValueError, match="needs timestamps in 'x'"):
        ale(lambda X: X["x"], frame, "x.hour")


def test_the_curves_explain_most_of_a_model_of_bike_rentals():
    bike = load_bike()
    X = bike[["when", "holiday", "weathersit", "temp", "hum", "windspeed"]]
    model = tabular_pipeline(HistGradientBoostingRegressor(max_iter=40))
    result = ale_decomposition(model.fit(X, bike["cnt"]), X)
    assert result.r2 > 0.6 and result.importances.index[0] == "when.hour"
