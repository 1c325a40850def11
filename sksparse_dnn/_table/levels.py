"""The levels of one category field: matching values to them, and learning more."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import blake2b
from typing import Annotated, Any, Self

import numpy as np

from .cells import Distinct
from .containers import Array
from .records import Record
from .spellings import is_blank, loose_value, plain_value

#: The code of a value that is no level.
OTHER = -1
#: The code of a gap.
MISSING = -2
_MAX_DIGESTS = 4096
_Integers = Annotated[Array, np.int64]


@dataclass(frozen=True, eq=False)
class Levels(Record):
    """The values that a category field has seen at least twice.

    A value's position is its code, and never changes. A value is matched as it is
    written if it can be, and otherwise by what its spellings share.
    """

    values: list[Any] = field(default_factory=list)
    counts: _Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    #: The rows so far whose value is no level.
    n_other: int = 0
    n_missing: int = 0
    #: Whether the fractions came as float32, so that they match at that precision.
    is_single: bool = False
    #: Hashes of the latest values that a stream saw once, to notice if they recur.
    digests: _Integers = field(default_factory=lambda: np.zeros(0, np.int64))

    @classmethod
    def learn(cls, distinct: Distinct, is_stream: bool = False) -> Self:
        """Return the levels of a column, most frequent first."""
        empty = cls(is_single=_are_single(distinct.seen()))
        # Two spellings that both repeat may mean two things, so each is a level.
        counts = Counter[Any]()
        for value, count in distinct.items():
            if not is_blank(value):
                counts[empty._key(value)] += count
        values = _most_frequent_first({v: n for v, n in counts.items() if n > 1})
        uncounted = replace(empty, values=values, counts=np.zeros(len(values), int))
        return uncounted.grown(distinct, is_stream)._sorted()

    def _sorted(self) -> Self:
        counts = dict(zip(self.values, self.counts.tolist(), strict=True))
        values = _most_frequent_first(counts)
        return replace(self, values=values, counts=np.sort(self.counts)[::-1].copy())

    @property
    def is_identifier(self) -> bool:
        """Whether most rows held a value that was seen only once."""
        return self.n_other > int(self.counts.sum())

    def codes(self, distinct: Distinct) -> Array:
        """Return the code of each row of a column."""
        codes = [self.code(value, distinct.is_float32) for value in distinct.values]
        return distinct.spread(codes, MISSING, np.int32)

    def code(self, value: Any, is_float32: bool = False) -> int:
        """Return the code of a value."""
        code = self._code_of.get(value)
        if code is not None:
            return code
        if is_blank(value):
            return MISSING
        if not self.values:
            return OTHER
        key = self._key(value)
        code = self._code_of.get(key)
        if code is None:
            code = self._code_of_loose.get(loose_value(key))
        if code is None and (is_float32 or isinstance(key, float)):
            code = self._code_of_single.get(key)
        return OTHER if code is None else code

    def decode(self, codes: Array) -> Array:
        """Return the level of each code, and None where there is none."""
        return np.fromiter([*self.values, None, None], object)[codes]

    def grown(self, distinct: Distinct, is_stream: bool) -> Self:
        """Return the levels with more rows counted, and their new values appended.

        Only a stream counts a value across calls. Another fit may repeat its rows.
        """
        counts = self.counts.copy()
        n_missing = distinct.n_gaps
        unknown = defaultdict[Any, list[tuple[Any, int]]](list)
        for value, count in distinct.items():
            code = self.code(value, distinct.is_float32)
            if code == MISSING:
                n_missing += count
            elif code == OTHER:
                key = self._key(value)
                unknown[loose_value(key)].append((key, count))
            else:
                counts[code] += count

        n_other = self.n_other
        digests = dict.fromkeys(self.digests.tolist())
        new = {}
        seen_once = []
        for loose, spellings in unknown.items():
            count = sum(count for _, count in spellings)
            n_other += count
            digest = _digest(loose) if is_stream else 0
            if digest in digests:
                del digests[digest]
                count += 1
            if count > 1:
                new[min(spellings, key=_rank)[0]] = count
                n_other -= count
            elif is_stream:
                seen_once.append(digest)
        added = _most_frequent_first(new)
        return replace(
            self,
            values=self.values + added if added else self.values,
            counts=np.append(counts, np.array([new[v] for v in added], np.int64)),
            n_other=n_other,
            n_missing=self.n_missing + n_missing,
            digests=np.array([*digests, *sorted(seen_once)][-_MAX_DIGESTS:], np.int64),
        )

    def _key(self, value: Any) -> Any:
        return _shortest(plain_value(value)) if self.is_single else plain_value(value)

    @cached_property
    def _code_of(self) -> dict[Any, int]:
        # Saved levels may be in any spelling, and may hold both 2 and "2".
        spelled = {value: code for code, value in enumerate(self.values)}
        return {plain_value(value): code for value, code in spelled.items()} | spelled

    @cached_property
    def _code_of_loose(self) -> dict[Any, int]:
        codes: dict[Any, int] = {}
        for code, value in enumerate(self.values):
            codes.setdefault(loose_value(plain_value(value)), code)
        return codes

    @cached_property
    def _code_of_single(self) -> dict[float, int]:
        """The codes of the float32 values to which exactly one level rounds."""
        codes: dict[float, int] = {}
        for code, value in enumerate(self.values):
            if not isinstance(value, str) and not self.is_single:
                single = float(as_single(value))
                codes[single] = OTHER if single in codes else code
        return codes

    def is_sound(self) -> bool:
        is_distinct = len(set(self.values)) == len(self.values)
        is_counted = np.shape(self.counts) == (len(self.values),)
        return is_distinct and is_counted and np.ndim(self.digests) == 1


def _rank(counted: tuple[Any, int]) -> tuple[int, bool, Any]:
    """Ties go by value, so that the order of the rows doesn't matter."""
    value, count = counted
    return -count, isinstance(value, str), value


def _most_frequent_first(counts: dict[Any, int]) -> list[Any]:
    return [value for value, _ in sorted(counts.items(), key=_rank)]


def as_single(number: float) -> np.float32:
    """Round a number to float32, or to infinity."""
    with np.errstate(over="ignore"):
        return np.float32(number)


def _shortest(value: Any) -> Any:
    """Round a fraction to float32, and return its shortest decimal."""
    return float(str(as_single(value))) if isinstance(value, float) else value


def _are_single(values: list[Any]) -> bool:
    """Say whether the fractions among some values have passed through float32."""
    floats = [float(v) for v in values if isinstance(v, float | np.floating)]
    fractions = [value for value in floats if not value.is_integer()]
    is_exact = all(float(as_single(value)) == value for value in fractions)
    return is_exact and any(_shortest(value) != value for value in fractions)


def _digest(value: Any) -> int:
    text = ascii(int(value) if isinstance(value, bool) else plain_value(value))
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)
