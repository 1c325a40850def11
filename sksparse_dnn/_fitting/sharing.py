"""Work that several fits have in common, such as the candidates of a search."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import Any

_ACTIVE: ContextVar[SharedWork | None] = ContextVar("shared_work", default=None)


class SharedWork:
    """Keeps the prepared data and the pre-trained layers of the fits that use it.

    Results are found by the values that they depend on, so a fit gives the same model
    with it as without it. Fits may use it from several threads at once.
    """

    def __init__(self) -> None:
        self._locks: dict[Hashable, Lock] = {}
        self._results: dict[Hashable, Any] = {}

    @contextmanager
    def active(self) -> Iterator[None]:
        """Let the fits of this thread share their work."""
        token = _ACTIVE.set(self)
        try:
            yield
        finally:
            _ACTIVE.reset(token)

    def get[Result](self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Return the result for ``key``, which only the first caller computes."""
        with self._locks.setdefault(key, Lock()):
            if key not in self._results:
                self._results[key] = compute()
            return self._results[key]


def shared[Result](
    key: Callable[[], Hashable], compute: Callable[[], Result]
) -> Result:
    """Return ``compute()``, or what an earlier fit with the same ``key()`` got."""
    work = _ACTIVE.get()
    return compute() if work is None else work.get(key(), compute)


def is_sharing() -> bool:
    """Say whether this fit is one of several that share their work."""
    return _ACTIVE.get() is not None
