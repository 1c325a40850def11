"""Dates, times of day and durations as seconds, from any type and from text."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from ..cells import Cells
from ..containers import Array

DAY = 86_400
#: The orders in which text such as "1/2/2020" may hold the day and the month.
ORDERS = {"month first": "%m %d", "day first": "%d %m"}
#: An IANA name, a fixed offset from UTC in seconds, or None for naive dates.
Zone = str | int | None

_EPOCH = datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=UTC)
_CLOCK_START = re.compile(r"(?:^|[ T,]+)(?=\d{1,2}:\d\d)")
_DAY_SHAPE = re.compile(
    r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
    r"(\d{1,4}|[A-Za-z]{3,9})[-/., ]+(?:(\d\d?|[A-Za-z]{3,9})[-/., ]+)?(\d{1,4})"
)
_DURATION = re.compile(r"(?:(-?\d+) days?,? \+?)?(\d+):([0-5]\d)(?::([0-5]\d\.?\d*))?")
_DAY_FORMATS = ["%Y %m %d", "%Y %m", "%m %Y"] + [
    layout.format(month)
    for layout in ("%d {} %Y", "{} %d %Y", "%Y {} %d", "%d {} %y", "{} %d %y", "{} %Y")
    for month in ("%b", "%B")
]
_CLOCK_FORMATS = [
    hour.format(seconds) + zone
    for zone, hour, seconds in product(
        ("", "%z"), ("%H:%M{}", "%I:%M{}%p"), ("", ":%S", ":%S.%f")
    )
]


class Moments(NamedTuple):
    """A column of dates, times of day or durations."""

    #: "date", "time" or "duration", or None if the column has only gaps.
    kind: str | None
    #: Since 1970 for dates, and then in UTC if there is a zone. NaN for gaps.
    seconds: Array
    zone: Zone


def read_moments(column: Cells, order: str | None) -> Moments:
    """Return a column as seconds. Text without digits, such as "?", is a gap."""
    if column.times is not None:
        values, zone = column.times
        is_date = values.dtype.kind == "M"
        if is_date:
            values = values.astype("M8[us]") - np.datetime64(0, "us")
        seconds = values / np.timedelta64(1, "s")
        if np.isnan(column.counted(seconds)).all():
            return Moments(None, seconds, None)
        kind = "date" if is_date else "duration"
        return Moments(kind, seconds, None if zone is None else _common_zone([zone]))
    distinct = column.distinct
    numbers, kinds, zones = [], set(), {}
    for value, n in zip(distinct.values, distinct.counts.tolist(), strict=True):
        moment = as_moment(value, order)
        if isinstance(moment, datetime):
            kind, zone = "date", moment.tzinfo
            numbers.append((moment - (_UTC_EPOCH if zone else _EPOCH)).total_seconds())
        elif isinstance(moment, time):
            kind, zone = "time", None
            numbers.append(_clock_seconds(moment))
        elif isinstance(moment, timedelta):
            kind, zone = "duration", None
            numbers.append(moment.total_seconds())
        else:
            if n and re.search("[1-9]", str(value)):
                raise _unreadable(value, order)
            numbers.append(np.nan)
            continue
        if n:
            kinds.add(kind)
            # Not every tzinfo can be hashed.
            zones[zone if type(zone) is timezone else id(zone)] = zone
    if "date" in kinds and len(kinds) > 1:
        raise ValueError("mixes dates with times of day or durations.")
    if None in zones.values() and len(zones) > 1:
        raise ValueError("mixes dates that have a time zone with dates that have none.")
    aware = [zone for zone in zones.values() if zone is not None]
    return Moments(
        min(kinds, default=None),
        distinct.spread(numbers, np.nan),
        _common_zone(aware) if aware else None,
    )


def learn_order(values: list[Any]) -> str | None:
    """Return the order of day and month that reads more values, if one does."""
    days = {_day_and_clock(v.strip())[0] for v in values if isinstance(v, str)}
    month, day = (
        sum(_parse_day(text, order) is not None for text in days) for order in ORDERS
    )
    return None if month == day else "month first" if month > day else "day first"


def as_moment(value: Any, order: str | None) -> Any:
    """Return a value as a datetime, a time or a timedelta, or None if it is none.

    Without an ``order``, text must allow only one reading.
    """
    if isinstance(value, str):
        return _parse(value.strip(), order)
    if isinstance(value, datetime | time | timedelta):
        return value
    if isinstance(value, date):
        return datetime.combine(value, time())
    if isinstance(value, np.datetime64 | np.timedelta64):
        return value.astype(f"{value.dtype.kind}8[us]").item()
    return value.to_timestamp() if hasattr(value, "to_timestamp") else None


def _day_and_clock(text: str) -> tuple[str, str]:
    day, *clock = _CLOCK_START.split(text, maxsplit=1)
    return day, "".join(clock)


def _parse(text: str, order: str | None) -> Any:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        pass
    day_text, clock_text = _day_and_clock(text)
    clock = _parse_clock(clock_text) if clock_text else time()
    if clock_text and not day_text and clock is not None:
        return clock
    if match := _DURATION.fullmatch(text):
        days, hours, minutes, seconds = (float(part or 0) for part in match.groups())
        with suppress(OverflowError):
            return timedelta(days, 3600 * hours + 60 * minutes + seconds)
    day = _parse_day(day_text, order)
    return None if day is None or clock is None else datetime.combine(day, clock)


@lru_cache(2**15)
def _parse_day(text: str, order: str | None) -> datetime | None:
    match = _DAY_SHAPE.fullmatch(text)
    if match is None:
        return None
    text = " ".join(filter(None, match.groups()))
    if not re.fullmatch(r"\d\d? \d\d? \d+", text):
        return _first_reading(text, _DAY_FORMATS)
    layouts = [ORDERS[order]] if order else ORDERS.values()
    readings = {_first_reading(text, [f"{s} %Y", f"{s} %y"]) for s in layouts} - {None}
    return readings.pop() if len(readings) == 1 else None


@lru_cache(2**17)
def _parse_clock(text: str) -> time | None:
    text = re.sub("UTC$|GMT$", "Z", "".join(text.split()))
    with suppress(ValueError):
        return time.fromisoformat(text)
    reading = _first_reading(text, _CLOCK_FORMATS)
    return None if reading is None else reading.timetz()


def _first_reading(text: str, formats: list[str]) -> datetime | None:
    for layout in formats:
        with suppress(ValueError):
            return datetime.strptime(text, layout)
    return None


def _clock_seconds(clock: time) -> float:
    whole = 3600 * clock.hour + 60 * clock.minute + clock.second
    return whole + clock.microsecond / 1e6


def _unreadable(value: Any, order: str | None) -> ValueError:
    if all(as_moment(value, other) is None for other in ORDERS):
        problem = "which is no date or time, among dates or times"
    elif order is None:
        problem = "in which the order of day and month is ambiguous"
    else:
        problem = f"but its dates have the {order}"
    return ValueError(
        f"holds {value!r}, {problem}. Convert it to dates, as pandas.to_datetime does "
        "with a format, or name it in categorical_features."
    )


def _common_zone(zones: Iterable[tzinfo]) -> Zone:
    """Return the one zone of some dates, or UTC if they have several."""
    names = set(map(_zone_name, zones))
    return names.pop() if len(names) == 1 else 0


def _zone_name(zone: tzinfo) -> Zone:
    offset = zone.utcoffset(None)
    if offset is not None:
        return int(offset.total_seconds())
    # zoneinfo, pytz and dateutil each keep the name in their own place.
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    return name or getattr(zone, "_filename", "").rpartition("zoneinfo/")[2] or 0


def as_tzinfo(zone: str | int) -> tzinfo:
    """Return the tzinfo of a zone."""
    return ZoneInfo(zone) if isinstance(zone, str) else timezone(timedelta(0, zone))


def wall_clock(seconds: Array, zone: Zone) -> Array:
    """Return the seconds since 1970 that a zone's clocks show at moments in UTC."""
    if not isinstance(zone, str):
        return seconds + (zone or 0)
    # Placeholders such as the year 9999 must stay within the range of a datetime.
    moments = np.nan_to_num(seconds).clip(-6e10, 2.5e11)
    midnights = moments // DAY * DAY
    offsets = _offsets(midnights, zone)
    changes = offsets != _offsets(midnights + DAY, zone)
    offsets[changes] = _offsets(np.floor(moments[changes]), zone)
    return seconds + offsets


def _offsets(seconds: Array, zone: str) -> Array:
    distinct, positions = np.unique(seconds, return_inverse=True)
    info = as_tzinfo(zone)
    local = [(_UTC_EPOCH + timedelta(0, s)).astimezone(info) for s in distinct.tolist()]
    offsets = np.array([moment.utcoffset() for moment in local], "m8[s]")
    return offsets.astype(np.float64)[positions]
