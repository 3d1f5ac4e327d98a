"""Which path is taken, and what is said about it. The run-time check is on."""

import subprocess
import sys

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn import ensemble, linear_model, preprocessing, svm, tree
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from support import assert_same, correlated
from xgboost import XGBRegressor

from sklearn_ale import accumulated_local_effects as ale
from sklearn_ale._models.libraries.sklearn import Sklearn
from sklearn_ale._models.structure.inputs import InputEncoder
from sklearn_ale._models.structure.stages import Network

GB = {"n_estimators": 8}
LGBM = {"n_estimators": 8, "min_child_samples": 5, "verbose": -1}


def short(model):
    return type(model).__name__


class Squaring(linear_model.Ridge):
    def predict(self, X):
        return super().predict(X) ** 2


@pytest.mark.filterwarnings(
    "ignore:X does not have valid feature names", "ignore:.*dart"
)
@pytest.mark.parametrize(
    "model",
    [
        Squaring(),
        svm.SVR(kernel="poly"),
        ensemble.GradientBoostingRegressor(**GB, init=linear_model.Ridge()),
        LGBMRegressor(**LGBM, linear_tree=True),
        LGBMRegressor(**LGBM, reg_sqrt=True),
        LGBMRegressor(**LGBM, zero_as_missing=True),
        LGBMRegressor(**LGBM, boosting_type="rf", subsample=0.5, subsample_freq=1),
        XGBRegressor(**GB, booster="dart", rate_drop=0.5),
        XGBRegressor(**GB, missing=0),
        make_pipeline(PCA(), linear_model.Ridge()),
    ],
    ids=short,
)
def test_what_is_not_verified_goes_to_brute_force(model, numba):
    X = correlated(3000) * (correlated(3000, seed=1) > -1)
    model.fit(X[:300], X[:300, 0] + X[:300, 1] ** 2)
    with pytest.raises(ValueError, match="method='structure' is not") as refusal:
        ale(model, X, 0, method="structure")
    # Load the kernel, or "auto" would not even try to read a small model.
    ale(
        tree.DecisionTreeRegressor(max_depth=1).fit(X, X[:, 0]),
        X,
        0,
        method="structure",
    )
    result = ale(model, X, 0)  # any warning would fail the test
    assert result.method == "brute" and result.reason in str(refusal.value)
    assert_same(result, ale(model.predict, X, 0))


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_failing_reader_warns_and_gives_the_right_numbers(in_pipeline, monkeypatch):
    X = correlated(4000)
    model = linear_model.Ridge()
    model = (
        make_pipeline(preprocessing.StandardScaler(), model) if in_pipeline else model
    )
    expected = ale(model.fit(X, X[:, 0]), X, 0)
    assert expected.reason is None
    monkeypatch.setattr(Sklearn, "read_stage", lambda *args: {}["renamed_"])
    with pytest.warns(UserWarning, match="brute force.*KeyError.*renamed_") as caught:
        result = ale(model, X, 0)
    assert [warning.filename for warning in caught] == [__file__]
    assert result.predictor == ("pipeline" if in_pipeline else "brute")
    assert "KeyError" in result.reason
    assert_same(result, expected)


def test_a_fast_path_that_fails_on_a_later_batch_warns(monkeypatch):
    X = correlated(4000)
    model = linear_model.Ridge().fit(X, X[:, 0])
    finish = Network.finish
    monkeypatch.setattr(
        Network, "finish", lambda self, s: finish(self, s) if len(s) < 100 else 1 / 0
    )
    with pytest.warns(UserWarning, match="ZeroDivisionError"):
        assert_same(ale(model, X, 0), ale(model.predict, X, 0))


def test_the_run_time_check_catches_a_patched_model():
    X = correlated(4000)
    model = linear_model.Ridge().fit(X, X[:, 0])
    assert ale(model, X, 0).method == "structure"
    model.predict = lambda X: X[:, 0] ** 2
    with pytest.warns(UserWarning, match="disagrees with the model"):
        assert_same(ale(model, X, 0), ale(model.predict, X, 0))
    with pytest.raises(ValueError, match="disagrees with the model with 'x0' moved"):
        ale(model, X, 0, method="structure")


@pytest.mark.parametrize(
    "model",
    [
        linear_model.Ridge(),
        MLPRegressor(max_iter=3),
        KernelRidge(kernel="rbf"),
        XGBRegressor(**GB),
    ],
    ids=short,
)
def test_the_run_time_check_allows_single_precision(model, numba):
    X = correlated().astype(np.float32)
    assert ale(model.fit(X, X[:, 0]), X, 0, method="structure").method == "structure"


def test_an_outlier_does_not_cost_other_terms_their_digits():
    X = correlated(3000)
    model = svm.SVR().fit(X[:100], X[:100, 0])
    X[17, 0] = 1e9
    assert_same(ale(model, X, 0), ale(model, X, 0, method="brute"))


def run_python(code, **options):
    return subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        check=True,
        **options,
    ).stdout.split()


SMALL_FOREST = """
import sys, numpy as np
from sklearn.ensemble import RandomForestRegressor
import sklearn_ale
X = np.random.default_rng(0).random((1000, 3))
model = RandomForestRegressor(10).fit(X, X[:, 0])
"""


def test_a_small_job_loads_neither_numba_nor_matplotlib():
    code = """
sklearn_ale.ale_decomposition(model, X)
print("numba" in sys.modules, "matplotlib" in sys.modules)
"""
    assert run_python(SMALL_FOREST + code) == ["False", "False"]


def test_without_numba_trees_take_brute_force():
    code = """
sys.modules["numba"] = None
sklearn_ale._predictors.choose._LOAD_SECONDS = 0
print(sklearn_ale.ale_decomposition(model, X).effects["x0"].method)
try:
    sklearn_ale.ale_decomposition(model, X, method="structure")
except ValueError as error:
    print("`fast` extra" in str(error))
import warnings
for seconds in (5, 0):  # only a long job warns
    sklearn_ale._predictors.choose._LONG_SECONDS = seconds
    with warnings.catch_warnings(record=True) as caught:
        sklearn_ale.ale_decomposition(model, X)
    print(sum("need numba" in str(warning.message) for warning in caught))
"""
    assert run_python(SMALL_FOREST + code) == ["brute", "True", "0", "1"]


def test_the_kernel_works_where_no_cache_can_be_written(numba, monkeypatch):
    from numba.core import caching

    from sklearn_ale._predictors import kernel

    def read_only(self):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", read_only)
    assert kernel._compiled(lambda x: x + 1)(1) == 2


@pytest.mark.parametrize("oddity", [np.nan, 1e6])
@pytest.mark.parametrize("feature", [0, 1])
def test_the_check_finds_the_one_row_that_a_reader_gets_wrong(
    oddity, feature, numba, monkeypatch
):
    data = correlated(1500)
    data[777, 1] = oddity
    model = HistGradientBoostingRegressor(max_iter=5).fit(
        data, np.nan_to_num(data[:, 1]).clip(max=3)
    )
    read = InputEncoder.__call__

    def careless(*arguments):
        values = read(*arguments)
        return np.where(abs(values) < 1e5, values, -9)

    monkeypatch.setattr(InputEncoder, "__call__", careless)
    with pytest.raises(ValueError, match="disagrees with the model"):
        ale(model, data, feature, method="structure")
