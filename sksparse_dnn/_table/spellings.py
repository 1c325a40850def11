"""The forms that one value takes in different files and libraries."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any
from unicodedata import normalize

import numpy as np

#: Longer text is no number and no date, and could make a pattern search for long.
MAX_LENGTH = 100
FLAGS = {"true": 1, "false": 0}

_FROM_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~"))}
_SHORTEST_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,30})(\.[0-9]+)?")
_ANY_NUMBER = re.compile(r"[-+]?(?:[0-9]+(\.[0-9]*)?|(\.[0-9]+))")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_DURATION = re.compile(
    r"(?=.)(?:(-?\d+) days?(?:$|,? \+?))?(?:(\d+):([0-5]\d)(?::([0-5]\d\.?\d*))?)?"
)


def plain_value(value: Any) -> Any:
    """Return the str, int or float that stands for a value: 2 for 2.0 and "2"."""
    if isinstance(value, str):
        match = _SHORTEST_NUMBER.fullmatch(value)
        number = match and (float if match[1] else int)(value)
        # Text such as "1.10" stays text, so that it can differ from "1.1".
        if not match or repr(number) != value:
            return str(value)
        value = number
    elif isinstance(value, np.datetime64 | np.timedelta64):
        value = as_python_time(value)
    elif isinstance(value, np.number | np.bool_):
        value = value.item()
    elif isinstance(value, Decimal):
        value = int(value) if value == value.to_integral() else float(value)
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 2**63 else value
    return value if type(value) in (int, bool) else str(value)


def loose_value(plain: Any) -> Any:
    """Return what all the spellings of a plain value share. A blank gives ""."""
    if not isinstance(plain, str):
        return plain
    text = normalize("NFKC", plain).strip()
    if len(text) <= MAX_LENGTH and not text[:1].isalpha():
        if match := _ANY_NUMBER.fullmatch(text):
            return float(text) if match.lastindex else int(text)
        if _ISO_DAY.match(text):
            with suppress(ValueError):
                return datetime.fromisoformat(text)
        if (duration := parse_duration(text)) is not None:
            return duration
    text = text.casefold()
    return FLAGS.get(text, text)


def parse_duration(text: str) -> timedelta | None:
    """Return the duration in text such as "26:30" or "1 days 02:30:00"."""
    if match := _DURATION.fullmatch(text):
        days, hours, minutes, seconds = (float(part or 0) for part in match.groups())
        with suppress(OverflowError):
            return timedelta(days, 3600 * hours + 60 * minutes + seconds)
    return None


def as_python_time(value: Any) -> Any:
    """Convert NumPy's dates or durations, whose nanoseconds would become integers."""
    return value.astype(f"{value.dtype.kind}8[us]").tolist()


def tidy(text: str) -> str:
    """Return text to parse, with plain digits and spaces, or "" if it is too long."""
    text = " ".join(text.split())
    return text.translate(_FROM_FULL_WIDTH) if len(text) <= MAX_LENGTH else ""


def is_blank(value: Any) -> bool:
    """Say whether a value is text that holds nothing but spaces."""
    return isinstance(value, str) and not value.strip()
