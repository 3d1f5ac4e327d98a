import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import assert_equal_up_to_constant, assert_same, to_pandas

from sklearn_ale import accumulated_local_effects as ale


def cycles(X):
    when = to_pandas(X)["when"].dt
    hour, day = (
        own.to_numpy(float, na_value=9) for own in (when.hour, when.day_of_week)
    )
    return np.sin(hour) + 5 * (day >= 5)


def hours(start="2021", end="2022", zone="Europe/Rome"):
    return pd.DataFrame({"when": pd.date_range(start, end, freq="5h", tz=zone)})


@pytest.mark.parametrize("zone", [None, "Europe/Rome", "America/Sao_Paulo"])
@pytest.mark.parametrize("resolution", ["auto", 7, 300])
def test_cycles_leave_no_trend_across_clock_changes(zone, resolution):
    X = hours("2016-01-10", "2018-01-10", zone)
    assert_allclose(ale(cycles, X, "when", grid_resolution=resolution).average, 0)


def test_weekends_are_not_a_season():
    X = pd.DataFrame({"when": pd.date_range("2020", periods=1096)})
    assert_allclose(ale(cycles, X, "when").average, 0)
    assert np.ptp(ale(cycles, X, "when", rule="aleplot").average) >= 5


def test_a_short_span_moves_by_days():
    X = hours("2021-03-01", "2021-03-15")
    assert_allclose(ale(lambda X: X["when"].dt.hour, X, "when").average, 0)


@pytest.mark.parametrize("resolution", ["auto", 12])
def test_a_straight_trend_is_exact_beside_cycles(resolution):
    X = hours()

    def days(when):
        return ((pd.Series(when) - X["when"][0]) / pd.Timedelta(days=1)).to_numpy()

    result = ale(
        lambda X: days(X["when"]) + cycles(X), X, "when", grid_resolution=resolution
    )
    assert_equal_up_to_constant(result.average[0], days(result.grid_values[0]))


def test_timestamps_move_alike_in_any_container(container):
    X = hours().assign(x=lambda X: np.sin(np.arange(len(X))))
    X.loc[::50, "when"] = pd.NaT

    def model(X):
        X = to_pandas(X)
        month = X["when"].dt.month.to_numpy(float, na_value=0)
        return cycles(X) + month * X["x"].to_numpy(float)

    for features in ("when", ("when", "x")):
        assert_same(ale(model, container(X), features), ale(model, X, features))
