"""Dates, times of day and durations as people and programs write them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import lru_cache
from typing import Any

import numpy as np

from ..spellings import as_python_time, parse_duration, plain_value, tidy

type Moment = datetime | time | timedelta

#: The ``strptime`` fields of a day, by its shape: Y for four digits, n for one or two,
#: and b for the name of a month.
_LAYOUTS = {
    "Ynn": "Ymd",
    "nbY": "dbY",
    "bnY": "bdY",
    "Ybn": "Ybd",
    "bnn": "bdy",
    "nbn": "dby",
    "Yn": "Ym",
    "nY": "mY",
    "bY": "bY",
    "Yb": "Yb",
}
#: The shapes that can be read in several orders, of which a column has one.
ORDERS = {
    "month first": {"nnY": "mdY", "nnn": "mdy"},
    "day first": {"nnY": "dmY", "nnn": "dmy"},
    "year first": {"nnn": "ymd", "nbn": "ybd"},
}
#: London's clocks say this in winter, and a name that we don't look up in summer.
GMT = timezone(timedelta(0), "GMT")

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_MONTHS = {
    spelling: str(number)
    for number, name in enumerate(_MONTH_NAMES, 1)
    for spelling in (name, name[:3], name[:4])
} | {f"q{quarter + 1}": str(3 * quarter + 1) for quarter in range(4)}
_TOKEN = re.compile(r"[Qq][1-4](?!\d)|\d+|[^\W\d_]+|[^-/.,:_'’ ]")
_FILLER = re.compile(
    r"(?i:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|of|at|t|[年月日년월일])"
)
_CLOCK = re.compile(
    r"(?<!\d)(?P<hour>\d\d?)(?=[:h]\d| ?[AaPp]\.?[Mm])"
    r"(?:[:h](?P<rest>\d\d(?::\d\d?(?:[.,]\d+)?)?))?(?![:\d])"
    r"(?: ?(?P<half>[AaPp])\.?[Mm]\.?)?"
)
#: A clock written with points or dashes is known by the whole day before it.
_ODD_CLOCK = re.compile(
    r"^((?:[^\W_]+[-/. ]){2}\d+)[-_ T](\d\d?)[-.](\d\d)(?:[-.](\d\d))?"
)
#: Cameras write the day with colons too.
_COLON_DAY = re.compile(r"^(\d{4}):(\d\d):(?=\d\d )")
_OFFSET = re.compile(
    r"(?<!\w)(?:(?:UTC|GMT)?([-+])(\d\d?)((?::?\d\d){0,2})|Z|UTC|GMT)(?!\w)"
)
_ZONE_NAME = re.compile(r"[(\[][A-Za-z].*[)\]]$|\b[A-Z]{2,5}\b|\b[A-Za-z]+/[A-Za-z]\S+")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
#: The only numbers that are dates: 20160919 and its time, 19092016, and 09.2016.
_YEAR_LAST = re.compile(r"(\d\d)(\d\d|\.)((?:19|20)\d\d)")
_YEAR_FIRST = re.compile(r"((?:19|20)\d{6})(\d{4}|\d{6})?")


def as_moment(value: Any, order: str | None) -> Moment | None:
    """Return a value as a datetime, a time or a timedelta, or None if it is none.

    Without an ``order``, text must allow only one reading.
    """
    if isinstance(value, datetime | time | timedelta):
        return value
    if isinstance(value, date):
        return datetime.combine(value, time())
    if isinstance(value, np.datetime64 | np.timedelta64):
        return as_python_time(value)
    if hasattr(value, "to_timestamp"):
        return value.to_timestamp()
    parts = _split(value if isinstance(value, str) else str(plain_value(value)))
    if not isinstance(parts, tuple):
        return parts
    day = _parse_day(parts[0], order)
    return None if day is None else datetime.combine(day, parts[1])


def is_moment(value: Any) -> bool:
    """Say whether a value is a moment in some order of day, month and year."""
    if isinstance(value, str) and not re.search(r"\d", value):
        return False
    return any(as_moment(value, order) is not None for order in ORDERS)


def learn_order(values: list[Any]) -> str | None:
    """Return the order of day, month and year that reads most values, if one does."""
    parts = (_split(value) for value in values if isinstance(value, str))
    days = {each[0] for each in parts if isinstance(each, tuple)}
    month_first, day_first, year_first = (
        [day for text in days if (day := _parse_day(text, order))] for order in ORDERS
    )
    n_read = max(len(month_first), len(day_first))
    # 16/09/19 reads both ways. Its day is the end that runs through a whole month.
    n_last = len({day.day for day in year_first})
    has_day_last = n_last >= 28 and n_last > len({day.day for day in day_first})
    if len(year_first) > n_read or (len(year_first) == n_read and has_day_last):
        return "year first"
    if len(month_first) == len(day_first):
        return None
    return "month first" if len(month_first) == n_read else "day first"


def _split(text: str) -> Moment | tuple[str, time] | None:
    """Return the moment in some text, or else the text of its day, and its clock."""
    text = tidy(text)
    if _NUMBER.fullmatch(text):
        match = _YEAR_LAST.fullmatch(text)
        if match:
            return " ".join(match.groups()), time()
        match = _YEAR_FIRST.fullmatch(text)
        if match is None:
            return None
        text = "T".join(filter(None, match.groups()))
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    duration = parse_duration(text)
    if duration is not None and "day" in text:
        return duration
    if ":" in text:
        text = _COLON_DAY.sub(r"\1-\2-", text)
    else:
        text = _ODD_CLOCK.sub(lambda m: f"{m[1]} {m[2]}:{m[3]}:{m[4] or '00'}", text)
    match = _CLOCK.search(text)
    if match is None:
        return (text, time()) if duration is None else duration
    rest = text[match.end() :]
    try:
        clock = _parse_clock(match, _OFFSET.search(rest))
    except ValueError:
        return duration
    # A name such as EST stands for several offsets, so the clock is read as it is.
    rest = _ZONE_NAME.sub(_keep_month, _OFFSET.sub("", rest))
    day = f"{text[: match.start()]} {rest}".strip()
    return (day, clock) if day else clock


def _keep_month(word: re.Match[str]) -> str:
    return word[0] if word[0].lower() in _MONTHS else ""


def _parse_clock(clock: re.Match[str], offset: re.Match[str] | None) -> time:
    hour = int(clock["hour"])
    if clock["half"]:
        if not 1 <= hour <= 12:
            raise ValueError
        hour = hour % 12 + 12 * (clock["half"] in "Pp")
    text = f"{hour:02}:" + re.sub(r":(\d)\b", r":0\1", clock["rest"] or "00")
    if offset is None:
        return time.fromisoformat(text)
    if offset[1]:
        return time.fromisoformat(f"{text}{offset[1]}{offset[2]:0>2}{offset[3]}")
    return time.fromisoformat(text).replace(tzinfo=GMT if offset[0] == "GMT" else UTC)


@lru_cache(2**16)
def _parse_day(text: str, order: str | None) -> datetime | None:
    if re.fullmatch(r"\d{8}T?", text):
        text = f"{text[:4]} {text[4:6]} {text[6:8]}"
    tokens = [t.lower() for t in _TOKEN.findall(text) if not _FILLER.fullmatch(t)]
    shape = "".join(map(_shape, tokens))
    if shape == "bn" and " " not in text:
        # Spreadsheets write September 2016 as Sep-16, and "Sep 16" is a day.
        layouts = {"by"}
    elif order is None and shape not in _LAYOUTS:
        layouts = {ORDERS[o].get(shape, "") for o in ("month first", "day first")}
    else:
        layouts = {(_LAYOUTS | ORDERS.get(order or "", {})).get(shape, "")}
    # The months are numbered here, since strptime's names depend on the locale.
    numbers = " ".join(_MONTHS.get(token, token) for token in tokens)
    readings = set()
    for layout in layouts - {""}:
        with suppress(ValueError):
            fields = " ".join(f"%{field}" for field in layout.replace("b", "m"))
            readings.add(datetime.strptime(numbers, fields))
    return readings.pop() if len(readings) == 1 else None


def _shape(token: str) -> str:
    if token.isdigit():
        return {1: "n", 2: "n", 4: "Y"}.get(len(token), "?")
    return "b" if token in _MONTHS else "?"
