"""Raw tables, beside CatBoost. Every fit has all the cores, and runs alone.

Sections that run in one command share their fits.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from common import RESULTS, factors, few_and_rest, main, peak_megabytes, report, timed
from lightgbm import LGBMClassifier, LGBMRegressor
from matplotlib.figure import Figure
from raw_suite import FAMILIES, Table, estimator, names, read, recorded_errors
from scipy.stats import gmean
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import mean_pinball_loss

#: The setting that the manual suggests where accuracy matters more than time.
STRONGER = {"n_networks": 16}
OURS = {name: (name, {}) for name in FAMILIES} | {"stronger": ("SRS-DNN", STRONGER)}
LEVELS = [0.05, 0.5, 0.95]
MILLION = 1_000_000


def for_peer(name, table):
    """Return a table in the form that an estimator can read."""
    if name in OURS:
        return table
    X = table.X.copy()
    for column, dates in X.select_dtypes(["datetime", "datetimetz"]).items():
        X[column] = (dates - dates.min()) / pd.Timedelta(days=1)
    for column, values in X.select_dtypes("category").items():
        if name == "CatBoost":
            X[column] = values.astype(str).fillna("nan").astype("category")
        elif name == "HistGradientBoosting":
            X[column] = values.cat.set_categories([*values.value_counts().index[:255]])
    return table._replace(X=X)


def make(name, table, **params):
    """Return an estimator for a table, at its defaults but for ``params``."""
    if name == "CatBoost":
        kind = CatBoostClassifier if table.classifies else CatBoostRegressor
        categories = [*table.X.select_dtypes("category")]
        quiet = {"verbose": 0, "allow_writing_files": False}
        return kind(cat_features=categories, random_seed=0, **quiet, **params)
    if name == "LightGBM":
        kind = LGBMClassifier if table.classifies else LGBMRegressor
        return kind(random_state=0, verbose=-1, **params)
    _load_kernels()
    family, setting = OURS[name]
    return estimator(family, table.classifies, **setting | params)


@cache
def _load_kernels():
    X, y, _ = mixed_rows(2000)
    for family in FAMILIES:
        estimator(family, True, max_iter=3).fit(X, y)


class Result(NamedTuple):
    error: float
    seconds: float
    importances: np.ndarray


def measure(name, table, fold=0, **params):
    table = for_peer(name, table)
    X, y, *test = table.split(fold)
    model, seconds = timed(make(name, table, **params).fit, X, y)
    return Result(table.error(model, *test), seconds, model.feature_importances_)


@cache
def default_fit(name, data, fold):
    return measure(name, read(data), fold)


def mean_errors(estimators):
    """Return the errors of some of our estimators and the peers', over CatBoost's."""
    found = recorded_errors()
    for name in estimators:
        found[name] = [
            np.mean([default_fit(name, data, fold).error for fold in read(data).folds])
            for data in found.index
        ]
    return found.div(found["CatBoost"], axis=0)


def report_ratios(name, ratios, form="{:.3f}"):
    """Report a frame that has a row for each table, and its geometric mean."""
    mean = ratios.apply(gmean, nan_policy="omit")
    lines = [*ratios.iterrows(), ("**geometric mean**", mean)]
    rows = ([label, *row.map(form.format, "ignore").fillna("")] for label, row in lines)
    report(name, ["table", *ratios], rows)


def errors():
    """Each table's error over CatBoost's. The peers' errors are recorded ones."""
    report_ratios("raw_errors", mean_errors(FAMILIES).drop(columns="CatBoost"))


def fit_time():
    """The fit time on each table's first fold over CatBoost's, and a plot."""
    estimators = ["CatBoost", "LightGBM", *OURS]
    seconds = [
        [default_fit(e, data, 0).seconds for e in estimators] for data in names()
    ]
    times = pd.DataFrame(seconds, names(), estimators)
    times = times.div(times["CatBoost"], axis=0)
    report_ratios("raw_times", times.drop(columns="CatBoost"), "{:.2f}×")
    _plot(times.apply(gmean), mean_errors(OURS).apply(gmean))


def _plot(times, errors):
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    ax = figure.subplots()
    for name, time in times.items():
        colour, marker = ("#D55E00", "D") if name in OURS else ("#0072B2", "o")
        ax.scatter(time, errors[name], color=colour, marker=marker)
        label = "SRS-DNN, stronger" if name == "stronger" else name
        offset = {"xytext": (7, 0), "textcoords": "offset points", "va": "center"}
        ax.annotate(label, (time, errors[name]), **offset)
    ax.axhline(errors["RealMLP"], color="grey", linestyle=":", label="RealMLP's error")
    ax.set(xscale="log", xlim=(None, 4 * times.max()), xlabel="fit time / CatBoost's")
    ax.set(
        ylabel="error / CatBoost's",
        title=f"Geometric means of {len(names())} raw tables",
    )
    ax.legend()
    figure.savefig(RESULTS / "error_against_time.png", dpi=110)


def _against_catboost(name, tables):
    ratios = {}
    for label, table in tables:
        own, peer = (measure(e, table) for e in ("SRS-DNN", "CatBoost"))
        row = {"error": own.error / peer.error, "fit time": own.seconds / peer.seconds}
        ratios[f"{label}, {len(table.y):,} rows"] = row
    report_ratios(name, pd.DataFrame(ratios).T)


def full_tables():
    """SRS-DNN over CatBoost, on all rows of the tables that have over 30,000."""
    tables = ((name, read(name, None)) for name in names("rows > 30000"))
    _against_catboost("raw_full", tables)


def mixed_rows(n_rows):
    """Generate numbers, amounts, gaps, categories and dates, which all bear on y."""
    rng = np.random.default_rng(0)
    effects = {"plan": rng.normal(size=5), "city": rng.normal(size=2000) / 2}
    x, days = rng.normal(size=(8, n_rows)), rng.integers(1000, size=n_rows)
    score = x[0] * x[1] + np.sin(2 * x[2]) + (x[3] > 1) + x[4] / 2 + (days % 7 < 2)
    X = pd.DataFrame(x.T).add_prefix("x")
    X["x4"], X["x5"] = np.exp(2 * x[4]), X["x5"].mask(x[0] > 1)
    X["date"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    for column, effect in effects.items():
        codes = (len(effect) * rng.random(n_rows) ** 3).astype(int)
        labels = [f"{column} {code}" for code in range(len(effect))]
        X[column] = pd.Categorical.from_codes(codes, labels)
        score += effect[codes] * (1 + x[6] / 2)
    return Table(X, score > rng.logistic(size=n_rows), True)


def million_rows():
    """SRS-DNN over CatBoost, on generated mixed rows."""
    _against_catboost("raw_million", [("generated", mixed_rows(MILLION))])


def memory():
    """What a default fit allocates beyond X, as the mixed rows grow."""

    def row(n_rows):
        table = mixed_rows(n_rows)
        peak = peak_megabytes(make("SRS-DNN", table).fit, table.X, table.y)
        size = table.X.memory_usage(deep=True).sum() / 1e6
        return f"{n_rows:,}", f"{size:.0f}", f"{peak:.0f}", *factors(peak / size)

    rows = map(row, (MILLION // 10, MILLION // 2, MILLION))
    report("raw_memory", ["rows", "X, MB", "fit, MB", "fit / X"], rows)


def _quantiles(name, table, fold):
    table = for_peer(name, table)
    X, y, X_test, _ = table.split(fold)
    if name == "HistGradientBoosting":
        models = [
            HistGradientBoostingRegressor(loss="quantile", quantile=q, random_state=0)
            for q in LEVELS
        ]
    elif name == "CatBoost":
        loss = "MultiQuantile:alpha=" + ",".join(map(str, LEVELS))
        models = [make(name, table, loss_function=loss)]
    else:
        models = [make(name, table, loss="quantile", quantile=LEVELS)]
    return np.column_stack([model.fit(X, y).predict(X_test) for model in models])


def intervals():
    """The rows in % that a 90% interval covers: all / the top quarter by prediction.

    The pinball loss is the mean over its ends and the median, over CatBoost's.
    """
    estimators, losses = ["SRS-DNN", "CatBoost", "HistGradientBoosting"], {}

    def rows():
        for data in names("task == 'regression'"):
            table, cells, losses[data] = read(data), [], {}
            y = np.concatenate([table.split(fold)[3] for fold in table.folds])
            for name in estimators:
                found = np.vstack([_quantiles(name, table, f) for f in table.folds]).T
                low, median, high = found
                covered = 100 * ((low <= y) & (y <= high))
                is_top = median >= np.quantile(median, 0.75)
                cells.append(f"{covered.mean():.1f} / {covered[is_top].mean():.1f}")
                pairs = zip(found, LEVELS, strict=True)
                losses[data][name] = sum(
                    mean_pinball_loss(y, p, alpha=q) for p, q in pairs
                )
            yield data, *cells

    report("raw_coverage", ["table", *estimators], rows())
    table = pd.DataFrame(losses).T
    report_ratios("raw_pinball", table.div(table.pop("CatBoost"), axis=0))


def few_columns():
    """``max_features=k`` over CatBoost refitted on its own top k; first folds.

    The time is over that of our default fit.
    """
    ratios = {}
    for data in names():
        table, row = read(data), ratios.setdefault(data, {})
        for k in (k for k in (5, 10, 20) if k < table.X.shape[1]):
            top = np.argsort(-default_fit("CatBoost", data, 0).importances)[:k]
            peer = measure("CatBoost", table._replace(X=table.X.iloc[:, top]))
            own = measure("SRS-DNN", table, max_features=k)
            row[f"error, k = {k}"] = own.error / peer.error
            row[f"time, k = {k}"] = (
                own.seconds / default_fit("SRS-DNN", data, 0).seconds
            )
    report_ratios("raw_few_columns", pd.DataFrame(ratios).T)


def few_labels():
    """With 5% of the rows labelled: errors over ours without the other rows."""
    ratios = {}
    for data in names():
        errors = []
        for name, uses_rest in [("SRS-DNN", 0), ("SRS-DNN", 1), ("CatBoost", 0)]:
            table = for_peer(name, read(data))
            X, y, *test = table.split()
            few, rest = few_and_rest(y, table.classifies)
            others = {"X_unlabeled": X.iloc[rest]} if uses_rest else {}
            model = make(name, table).fit(X.iloc[few], y[few], **others)
            errors.append(table.error(model, *test))
        ratios[data] = np.divide(errors[1:], errors[0])
    columns = ["with X_unlabeled", "CatBoost"]
    report_ratios("raw_few_labels", pd.DataFrame(ratios, columns).T)


if __name__ == "__main__":
    main(
        errors,
        fit_time,
        full_tables,
        million_rows,
        memory,
        intervals,
        few_columns,
        few_labels,
    )
