"""Choosing the reader of a column whose dtype isn't numeric."""

import re
from typing import Any

import numpy as np

from ..cells import Cells
from ..containers import is_number_type
from .amount import decimal_comma_error, has_unsure_comma, parse_number
from .base import CategoryReader, NumberTextReader, Reader
from .date import TimeReader
from .moments import ORDERS, as_moment

#: Text with at most this many distinct values is fine as a categorical column.
_FEW_VALUES = 20
_SAMPLE_SIZE = 200
_LEADING_ZERO = re.compile(r"0\d+(?:\.\d+)?")
_LETTER_CODE = re.compile(r"[A-Za-z]+-?\d[\w.]*")


def choose_reader(column: Cells, is_stream: bool) -> Reader | None:
    """Return the reader that suits a column's values, or None for plain numbers."""
    if column.is_categorical:
        return CategoryReader.learn(column)
    if column.times is not None:
        return TimeReader.learn(column, is_stream)
    if column.numbers is not None and (
        is_stream or not np.isnan(column.counted(column.numbers)).all()
    ):
        return None
    values = column.distinct.seen()
    if not values:
        # The column is empty. Later rows may hold any type, as only categories allow.
        return CategoryReader.learn(column)
    types = set(map(type, values))
    if all(map(is_number_type, types)):
        return None
    n_rows = int(column.distinct.counts.sum())
    has_few_values = len(values) <= min(_FEW_VALUES, n_rows / 2)
    # A sample spares most text from being parsed in full.
    sample = values[:: len(values) // _SAMPLE_SIZE + 1]
    if 2 * sum(map(_is_number, sample)) > len(sample):
        if not has_few_values and _are_quantities(values, n_rows):
            _refuse_unsure_commas(values)
            return NumberTextReader.learn(column)
    elif _are_moments(sample) and _are_moments(values):
        try:
            return TimeReader.learn(column, is_stream)
        except ValueError:
            if not has_few_values:
                raise
    return CategoryReader.learn(column)


def _is_number(value: Any) -> bool:
    if not isinstance(value, str):
        return is_number_type(type(value))
    try:
        return parse_number(value) is not None
    except ValueError:
        return True


def _are_few(n_markers: int, n_values: int) -> bool:
    return n_markers <= max(3, n_values / 10) and 2 * n_markers <= n_values


def _are_moments(values: list[Any]) -> bool:
    month_first, day_first = ORDERS
    n_markers = sum(
        as_moment(value, month_first) is None and as_moment(value, day_first) is None
        for value in values
    )
    return _are_few(n_markers, len(values))


def _are_quantities(values: list[Any], n_rows: int) -> bool:
    """Say whether values that are mostly numbers measure something, or are codes."""
    texts = [value for value in values if isinstance(value, str)]
    markers = [text for text in texts if not _is_number(text)]
    if not _are_few(len(markers), len(values)) or any(
        map(_LEADING_ZERO.fullmatch, texts)
    ):
        return False
    n_codes = sum(_LETTER_CODE.fullmatch(marker) is not None for marker in markers)
    if 4 * len(values) > n_rows:
        return n_codes < 2
    return n_codes == 0 and not all(str(value).isdigit() for value in values)


def _refuse_unsure_commas(values: list[Any]) -> None:
    """Refuse "1,200" unless another value shows that commas separate thousands."""
    texts = [value for value in values if isinstance(value, str)]
    unsure = [text for text in texts if "," in text and has_unsure_comma(text)]
    if not unsure:
        return
    # If these were decimal commas, every number would have one.
    numbers = [text for text in texts if _is_number(text)]
    is_money = any(re.search("[$£¥₹₩]", text) for text in unsure)
    if len(unsure) == len(numbers) and not is_money:
        raise decimal_comma_error(min(unsure))
