"""What every kind of column can do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..cells import Cells, Distinct
from ..containers import Array
from ..levels import Levels
from ..records import Record, Saved

#: The module that builds an ONNX graph, and the tensors that it makes. They are handed
#: in by ``export``, which lies above this package.
type Builder = Any
type Tensor = Any
#: The tensors of a column's number fields, and those of its codes.
type GraphFields = tuple[list[Tensor], list[Tensor]]

#: The types that a graph's input can have.
DOUBLE = np.dtype(np.float64)
TEXT = np.dtype(object)

UNSEEN = (
    "Nearly all values in the columns {} were not seen during fit, so they have no "
    "effect. Check that they are spelled as in fit."
)
#: Text with at most this many distinct values is fine as a categorical column.
FEW_VALUES = 20
#: Fewer rows than this may all hold new values by chance.
_MANY_ROWS = 30
_SAMPLE_SIZE = 200
_KIND_OF_TAG: dict[str, type[Column]] = {}


class Encoded(NamedTuple):
    """A column's fields, each with an entry for every row."""

    numbers: list[Array]
    codes: list[Array]


@dataclass(frozen=True, eq=False)
class Column(Record):
    """Turns a column of X into number fields and category fields, and back.

    The defaults describe a column that gives one number. Any field that a kind adds is
    saved with it.
    """

    #: The kind's name in saved models.
    tag: ClassVar[str]
    #: The suffixes of the category fields that have a value only in place of a number.
    optional_suffixes: ClassVar[tuple[str, ...]] = ()
    n_positions: ClassVar[int] = 1

    #: Where in X the cells are.
    positions: tuple[int, ...]
    #: One for each category field.
    levels: tuple[Levels, ...] = ()

    def __init_subclass__(cls) -> None:
        _KIND_OF_TAG[cls.tag] = cls

    @classmethod
    def learn(cls, cells: Cells, is_stream: bool) -> Self | None:
        """Return the column that reads these cells, or None to decline them."""
        return None

    @property
    def kind(self) -> str:
        """How the column is read, in users' words."""
        return self.tag

    @property
    def is_whole(self) -> bool:
        """Whether this stands for one column of X, and doesn't join several."""
        return self.n_positions == 1

    @property
    def number_suffixes(self) -> Sequence[str]:
        """What each number field adds to the column's name."""
        return [""]

    @property
    def category_suffixes(self) -> Sequence[str]:
        """What each category field adds to the column's name."""
        return []

    def read(self, cells: Cells) -> tuple[list[Array], list[Distinct]]:
        """Return the values of the number fields, and those of the category fields."""
        raise NotImplementedError

    def encode(self, *cells: Cells) -> Encoded:
        """Return the fields, given the cells at each of the ``positions``."""
        numbers, categories = self.read(*cells)
        pairs = zip(self.levels, categories, strict=True)
        return Encoded(numbers, [levels.codes(values) for levels, values in pairs])

    def grown(self, *cells: Cells, is_stream: bool) -> Self:
        """Return the column after it has seen more rows."""
        if not self.levels:
            return self
        pairs = zip(self.levels, self.read(*cells)[1], strict=True)
        levels = tuple(known.grown(values, is_stream) for known, values in pairs)
        return replace(self, levels=levels)

    def doubt(self, cells: Cells, encoded: Encoded) -> str | None:
        """Return a warning, with ``{}`` for names, if new cells are unlike fit's."""
        return None

    def restore(self, numbers: list[Array], codes: list[Array]) -> Array:
        """Return the cells that have these fields, or one cell for all the rows."""
        return numbers[0]

    def shown(self, field: int, values: Array) -> Array:
        """Return values of one of the number fields as users know them."""
        return values

    @property
    def input_dtype(self) -> np.dtype[Any]:
        """The type of the column's input to a graph: ``DOUBLE`` or ``TEXT``."""
        return DOUBLE

    def to_input(self, cells: Cells) -> Array:
        """Return cells as the graph's input."""
        return self.read(cells)[0][0]

    def to_graph(self, builder: Builder, *inputs: Tensor) -> GraphFields:
        """Return what ``encode`` does as a graph, given a vector for each position."""
        return list(inputs), []

    def to_saved(self) -> Saved:
        return {"kind": self.tag} | super().to_saved()

    @classmethod
    def from_saved(cls, saved: Saved) -> Any:
        """Return a column of the kind that was saved."""
        if saved["kind"] not in _KIND_OF_TAG:
            raise ValueError(f"The saved kind of column {saved['kind']!r} is damaged.")
        return super(Column, _KIND_OF_TAG[saved["kind"]]).from_saved(saved)

    def is_sound(self) -> bool:
        is_placed = len(self.positions) == self.n_positions
        return is_placed and len(self.levels) == len(self.category_suffixes)


def is_nearly_all(mask: Array) -> bool:
    """Say whether a mask is true in nearly all of many rows."""
    return len(mask) >= _MANY_ROWS and bool(mask.mean() > 0.9)


def has_few_values(cells: Cells) -> bool:
    """Say whether a column repeats so few values that they can be categories."""
    return len(cells.written) <= min(FEW_VALUES, cells.distinct.counts.sum() / 2)


def are_few(n_odd: int, n_values: int) -> bool:
    """Say whether some odd values are exceptions among a column's distinct values."""
    return n_odd <= max(3, n_values / 10) and 2 * n_odd <= n_values


def mostly(fits: Callable[[Any], Any], values: list[Any]) -> bool:
    """Say whether most of a sample fits, which spares most text from being parsed."""
    sample = values[:: len(values) // _SAMPLE_SIZE + 1]
    return 2 * sum(bool(fits(value)) for value in sample) >= max(len(sample), 1)


def read_each[Result](
    distinct: Distinct, read: Callable[[Any], Result], gap: Result
) -> list[Result]:
    """Read each distinct value. One that no training row holds can't raise."""
    results = []
    for value, count in zip(distinct.values, distinct.counts.tolist(), strict=True):
        try:
            results.append(read(value))
        except TypeError, ValueError:
            if count:
                raise
            results.append(gap)
    return results
