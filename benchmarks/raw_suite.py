"""The raw suite: tables with text, codes, dates and gaps, and how they are scored."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import RAW
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import KFold, StratifiedKFold

import sksparse_dnn

MAX_ROWS = 16_000
FAMILIES = {"SRS-DNN": "SRSDNN", "semi-autoencoder": "SparseSemiAutoencoder"}


def estimator(family, classifies, **params):
    """Return a seeded classifier or regressor of one of the ``FAMILIES``."""
    name = FAMILIES[family] + ("Classifier" if classifies else "Regressor")
    return getattr(sksparse_dnn, name)(**{"random_state": 0, **params})


class Table(NamedTuple):
    """Shuffled rows, of which each of four folds tests on a quarter."""

    X: pd.DataFrame
    y: np.ndarray
    classifies: bool

    @property
    def folds(self):
        """The folds that count. One is enough for a large table."""
        return range(4 if len(self.y) < 4000 else 1)

    def split(self, fold=0):
        """Return X and y to train on, and X and y to test on."""
        kind = StratifiedKFold if self.classifies else KFold
        train, test = [*kind(4, shuffle=True, random_state=0).split(self.X, self.y)][
            fold
        ]
        return self.X.iloc[train], self.y[train], self.X.iloc[test], self.y[test]

    def error(self, model, X, y):
        """Return 1 - AUC for two classes, log-loss for more, and otherwise RMSE."""
        if not self.classifies:
            return root_mean_squared_error(y, model.predict(X))
        p = model.predict_proba(X)
        return log_loss(y, p) if p.shape[1] > 2 else 1 - roc_auc_score(y, p[:, 1])


@cache
def _index():
    return pd.read_csv(RAW / "index.csv", index_col="name", keep_default_na=False)


def names(condition="rows > 0"):
    """Return the names of the tables whose line in the index meets a condition."""
    return _index().query(condition).index.tolist()


@cache
def read(name, max_rows=MAX_ROWS):
    """Return a table, with its text and codes as categories and its dates parsed."""
    entry = _index().loc[name]

    def listed(field):
        return entry[field].split(";") if entry[field] else []

    X = pd.read_csv(
        RAW / f"{name}.csv.gz", na_values=listed("na_values"), low_memory=False
    )
    X = X.take(np.random.default_rng(0).permutation(len(X))[:max_rows])
    y = X[entry["target"]].to_numpy()
    X = X.drop(columns=[entry["target"], *listed("drop")]).reset_index(drop=True)
    X = X.assign(**{column: pd.to_datetime(X[column]) for column in listed("dates")})
    categories = [*listed("codes"), *X.select_dtypes(["object", "string"])]
    X = X.astype(dict.fromkeys(categories, "category"))
    return Table(X, y, entry["task"] == "classification")


def recorded_errors():
    """Return each table's error under each peer's defaults."""
    scores = pd.read_csv(RAW / "peers.csv")
    peers = {"catboost": "CatBoost", "lightgbm": "LightGBM", "realmlp": "RealMLP"}
    errors = scores.pivot(index="data", columns="peer", values="error")
    return errors.loc[names(), [*peers]].rename(columns=peers)
