"""Against the R package ALEPlot, and against the definition written out row by row."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import interacting, mixed_frame

from sklearn_ale import accumulated_local_effects as ale

REFERENCE = json.loads(
    (Path(__file__).parent / "fixtures" / "aleplot.json").read_text()
)


def reference_model(X):
    model = REFERENCE["model"]
    hidden = np.array(model["bias"])
    for name, weights in model["numeric"].items():
        hidden = hidden + np.outer(X[name], weights)
    for name, table in model["categorical"].items():
        hidden = hidden + np.array([table[level] for level in X[name]])
    return np.tanh(hidden) @ model["output"]


@pytest.mark.parametrize(
    "case", REFERENCE["cases"], ids=lambda c: "-".join(c["features"])
)
def test_matches_aleplot(case):
    resolution = "auto" if case["K"] is None else case["K"] + 1
    X = pd.DataFrame(REFERENCE["X"])
    result = ale(
        reference_model,
        X,
        case["features"],
        grid_resolution=resolution,
        center="midpoint",
        rule="aleplot",
    )
    values, grids = result.average[0], [grid.tolist() for grid in result.grid_values]
    if result.is_categorical[0] and grids[0] != case["grid_values"][0]:
        values, grids[0] = values[::-1], grids[0][::-1]
    assert grids == case["grid_values"]
    assert_allclose(values, case["values"], rtol=0, atol=1e-9)


def steps_and_position(value, grid, is_categorical):
    """The steps that a row takes, and its weight on each grid value."""
    if is_categorical:
        level = list(grid).index(value)
        return [k for k in (level - 1, level) if 0 <= k < len(grid) - 1], np.eye(
            len(grid)
        )[level]
    hats = np.array([np.interp(value, grid, unit) for unit in np.eye(len(grid))])
    return [max(np.searchsorted(grid, value) - 1, 0)], hats


def accumulate(local, n_steps):
    """From (step, effect, weight) to values at the grid."""
    means = []
    for step in range(n_steps):
        effects, weights = zip(*[(e, w) for k, e, w in local if k == step], strict=True)
        means.append(np.average(effects, weights=weights))
    return np.append(0, np.cumsum(means))


@pytest.mark.parametrize(
    "pair", [("a", "skewed"), ("a", "colour"), ("colour", "count"), ("colour", "flag")]
)
def test_weighted_pair_follows_the_definition(pair):
    X = mixed_frame(80)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(X))
    result = ale(
        interacting, X, pair, grid_resolution=3, sample_weight=weights, rule="aleplot"
    )
    (g0, g1), kinds = result.grid_values, result.is_categorical
    f = np.array(
        [[interacting(X.assign(**{pair[0]: u, pair[1]: v})) for v in g1] for u in g0]
    )
    double = np.diff(np.diff(f, axis=0), axis=1)
    rows = [
        [
            steps_and_position(row[name], grid, kind)
            for name, grid, kind in zip(pair, (g0, g1), kinds, strict=True)
        ]
        for _, row in X.iterrows()
    ]
    member = np.zeros(double.shape)
    for i, ((steps0, _), (steps1, _)) in enumerate(rows):
        for k, m in product(steps0, steps1):
            member[k, m, i] = weights[i]
    means = (double * member).sum(axis=2) / member.sum(axis=2)
    surface = np.pad(means.cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    first, second = [], []
    for ((steps0, hats0), (steps1, hats1)), w in zip(rows, weights, strict=True):
        first += [(k, (surface[k + 1] - surface[k]) @ hats1, w) for k in steps0]
        second += [(m, (surface[:, m + 1] - surface[:, m]) @ hats0, w) for m in steps1]
    surface = (
        surface
        - accumulate(first, len(g0) - 1)[:, None]
        - accumulate(second, len(g1) - 1)
    )
    at_rows = np.array([hats0 @ surface @ hats1 for (_, hats0), (_, hats1) in rows])
    mean = np.average(at_rows, weights=weights)
    assert_allclose(result.average[0], surface - mean, atol=1e-12)
    assert_allclose(
        result.importance, np.sqrt(np.average((at_rows - mean) ** 2, weights=weights))
    )
    spread = np.sqrt(
        ((double - means[..., None]) ** 2 * member).sum(axis=2) / member.sum(axis=2)
    )
    assert_allclose(result.local_std[0], spread, atol=1e-12)
