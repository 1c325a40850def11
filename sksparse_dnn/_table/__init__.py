"""Reading the columns of X as numeric and categorical fields.

A field is one variable that a column yields. Most columns yield one, but a date yields
several, such as its trend and its weekday. A level is a known value of a categorical
field, and a gap is a missing value.
"""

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
