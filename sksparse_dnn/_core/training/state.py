"""All that a network or an RBM needs in order to go on training."""

from typing import NamedTuple, Self

import numpy as np

from ..arrays import Array, aligned, aligned_copy
from ..equations.penalties import UNKNOWN

STEP, EPOCH = range(2)


class State(NamedTuple):
    """Arrays that training changes in place. One that isn't needed is empty."""

    parameters: Array
    #: The optimiser's decayed sums of the gradients and of their squares.
    first_moment: Array
    second_moment: Array
    #: For each hidden weight, whether pruning has left it.
    mask: Array
    mean_activity: Array
    #: The hidden means of an RBM's persistent chains; NaN until a chain has started.
    chains: Array
    #: The numbers of steps and of epochs so far.
    clock: Array

    @classmethod
    def of(cls, parameters: Array, n_hidden_units: int) -> Self:
        """Return the state before the first step."""
        dtype = parameters.dtype
        return cls(
            parameters,
            aligned(parameters.shape, dtype, np.zeros),
            aligned(parameters.shape, dtype, np.zeros),
            np.empty(0, bool),
            np.full(n_hidden_units, UNKNOWN, dtype),
            np.empty((0, n_hidden_units), dtype),
            np.zeros(2, np.int64),
        )

    def copy(self) -> Self:
        """Return a state that shares nothing with this one."""
        large, small = map(aligned_copy, self[:3]), map(np.array, self[3:])
        return type(self)(*large, *small)

    def forget_moments(self) -> None:
        """Start the optimiser afresh, as another solver must."""
        self.first_moment[:] = self.second_moment[:] = self.clock[STEP] = 0
