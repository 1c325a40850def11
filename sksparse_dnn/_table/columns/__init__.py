"""The kinds of column. Each has a file that holds all that is particular to it."""

from ..cells import Cells
from .amount import Amount
from .base import Column
from .category import Category
from .crossed import Crossed
from .date import Date
from .ignored import Ignored
from .number import Number

#: A column is read by the first of these that accepts it.
KINDS: list[type[Column]] = [Ignored, Number, Date, Amount, Category, Crossed]


def learn_column(cells: Cells, is_named: bool, is_stream: bool) -> Column | None:
    """Return the column that suits some cells, or None for plain numbers.

    A column that ``is_named`` in ``categorical_features`` is not guessed at.
    """
    kinds = [Category] if is_named or cells.is_categorical else KINDS
    column = next(filter(None, (kind.learn(cells, is_stream) for kind in kinds)))
    return None if type(column) is Number else column
