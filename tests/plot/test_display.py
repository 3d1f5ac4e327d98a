import io
import pickle

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from support import TRIAL, Counting, additive, correlated, interacting, mixed_frame

from sklearn_ale import ALEDisplay, ale_decomposition
from sklearn_ale import accumulated_local_effects as ale

X = correlated()
FRAME = mixed_frame(missing=True)
THREE = LogisticRegression().fit(
    X, np.array(["lo", "mid", "hi"])[np.digitize(X[:, 0], [-0.5, 0.5])]
)


def texts(display):
    display.figure_.savefig(io.BytesIO(), dpi=30)
    return [
        text.get_text().replace("\n", " ")
        for text in display.figure_.findobj(Text)
        if text.get_visible()
    ]


def legend(display):
    return [text.get_text() for text in display.legend_.get_texts()]


def test_every_kind_of_panel_shows_the_result():
    features = ["a", "colour", "count", ("a", "skewed"), ("colour", "a")]
    before = dict(matplotlib.rcParams)
    display = ALEDisplay.from_estimator(
        interacting,
        FRAME,
        features,
        confidence_level=0.9,
        grid_resolution=10,
        shared_range=True,
    )
    curve, levels, _, pair, _ = display.ale_results
    assert (
        display.axes_.shape == display.lines_.shape == (2, 3)
        and display.axes_[1, 2] is None
    )
    assert_array_equal(
        display.lines_[0, 0].get_xydata().T, [curve.grid_values[0], curve.average[0]]
    )
    assert_array_equal(display.missing_[0, 0].get_ydata(), curve.missing)
    assert_array_equal(display.lines_[0, 1].get_xdata(), levels.average[0])
    assert "(missing)" in [
        label.get_text() for label in display.axes_[0, 1].get_yticklabels()
    ]
    assert_allclose(
        [bar.get_width() for bar in display.bars_[0, 1]], levels.counts / len(FRAME)
    )
    assert display.axes_[0, 0].get_ylim() == display.axes_[0, 2].get_ylim()
    assert legend(display) == [
        "90% band: sampling of rows, model fixed (says nothing of training)"
    ]
    mesh = display.heatmaps_[1, 0]
    assert_array_equal(mesh.get_coordinates()[0, :, 0], pair.grid_values[0])
    assert_array_equal(mesh.get_array().mask, pair.counts.T == 0)
    assert mesh.norm.vmax == -mesh.norm.vmin == abs(mesh.get_array()).max()
    assert display.contours_[1, 0] is not None and display.colorbars_[1, 1] is not None
    assert any(text.startswith("Interaction only") for text in texts(display))
    assert not np.ma.is_masked(
        display.plot(show_empty=True).heatmaps_[1, 0].get_array()
    )
    assert dict(matplotlib.rcParams) == before


def test_plot_redraws_without_predicting_and_takes_styles():
    model = Counting(additive)
    display = ALEDisplay.from_estimator(model, FRAME, ["a", "flag"])
    n_calls = len(model.sizes)
    assert display.plot(n_cols=1, line_kw={"c": "red", "lw": 4}) is display
    assert len(model.sizes) == n_calls and display.axes_.shape == (2, 1)
    assert (
        display.lines_[0, 0].get_color() == "red"
        and display.lines_[0, 0].get_linewidth() == 4
    )
    assert pickle.loads(pickle.dumps(display)).axes_.shape == (2, 1)


def test_classes():
    display = ALEDisplay.from_estimator(THREE, X, [0, (0, 1)], n_cols=4)
    assert legend(display) == ["hi", "lo", "mid"]
    assert display.lines_.shape == (1, 4, 3) and all(display.heatmaps_[0, 1:])
    display.plot(target="mid")
    assert "Change in predicted probability of mid" in texts(display)
    assert_array_equal(
        display.lines_[0, 0].get_ydata(), display.ale_results[0].average[2]
    )


def test_the_first_class_of_a_binary_model_is_the_mirror_image():
    model = LogisticRegression().fit(X, X[:, 0] > 0)
    display = ALEDisplay.from_estimator(
        model, X, [0], target=False, response_method="log_odds"
    )
    assert_array_equal(
        display.lines_[0, 0].get_ydata(), -display.ale_results[0].average[0]
    )
    assert "Change in predicted log-odds of class False" in texts(display)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": 2}, r"one of \[0, 1\]"),
        ({"n_cols": 0}, "n_cols"),
        ({"compare": ["ice"]}, "'pd', 'marginal'"),
        ({"pair_kind": "all"}, "pair_kind"),
        ({"ax": [None]}, "Expected ax to have 2 axes"),
    ],
)
def test_bad_options_fail_before_the_work(options, message):
    model = Counting(lambda X: X[:, :2])
    with pytest.raises(ValueError, match=message):
        ALEDisplay.from_estimator(model, X, [0, 1], **options)
    assert sum(model.sizes) <= TRIAL


@pytest.mark.parametrize("reuse", ["axes", "box"])
def test_two_models_share_axes(reuse):
    box = plt.subplots()[1] if reuse == "box" else None
    first = ALEDisplay.from_estimator(
        additive, FRAME, ["a", "colour"], name="one", ax=box
    )
    order = first.ale_results[1].grid_values[0][::-1]
    second = ALEDisplay.from_estimator(
        lambda X: 9 * additive(X),
        FRAME,
        ["a", "colour"],
        name="_two",
        ax=box or first.axes_,
        custom_values={"colour": order},
    )
    assert (
        legend(second) == ["one", "_two"]
        and len(first.figure_.findobj(matplotlib.legend.Legend)) == 1
    )
    assert first.lines_[0, 0].get_color() != second.lines_[0, 0].get_color()
    low, high = first.axes_[0, 0].get_ylim()
    assert (
        low < second.ale_results[0].average.min()
        and second.ale_results[0].average.max() < high
    )
    assert_array_equal(
        second.lines_[0, 1].get_ydata(), first.lines_[0, 1].get_ydata()[::-1]
    )


def test_cleared_axes_start_afresh_and_unlike_panels_do_not_mix():
    ax = plt.subplots()[1]
    colour = (
        ALEDisplay.from_estimator(additive, FRAME, ["count"], ax=ax)
        .lines_[0, 0]
        .get_color()
    )
    with pytest.raises(ValueError, match="do not overlay"):
        ALEDisplay.from_estimator(additive, FRAME, ["colour"], ax=ax)
    ax.clear()
    assert (
        ALEDisplay.from_estimator(additive, FRAME, ["colour"], ax=ax)
        .lines_[0, 0]
        .get_color()
        == colour
    )


def test_a_long_tail_is_cut_visibly():
    data = np.exp(2 * correlated(3000)) - 1
    display = ALEDisplay.from_estimator(lambda X: X[:, 0], data, [0])
    right = display.axes_[0, 0].get_xlim()[1]
    assert right < data[:, 0].max() / 4 and np.mean(data[:, 0] > right) < 0.06
    assert any(text.startswith("goes on to") for text in texts(display))
    assert display.plot(trim=False).axes_[0, 0].get_xlim()[1] > data[:, 0].max()


def test_names_are_never_parsed_as_math():
    bad = r"$\nonsense{$"
    data = pd.DataFrame({bad: X[:, 0], bad + "2": np.where(X[:, 1] > 0, bad, "b")})
    model = LogisticRegression().fit(data[[bad]], np.where(X[:, 0] > 0, bad, "#"))
    features = [bad, bad + "2", (bad, bad + "2")]
    for kind in ("interaction", "slices"):
        display = ALEDisplay.from_estimator(
            lambda X: X[bad], data, features, name=bad, by=bad + "2", pair_kind=kind
        )
        assert bad in texts(display)
    assert f"Change in predicted probability of {bad}" in texts(
        ALEDisplay.from_estimator(model, data[[bad]])
    )
    ranking = ale_decomposition(lambda X: X[bad], data, pairs=1)
    for ax in (ranking.plot_importances(), ranking.plot_interactions()):
        ax.figure.savefig(io.BytesIO(), dpi=30)


def test_odd_columns_draw():
    days = pd.Series(pd.date_range("2020-01-01", periods=300, tz="Asia/Tokyo"))
    data = FRAME.assign(
        day=days,
        wait=days - days[0],
        same=1,
        empty=np.nan,
        many=[f"level {i % 100}" for i in range(300)],
    )
    features = [
        "day",
        "wait",
        "same",
        "empty",
        "many",
        ("day", "wait"),
        ("same", "a"),
        ("many", "colour"),
        ("empty", "day"),
    ]
    display = ALEDisplay.from_estimator(
        interacting, data, features, confidence_level=0.9
    )
    assert {"wait (days)", "many (60 commonest of 100 levels)"} <= set(texts(display))
    assert texts(
        ALEDisplay.from_estimator(interacting, data, features[5:], pair_kind="slices")
    )


def test_the_overview_is_in_order_of_importance():
    display = ALEDisplay.from_estimator(lambda X: X @ [1, 4, 0, -2], X)
    assert [ax.get_xlabel() for ax in display.axes_.flat if ax] == [
        "x1",
        "x3",
        "x0",
        "x2",
    ]


def test_totals_and_slices_add_the_curves_back():
    data = np.random.default_rng(0).random((4000, 2))

    def model(X):
        return X[:, 0] + 4 * X[:, 0] * X[:, 1]

    display = ALEDisplay.from_estimator(
        model, data, [(0, 1)], pair_kind="slices", slice_values=[0.25, 0.75]
    )
    for line, slope in zip(display.lines_[0, 0], (2, 4), strict=True):
        assert_allclose(np.polyfit(*line.get_xydata().T, 1)[0], slope, atol=0.05)
    mesh = display.plot(pair_kind="total").heatmaps_[0, 0]
    corners = mesh.get_coordinates()
    centres = (corners[1:, 1:] + corners[:-1, :-1]).reshape(-1, 2) / 2
    assert_allclose(
        mesh.get_array().ravel(), model(centres) - model(data).mean(), atol=0.06
    )
    assert display.axes_[0, 0].get_title().startswith("Total")
    with pytest.raises(ValueError, match="needs the curve of 'x0'"):
        ALEDisplay([ale(model, data, (0, 1))]).plot(pair_kind="total")


def test_partial_dependence_is_scikit_learns_on_our_grid_and_centring():
    model = KNeighborsRegressor().fit(X, X[:, 0] * X[:, 1])
    weights = X[:, 2] ** 2
    options = {
        "compare": ["pd", "marginal"],
        "sample_weight": weights,
        "grid": "uniform",
        "grid_resolution": 5,
    }
    display = ALEDisplay.from_estimator(model, X, [0], **options)
    result = display.ale_results[0]
    theirs = partial_dependence(
        model, X, [0], sample_weight=weights, grid_resolution=5, percentiles=(0, 1)
    )
    at_rows = np.interp(X[:, 0], theirs.grid_values[0], theirs.average[0])
    assert_allclose(
        display.comparisons_[0, 0, 0].get_ydata(),
        theirs.average[0] - np.average(at_rows, weights=weights),
        atol=1e-12,
    )
    assert legend(display) == [
        "effect of the feature (ALE)",
        "partial dependence",
        "M plot",
    ]
    assert result.marginal.shape == result.average.shape


def test_a_decomposition_draws_what_is_asked():
    result = ale_decomposition(interacting, FRAME, pairs=1, by="flag")
    assert result.plot().axes_.size == 9
    assert legend(result.plot(["a", 2])) == ["flag = False", "flag = True"]
    own, rest = result.plot_importances(max_features=3).containers
    top = result.importances.nlargest(3, "total")
    assert_allclose(own.datavalues, top["importance"])
    assert_allclose(own.datavalues + rest.datavalues, top["total"])
    with pytest.raises(ValueError, match="was not computed"):
        result.plot(["b"])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_is_not_drawn_as_an_interaction(dtype):
    display = ALEDisplay.from_estimator(
        lambda X: (1e7 + 1e5 * np.sin(X).sum(axis=1)).astype(dtype), X, [(0, 1)]
    )
    mesh = display.heatmaps_[0, 0]
    assert 0 < abs(mesh.get_array()).max() < mesh.norm.vmax / 50
    assert display.contours_[0, 0] is None


def test_a_sentinel_date_draws():
    days = np.arange(300).astype("M8[D]").astype("M8[s]")
    days[::10] = np.datetime64("9999-12-31")
    data = pd.DataFrame({"end": days, "x": X[:, 0]})
    assert "end" in texts(
        ALEDisplay.from_estimator(lambda X: X["x"], data, ["end", ("end", "x")])
    )


def test_panels_on_plain_subplots_do_not_overlap():
    axes = plt.subplots(1, 3, figsize=(12, 4))[1]
    data = FRAME.assign(colour=FRAME["colour"] + " with a long name")
    ALEDisplay.from_estimator(
        interacting, data, ["a", "colour", ("a", "count")], ax=axes
    )
    left, middle, right = (ax.get_tightbbox() for ax in axes)
    assert left.x1 < middle.x0 and middle.x1 < right.x0


def test_too_many_panels_are_refused_before_the_work():
    model = Counting(lambda X: X[:, :3])
    with pytest.raises(ValueError, match="300 panels"):
        ALEDisplay.from_estimator(
            model, X, [(0, 1)], by=(np.arange(300) % 100).astype(str)
        )
    assert sum(model.sizes) <= TRIAL
