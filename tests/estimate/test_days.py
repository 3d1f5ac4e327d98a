"""A timestamp's trend, cycles and missing values add up to an additive model."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support import assert_equal_up_to_constant, load_bike

from sklearn_ale import ALEDisplay, ale_decomposition
from sklearn_ale import accumulated_local_effects as ale

START = pd.Timestamp("2021-01-01")


def frame(n_days, frequency):
    end = START + pd.Timedelta(days=n_days)
    when = pd.date_range(START, end, freq=frequency, inclusive="left")
    return pd.DataFrame({"when": when})


def days(X):
    return (X["when"] - START) / pd.Timedelta(days=1)


def cycles(X):
    return 3 * (X["when"].dt.day_of_week >= 5) + np.sin(X["when"].dt.hour / 4)


def event(X):
    return 10.0 * (days(X) // 1 == 2)


def month_start(X):
    return 3.0 * (X["when"].dt.day <= 3)


@pytest.mark.parametrize("term", [event, month_start, days])
@pytest.mark.parametrize("with_cycles", [0, 1])
@pytest.mark.parametrize(
    "span", [(4, "h"), (7, "h"), (29, "h"), (120, "D"), (400, "B"), (5500, "MS")]
)
def test_an_additive_model_is_reproduced(term, with_cycles, span):
    result = ale_decomposition(
        lambda X: term(X) + with_cycles * cycles(X), frame(*span)
    )
    assert result.r2 > 0.999


@pytest.mark.parametrize("n_days", [7, 12, 29])
def test_a_few_weeks_of_cycles_have_a_flat_trend(n_days):
    assert_allclose(ale(cycles, frame(n_days, "h"), "when").average, 0)


@pytest.mark.parametrize(("term", "size"), [(event, 10), (month_start, 3)])
@pytest.mark.parametrize("span", [(120, "h"), (730, "D")])
def test_single_days_keep_their_size_and_make_no_cycle(term, size, span):
    result = ale_decomposition(term, frame(*span))
    assert list(result.effects) == ["when"]
    assert_allclose(np.ptp(result.effects["when"].average), size)


def test_a_steep_trend_does_not_show_in_a_cycle():
    result = ale(lambda X: days(X) + cycles(X), frame(14, "h"), "when.weekday")
    assert_equal_up_to_constant(result.average[0], np.array([0, 0, 0, 0, 0, 3, 3]))


@pytest.mark.parametrize("first_hour", [0, 19])
def test_missing_times_are_compared_with_all_hours_and_days(first_hour):
    X = frame(70, "h")[first_hour:].copy()
    X.loc[np.random.default_rng(0).random(len(X)) < 0.3, "when"] = pd.NaT

    def model(X):
        return (X["when"].dt.hour / 4 + 3 * (X["when"].dt.day_of_week >= 5)).fillna(0)

    result = ale_decomposition(model, X)
    assert_allclose(result.effects["when"].missing, -model(X.dropna()).mean())
    assert_allclose([result.r2, r2_score(model(X), result.predict(X))], 1)


def test_a_given_grid_of_dates_is_honoured():
    grid = pd.date_range(START, periods=40)
    result = ale(
        lambda X: event(X) + np.sin(X["when"].dt.hour),
        frame(60, "h"),
        "when",
        custom_values={"when": grid},
    )
    assert list(result.grid_values[0]) == list(grid)
    assert_equal_up_to_constant(result.average[0], event(pd.DataFrame({"when": grid})))


@pytest.mark.parametrize("target", ["casual", "registered"])
def test_growth_is_that_of_rows_moved_by_a_year(target):
    def calendar(X):
        parts = ("day_of_year", "day_of_week", "hour", "year")
        columns = {part: getattr(X["when"].dt, part) for part in parts}
        return X.drop(columns="when").assign(**columns)

    bike = load_bike()
    X, year = bike[["when", "weathersit", "temp", "hum"]], bike["yr"]
    boosting = HistGradientBoostingRegressor(random_state=0)
    model = make_pipeline(FunctionTransformer(calendar), boosting).fit(X, bike[target])
    trend = ale_decomposition(model, X, ["when"]).transform(X)[:, 0]
    first = X[year == 0]
    later = first.assign(when=first["when"] + pd.Timedelta(days=364))
    moved = np.mean(model.predict(later) - model.predict(first))
    assert_allclose(trend[year == 1].mean() - trend[year == 0].mean(), moved, rtol=0.15)


def test_many_years_are_drawn_under_their_moving_average():
    display = ALEDisplay.from_estimator(month_start, frame(5000, "D"), ["when"])
    ranges = [
        np.ptp(line.get_ydata()[100:-100]) for line in display.axes_.flat[0].lines[-2:]
    ]
    assert ranges[0] == pytest.approx(3) and ranges[1] < 0.3


def noise(n_rows):
    return np.random.default_rng(0).normal(size=n_rows)


def assert_close_to_line(result, slope, atol):
    line = slope * days(pd.DataFrame({"when": result.grid_values[0]}))
    assert np.std(result.average[0] - line) < atol


def test_rows_do_not_move_by_years_if_another_column_is_tied_to_time():
    X = frame(1460, "D").assign(index=lambda X: days(X) / 365 + 0.02 * noise(1460))
    result = ale(
        lambda X: days(X) / 365 + 5 * (X["index"] - days(X) / 365) ** 3, X, "when"
    )
    assert_close_to_line(result, 1 / 365, 0.03)


@pytest.mark.parametrize("n_days", [338, 340, 365, 1100])
def test_a_trend_that_interacts_stays_smooth(n_days):
    X = frame(n_days, "D").assign(z=1 + noise(n_days) / 2)
    assert_close_to_line(
        ale(lambda X: days(X) / 365 * X["z"], X, "when"), 1 / 365, 0.05
    )


def test_a_weekly_cycle_that_grows_is_an_interaction():
    def model(X):
        return days(X) * (X["when"].dt.day_of_week >= 5)

    result = ale_decomposition(model, frame(700, "D"), pairs=1)
    assert_close_to_line(result.effects["when"], 2 / 7, 3)
    assert result.r2 > 0.99


def test_a_gap_in_the_dates_does_not_set_the_two_parts_apart():
    X = frame(1400, "D").drop(range(200, 1200)).assign(z=noise(400))
    result = ale_decomposition(
        lambda X: month_start(X) * (1 + X["z"]) + cycles(X) / 9, X
    )
    assert result.r2 > 0.45  # the true curves give about a half


@pytest.mark.parametrize("size", [0.05, 0.7])
def test_a_weak_cycle_is_found_beside_single_days(size):
    result = ale_decomposition(
        lambda X: month_start(X) + size * cycles(X), frame(730, "D")
    )
    assert list(result.effects) == ["when", "when.weekday"]


@pytest.mark.parametrize("n_days", [14, 60])
def test_a_jump_on_one_day_does_not_tilt_the_hours(n_days):
    result = ale(
        lambda X: 10 * (days(X) >= 7) + cycles(X), frame(n_days, "h"), "when.hour"
    )
    assert_equal_up_to_constant(result.average[0], np.sin(np.arange(24) / 4))


def test_a_model_may_refuse_dates_beyond_its_data():
    def model(X):
        if not days(X).between(0, 199).all():
            raise KeyError("no such date")
        return X["when"].dt.month

    assert_allclose(np.ptp(ale(model, frame(200, "D"), "when").average), 6)


def test_a_refusal_of_the_trial_for_cycles_is_told_once_for_each():
    def model(X):
        if not days(X).between(0, 10).all():
            raise RuntimeError("no such date")
        return days(X)

    with pytest.warns(UserWarning, match="no such date") as caught:
        assert_allclose(ale_decomposition(model, frame(10, "h")).r2, 1)
    assert sum("taken to have no" in str(own.message) for own in caught) == 2


def test_an_error_of_ours_in_that_trial_is_raised(monkeypatch):
    monkeypatch.setattr("sklearn_ale._explain.periodicity.from_local", None)
    with pytest.raises(TypeError):
        ale(cycles, frame(60, "D"), "when")


def test_one_more_day_never_turns_the_trend_into_another():
    def model(X):
        return days(X) * (X["when"].dt.day_of_week >= 5)

    curves = [ale(model, frame(n, "D"), "when").average[0] for n in range(24, 70)]
    for shorter, longer in pairwise(curves):
        assert np.ptp(longer[:-1] - shorter) < 0.2 * np.ptp(longer)


@pytest.mark.parametrize("n_days", [14, 42])
@pytest.mark.parametrize("n_others", [0, 1])
def test_a_weekday_is_found_with_many_rows_to_a_date(n_days, n_others):
    X = pd.concat([frame(n_days, "D")] * 30, ignore_index=True)
    X = X.assign(z=n_others * noise(len(X)))
    result = ale_decomposition(lambda X: X["z"] + (X["when"].dt.day_of_week == 6), X)
    assert "when.weekday" in result.effects
    assert_allclose(result.effects["when"].average, 0, atol=1e-12)


def test_what_comes_every_other_week_stays_in_the_trend():
    assert (
        ale_decomposition(lambda X: 3.0 * (days(X) % 14 == 2), frame(400, "D")).r2
        > 0.99
    )


@pytest.mark.filterwarnings("error")
def test_a_time_zone_raises_no_warning_from_pandas():
    X = frame(40, "h").assign(when=lambda X: X["when"].dt.tz_localize("Asia/Tokyo"))
    grid = {"when": ["2021-01-02", "2021-01-20"]}
    assert_allclose(ale(cycles, X, "when", custom_values=grid).average, 0)
