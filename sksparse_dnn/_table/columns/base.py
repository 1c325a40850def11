"""Readers of numbers, categories and numbers held as text."""

from copy import replace
from dataclasses import dataclass
from datetime import date, time, timedelta
from typing import Any, ClassVar, Self

import numpy as np

from ..cells import Cells, Distinct
from ..containers import Array
from ..levels import MISSING, OTHER, Levels
from .amount import parse_number

#: What a reader makes of its column: numbers, and the codes of its categories.
type Read = tuple[list[Array], list[Array]]
#: Fewer rows than this may all hold new values by chance.
_MANY_ROWS = 30


@dataclass(frozen=True, eq=False)
class Reader:
    """Turns one column into number fields and category fields, and back."""

    #: The reader's name in saved models.
    tag: ClassVar[str]
    #: The attributes to save besides the levels, with the types that they may have.
    settings: ClassVar[dict[str, Any]] = {}

    #: One for each category field.
    levels: tuple[Levels, ...] = ()

    @property
    def kind(self) -> str:
        """How the column is read, in users' words."""
        return self.tag

    @property
    def number_suffixes(self) -> list[str]:
        """What each number field adds to the column's name."""
        return [""]

    @property
    def category_suffixes(self) -> list[str]:
        """What each category field adds to the column's name."""
        return []

    def read(self, column: Cells) -> tuple[list[Array], list[Distinct]]:
        """Return the values of the number fields, and those of the category fields."""
        raise NotImplementedError

    def restore(self, numbers: list[Array], codes: list[Array]) -> Array:
        """Return the column that has these fields."""
        return numbers[0]

    def is_mostly_unseen(self, column: Cells, fields: Read) -> bool:
        """Say whether nearly all rows hold values that fit would not have expected."""
        return False

    def to_saved(self) -> dict[str, Any]:
        """Return the reader as plain data."""
        settings = {name: getattr(self, name) for name in self.settings}
        levels = [levels.to_saved() for levels in self.levels]
        return {"reader": self.tag, "levels": levels, **settings}

    @classmethod
    def from_saved(cls, saved: dict[str, Any]) -> Self:
        """Return the reader that ``to_saved`` described."""
        levels = tuple(map(Levels.from_saved, saved["levels"]))
        reader = cls(levels, **{name: saved[name] for name in cls.settings})
        is_typed = all(isinstance(saved[k], kind) for k, kind in cls.settings.items())
        if not is_typed or len(levels) != len(reader.category_suffixes):
            raise ValueError(f"The saved reader of a {cls.tag} column is damaged.")
        return reader


@dataclass(frozen=True, eq=False)
class NumberReader(Reader):
    """Reads a column that must hold numbers, whatever its dtype."""

    tag = "number"

    def read(self, column: Cells) -> tuple[list[Array], list[Distinct]]:
        numbers, markers = _split_markers(column)
        # Python's own spellings, such as "nan" and "inf", are numbers here.
        spelled = []
        for marker, n in zip(markers.values, markers.counts, strict=True):
            try:
                spelled.append(float(marker))
            except ValueError:
                # Text such as " " or "?" can only mean a missing value.
                if n and any(map(str.isalnum, marker)):
                    raise ValueError(
                        f"is not numeric: it holds {marker!r}. If it is categorical, "
                        "name it in categorical_features, with preprocessing='auto'."
                    ) from None
                spelled.append(np.nan)
        if spelled:
            numbers = np.fmax(numbers, markers.spread(spelled, np.nan))
        return [numbers], []


@dataclass(frozen=True, eq=False)
class CategoryReader(Reader):
    """Reads a column as one category field."""

    tag = "category"
    settings: ClassVar = {"is_text": bool}

    #: Whether the column held only text, so that the level 2 is restored as "2".
    is_text: bool = False

    @classmethod
    def learn(cls, column: Cells) -> Self:
        """Return the reader of a column."""
        is_text = all(isinstance(value, str) for value in column.distinct.seen())
        return cls((Levels.learn(column.distinct),), is_text)

    @property
    def kind(self) -> str:
        return self.tag if self.levels[0].values else "ignored"

    @property
    def number_suffixes(self) -> list[str]:
        return []

    @property
    def category_suffixes(self) -> list[str]:
        return [""]

    def read(self, column: Cells) -> tuple[list[Array], list[Distinct]]:
        return [], [column.distinct]

    def restore(self, numbers: list[Array], codes: list[Array]) -> Array:
        levels = self.levels[0]
        if self.is_text:
            levels = replace(levels, values=list(map(str, levels.values)))
        return levels.decode(codes[0])

    def is_mostly_unseen(self, column: Cells, fields: Read) -> bool:
        levels = self.levels[0]
        _, (codes,) = fields
        if not _is_nearly_all(codes[codes != MISSING] == OTHER):
            return False
        return bool(levels.values) and not levels.is_identifier


@dataclass(frozen=True, eq=False)
class NumberTextReader(Reader):
    """Reads numbers held as text. Markers such as "n/a" form a category field."""

    tag = "number as text"

    @classmethod
    def learn(cls, column: Cells) -> Self:
        """Return the reader of a column."""
        _, markers = _split_markers(column)
        if not markers.counts.any():
            return cls()
        # Doubled counts keep rare markers from being dropped as identifiers.
        doubled = Levels.learn(markers._replace(counts=2 * markers.counts))
        counts = doubled.counts // 2
        return cls((Levels(doubled.values, counts, int(counts.sum())),))

    @property
    def category_suffixes(self) -> list[str]:
        return [" (marker)"] * bool(self.levels)

    def read(self, column: Cells) -> tuple[list[Array], list[Distinct]]:
        numbers, markers = _split_markers(column)
        return [numbers], [markers] * bool(self.levels)

    def restore(self, numbers: list[Array], codes: list[Array]) -> Array:
        if not self.levels:
            return numbers[0]
        return np.where(codes[0] >= 0, self.levels[0].decode(codes[0]), numbers[0])

    def is_mostly_unseen(self, column: Cells, fields: Read) -> bool:
        (numbers,), codes = fields
        if codes:
            return _is_nearly_all(codes[0] == OTHER)
        if column.numbers is not None:
            return False
        return _is_nearly_all(np.isnan(numbers) & (column.distinct.positions >= 0))


def _is_nearly_all(mask: Array) -> bool:
    """Say whether a mask is true in nearly all of many rows."""
    return len(mask) >= _MANY_ROWS and bool(mask.mean() > 0.9)


def _split_markers(column: Cells) -> tuple[Array, Distinct]:
    """Return a column's numbers, and the text in the cells that hold none."""
    if column.numbers is not None:
        gaps = np.full(len(column.numbers), -1)
        return column.numbers, Distinct([], gaps, np.zeros(0, np.intp))
    distinct = column.distinct
    numbers, markers = [], []
    for value, n in zip(distinct.values, distinct.counts.tolist(), strict=True):
        try:
            number = _number(value)
        except TypeError, ValueError:
            if n:
                raise
            number = np.nan
        numbers.append(np.nan if number is None else number)
        markers.append(value if number is None else None)
    return (
        distinct.spread(numbers, np.nan),
        Distinct.of(markers, distinct.positions, column.rows),
    )


def _number(value: Any) -> float | None:
    if isinstance(value, str):
        return parse_number(value)
    if isinstance(value, date | time | timedelta | np.datetime64 | np.timedelta64):
        raise TypeError("holds dates or times, where numbers are needed.")
    try:
        return float(value)
    except (TypeError, ValueError) as error:
        raise TypeError(f"is not numeric: {error}.") from error
