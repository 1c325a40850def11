"""What the benchmarks share: the data, the clock and the tables."""

import os
import platform
import sys
import time
import tracemalloc
import warnings
from itertools import chain
from pathlib import Path

import numpy as np
import sklearn
from sklearn.exceptions import ConvergenceWarning

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("SKSPARSE_DNN_DATA", ROOT.parent / "shared" / "data"))
RAW = DATA.parent / "raw"
RESULTS = ROOT / "doc" / "results"

# The peers run with their defaults, or for a fixed number of epochs, on purpose.
warnings.simplefilter("ignore", ConvergenceWarning)


def load(name, *keys):
    """Return some arrays of a data set, by default X and y."""
    with np.load(DATA / f"{name}.npz") as arrays:
        return [arrays[key] for key in keys or ("X", "y")]


def mnist():
    """Return MNIST's standard split, as float32 in [0, 1]."""
    X, y, X_test, y_test = load("mnist", "X", "y", "X_test", "y_test")
    return X / np.float32(255), y, X_test / np.float32(255), y_test


def few_and_rest(y, classifies):
    """Split shuffled rows into a twentieth, which has every class, and the others."""
    firsts = np.unique(y, return_index=True)[1] if classifies else []
    few = np.union1d(np.arange(len(y) // 20), firsts).astype(int)
    return few, np.setdiff1d(np.arange(len(y)), few)


def timed(function, *args, **kwargs):
    """Return a call's result and its seconds."""
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return result, time.perf_counter() - start


def race(*functions, rounds=3):
    """Return each function's best time. They take turns, so drift hits all alike."""
    times = np.full(len(functions), np.inf)
    for _ in range(rounds):
        for index, function in enumerate(functions):
            # BLAS threads spin for a while, and would slow another library's.
            time.sleep(0.15)
            times[index] = min(times[index], timed(function)[1])
    return times


def peak_megabytes(function, *args):
    """Return the most memory that a call had allocated at once."""
    tracemalloc.start()
    try:
        function(*args)
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def spread(values, digits=2):
    """Format the mean and standard deviation of some runs."""
    return f"{np.mean(values):.{digits}f} ± {np.std(values, ddof=1):.{digits}f}"


def factors(*ratios):
    """Format some ratios."""
    return [f"{ratio:.2f}×" for ratio in ratios]


def report(name, header, rows):
    """Print a table row by row, and save it for the manual."""
    lines = []
    for row in chain([header], rows):
        print(" | ".join(map(str, row)), flush=True)
        lines.append("   " + ", ".join(f'"{cell}"' for cell in row))
    RESULTS.mkdir(exist_ok=True)
    table = [".. csv-table::", "   :header-rows: 1", "", *lines, ""]
    (RESULTS / f"{name}.txt").write_text("\n".join(table), encoding="utf-8")
    (RESULTS / "machine.txt").write_text(
        f"{os.cpu_count()} {platform.machine()} cores, Python "
        f"{platform.python_version()}, scikit-learn {sklearn.__version__} and NumPy "
        f"{np.__version__}.\n"
    )


def main(*sections):
    """Run the sections that the command line names, or all of them."""
    by_name = {section.__name__: section for section in sections}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"No section {sorted(unknown)}; choose from {list(by_name)}.")
    for name in sys.argv[1:] or by_name:
        print(f"\n{name}: {by_name[name].__doc__}")
        by_name[name]()
