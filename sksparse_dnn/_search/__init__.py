"""A grid search that shares the work between its candidates."""

# Saved searches of format 1 look their refit rule up under this module's name.
from .search import SparsitySearchCV

__all__ = ["SparsitySearchCV"]
