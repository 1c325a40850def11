"""Time and memory on large data. Memory is what the call allocates, beyond X."""

import tempfile
from pathlib import Path

import numpy as np
from common import main, peak_megabytes, report, timed
from scipy import sparse
from sklearn.neural_network import MLPClassifier

from sksparse_dnn import SRSDNNClassifier


def _fixed(**params):
    return SRSDNNClassifier(
        (64, 32),
        n_networks=1,
        max_iter=2,
        pretrain_iter=1,
        batch_size=256,
        early_stopping=False,
        random_state=0,
    ).set_params(**params)


def sparse_rows():
    """CSR of 100,000 × 100,000 at 0.05%: one epoch of 100 units, in batches of 500."""
    rng = np.random.default_rng(0)
    X = sparse.random_array(
        (100_000, 100_000),
        density=5e-4,
        format="csr",
        dtype=np.float32,
        random_state=rng,
    )
    y = X @ rng.normal(size=X.shape[1]) > 0
    same = {"hidden_layer_sizes": (100,), "batch_size": 500, "max_iter": 1}
    ours, peer = _fixed(**same, pretrain_iter="auto"), MLPClassifier(**same)
    # Loading the kernels counts as neither time nor memory.
    ours.fit(X[:1000], y[:1000])
    peak = peak_megabytes(ours.fit, X, y)
    ratio = timed(peer.fit, X, y)[1] / timed(ours.fit, X, y)[1]
    row = f"{ratio:.1f}×", f"{peak:.0f}"
    report(
        "sparse_rows",
        ["faster than MLPClassifier, pre-training included", "memory, MB"],
        [row],
    )


def growth():
    """A fixed recipe on a read-only memmap, at ten times the rows or the columns."""

    def measure(folder, shape):
        path = Path(folder) / f"{shape[0]}-{shape[1]}.npy"
        np.save(path, np.random.default_rng(0).standard_normal(shape, np.float32))
        X, model = np.load(path, mmap_mode="r"), _fixed()
        y = X[:, 0] > 0
        # Loading the kernels counts as neither time nor memory.
        model.fit(X[:1000], y[:1000]).predict(X[:1000])
        memory = peak_megabytes(model.fit, X, y), peak_megabytes(model.predict, X)
        return (
            timed(model.fit, X, y)[1],
            timed(model.predict, X)[1],
            X.nbytes / 1e6,
            *memory,
        )

    shapes = [(50_000, 100), (500_000, 100), (50_000, 1000)]
    with tempfile.TemporaryDirectory() as folder:
        results = np.array([measure(folder, shape) for shape in shapes])
    rows = (
        [
            f"{n:,} × {d:,}",
            *map("{:.1f}×".format, row[:2] / results[0, :2]),
            *map("{:.0f}".format, row[2:]),
        ]
        for (n, d), row in zip(shapes, results, strict=True)
    )
    report(
        "growth",
        ["shape", "fit time", "predict time", "X, MB", "fit, MB", "predict, MB"],
        rows,
    )


if __name__ == "__main__":
    main(sparse_rows, growth)
