import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_ale._estimate.steady.graph import Edges, Graph

RNG = np.random.default_rng(0)


def test_a_chain_alone_is_the_running_sum():
    steps = RNG.normal(size=(2, 9))
    values = Graph(Edges.joined([]), RNG.random(9)).solve(np.zeros((2, 10)), steps)
    assert_allclose(np.diff(values), steps)


@pytest.mark.parametrize("chain", [0.0, 0.3])
def test_the_solution_is_that_of_weighted_least_squares(chain):
    start = RNG.integers(0, 12, 80)
    end, weights = (start + RNG.integers(1, 12, 80)) % 12, RNG.random(80)
    edges, measured = Edges(np.arange(80), start, end, weights), RNG.normal(size=91)
    sums = (weights * measured[:80]) @ edges.incidence(12)
    found = Graph(edges, np.full(11, chain)).solve(sums, measured[80:])
    unit, roots = np.eye(12), np.sqrt(np.r_[weights, [chain] * 11])
    design = np.vstack([unit[end] - unit[start], np.diff(unit, axis=0)])
    expected = np.linalg.lstsq(design * roots[:, None], measured * roots)[0]
    assert_allclose(np.diff(found), np.diff(expected))


def test_parts_that_no_edge_joins_meet_by_the_mean_of_the_steps_between():
    edges = Edges(np.arange(2), np.array([0, 1]), np.array([2, 3]), np.ones(2))
    graph = Graph(edges, np.zeros(3), bridges=np.array([1.0, 0.0, 3.0]))
    values = graph.solve(np.array([5, 5]) @ edges.incidence(4), np.array([0, 9, 4]))
    assert_allclose(values - values[0], [0, 3, 5, 8])
