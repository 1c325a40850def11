"""Time zones and the Gregorian calendar, on arrays and as graphs. NaN stays NaN."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np

from ..containers import Array
from .base import DOUBLE, Builder, Tensor

#: An IANA name, a fixed offset from UTC in seconds, or None for naive dates.
Zone = str | int | None

DAY = 86_400
EPOCH = datetime(1970, 1, 1)
UTC_EPOCH = EPOCH.replace(tzinfo=UTC)
#: Dates and weekdays repeat after 400 years, which have this many days.
_CYCLE_DAYS = 146_097
#: No zone's offset changed before 1800, and from 2100 on each follows a fixed rule.
_FIRST_CHANGE, _FIXED_RULES = np.array(["1800", "2100"], "M8[s]").astype(float)
#: The shortest time for which any zone has kept an offset.
_SHORTEST_PERIOD = 3 * DAY


def common_zone(zones: Iterable[tzinfo]) -> Zone:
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
    local = [(UTC_EPOCH + timedelta(0, s)).astimezone(info) for s in distinct.tolist()]
    offsets = np.array([moment.utcoffset() for moment in local], "m8[s]")
    return offsets.astype(np.float64)[positions]


def wall_clock_as_graph(builder: Builder, seconds: Tensor, zone: Zone) -> Tensor:
    """Return ``wall_clock`` as a graph."""
    if not isinstance(zone, str):
        return seconds + zone if zone else seconds
    changes, offsets = _changes(zone)
    repeated = (seconds - _FIXED_RULES) % (_CYCLE_DAYS * DAY) + _FIXED_RULES
    moment = builder.where(seconds > _FIXED_RULES, repeated, seconds)
    period = builder.search_sorted(changes, moment)
    return seconds + builder.as_tensor(offsets, DOUBLE).take(period)


@cache
def _changes(zone: str) -> tuple[Array, Array]:
    """Return when a zone's offset changes, and the offsets before and after."""

    def offset(seconds: Array) -> Array:
        return wall_clock(seconds, zone) - seconds

    end = _FIXED_RULES + _CYCLE_DAYS * DAY + _SHORTEST_PERIOD
    grid = np.arange(_FIRST_CHANGE, end, _SHORTEST_PERIOD)
    offsets = offset(grid)
    at = np.flatnonzero(np.diff(offsets))
    before = grid[at]
    after = grid[at + 1]
    while (after - before > 1).any():
        middle = (before + after) // 2
        is_old = offset(middle) == offsets[at]
        before, after = np.where(is_old, [middle, after], [before, middle])
    return after, np.append(offsets[0], offsets[at + 1])


def days_into_month_and_year(builder: Builder, days: Tensor) -> tuple[Tensor, Tensor]:
    """Turn days since 1970 into days since the first of the month, and of the year.

    The arithmetic starts each year in March, so that a leap day comes last.
    """

    def days_before(year: Tensor) -> Tensor:
        return year * 365 + year // 4 - year // 100 + year // 400

    day = (days - np.datetime64("2000-03-01").astype(float)) % _CYCLE_DAYS
    year = (day - day // 1460 + day // 36_524 - day // (_CYCLE_DAYS - 1)) // 365
    since_march = day - days_before(year)
    # From March on, every five months have 153 days.
    month = (since_march * 5 + 2) // 153
    into_month = since_march - (month * 153 + 2) // 5
    january = days_before(builder.where(month < 10, year - 1, year)) + 306
    return into_month, day - january
