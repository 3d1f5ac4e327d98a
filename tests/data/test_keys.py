import numpy as np
from numpy.testing import assert_array_equal
from scipy.stats import kstest
from support import mixed_frame

from sklearn_ale._data.frames import as_table
from sklearn_ale._data.keys import row_keys
from sklearn_ale._data.sample import Sample


def keys(X):
    return row_keys(Sample(as_table(X)))


def test_keys_follow_the_rows_in_any_container(container):
    X = mixed_frame(missing=True)
    assert_array_equal(keys(container(X[::-1])), keys(X)[::-1])


def test_keys_look_uniform_even_for_orderly_rows():
    assert kstest(keys(np.indices((40, 40)).reshape(2, -1).T), "uniform").pvalue > 0.01
