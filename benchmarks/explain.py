"""The speed of ``inspection.explain``, and its agreement with Shapley values."""

import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
import raw_suite
import shap
from common import main, report
from sklearn import datasets
from threadpoolctl import threadpool_limits

from sksparse_dnn.inspection import explain

TABLES = ["medical_insurance", "bank_churn", "telco_churn", "king_county"]
N_TRAINING, N_EXPLAINED, N_BACKGROUND, N_COMPARED = 5000, 1000, 50, 5
#: KernelExplainer's sets of columns for the reference. Up to 12 columns, that is all.
N_REFERENCE = 4096

# KernelExplainer's first tries have too few sets of columns, on purpose.
warnings.filterwarnings("ignore", "Linear regression equation is singular")


def tables():
    for name in TABLES:
        yield name, *raw_suite.read(name, N_TRAINING)
    for name in "breast_cancer", "digits":
        load = getattr(datasets, f"load_{name}")
        yield name, *load(return_X_y=True), True


def cpu_timed(function, rounds=1):
    """Return a call's result, and the least CPU time that it took."""
    times = []
    for _ in range(rounds):
        start = time.process_time()
        result = function()
        times.append(time.process_time() - start)
    return result, min(times)


def error(values, reference):
    return np.linalg.norm(values - reference) / np.linalg.norm(reference)


def kernel_explainer(predict, X, background, rows):
    """Return KernelExplainer's function for some rows. It reads a frame as codes."""
    function, cells = predict, X
    if isinstance(X, pd.DataFrame):
        codes, levels = zip(
            *(pd.factorize(X[name], use_na_sentinel=False) for name in X), strict=True
        )
        cells = np.column_stack(codes)

        def function(mixed):
            columns = zip(X, levels, mixed.astype(int).T, strict=True)
            return predict(pd.DataFrame({name: v[at] for name, v, at in columns}))

    explainer = shap.KernelExplainer(function, cells[background])
    return partial(explainer.shap_values, cells[rows], l1_reg=False, silent=True)


def seconds_to_reach(kernel, reference, goal, n_sets):
    """Return KernelExplainer's time for its last try that is less accurate than a goal.

    The tries grow from ``n_sets`` sets of columns. The first counts in any case.
    """
    values, seconds = cpu_timed(partial(kernel, nsamples=n_sets))
    last = seconds
    while error(values, reference) > goal and n_sets < N_REFERENCE:
        last, n_sets = seconds, int(n_sets * 2**0.5)
        values, seconds = cpu_timed(partial(kernel, nsamples=n_sets))
    return last


def compare(name, X, y, classifies):
    model = raw_suite.estimator("SRS-DNN", classifies).fit(X, y)
    predict = model.predict_proba if classifies else model.predict
    rng, take = np.random.default_rng(0), getattr(X, "iloc", X)
    rows, background = rng.choice(len(y), N_EXPLAINED), rng.choice(len(y), N_BACKGROUND)
    kernel = kernel_explainer(predict, X, background, rows[:N_COMPARED])
    np.random.seed(0)  # noqa: NPY002  (shap draws from the global generator)
    reference = kernel(nsamples=N_REFERENCE)

    _, one_call = cpu_timed(partial(predict, take[rows]), rounds=10)
    default, seconds = cpu_timed(partial(explain, model, take[rows]), rounds=2)
    given, given_seconds = cpu_timed(
        partial(explain, model, take[rows], background=take[background])
    )
    ours = error(given.values[:N_COMPARED], reference)
    kernel_seconds = seconds_to_reach(kernel, reference, ours, 2 * X.shape[1])
    return (
        name,
        X.shape[1],
        f"{seconds:.2f}",
        f"{seconds / one_call:.0f}",
        f"{error(default.values[:N_COMPARED], reference):.0%}",
        f"{ours:.0%}",
        f"{kernel_seconds / N_COMPARED / (given_seconds / N_EXPLAINED):.0f}×",
    )


def explanations():
    """Explain 1,000 rows, and compare with shap.KernelExplainer on one background."""
    header = [
        "Data",
        "Columns",
        "Seconds",
        "In calls to predict",
        "Error, default background",
        "Error, same background",
        "Speed-up over KernelExplainer",
    ]
    with threadpool_limits(1):
        report("explanations", header, (compare(*table) for table in tables()))


if __name__ == "__main__":
    main(explanations)
