import numpy as np
import pytest
from helpers import small
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sksparse_dnn import metrics

MEASURES = [
    metrics.hoyer_sparsity,
    metrics.population_sparseness,
    metrics.weight_selectivity,
]


@pytest.mark.parametrize(
    "measure, expected",
    [*zip(MEASURES, [2 - 7 / 5, (1 - 49 / 100) / 0.75, (4 - 7 / 4) / 3], strict=True)],
)
@given(scale=st.sampled_from([1e-200, -1.0, 1e200]))
def test_known_values_at_any_scale(measure, expected, scale):
    assert measure(scale * np.array([[3, 0, -4, 0]])) == pytest.approx(expected)
    assert measure(scale * np.ones((1, 9))) == pytest.approx(0)
    assert (
        measure(scale * np.eye(9)[:1]) == measure(np.zeros((1, 9))) == pytest.approx(1)
    )


def test_lifetime_sparseness_and_dead_units_look_down_columns():
    responses = np.array([[3, 0, 0.001], [-4, 0, 0.002], [0, 0, 0], [0, 0, 0]])
    assert metrics.lifetime_sparseness(responses[:, :1]) == pytest.approx(0.68)
    assert metrics.dead_units(responses) == pytest.approx(2 / 3)
    assert metrics.dead_units(responses, threshold=0) == pytest.approx(1 / 3)


def test_the_scorer_averages_layers_inside_a_pipeline(wine):
    X, y = wine
    pipeline = make_pipeline(StandardScaler(), small(), LogisticRegression()).fit(X, y)
    layers = pipeline[1].hidden_responses(pipeline[0].transform(X))
    expected = np.mean([metrics.hoyer_sparsity(layer) for layer in layers])
    assert metrics.response_sparsity_scorer(pipeline, X) == pytest.approx(expected)
    with pytest.raises(TypeError, match="estimator of sksparse_dnn"):
        metrics.response_sparsity_scorer(pipeline[2], X)
