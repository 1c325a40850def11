"""Storing arrays that have many zeros compactly, anywhere in some plain data."""

from typing import Any

import numpy as np

type Saved = dict[str, Any]

_PACKED = "__packed__"
_MIN_SIZE = 256


def pack(value: Any) -> Any:
    """Replace arrays with many zeros by a bit per entry and the other values."""
    if isinstance(value, dict):
        return {name: pack(item) for name, item in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], dict | np.ndarray):
        return [pack(item) for item in value]
    is_floats = isinstance(value, np.ndarray) and value.dtype.kind == "f"
    if not is_floats or value.size < _MIN_SIZE or (is_kept := value != 0).mean() > 0.8:
        return value
    return {
        _PACKED: np.packbits(is_kept),
        "values": value[is_kept],
        "shape": [*value.shape],
    }


def unpack(value: Any) -> Any:
    """Undo ``pack``."""
    if isinstance(value, list) and value and isinstance(value[0], dict | np.ndarray):
        return [unpack(item) for item in value]
    if not isinstance(value, dict):
        return value
    if _PACKED not in value:
        return {name: unpack(item) for name, item in value.items()}
    array = np.zeros(value["shape"], value["values"].dtype)
    is_kept = np.unpackbits(value[_PACKED], count=array.size).view(bool)
    array.reshape(-1)[is_kept] = value["values"]
    return array
