from dataclasses import dataclass, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from support import assert_equal_up_to_constant, correlated

from sklearn_ale import accumulated_local_effects as ale
from sklearn_ale._data.frames import as_table
from sklearn_ale._explain.options import Options
from sklearn_ale._explain.plan import make_plan
from sklearn_ale._explain.selection import select
from sklearn_ale._explain.study import make_study
from sklearn_ale._features.feature import Feature
from sklearn_ale._outline import explain


@dataclass(frozen=True)
class WithSquare(Feature):
    """A column whose square is a column too."""

    def write(self, rows, values):
        return as_table(np.column_stack([values, values**2]))


@pytest.mark.parametrize("method", ["brute", "auto"])
def test_a_new_kind_of_feature_is_one_class(method):
    X = correlated(200, 3)
    X[:, 1] = X[:, 0] ** 2
    model = LinearRegression().fit(X, X @ [1, -2, 3])
    study = make_study(model, X, Options.among(ale.__kwdefaults__ | {"method": method}))
    study = replace(
        study, catalog=study.catalog.with_features([WithSquare("x0", (0, 1))])
    )
    (arch, line), _ = explain(make_plan(study, select(study, None)))
    (x,) = arch.grid_values
    assert_equal_up_to_constant(arch.average[0], x - 2 * x**2)
    assert_allclose(line.importance, 3 * X[:, 2].std(), rtol=1e-9)
