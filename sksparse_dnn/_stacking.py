"""Sorting candidates into stacks, and keeping each stack within memory."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")

#: Beyond this many values a step no longer fits in cache, and stacking stops paying.
_STACK_VALUES = 2**20
#: Weights, gradient, two moments, the best epoch's copies, and the predictor's.
_BYTES_PER_PARAMETER = 4 * 10
_BYTES_PER_RESPONSE = 4 * 8


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    """Return the items in groups of equal key, in order of first appearance."""
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def stacks(items: Sequence[Item], values_each: int) -> Iterator[Sequence[Item]]:
    """Cut items into even runs that are each worth training as one stack."""
    n_stacks = -(-len(items) // max(1, _STACK_VALUES // values_each))
    for index in range(n_stacks):
        yield items[
            index * len(items) // n_stacks : (index + 1) * len(items) // n_stacks
        ]


def refuse_oversized(n_parameters: int, n_responses: int, remedy: str) -> None:
    """Raise at once if training couldn't get its memory."""
    n_bytes = n_parameters * _BYTES_PER_PARAMETER + n_responses * _BYTES_PER_RESPONSE
    try:
        # This reserves addresses and touches no page, so it costs nothing.
        np.empty(n_bytes, np.uint8)
    except (MemoryError, ValueError):
        raise MemoryError(
            f"Training {n_parameters:,} parameters needs about {n_bytes / 2**30:,.1f} "
            f"GiB, which can't be allocated. Reduce {remedy}."
        ) from None
