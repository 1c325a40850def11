"""The pairs of two columns' categories. Only a saved model can bring one."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..cells import Cells
from ..containers import Array
from ..levels import MISSING, OTHER
from .base import Builder, Column, Encoded, GraphFields, Tensor


@dataclass(frozen=True, eq=False)
class Crossed(Column):
    """Gives one category field, whose levels are pairs of codes. It never grows.

    A gap can be half of a level. Any pair that is no level gets the code OTHER.
    """

    tag = "crossed"
    number_suffixes = ()
    category_suffixes = ("",)
    n_positions = 2

    #: Which category field of each half is paired.
    fields: list[int] = field(default_factory=list)
    #: The columns at the two positions.
    halves: tuple[Column, ...] = ()

    def _key(self, first: Any, second: Any) -> Any:
        """Return one number for each pair of codes, as arrays or as tensors."""
        width = len(self.halves[1].levels[self.fields[1]].values) - MISSING
        return first * width + second

    @cached_property
    def _code_of(self) -> dict[int, int]:
        pairs = enumerate(self.levels[0].values)
        return {self._key(*pair): code for code, pair in pairs if OTHER not in pair}

    def encode(self, *cells: Cells) -> Encoded:
        codes = [
            half.encode(own).codes[field].astype(np.int64)
            for half, own, field in zip(self.halves, cells, self.fields, strict=True)
        ]
        keys, positions = np.unique(self._key(*codes), return_inverse=True)
        found: Array = np.array([self._code_of.get(k, OTHER) for k in keys.tolist()])
        return Encoded([], [found[positions]])

    def grown(self, *cells: Cells, is_stream: bool) -> Self:
        return self

    def to_graph(self, builder: Builder, *inputs: Tensor) -> GraphFields:
        codes = [
            half.to_graph(builder, own)[1][field]
            for half, own, field in zip(self.halves, inputs, self.fields, strict=True)
        ]
        return [], [builder.look_up(self._key(*codes), self._code_of, OTHER)]

    def is_sound(self) -> bool:
        expected = [(position,) for position in self.positions]
        if [h.positions for h in self.halves] != expected or len(self.fields) != 2:
            return False
        sides = list(zip(self.halves, self.fields, strict=True))
        if not all(field in range(len(half.levels)) for half, field in sides):
            return False
        first, second = (range(MISSING, len(h.levels[f].values)) for h, f in sides)
        return super().is_sound() and all(
            np.shape(pair) == (2,) and pair[0] in first and pair[1] in second
            for pair in self.levels[0].values
        )
