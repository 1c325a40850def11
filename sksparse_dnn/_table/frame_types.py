"""The library and dtypes of the frame that fit saw, for building others like it."""

from dataclasses import dataclass
from datetime import datetime
from importlib import import_module
from typing import Annotated, Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from .cells import is_missing
from .columns.moments import as_moment
from .containers import NUMPY_TYPES, Array, native_dtypes, number_type
from .records import Record
from .spellings import parse_duration, plain_value

_LIBRARIES = ("pandas", "polars", "pyarrow")
_TIMES = ("Date", "Datetime", "Duration", "Time")
#: The narwhals dtypes that a restored column is cast to. Others are inferred.
_CASTS = {*NUMPY_TYPES, *_TIMES, "String", "Enum"}


@dataclass(frozen=True, eq=False)
class FrameTypes(Record):
    """A frame's library, and each column's dtype as plain data."""

    library: str
    #: The distinct dtypes, each as its NumPy type character, name and arguments.
    dtypes: list[Any]
    #: Each column's position in ``dtypes``.
    positions: Annotated[Array, np.int32]

    @classmethod
    def of(cls, frame: Any, identifiers: list[int]) -> Self:
        """Describe a frame, without the categories of its identifier columns."""
        dtypes = native_dtypes(frame)
        for column in identifiers:
            if hasattr(dtypes[column], "categories"):
                dtypes[column] = None
        position_of = {dtype: i for i, dtype in enumerate(dict.fromkeys(dtypes))}
        positions = np.fromiter(map(position_of.__getitem__, dtypes), np.int32)
        library = nw.from_native(frame, eager_only=True).implementation.value
        return cls(str(library), list(map(_describe, position_of)), positions)

    def build(self, labels: list[Any], columns: list[Array]) -> Any:
        """Return a frame of these types. A column that its dtype can't hold is kept."""
        build = _pandas_series if self.library == "pandas" else self._series
        series = {}
        for label, values, i in zip(labels, columns, self.positions, strict=True):
            char, name, *arguments = self.dtypes[i]
            series[label] = build(_conform(values, char, name), name, arguments)
        if self.library == "pandas":
            return import_module("pandas").DataFrame(series)
        return nw.from_dict(series, backend=self.library).to_native()  # type: ignore[arg-type]

    def _series(self, values: Array, name: str, arguments: list[Any]) -> Any:
        backend: Any = self.library
        if values.dtype == object:
            cells = [None if is_missing(value) else value for value in values]
            series = nw.new_series("", cells, backend=backend)
        else:
            series = nw.new_series("", values, backend=backend).fill_nan(None)
        if name == "Enum" and not set(values) <= {None, *arguments[0]}:
            name = "category"
        if name in ("category", "Categorical"):
            if backend == "pyarrow":
                encoded = series.to_native().dictionary_encode()
                return nw.from_native(encoded, series_only=True)
            return series.cast(nw.Categorical)
        return series.cast(getattr(nw, name)(*arguments)) if name in _CASTS else series

    def is_sound(self) -> bool:
        is_in_range = np.isin(self.positions, range(len(self.dtypes))).all()
        return self.library in _LIBRARIES and bool(is_in_range)


def _describe(dtype: Any) -> list[Any]:
    if dtype is None:
        return ["O", "category"]
    char = number_type(dtype)
    if isinstance(dtype, nw.Enum):
        return [char, "Enum", list(dtype.categories)]
    if isinstance(dtype, nw.Datetime):
        return [char, "Datetime", dtype.time_unit, dtype.time_zone]
    if isinstance(dtype, nw.Duration):
        return [char, "Duration", dtype.time_unit]
    if isinstance(dtype, nw.dtypes.DType):
        return [char, type(dtype).__name__]
    if dtype.name == "category":
        categories = [
            value if type(value) in (str, float) else plain_value(value)
            for value in dtype.categories.tolist()
        ]
        return [char, "category", categories, bool(dtype.ordered)]
    return [char, str(dtype)]


def _conform(values: Array, char: str, name: str) -> Array:
    """Return values as a dtype can hold them: rounded, as times or as text."""
    kind = np.dtype(char).kind
    if kind in "iub" and values.dtype != object:
        low, high = (0, 1) if kind == "b" else (np.iinfo(char).min, np.iinfo(char).max)
        # The largest 64-bit integers round up as floats, and would overflow.
        top = np.floor(np.nextafter(high + 1.0, 0))
        return values.astype(np.float64).round().clip(low, top)
    if name in _TIMES:
        # Times that were read as categories come back as their text.
        return np.array([_time(value, name) for value in values.tolist()], object)
    if name.lower().startswith(("str", "large_str")):
        return np.array([_text(value) for value in values.tolist()], object)
    return values


def _time(value: Any, name: str) -> Any:
    if name == "Duration" and isinstance(value, str):
        return parse_duration(value)
    return as_moment(value, None)


def _text(value: Any) -> str | None:
    if is_missing(value):
        return None
    if isinstance(value, float):
        value = plain_value(value)
    return value.isoformat() if isinstance(value, datetime) else str(value)


def _pandas_series(values: Array, name: str, arguments: list[Any]) -> Any:
    pandas = import_module("pandas")
    series = pandas.Series(values, dtype=values.dtype)
    if arguments:
        categories, ordered = arguments
        known = set(categories)
        new = [value for value in series.dropna().unique() if value not in known]
        return series.astype(pandas.CategoricalDtype(categories + new, ordered))
    if name.startswith("period"):
        return pandas.to_datetime(series).dt.to_period(name[len("period[") : -1])
    if name == "bool" and series.isna().any():
        name = "boolean"
    try:
        return series.astype(name)
    except NotImplementedError, TypeError, ValueError:
        # NumPy's integers have no gaps, and pandas can't parse every dtype's name.
        return series.infer_objects()
