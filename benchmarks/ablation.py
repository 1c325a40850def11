"""What each part of the default recipe is worth on each suite."""

from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
from common import main, report, spread
from joblib import Parallel, delayed
from raw_suite import estimator, names, read
from scipy.stats import gmean
from suite import SUITE, evaluate, overall_error

from sksparse_dnn._data.encoders.statistics import KeyEncoder

SEEDS = (0, 1, 2)
SRS, SEMI = "SRS-DNN", "semi-autoencoder"
#: The parts that no parameter switches off are replaced here.
PATCHES = {
    "bins": ("_data.encoders.number_rules.n_bins", lambda *_: 0),
    "statistics": ("_data.encoding.KeyEncoder.learn", lambda *_: KeyEncoder.none()),
    "screening": ("_fitting.members.initial_log_scales", lambda *_: 0.0),
    "scales": ("_fitting.defaults.scale_pressure", lambda *_: None),
    "averaging": ("_core.training.averaging._SHARE", 1e-9),
}
VARIANTS = {
    "SRS-DNN": (SRS, {}),
    "without pre-training": (SRS, {"pretrain_iter": 0}),
    "without τ": (SRS, {"tau_kl": 0, "tau_l1": 0}),
    "without weight decay": (SRS, {"alpha": 0}),
    "one network": (SRS, {"n_networks": 1}),
    "without early stopping": (SRS, {"early_stopping": False}),
    "without weight averaging": (SRS, {}, "averaging"),
    "without quantile bins": (SRS, {}, "bins"),
    "without target statistics": (SRS, {}, "statistics"),
    "without screening": (SRS, {}, "screening"),
    "without input scales": (SRS, {}, "scales"),
    "semi-autoencoder": (SEMI, {}),
    "without enhancement": (SEMI, {"input_enhancement": None}),
    "without soft pruning": (SEMI, {"pruning_steps": 1, "weight_sparsity": 0}),
}


def _without(part):
    if part is None:
        return nullcontext()
    target, replacement = PATCHES[part]
    return patch(f"sksparse_dnn.{target}", replacement)


def _losses(name, seed, family, params, part=None):
    with _without(part):
        return evaluate(estimator(family, True, random_state=seed, **params), name)


def _raw_error(name, family, params, part=None):
    table = read(name)
    X, y, *test = table.split()
    with _without(part):
        model = estimator(family, table.classifies, **params).fit(X, y)
    return table.error(model, *test)


def _change(scores, full):
    change = scores.mean() - full.mean()
    noise = np.sqrt((scores.var(ddof=1) + full.var(ddof=1)) / len(SEEDS))
    # 2.78 is the 5% point of t with 4 degrees of freedom.
    return "within noise" if abs(change) < 2.78 * noise else f"{change:+.4f}"


def numeric():
    """The numeric suite's error over 3 seeds, and where each part helps most."""

    def rows():
        for label, variant in VARIANTS.items():
            jobs = [delayed(_losses)(n, s, *variant) for s in SEEDS for n in SUITE]
            results = np.transpose(Parallel(-1, batch_size=1)(jobs))
            errors, losses = results.reshape(2, len(SEEDS), -1)
            scores = overall_error(errors), np.exp(np.log(losses).mean(axis=1))
            if label in (SRS, SEMI):
                full_errors, full_scores = errors, scores
                yield f"**{label}**", spread(scores[0], 4), "", "", ""
                continue
            gaps = 100 * (errors - full_errors).mean(axis=0)
            worst = f"{SUITE[gaps.argmax()]}, {gaps.max():+.1f}"
            yield label, spread(scores[0], 4), *map(_change, scores, full_scores), worst

    header = ["recipe", "error", "change", "change in log-loss", "largest loss, points"]
    report("ablation", header, rows())


def raw():
    """The raw suite's error over the full recipe's; first folds, and one seed."""

    def rows():
        for label, variant in VARIANTS.items():
            jobs = [delayed(_raw_error)(name, *variant) for name in names()]
            errors = np.array(Parallel(-1, batch_size=1)(jobs))
            if label in (SRS, SEMI):
                full = errors
                yield f"**{label}**", "", ""
                continue
            ratios = errors / full
            worst = f"{names()[ratios.argmax()]}, {ratios.max():.2f}"
            yield label, f"{gmean(ratios):.3f}", worst

    report("raw_ablation", ["recipe", "error", "largest loss"], rows())


if __name__ == "__main__":
    main(numeric, raw)
