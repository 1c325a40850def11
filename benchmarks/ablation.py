"""What each part of the default recipe is worth on each suite."""

from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
from common import main, report
from joblib import Parallel, delayed
from raw_suite import estimator, names, read
from scipy.stats import gmean
from suite import SUITE, evaluate

from sksparse_dnn._ensemble.settings import style_of

FIRST_STYLE = style_of(0)
HEADER = ["recipe", "error", "largest loss"]
SRS, SEMI = "SRS-DNN", "semi-autoencoder"
#: The parts that no parameter switches off are replaced here.
PATCHES = {
    "tables": ("_table.number_rules._TABLE_WIDTH", 0),
    "screening": ("_ensemble.member._priors", lambda *_: 1.0),
    "pressure": ("_ensemble.fine_tuning.scale_penalty", lambda *_: 0.0),
    "styles": ("_ensemble.settings.style_of", lambda _: FIRST_STYLE),
    "averaging": ("_core.training.averaging._SHARE", 1e-9),
}
VARIANTS = {
    "SRS-DNN": (SRS, {}),
    "without pre-training": (SRS, {"pretrain_iter": 0}),
    "without τ": (SRS, {"tau_kl": 0, "tau_l1": 0}),
    "Adam in place of Muon": (SRS, {"solver": "adam"}),
    "one style for all networks": (SRS, {}, "styles"),
    "one network": (SRS, {"n_networks": 1}),
    "without early stopping": (SRS, {"early_stopping": False}),
    "without weight averaging": (SRS, {}, "averaging"),
    "without tables for numbers": (SRS, {}, "tables"),
    "without screening": (SRS, {}, "screening"),
    "without L1 on the input scales": (SRS, {}, "pressure"),
    "semi-autoencoder": (SEMI, {}),
    "without enhancement": (SEMI, {"input_enhancement": None}),
    "without soft pruning": (SEMI, {"pruning_steps": 1, "weight_sparsity": 0}),
}


def _without(part):
    if part is None:
        return nullcontext()
    target, replacement = PATCHES[part]
    return patch(f"sksparse_dnn.{target}", replacement)


def _numeric_error(name, family, params, part=None):
    with _without(part):
        return evaluate(estimator(family, True, **params), name)[0] + 0.01


def _raw_error(name, family, params, part=None):
    table = read(name)
    X, y, *test = table.split()
    with _without(part):
        model = estimator(family, table.classifies, **params).fit(X, y)
    return table.error(model, *test)


def _rows(error, sets):
    for label, variant in VARIANTS.items():
        jobs = [delayed(error)(name, *variant) for name in sets]
        errors = np.array(Parallel(-1, batch_size=1)(jobs))
        if label in (SRS, SEMI):
            full = errors
            yield f"**{label}**", "", ""
            continue
        ratios = errors / full
        worst = f"{sets[ratios.argmax()]}, {ratios.max():.2f}"
        yield label, f"{gmean(ratios):.3f}", worst


def numeric():
    """The numeric suite's error over the full recipe's; one seed."""
    report("ablation", HEADER, _rows(_numeric_error, SUITE))


def raw():
    """The raw suite's error over the full recipe's; first folds, and one seed."""
    report("raw_ablation", HEADER, _rows(_raw_error, names()))


if __name__ == "__main__":
    main(numeric, raw)
