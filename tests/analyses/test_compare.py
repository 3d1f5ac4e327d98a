import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression, Ridge
from support import additive, correlated, mixed_frame

from sklearn_ale import accumulated_local_effects as ale
from sklearn_ale import ale_decomposition

X = correlated()
FRAME = mixed_frame(missing=True)


def test_comparisons_work_on_every_container(container):
    decomposition = ale_decomposition(
        additive,
        container(FRAME),
        ["count", "colour", "a"],
        compare=["pd", "marginal"],
        grid_resolution=20,
    )
    for result in decomposition.effects.values():
        assert_allclose(result.partial_dependence, result.average, atol=1e-10)
    means = (
        pd.Series(additive(FRAME)).groupby(FRAME["colour"]).mean()
        - additive(FRAME).mean()
    )
    levels = decomposition.effects["colour"]
    assert_allclose(
        pd.Series(levels.marginal[0], levels.grid_values[0])[means.index], means
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_partial_dependence_on_log_odds_and_on_a_sample(weighted):
    data = correlated(2500)
    model = LogisticRegression().fit(data, data[:, 0] > 0)
    options = {
        "response_method": "log_odds",
        "center": "first",
        "sample_weight": data[:, 1] ** 2 if weighted else None,
    }
    result = ale(model, data, [1], compare="pd", grid_resolution=4, **options)
    assert_allclose(result.partial_dependence, result.average, atol=1e-10)


def test_a_grid_finer_than_the_rows_has_partial_dependence():
    model = Ridge().fit(X, X[:, 0])
    result = ale(model, X[:3], [0], compare="pd", center="midpoint")
    assert_allclose(result.partial_dependence, result.average, atol=1e-12)
