"""The size of an exported model, and the time that it takes for one row."""

import numpy as np
import onnxruntime
import pandas as pd
from catboost import CatBoostRegressor
from common import main, race, report
from lightgbm import LGBMRegressor
from sklearn.datasets import make_friedman1

from sksparse_dnn import SRSDNNRegressor, export

N_ROWS, N_CALLS = 2000, 200


def tables():
    """Yield 20 numbers, and then the same with four of them cut into categories."""
    X, y = make_friedman1(N_ROWS, 20, noise=1.0, random_state=0)
    yield "20 numbers", X, y
    frame = pd.DataFrame(X).add_prefix("x")
    for name, size in {"x0": 30, "x3": 20, "x4": 5, "x9": 3}.items():
        frame[name] = pd.Categorical(
            [f"c{n}" for n in (size * frame[name]).astype(int)]
        )
    yield "16 numbers, 4 categories", frame, y


def size():
    """Kilobytes of a default model's graph, dense and pruned."""

    def rows():
        for name, X, y in tables():
            models = (
                SRSDNNRegressor(weight_sparsity=share, random_state=0)
                for share in (0.0, 0.98)
            )
            dense, pruned = (export.to_onnx(m.fit(X, y)).ByteSize() for m in models)
            yield (
                name,
                f"{dense / 1e3:.0f}",
                f"{pruned / 1e3:.0f}",
                f"{dense / pruned:.1f}",
            )

    report("export_size", ["table", "dense, kB", "98% zeros, kB", "ratio"], rows())


def _one_row_calls(X, y):
    """Return each default model's call for one row, which is prepared beforehand."""
    ours, row = SRSDNNRegressor(random_state=0).fit(X, y), X[:1]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    graph = export.to_onnx(ours).SerializeToString()
    session = onnxruntime.InferenceSession(graph, options)
    inputs = export.onnx_inputs(ours, row)
    np.testing.assert_allclose(session.run(None, inputs)[0], ours.predict(row), 1e-4)

    # Each peer gets its quickest input: a list of values, or an array of codes.
    frame = pd.DataFrame(X)
    categories = frame.select_dtypes("category")
    codes = frame.assign(**{name: frame[name].cat.codes for name in categories})
    values, codes = frame.iloc[0].tolist(), codes[:1].to_numpy(float)
    catboost = CatBoostRegressor(verbose=0, allow_writing_files=False)
    catboost.fit(X, y, cat_features=list(categories))
    lightgbm = LGBMRegressor(verbose=-1).fit(X, y).booster_
    return [
        lambda: session.run(None, inputs),
        lambda: ours.predict(row),
        lambda: catboost.predict(values, thread_count=1),
        lambda: lightgbm.predict(codes, num_threads=1),
    ]


def latency():
    """Microseconds for one row on one thread, called from Python; all by default."""

    def repeated(call):
        return lambda: [call() for _ in range(N_CALLS)]

    def rows():
        for name, X, y in tables():
            seconds = race(*map(repeated, _one_row_calls(X, y)))
            yield name, *(f"{1e6 * each / N_CALLS:.0f}" for each in seconds)

    header = ["table", "ours, onnxruntime", "ours, predict", "CatBoost", "LightGBM"]
    report("export_latency", header, rows())


if __name__ == "__main__":
    main(size, latency)
