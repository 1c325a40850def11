"""The RBM as a model of the data: imputation, anomalies and likelihood."""

import numpy as np
import pandas as pd
import raw_suite
from common import load, main, mnist, report, timed
from sklearn.ensemble import IsolationForest
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from sksparse_dnn import SparseRBMTransformer
from sksparse_dnn.metrics import hoyer_sparsity

MISSING_SHARE = 0.2


def _table(name, max_rows):
    """Return shuffled rows without constant columns, and their targets."""
    if name in raw_suite.names():
        X, y, _ = raw_suite.read(name, max_rows)
    else:
        X, y = load(name)
        rows = np.random.default_rng(0).permutation(len(X))[:max_rows]
        X, y = pd.DataFrame(X[rows]).add_prefix("x"), y[rows]
    X = X.loc[:, X.nunique() > 1].select_dtypes(["number", "bool", "category"])
    return X.astype(dict.fromkeys(X.select_dtypes(exclude="category"), float)), y


def _with_gaps(X):
    return X.mask(np.random.default_rng(1).random(X.shape) < MISSING_SHARE)


def _impute_encoded(imputer, X):
    """Impute standardised numbers and one-hot categories, and decode the result."""
    numbers, categories = X.select_dtypes("number"), X.select_dtypes("category")
    parts = [(numbers - numbers.mean()) / numbers.std()]
    parts += [
        pd.get_dummies(c, dtype=float).mask(c.isna()) for _, c in categories.items()
    ]
    values = imputer.set_params(keep_empty_features=True).fit_transform(
        np.hstack(parts)
    )
    scaled, *groups, _ = np.split(
        values, np.cumsum([p.shape[1] for p in parts]), axis=1
    )
    out = (
        pd.DataFrame(scaled, X.index, numbers.columns) * numbers.std() + numbers.mean()
    )
    for (name, column), group in zip(categories.items(), groups, strict=True):
        out[name] = pd.Categorical.from_codes(group.argmax(axis=1), dtype=column.dtype)
    return out


def _imputation_errors(X, gappy, found):
    """Return the standardised RMSE of numbers, and the share of wrong categories."""
    removed, numbers = gappy.isna() & X.notna(), X.select_dtypes("number")
    errors = ((found[numbers.columns] - numbers) / numbers.std())[removed]
    wrong = [(found[c] != X[c])[removed[c]].mean() for c in X.select_dtypes("category")]
    return np.sqrt(np.nanmean(errors**2)), np.mean(wrong) if wrong else np.nan


def imputation():
    """Each method fills in a table from which a fifth of the cells were removed."""
    tables = {
        **dict.fromkeys(["reg_cpu_act", "pendigits", "waveform", "heloc"], 5000),
        **dict.fromkeys(["letter", "protein"], 20_000),
        **dict.fromkeys(["bank_churn", "online_shoppers", "bike_sharing"], 5000),
        "diamonds": 20_000,
    }
    methods = [
        lambda X: SparseRBMTransformer(random_state=0).fit(X).impute(X),
        lambda X: _impute_encoded(KNNImputer(), X),
        lambda X: _impute_encoded(IterativeImputer(random_state=0), X),
        lambda X: _impute_encoded(SimpleImputer(), X),
    ]
    numbers, categories, seconds = [], [], []
    for name, max_rows in tables.items():
        X = _table(name, max_rows)[0]
        gappy, label = _with_gaps(X), name.removeprefix("reg_")
        methods[0](gappy[:200])  # The first fit loads the compiled code.
        results, times = zip(*(timed(method, gappy) for method in methods), strict=True)
        errors, wrong = np.array([_imputation_errors(X, gappy, r) for r in results]).T
        numbers.append([label, *(f"{error:.3f}" for error in errors)])
        if not np.isnan(wrong[0]):
            categories.append([label, *(f"{100 * share:.1f}" for share in wrong)])
        seconds.append([label, *X.shape, *(f"{time:.1f}" for time in times[:3])])
    names = ["RBM", "KNNImputer", "IterativeImputer"]
    report("rbm_imputed_numbers", ["data", *names, "mean"], numbers)
    report("rbm_imputed_categories", ["data", *names, "most frequent"], categories)
    report("rbm_imputation_time", ["data", "rows", "columns", *names], seconds)


def _anomaly_aucs(normal, *anomalies):
    """Train on some normal rows, and tell the others from each set of anomalies."""
    train, test = train_test_split(normal, test_size=0.3, random_state=0)
    rbm = SparseRBMTransformer(random_state=0).fit(train)
    forest = IsolationForest(random_state=0).fit(pd.get_dummies(train))
    for make in anomalies:
        X = pd.concat([test, make(test)])
        is_normal = np.arange(len(X)) < len(test)
        for scores in rbm.score_samples(X), forest.score_samples(pd.get_dummies(X)):
            yield f"{roc_auc_score(is_normal, scores):.3f}"


def _swap_cells(X):
    """Give each row another row's values in a fifth of its columns, on average."""
    others = X.sample(frac=1, random_state=0).set_axis(X.index)
    swapped = X.mask(np.random.default_rng(0).random(X.shape) < 0.2, others)
    return swapped[(swapped != X).any(axis=1)]


def anomalies():
    """The AUC of score_samples, for an unseen class and for rows with swapped cells."""

    def rows():
        names = ["pendigits", "letter", "optdigits", "magic", "waveform", "diabetes"]
        for name in [*names, "bank_churn", "online_shoppers"]:
            X, y = _table(name, 5000)
            is_rarest = y == pd.Series(y).value_counts().idxmin()
            unseen = X[is_rarest]
            yield (
                name,
                *_anomaly_aucs(X[~is_rarest], lambda _, X=unseen: X, _swap_cells),
            )

    kinds, methods = ("unseen class", "swapped cells"), ("RBM", "IsolationForest")
    header = [f"{kind}: {method}" for kind in kinds for method in methods]
    report("rbm_anomalies", ["data", *header], rows())


def _binary_mnist():
    """Return the training and test images, each pixel drawn once from its intensity."""
    rng = np.random.default_rng(0)
    return [np.float32(rng.random(X.shape, np.float32) < X) for X in mnist()[::2]]


def likelihood():
    """The test log-likelihood of binarised MNIST in nats, with 500 hidden units."""
    X, X_test = _binary_mnist()

    def rows():
        for strength in (0, 0.1):
            rbm = SparseRBMTransformer(
                500,
                lambda_kl=strength,
                lambda_l1=0,
                lambda_decay=1e-4,
                cd_steps=4,
                learning_rate_init=0.007,
                batch_size=128,
                max_iter=32,
                preprocessing=None,
                random_state=0,
            )
            hidden, seconds = timed(lambda m=rbm: m.fit(X).transform(X_test))
            estimates = (
                rbm.log_likelihood(X_test, n_chains=50, n_steps=10_000, reverse=reverse)
                for reverse in (False, True)
            )
            yield (
                strength,
                *(f"{logs.mean():.1f}" for logs in estimates),
                f"{hidden.mean():.2f}",
                f"{hoyer_sparsity(hidden):.2f}",
                f"{seconds:.0f}",
            )

    header = ["λ2", "AIS", "reverse AIS", "mean activation", "Hoyer", "fit, s"]
    report("rbm_likelihood", header, rows())


if __name__ == "__main__":
    main(imputation, anomalies, likelihood)
