"""Reading small tables in the tests of columns."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest

from sksparse_dnn._table.table import Table

LIBRARIES = pytest.mark.parametrize("hold", [pd.DataFrame, pl.DataFrame, pa.table])


def learn(X, categorical=None, rows=None, **options):
    return Table.learn(X, categorical, rows, numbers_only=False, **options)[0]


def read(table, X):
    return table.read(table.check(X), warn_unseen=True)


def numbers(table, X):
    return read(table, X).numbers(slice(None))


def categories(table, X, field=0):
    """Return each row's level, or else its code."""
    codes = read(table, X).codes[:, field]
    return [table.levels[field].values[code] if code >= 0 else code for code in codes]


def column(values, dtype=None):
    return pd.DataFrame({"a": pd.Series(values, dtype=dtype)})


def named_fields(table, X):
    names = (name.strip(" ()") for name in table.field_names([""]))
    return dict(zip(names, numbers(table, X).T, strict=False))


def reloaded(table):
    return Table.from_saved(table.to_saved())
