"""From users' containers to number fields and category fields."""

from .column import refuse_missing
from .containers import as_container, output_dtype
from .levels import MISSING, OTHER
from .schema import Schema
from .table import Table

__all__ = [
    "MISSING",
    "OTHER",
    "Schema",
    "Table",
    "as_container",
    "output_dtype",
    "refuse_missing",
]
