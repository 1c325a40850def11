import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import stats

from sksparse_dnn._table.splits import fraction_splits, places, read_groups

COUNTS = st.lists(st.integers(1, 80), min_size=2, max_size=6)


def split(counts, fraction):
    classes = np.repeat(np.arange(len(counts) + 1), [*counts, 100])
    place, is_kept = places(np.arange(len(classes)), 0), np.zeros(len(classes), bool)
    return classes, fraction_splits(fraction, 3, place, is_kept, classes)


@given(COUNTS, st.floats(0.05, 0.24))
def test_fraction_splits_are_apart_and_train_on_every_class(counts, fraction):
    classes, splits = split(counts, fraction)
    held = np.concatenate([rows for _, rows in splits])
    assert len(set(held)) == len(held)
    for train, rows in splits:
        assert sorted([*train, *rows]) == list(range(len(classes)))
        assert len(rows) and set(classes[train]) == set(classes)


@pytest.mark.parametrize("fraction", [0.05, 0.1, 0.24])
def test_each_class_is_held_out_as_a_random_sample_would_be(fraction):
    classes, splits = split([3000, 800], fraction)
    for _, rows in splits:
        for held, total in zip(np.bincount(classes[rows]), [3000, 800], strict=False):
            assert stats.binomtest(held, total, fraction).pvalue > 1e-3


def test_rows_that_must_be_trained_on_are_never_held_out():
    place, classes = places(np.arange(100), 0), np.zeros(100, int)
    splits = fraction_splits(0.3, 4, place, np.arange(100) < 60, classes)
    assert min(held.min() for _, held in splits) >= 60
    assert fraction_splits(0.3, 4, place, np.ones(100, bool), classes) == []


def test_places_are_uniform_and_independent_between_seeds():
    first, second = (places(np.arange(5000), seed) for seed in (0, 1))
    assert stats.kstest(first, "uniform").pvalue > 1e-3
    assert stats.pearsonr(first, second).pvalue > 1e-3


@pytest.mark.parametrize("dtype", [np.uint8, float, object])
def test_a_group_keeps_its_hash_whatever_its_dtype_and_its_company(dtype):
    groups = np.arange(20) % 7
    expected = read_groups(groups, groups)
    assert len(set(expected)) == 7
    assert_array_equal(
        read_groups(groups[3:6].astype(dtype), groups[3:6]), expected[3:6]
    )
