"""The learning rate as a function of the step."""

import math

from ..compiling import kernel

#: A stream that follows a fit is *settled*: its peak rate would undo that fit.
CONSTANT, COSINE, STREAM, SETTLED_STREAM = range(4)

#: The share of a usual schedule over which the rate rises.
WARM_UP = 0.1
_STREAM_WARM_UP_STEPS = 30
_STREAM_HALVING_STEPS = 600
_SETTLED_FACTOR = 0.1


@kernel
def rate_factor(schedule: int, warm_up: float, progress: float, step: int) -> float:
    """Return the share of the peak learning rate, at ``progress`` in (0, 1)."""
    if schedule == CONSTANT:
        return 1.0
    if schedule == COSINE:
        if progress < warm_up:
            return progress / warm_up
        return 0.5 * (1 + math.cos(math.pi * (progress - warm_up) / (1 - warm_up)))
    # A stream has no known end to anneal towards.
    factor = min(1.0, step / _STREAM_WARM_UP_STEPS) / (1 + step / _STREAM_HALVING_STEPS)
    return factor if schedule == STREAM else min(factor, _SETTLED_FACTOR)
