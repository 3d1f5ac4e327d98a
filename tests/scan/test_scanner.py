import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestRegressor
from sklearn.neural_network import MLPRegressor
from support import Counting, correlated

from sklearn_ale._data.frames import as_table
from sklearn_ale._data.sample import Sample
from sklearn_ale._features.feature import Feature
from sklearn_ale._grid.axis import NumericAxis
from sklearn_ale._models.outputs import make_response
from sklearn_ale._scan.points import Moves, predict_moves
from sklearn_ale._scan.scanner import Scanner
from sklearn_ale._scan.workers import Workers

X = correlated(50)
EDGES = np.array([-9.0, -0.5, 0.5, 9.0])


def scanner_for(model, data, method="brute"):
    sample = Sample(as_table(data))
    a, b = (
        NumericAxis(Feature(f"x{i}", (i,)), EDGES, sample.table.like_column(i, EDGES))
        for i in (0, 1)
    )
    responses, terms = (
        [make_response(model, "auto", sample.table)],
        [(a,), (b,), (a, b)],
    )
    return Scanner(responses, sample, terms, method, 16, Workers(model, 1)).ready_for(0)


def test_reducers_share_one_prediction_and_know_their_rows():
    model = Counting(lambda X: X[:, 0] * X[:, 1])
    scanner = scanner_for(model, X)
    term = scanner.terms[0]
    total, ids = scanner.scan(
        [(term, lambda m: m.local.sum()), (term, lambda m: m.batch.ids.tolist())],
        scanner.sample,
    )
    widths = np.diff(EDGES)[np.searchsorted(EDGES, X[:, 0]) - 1]
    assert_allclose(total, widths @ X[:, 1])
    assert ids == list(range(50)) and sum(model.sizes) == 2 * 50


@pytest.mark.parametrize("method", ["brute", "structure"])
@pytest.mark.parametrize("model", [MLPRegressor(max_iter=3), RandomForestRegressor(3)])
def test_rows_can_be_moved_to_any_points(model, method, numba):
    scanner = scanner_for(model.fit(X, X[:, 0] * X[:, 1]), X, method)
    rng = np.random.default_rng(0)
    wanted = [
        Moves(term, rng.integers(0, 50, size), rng.integers(0, 4, (len(term), size)))
        for term, size in zip(scanner.terms, (200, 3, 70), strict=True)
    ]
    found = predict_moves(scanner, scanner.sample, wanted)
    for (term, rows, points, _), values in zip(wanted, found, strict=True):
        moved = X[rows]
        moved[:, [axis.columns[0] for axis in term]] = EDGES[points].T
        assert_allclose(values[0], model.predict(moved), atol=1e-12)


def test_a_model_that_needs_distinct_labels_can_have_a_row_moved_twice():
    frame = pd.DataFrame(X, index=np.arange(50) + 100).add_prefix("x")

    def model(rows):
        return rows.join(rows.add_suffix("_again"))["x0_again"] * rows["x1"].to_numpy()

    scanner = scanner_for(model, frame)
    rows, points = np.array([7, 3, 7, 7]), np.array([0, 1, 2, 3])
    (values,) = predict_moves(
        scanner, scanner.sample, [Moves(scanner.terms[0], rows, [points])]
    )
    assert_allclose(values[0], EDGES * X[rows, 1])
