"""Soft pruning, and the way from it to exact zeros."""

import numpy as np

from ..architecture import Architecture
from ..arrays import Array
from .state import State

#: Fine-tuning prunes between these shares of its steps, in this many rounds.
_START, _END, N_ROUNDS = 0.05, 0.6, 24


def soft_prune(weights: Array) -> None:
    """Apply the paper's ``w <- w * |w| / max|w|`` to the weights of a layer."""
    importance = np.abs(weights)
    weights *= importance / (importance.max() + 1e-30)


def saliences(
    architecture: Architecture, state: State, is_stream: bool = False
) -> Array:
    """Return how much each hidden weight matters, relative to the norm of its layer.

    One threshold on this leaves small layers denser than large ones, and the last to
    go are each layer's strongest weights, as many as it has units. Adam gives
    rarely active inputs large weights that matter little, so under Adam a weight's
    size is multiplied by the square root of its gradient's typical size. In a stream,
    an input that has had no gradient may still be to come, so it counts as typical.
    """
    salience = np.abs(state.parameters)
    if state.second_moment.any():
        factors = np.sqrt(np.sqrt(state.second_moment))
        if is_stream:
            factors[factors == 0] = np.median(factors[factors > 0])
        salience *= factors
    if architecture.is_scaled:
        # An input that training has turned down loses all its weights together.
        scales = np.abs(architecture.scales(state.parameters).prod(axis=0))
        scales /= np.sqrt(np.mean(scales**2)) + 1e-30
        architecture.matrices(salience)[0] *= np.sqrt(scales)[:, None]
    for parts in architecture.views(salience)[:-1]:
        norm = np.sqrt(sum(np.einsum("ij,ij", part, part) for part in parts))
        for part in parts:
            part /= norm + 1e-30
        # A layer that lost all its weights would cut the network in two.
        sizes, n_units = np.concatenate(parts, axis=None), parts[0].shape[1]
        least = np.partition(sizes, -n_units)[-n_units]
        for part in parts:
            part += (part >= least) & (part > 0)
    return salience[: architecture.sections.hidden_weights]


def prune(
    architecture: Architecture,
    state: State,
    share: float,
    next_share: float,
    is_stream: bool = False,
) -> State:
    """Return the state with the weakest ``share`` of the hidden weights held at zero.

    Those next in line, up to ``next_share``, are soft-pruned against the strongest
    of them. The ones that the loss needs grow back before their turn comes.
    """
    n_weights = architecture.sections.hidden_weights
    weights = state.parameters[:n_weights]
    n_zeros, n_weak = (count_of(s, n_weights) for s in (share, next_share))
    salience = saliences(architecture, state, is_stream)
    # What is zero already goes before what merely has had no gradient.
    salience[weights == 0] = -1
    if len(state.mask):
        salience[~state.mask] = -2
    ranked = np.sort(salience)
    if n_weak > n_zeros and ranked[n_weak] > 0:
        # A factor of 0 would prune more than is due.
        weights *= (salience / ranked[n_weak]).clip(0.01, 1)
    mask = salience >= ranked[n_zeros]
    # Ties are broken at random, so that no input is favoured for its position.
    tied = np.flatnonzero(salience == ranked[n_zeros])
    n_missing = n_zeros - np.count_nonzero(~mask)
    mask[np.random.default_rng(0).choice(tied, n_missing, replace=False)] = False
    weights *= mask
    return state._replace(mask=mask)


def count_of(share: float, n_weights: int) -> int:
    """Return the number of zeros that a share asks for. One weight always stays."""
    return min(int(np.ceil(share * n_weights - 1e-9)), n_weights - 1)


def pruned_share(start: float, target: float, progress: float) -> float:
    """Return the share of zeros on a cubic ramp, which slows as weights get scarce."""
    return target + (start - target) * (1 - min(progress, 1.0)) ** 3


class GradualPruning:
    """Takes the share of zeros from what it is to a target, during fine-tuning."""

    def __init__(
        self,
        architecture: Architecture,
        state: State,
        target: float,
        is_stream: bool = False,
    ) -> None:
        self._architecture, self._target = architecture, target
        self._is_stream = is_stream
        n_weights = architecture.sections.hidden_weights
        n_zeros = len(state.mask) - int(np.count_nonzero(state.mask))
        self._start, n_wanted = n_zeros / n_weights, count_of(target, n_weights)
        self._round = 0 if n_zeros < n_wanted else N_ROUNDS
        self._is_too_sparse = n_zeros > n_wanted

    @property
    def is_done(self) -> bool:
        """Whether the target has been reached."""
        return self._round == N_ROUNDS

    def start(self, state: State) -> State:
        """Free the weights that are held at zero beyond the target."""
        if not self._is_too_sparse:
            return state if self._target else state._replace(mask=state.mask[:0])
        was_kept, state = state.mask, self.finish(state)
        # A unit that has lost all its weights would get no gradient at exactly zero.
        freed = np.flatnonzero(state.mask & ~was_kept)
        state.parameters[freed] = np.random.default_rng(0).normal(0, 1e-6, len(freed))
        return state if self._target else state._replace(mask=state.mask[:0])

    def advance(self, state: State, progress: float) -> State:
        """Prune as far as is due at ``progress``."""
        due = min(int(N_ROUNDS * (progress - _START) / (_END - _START)), N_ROUNDS)
        if due <= self._round:
            return state
        self._round = due
        share, next_share = (
            pruned_share(self._start, self._target, number / N_ROUNDS)
            for number in (due, due + 1)
        )
        return prune(self._architecture, state, share, next_share, self._is_stream)

    def finish(self, state: State) -> State:
        """Prune to the target at once."""
        return prune(self._architecture, state, self._target, self._target)
