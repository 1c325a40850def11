from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pytest
from helpers import small
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import sem

from sksparse_dnn import SparsitySearchCV
from sksparse_dnn.inspection import SearchHeatmapDisplay, SparsityFrontDisplay

SPARSITY = [0.2, 0.4, 0.5, 0.6, 0.8, 1.0]
SCORES = np.array([0.97, 0.96, 0.94, 0.965, 0.95, 0.33])


def test_the_front_uses_the_rules_measure_and_standard_errors(wine):
    search = SparsitySearchCV(small(), {"weight_sparsity": [0, 0.9]}, cv=3).fit(*wine)
    results = search.cv_results_
    display = SparsityFrontDisplay.from_estimator(search)
    assert_array_equal(display.sparsity, results["mean_test_weight_sparsity"])
    assert "weights" in display.ax_.get_xlabel()
    bars = np.array(display.errorbar_.lines[2][0].get_segments())
    folds = [results[f"split{k}_test_score"] for k in range(3)]
    assert_allclose(np.ptp(bars[..., 1], axis=1), 2 * sem(folds), atol=1e-12)
    display = SparsityFrontDisplay.from_estimator(search, sparsity="columns")
    assert_array_equal(display.sparsity, results["mean_test_column_sparsity"])
    search.refit = partial(search.sparsest_within_one_se, sparsity="activations")
    display = SparsityFrontDisplay.from_estimator(search)
    assert_array_equal(display.sparsity, results["mean_test_sparsity"])


def test_a_collapsed_candidate_does_not_flatten_the_front():
    display = SparsityFrontDisplay(SPARSITY, SCORES).plot()
    assert 0.92 < display.ax_.get_ylim()[0] < 0.94
    assert display.off_scale_.get_xdata().tolist() == [1.0]
    assert display.front_[-1] == 5
    chosen = SparsityFrontDisplay(SPARSITY, SCORES, chosen=5).plot()
    assert chosen.off_scale_ is None and chosen.ax_.get_ylim()[0] < 0.33
    assert SparsityFrontDisplay(SPARSITY, SPARSITY).plot().off_scale_ is None


def test_error_bars_do_not_hide_a_collapse():
    scores = [0.84, 0.835, 0.83, 0.82, 0.72, 0.67]
    display = SparsityFrontDisplay(SPARSITY, scores, errors=np.full(6, 0.01)).plot()
    assert display.off_scale_.get_xdata().tolist() == [0.8, 1.0]


def test_a_collapsed_candidate_does_not_flatten_the_heat_map():
    labels = {"x_values": "abc", "y_values": "de"}
    display = SearchHeatmapDisplay(SCORES.reshape(2, 3), **labels).plot()
    assert display.im_.get_clim() == (0.94, 0.97)
    assert display.im_.colorbar.extend == "min"
    assert display.text_[-1].get_text() == "0.330"


@pytest.mark.parametrize("size", [None, (5, 3)])
def test_the_legend_is_above_every_candidate(size):
    ax = plt.subplots(figsize=size)[1] if size else None
    display = SparsityFrontDisplay(
        SPARSITY, SCORES, errors=np.full(6, 0.01), chosen=3, chosen_label="a\nb\nc"
    ).plot(ax)
    display.figure_.canvas.draw()
    _, top = display.ax_.transData.transform((0, 0.98))
    assert display.ax_.get_legend().get_window_extent().y0 > top
