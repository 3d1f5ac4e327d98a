import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import assert_same, to_pandas

from sklearn_ale import ALETransformer, ale_decomposition
from sklearn_ale import accumulated_local_effects as ale

RNG = np.random.default_rng(0)
VALUES = {"a": 0, "b": 10, "new_c": 11, "new_d": 30}
RAW = pd.DataFrame({"x": RNG.normal(size=400), "the_town": RNG.choice([*VALUES], 400)})
Y = RAW["the_town"].map(VALUES) + RAW["x"]
X = pd.get_dummies(RAW, drop_first=True)


def by_level(result):
    return pd.Series(result.average[0], result.grid_values[0]).sort_index()


def strict(X):
    X = to_pandas(X).astype(float)
    assert X.filter(like="town").sum(axis=1).max() <= 1
    return X["x"] * (1 + X["the_town_b"]) + X.iloc[:, -3:] @ [10, 11, 30]


def test_a_forest_shows_the_true_differences():
    forest = RandomForestRegressor(10, random_state=0).fit(X, Y)
    effect = by_level(ale(forest, X, "the_town"))
    assert effect.index.tolist() == ["(other)", "b", "new_c", "new_d"]
    assert_allclose(effect - effect.iloc[0], [0, 10, 11, 30], atol=0.2)


def test_no_impossible_row_is_predicted_in_any_container(container):
    options = {"pairs": "all", "by": "the_town", "compare": "pd"}
    found, expected = (
        ale_decomposition(strict, X, **options) for X in (container(X), X)
    )
    assert list(found.effects) == ["x", "the_town", ("x", "the_town")]
    assert list(found.effects["x"].groups) == ["b", "new_c", "new_d", "(other)"]
    assert_same(found.effects["the_town"], expected.effects["the_town"])
    assert_allclose(found.predict(container(X)), expected.predict(X))
    assert found.r2 > 0.999


def test_dummies_give_what_the_column_itself_gives():
    made = pl.from_pandas(RAW).to_dummies("the_town")

    def on_raw(X):
        return strict(
            pd.get_dummies(X.astype({"the_town": pd.CategoricalDtype([*VALUES])}))
        )

    assert_same(ale(strict, made, "the_town_b"), ale(on_raw, RAW, "the_town"))


@pytest.mark.parametrize(
    "model",
    [
        LinearRegression(),
        make_pipeline(StandardScaler(), MLPRegressor(max_iter=30, random_state=0)),
        HistGradientBoostingRegressor(max_iter=10),
    ],
)
def test_fast_paths_move_a_whole_set(model, numba):
    model.fit(X, Y)
    for features in ("the_town", ("x", "the_town")):
        assert_same(
            *(ale(model, X, features, method=m) for m in ("structure", "brute"))
        )


@pytest.mark.parametrize("make", [np.asarray, sparse.csr_array])
def test_a_set_can_be_declared_in_an_array(make):
    array = make(X.to_numpy(float))
    model = LinearRegression().fit(array, Y)
    result = ale_decomposition(model, array, one_hot={"town": [3, 1, 2]})
    effect = by_level(result.effects["town"])
    assert_allclose(effect - effect["(other)"], [0, 10, 11, 30], atol=1e-4)
    assert_allclose(pickle.loads(pickle.dumps(result)).predict(array), Y, atol=1e-4)


@pytest.mark.parametrize(
    ("columns", "sets"),
    [
        ("c_r c_g c_b", {"c": "c_r c_g c_b"}),
        (
            "k__c_r k__c_g k__c_b k__d_u k__d_v",
            {"k__c": "k__c_r k__c_g k__c_b", "k__d": "k__d_u k__d_v"},
        ),
        ("c_r c_g c_blind", {"c": "c_r c_g"}),
        ("c=r c=g c", {"c_*": "c=r c=g"}),
        ("C(c)[T.r] C(c)[T.g]", {"C(c)": "C(c)[T.r] C(c)[T.g]"}),
        ("has_r has_u", {}),
        ("r g", {}),
    ],
)
def test_which_columns_make_a_set(columns, sets):
    colour, coin = RNG.integers(0, 3, 400), RNG.random(400) < 0.5
    ones = {"r": colour == 0, "g": colour == 1, "b": colour == 2, "v": ~coin}
    frame = pd.DataFrame({n: ones.get(n.strip("]")[-1], coin) for n in columns.split()})
    found = ale_decomposition(lambda X: X.sum(axis=1), frame).one_hot
    assert {name: " ".join(own) for name, own in found.items()} == sets


def test_a_few_empty_columns_among_numbers_are_no_set():
    pixels = load_digits(as_frame=True).data
    assert not ale_decomposition(lambda X: X.sum(axis=1), pixels, [0]).one_hot


def test_none_explains_each_column_and_a_wrong_set_is_refused():
    model = LinearRegression().fit(X, Y)
    assert list(ale_decomposition(model, X, one_hot=None).effects) == list(X)
    with pytest.raises(ValueError, match="'z' must hold 0 and 1"):
        ale(model, X, "z", one_hot={"z": ["x", "the_town_b"]})
    with pytest.raises(ValueError, match="a name that no other column has"):
        ale(model, X, "x", one_hot={"x": list(X)[1:]})


def test_the_transformer_has_one_output_for_a_set():
    step = ALETransformer(LinearRegression()).fit(X, Y)
    assert step.get_feature_names_out().tolist() == ["x", "the_town"]
    town = (Y - RAW["x"]).to_numpy()
    assert_allclose(step.feature_importances_[1:], town.std())
    assert_allclose(
        step.decomposition_.transform(X.iloc[:, ::-1])[:, 1], town - town.mean()
    )
