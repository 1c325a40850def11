"""The engine against predictions for rows that were changed by hand."""

import numpy as np
import pandas as pd
import pytest
from helpers import REGRESSORS, small
from numpy.testing import assert_allclose

from sksparse_dnn._core.inference import IDENTITY
from sksparse_dnn._explain.walks import Terms, reader_slopes

RNG, N = np.random.default_rng(0), 600
WORDS = pd.DataFrame(1.0 * (RNG.random((N, 600)) < 0.01)).add_prefix("word ")
X = WORDS.assign(
    size=np.where(np.arange(N) % 7, RNG.normal(size=N), np.nan),
    shop=RNG.choice([*"abcdef"], N),
    day=pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(90, size=N), "D"),
)
Y = X["size"].fillna(1) ** 2 + (X["shop"] < "c") + WORDS.iloc[:, :50].sum(axis=1)
ROWS = np.arange(3)


@pytest.fixture(scope="module", params=REGRESSORS)
def model(request):
    return small(request.param, activation="tanh", max_iter=5).fit(X, Y)._model


def encoded(model, frame):
    return model.layout.encode(model.layout.table.read(frame), slice(None))


def changes_to_later_rows(model, terms):
    return terms.factors(encoded(model, X[3:6])) - terms.factors(encoded(model, X[:3]))


@pytest.mark.parametrize("is_chained", [True, False])
def test_a_step_gives_the_outputs_of_the_mixed_row(model, is_chained):
    terms = Terms(model.layout)
    assert model.layout.inputs.width > model.layout.inputs.n_values
    ranks = np.random.default_rng(1).permutation(terms.count)
    steps = terms.walk(
        model.networks(),
        IDENTITY,
        encoded(model, X[:3]),
        ROWS,
        changes_to_later_rows(model, terms),
        ranks if is_chained else None,
    )
    places = ranks[steps.terms, None]
    is_taken = ranks <= places if is_chained else ranks == places
    own, other = (X.iloc[steps.rows + n].reset_index(drop=True) for n in (0, 3))
    expected = model.mean_output(encoded(model, own.mask(is_taken, other)), IDENTITY)
    assert_allclose(steps.outputs, expected, atol=1e-5)
    differs = X[:3].to_numpy() != X[3:6].to_numpy()
    assert set(zip(*differs.nonzero(), strict=True)) == {*zip(*steps[:2], strict=True)}


def test_effects_are_the_limit_of_short_steps(model):
    terms, network = Terms(model.layout), model.networks()[1]
    block, changes = encoded(model, X[:3]), changes_to_later_rows(model, terms)
    up, down = (
        terms.walk([network], IDENTITY, block, ROWS, share * changes)
        for share in (0.002, -0.002)
    )
    expected = np.zeros((3, terms.count))
    expected[up.rows, up.terms] = (up.outputs - down.outputs)[:, 0] / 0.004
    slopes = reader_slopes(network, block, ROWS, np.ones((3, 1)))
    means, sizes = terms.effects(network, slopes, changes, ROWS)
    assert sizes.max() > 0.01
    assert_allclose(means, expected.mean(axis=0), atol=2e-4)
    assert_allclose(sizes, np.abs(expected).mean(axis=0), atol=2e-4)
