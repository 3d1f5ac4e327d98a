import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from support import (
    additive,
    assert_equal_up_to_constant,
    assert_same,
    interacting,
    mixed_frame,
    terms,
)

from sklearn_ale import ALEDisplay
from sklearn_ale import accumulated_local_effects as ale


@pytest.mark.parametrize("features", ["a", "colour", ("a", "flag")])
def test_a_group_is_the_effect_on_its_own_rows(features):
    X = mixed_frame(600, missing=True)
    labels = np.array(["u", "v", None], dtype=object)[np.arange(600) % 3]
    options = {
        "custom_values": {
            "a": [-9, -0.5, 0.3, 9],
            "colour": ["red", "blue", "grey", "green"],
        },
        "confidence_level": 0.9,
    }
    weights = np.random.default_rng(0).integers(0, 3, 600)
    result = ale(interacting, X, features, by=labels, sample_weight=weights, **options)
    assert_same(
        result,
        ale(interacting, X, features, sample_weight=weights, **options),
        keys=("average", "upper"),
    )
    assert list(result.groups) == ["u", "v", None]
    for i, group in enumerate(result.groups.values()):
        alone = ale(
            interacting, X[i::3], features, sample_weight=weights[i::3], **options
        )
        assert_same(group, alone, keys=("average", "counts", "upper"))


def test_labels_go_by_position_in_any_container():
    X = mixed_frame()
    expected = ale(interacting, X, "a", by="colour")
    assert expected.by == "colour"
    for by in (
        3,
        X["colour"].tolist(),
        X["colour"].set_axis(X.index[::-1]),
        pl.from_pandas(X["colour"]),
    ):
        assert_same(
            ale(interacting, X, "a", by=by).groups["red"], expected.groups["red"]
        )


@pytest.mark.parametrize("center", ["mean", "first"])
def test_a_group_has_values_only_within_its_data_and_bridges_gaps(center):
    x = np.linspace(0, 1, 400)
    X = pd.DataFrame(
        {
            "x": x,
            "slope": np.where(((x > 0.2) & (x < 0.4)) | ((x > 0.6) & (x < 0.8)), 5, 1),
        }
    )
    result = ale(
        lambda X: X["x"] * X["slope"],
        X,
        "x",
        by="slope",
        center=center,
        grid_resolution=8,
        confidence_level=0.9,
    )
    steep = result.groups[5]
    known = ~np.isnan(steep.average[0])
    assert known.tolist() == [False, True, True, True, True, True, True, False]
    assert np.isfinite(steep.upper[0, known]).all()
    assert (steep.average[0, 1] == 0) == (center == "first")
    assert_equal_up_to_constant(
        steep.average[0, known], 5 * result.grid_values[0][known]
    )


@pytest.mark.parametrize("feature", ["a", "colour"])
def test_groups_of_an_additive_model_are_its_term_across_gaps(feature):
    X = mixed_frame(200)
    result = ale(additive, X, feature, by=pd.Categorical(np.arange(200) % 40))
    truth = terms(pd.DataFrame({feature: result.grid_values[0]}))[feature]
    for group in result.groups.values():
        known = ~np.isnan(group.average[0])
        assert_equal_up_to_constant(group.average[0, known], truth[known])


def test_a_group_without_any_value_is_blank():
    X = mixed_frame(missing=True)
    result = ale(interacting, X, "a", by=X["a"].isna(), confidence_level=0.9)
    assert np.isnan(result.groups[True].average).all()
    assert_allclose(result.groups[False].average, result.average)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("steps_in", ["small", "big"])
def test_a_jump_is_not_copied_into_a_small_groups_gaps(seed, steps_in):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"x": rng.random(2000), "g": np.where(rng.random(2000) < 0.03, "small", "big")}
    )
    result = ale(lambda X: (X["x"] > 0.5) * (X["g"] == steps_in), X, "x", by="g")
    small, jump = (
        result.groups["small"],
        np.searchsorted(result.grid_values[0], 0.5) - 1,
    )
    rises = np.nan_to_num(np.diff(small.average[0]))
    assert_allclose(np.delete(rises, jump), 0, atol=1e-12)
    if small.counts[jump]:
        assert_allclose(rises[jump], steps_in == "small", atol=1e-12)


def test_a_gap_is_predicted_or_else_widens_the_band_and_is_drawn_as_one():
    X = pd.DataFrame({"x": np.linspace(0, 3, 300), "slope": np.tile([0.0, 4.0], 150)})
    gappy = (X["slope"] == 0) & ~X["x"].between(1, 2)
    options = {
        "custom_values": {"x": range(4)},
        "center": "first",
        "confidence_level": 0.95,
    }

    def model(X):
        return X["x"] * X["slope"]

    assert_allclose(ale(model, X, "x", by=gappy, **options).groups[True].upper, 0)
    result = ale(model, X, "x", by=gappy, rule="aleplot", **options)
    group = result.groups[True]
    assert group.upper[0, 1] < 1e-9 and group.upper[0, 2] > 3.9
    line = ALEDisplay([result]).plot().lines_[0, 0, 1]
    assert np.isnan(line.get_ydata()).tolist() == [False, False, True, False, False]


def test_a_number_with_many_values_is_cut_into_a_few_bins():
    X = mixed_frame().assign(age=np.arange(300) % 60 + 20.0)
    X.loc[:59, "age"] = np.nan
    groups = ale(interacting, X, "a", by="age").groups
    assert list(groups) == ["20 to 34", "35 to 49", "50 to 64", "65 to 79", None]
    assert_allclose([group.share for group in groups.values()], 0.2)
