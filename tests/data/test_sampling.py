from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import kstest
from support import mixed_frame

from sklearn_ale._data.frames import as_table
from sklearn_ale._data.sample import Sample
from sklearn_ale._data.sampling import (
    N_BLOCKS,
    made_distinct,
    row_blocks,
    row_keys,
    subsample,
)


def keys(X):
    sample = Sample(as_table(X))
    readers = [partial(Sample.column, index=i) for i in range(sample.table.n_columns)]
    return row_keys(readers, sample)


@pytest.mark.parametrize("n_values", [2, 10**6])
def test_keys_tell_rows_apart_in_any_order_of_the_columns(n_values):
    X = np.random.default_rng(0).integers(0, n_values, (500, 6))
    assert_array_equal(keys(X), keys(X[:, [3, 0, 5, 1, 2, 4]]))
    assert len(np.unique(keys(X))) == len(np.unique(X, axis=0))


def test_keys_follow_the_rows_in_any_container(container):
    X = mixed_frame(missing=True)
    assert_array_equal(keys(container(X[::-1])), keys(X)[::-1])


def test_keys_look_uniform_even_for_orderly_rows():
    assert kstest(keys(np.indices((40, 40)).reshape(2, -1).T), "uniform").pvalue > 0.01


@pytest.mark.parametrize("n_rows", [500, 50_000])
def test_a_subsample_follows_the_weights_in_any_order(n_rows):
    x = np.random.default_rng(0).random((n_rows, 1))
    forward, backward = (subsample(n_rows, 400, keys(v), v[:, 0]) for v in (x, x[::-1]))
    assert_array_equal(forward.rows, n_rows - 1 - backward.rows)
    mean = np.average(x[forward.rows, 0], weights=forward.weights)
    assert_allclose(mean, 2 / 3, atol=0.04)


def test_equal_rows_fall_into_blocks_as_independent_draws_do():
    X = np.random.default_rng(0).integers(0, 2, (64_000, 1))
    blocks = row_blocks(made_distinct(keys(X), Sample(as_table(X))))
    shares = np.bincount(blocks, X[:, 0], N_BLOCKS) / np.bincount(blocks)
    assert_allclose(shares.std(), 0.5 / np.sqrt(1000), rtol=0.25)
