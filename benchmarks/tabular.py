"""Accuracy and fit time on tables, beside the classical estimators."""

import numpy as np
import pandas as pd
from common import DATA, RESULTS, load, main, report, timed
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from scipy.stats import rankdata
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler
from suite import (
    DEVELOPMENT,
    PEERS,
    SUITE,
    evaluate,
    evaluate_all,
    overall_error,
    scaled,
)

from sksparse_dnn import (
    SparseSemiAutoencoderClassifier,
    SparseSemiAutoencoderRegressor,
    SRSDNNClassifier,
    SRSDNNRegressor,
)

STRONGER = SRSDNNClassifier(n_networks=10, max_iter=70, random_state=0)
OURS = {
    "SRSDNNClassifier": SRSDNNClassifier(random_state=0),
    "SparseSemiAutoencoderClassifier": SparseSemiAutoencoderClassifier(random_state=0),
    "SRSDNNClassifier, stronger": STRONGER,
}


def classification():
    """The suite, with every estimator at its defaults."""
    models = PEERS | OURS
    errors, losses, seconds = evaluate_all([*models.values()], SUITE).transpose(2, 0, 1)
    reference = pd.read_csv(DATA / "peers.csv").query("peer == 'realmlp'")
    realmlp = 1 - reference.set_index("data")["accuracy"][SUITE].to_numpy()
    mlp, n_peers = list(models).index("MLPClassifier"), len(PEERS)
    times = seconds.sum(axis=1) / seconds[mlp].sum()

    def summary(row):
        parts = row, row[: len(DEVELOPMENT)], row[len(DEVELOPMENT) :]
        return [f"{overall_error(part):.3f}" for part in parts]

    def rows():
        # Ranks are among the six peers and the two default classifiers.
        ranks = rankdata(errors[: n_peers + 2].round(6), axis=0).mean(axis=1)
        for index, name in enumerate(models):
            rank = f"{ranks[index]:.2f}" if index < len(ranks) else ""
            loss = f"{np.exp(np.log(losses[index]).mean()):.3f}".replace("nan", "")
            gap = f"{100 * (errors[index] - errors[mlp]).max():.1f}"
            yield name, *summary(errors[index]), rank, loss, gap, f"{times[index]:.2f}×"
        yield "RealMLP (recorded scores)", *summary(realmlp), "", "", "", ""

    header = ["estimator", "error", "on development sets", "on held-out sets"]
    header += ["mean rank", "log-loss", "worst gap to MLP, points", "fit time / MLP's"]
    report("suite", header, rows())
    short = [
        "LR",
        "SVC",
        "k-NN",
        "MLP",
        "forest",
        "HGB",
        "SRS-DNN",
        "semi-AE",
        "stronger",
    ]
    by_set = zip(SUITE, np.vstack([errors, realmlp]).T, strict=True)
    table = ([name, *(f"{100 * e:.1f}" for e in row)] for name, row in by_set)
    report("suite_by_set", ["data set", *short, "RealMLP"], table)
    _plot(list(models), times, overall_error(errors), overall_error(realmlp))


def _plot(names, times, errors, realmlp):
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    ax = figure.subplots()
    for name, time, error in zip(names, times, errors, strict=True):
        colour, marker = ("#D55E00", "D") if name in OURS else ("#0072B2", "o")
        ax.scatter(time, error, color=colour, marker=marker)
        is_left = name == "SRSDNNClassifier"
        ax.annotate(
            name.replace("SparseSemiAutoencoderClassifier", "semi-autoencoder").replace(
                "SRSDNNClassifier", "SRS-DNN"
            ),
            (time, error),
            xytext=(-7 if is_left else 7, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
        )
    ax.axhline(realmlp, color="grey", linestyle=":", label="RealMLP's error")
    ax.set(
        xscale="log", xlim=(None, 15 * times.max()), xlabel="fit time / MLPClassifier's"
    )
    ax.set(ylabel="geometric mean of (error + 0.01)", title="20 tabular data sets")
    ax.legend()
    figure.savefig(RESULTS / "error_against_time.png", dpi=110)


def realmlp_time():
    """The stronger setting's fit time beside RealMLP's, on one thread each."""

    def both(name):
        from pytabkit import RealMLP_TD_Classifier

        peer = RealMLP_TD_Classifier(device="cpu", n_threads=1, random_state=0)
        own, other = (evaluate(model, name)[2] for model in (STRONGER, peer))
        return name, f"{own / other:.2f}"

    jobs = (delayed(both)(name) for name in ["magic", "qsar_biodeg", "ionosphere"])
    report("realmlp_time", ["data set", "our time / RealMLP's"], Parallel(-1)(jobs))


def regression():
    """R² on a quarter of the rows, with every estimator at its defaults."""
    mlp = scaled(MLPRegressor(random_state=0))
    models = {
        "MLPRegressor": TransformedTargetRegressor(
            mlp, transformer=StandardScaler(), check_inverse=False
        ),
        "random forest": RandomForestRegressor(random_state=0),
        "HistGradientBoosting": HistGradientBoostingRegressor(random_state=0),
        "SRSDNNRegressor": SRSDNNRegressor(random_state=0),
        "SparseSemiAutoencoderRegressor": SparseSemiAutoencoderRegressor(
            random_state=0
        ),
    }
    names = ["california", "kin8nm", "abalone", "cpu_act"]

    def row(label):
        scores, seconds = [], 0
        for name in names:
            X, y = load(f"reg_{name}")
            order = np.random.default_rng(0).permutation(len(y))
            train, test = train_test_split(order, shuffle=False)
            model, spent = timed(models[label].fit, X[train], y[train])
            scores.append(f"{model.score(X[test], y[test]):.4f}")
            seconds += spent
        return label, scores, seconds

    rows = Parallel(-1)(delayed(row)(label) for label in models)
    table = ([label, *scores, f"{t / rows[0][2]:.1f}×"] for label, scores, t in rows)
    report("regression", ["estimator", *names, "fit time / MLP's"], table)


if __name__ == "__main__":
    main(classification, realmlp_time, regression)
