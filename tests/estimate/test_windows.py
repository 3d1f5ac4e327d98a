import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_ale._data.column import read_column
from sklearn_ale._estimate.steady.hubs import hub_windows
from sklearn_ale._estimate.steady.neighbours import pair_windows
from sklearn_ale._estimate.steady.windows import curve_windows
from sklearn_ale._features.feature import Feature
from sklearn_ale._grid.axis import LevelAxis, NumericAxis

RNG = np.random.default_rng(0)
ROWS, KEYS = np.arange(100), RNG.random(100)


def placed(values):
    return NumericAxis(Feature("x", (0,)), np.arange(0, 101, 10)).locate(
        read_column(values)
    )


def test_a_window_is_the_nearest_rows_and_turns_inwards_at_the_ends():
    windows = curve_windows(placed(ROWS + 1), ROWS, KEYS, 30)
    for step, first in [(0, 0), (1, 0), (5, 40), (9, 70)]:
        is_in = windows.window == step
        assert windows.rows[is_in].tolist() == list(range(first, first + 30))
        own = windows.rows[is_in & (windows.reach == 0)]
        assert own.tolist() == list(range(10 * step, 10 * step + 10))


def test_steps_with_enough_rows_get_no_window():
    assert curve_windows(placed(ROWS + 1), ROWS, KEYS, 12) is None


def test_an_empty_cell_gets_the_nearest_rows():
    windows = pair_windows([placed(ROWS + 1), placed(ROWS + 1)], ROWS, KEYS, 4)
    (window,) = windows.to_cells[[2 * 10 + 6]].indices
    members = windows.rows[windows.window == window]
    assert len(members) == 4 and set(members) < {42, 43, 44, 45, 46}


@pytest.mark.parametrize("n_levels", [2, 5, 30])
def test_hubs_recover_any_values_from_exact_differences(n_levels):
    codes, truth = ROWS % n_levels, RNG.normal(size=n_levels)
    axis = LevelAxis(
        Feature("x", (0,)), np.arange(n_levels), shares=np.bincount(codes) / 100
    )
    windows = hub_windows(axis.locate(read_column(codes)), ROWS, KEYS, 10)
    local = sum(sign * truth[points] for sign, (points,) in windows.corners)
    means = np.bincount(windows.window, local) / np.bincount(windows.window)
    assert_allclose(windows.to_cells @ means, np.diff(truth))
