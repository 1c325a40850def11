"""A running mean of the parameters, which early stopping judges and keeps.

Training may stop before the learning rate has calmed down, and the mean of noisy
weights predicts better than they do.
"""

from typing import NamedTuple, Self

import numpy as np

from ..arrays import ZERO, Array, aligned_copy
from ..compiling import kernel

#: The mean spans this share of the steps, and about this many of them enter it.
_SHARE, _N_SAMPLES = 0.04, 12


class Average(NamedTuple):
    """The mean, which takes in the parameters every ``stride`` steps."""

    parameters: Array
    stride: int
    blend: float

    @classmethod
    def of(cls, parameters: Array, n_batches: int, n_epochs: int) -> Self:
        """Start a mean at some parameters."""
        span = _SHARE * n_batches * n_epochs
        stride = int(min(max(span // _N_SAMPLES, 1), n_batches))
        return cls(aligned_copy(parameters), stride, min(1.0, stride / span))


NO_AVERAGE = Average(np.empty(0, np.float32), 1, 1.0)


@kernel
def update_average(average: Average, parameters: Array, n_steps_left: int) -> None:
    """Blend in the parameters, if that is due. Exact zeros stay exact."""
    mean, blend = average.parameters, parameters.dtype.type(average.blend)
    if n_steps_left % average.stride == 0:
        for j in range(len(mean)):
            blended = mean[j] + blend * (parameters[j] - mean[j])
            mean[j] = ZERO if parameters[j] == ZERO else blended
