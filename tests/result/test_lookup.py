import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from scipy.interpolate import RegularGridInterpolator
from support import interacting, mixed_frame

from sklearn_ale import accumulated_local_effects as ale
from sklearn_ale._result.lookup import at_values


def test_an_effect_interpolates_itself():
    result = ale(interacting, mixed_frame(), ("a", "skewed"))
    at = np.linspace(-1, 1, 7), np.linspace(0.5, 3, 4)
    theirs = RegularGridInterpolator(result.grid_values, result.average[0])
    assert_allclose(
        at_values(result, *at)[0], theirs(tuple(np.meshgrid(*at, indexing="ij")))
    )
    with pytest.raises(ValueError, match="not within the grid of 'a'"):
        at_values(result, np.array([99.0]), at[1])


def test_a_blank_point_spoils_only_its_own_intervals():
    X = np.arange(4.0)[:, None]
    effect = ale(lambda X: X[:, 0], X, 0, center="first")
    effect.average[0, 3] = np.nan
    assert_equal(at_values(effect, np.array([1.5, 2, 2.5]))[0], [1.5, 2, np.nan])
