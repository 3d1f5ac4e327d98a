"""Pictures that a reader can take as they are."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from matplotlib.colors import same_color
from matplotlib.legend import Legend
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from support import additive, correlated, interacting, mixed_frame

from sklearn_ale import ALEDisplay, ale_decomposition

X, FRAME = correlated(), mixed_frame()
CLASSIFIER = LogisticRegression().fit(X, X[:, 0] + correlated(seed=1)[:, 0] > 0)
draw = ALEDisplay.from_estimator


def ticks(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


@pytest.mark.parametrize("features", [None, [2, 0]])
def test_a_second_model_lands_on_its_own_features(features):
    first = draw(lambda X: X @ [1, 2, 3, 4], X)
    second = draw(lambda X: X @ [4, 3, 2, 1], X, features, ax=first.axes_)
    placed = [
        (ax, line)
        for ax, line in zip(second.axes_.flat, second.lines_.flat, strict=True)
        if line
    ]
    assert len(placed) == (2 if features else 4)
    for ax, line in placed:
        assert line.axes is ax
        assert_allclose(
            np.polyfit(*line.get_xydata().T, 1)[0], 4 - int(ax.get_xlabel()[1])
        )


def test_log_odds_do_not_land_on_probabilities():
    axes = draw(CLASSIFIER, X, [0]).axes_
    with pytest.raises(ValueError, match="on another scale"):
        draw(CLASSIFIER, X, [0], response_method="log_odds", ax=axes)
    assert len(axes[0, 0].lines) == 2


@pytest.mark.parametrize("is_before", [True, False])
def test_the_users_log_axis_and_labels_hold(is_before):
    data, ax = np.exp(X), plt.subplots()[1]
    ax.set(xlabel="mine", ylabel="also mine", xscale="log" if is_before else "linear")
    draw(lambda X: X[:, 0], data, [0], ax=ax)
    ax.set_xscale("log")
    assert data[:, 0].min() / 2 < ax.get_xlim()[0] < data[:, 0].min()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("mine", "also mine")


def test_orders_of_magnitude_get_a_log_axis():
    axes = draw(lambda X: X[:, 0], np.exp(X * [3, 0.3, 1, 1]), [0, 1]).axes_[0]
    assert [ax.get_xscale() for ax in axes] == ["log", "linear"]


def test_outputs_with_their_own_units_get_an_axis_each():
    axes = draw(
        lambda X: pd.DataFrame({"m": X[:, 0], "mm": 1000 * X[:, 0]}), X, [0]
    ).axes_[0]
    assert_allclose(axes[1].get_ylim(), 1000 * np.array(axes[0].get_ylim()))
    assert axes[1].get_ylabel() == "Change in predicted mm"


def test_whole_hours_and_two_years_get_a_cell_each():
    data = pd.DataFrame(
        {"hour": np.arange(960) % 24, "year": 2011 + np.arange(960) // 480}
    )
    display = draw(
        lambda X: 260.0 * (X["hour"] == 8) * (X["year"] - 2011),
        data,
        [(0, 1)],
        pair_kind="total",
    )
    cells = display.heatmaps_[0, 0].get_array()
    assert cells.shape == (2, 24) and not np.ma.is_masked(cells)
    assert_allclose(np.ptp(cells), 260)


def test_ratios_against_a_reference():
    def model(X):
        return np.exp(0.5 * X["a"]) * np.where(X["colour"] == "red", 3, 1)

    reference = {"a": 0, "colour": "blue"}
    display = draw(
        model,
        FRAME,
        [*reference],
        response_method="log",
        ratios=True,
        reference=reference,
    )
    x, factors = display.lines_[0, 0].get_data()
    assert_allclose(factors, np.exp(0.5 * x))
    assert_allclose(sorted(display.lines_[0, 1].get_xdata()), [1, 1, 1, 3])
    with pytest.raises(ValueError, match="ratios=True needs"):
        draw(model, FRAME, ["a"], ratios=True)
    with pytest.raises(ValueError, match="reference has"):
        display.plot(reference={"b": 1})


def test_levels_go_by_effect_and_days_by_the_calendar():
    days = np.array(["Sun", "Wed", "Mon", "Sat"])[np.arange(300) % 4]
    data = FRAME.assign(
        day=days, size=pd.Categorical(days, ["Wed", "Sun", "Sat", "Mon"], True)
    )
    axes = draw(additive, data, ["colour", "day", "size"]).axes_[0]
    assert ticks(axes[0]) == ["grey", "red", "blue", "green"]
    assert ticks(axes[1]) == ["Mon", "Wed", "Sat", "Sun"]
    assert ticks(axes[2]) == ["Wed", "Sun", "Sat", "Mon"]


def test_a_level_of_three_rows_says_so():
    data = FRAME.assign(colour=FRAME["colour"].mask(FRAME.index < 3, "pink"))
    ax = draw(additive, data, ["colour"]).axes_[0, 0]
    assert "only 3" in [text.get_text() for text in ax.child_axes[0].texts]
    assert len(ax.patches) == 1  # its veil


def test_the_overview_shows_the_strongest_and_counts_the_rest():
    slopes = np.append(np.arange(19), 900)
    display = draw(lambda X: X @ slopes, correlated(300, 20))
    first, second = display.axes_[0, :2]
    assert display.axes_.size == 12 and len(display.ale_results) == 20
    assert (first.get_xlabel(), second.get_ylim()[1] < 100) == ("x19", True)
    assert display.figure_.get_supxlabel().endswith("Not shown: 8 weaker features.")
    assert (
        len(
            {
                ax.get_ylim()
                for ax in display.plot(max_features=3, shared_range=True).axes_.flat
            }
        )
        == 1
    )


@pytest.mark.parametrize("is_ours", [True, False])
def test_legends_match_and_cover_no_panel(is_ours):
    ax = None if is_ours else plt.subplots(1, 3, figsize=(12, 4))[1]
    features, band = ["a", "colour", ("a", "flag")], {"band_kw": {"color": "red"}}
    display = draw(
        interacting,
        FRAME,
        features,
        confidence_level=0.9,
        pair_kind="slices",
        ax=ax,
        **band,
    )
    display.figure_.draw_without_rendering()
    for legend in display.figure_.findobj(Legend):
        assert not any(
            legend.get_window_extent().overlaps(own.bbox) for own in display.axes_.flat
        )
    assert same_color(display.legend_.legend_handles[-1].get_facecolor()[:3], "red")


def test_the_targets_name_is_on_the_axis():
    y = pd.Series(X[:, 0], name="rent")
    ax = draw(LinearRegression().fit(X, y), X, [0], y=y).axes_[0, 0]
    assert ax.get_ylabel() == "Change in predicted rent"


def test_the_ranking_marks_what_is_noise():
    y = X[:, 0] + np.random.default_rng(0).normal(size=300)
    result = ale_decomposition(
        LinearRegression().fit(X, y), X, y=y, n_refits=30, random_state=0
    )
    ax = result.plot_importances()
    assert (
        len(ax.lines[0].get_xdata())
        == (result.importances["p_value"] >= 0.05).sum()
        > 0
    )
    assert "30 refits" in ax.get_legend().get_texts()[2].get_text()


def test_named_models_share_panels_and_keep_their_colours():
    first = make_pipeline(
        make_column_transformer(("passthrough", [0, 1])), LinearRegression()
    )
    models = {
        "few": first.fit(X, X @ [1, 2, 0, 0]),
        "all": lambda X: X @ [4, 3, 9, 0.5],
    }
    display = draw(models, X)
    for shown in (display, ALEDisplay(display.ale_results, is_overview=True).plot()):
        axes = [ax for ax in shown.axes_.flat if ax]
        assert [ax.get_xlabel() for ax in axes] == ["x2", "x0", "x1", "x3"]
        lines = [line for line in shown.lines_.flat if line]
        slopes = [np.polyfit(*line.get_xydata().T, 1)[0] for line in lines]
        assert_allclose(slopes, [9, 1, 4, 2, 3, 0.5])
        assert len({(line.get_label(), line.get_color()) for line in lines}) == 2
        assert len({line.get_color() for line in lines}) == 2
        assert {text.get_text() for text in shown.legend_.get_texts()} == {*models}
    assert display.to_frame().groupby("model")["feature"].nunique().to_dict() == {
        "few": 2,
        "all": 4,
    }


def test_named_models_get_a_map_each_and_must_share_a_scale():
    models = {"a": lambda X: X[:, 0] * X[:, 1], "b": lambda X: X[:, 0]}
    axes = draw(models, X, [(0, 1), 0]).axes_[0]
    assert [ax.get_title().partition(";")[0] for ax in axes] == [
        "Interaction only, a",
        "Interaction only, b",
        "",
    ]
    with pytest.raises(ValueError, match="scales or numbers of outputs differ"):
        draw({"a": CLASSIFIER, "b": lambda X: X[:, :2]}, X)
    with pytest.raises(ValueError, match="named models works in ALEDisplay"):
        ale_decomposition(models, X)


def test_the_first_class_on_the_log_scale_is_no_mirror_image():
    found = draw(CLASSIFIER, X, [0], target=False, response_method="log")
    wanted = draw(
        lambda X: CLASSIFIER.predict_proba(X)[:, 0], X, [0], response_method="log"
    )
    assert_allclose(found.lines_[0, 0].get_ydata(), wanted.lines_[0, 0].get_ydata())
    with pytest.raises(ValueError, match="does not follow"):
        draw(CLASSIFIER, X, [0], response_method="log").plot(target=False)


def test_a_hidden_panel_a_title_a_legend_and_a_note_all_fit():
    display = draw(lambda X: X @ [1, 2, 3, 4], X, name="linear", max_features=3)
    display.axes_[0, 1].set_visible(False)
    title = display.figure_.suptitle("A title")
    display.figure_.draw_without_rendering()
    assert display.legend_.get_title().get_text() == "Not shown: 1 weaker feature."
    parts = title, display.legend_, display.axes_[0, 0], display.axes_[0, 2]
    for first, second in combinations(parts, 2):
        assert not first.get_tightbbox().overlaps(second.get_tightbbox())


def test_the_maps_of_two_models_have_their_levels_in_one_order():
    models = {"up": interacting, "down": lambda X: -interacting(X)}
    first, second = draw(models, FRAME, iter([("a", "colour")])).axes_[0]
    assert ticks(first) == ticks(second)


def test_a_long_legend_takes_no_room_from_its_panel():
    heights = []
    for n_groups in (2, 20):
        labels = [f"a group with the number {i % n_groups}" for i in range(len(X))]
        display = draw(lambda X: X[:, 0], X, [0], by=labels)
        display.figure_.draw_without_rendering()
        heights.append(display.axes_[0, 0].bbox.height)
    assert_allclose(*heights, rtol=0.05)
