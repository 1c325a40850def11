"""An RBM's partition function, by annealed importance sampling (AIS).

Chains move from a machine without weights, whose partition function is known, to the
model, through machines whose parameters lie between theirs.
"""

from itertools import pairwise

import numpy as np
from scipy.special import logit, logsumexp, ndtr

from .._core.arrays import Array
from .._core.equations.gibbs import Machine, reconstruction, responses
from .._core.equations.visible_units import Units

#: The start of annealing gives every state about this probability or more.
_LEAST_SHARE = 0.002


def _softplus(z: Array) -> Array:
    # np.logaddexp takes ten times as long.
    return np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))


def _own_terms(machine: Machine, visible: Array) -> Array:
    """Return the part of minus the energy that involves no hidden unit."""
    numbers = visible[:, : len(machine.log_precisions)]
    squares = numbers**2 @ np.exp(machine.log_precisions)
    return (visible @ machine.visible_bias - squares / 2).astype(float)


def free_energy(machine: Machine, visible: Array) -> Array:
    """Return ``-log(P(v) * Z)`` for each row."""
    inputs = visible @ machine.weights.T + machine.hidden_bias
    return -_own_terms(machine, visible) - _softplus(inputs).sum(axis=1, dtype=float)


def independent_machine(machine: Machine, units: Units, visible: Array) -> Machine:
    """Return a machine without weights, whose means are near those of some rows."""
    n_scaled, means = len(units.low), visible.mean(axis=0)
    bias = logit(means.clip(_LEAST_SHARE, 1 - _LEAST_SHARE))
    for group, _ in units.groups:
        bias[group] = np.log(means[group] + _LEAST_SHARE)
    variances = visible[:, :n_scaled].var(axis=0) + np.exp(-machine.log_precisions)
    bias[:n_scaled] = means[:n_scaled] / variances
    activity = responses(machine, visible).mean(axis=0)
    return machine._replace(
        weights=np.zeros_like(machine.weights),
        hidden_bias=logit(activity.clip(_LEAST_SHARE, 1 - _LEAST_SHARE)),
        visible_bias=bias,
        log_precisions=-np.log(variances),
    )


def _log_normalisers(start: Machine, units: Units) -> Array:
    """Return log Z of each independent visible unit, at the unit's first input."""
    bias, precision = start.visible_bias.astype(float), np.exp(start.log_precisions)
    out, own = np.logaddexp(0, bias), bias[: len(precision)]
    for group, is_optional in units.groups:
        out[group] = 0
        out[group.start] = logsumexp([*bias[group], *[0.0] * int(is_optional)])
    ends = np.array([units.low, units.high])
    with np.errstate(divide="ignore", invalid="ignore"):
        at_ends = own * ends - precision * ends**2 / 2
        below = ndtr((ends - own / precision) * np.sqrt(precision))
        mass = (below[1] - below[0]) * np.sqrt(2 * np.pi / precision)
        out[: len(own)] = np.select(
            [units.low == units.high, units.is_two_point],
            [at_ends[0], np.logaddexp(*at_ends)],
            np.log(mass) + own**2 / (2 * precision),
        )
    return out


def log_weights(
    machine: Machine,
    start: Machine,
    units: Units,
    visible: Array,
    gaps: Array,
    n_steps: int,
    rng: np.random.Generator,
    is_reverse: bool = False,
) -> Array:
    """Anneal the ``gaps`` of each row, and return an estimate of log Z for each.

    Z sums over the gaps alone. Forwards, an estimate's exponential is unbiased. In
    reverse the chains start at the rows, and if those are samples of the model, the
    exponential's inverse is unbiased.
    """
    known, hidden = np.where(gaps, 0, visible), np.zeros_like(responses(start, visible))
    log_start = gaps @ _log_normalisers(start, units) - free_energy(start, known)
    betas = np.linspace(0, 1, n_steps + 1).tolist()
    if not is_reverse:
        visible = np.where(gaps, reconstruction(start, units, hidden, rng), visible)
    total, precisions = 0.0, np.exp([start.log_precisions, machine.log_precisions])
    for before, beta in pairwise(betas[::-1] if is_reverse else betas):
        change = visible @ machine.weights.T + (machine.hidden_bias - start.hidden_bias)
        old, new = (start.hidden_bias + b * change for b in (before, beta))
        softplus = _softplus(new)
        own = _own_terms(machine, visible) - _own_terms(start, visible)
        total += (beta - before) * own + (softplus - _softplus(old)).sum(axis=1)
        between = machine._replace(
            weights=beta * machine.weights,
            visible_bias=(1 - beta) * start.visible_bias + beta * machine.visible_bias,
            log_precisions=np.log((1 - beta) * precisions[0] + beta * precisions[1]),
        )
        drawn = reconstruction(between, units, np.exp(new - softplus), rng)
        visible = np.where(gaps, drawn, visible)
    return log_start - total if is_reverse else log_start + total
