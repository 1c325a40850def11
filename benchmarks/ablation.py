"""What each part of the default recipe is worth on the tabular suite."""

from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
from common import main, report, spread
from joblib import Parallel, delayed
from suite import SUITE, evaluate, overall_error

from sksparse_dnn import SparseSemiAutoencoderClassifier, SRSDNNClassifier

SEEDS = (0, 1, 2)
SRS, SEMI = SRSDNNClassifier, SparseSemiAutoencoderClassifier
#: The parts that no parameter switches off are replaced here.
PATCHES = {
    "bins": ("sksparse_dnn._defaults.n_bins", lambda _: 0),
    "screening": ("sksparse_dnn._supervised_data.initial_log_scales", lambda _: 0),
    "scales": ("sksparse_dnn._defaults.learns_scales", lambda _: False),
    "averaging": ("sksparse_dnn._core.fine_tuning._AVERAGED_SHARE", 1e-9),
}
VARIANTS = {
    "SRS-DNN": (SRS, {}),
    "without pre-training": (SRS, {"pretrain_iter": 0}),
    "without τ": (SRS, {"tau_kl": 0, "tau_l1": 0}),
    "logistic units": (SRS, {"activation": "logistic"}),
    "SGD for Adam": (SRS, {"solver": "sgd"}),
    "squared error for log-loss": (SRS, {"loss": "squared_error"}),
    "without weight decay": (SRS, {"alpha": 0}),
    "one network": (SRS, {"n_networks": 1}),
    "without early stopping": (SRS, {"early_stopping": False}),
    "without weight averaging": (SRS, {}, "averaging"),
    "constant learning rate": (SRS, {"learning_rate": "constant"}),
    "without quantile bins": (SRS, {}, "bins"),
    "without screening": (SRS, {}, "screening"),
    "without input scales": (SRS, {}, "scales"),
    "semi-autoencoder": (SEMI, {}),
    "without enhancement": (SEMI, {"input_enhancement": None}),
    "without soft pruning": (SEMI, {"pruning_steps": 1, "weight_sparsity": 0}),
}


def _losses(name, seed, kind, params, patched=None):
    with patch(*PATCHES[patched]) if patched else nullcontext():
        return evaluate(kind(random_state=seed, **params), name)[:2]


def _change(scores, full):
    change = scores.mean() - full.mean()
    noise = np.sqrt((scores.var(ddof=1) + full.var(ddof=1)) / len(SEEDS))
    # 2.78 is the 5% point of t with 4 degrees of freedom.
    return "within noise" if abs(change) < 2.78 * noise else f"{change:+.4f}"


def parts():
    """The suite's error over 3 seeds, and the data set where each part helps most."""

    def rows():
        for label, variant in VARIANTS.items():
            jobs = [delayed(_losses)(n, s, *variant) for s in SEEDS for n in SUITE]
            results = np.transpose(Parallel(-1, batch_size=1)(jobs))
            errors, losses = results.reshape(2, len(SEEDS), -1)
            scores = overall_error(errors), np.exp(np.log(losses).mean(axis=1))
            if label in ("SRS-DNN", "semi-autoencoder"):
                full_errors, full_scores = errors, scores
                yield f"**{label}**", spread(scores[0], 4), "", "", ""
                continue
            gaps = 100 * (errors - full_errors).mean(axis=0)
            worst = f"{SUITE[gaps.argmax()]}, {gaps.max():+.1f}"
            yield label, spread(scores[0], 4), *map(_change, scores, full_scores), worst

    header = ["recipe", "error", "change", "change in log-loss", "largest loss, points"]
    report("ablation", header, rows())


if __name__ == "__main__":
    main(parts)
