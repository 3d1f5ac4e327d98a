import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from scipy.interpolate import RegularGridInterpolator
from support import interacting, mixed_frame

from sklearn_ale import accumulated_local_effects as ale
from sklearn_ale._result.bunch import from_bunches, to_bunch


def test_an_effect_interpolates_itself():
    result = ale(interacting, mixed_frame(), ("a", "skewed"))
    (effect,) = from_bunches([result])
    at = np.linspace(-1, 1, 7), np.linspace(0.5, 3, 4)
    theirs = RegularGridInterpolator(result.grid_values, result.average[0])
    assert_allclose(effect.at(*at)[0], theirs(tuple(np.meshgrid(*at, indexing="ij"))))
    with pytest.raises(ValueError, match="not within the grid of 'a'"):
        effect.at(np.array([99.0]), at[1])


def test_a_blank_point_spoils_only_its_own_intervals():
    X = np.arange(4.0)[:, None]
    (effect,) = from_bunches([ale(lambda X: X[:, 0], X, 0, center="first")])
    effect.average[0, 3] = np.nan
    assert_equal(effect.at(np.array([1.5, 2, 2.5]))[0], [1.5, 2, np.nan])


@pytest.mark.parametrize("features", ["a", ("colour", "count")])
def test_a_bunch_survives_the_round_trip(features):
    options = {"by": "flag", "confidence_level": 0.9, "compare": ["pd", "marginal"]}
    result = ale(
        interacting,
        mixed_frame(missing=True).fillna({"colour": "red"}),
        features,
        **options,
    )
    assert_equal(to_bunch(from_bunches([result])[0]), result)
