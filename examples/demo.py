"""Compare the networks, tuned and untuned, with classical classifiers on real data."""

import time
import warnings

from rich.console import Console
from rich.table import Table
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.svm import SVC

from sksparse_dnn import (
    SparseRBMTransformer,
    SparseSemiAutoencoderClassifier,
    SparsitySearchCV,
    SRSDNNClassifier,
)
from sksparse_dnn.metrics import response_sparsity_scorer

PIPELINE = Pipeline(
    [("scale", MaxAbsScaler()), ("net", SRSDNNClassifier(random_state=0))]
)
GRID = {"net__lambda_kl": [0.01, 0.1], "net__tau_l1": [0.0, 0.001]}
OURS = {
    "SRS-DNN": SRSDNNClassifier(random_state=0),
    "SRS-DNN, GridSearchCV": GridSearchCV(PIPELINE, GRID, cv=3),
    "SRS-DNN, SparsitySearchCV": SparsitySearchCV(PIPELINE, GRID, cv=3),
    "semi-autoencoder": SparseSemiAutoencoderClassifier(random_state=0),
    "sparse RBM, logistic regression": make_pipeline(
        SparseRBMTransformer(random_state=0), LogisticRegression()
    ),
}
CLASSICAL = {
    "logistic regression": make_pipeline(StandardScaler(), LogisticRegression()),
    "SVC": make_pipeline(StandardScaler(), SVC()),
    "k-NN": make_pipeline(StandardScaler(), KNeighborsClassifier()),
    "MLPClassifier": make_pipeline(StandardScaler(), MLPClassifier(random_state=0)),
    "random forest": RandomForestClassifier(random_state=0),
    "HistGradientBoosting": HistGradientBoostingClassifier(random_state=0),
}


def compare(title, X, y):
    X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=0)
    table = Table("model", "accuracy", "activation sparsity", "fit, s", title=title)
    for name, model in (OURS | CLASSICAL).items():
        start = time.perf_counter()
        model.fit(X, y)
        seconds = time.perf_counter() - start
        sparsity = (
            f"{response_sparsity_scorer(model, X_test):.2f}" if name in OURS else ""
        )
        table.add_row(
            name, f"{model.score(X_test, y_test):.3f}", sparsity, f"{seconds:.2f}"
        )
    table.caption = f"GridSearchCV chose {OURS['SRS-DNN, GridSearchCV'].best_params_}"
    return table


if __name__ == "__main__":
    # The classical classifiers run with their defaults, converged or not.
    warnings.simplefilter("ignore", ConvergenceWarning)
    console = Console()
    # Otherwise, the first model's time would include compiling the training code.
    with console.status("Compiling, which is slow only the first time"):
        for network in (SRSDNNClassifier, SparseSemiAutoencoderClassifier):
            network(max_iter=1).fit(*load_breast_cancer(return_X_y=True))
        SparseRBMTransformer(max_iter=1).fit(load_digits().data)
    for title, load in [("digits", load_digits), ("breast cancer", load_breast_cancer)]:
        with console.status(f"Fitting on {title}"):
            table = compare(title, *load(return_X_y=True))
        console.print(table)
