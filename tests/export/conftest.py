import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import output
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier

from sksparse_dnn import export


@pytest.fixture(scope="session")
def run():
    """Return a function that gives a graph's outputs for each of some inputs."""
    command = [sys.executable, "-W", "ignore", Path(__file__).with_name("runtime.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes) as process:

        def run(graph, *feeds):
            onnx.checker.check_model(graph, full_check=True)
            pickle.dump((graph.SerializeToString(), feeds), process.stdin)
            process.stdin.flush()
            answer = pickle.load(process.stdout)
            assert not isinstance(answer, str), answer
            return answer

        yield run


@pytest.fixture(scope="session")
def check(run):
    """Return a function that compares a model with its graph on some tables.

    The error must be below 1e-4 of each output's spread on the first table. An output
    that lies far beyond that is compared with its distance from the mean instead.
    """

    def check(model, *tables):
        graph = export.to_onnx(model)
        answers = run(graph, *(export.onnx_inputs(model, X) for X in tables))
        first = output(model, tables[0])
        mean, spread = first.mean(axis=0), np.ptp(first, axis=0)
        assert np.all(spread > 0)
        for X, answer in zip(tables, answers, strict=True):
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Nearly all values")
                expected = output(model, X)
                if is_classifier(model):
                    assert_array_equal(answer[0], model.predict(X))
            assert answer[-1].shape == expected.shape
            size = np.maximum(spread, np.abs(expected - mean))
            assert_allclose((answer[-1] - expected) / size, 0, atol=1e-4)
        return graph

    return check
