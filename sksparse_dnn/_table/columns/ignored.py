"""A column that was empty in fit. Whatever it holds later is never read."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..cells import Cells, Distinct
from ..containers import Array
from .base import Builder, Column, GraphFields, Tensor


@dataclass(frozen=True, eq=False)
class Ignored(Column):
    """Gives no field."""

    tag = "ignored"
    number_suffixes = ()

    @classmethod
    def learn(cls, cells: Cells, is_stream: bool) -> Self | None:
        if cells.numbers is not None:
            is_empty = bool(np.isnan(cells.counted(cells.numbers)).all())
        elif cells.times is not None:
            is_empty = bool(np.isnat(cells.counted(cells.times[0])).all())
        else:
            is_empty = not cells.written
        # A stream's later batches may fill the column.
        return cls((cells.position,)) if is_empty and not is_stream else None

    def read(self, cells: Cells) -> tuple[list[Array], list[Distinct]]:
        return [], []

    def restore(self, numbers: list[Array], codes: list[Array]) -> Array:
        return np.array([np.nan], np.float32)

    def to_input(self, cells: Cells) -> Array:
        return np.full(len(cells), np.nan)

    def to_graph(self, builder: Builder, *inputs: Tensor) -> GraphFields:
        return [], []
