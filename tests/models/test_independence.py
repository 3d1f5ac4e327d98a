import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from sklearn_ale import accumulated_local_effects as ale

RNG = np.random.default_rng(0)
X = pd.DataFrame({"x": np.linspace(0, 1, 300), "z": RNG.normal(size=300)})
OFFSET = pd.Series(RNG.normal(size=300))


@pytest.mark.parametrize("batch_size", ["auto", 50])
@pytest.mark.parametrize(
    "model",
    [
        lambda X: X["x"] + OFFSET.loc[X.index],
        lambda X: X["x"] + X.join(OFFSET.rename("offset"))["offset"],
        # These two expect the index 0, 1, 2, ...
        lambda X: X["x"] + pd.Series(np.tanh(X["z"].to_numpy())),
        lambda X: X["x"] + X.assign(t=pd.Series(X["z"].to_numpy()))["t"].fillna(0),
    ],
)
def test_the_model_gets_the_index_that_it_needs(model, batch_size):
    result = ale(model, X, "x", batch_size=batch_size)
    assert_allclose(result.average[0], result.grid_values[0] - 0.5, atol=1e-12)


def lagged(X):
    return X.assign(lag=X["z"].shift().fillna(0))


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (
            make_pipeline(FunctionTransformer(lagged), Ridge()).fit(
                X, lagged(X).sum(axis=1)
            ),
            "order.*lag",
        ),
        (lambda X: X["z"].rolling(3).mean(), "order.*rolling"),
        (lambda X: X["z"] - X["z"].mean(), "batch statistics"),
        (lambda X: X["z"] * (RNG.random(len(X)) < 0.5), "chance.*dropout"),
    ],
)
def test_dependence_on_other_rows_or_on_chance_is_refused(model, cause):
    with pytest.raises(ValueError, match=cause):
        ale(model, X, "z")


def test_rounding_is_no_dependence():
    def model(X):
        return (1e3 + X["x"]).astype(np.float32) + np.float32(1e-4) * (len(X) % 2)

    assert_allclose(np.ptp(ale(model, X, "x", batch_size=300).average), 1, atol=0.05)


def test_the_model_may_refuse_rows_that_the_grid_leaves_out():
    frame = pd.DataFrame({"c": ["new", "a", "b"] * 20})
    known = frame[frame["c"] != "new"]
    model = make_pipeline(OneHotEncoder(), Ridge(1e-9)).fit(known, known["c"] == "b")
    result = ale(model, frame, "c", custom_values={"c": ["a", "b"]})
    assert_allclose(result.average, [[-0.5, 0.5]], atol=1e-6)
