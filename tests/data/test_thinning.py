"""Thinning must be invisible: a plain sort of all rows is the truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ale import ale_decomposition
from sklearn_ale._data import thinning

N = 40_000
COLUMNS = {
    "normal": lambda rng: rng.normal(size=N),
    "skewed": lambda rng: rng.lognormal(size=N),
    "outliers": lambda rng: rng.standard_cauchy(N),
    "rounded": lambda rng: rng.normal(size=N).round(3),
    "mostly zero": lambda rng: rng.normal(size=N).clip(0),
    "sorted": lambda rng: np.sort(rng.normal(size=N)),
    "single": lambda rng: rng.normal(1000, size=N).astype(np.float32),
    "large integers": lambda rng: 2**60 + rng.integers(0, 10**15, N),
    "holes": lambda rng: np.r_[rng.normal(size=N - 99), [np.nan, np.inf, -np.inf] * 33],
}


@pytest.mark.parametrize("kind", [name for name in COLUMNS if name != "holes"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_quantiles_are_those_of_all_rows(kind, is_weighted):
    rng, shares = np.random.default_rng(0), np.arange(1, 65) / 64
    values = COLUMNS[kind](rng)
    repeats = rng.integers(1, 4, N) if is_weighted else np.ones(N, dtype=int)
    rows, weights = thinning.thinned(values, 1.0 * repeats, shares, n_outer=50)
    assert len(rows) < N and weights.sum() == repeats.sum()
    few = np.sort(values[rows].repeat(weights.astype(int)))
    every = np.sort(values.repeat(repeats))
    ranks = np.r_[np.ceil(shares * len(every)).astype(int) - 1, -50:50]
    assert_array_equal(few[ranks], every[ranks])


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rule": "aleplot", "grid_resolution": 8},
        {"sample_weight": np.random.default_rng(1).random(N)},
    ],
)
def test_results_are_those_of_a_full_sort(kind, options, monkeypatch):
    rng = np.random.default_rng(0)
    own = COLUMNS[kind](rng)
    X = np.column_stack([own, rng.integers(0, 3, N).astype(own.dtype)])
    spread = np.ptp(own[:100])

    def explain():
        return ale_decomposition(
            lambda X: np.arctan(np.nan_to_num(X[:, 0] - own[0]) / spread) * X[:, 1],
            X,
            pairs="all",
            categorical_features=[1],
            **options,
        ).effects

    found = explain()
    monkeypatch.setattr(thinning, "_FEWEST_ROWS", N + 1)
    for key, wanted in explain().items():
        assert_array_equal(found[key].grid_values[0], wanted.grid_values[0])
        assert_array_equal(found[key].average, wanted.average)
        if isinstance(key, str):
            assert_allclose(found[key].heterogeneity, wanted.heterogeneity)
