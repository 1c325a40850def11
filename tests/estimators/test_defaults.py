"""One more row or column changes what the defaults achieve by no more than noise."""

import numpy as np
import pytest
from helpers import CLASSIFIERS, REGRESSORS, noisy_sum, score_on_rest
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.linear_model import RidgeCV
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sksparse_dnn import (
    SparseSemiAutoencoderClassifier,
    SRSDNNClassifier,
    SRSDNNRegressor,
)


def mean_score(model, problems, n_rows):
    return np.mean([score_on_rest(model, X, y, n_rows) for X, y in problems])


def test_a_sweep_over_the_rows_has_no_cliff():
    problems = [noisy_sum(3000, seed) for seed in range(3)]
    model, counts = SRSDNNRegressor(random_state=0), [100, 140, 199, 200, 280, 400]
    scores = np.array([mean_score(model, problems, n) for n in counts])
    ridge = np.array([mean_score(RidgeCV(), problems, n) for n in counts])
    assert abs(scores[3] - scores[2]) < 0.05
    assert scores[3] > 0.38
    assert np.diff(scores).min() > -0.05
    assert (ridge - scores).max() < 0.15


@pytest.mark.parametrize("n_rows", [199, 200])
def test_few_noisy_labels_are_not_memorised(n_rows):
    X, y = noisy_sum(3000)
    model = SRSDNNClassifier(random_state=0).fit(X[:n_rows], y[:n_rows] > 0)
    assert log_loss(y[200:] > 0, model.predict_proba(X[200:])) < np.log(2)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("n_rows, n_columns", [(100, 8), (400, 8), (250, 1100)])
def test_probabilities_of_pure_noise_stay_near_the_prior(kind, n_rows, n_columns):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1400, n_columns)), rng.random(1400) < 0.5
    model = kind(random_state=0).fit(X[:n_rows], y[:n_rows])
    assert log_loss(y[400:], model.predict_proba(X[400:])) < np.log(2) + 0.1


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.parametrize("n_rows", [100, 400])
def test_predictions_of_pure_noise_stay_near_the_mean(kind, n_rows):
    X = np.random.default_rng(0).normal(size=(1400, 9))
    assert score_on_rest(kind(random_state=0), X[:, 1:], X[:, 0], n_rows) > -0.12


def test_a_sweep_over_columns_of_noise_has_no_cliff():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 70))
    y = np.sin(3 * X[:, 0]) + (X[:, 1] > 0.5) + abs(X[:, 2]) + rng.normal(0, 0.2, 4000)
    model, counts = SRSDNNRegressor(random_state=0), [30, 40, 53, 54, 70]
    scores = [score_on_rest(model, X[:, :count], y, 1500) for count in counts]
    trees = score_on_rest(HistGradientBoostingRegressor(), X[:, :54], y, 1500)
    assert np.diff(scores).min() > -0.04
    assert scores[3] > trees - 0.04


def test_the_1001st_column_changes_little():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1400, 1001))
    y = X[:, :3].sum(axis=1) + 2 * rng.normal(size=1400) > 0
    model = SRSDNNClassifier(random_state=0)
    before, after = (
        log_loss(y[400:], model.fit(x[:400], y[:400]).predict_proba(x[400:]))
        for x in (X[:, :1000], X)
    )
    assert after == pytest.approx(before, abs=0.05)


def graded_answers(kind, n_columns, seed):
    rng, shape = np.random.default_rng(seed), (3500, n_columns)
    if kind == "genotypes":
        X = rng.binomial(2, rng.uniform(0.2, 0.5, n_columns), shape)
    else:
        X = rng.integers(1, 6, shape)
    signal = StandardScaler().fit_transform(X[:, :5]).sum(axis=1)
    return X, signal + rng.normal(size=3500) > 0


@pytest.mark.parametrize("kind", ["genotypes", "survey"])
def test_graded_answers_are_not_taken_for_pixels(kind):
    problems = [graded_answers(kind, 200, seed) for seed in range(2)]
    srs, gaussian, autoencoder, trees = (
        mean_score(model, problems, 500)
        for model in (
            SRSDNNClassifier(random_state=0),
            SRSDNNClassifier(visible_units="gaussian", random_state=0),
            SparseSemiAutoencoderClassifier(random_state=0),
            HistGradientBoostingClassifier(),
        )
    )
    assert srs > max(gaussian - 0.03, trees)
    assert autoencoder > trees - 0.01


def test_the_48th_graded_column_changes_little():
    (X, y), model = graded_answers("survey", 48, 0), SRSDNNClassifier(random_state=0)
    before, after = (score_on_rest(model, x, y, 300) for x in (X[:, :47], X))
    assert after == pytest.approx(before, abs=0.025)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning:sklearn")
def test_columns_that_all_matter_a_little_are_all_used():
    problems = []
    for rng in map(np.random.default_rng, range(5)):
        X = rng.normal(size=(3000, 40))
        problems.append((X, X @ rng.normal(size=40) > 0))
    mlp = make_pipeline(StandardScaler(), MLPClassifier(random_state=0))
    ours = mean_score(SRSDNNClassifier(random_state=0), problems, 300)
    assert ours > mean_score(mlp, problems, 300) - 0.015


@pytest.mark.parametrize("seed", range(3))
def test_three_validation_rows_do_not_stop_a_single_network(seed, digits):
    stopped, whole = (
        SRSDNNClassifier(n_networks=1, early_stopping=setting, random_state=seed)
        for setting in ("auto", False)
    )
    scores = [score_on_rest(model, *digits, 30) for model in (stopped, whole)]
    # Holding out a tenth of three rows a class has a cost of its own.
    assert scores[0] > scores[1] - 0.1
