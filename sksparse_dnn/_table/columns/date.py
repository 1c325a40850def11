"""The reader of dates, times of day and durations."""

from dataclasses import dataclass, field
from datetime import UTC
from typing import Any, ClassVar, Self

import numpy as np

from ..cells import Cells, Distinct
from ..containers import Array
from ..levels import Levels
from .base import Reader
from .moments import (
    DAY,
    ORDERS,
    Moments,
    Zone,
    as_tzinfo,
    learn_order,
    read_moments,
    wall_clock,
)

_NUMBER_FIELDS = ("trend", "time of day", "day of month", "year sine", "year cosine")
_CATEGORY_FIELDS = ("weekday", "day")
#: These start on Thursday, as 1970 did.
_WEEKDAYS = ["Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"]


@dataclass(frozen=True, eq=False)
class TimeReader(Reader):
    """Reads seconds, and for dates also where they fall in the calendar."""

    tag = "time"
    settings: ClassVar = {
        "holds": str,
        "fields": list,
        "zone": Zone,
        "order": str | None,
        "constant": float | None,
    }

    #: "date", "time" or "duration".
    holds: str = "date"
    #: The names of the number fields and of the category fields that are kept.
    fields: list[str] = field(default_factory=list)
    zone: Zone = None
    #: The order of day and month in text, if fit saw any text that has one.
    order: str | None = None
    #: The seconds of every row in fit, if they were all the same.
    constant: float | None = None

    @classmethod
    def learn(cls, column: Cells, is_stream: bool) -> Self:
        """Return the reader of a column. A stream keeps its constant fields too."""
        order = None if column.times else learn_order(column.distinct.seen())
        kind, seconds, zone = _moments(column, order)
        kind, seconds = kind or _kind_of_dtype(column), column.counted(seconds)
        numbers, categories = _fields(kind, seconds, zone, None)
        kept = [
            name
            for name, values in numbers.items()
            if is_stream or _varies(values, with_gaps=name == "trend")
        ]
        levels = {
            name: learned
            for name, values in categories.items()
            for learned in [Levels.learn(values)]
            if is_stream or (len(learned.values) > 1 and not learned.is_identifier)
        }
        constant = (
            None if "trend" in kept or np.isnan(seconds[0]) else float(seconds[0])
        )
        return cls(
            tuple(levels.values()), kind, [*kept, *levels], zone, order, constant
        )

    @classmethod
    def from_saved(cls, saved: dict[str, Any]) -> Self:
        reader = super().from_saved(saved)
        is_date = reader.holds == "date"
        known = _NUMBER_FIELDS + _CATEGORY_FIELDS if is_date else _NUMBER_FIELDS[:1]
        if (
            reader.holds not in ("date", "time", "duration")
            or reader._kept(known) != reader.fields
            or reader.order not in (None, *ORDERS)
        ):
            raise ValueError("The saved reader of a time column is damaged.")
        return reader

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

    def read(self, column: Cells) -> tuple[list[Array], list[Distinct]]:
        if not self.fields:
            return [], []
        kind, seconds, zone = _moments(column, self.order)
        if kind and (kind == "date") != (self.holds == "date"):
            raise ValueError(f"holds {kind}s, but held {self.holds}s during fit.")
        if kind and (zone is None) != (self.zone is None):
            now, then = ("no", "one") if zone is None else ("a", "none")
            raise ValueError(f"has {now} time zone, but had {then} during fit.")
        numbers, categories = _fields(self.holds, seconds, self.zone, column.rows)
        return (
            [numbers[name] for name in self._kept(_NUMBER_FIELDS)],
            [categories[name] for name in self._kept(_CATEGORY_FIELDS)],
        )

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


def _moments(column: Cells, order: str | None) -> Moments:
    if column.numbers is None:
        return read_moments(column, order)
    if not np.isnan(column.counted(column.numbers)).all():
        raise ValueError("holds numbers, but held dates or times during fit.")
    return Moments(None, np.full(len(column.numbers), np.nan), None)


def _kind_of_dtype(column: Cells) -> str:
    return "duration" if column.times and column.times[0].dtype.kind == "m" else "date"


def _varies(values: Array, with_gaps: bool) -> bool:
    present = values[~np.isnan(values)]
    if len(present) == 0:
        return False
    return bool(np.ptp(present)) or (with_gaps and len(present) < len(values))


def _fields(
    kind: str, seconds: Array, zone: Zone, rows: Array | None
) -> tuple[dict[str, Array], dict[str, Distinct]]:
    """Return every number field and category field that a column can have."""
    if kind != "date":
        return {"trend": seconds}, {}
    wall = wall_clock(seconds, zone)
    day_numbers = np.floor(wall / DAY)
    distinct, positions = np.unique(day_numbers, return_inverse=True)
    days = distinct.astype("M8[D]")
    one_day = np.timedelta64(1, "D")
    angle = 2 * np.pi / 365.25 * ((days - days.astype("M8[Y]")) / one_day)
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
