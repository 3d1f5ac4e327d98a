import operator
from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_ale._data.frames import as_table
from sklearn_ale._data.sample import Sample
from sklearn_ale._estimate.tally import tally_effect, tally_values
from sklearn_ale._features.feature import Feature
from sklearn_ale._grid.axis import NumericAxis
from sklearn_ale._scan.moved import Moved

AXIS = NumericAxis(Feature("x", (0,)), np.array([0.0, 0.1, 0.5, 1.0]))


def tally(x, predictions, weights):
    batch = Sample(as_table(x[:, None]), weights=weights, blocks=(1e6 * x).astype(int))
    moved = Moved(batch, (AXIS.place(batch.column(0)),), predictions, 1.0)
    return tally_effect(moved, (1, 1), 8, for_band=True)


@pytest.mark.parametrize("cuts", [[1], [20, 21, 90], [50]])
def test_the_tallies_of_batches_add_up_to_that_of_all_rows(cuts):
    rng = np.random.default_rng(0)
    # Sorted, so that each batch leaves some bins empty.
    arrays = np.sort(rng.random(100)), rng.normal(size=(2, 3, 100)), rng.random(100)
    parts = zip(*(np.split(array, cuts, axis=-1) for array in arrays), strict=True)
    merged, whole = reduce(operator.add, [tally(*own) for own in parts]), tally(*arrays)
    for name in ("moments", "mean", "scatter", "blocks"):
        assert_allclose(getattr(merged, name), getattr(whole, name), atol=1e-12)
    x, predictions, weights = arrays
    local, last = (predictions[1] - predictions[0])[:, x > 0.5], weights[x > 0.5]
    assert_allclose(merged.mean[0, :, 2], np.average(local, axis=1, weights=last))
    spread = np.diag(np.cov(local, aweights=last, ddof=0))
    assert_allclose(merged.scatter[0, :, 2], spread * last.sum())


def test_merging_keeps_a_small_spread_beside_a_large_mean():
    values = 1e9 + np.arange(10.0)[None]
    merged = tally_values(values[:, :3], None) + tally_values(values[:, 3:], None)
    assert_allclose(merged.scatter.item(), 10 * np.arange(10).var())
