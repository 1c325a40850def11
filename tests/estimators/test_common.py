"""scikit-learn's own checks, on every estimator at its defaults."""

import inspect

import pytest
from helpers import ESTIMATORS, small
from sklearn.base import BaseEstimator
from sklearn.utils import estimator_checks

import sksparse_dnn
from sksparse_dnn import SparsitySearchCV

WHY = "Repeating a row changes the batches, the quantiles and the held-out rows."
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": WHY,
    "check_sample_weight_equivalence_on_sparse_data": WHY,
}


@estimator_checks.parametrize_with_checks(
    [kind() for kind in ESTIMATORS], expected_failed_checks=lambda _: EXPECTED_FAILURES
)
@pytest.mark.filterwarnings("default::UserWarning")
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_global_output_transform_pandas",
        "check_param_validation",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_further_checks(kind, check):
    getattr(estimator_checks, check)(kind.__name__, small(kind))


def test_every_public_estimator_is_checked():
    public = inspect.getmembers(sksparse_dnn, inspect.isclass)
    estimators = {kind for _, kind in public if issubclass(kind, BaseEstimator)}
    assert estimators == {*ESTIMATORS, SparsitySearchCV}


@pytest.mark.parametrize("kind", [*ESTIMATORS, SparsitySearchCV])
def test_docstrings_list_the_parameters_in_order(kind):
    section = (
        inspect.getdoc(kind).split("Parameters\n---")[1].split("Attributes\n---")[0]
    )
    names = [line.split(" : ")[0] for line in section.splitlines() if " : " in line]
    assert names == list(inspect.signature(kind).parameters)
