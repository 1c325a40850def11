"""What the members of a stack own: their coefficients and their training state."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from .arrays import Array


class Coefficients(NamedTuple):
    """The numbers in which members of one stack may differ.

    They are floats for one member, and columns of shape (K, 1) for a stack.
    """

    learning_rate: Any
    rho: Any = 0.1
    kl: Any = 0.0
    response_l1: Any = 0.0
    weight_l1: Any = 0.0
    #: The coefficient of half the weights' squared norm, in the objective.
    weight_l2: Any = 0.0
    #: Weight decay that is applied apart from the gradient, as in AdamW.
    decay: Any = 0.0
    #: The L1 coefficient on the input scales, while the loss is at chance.
    scale_l1: Any = 0.0
    #: Up to this learning rate, training is known not to blow up.
    safe_rate: Any = 0.0

    @classmethod
    def of_stack(cls, members: Sequence[Self], dtype: DTypeLike = np.float32) -> Self:
        """Join the members' coefficients."""
        return cls(*np.array(members, dtype=dtype).T[:, :, None].copy())

    def take(self, members: Array) -> Self:
        """Return the coefficients of some members of a stack."""
        return type(self)(*(column[members] for column in self))


@dataclass
class State:
    """All that training needs in order to go on. Arrays have one row per member."""

    #: Weights first, then everything that decay and pruning leave alone.
    parameters: Array
    first_moment: Array | None = None
    second_moment: Array | None = None
    #: 0 for the pruned ones among the leading parameters, and 1 for the others.
    mask: Array | None = None
    mean_activity: Array | None = None
    chains: Array | None = None
    step: int = 0
    epoch: int = 0

    def take(self, members: Array | Sequence[int]) -> Self:
        """Return a copy of the state of some members."""
        arrays: dict[str, Any] = {
            field.name: value[np.asarray(members)]
            for field in fields(self)
            if isinstance(value := getattr(self, field.name), np.ndarray)
        }
        return replace(self, **arrays)

    @classmethod
    def join(cls, states: Sequence[Self]) -> Self:
        """Stack states that have reached the same step."""
        if len(states) == 1:
            return states[0]
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(state, name) for state in states])
            for name, value in vars(states[0]).items()
            if isinstance(value, np.ndarray)
        }
        return replace(states[0], **arrays)
