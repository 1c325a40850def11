"""How each column of X is read."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._core.arrays import dense
from .cells import Cells
from .columns import learn_column
from .columns.base import Column, Encoded
from .columns.number import Number
from .containers import (
    Array,
    as_container,
    is_frame,
    is_real_matrix,
    number_types,
    objects_as_floats,
    parts,
    plain_numbers,
    row_slice,
)
from .fields import Fields
from .frame_types import FrameTypes
from .header import Header

#: A numeric column with no value in about this many rows gets a closer look.
_PROBED_ROWS = 64


class Table:
    """The number fields and category fields that the columns of X turn into.

    Fields are in the order of their columns, and those that come from several columns
    are last. A table is never changed.

    Attributes
    ----------
    n_columns : int
    feature_names : object ndarray or None
    column_labels : ndarray or None
        The labels of a frame's columns, whether or not they are strings.
    columns : list of Column
        All but the columns of plain numbers, so that wide data costs no Python object
        per column. ``column_at`` gives those too.
    levels : list of Levels
        One for each category field.
    number_origins, category_origins : int ndarray
        The column of X that each field comes from, or the first if it has several.
    is_column_value : bool ndarray
        Whether each number field is the user's own number or a date's trend.
    is_column_level : bool ndarray
        Whether each category field is the user's whole column.
    is_optional : bool ndarray
        Whether each category field holds markers, which take the place of a number.
    """

    def __init__(
        self, header: Header, columns: Iterable[Column], types: FrameTypes | None
    ) -> None:
        self._header = header
        self._types = types
        self.n_columns = header.n_columns
        self.feature_names = header.names
        self.column_labels = header.any_labels
        # The sort is stable, so the columns that join others keep their order.
        self.columns = sorted(
            columns, key=lambda c: c.positions[0] if c.is_whole else self.n_columns
        )
        self._column_at = {c.positions[0]: c for c in self.columns if c.is_whole}
        self._is_plain = np.ones(self.n_columns, bool)
        self._is_plain[list(self._column_at)] = False

        n_numbers = self._is_plain.astype(np.intp)
        for position, column in self._column_at.items():
            n_numbers[position] = len(column.number_suffixes)
        self.number_origins = np.repeat(np.arange(self.n_columns), n_numbers)
        self._number_starts = np.append(0, np.cumsum(n_numbers))
        self.is_column_value = np.ones(len(self.number_origins), bool)
        self.levels = [levels for column in self.columns for levels in column.levels]
        self._level_starts = {}
        origins: list[int] = []
        is_level = []
        is_optional = []
        for column in self.columns:
            is_value = [not suffix for suffix in column.number_suffixes]
            self.is_column_value[self.number_fields(column)] = is_value
            self._level_starts[column] = len(origins)
            for suffix in column.category_suffixes:
                origins.append(column.positions[0])
                is_level.append(column.is_whole and not suffix)
                is_optional.append(suffix in column.optional_suffixes)
        self.category_origins = np.array(origins, np.intp)
        self.is_column_level = np.array(is_level, bool)
        self.is_optional = np.array(is_optional, bool)

    @classmethod
    def learn(
        cls,
        X: Any,
        categorical_features: Any,
        rows: Array | None,
        *,
        numbers_only: bool,
        is_stream: bool = False,
    ) -> tuple[Self, Fields]:
        """Learn how to read X from some of its rows, and read all of them.

        With ``is_stream``, the fields that are empty or constant so far are kept.
        """
        if numbers_only and categorical_features is not None:
            raise ValueError("categorical_features needs preprocessing='auto'.")
        X = as_container(X)
        header = Header.of(X)
        named = set(header.positions(categorical_features))
        X = _checked(X, is_all_numbers=not named)
        types = number_types(X)
        # Learning and reading share the work of finding a column's distinct values.
        cells_at = cache(Cells.of(X, rows))

        def learn(position: int) -> Column | None:
            return learn_column(cells_at(position), position in named, is_stream)

        unsure = [] if numbers_only else sorted({*named, *_unsure(X, types, rows)})
        learned = _for_each(unsure, learn, header.label)
        columns = [column for column in learned if column is not None]
        # A categorical dtype lists all its values, even if they are identifiers.
        private = [
            column.positions[0]
            for column in columns
            if any(levels.is_identifier for levels in column.levels)
        ]
        table = cls(header, columns, FrameTypes.of(X, private) if is_frame(X) else None)
        return table, table._read(X, types, cells_at)

    def column_at(self, position: int) -> Column:
        """Return the object that reads a column of X."""
        return self._column_at.get(position) or Number((position,))

    def number_fields(self, column: Column) -> range:
        """Return the number fields that a column fills."""
        start = self._number_starts[column.positions[0]]
        return range(start, start + len(column.number_suffixes))

    def category_fields(self, column: Column) -> range:
        """Return the category fields that a column fills."""
        start = self._level_starts.get(column, 0)
        return range(start, start + len(column.levels))

    @property
    def kinds(self) -> list[str]:
        """How each column of X is read."""
        kinds = [Number.tag] * self.n_columns
        for position, column in self._column_at.items():
            kinds[position] = column.kind
        return kinds

    def field_names(self, names: Sequence[Any] | Array) -> list[str]:
        """Return the names of the number fields, and then of the category fields."""
        numbers = [str(names[position]) for position in self.number_origins.tolist()]
        categories = []
        for column in self.columns:
            name = " & ".join(str(names[position]) for position in column.positions)
            fields = self.number_fields(column)
            for field, suffix in zip(fields, column.number_suffixes, strict=True):
                numbers[field] = name + suffix
            categories += [name + suffix for suffix in column.category_suffixes]
        return numbers + categories

    @cached_property
    def field_shares(self) -> sparse.csr_array:
        """The share of each field, numbers first, that belongs to each column of X."""
        owners = [column.positions for column in self.columns for _ in column.levels]
        sizes = np.array([1] * len(self.number_origins) + [*map(len, owners)], np.intp)
        positions = np.concatenate([self.number_origins, *owners])
        arrays = np.repeat(1 / sizes, sizes), positions, np.append(0, np.cumsum(sizes))
        shares = sparse.csr_array(arrays, shape=(len(sizes), self.n_columns))
        shares.sum_duplicates()
        return shares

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
            self._header.check(container, owner)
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
        X = _checked(container, is_all_numbers=not self.columns)
        if not self.columns and is_real_matrix(X):
            return Fields(X, np.empty((X.shape[0], 0), np.int32))
        return self._read(X, number_types(X), Cells.of(X), warn_unseen)

    def grown(
        self, container: Any, rows: Array | None, is_stream: bool
    ) -> tuple[Table, Fields]:
        """Count some rows' categories, append the new ones, and read all rows."""
        X = _checked(container, is_all_numbers=not self.columns)
        cells_at = cache(Cells.of(X, rows))

        def grow(column: Column) -> Column:
            return column.grown(*map(cells_at, column.positions), is_stream=is_stream)

        table = self
        if self.levels:
            columns = _for_each(self.columns, grow, self._label)
            table = Table(self._header, columns, self._types)
        return table, table._read(X, number_types(X), cells_at)

    def _label(self, column: Column) -> Any:
        return self._header.label(column.positions[0])

    def _read(
        self,
        X: Any,
        types: Array,
        cells_at: Callable[[int], Cells],
        warn_unseen: bool = False,
    ) -> Fields:
        """Join the fields that columns give with the numbers that need no reading."""
        is_direct = self._is_plain & (types != "O")
        parsed = np.flatnonzero(self._is_plain & ~is_direct).tolist()
        columns = [*map(self.column_at, parsed), *self.columns]
        doubted = defaultdict(list)

        def encode(column: Column) -> Encoded:
            cells = [cells_at(position) for position in column.positions]
            encoded = column.encode(*cells)
            if warn_unseen and (doubt := column.doubt(cells[0], encoded)):
                doubted[doubt].append(self._label(column))
            return encoded

        codes = np.empty((X.shape[0], len(self.levels)), np.int32)
        numbers: dict[int, Array] = {}
        results = _for_each(columns, encode, self._label)
        for column, encoded in zip(columns, results, strict=True):
            fields = self.number_fields(column)
            numbers.update(zip(fields, encoded.numbers, strict=True))
            fields = self.category_fields(column)
            for field, values in zip(fields, encoded.codes, strict=True):
                codes[:, field] = values
        for doubt, labels in doubted.items():
            warnings.warn(doubt.format(labels), stacklevel=3)

        positions = np.flatnonzero(is_direct)
        if is_real_matrix(X) and not numbers:
            return Fields(X, codes, positions if columns else None)
        direct = plain_numbers(X, positions, types)
        if numbers:
            return Fields(_join(direct, is_direct[self.number_origins], numbers), codes)
        return Fields(direct, codes)

    def restore(self, numbers: Any, codes: Array, like: str) -> Any:
        """Return fields in the columns of X, as a frame if ``like`` and fit had one."""
        numbers = dense(numbers)
        types = self._types if like == "frame" else None
        if not self.columns and types is None:
            return numbers
        n_rows = len(numbers)
        restored = {}
        for position, column in self._column_at.items():
            values = column.restore(
                [numbers[:, field] for field in self.number_fields(column)],
                [codes[:, field] for field in self.category_fields(column)],
            )
            restored[position] = np.broadcast_to(values, n_rows)
        plain = numbers[:, self._is_plain[self.number_origins]]
        if types is None:
            dtype = np.result_type(plain, *{each.dtype for each in restored.values()})
            array = np.empty((n_rows, self.n_columns), dtype)
            array[:, self._is_plain] = plain
            for position, values in restored.items():
                array[:, position] = values
            if dtype.kind == "O":
                array[np.equal(array, None)] = np.nan  # type: ignore[call-overload]
            return array
        restored.update(zip(np.flatnonzero(self._is_plain), plain.T, strict=True))
        positions = range(self.n_columns)
        labels = [self._header.label(position) for position in positions]
        return types.build(labels, [restored[at].copy() for at in positions])

    def to_saved(self) -> dict[str, Any]:
        """Return the table as plain data."""
        return {
            "header": self._header.to_saved(),
            "columns": [column.to_saved() for column in self.columns],
            "frame": None if self._types is None else self._types.to_saved(),
        }

    @classmethod
    def from_saved(cls, saved: dict[str, Any]) -> Self:
        """Return the table that ``to_saved`` described."""
        header = Header.from_saved(saved["header"])
        columns = list(map(Column.from_saved, saved["columns"]))
        whole = [column.positions for column in columns if column.is_whole]
        is_inside = all(0 <= p < header.n_columns for c in columns for p in c.positions)
        if not is_inside or len(set(whole)) < len(whole):
            raise ValueError("The saved positions of the columns are damaged.")
        types = saved["frame"] and FrameTypes.from_saved(saved["frame"])
        if types and np.shape(types.positions) != (header.n_columns,):
            raise ValueError("The saved dtypes of the columns are damaged.")
        return cls(header, columns, types)


def _checked(X: Any, is_all_numbers: bool) -> Any:
    """Check a CSR matrix's indices, and convert an array of numbers held as objects."""
    if sparse.issparse(X):
        X.check_format(full_check=True)
    elif is_all_numbers and isinstance(X, np.ndarray) and X.dtype == object:
        floats = objects_as_floats(X)
        return X if floats is None else floats
    return X


def _unsure(X: Any, types: Array, rows: Array | None) -> list[int]:
    """Return the columns that may hold something else than numbers, or nothing."""
    is_unsure = types == "O"
    numeric = np.flatnonzero(~is_unsure)
    rows = np.arange(X.shape[0]) if rows is None else rows
    for row in rows[:: len(rows) // _PROBED_ROWS + 1].tolist():
        if len(numeric) == 0:
            break
        values = dense(plain_numbers(row_slice(X, row, row + 1), numeric, types))
        numeric = numeric[np.isnan(values[0])]
    is_unsure[numeric] = True
    return np.flatnonzero(is_unsure).tolist()


def _for_each[Item, Result](
    items: Iterable[Item],
    action: Callable[[Item], Result],
    label: Callable[[Item], Any],
) -> list[Result]:
    """Apply an action to columns, and raise one error that names all that fail."""
    results = []
    errors: dict[str, Exception] = {}
    for item in items:
        try:
            results.append(action(item))
        except (TypeError, ValueError) as error:
            errors[f"Column {label(item)!r} {error}"] = error
    if errors:
        is_type = any(isinstance(error, TypeError) for error in errors.values())
        cause = next(iter(errors.values()))
        raise (TypeError if is_type else ValueError)("\n".join(errors)) from cause
    return results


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
