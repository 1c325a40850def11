"""How each column of X is read."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from copy import replace
from typing import Any

import numpy as np
from scipy import sparse

from .cells import Cells, Distinct
from .columns import choose_reader
from .columns.base import CategoryReader, NumberReader, NumberTextReader, Read, Reader
from .columns.date import TimeReader
from .containers import (
    Array,
    as_container,
    frame_numbers,
    is_frame,
    is_real_matrix,
    number_types,
    objects_as_floats,
    parts,
)
from .fields import Fields
from .frame_types import FrameTypes
from .header import Header

_READERS = {kind.tag: kind for kind in (CategoryReader, NumberTextReader, TimeReader)}
_NUMBER_READER = NumberReader()


class Table:
    """The number fields and category fields that the columns of X turn into.

    A column of plain numbers has no reader of its own, so that wide data costs no
    Python object per column. A schema is never changed.

    Attributes
    ----------
    n_columns : int
    feature_names : object ndarray or None
    number_origins, category_origins : int ndarray
        The column that each field comes from. Read that are a whole column come
        first, in the order of X.
    number_suffixes, category_suffixes : dict of int to str
        What a field adds to its column's name, if anything.
    is_column_value : bool ndarray
        Whether each number field is the user's own number or a date's trend.
    levels, counts : list
        The values of each category field, and how many rows held them.
    readers : dict of int to Reader
        The readers of the columns that aren't plain numbers.
    number_fields, category_fields : dict of int to list of int
        The fields that each of those readers fills.
    """

    def __init__(
        self, header: Header, readers: dict[int, Reader], types: FrameTypes | None
    ) -> None:
        self._header, self._types = header, types
        self.n_columns, self.feature_names = header.n_columns, header.names
        self.readers = dict(sorted(readers.items()))
        self._is_plain = np.ones(self.n_columns, bool)
        self._is_plain[list(readers)] = False

        numbers = {c: r.number_suffixes for c, r in self.readers.items()}
        categories = {c: r.category_suffixes for c, r in self.readers.items()}
        is_number, is_category = self._is_plain, np.zeros_like(self._is_plain)
        self.number_origins, self.number_fields, self.number_suffixes = _lay_out(
            is_number, numbers
        )
        self.category_origins, self.category_fields, self.category_suffixes = _lay_out(
            is_category, categories
        )
        self.is_column_value = np.ones(len(self.number_origins), bool)
        self.is_column_value[list(self.number_suffixes)] = False
        levels_of = {
            field: levels
            for column, fields in self.category_fields.items()
            for field, levels in zip(fields, readers[column].levels, strict=True)
        }
        self.levels = [levels_of[field] for field in sorted(levels_of)]
        self.columns = list(self.readers.values())
        suffixes = [self.category_suffixes.get(f, "") for f in range(len(self.levels))]
        self.is_column_level = np.array([not each for each in suffixes], bool)
        self.is_optional = np.array([each == " (marker)" for each in suffixes], bool)
        origins = np.append(self.number_origins, self.category_origins)
        self.field_shares = sparse.eye_array(self.n_columns, format="csr")[origins]

    def field_names(self, names: Any) -> list[str]:
        """Return the names of the number fields, and then of the category fields."""
        return [
            f"{names[column]}{suffixes.get(field, '')}"
            for origins, suffixes in (
                (self.number_origins, self.number_suffixes),
                (self.category_origins, self.category_suffixes),
            )
            for field, column in enumerate(origins)
        ]

    @classmethod
    def learn(
        cls,
        X: Any,
        categorical_features: Any,
        rows: Array | None,
        *,
        numbers_only: bool,
        is_stream: bool = False,
    ) -> tuple[Table, Fields]:
        """Learn how to read X from some of its rows, and read all of them.

        With ``is_stream``, dates keep the fields that are constant so far.
        """
        if numbers_only and categorical_features is not None:
            raise ValueError("categorical_features needs preprocessing='auto'.")
        X = as_container(X)
        header = Header.of(X)
        requested = set(header.positions(categorical_features))
        X = _checked(X, is_all_numbers=not requested)
        others = np.flatnonzero(number_types(X) == "O").tolist()
        source, readers = Cells.source(X), {}

        def learn_column(position: int) -> Read:
            column = Cells.take(source, position, rows)
            reader: Reader | None = None
            if position in requested:
                reader = CategoryReader.learn(column)
            elif not numbers_only:
                reader = choose_reader(column, is_stream)
            if reader is not None:
                readers[position] = reader
            return _read_column(reader or _NUMBER_READER, column)

        fields = _for_each(requested.union(others), learn_column, header)
        identifiers = [
            column
            for column, reader in readers.items()
            if any(levels.is_identifier for levels in reader.levels)
        ]
        types = FrameTypes.of(X, identifiers) if is_frame(X) else None
        schema = cls(header, readers, types)
        return schema, schema._table(X, number_types(X), fields)

    @property
    def kinds(self) -> list[str]:
        """How each column of X is read."""
        kinds = [_NUMBER_READER.kind] * self.n_columns
        for column, reader in self.readers.items():
            kinds[column] = reader.kind
        return kinds

    @property
    def column_labels(self) -> Array | None:
        """The labels of a frame's columns, whether or not they are strings."""
        return self._header.labels if self.feature_names is None else self.feature_names

    def categorical_columns(self, categorical_features: Any) -> list[int]:
        """Return the columns that names, positions or a mask stand for."""
        return self._header.positions(categorical_features)

    def check(self, X: Any, name: str = "X", *, owner: str = "the estimator") -> Any:
        """Return X as a container, if it has the columns that fit saw."""
        container = as_container(X, name)
        is_bare = self.feature_names is None and is_real_matrix(container)
        if is_bare and container.shape[1] == self.n_columns:
            return container
        try:
            self._header.check(Header.of(container), owner)
        except ValueError as error:
            if name == "X":
                raise
            raise ValueError(
                f"{name} must have the columns of X. In a Pipeline, earlier steps "
                "transform it only with metadata routing and transform_input=['X_val', "
                f"'X_unlabeled']. {error}"
            ) from error
        return container

    def parts(self, container: Any) -> Iterator[Any]:
        """Yield slices of rows, each small enough to read at once."""
        return parts(container)

    def read(self, container: Any, *, warn_unseen: bool = False) -> Fields:
        """Read a container that has passed ``check``."""
        if not self.readers and is_real_matrix(container):
            codes = np.empty((container.shape[0], 0), np.int32)
            return Fields(_checked(container, is_all_numbers=True), codes)
        unseen = []

        def read_column(position: int, reader: Reader, column: Cells) -> Read:
            fields = _read_column(reader, column)
            if warn_unseen and reader.is_mostly_unseen(column, fields):
                unseen.append(self._header.label(position))
            return fields

        table = self._read(container, None, read_column)
        if unseen:
            warnings.warn(
                f"Nearly all values in the columns {unseen} were not seen during fit, "
                "so they have no effect. Check that they are spelled as in fit.",
                stacklevel=2,
            )
        return table

    def grown(
        self, container: Any, rows: Array | None, is_stream: bool
    ) -> tuple[Table, Fields]:
        """Count some rows' categories, append the new ones, and read all rows."""
        readers = dict(self.readers)

        def grow(position: int, reader: Reader, column: Cells) -> Read:
            numbers, categories = reader.read(column)
            if reader.levels:
                levels = tuple(
                    known.grown(distinct, column.is_float32)
                    for known, distinct in zip(reader.levels, categories, strict=True)
                )
                reader = readers[position] = replace(reader, levels=levels)
            return numbers, _codes(reader, categories, column)

        table = self._read(container, rows, grow)
        schema = Table(self._header, readers, self._types) if self.levels else self
        return schema, table

    def _read(
        self, X: Any, rows: Array | None, read: Callable[[int, Reader, Cells], Read]
    ) -> Fields:
        X = _checked(X, is_all_numbers=not self.readers)
        types = number_types(X)
        positions = np.flatnonzero((types == "O") | ~self._is_plain).tolist()
        if not positions and is_frame(X):
            numbers = frame_numbers(X, self.number_origins, types)
            return Fields(numbers, np.empty((X.shape[0], 0), np.int32))
        source = Cells.source(X)

        def read_column(position: int) -> Read:
            reader = self.readers.get(position, _NUMBER_READER)
            return read(position, reader, Cells.take(source, position, rows))

        return self._table(X, types, _for_each(positions, read_column, self._header))

    def _table(self, X: Any, types: Array, fields: dict[int, Read]) -> Fields:
        """Join the fields that readers gave with the columns that needed none."""
        n_rows = X.shape[0]
        codes = np.empty((n_rows, len(self.levels)), np.int32)
        numbers: dict[int, Array] = {}
        for column, (values, categories) in fields.items():
            own = self.number_fields.get(column)
            if own is None:
                own = [int(np.argmax(self.number_origins == column))]
            numbers.update(zip(own, values, strict=True))
            for i, field in enumerate(self.category_fields.get(column, ())):
                codes[:, field] = categories[i]
        is_direct = np.ones(len(self.number_origins), bool)
        is_direct[list(numbers)] = False
        columns = self.number_origins[is_direct]
        if is_real_matrix(X) and not numbers:
            return Fields(X, codes, columns if fields else None)
        if len(columns) == 0:
            direct = np.empty((n_rows, 0), np.float32)
        elif is_frame(X):
            direct = frame_numbers(X, columns, types[columns])
        else:
            direct = X[:, columns]
        return Fields(_join(direct, is_direct, numbers) if numbers else direct, codes)

    def restore(self, numbers: Any, codes: Array, like: str) -> Any:
        """Return fields in the columns of X, as a frame if ``like`` and fit had one."""
        numbers = numbers.toarray() if sparse.issparse(numbers) else numbers
        types = self._types if like == "frame" else None
        if not self.readers and types is None:
            return numbers
        n_rows = len(numbers)
        restored = {
            column: np.broadcast_to(
                reader.restore(
                    [numbers[:, field] for field in self.number_fields[column]],
                    [codes[:, field] for field in self.category_fields[column]],
                ),
                n_rows,
            )
            for column, reader in self.readers.items()
        }
        plain = numbers[:, self._is_plain[self.number_origins]]
        if types is None:
            dtype = np.result_type(plain, *{each.dtype for each in restored.values()})
            array = np.empty((n_rows, self.n_columns), dtype)
            array[:, self._is_plain] = plain
            for column, values in restored.items():
                array[:, column] = values
            if dtype.kind == "O":
                array[np.equal(array, None)] = np.nan  # type: ignore[call-overload]
            return array
        restored.update(zip(np.flatnonzero(self._is_plain), plain.T, strict=True))
        positions = range(self.n_columns)
        labels = [self._header.label(column) for column in positions]
        return types.build(labels, [restored[column].copy() for column in positions])

    def to_saved(self) -> dict[str, Any]:
        """Return the schema as plain data."""
        return {
            "header": self._header.to_saved(),
            "readers": [
                {"column": column, **reader.to_saved()}
                for column, reader in self.readers.items()
            ],
            "frame": None if self._types is None else self._types.to_saved(),
        }

    @classmethod
    def from_saved(cls, saved: dict[str, Any]) -> Table:
        """Return the schema that ``to_saved`` described."""
        header, frame = Header.from_saved(saved["header"]), saved["frame"]
        readers: dict[int, Reader] = {}
        for reader in saved["readers"]:
            column, tag = int(reader["column"]), reader["reader"]
            is_free = 0 <= column < header.n_columns and column not in readers
            if not is_free or tag not in _READERS:
                raise ValueError(f"The saved reader of column {column} is damaged.")
            readers[column] = _READERS[tag].from_saved(reader)
        types = frame and FrameTypes.from_saved(frame, header.n_columns)
        return cls(header, readers, types)


def _lay_out(
    is_leading: Array, suffixes: dict[int, list[str]]
) -> tuple[Array, dict[int, list[int]], dict[int, str]]:
    """Return the origins of the fields, each reader's fields, and their suffixes."""
    leading = np.flatnonzero(is_leading)
    later: list[int] = []
    fields, suffix_of = {}, {}
    for column, own in suffixes.items():
        if is_leading[column]:
            fields[column] = [int(np.searchsorted(leading, column))]
            continue
        start = len(leading) + len(later)
        fields[column] = list(range(start, start + len(own)))
        suffix_of.update({start + i: text for i, text in enumerate(own) if text})
        later += [column] * len(own)
    return np.append(leading, np.array(later, np.intp)), fields, suffix_of


def _checked(X: Any, is_all_numbers: bool) -> Any:
    """Check a CSR matrix's indices, and convert an array of numbers held as objects."""
    if sparse.issparse(X):
        X.check_format(full_check=True)
    elif is_all_numbers and isinstance(X, np.ndarray) and X.dtype == object:
        floats = objects_as_floats(X)
        return X if floats is None else floats
    return X


def _for_each[Result](
    columns: Iterable[int], action: Callable[[int], Result], header: Header
) -> dict[int, Result]:
    """Apply an action to columns, and raise one error that names all that fail."""
    results, errors = {}, {}
    for column in sorted(columns):
        try:
            results[column] = action(column)
        except (TypeError, ValueError) as error:
            errors[column] = error
    if errors:
        is_type = any(isinstance(error, TypeError) for error in errors.values())
        lines = [f"Column {header.label(c)!r} {error}" for c, error in errors.items()]
        cause = next(iter(errors.values()))
        raise (TypeError if is_type else ValueError)("\n".join(lines)) from cause
    return results


def _read_column(reader: Reader, column: Cells) -> Read:
    numbers, categories = reader.read(column)
    return numbers, _codes(reader, categories, column)


def _codes(reader: Reader, categories: list[Distinct], column: Cells) -> list[Array]:
    pairs = zip(reader.levels, categories, strict=True)
    return [levels.codes(distinct, column.is_float32) for levels, distinct in pairs]


def _join(direct: Any, is_direct: Array, numbers: dict[int, Array]) -> Any:
    """Return one matrix of the ``direct`` columns and of the others, by field."""
    if sparse.issparse(direct):
        others = sparse.csr_array(np.column_stack(list(numbers.values())))
        order = np.argsort([*np.flatnonzero(is_direct), *numbers])
        return sparse.hstack([direct, others], format="csr")[:, order]
    joined = np.empty((len(direct), len(is_direct)), order="F")
    joined[:, is_direct] = direct
    for field, values in numbers.items():
        joined[:, field] = values
    return joined
