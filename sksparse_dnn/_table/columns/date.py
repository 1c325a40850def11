"""A column of dates, times of day or durations."""

import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from typing import Any, Self

import numpy as np

from ..cells import Cells, Distinct
from ..containers import Array
from ..levels import MISSING, OTHER, Levels
from .base import (
    UNSEEN,
    Builder,
    Column,
    Encoded,
    GraphFields,
    Tensor,
    are_few,
    has_few_values,
    is_nearly_all,
    mostly,
    read_each,
)
from .calendar import (
    DAY,
    EPOCH,
    UTC_EPOCH,
    Zone,
    as_tzinfo,
    common_zone,
    days_into_month_and_year,
    wall_clock,
    wall_clock_as_graph,
)
from .moments import GMT, ORDERS, Moment, as_moment, is_moment, learn_order

_NUMBER_FIELDS = ("trend", "time of day", "day of month", "year sine", "year cosine")
_CATEGORY_FIELDS = ("weekday", "day")
#: These start on Thursday, as 1970 did.
_WEEKDAYS = ["Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"]
_RADIANS_PER_DAY = 2 * np.pi / 365.25
#: Text that stands for no date: punctuation, zeros, or a gap that a library printed.
_NO_DATE = re.compile(r"[\W_0]*|(?i:nat|nan|none|null|<na>)")
_ADVICE = (
    "Convert it to dates, as pandas.to_datetime does with a format, or name it in "
    "categorical_features."
)
_OTHER_LAYOUT = (
    "The columns {} hold dates that are not written as in fit, and that count as "
    "missing. Check the order of day and month, and the time zone."
)


@dataclass(frozen=True, eq=False)
class Date(Column):
    """Gives seconds, and for dates also where they fall in the calendar."""

    tag = "time"

    #: "date", "time" or "duration".
    holds: str = "date"
    #: The names of the number fields and of the category fields that are kept.
    fields: list[str] = field(default_factory=list)
    zone: Zone = None
    #: The order of day, month and year in text, if fit saw text that shows one.
    order: str | None = None
    #: The seconds of every row in fit, if they were all the same.
    constant: float | None = None
    #: Whether the kind was guessed from text, so that text that doesn't fit is a gap.
    is_text: bool = False

    @classmethod
    def learn(cls, cells: Cells, is_stream: bool) -> Self | None:
        if cells.times is None:
            column = cls._guess(cells)
        else:
            values, info = cells.times
            holds = "date" if values.dtype.kind == "M" else "duration"
            zone = None if info is None else common_zone([info])
            column = cls((cells.position,), holds=holds, zone=zone)
        return column and column._with_fields(cells, is_stream)

    @classmethod
    def _guess(cls, cells: Cells) -> Self | None:
        values = cells.written
        if not mostly(is_moment, values):
            return None
        order = learn_order(values)
        moments = [as_moment(value, order) for value in values]
        unread = [v for v, m in zip(values, moments, strict=True) if m is None]
        reordered = [value for value in unread if is_moment(value)]
        if not are_few(len(unread) - len(reordered), len(values)):
            return None
        # Among few values, one such as "2012-13" shows that they are all labels.
        is_labels = has_few_values(cells)
        if is_labels and any(re.search("[1-9]", str(value)) for value in unread):
            return None
        try:
            if reordered:
                raise _unreadable(reordered[0], order)
            holds, zone = _describe_moments([m for m in moments if m is not None])
        except ValueError:
            if is_labels:
                return None
            raise
        is_text = any(isinstance(value, str) for value in values)
        position = (cells.position,)
        return cls(position, holds=holds, zone=zone, order=order, is_text=is_text)

    def _with_fields(self, cells: Cells, is_stream: bool) -> Self:
        """Keep the fields that vary. A stream keeps all, as they may vary later."""
        seconds = cells.counted(self._seconds(cells))
        numbers, categories = self._fields(seconds, None)
        kept = [
            name
            for name, values in numbers.items()
            if is_stream or _varies(values, with_gaps=name == "trend")
        ]
        levels = []
        for name, days in categories.items():
            learned = Levels.learn(days, is_stream)
            if is_stream or (len(set(days.seen())) > 1 and not learned.is_identifier):
                kept.append(name)
                levels.append(learned)
        is_constant = "trend" not in kept and not np.isnan(seconds[0])
        constant = float(seconds[0]) if is_constant else None
        return replace(self, levels=tuple(levels), fields=kept, constant=constant)

    def is_sound(self) -> bool:
        known = _NUMBER_FIELDS + _CATEGORY_FIELDS
        return (
            super().is_sound()
            and self.holds in ("date", "time", "duration")
            and self._kept(known if self.holds == "date" else known[:1]) == self.fields
            and self.order in (None, *ORDERS)
        )

    @property
    def kind(self) -> str:
        return self.holds if self.fields else "ignored"

    @property
    def number_suffixes(self) -> list[str]:
        names = self._kept(_NUMBER_FIELDS)
        return ["" if name == "trend" else f" ({name})" for name in names]

    @property
    def category_suffixes(self) -> list[str]:
        return [f" ({name})" for name in self._kept(_CATEGORY_FIELDS)]

    def _kept(self, names: tuple[str, ...]) -> list[str]:
        return [name for name in names if name in self.fields]

    def read(self, cells: Cells) -> tuple[list[Array], list[Distinct]]:
        if not self.fields:
            return [], []
        numbers, categories = self._fields(self._seconds(cells), cells.rows)
        return (
            [numbers[name] for name in self._kept(_NUMBER_FIELDS)],
            [categories[name] for name in self._kept(_CATEGORY_FIELDS)],
        )

    def _seconds(self, cells: Cells) -> Array:
        """Return seconds, which for dates are since 1970, and in UTC given a zone."""
        if cells.times is None:
            seconds = read_each(cells.distinct, self._cell_seconds, np.nan)
            return cells.distinct.spread(seconds, np.nan)
        values, zone = cells.times
        is_date = values.dtype.kind == "M"
        if not np.isnat(cells.counted(values)).all():
            self._check("date" if is_date else "duration", zone)
        if is_date:
            values = values.astype("M8[us]") - np.datetime64(0, "us")
        return values / np.timedelta64(1, "s")

    def _cell_seconds(self, value: Any) -> float:
        moment = as_moment(value, self.order)
        is_text = isinstance(value, str)
        try:
            if moment is not None:
                self._check(_holds(moment), _zone(moment))
                return _to_seconds(moment)
            if not is_text:
                raise ValueError("holds numbers, but held dates or times during fit.")
            if not _NO_DATE.fullmatch(value):
                raise _unreadable(value, self.order)
        except ValueError:
            if not (is_text and self.is_text):
                raise
        return np.nan

    def _check(self, holds: str, zone: tzinfo | None) -> None:
        """Raise unless such moments can be compared with those of fit."""
        if (holds == "date") != (self.holds == "date"):
            raise ValueError(f"holds {holds}s, but held {self.holds}s during fit.")
        if (zone is None) != (self.zone is None) and zone is not GMT:
            now, then = ("no", "one") if zone is None else ("a", "none")
            raise ValueError(f"has {now} time zone, but had {then} during fit.")

    def _fields(
        self, seconds: Array, rows: Array | None
    ) -> tuple[dict[str, Array], dict[str, Distinct]]:
        """Return every number field and category field that the column can have."""
        if self.holds != "date":
            return {"trend": seconds}, {}
        wall = wall_clock(seconds, self.zone)
        day_numbers = np.floor(wall / DAY)
        distinct, positions = np.unique(day_numbers, return_inverse=True)
        days = distinct.astype("M8[D]")
        one_day = np.timedelta64(1, "D")
        angle = _RADIANS_PER_DAY * ((days - days.astype("M8[Y]")) / one_day)
        numbers = {
            "trend": seconds,
            "time of day": wall - DAY * day_numbers,
            "day of month": ((days - days.astype("M8[M]")) / one_day + 1)[positions],
            "year sine": np.sin(angle)[positions],
            "year cosine": np.cos(angle)[positions],
        }
        # A missing value sorts last.
        known = days[~np.isnat(days)]
        positions[positions == len(known)] = -1
        weekdays = [_WEEKDAYS[day % 7] for day in known.astype(np.int64).tolist()]
        by_day = Distinct.of(known.astype(str).tolist(), positions, rows)
        return numbers, {"weekday": by_day._replace(values=weekdays), "day": by_day}

    def doubt(self, cells: Cells, encoded: Encoded) -> str | None:
        if not (self.is_text and encoded.numbers) or cells.times is not None:
            return None
        distinct = cells.distinct
        is_lost = np.isnan(encoded.numbers[0]) & cells.is_written
        lost = np.unique(distinct.positions[is_lost]).tolist()
        if any(is_moment(distinct.values[position]) for position in lost):
            return _OTHER_LAYOUT
        return UNSEEN if is_nearly_all(is_lost) else None

    def restore(self, numbers: list[Array], codes: list[Array]) -> Array:
        seconds = numbers[0] if numbers else np.array([self.constant], np.float64)
        spans = np.round(seconds.astype(np.float64) * 1e6).astype("m8[us]")
        if self.holds == "duration":
            return spans.astype(object)
        moments = (np.datetime64(0, "us") + spans).astype(object)
        if self.holds == "time":
            return np.array([moment and moment.time() for moment in moments], object)
        if self.zone is None:
            return moments
        zone = as_tzinfo(self.zone)
        aware = [m and m.replace(tzinfo=UTC).astimezone(zone) for m in moments]
        return np.array(aware, object)

    def shown(self, field: int, values: Array) -> Array:
        name = self._kept(_NUMBER_FIELDS)[field]
        if name == "time of day":
            return np.array([timedelta(seconds=round(value)) for value in values])
        return self.restore([values], []) if name == "trend" else values

    def to_input(self, cells: Cells) -> Array:
        return self._seconds(cells) if self.fields else np.full(len(cells), np.nan)

    def to_graph(self, builder: Builder, *inputs: Tensor) -> GraphFields:
        (seconds,) = inputs
        wall = wall_clock_as_graph(builder, seconds, self.zone)
        days = wall // DAY
        into_month, into_year = days_into_month_and_year(builder, days)
        angle = into_year * _RADIANS_PER_DAY
        numbers = {
            "trend": seconds,
            "time of day": wall - days * DAY,
            "day of month": into_month + 1,
            "year sine": angle.apply("Sin"),
            # Few runtimes have the cosine of a double.
            "year cosine": (angle + np.pi / 2).apply("Sin"),
        }
        codes = []
        for name, levels in zip(self._kept(_CATEGORY_FIELDS), self.levels, strict=True):
            if name == "day":
                known = np.array(levels.values, "M8[D]").astype(float).tolist()
            else:
                known = [_WEEKDAYS.index(weekday) for weekday in levels.values]
            table = {key: code for code, key in enumerate(known)}
            found = builder.look_up(days if name == "day" else days % 7, table, OTHER)
            codes.append(builder.where(seconds.isnan(), MISSING, found))
        return [numbers[name] for name in self._kept(_NUMBER_FIELDS)], codes


def _holds(moment: Moment) -> str:
    if isinstance(moment, datetime):
        return "date"
    return "time" if isinstance(moment, time) else "duration"


def _zone(moment: Moment) -> tzinfo | None:
    return moment.tzinfo if isinstance(moment, datetime) else None


def _to_seconds(moment: Moment) -> float:
    if isinstance(moment, time):
        moment = datetime.combine(EPOCH, moment, tzinfo=None)
    if isinstance(moment, timedelta):
        return moment.total_seconds()
    return (moment - (EPOCH if moment.tzinfo is None else UTC_EPOCH)).total_seconds()


def _describe_moments(moments: list[Moment]) -> tuple[str, Zone]:
    """Return what some moments are, and their zone."""
    kinds = set(map(_holds, moments))
    if "date" in kinds and len(kinds) > 1:
        raise ValueError("mixes dates with times of day or durations.")
    # Not every tzinfo can be hashed.
    zones = {z if type(z) is timezone else id(z): z for z in map(_zone, moments)}
    aware = [zone for zone in zones.values() if zone is not None]
    if len(aware) == len(zones):
        return "date", common_zone(aware)
    if any(zone is not GMT for zone in aware):
        raise ValueError("mixes dates that have a time zone with dates that have none.")
    # Text such as "12:30" is a duration if other values are.
    return min(kinds), None


def _unreadable(value: Any, order: str | None) -> ValueError:
    if not is_moment(value):
        problem = "which is no date or time, among dates or times"
    elif order is None:
        problem = "in which the order of day and month is ambiguous"
    else:
        problem = f"but its dates have the {order}"
    return ValueError(f"holds {value[:100]!r}, {problem}. {_ADVICE}")


def _varies(values: Array, with_gaps: bool) -> bool:
    present = values[~np.isnan(values)]
    if len(present) == 0:
        return False
    return bool(np.ptp(present)) or (with_gaps and len(present) < len(values))
