import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import additive, assert_same, correlated, interacting, mixed_frame

from sklearn_ale import accumulated_local_effects as ale
from sklearn_ale._grid.search import Intervals


def first(X):
    return np.asarray(X)[:, 0].astype(float)


def column(values):
    return np.asarray(values)[:, None]


@pytest.mark.parametrize("n_intervals", [1, 7, 64])
def test_edges_are_inverted_cdf_quantiles(n_intervals):
    X = correlated(128)
    expected = np.quantile(
        X[:, 0], np.arange(n_intervals + 1) / n_intervals, method="inverted_cdf"
    )
    result = ale(first, X, 0, grid_resolution=n_intervals + 1)
    assert_array_equal(result.grid_values[0], expected)
    assert result.counts.sum() == len(X)


def test_few_distinct_values_are_all_used():
    result = ale(first, column([0] * 97 + [1, 2, 3]), 0, grid_resolution=4)
    assert result.grid_values[0].tolist() == [0, 1, 2, 3]
    assert result.counts.tolist() == [98, 1, 1]


@pytest.mark.parametrize("common", [0.0, 0.5, 1.0])
def test_auto_spends_the_intervals_that_ties_swallow(common):
    X = np.random.default_rng(0).random((10_000, 1))
    X[400:] = common
    assert len(ale(first, X, 0).grid_values[0]) >= 115
    published = ale(first, X, 0, grid_resolution=201, rule="aleplot")
    assert len(published.grid_values[0]) <= 12


def test_uniform_edges_of_integers_are_whole():
    grid = ale(
        first,
        column(np.arange(11, dtype=np.int8)),
        0,
        grid="uniform",
        grid_resolution=4,
    ).grid_values[0]
    assert grid.tolist() == [0, 3, 7, 10] and grid.dtype == np.int8


def test_fractional_edges_promote_integers(container):
    X = mixed_frame()[["count", "flag"]]
    edges = [-20.5, -0.5, 1.25, 20.5]
    result = ale(
        additive, container(X), "count", custom_values={"count": edges}, center="first"
    )
    assert result.grid_values[0].tolist() == edges
    assert_allclose(result.average[0], 0.1 * (np.square(edges) - 20.5**2), atol=1e-12)


def test_edges_beyond_a_small_dtype_do_not_wrap():
    X = column(np.arange(200, dtype=np.uint8))
    result = ale(first, X, 0, custom_values={0: [-10, 100, 300]}, center="first")
    assert result.average[0].tolist() == [0, 110, 310]


def test_rows_outside_the_range_are_left_out():
    X = mixed_frame()
    low, high = np.quantile(X["a"], [0.1, 0.8], method="inverted_cdf")
    inside = X[X["a"].between(low, high)]
    assert_same(
        ale(interacting, X, "a", percentiles=(0.1, 0.8)), ale(interacting, inside, "a")
    )
    edges = {"a": [low, 0, high]}
    assert_same(
        ale(interacting, X, "a", custom_values=edges),
        ale(interacting, inside, "a", custom_values=edges),
    )


def test_empty_intervals_are_dropped_at_the_ends_and_bridged_inside():
    X = column([1.5, 1.7, 4.5, 5.5])
    result = ale(
        lambda X: X[:, 0] ** 2, X, 0, custom_values={0: range(9)}, center="first"
    )
    assert result.grid_values[0].tolist() == [1, 2, 3, 4, 5, 6]
    assert result.counts.tolist() == [2, 0, 0, 1, 1]
    assert_allclose(result.average[0] + 1, [1, 4, 11, 18, 25, 36])
    assert result.local_std.shape == (1, 5) and result.grid_weights.sum() == 4


def test_infinite_values_are_off_the_grid():
    X = correlated()
    extended = np.vstack([X, [[np.inf, 0, 0, 0], [-np.inf, 0, 0, 0]]])
    assert_same(ale(first, extended, 0), ale(first, X, 0))


def test_extreme_integers_keep_their_order_and_distance():
    X = column(np.array([-(2**63), -1, 2**62, 2**62 + 1, 2**63 - 1]))
    result = ale(lambda X: X[:, 0] / 2.0**63, X, 0, grid_resolution=3)
    assert result.grid_values[0].tolist() == [-(2**63), 2**62, 2**63 - 1]
    assert_allclose(result.average[0], np.array([-1, 0.5, 1]) - 0.2)


@pytest.mark.parametrize("power", [1, 9, 101])
def test_interval_lookup_equals_binary_search(power):
    values = np.random.default_rng(0).normal(size=5000).round(2) ** power
    edges = np.unique(
        np.quantile(values, np.linspace(0, 1, 150), method="inverted_cdf")
    )
    assert_array_equal(
        Intervals(edges).find(values), np.searchsorted(edges[1:-1], values)
    )


def levels_of(X, **options):
    return (
        ale(lambda X: np.zeros(len(X)), X, "level", **options).grid_values[0].tolist()
    )


def graded(order, n=600):
    rank = np.arange(n) % len(order)
    noise = np.random.default_rng(0).normal(size=n)
    return pd.DataFrame({"level": np.array(order)[rank], "x": rank / 2 + noise})


def test_levels_are_ordered_by_similarity_whatever_the_dtype_lists():
    X, truth = graded(list("dbeac")), list("dbeac")
    found = levels_of(X)
    assert found in (truth, truth[::-1])
    assert levels_of(X.astype({"level": pd.CategoricalDtype(list("zedcba"))})) == found
    assert levels_of(X.assign(id=[f"row {i}" for i in range(len(X))])) == found


def test_a_column_with_very_many_levels_counts_like_any_other(monkeypatch):
    X = graded(list("dbeac")).assign(x=lambda X: X["x"].round(1).astype(str))
    dense = levels_of(X)
    monkeypatch.setattr("sklearn_ale._grid.similarity._TABLE_CELLS", 20)
    assert levels_of(X) == dense


def test_equally_similar_levels_get_a_repeatable_order():
    X = graded(list("dbeac"))[["level"]].assign(twin=lambda X: X["level"].str.upper())
    assert (
        levels_of(X)
        == levels_of(X.iloc[::-1], sample_weight=np.full(len(X), 0.3))
        == list("abcde")
    )


def test_declared_and_natural_orders(container):
    X = graded(list("dbeac"))
    assert levels_of(container(X[["level"]])) == list("abcde")
    assert levels_of(container(X), custom_values={"level": list("ecaxbd")}) == list(
        "ecabd"
    )


def test_ordered_categories_keep_their_order():
    import polars as pl
    import pyarrow as pa

    X = graded(list("dbeac")).astype(
        {"level": pd.CategoricalDtype(list("cxabed"), ordered=True)}
    )
    enum = pl.from_pandas(X).with_columns(
        pl.col("level").cast(pl.String).cast(pl.Enum(list("cxabed")))
    )
    assert (
        levels_of(X)
        == levels_of(enum)
        == levels_of(pa.Table.from_pandas(X))
        == list("cabed")
    )


def test_unlisted_levels_are_left_out_but_a_typo_is_an_error():
    X = mixed_frame()
    two = {"colour": ["red", "blue"]}
    subset = X[X["colour"].isin(two["colour"])]
    assert_same(
        ale(interacting, X, "colour", custom_values=two),
        ale(interacting, subset, "colour", custom_values=two),
    )
    with pytest.raises(ValueError, match=r"lists \['bleu'\]"):
        ale(interacting, X, "colour", custom_values={"colour": ["red", "bleu"]})


def test_reversing_levels_changes_no_value():
    X, order = mixed_frame(), ["red", "grey", "blue", "green"]
    one, other = (
        ale(interacting, X, "colour", custom_values={"colour": o})
        for o in (order, order[::-1])
    )
    assert_allclose(one.average, other.average[:, ::-1])
