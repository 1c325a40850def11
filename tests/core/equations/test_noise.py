from collections import Counter

import numpy as np
import pytest
from scipy import stats

from sksparse_dnn._core.compiling import entry_point
from sksparse_dnn._core.equations import noise


@entry_point
def _draw(key, out):
    for j in range(out.shape[1]):
        out[0, j], out[1, j] = noise.uniform(key, j), noise.normal(key, j)
        out[2, j] = noise.jitter(key, j)
        out[3, j] = noise.dropout_factor(key, j, np.float32(0.25))
        out[4, j] = noise.uniform(noise.branch(key, j), 0)


def draw(seed):
    out = np.empty((5, 20_000))
    _draw(noise.make_key(seed), out)
    return out


@pytest.mark.parametrize(
    "row, law",
    [
        (0, stats.uniform()),
        (1, stats.norm()),
        (2, stats.triang(0.5, -(6**0.5), 2 * 6**0.5)),
        (4, stats.uniform()),
    ],
    ids=["uniform", "normal", "jitter", "across streams"],
)
def test_numbers_follow_their_law_and_are_independent(row, law):
    values, others = draw(0)[row], draw(1)[row]
    assert stats.kstest(values, law.cdf).pvalue > 1e-3
    for other in (others, *(np.roll(values, lag) for lag in (1, 2, 16))):
        assert stats.pearsonr(values, other).pvalue > 1e-3


def test_dropout_keeps_the_mean_and_changes_from_step_to_step():
    first, second = draw(0)[3], draw(1)[3]
    assert first.mean() == pytest.approx(1, abs=0.02)
    assert np.mean((first == 0) & (second == 0)) == pytest.approx(0.25**2, abs=0.01)


def test_every_order_of_the_rows_is_equally_likely():
    orders = np.tile(np.arange(4), (2400, 1))
    for epoch, rows in enumerate(orders):
        noise.shuffle(rows, 5, epoch)
    counts = Counter(map(tuple, orders))
    assert len(counts) == 24 and stats.chisquare([*counts.values()]).pvalue > 1e-3
