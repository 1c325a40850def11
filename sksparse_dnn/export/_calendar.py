"""Time zones and the Gregorian calendar as graphs. NaN passes through them."""

from functools import cache

import numpy as np

from .._core.arrays import Array
from .._data.columns import moments
from .._data.columns.moments import DAY, Zone
from ._tensors import DOUBLE, Tensor, as_tensor, search_sorted, where

#: Dates and weekdays repeat after 400 years, which have this many days.
_CYCLE_DAYS = 146_097
#: No zone's offset changed before 1800, and from 2100 on each follows a fixed rule.
_FIRST_CHANGE, _FIXED_RULES = np.array(["1800", "2100"], "M8[s]").astype(float)
#: The shortest time for which any zone has kept an offset.
_SHORTEST_PERIOD = 3 * DAY


def wall_clock(seconds: Tensor, zone: Zone) -> Tensor:
    """Return the seconds since 1970 that a zone's clocks show at moments in UTC."""
    if not isinstance(zone, str):
        return seconds + zone if zone else seconds
    changes, offsets = _changes(zone)
    repeated = (seconds - _FIXED_RULES) % (_CYCLE_DAYS * DAY) + _FIXED_RULES
    moment = where(seconds > _FIXED_RULES, repeated, seconds)
    return seconds + as_tensor(offsets, DOUBLE).take(search_sorted(changes, moment))


@cache
def _changes(zone: str) -> tuple[Array, Array]:
    """Return when a zone's offset changes, and the offsets before and after."""

    def offset(seconds: Array) -> Array:
        return moments.wall_clock(seconds, zone) - seconds

    end = _FIXED_RULES + _CYCLE_DAYS * DAY + _SHORTEST_PERIOD
    grid = np.arange(_FIRST_CHANGE, end, _SHORTEST_PERIOD)
    offsets = offset(grid)
    at = np.flatnonzero(np.diff(offsets))
    before, after = grid[at], grid[at + 1]
    while (after - before > 1).any():
        middle = (before + after) // 2
        is_old = offset(middle) == offsets[at]
        before, after = np.where(is_old, [middle, after], [before, middle])
    return after, np.append(offsets[0], offsets[at + 1])


def days_into_month_and_year(days: Tensor) -> tuple[Tensor, Tensor]:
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
    january = days_before(where(month < 10, year - 1, year)) + 306
    return into_month, day - january
