"""The models that are saved in each format, their data, and what is recorded of them.

Saved models were fitted on this data, so a case may be added but never changed.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri
from sklearn.base import clone, is_classifier

from sksparse_dnn import (
    SparseRBMTransformer,
    SparseSemiAutoencoderClassifier,
    SparseSemiAutoencoderRegressor,
    SparsitySearchCV,
    SRSDNNClassifier,
    SRSDNNRegressor,
)

N_RECORDED_ROWS = 24
ATTRIBUTES = """
    best_index_ best_iter_ best_score_ classes_ coefs_ collective_weights_ components_
    encoded_feature_names_ feature_importances_ feature_importances_std_
    feature_names_in_ intercept_hidden_ intercept_visible_ intercepts_ loss_curve_
    n_features_in_ n_iter_ n_outputs_ n_splits_ pretrained_sparsity_ response_sparsity_
    selectivity_curve_ validation_loss_curve_ validation_scores_ visible_units_
""".split()  # noqa: SIM905


class Data(NamedTuple):
    X: Any
    #: A number for each row, from which the case makes its target.
    signal: np.ndarray
    #: Rows on which outputs are recorded, by name.
    queries: dict[str, Any]


def uniform(seed, *shape):
    """Return fixed values in (0, 1), by SplitMix64. NumPy's streams may change."""
    z = np.arange(1, np.prod(shape) + 1, dtype=np.uint64) + (seed << 32)
    z *= 0x9E3779B97F4A7C15
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9
    z = (z ^ z >> 27) * 0x94D049BB133111EB
    return (((z >> 44) + 0.5) / 2**20).reshape(shape)


def normal(seed, *shape):
    return ndtri(uniform(seed, *shape)).round(4)


def integers(seed, high, *shape):
    return (high * uniform(seed, *shape)).astype(np.int64)


def with_gaps(X):
    """Return X with a gap in every third cell, and so in every column."""
    return np.where(np.indices(X.shape).sum(axis=0) % 3, X, np.nan)


def array_data(X, signal, allows_gaps=True):
    rows = X[:N_RECORDED_ROWS]
    queries = {
        "in range": rows,
        "float32": rows.astype(np.float32),
        "just out of range": 3 * rows - 1,
        "far above": 100 * rows + 1000,
        "far below": -100 * rows - 1000,
    }
    return Data(X, signal, queries | ({"gaps": with_gaps(rows)} if allows_gaps else {}))


def numbers(gaps=False):
    """A normal, a skewed, a two-valued, a mostly zero and a constant column."""
    a, b, c, d = normal(1, 4, 240)
    X = np.c_[10 * a + 50, np.exp(b).round(4), c > 0, d * (d > 0.8), np.full(240, 7)]
    if gaps:
        X[::7, 0] = X[::11, 2] = np.nan
    return array_data(X, a + 0.5 * b + (c > 0) - 0.5)


def standard():
    X = normal(2, 240, 4)
    return array_data(X, X[:, 0] - X[:, 1], allows_gaps=False)


def pixels():
    is_left = uniform(3, 240, 1) < 0.5
    is_inked = uniform(4, 240, 49) < np.where(is_left == (np.arange(49) < 24), 0.8, 0.1)
    return array_data(is_inked * (1.0 + integers(5, 16, 240, 49)), is_left[:, 0] - 0.5)


def bits(allows_gaps=True):
    modes = np.kron(np.eye(3), np.ones(4))[integers(6, 3, 240)]
    X = abs(modes - (uniform(7, 240, 12) < 0.05))
    return array_data(X, modes[:, 0] - 0.5, allows_gaps)


def late_column():
    """The last column is constant in the first batch of a stream."""
    X = normal(8, 240, 3) + np.array([0, 0, 5])
    X[:60, 2] = 5
    data = array_data(X, X[:, 0] + X[:, 2] - 5)
    return data._replace(queries=data.queries | {"late rows": X[-N_RECORDED_ROWS:]})


def words():
    """CSR rows of 1,100 columns, of which the first two hold the signal."""
    X = (uniform(9, 240, 1100) < 0.004) * (1.0 + integers(10, 3, 240, 1100))
    signal = normal(11, 240)
    X[:, 0], X[:, 1] = signal > 0, signal < -0.5
    queries = array_data(X, signal).queries
    rows = X[:N_RECORDED_ROWS]
    queries |= {"CSR": sparse.csr_array(rows), "CSR far": sparse.csr_array(1e3 * rows)}
    return Data(sparse.csr_array(X), signal, queries)


def frame_data(X, signal, unseen):
    rows = X[:N_RECORDED_ROWS]
    numeric = [name for name in X if name not in unseen]
    queries = {
        "in range": rows,
        "far above": rows.assign(**{n: 100 * rows[n] + 1000 for n in numeric}),
        "far below": rows.assign(**{n: -100 * rows[n] - 1000 for n in numeric}),
        "gaps": rows.mask(np.isnan(with_gaps(np.zeros(rows.shape)))),
        "all unseen": rows.assign(**unseen),
        **{f"unseen {n}": rows.assign(**{n: value}) for n, value in unseen.items()},
    }
    return Data(X, signal, queries)


def table():
    """Categories that are text, integers and floats, with gaps and rare ones."""
    size, age = normal(12, 2, 240)
    colour, shop, dose = integers(13, 3, 3, 240)
    X = pd.DataFrame(
        {
            "colour": np.array(["red", "green", "blue"], object)[colour],
            "size": 3 * size + 20,
            "shop": 10 * shop - 10,
            "age": np.where(np.arange(240) % 9, age, np.nan),
            "dose": np.array([0.1, 0.25, 2.0])[dose],
            "grade": pd.Categorical(np.array(["low", "high"])[integers(14, 2, 240)]),
            "member": uniform(15, 240) < 0.3,
        }
    )
    X.loc[3::13, "colour"] = None
    X.loc[1, "colour"], X.loc[2, "shop"], X.loc[4, "dose"] = "mauve", 77, 9.5
    X.loc[5:6, "colour"] = "teal"
    unseen = {"colour": "black", "shop": 5, "dose": 0.3, "grade": "mid", "member": True}
    return frame_data(X, size + (colour == 0) - (shop == 1) + dose - 1, unseen)


def objects():
    """The same table as an object array."""
    X, signal, queries = table()
    queries = {name: rows.to_numpy(object) for name, rows in queries.items()}
    return Data(X.to_numpy(object), signal, queries)


def integer_labels():
    """The same table with column labels that are not the columns' positions."""
    X, signal, queries = table()
    labels = [60, 50, 40, 30, 20, 10, 0]
    queries = {name: rows.set_axis(labels, axis=1) for name, rows in queries.items()}
    return Data(X.set_axis(labels, axis=1), signal, queries)


def many_categories():
    """Over 4,000 categories beside numbers. Format 1 kept 1,000 of each column."""
    x, z = normal(16, 2, 2100)
    codes = {
        f"c{j}": np.argsort(uniform(17 + j, 2100), kind="stable") % size
        for j, size in enumerate([1050, 800, 800, 800, 800])
    }
    X = pd.DataFrame({"x": 5 * x + 9, "z": np.where(z > -1.5, z, np.nan), **codes})
    return frame_data(X, x, dict.fromkeys(codes, -1))


def coded_gaps():
    """A code for missing values in one column, beside real gaps, and a long tail."""
    a, b, c = normal(40, 3, 400)
    X = np.c_[a + 15, np.exp(2 * b).round(4), c]
    X[::8, 0], X[3::10, 0], X[5::9, 2] = -9999, np.nan, 99_999
    return array_data(X, a + b / 2 + c / 2)


def pairs():
    """Three columns of many categories, of which two matter together."""
    a, b, c = integers(41, 15, 3, 900)
    X = pd.DataFrame({"x": normal(42, 900), "a": a, "b": b, "c": c})
    X = X.assign(
        a=X.a.map("a{}".format).mask(X.index % 17 == 0), b=X.b.map("b{}".format)
    )
    X.loc[7, "b"] = "once"
    signal = X.x.to_numpy() / 2 + (a + b) % 2 + c / 10 - 1.2
    return frame_data(
        X.astype({"c": "category"}), signal, {"a": "z", "b": "z", "c": 99}
    )


def written():
    """Dates with a day category, in a zone and as text, and amounts with markers."""
    days, hours = integers(43, 40, 2, 400)
    price = (100 * uniform(44, 400)).round(2)
    moments = pd.Timestamp("2021-03-05") + pd.to_timedelta(24 * days + hours % 24, "h")
    X = pd.DataFrame(
        {
            "when": moments.tz_localize("UTC").tz_convert("Europe/Paris"),
            "price": np.where(np.arange(400) % 9, [f"${p}" for p in price], "n/a"),
            "born": (moments - pd.to_timedelta(77 * hours, "D")).strftime("%d/%m/%Y"),
            "wait": pd.to_timedelta(hours, "min"),
            "share": [f"{p}%" for p in price[::-1]],
            "shop": [f"s{n}" for n in hours % 14],
            "id": [f"row {n}" for n in range(400)],
        }
    )
    X.loc[2::15, "price"], X.loc[4::19, "when"] = " ", None
    rows = X[:N_RECORDED_ROWS]
    queries = {
        "in range": rows,
        "later": rows.assign(
            when=rows.when + pd.Timedelta(days=30), wait=9 * rows.wait
        ),
        "far": rows.assign(when=rows.when - pd.Timedelta(days=9000), price="$1e6"),
        "other words": rows.assign(price="refused", born="unknown", share="?"),
        "gaps": rows.mask(np.isnan(with_gaps(np.zeros(rows.shape)))),
    }
    return Data(X, days % 3 - 1 + price / 50 - 1, queries)


def two_classes(signal):
    return signal > 0


def three_classes(signal):
    return np.array(["low", "middle", "high"])[np.digitize(signal, [-0.5, 0.5])]


def several_labels(signal):
    return np.c_[signal > 0, signal > 1, signal < -0.5].astype(int)


def amounts(signal):
    return 1000 + 50 * signal


def two_amounts(signal):
    return np.c_[amounts(signal), abs(signal) / 100]


def counts(signal):
    return np.exp(0.6 * signal + 0.5).round()


class Case(NamedTuple):
    estimator: Any
    data: Callable[[], Data]
    target: Callable[[np.ndarray], np.ndarray] = two_classes
    is_stream: bool = False

    def fit(self):
        X, signal, _ = self.data()
        model, y = clone(self.estimator), self.target(signal)
        if not self.is_stream:
            return model.fit(X, y)
        classes = {"classes": np.unique(y)} if is_classifier(model) else {}
        for start in 10 * [*range(0, len(y), 60)]:
            model.partial_fit(X[start : start + 60], y[start : start + 60], **classes)
        return model


def network(kind, sizes=(8, 6), **params):
    fixed = {"n_networks": 2, "max_iter": 20, "early_stopping": False}
    return kind(sizes, random_state=0, **fixed | params)


classifier = partial(network, SRSDNNClassifier)
regressor = partial(network, SRSDNNRegressor)
semi_classifier = partial(network, SparseSemiAutoencoderClassifier)
semi_regressor = partial(network, SparseSemiAutoencoderRegressor)
rbm = partial(SparseRBMTransformer, 6, max_iter=20, random_state=0)
CODED = {"categorical_features": ["shop", "dose"]}

CASES = {
    "bins": Case(regressor(), numbers, amounts),
    "gaps": Case(classifier(), partial(numbers, gaps=True), three_classes),
    "categories": Case(classifier(**CODED), table, three_classes),
    "categories_regressor": Case(semi_regressor(**CODED), table, amounts),
    "object_array": Case(classifier(categorical_features=[0, 2, 4, 5]), objects),
    "integer_labels": Case(classifier(), integer_labels),
    "pruned": Case(classifier((16, 8), weight_sparsity=0.8), numbers),
    "concatenated": Case(semi_classifier((8, 6, 4)), numbers, three_classes),
    "early_stopping": Case(
        classifier(early_stopping=True, max_iter=60, n_iter_no_change=3), numbers
    ),
    "sgd": Case(classifier(solver="sgd", activation="tanh"), numbers),
    "squared_error": Case(
        classifier(loss="squared_error", activation="logistic", max_iter=60),
        numbers,
        three_classes,
    ),
    "class_weight": Case(classifier(class_weight="balanced"), numbers, three_classes),
    "multilabel": Case(classifier(), numbers, several_labels),
    "poisson": Case(regressor(loss="poisson"), numbers, counts),
    "multi_output": Case(regressor(), numbers, two_amounts),
    "pixels": Case(classifier(), pixels),
    "no_preprocessing": Case(regressor(preprocessing=None), standard, amounts),
    "sparse": Case(classifier((3,), n_networks=1), words),
    "many_categories": Case(
        regressor(
            (2,),
            activation="tanh",
            n_networks=1,
            categorical_features=[2, 3, 4, 5, 6],
            max_iter=8,
        ),
        many_categories,
        amounts,
    ),
    "stream": Case(regressor(), late_column, amounts, is_stream=True),
    "stream_categories": Case(
        semi_classifier(**CODED), table, three_classes, is_stream=True
    ),
    "rbm_gaussian": Case(rbm(), partial(numbers, gaps=True)),
    "rbm_bernoulli": Case(rbm(), pixels),
    "rbm_persistent": Case(rbm(persistent=True), bits),
    "rbm_categories": Case(rbm(**CODED), table),
    "rbm_no_preprocessing": Case(
        rbm(preprocessing=None, solver="sgd"), partial(bits, allows_gaps=False)
    ),
    "rbm_stream": Case(rbm(), late_column, is_stream=True),
    "coded_gaps": Case(regressor(), coded_gaps, amounts),
    "pairs": Case(classifier(), pairs, three_classes),
    "pairs_concatenated": Case(semi_regressor(), pairs, amounts),
    "written": Case(regressor(), written, amounts),
    "quantiles": Case(regressor(loss="quantile", quantile=[0.9, 0.5]), pairs, amounts),
    "few_columns": Case(classifier(max_features=2), written),
    "rbm_written": Case(rbm(), written),
    "rbm_coded_gaps": Case(rbm(), coded_gaps),
    "search": Case(
        SparsitySearchCV(classifier(), {"tau_l1": [0.0, 0.01]}, cv=2), numbers
    ),
}


def outputs(model, queries):
    """Return what each method makes of each query, as arrays without objects."""
    recorded = {
        f"{method}: {name}": getattr(model, method)(rows)
        for method in ("predict", "predict_proba", "transform")
        for name, rows in queries.items()
        if hasattr(model, method)
    }
    if isinstance(model, SparseRBMTransformer):
        hidden = np.r_[uniform(30, 12, model.n_components), np.eye(model.n_components)]
        rows = np.asarray(model.inverse_transform(np.r_[hidden, 50 * hidden - 25]))
        for index, column in enumerate(rows.T):
            values = np.array(column.tolist())
            if values.dtype != object:
                recorded[f"inverse_transform: column {index}"] = values
    return recorded


def attributes(model):
    """Return the public fitted attributes, as arrays without objects."""
    values = {name: getattr(model, name) for name in ATTRIBUTES if hasattr(model, name)}
    for name in {"coefs_", "intercepts_"} & values.keys():
        values |= {f"{name}[{i}]": array for i, array in enumerate(values.pop(name))}
    for name, value in getattr(model, "settings_", {}).items():
        values[f"settings_[{name}]"] = value
    for name, value in getattr(model, "cv_results_", {}).items():
        if name != "params":
            values[f"cv_results_[{name}]"] = value
    return {name: np.array(np.asarray(v).tolist()) for name, v in values.items()}
