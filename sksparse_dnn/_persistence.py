"""The saved form of a fitted estimator: plain data, with a format version."""

from typing import Any

import numpy as np

#: Raise this when the saved form changes, and migrate older ones in ``from_saved``.
FORMAT_VERSION = 1

_PACKED = "__packed__"
_MIN_PACKED_SIZE = 256


def to_saved(attributes: dict[str, Any]) -> dict[str, Any]:
    """Return an estimator's attributes as they are saved."""
    saved = {
        name: _pack(value) if name == "_model" else value
        for name, value in attributes.items()
        if name != "_predictor"
    }
    return {**saved, "_format_version": FORMAT_VERSION}


def from_saved(saved: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes of a saved estimator."""
    attributes = dict(saved)
    version = attributes.pop("_format_version", FORMAT_VERSION)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This model was saved in format version {version}, by a newer release of "
            f"sksparse_dnn. This one reads versions up to {FORMAT_VERSION}: upgrade it."
        )
    if "_model" in attributes:
        attributes["_model"] = _unpack(attributes["_model"])
    return attributes


def _pack(value: Any) -> Any:
    """Replace arrays with many zeros by a bit per entry and the other values."""
    if isinstance(value, dict):
        return {name: _pack(item) for name, item in value.items()}
    is_floats = isinstance(value, np.ndarray) and value.dtype.kind == "f"
    if not is_floats or value.size < _MIN_PACKED_SIZE:
        return value
    is_kept = value != 0
    if is_kept.mean() > 0.8:
        return value
    return {
        _PACKED: np.packbits(is_kept),
        "values": value[is_kept],
        "shape": [*value.shape],
    }


def _unpack(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if _PACKED not in value:
        return {name: _unpack(item) for name, item in value.items()}
    array = np.zeros(value["shape"], value["values"].dtype)
    is_kept = np.unpackbits(value[_PACKED], count=array.size).view(bool)
    array.reshape(-1)[is_kept] = value["values"]
    return array
