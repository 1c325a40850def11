"""The levels of one category field: matching values to them, and learning more."""

import re
from collections import Counter
from copy import replace
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np

from .cells import Distinct
from .containers import Array

#: The codes of an unknown value and of a missing value.
OTHER, MISSING = -1, -2
#: Fewer rows than this can't show that a column's values never repeat.
_FEW_ROWS = 100
_MAX_DIGESTS = 4096
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,30})(\.[0-9]+)?")


def plain_value(value: Any) -> Any:
    """Return the str, int or float by which a value is matched: 2 for 2.0 and "2"."""
    if isinstance(value, str):
        match = _PLAIN_NUMBER.fullmatch(value)
        number = match and (float if match[1] else int)(value)
        # Text such as "1.10" stays text, so that it differs from "1.1".
        if not match or repr(number) != value:
            return str(value)
        value = number
    elif isinstance(value, np.number | np.bool_):
        value = value.item()
    elif isinstance(value, Decimal):
        value = int(value) if value == value.to_integral() else float(value)
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 2**63 else value
    return value if type(value) in (int, bool) else str(value)


def _single(number: float) -> np.float32:
    with np.errstate(over="ignore"):
        return np.float32(number)


def _shortest(value: Any) -> Any:
    """Round a fraction to float32, and return its shortest decimal."""
    return float(str(_single(value))) if isinstance(value, float) else value


def _digest(value: Any) -> int:
    digest = blake2b(ascii(value).encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


@dataclass(frozen=True, eq=False)
class Levels:
    """The values that a category field knows. A value's position is its code."""

    values: list[Any] = field(default_factory=list)
    counts: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    #: The rows seen so far, without gaps, including those whose value was not kept.
    n_rows: int = 0
    #: Whether the fractions came as float32, so that they match at that precision.
    is_single: bool = False
    #: Hashes of recent values seen once in small batches, to notice if they recur.
    digests: tuple[int, ...] = ()

    @classmethod
    def learn(cls, distinct: Distinct) -> Levels:
        """Return the levels of a column, most frequent first."""
        floats = [v for v in distinct.seen() if isinstance(v, float | np.floating)]
        fractions = [float(value) for value in floats if not value.is_integer()]
        is_single = all(float(_single(value)) == value for value in fractions) and any(
            _shortest(value) != value for value in fractions
        )
        return replace(cls(is_single=is_single).grown(distinct), digests=())

    n_missing: int = 0

    @property
    def n_other(self) -> int:
        """The rows whose value is no level."""
        return self.n_rows - int(self.counts.sum())

    @property
    def is_identifier(self) -> bool:
        """Whether most rows held a value that was seen only once."""
        return 2 * int(self.counts[self.counts > 1].sum()) < self.n_rows

    def codes(self, distinct: Distinct, is_float32: bool = False) -> Array:
        """Return the code of each row of a column."""
        codes = [self._code(value, is_float32) for value in distinct.values]
        return distinct.spread(codes, MISSING, np.int32)

    def decode(self, codes: Array) -> Array:
        """Return the level of each code, and None where there is none."""
        return np.array([*self.values, None, None], dtype=object)[codes]

    def grown(self, distinct: Distinct, is_float32: bool = False) -> Levels:
        """Return the levels with more rows counted, and their new values appended."""
        counts, new = self.counts.copy(), Counter[Any]()
        for value, n in zip(distinct.values, distinct.counts.tolist(), strict=True):
            code = self._code(value, is_float32) if self.values else OTHER
            if code != OTHER:
                counts[code] += n
            elif n:
                new[self._key(value)] += n
        n_batch = int(distinct.counts.sum())
        digests = dict.fromkeys(self.digests)
        hashed = [(_digest(v), v) for v in new] if n_batch < _FEW_ROWS else []
        for digest, value in hashed:
            if digest in digests:
                del digests[digest]
                new[value] += 1
        every_count = np.append(counts, np.fromiter(new.values(), np.int64))
        counted = replace(
            self,
            counts=every_count,
            n_rows=self.n_rows + n_batch,
            n_missing=self.n_missing + int((distinct.positions < 0).sum()),
        )
        least = 2
        kept = [value for value, n in new.items() if n >= least]
        digests |= dict.fromkeys(sorted(d for d, value in hashed if new[value] < least))
        # Ties go by value, so that the order of the rows doesn't matter.
        kept.sort(key=lambda value: (-new[value], isinstance(value, str), value))
        return replace(
            counted,
            values=self.values + kept if kept else self.values,
            counts=np.append(counts, np.array([new[v] for v in kept], np.int64)),
            digests=tuple(digests)[-_MAX_DIGESTS:],
        )

    def _key(self, value: Any) -> Any:
        return _shortest(plain_value(value)) if self.is_single else plain_value(value)

    def _code(self, value: Any, is_float32: bool) -> int:
        code = self._code_of.get(value)
        if code is not None:
            return code
        key = self._key(value)
        code = self._code_of.get(key, OTHER)
        if code == OTHER and (is_float32 or isinstance(key, float)):
            return self._code_of_single.get(key, OTHER)
        return code

    @cached_property
    def _code_of(self) -> dict[Any, int]:
        # The levels of format 1 are as users spelled them, and may hold 2 and "2".
        spelled = {value: code for code, value in enumerate(self.values)}
        return {plain_value(value): code for value, code in spelled.items()} | spelled

    @cached_property
    def _code_of_single(self) -> dict[float, int]:
        """The codes of the float32 values to which exactly one level rounds."""
        codes: dict[float, int] = {}
        for code, value in enumerate(self.values):
            if not isinstance(value, str) and not self.is_single:
                single = float(_single(value))
                codes[single] = OTHER if single in codes else code
        return codes

    def to_saved(self) -> dict[str, Any]:
        """Return the levels as plain data."""
        return {
            "values": list(self.values),
            "counts": self.counts,
            "n_rows": self.n_rows,
            "is_single": self.is_single,
            "digests": np.array(self.digests, np.int64),
        }

    @classmethod
    def from_saved(cls, saved: dict[str, Any]) -> Levels:
        """Return the levels that ``to_saved`` described."""
        values, counts = list(saved["values"]), np.array(saved["counts"], np.int64)
        if counts.shape != (len(values),) or len(set(values)) < len(values):
            raise ValueError("Saved levels must be distinct, with one count each.")
        digests = tuple(map(int, saved["digests"]))
        return cls(values, counts, int(saved["n_rows"]), saved["is_single"], digests)
