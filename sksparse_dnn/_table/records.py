"""Saving dataclasses as plain data, and checking them when they are loaded."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, Self, get_args, get_origin

import numpy as np

type Saved = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Record:
    """Is saved field by field, so the fields' names are part of the saved format.

    A field is loaded by its annotation. An array's is ``Annotated`` with its dtype.
    """

    def is_sound(self) -> bool:
        """Say whether the fields of a loaded record make sense together."""
        return True

    def to_saved(self) -> Saved:
        """Return the record as plain data."""
        return {own.name: _plain(getattr(self, own.name)) for own in fields(self)}

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        """Return the record that ``to_saved`` described."""
        record = cls(*(_loaded(own.type, saved[own.name]) for own in fields(cls)))
        if not record.is_sound():
            raise ValueError(f"The saved model is damaged, in a {cls.__name__}.")
        return record


def _plain(value: Any) -> Any:
    if isinstance(value, Record):
        return value.to_saved()
    if isinstance(value, tuple):
        return list(map(_plain, value))
    is_objects = isinstance(value, np.ndarray) and value.dtype == object
    return list(value) if is_objects or isinstance(value, list) else value


def _loaded(kind: Any, value: Any) -> Any:
    origin = get_origin(kind)
    if origin is Annotated:
        return None if value is None else np.array(value, get_args(kind)[1])
    if origin is tuple:
        return tuple(_loaded(get_args(kind)[0], item) for item in value)
    if origin is list:
        return [tuple(item) if isinstance(item, list) else item for item in value]
    if isinstance(value, dict) and issubclass(kind, Record):
        return kind.from_saved(value)
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, kind):
        raise ValueError(f"The saved model is damaged: {value!r} is no {kind}.")
    return value
