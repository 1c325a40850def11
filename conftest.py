import matplotlib
import pytest
from matplotlib import pyplot
from threadpoolctl import threadpool_limits

matplotlib.use("agg")


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    """Results are bit for bit only on one thread."""
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")
