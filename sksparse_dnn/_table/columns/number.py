"""A column that had a numeric type in fit, whatever type it has later."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..cells import Cells, Distinct
from ..containers import Array, is_number_type
from .base import Column, read_each
from .numerals import Notation, as_float, split_amount


@dataclass(frozen=True, eq=False)
class Number(Column):
    """Gives its number. Words are an error, and punctuation is a gap."""

    tag = "number"

    @classmethod
    def learn(cls, cells: Cells, is_stream: bool) -> Self | None:
        if cells.numbers is None:
            if cells.times is not None:
                return None
            types = set(map(type, cells.distinct.seen()))
            if not types or not all(map(is_number_type, types)):
                return None
        return cls((cells.position,))

    def read(self, cells: Cells) -> tuple[list[Array], list[Distinct]]:
        if cells.numbers is not None:
            return [cells.numbers], []
        numbers = read_each(cells.distinct, _number, np.nan)
        return [cells.distinct.spread(numbers, np.nan)], []


def _number(value: Any) -> float:
    if not isinstance(value, str):
        return as_float(value)
    amount = split_amount(value)
    if amount is not None and not amount.has_word:
        return Notation().read(amount)
    try:
        # Python's own spellings, such as "nan" and "inf", are numbers here.
        return float(value)
    except ValueError:
        if not any(map(str.isalnum, value)):
            return np.nan
    raise ValueError(
        f"is not numeric: it holds {value[:100]!r}. If it is categorical, name it in "
        "categorical_features, with preprocessing='auto'."
    )
