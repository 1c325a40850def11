"""Soft pruning, and the way from it to exact zeros."""

import numpy as np

from .architecture import Architecture
from .arrays import Array
from .stack import State

#: Fine-tuning prunes between these shares of its steps, in this many rounds.
_START, _END, _N_ROUNDS = 0.05, 0.6, 24


def soft_prune(weights: Array) -> None:
    """Apply the paper's ``w <- w * |w| / max|w|`` to each row of (K, n) weights."""
    importance = np.abs(weights)
    weights *= importance / (importance.max(axis=1, keepdims=True) + 1e-30)


def importances(architecture: Architecture, state: State) -> Array:
    """Return the importance of each hidden weight, relative to the norm of its layer.

    One threshold on this leaves small layers denser than large ones. Adam gives
    rarely active inputs large weights that matter little, so under Adam a weight's
    size is multiplied by the square root of its gradient's typical size.
    """
    if state.second_moment is None:
        weights = architecture.layers(state.parameters).weights
    else:
        salience = state.parameters * np.sqrt(np.sqrt(state.second_moment))
        weights = architecture.split(salience).weights
    sizes = []
    for blocks in weights[:-1]:
        layer = np.abs(np.hstack([block.reshape(len(block), -1) for block in blocks]))
        sizes.append(layer / (np.sqrt(np.vecdot(layer, layer))[:, None] + 1e-30))
    return np.hstack(sizes)


def prune(
    architecture: Architecture, state: State, share: float, next_share: float
) -> None:
    """Hold the weakest ``share`` of the hidden weights at zero.

    Those next in line, up to ``next_share``, are soft-pruned against the strongest
    of them. The ones that the loss needs grow back before their turn comes.
    """
    n_weights = architecture.n_hidden_weights
    n_zeros, n_weak = (
        min(int(np.ceil(s * n_weights - 1e-9)), n_weights - 1)
        for s in (share, next_share)
    )
    importance = importances(architecture, state)
    # What is zero already goes before what merely has had no gradient.
    importance[state.parameters[:, :n_weights] == 0] = -1
    if state.mask is not None:
        importance[state.mask == 0] = -2
    state.mask = np.ones_like(importance)
    for member, sizes in enumerate(importance):
        ranked = np.sort(sizes)
        if n_weak > n_zeros and ranked[n_weak] > 0:
            # A factor of 0 would prune more than is due.
            factors = (sizes / ranked[n_weak]).clip(0.01, 1)
            state.parameters[member, :n_weights] *= factors
        is_cut = sizes < ranked[n_zeros]
        tied = np.flatnonzero(sizes == ranked[n_zeros])
        is_cut[tied[: n_zeros - np.count_nonzero(is_cut)]] = True
        state.mask[member] = ~is_cut
    for array in (state.parameters, state.first_moment, state.second_moment):
        if array is not None:
            array[:, :n_weights] *= state.mask


def pruned_share(start: float, target: float, progress: float) -> float:
    """Return the share of zeros on a cubic ramp, which slows as weights get scarce."""
    return target + (start - target) * (1 - min(progress, 1.0)) ** 3


class GradualPruning:
    """Takes the share of zeros from ``start`` to ``target`` during fine-tuning."""

    def __init__(self, architecture: Architecture, start: float, target: float) -> None:
        self._architecture = architecture
        self._start, self._target = start, target
        self._round = 0 if start < target else _N_ROUNDS

    @property
    def is_done(self) -> bool:
        """Whether the target has been reached."""
        return self._round == _N_ROUNDS

    def advance(self, state: State, progress: float) -> None:
        """Prune as far as is due at ``progress``."""
        due = min(int(_N_ROUNDS * (progress - _START) / (_END - _START)), _N_ROUNDS)
        if due > self._round:
            self._round = due
            share, next_share = (
                pruned_share(self._start, self._target, number / _N_ROUNDS)
                for number in (due, due + 1)
            )
            prune(self._architecture, state, share, next_share)
