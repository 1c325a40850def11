import numpy as np
from numpy.testing import assert_allclose

from sksparse_dnn import SRSDNNRegressor
from sksparse_dnn._explain import attribution
from sksparse_dnn._explain.redundancy import share_among_equivalents


def shared(importances, *columns):
    x = np.column_stack(columns).astype(np.float32)
    return share_among_equivalents(np.array([importances], float), x)[0]


def test_only_columns_that_add_up_to_others_share_importance():
    a, b, c = np.random.default_rng(0).normal(size=(3, 256))
    assert_allclose(shared([6, 0, 0, 1], a, -5 * a, a, b), [2, 2, 2, 1], 1e-5)
    assert_allclose(shared([6, 0, 1], a, a + 0.5 * c, b), [6, 0, 1])
    assert_allclose(shared([1, 0], a > 2.2, a > 2.2), [1, 0])
    rows = np.array([a, b, a + b]).T
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    projection = (np.linalg.pinv(rows, rcond=1e-6) @ rows)[0]
    assert_allclose(shared([1, 0, 0], a, b, a + b), projection**2 / projection[0], 1e-5)


def test_a_rare_flag_counts_even_if_the_sample_misses_it(monkeypatch):
    X, samples = np.random.default_rng(0).normal(size=(3000, 3)), []
    sampled = np.random.default_rng(0).choice(3000, 512, replace=False)
    X[:, 0] = 0
    X[np.setdiff1d(np.arange(3000), sampled)[:15], 0] = 1
    monkeypatch.setattr(
        "sksparse_dnn._explain.measuring.Sample",
        lambda *args: samples.append(attribution.Sample(*args)) or samples[-1],
    )
    model = SRSDNNRegressor(n_networks=1, random_state=0).fit(X, 50 * X[:, 0] + X[:, 1])
    assert np.ptp(samples[0].block.dense[:, 0]) == 0
    assert model.feature_importances_[0] > max(0.05, model.feature_importances_[2])
    assert model.collective_weights_[0, 0] > 0.2
