import matplotlib
import pytest
from matplotlib import pyplot
from sklearn import linear_model
from threadpoolctl import threadpool_limits

matplotlib.use("agg")

# skl2onnx 1.20 imports these classes, which scikit-learn 1.10 has removed.
for name in ("PassiveAggressiveClassifier", "PassiveAggressiveRegressor"):
    setattr(linear_model, name, type(name, (), {}))


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    """Results are bit for bit only on one thread."""
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")
