"""The sparsity penalties, shared by pre-training and fine-tuning."""

from typing import NamedTuple

from ..arrays import ONE, ZERO, Array, Real
from ..compiling import inlined, kernel
from ..products import fill
from .activations import activity, activity_slope, response_slope

#: Smaller batches estimate the mean activity by a running mean over this many rows.
ROWS_PER_MEAN = 100
#: The mean activity of a unit before its first batch.
UNKNOWN = -1.0
#: The mean activity is kept this far from 0 and 1, where the KL term has poles.
_GUARD = 1e-4


class ResponsePenalty(NamedTuple):
    """``kl * KL(rho || mean activity) + l1 * mean(sum(|a|))``."""

    rho: float = 0.1
    kl: float = 0.0
    l1: float = 0.0
    #: The rows that the mean activity spans; 1 takes it from each batch alone.
    n_mean_rows: int = 1


@inlined
def kl_slope(p: Real, rho: Real) -> Real:
    """Return the derivative of KL(rho || p) in p, ``-rho/p + (1-rho)/(1-p)``."""
    p = min(max(p, _GUARD), 1 - _GUARD)
    return (p - rho) / (p - p * p)


@inlined
def soft_threshold(weight: Real, amount: Real) -> Real:
    """Take the proximal step of an L1 penalty, which leaves exact zeros."""
    if abs(weight) <= amount:
        return ZERO
    return weight - amount if weight > ZERO else weight + amount


@kernel
def kl_slopes(
    penalty: ResponsePenalty,
    activation: int,
    responses: Array,
    shares: Array,
    mean_activity: Array,
    out: Array,
) -> None:
    """Update each unit's mean activity with a batch, and find the KL term's slope.

    ``shares`` holds each row's weight, divided by the batch's number of rows.
    """
    fill(out, ZERO)
    if penalty.kl == 0:
        return
    total, n_counted = 1e-300, 0
    for row in range(len(shares)):
        a, share = responses[row], shares[row]
        total += share
        n_counted += share > 0
        for j in range(len(out)):
            out[j] += share * activity(activation, a[j])
    blend = min(n_counted / penalty.n_mean_rows, 1.0)
    for j in range(len(out)):
        p, previous = out[j] / total, mean_activity[j]
        p = p if previous == UNKNOWN else previous + blend * (p - previous)
        mean_activity[j] = max(p, 1e-30)
        out[j] = penalty.kl * kl_slope(p, penalty.rho)


@kernel
def penalised_residual(
    activation: int, a: Array, kl: Array, l1: Real, share: Real, delta: Array
) -> None:
    """Apply ``delta = (delta + share * (kl g'(a) + l1 sign(a))) f'(z)`` to a row."""
    for j in range(len(delta)):
        sign = ONE if a[j] > ZERO else -ONE
        slope = kl[j] * activity_slope(activation, a[j]) + l1 * sign
        delta[j] = (delta[j] + share * slope) * response_slope(activation, a[j])
