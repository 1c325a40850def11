"""A column of labels."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..cells import Cells, Distinct
from ..containers import Array
from ..levels import MISSING, OTHER, Levels, as_single
from ..spellings import plain_value
from .base import (
    DOUBLE,
    TEXT,
    UNSEEN,
    Builder,
    Column,
    Encoded,
    GraphFields,
    Tensor,
    is_nearly_all,
)

#: ONNX has no missing string, so the empty one stands for it.
MISSING_TEXT = ""


@dataclass(frozen=True, eq=False)
class Category(Column):
    """Gives one category field. It accepts any cells."""

    tag = "category"
    number_suffixes = ()
    category_suffixes = ("",)

    #: Whether the column held only text, so that the level 2 is restored as "2".
    is_text: bool = False

    @classmethod
    def learn(cls, cells: Cells, is_stream: bool) -> Self:
        is_text = all(isinstance(value, str) for value in cells.written)
        levels = Levels.learn(cells.distinct, is_stream)
        return cls((cells.position,), (levels,), is_text)

    @property
    def kind(self) -> str:
        return self.tag if self.levels[0].values else "ignored"

    def read(self, cells: Cells) -> tuple[list[Array], list[Distinct]]:
        return [], [cells.distinct]

    def doubt(self, cells: Cells, encoded: Encoded) -> str | None:
        (levels,) = self.levels
        (codes,) = encoded.codes
        if not is_nearly_all(codes[codes != MISSING] == OTHER):
            return None
        is_expected = not levels.values or levels.is_identifier
        return None if is_expected or may_be_rare(levels, cells) else UNSEEN

    def restore(self, numbers: list[Array], codes: list[Array]) -> Array:
        (levels,) = self.levels
        if self.is_text:
            levels = replace(levels, values=list(map(str, levels.values)))
        return levels.decode(codes[0])

    @property
    def input_dtype(self) -> np.dtype[Any]:
        is_double = all(map(_is_double, self.levels[0].values))
        return DOUBLE if is_double and not self.is_text else TEXT

    def to_input(self, cells: Cells) -> Array:
        return labels_as_input(self.levels[0], cells.distinct, self.input_dtype)

    def to_graph(self, builder: Builder, *inputs: Tensor) -> GraphFields:
        return [], [codes_as_graph(builder, self.levels[0], *inputs)]


def may_be_rare(levels: Levels, cells: Cells) -> bool:
    """Say whether cells hold one value, which may be one that fit saw only once."""
    return levels.n_other > 0 and len(cells.written) == 1


def labels_as_input(levels: Levels, labels: Distinct, dtype: np.dtype[Any]) -> Array:
    """Return labels as a graph's input, each spelled as its level is."""
    spell: Any = _as_text if dtype == TEXT else _as_double
    gap = MISSING_TEXT if dtype == TEXT else np.nan
    spelled = []
    for value in labels.values:
        code = levels.code(value, labels.is_float32)
        level = value if code < 0 else levels.values[code]
        spelled.append(gap if code == MISSING else spell(level))
    return labels.spread(spelled, gap, dtype)


def codes_as_graph(builder: Builder, levels: Levels, labels: Tensor) -> Tensor:
    """Match labels to levels, which may have passed through float32 on either side."""
    spell: Any = _as_text if labels.dtype == TEXT else _as_double
    if len(set(map(spell, levels.values))) < len(levels.values):
        raise ValueError(
            "A column has categories that differ only in their type, such as 2 and "
            "'2', which an ONNX input can't tell apart. Give it one type, and refit."
        )
    rounded = [float(as_single(v)) for v in levels.values if isinstance(v, float)]
    table = {spell(value): levels.code(value) for value in [*rounded, *levels.values]}
    if labels.dtype == TEXT:
        blanks = {MISSING_TEXT: MISSING} | {spell(b): levels.code(b) for b in ("", " ")}
        return builder.look_up(labels, table | blanks, OTHER)
    if levels.is_single:
        is_whole = labels.equals(labels.apply("Floor"))
        labels = builder.where(is_whole, labels, labels.astype("f4").astype(DOUBLE))
    return builder.where(labels.isnan(), MISSING, builder.look_up(labels, table, OTHER))


def _is_double(value: Any) -> bool:
    return not isinstance(value, str) and float(value) == value


def _as_text(value: Any) -> str:
    value = plain_value(value)
    text = str(int(value) if isinstance(value, bool) else value)
    # As in a CSV file, quotes tell the empty string from a missing one.
    return text if text.strip('"') else f'"{text}"'


def _as_double(value: Any) -> float:
    """Return a label as a number. One that has none is a new label."""
    value = plain_value(value)
    return float(value) if _is_double(value) else np.inf
