import numpy as np
import pytest
from hypothesis import settings
from sklearn.datasets import load_breast_cancer, load_digits, load_wine

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _seed_global_generator():
    """Some of scikit-learn's checks leave random_state=None."""
    np.random.seed(0)  # noqa: NPY002


@pytest.fixture
def wine():
    return load_wine(return_X_y=True)


@pytest.fixture
def cancer():
    return load_breast_cancer(return_X_y=True)


@pytest.fixture
def digits():
    return load_digits(return_X_y=True)
