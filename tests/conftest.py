import matplotlib
import pytest
from support import CONTAINERS

matplotlib.use("agg")
collect_ignore = ["fixtures"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    from matplotlib import pyplot as plt

    plt.close("all")


@pytest.fixture(params=list(CONTAINERS))
def container(request):
    """A function from a pandas frame to one of the kinds of frame that users have."""
    return CONTAINERS[request.param]


@pytest.fixture
def numba():
    return pytest.importorskip("numba")
