import inspect
import re
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sksparse_dnn import (
    SparseRBMTransformer,
    SparseSemiAutoencoderClassifier,
    SparsitySearchCV,
    SRSDNNClassifier,
    SRSDNNRegressor,
    inspection,
)
from sksparse_dnn._core.inference import written_out
from sksparse_dnn.inspection import (
    CollectiveWeightsDisplay,
    FiltersDisplay,
    HintonDisplay,
    InputInformationDisplay,
    ResponseSparsityDisplay,
    SearchHeatmapDisplay,
    SparsityFrontDisplay,
    input_information,
)

# As mathtext this is a syntax error, so drawing it at all shows that it was not parsed.
AWKWARD = "price_$_per_$"
NAMES = ["a", AWKWARD, "c", "d"]
X = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 4)), columns=NAMES)
Y = np.where(X[AWKWARD] > 0, AWKWARD, "low")
SMALL = {
    "max_iter": 15,
    "pretrain_iter": 1,
    "n_networks": 1,
    "early_stopping": False,
    "random_state": 0,
}


@pytest.fixture(scope="module")
def pipeline():
    network = SparseSemiAutoencoderClassifier(
        (6, 3), input_enhancement="concatenate", **SMALL
    )
    return make_pipeline(StandardScaler(), network).fit(X, Y)


def ticks(display, axis):
    display.figure_.canvas.draw()
    return [text.get_text() for text in getattr(display.ax_, f"get_{axis}ticklabels")()]


class Arithmetic(BaseEstimator):
    """An estimator whose score is known from its parameters."""

    def __init__(self, a=0, b=0, c=0, label=None):
        self.a, self.b, self.c, self.label = a, b, c, label

    def fit(self, X, y=None):
        return self

    def score(self, X, y=None):
        return 10 * self.a + self.b + self.c


def searched(grid, **params):
    return GridSearchCV(Arithmetic(), grid, cv=2, **params).fit(X)


def test_response_sparsity_bars(pipeline):
    _, ax = plt.subplots()
    display = ResponseSparsityDisplay.from_estimator(pipeline, ax=ax)
    assert display.ax_ is ax and display.figure_ is ax.figure
    assert_allclose(
        display.pretrained_bars_.datavalues, pipeline[-1].pretrained_sparsity_
    )
    assert_allclose(
        display.fine_tuned_bars_.datavalues, pipeline[-1].response_sparsity_
    )
    assert ticks(display, "x") == ["1", "2"]


def test_response_sparsity_without_pretraining():
    model = SRSDNNClassifier((4,), **SMALL | {"pretrain_iter": 0}).fit(X, Y)
    display = ResponseSparsityDisplay.from_estimator(model)
    assert display.pretrained_bars_ is None and len(display.fine_tuned_bars_) == 1


def test_information_curves_share_axes(pipeline):
    ax = InputInformationDisplay([0.9, 0.5, 0.1], name="deep").plot().ax_
    display = InputInformationDisplay.from_estimator(pipeline, X, name=AWKWARD, ax=ax)
    assert_allclose(display.line_.get_ydata(), input_information(pipeline, X))
    assert ticks(display, "x") == ["1", "2", "3"]
    assert [text.get_text() for text in ax.get_legend().texts] == ["deep", AWKWARD]


def test_hinton_squares_show_place_size_and_sign():
    squares = HintonDisplay([[0, 4], [-1, 0], [0, 2]]).plot().squares_
    boxes = [path.get_extents() for path in squares.get_paths()]
    areas = np.array([box.width * box.height for box in boxes])
    assert_allclose(areas / areas[1], [4, 1, 2])
    centres = [box.get_points().mean(axis=0) for box in boxes]
    assert_allclose(centres, [[1, 0], [0, 1], [1, 2]], atol=1e-12)
    red, _, blue, _ = squares.get_facecolors().T
    assert (red > blue).tolist() == [True, False, True]


def test_hinton_keeps_the_strongest_rows_and_says_so():
    weights = np.full((500, 3), 0.1)
    weights[[7, 400]] = [[1], [-2]]
    display = HintonDisplay(weights).plot(max_inputs=2)
    assert ticks(display, "y") == ["7", "400"]
    assert "2 of 500" in display.ax_.get_ylabel()


def test_hinton_names_the_rows_of_every_layer(pipeline):
    first, second, last = (
        HintonDisplay.from_estimator(pipeline, layer=layer, max_inputs=None)
        for layer in (0, 1, -1)
    )
    assert list(first.input_names[:4]) == NAMES
    assert second.input_names[5:10] == ["unit 5", *NAMES]
    assert ticks(last, "y") == ["unit 0", "unit 1", "unit 2"]
    assert ticks(last, "x")[-1] == AWKWARD


def test_hinton_weighs_inputs_by_their_spread():
    ages = np.random.default_rng(0).uniform(20, 80, 1000)
    frame = pd.DataFrame({"age": ages, "kind": np.where(ages < 78, "usual", "rare")})
    model = SRSDNNRegressor((4,), **SMALL).fit(frame, ages)
    display = HintonDisplay.from_estimator(model)
    assert display.input_names == list(model.encoded_feature_names_)
    layout = model._model.layout
    block = layout.encode(layout.table.read(frame), slice(None))
    inputs = written_out(model._model.networks()[0], block)[:, layout.shown_order]
    assert_allclose(display.input_spreads, inputs.std(axis=0), rtol=0.15)
    rbm = SparseRBMTransformer(2, max_iter=1, random_state=0).fit(frame)
    spreads = HintonDisplay.from_estimator(rbm).input_spreads
    assert_allclose(spreads[1:], [np.std(ages < 78)] * 2, atol=0.02)
    scaled = HintonDisplay([[100], [1]], input_spreads=[0.001, 1]).plot(max_inputs=1)
    assert scaled.inputs_.tolist() == [1]


def test_the_binary_bar_is_the_slope_of_the_log_odds():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 1))
    y = rng.logistic(size=4000) < 1.5 * x[:, 0]
    model = SRSDNNClassifier((16,), random_state=0).fit(x, y)
    (bar,) = CollectiveWeightsDisplay.from_estimator(model).bars_
    assert bar.get_width() == pytest.approx(1.5, rel=0.2)
    assert "log-odds" in bar.axes.get_xlabel()


def test_collective_weights_of_pixels_are_an_image_per_class(digits):
    model = SRSDNNClassifier((8,), **SMALL | {"max_iter": 1}).fit(*digits)
    display = CollectiveWeightsDisplay.from_estimator(model)
    assert [text.get_text() for text in display.ax_.texts] == [*"0123456789"]
    x, y = display.ax_.texts[6].get_position()
    tile = display.im_.get_array()[round(y + 0.6) :, round(x - 3.5) :][:8, :8]
    assert_array_equal(tile.ravel(), model.collective_weights_[:, 6])
    with pytest.raises(ValueError, match="product is 64"):
        CollectiveWeightsDisplay.from_estimator(model, image_shape=(3, 3))


def test_weights_that_are_all_zero_can_be_drawn():
    zeros = np.zeros((4, 4))
    assert not HintonDisplay(zeros).plot().squares_.get_paths()
    assert not FiltersDisplay(zeros).plot().im_.get_array().any()
    assert CollectiveWeightsDisplay(zeros).plot().im_.norm(0) == 0.5


def test_filters_are_tiled_strongest_first():
    filters = np.array([[1, 0, 0, 0, 0, -0.5], [0, 8, 0, 4, 0, 0]])
    image = FiltersDisplay(filters, image_shape=(2, 3)).plot().im_.get_array()
    gap = np.nan
    assert_array_equal(
        image.filled(gap), [[0, 1, 0, gap, 1, 0, 0], [0.5, 0, 0, gap, 0, 0, -0.5]]
    )
    assert FiltersDisplay(filters).plot().im_.get_array().shape == (2, 6)
    with pytest.raises(ValueError, match="product is 6"):
        FiltersDisplay(filters, image_shape=(2, 2)).plot()


def test_filters_hold_only_the_numeric_columns(pipeline):
    assert_array_equal(
        FiltersDisplay.from_estimator(pipeline).filters, pipeline[-1].coefs_[0][:4].T
    )
    rbm = SparseRBMTransformer(3, max_iter=1, random_state=0).fit(X.assign(kind=Y))
    assert_array_equal(
        FiltersDisplay.from_estimator(rbm).filters, rbm.components_[:, :4]
    )
    assert HintonDisplay.from_estimator(rbm).input_names == list(
        rbm.encoded_feature_names_
    )


def test_collective_weights_put_the_true_column_on_top(pipeline):
    display = CollectiveWeightsDisplay.from_estimator(pipeline)
    assert ticks(display, "y")[0] == AWKWARD
    assert AWKWARD in display.ax_.get_xlabel()
    assert display.bars_[0].get_width() > 0


@pytest.mark.parametrize("n_smokers, label, sign", [(90, "no", -1), (150, "yes", 1)])
def test_a_categorical_bar_names_its_category(n_smokers, label, sign):
    frame = pd.DataFrame({"smoker": np.where(np.arange(240) < n_smokers, "yes", "no")})
    model = SRSDNNClassifier((16,), **SMALL).fit(frame, frame["smoker"] == "yes")
    display = CollectiveWeightsDisplay.from_estimator(model)
    assert ticks(display, "y") == [f"smoker={label}"]
    assert sign * display.bars_[0].get_width() > 0


def test_collective_weights_of_several_targets():
    targets = np.column_stack([-3 * X["d"], X["a"]])
    hides_names = FunctionTransformer(np.asarray)
    model = make_pipeline(hides_names, SRSDNNRegressor((16,), **SMALL)).fit(X, targets)
    display = CollectiveWeightsDisplay.from_estimator(model, max_features=2)
    assert ticks(display, "y") == ["x3", "x0"]
    assert display.im_.get_array()[0, 0] < 0 < display.im_.get_array()[1, 1]
    with pytest.raises(ValueError, match="feature_names has 1 names, but 4"):
        CollectiveWeightsDisplay.from_estimator(model, feature_names=["a"])


def test_heat_map_sorts_numbers_and_takes_the_best_of_the_rest():
    search = searched({"a": [2, 1], "b": [3, 0.5, 1], "c": [-5, 0]})
    display = SearchHeatmapDisplay.from_estimator(search, "b", "a")
    assert_array_equal(display.im_.get_array(), [[10.5, 11, 13], [20.5, 21, 23]])
    assert ticks(display, "x") == ["0.5", "1", "3"]
    assert display.text_[1].get_text() == "11" and "highest" in display.score_label
    for x, y in [(None, None), ("a", None), ("a", "a"), ("a", "typo")]:
        with pytest.raises(ValueError, match="two parameters"):
            SearchHeatmapDisplay.from_estimator(search, x, y)
    with pytest.raises(ValueError, match="metric must be one of"):
        SearchHeatmapDisplay.from_estimator(search, "a", "b", metric="typo")


def test_heat_map_of_several_grids_with_any_values():
    search = searched(
        [
            {"a": [1], "label": [AWKWARD, [8, 4]]},
            {"a": [2], "label": [None]},
            {"a": [3]},
        ]
    )
    display = SearchHeatmapDisplay.from_estimator(make_pipeline(search))
    assert ticks(display, "x") == [AWKWARD, "[8, 4]", "None"]
    assert_array_equal(display.scores, [[10, 10, np.nan], [np.nan, np.nan, 20]])


def test_the_front_is_what_no_candidate_dominates():
    points = np.unique(np.random.default_rng(0).integers(0, 12, (60, 2)), axis=0) * 1.0
    points = points[points.sum(axis=1) < 14]
    points[3] = [20, np.nan]
    expected = [
        index
        for index, point in enumerate(points)
        if (points >= point).all(axis=1).sum() == 1
    ]
    display = SparsityFrontDisplay(*points.T).plot()
    assert display.front_.tolist() == expected
    assert_array_equal(display.line_.get_xydata(), points[expected])


def test_the_front_of_a_grid_search():
    grid = {"a": [1, 2], "label": [AWKWARD, "other"]}
    with pytest.raises(ValueError, match="response_sparsity_scorer"):
        SparsityFrontDisplay.from_estimator(searched(grid))
    scoring = {"sparsity": lambda model, X: 1 / model.a, "gain": Arithmetic.score}
    display = SparsityFrontDisplay.from_estimator(
        searched(grid, scoring=scoring, refit="gain")
    )
    display.figure_.canvas.draw()
    assert_array_equal(display.line_.get_xydata(), [[0.5, 20], [1, 10]])
    assert_array_equal(display.chosen_marker_.get_offsets(), [[0.5, 20]])
    assert display.chosen_label == f"Chosen: a=2, label={AWKWARD}"
    unchosen = searched(grid, scoring=scoring, refit=False)
    assert SparsityFrontDisplay.from_estimator(unchosen).chosen_marker_ is None


def test_a_sparsity_search_over_a_pipeline():
    model = make_pipeline(StandardScaler(), SRSDNNClassifier((4,), **SMALL))
    grid = {
        "srsdnnclassifier__lambda_kl": [0, 1],
        "srsdnnclassifier__tau_l1": [0, 0.01],
    }
    search = SparsitySearchCV(model, grid, cv=2).fit(X, Y)
    sparsity = search.cv_results_["mean_test_sparsity"]
    display = SearchHeatmapDisplay.from_estimator(search, metric="sparsity")
    assert (display.x_label, display.y_label) == ("tau_l1", "lambda_kl")
    assert_array_equal(display.scores.ravel(), sparsity)
    assert_array_equal(SparsityFrontDisplay.from_estimator(search).sparsity, sparsity)
    assert list(CollectiveWeightsDisplay.from_estimator(search).feature_names) == NAMES


def test_unfitted_and_unsuitable_estimators_are_refused(pipeline):
    with pytest.raises(NotFittedError):
        HintonDisplay.from_estimator(SRSDNNClassifier())
    with pytest.raises(NotFittedError):
        SearchHeatmapDisplay.from_estimator(GridSearchCV(Arithmetic(), {}))
    with pytest.raises(TypeError, match="Expected a search"):
        SparsityFrontDisplay.from_estimator(pipeline)
    with pytest.raises(TypeError, match="classifier or a regressor"):
        ResponseSparsityDisplay.from_estimator(
            SparseRBMTransformer(2, max_iter=1).fit(X)
        )
    with pytest.raises(ValueError, match="layer"):
        HintonDisplay.from_estimator(pipeline, layer=3)
    assert not plt.get_fignums()


@pytest.mark.parametrize("name", [n for n in inspection.__all__ if "Display" in n])
def test_a_display_documents_each_of_its_parameters(name):
    display = getattr(inspection, name)
    for each in display, display.from_estimator, display.plot:
        text = inspect.getdoc(each)
        assert "$" not in text
        for parameter in set(inspect.signature(each).parameters) - {"self"}:
            assert re.search(rf"^\**{parameter} : ", text, re.MULTILINE)


def test_the_plot_extra_is_named_when_matplotlib_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(
        ImportError, match=r"HintonDisplay needs .*sksparse_dnn\[plot\]"
    ):
        HintonDisplay([[1]]).plot()
