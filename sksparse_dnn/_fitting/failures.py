"""Noticing training that can't start, has diverged, or has learned nothing."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._core.arrays import Array
from .._core.training.loop import Trainer

#: Training holds about ten float32 values per parameter, such as the gradient, two
#: moments, the running mean, the best epoch's weights and those for predicting.
_BYTES_PER_PARAMETER = 4 * 10
_BYTES_PER_RESPONSE = 4 * 4


def refuse_oversized(n_parameters: int, n_responses: int, remedy: str) -> None:
    """Raise at once if training couldn't get its memory."""
    n_bytes = n_parameters * _BYTES_PER_PARAMETER + n_responses * _BYTES_PER_RESPONSE
    try:
        # This reserves addresses and touches no page, so it costs nothing.
        np.empty(n_bytes, np.uint8)
    except MemoryError, ValueError:
        raise MemoryError(
            f"Training {n_parameters:,} parameters needs about {n_bytes / 2**30:,.1f} "
            f"GiB, which can't be allocated. Reduce {remedy}."
        ) from None


def _is_flat(responses: Array) -> Array:
    """Say of each unit whether it responds alike to all rows."""
    return np.ptp(responses, axis=0) < 1e-4


def _is_stuck(losses: Sequence[float]) -> bool:
    return len(losses) >= 10 and min(losses) > 0.95 * losses[0]


def _is_ruined(trainer: Trainer) -> bool:
    """Say whether the loss ended well above its best, or half a layer is constant."""
    # One easy batch can have a loss far below that of a guess, which is about 1.
    best = min(max(trainer.first_loss, 1), *trainer.losses)
    if trainer.losses[-1] > 1.2 * best + 0.1:
        return True
    layers = trainer.responses
    return len(layers[0]) >= 8 and any(_is_flat(a).mean() >= 0.5 for a in layers)


def check_divergence(
    trainer: Trainer, stage: str, parameter: str, is_suspect: bool
) -> None:
    """Raise if training has overflowed, or if a suspect learning rate has ruined it.

    At a safe rate, a high loss comes from dropout or from the batch's rows.
    """
    parameters = trainer.state.parameters
    is_finite = np.isfinite(trainer.losses[-1] + np.vdot(parameters, parameters))
    if not is_finite or (is_suspect and _is_ruined(trainer)):
        raise ValueError(
            f"{stage} diverged with {parameter}="
            f"{trainer.plan.optimizer.learning_rate:g}. Lower {parameter}. If "
            "preprocessing is None, scale X or use preprocessing='auto'."
        )


def warn_if_useless(last_hidden: Array, losses: Sequence[float], is_sgd: bool) -> None:
    """Warn if a network gives all rows the same answer, or SGD never left its start."""
    if not (np.ptp(last_hidden, axis=0) > 1e-6).any():
        message = (
            "The last hidden layer responds alike to all rows, so the predictions are "
            "constant. If X does say something about y, lower tau_l1, tau_kl, "
            "learning_rate_init or weight_sparsity."
        )
    elif is_sgd and _is_stuck(losses):
        message = (
            "The training loss has hardly fallen. Raise max_iter, pretrain_iter or "
            "learning_rate_init, or use solver='adam'."
        )
    else:
        return
    warnings.warn(message, ConvergenceWarning, stacklevel=2)
