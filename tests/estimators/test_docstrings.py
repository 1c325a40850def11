"""The networks' docstrings, which are put together from shared entries."""

import ast
import doctest
import inspect
import re
import subprocess
import sys

import pytest
from helpers import ESTIMATORS, small

import sksparse_dnn
from sksparse_dnn import SparseRBMTransformer

NETWORKS = [kind for kind in ESTIMATORS if kind is not SparseRBMTransformer]


@pytest.mark.parametrize("kind", NETWORKS)
def test_every_parameter_is_described_with_its_default(kind):
    entries = re.findall(r"^(\w+) : .+, default=(.+)\n    \S", kind.__doc__, re.M)
    documented = [(name, ast.literal_eval(default)) for name, default in entries]
    parameters = inspect.signature(kind).parameters.values()
    assert documented == [(each.name, each.default) for each in parameters]


@pytest.mark.parametrize("kind", NETWORKS)
def test_every_documented_attribute_exists(kind, wine):
    model = small(kind).fit(*wine)
    names = re.findall(r"^(\w+_) : ", kind.__doc__, re.M)
    # An array has no column names.
    assert [n for n in names if not hasattr(model, n)] == ["feature_names_in_"]


def test_doctest_finds_the_examples():
    tests = doctest.DocTestFinder().find(sksparse_dnn)
    found = {test.name.removeprefix("sksparse_dnn.") for test in tests if test.examples}
    assert found >= {kind.__name__ for kind in NETWORKS}


def test_the_package_imports_without_docstrings():
    script = "import sksparse_dnn; print(sksparse_dnn.SRSDNNClassifier.__doc__)"
    output = subprocess.check_output([sys.executable, "-OO", "-c", script], text=True)
    assert output.strip() == "None"
