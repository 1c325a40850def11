"""How many threads we may start, and how many BLAS may."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from threading import Lock
from typing import Any

import scipy.linalg  # noqa: F401  (loads the BLAS that the kernels call)
from joblib import cpu_count
from threadpoolctl import OpenBLASController, ThreadpoolController


@cache
def _libraries(user_api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=user_api)


@cache
def _n_cores() -> int:
    return cpu_count(only_physical_cores=True)


def allowed_threads() -> int:
    """Return the number of threads that scikit-learn's OpenMP code would use here."""
    limits = [library.num_threads for library in _libraries("openmp").lib_controllers]
    if not (limits and os.environ.get("OMP_NUM_THREADS")):
        limits.append(_n_cores())
    return min(limits)


@contextmanager
def _control_of_openblas() -> Iterator[None]:
    """Borrow the right to set OpenBLAS's limit, and leave it to no thread.

    threadpoolctl gives that right to the first thread that uses it, and silently
    ignores the others. A fit may begin on any thread, and the last may end on another.
    """
    OpenBLASController.clear_controlling_thread(force=True)
    try:
        yield
    finally:
        OpenBLASController.clear_controlling_thread()


class _Blas:
    """The BLAS libraries. Some have a limit per thread, and some one per process."""

    def __init__(self) -> None:
        #: The number of open ``one_thread`` blocks.
        self.n_users = 0
        self._lock = Lock()
        self._per_thread: Any = None
        self._limiter: Any = None

    @property
    def n_threads(self) -> int:
        """The number of threads that a product would use now."""
        libraries = _libraries("blas").lib_controllers
        return max((library.num_threads for library in libraries), default=1)

    def one_thread_here(self) -> AbstractContextManager[Any]:
        """Extend an open ``one_thread`` block to the current thread."""
        return self._per_thread.limit(limits=1)

    @contextmanager
    def one_thread(self) -> Iterator[None]:
        """Limit BLAS to one thread. The last of overlapping blocks lifts the limit."""
        with self._lock:
            if not self.n_users:
                self._limit_the_process()
            self.n_users += 1
        try:
            with self.one_thread_here():
                yield
        finally:
            with self._lock:
                self._leave(1)

    def _limit_the_process(self) -> None:
        blas = _libraries("blas")
        if self._per_thread is None:
            paths: dict[bool, list[str]] = {True: [], False: []}
            for library in blas.lib_controllers:
                with _control_of_openblas():
                    scope = library.info(debugging_info=True)["thread_limit_scope"]
                paths[scope == "current_thread"].append(library.filepath)
            self._per_process = blas.select(filepath=paths[False])
            self._per_thread = blas.select(filepath=paths[True])
        with _control_of_openblas():
            self._limiter = self._per_process.limit(limits=1)

    def _leave(self, n_users: int) -> None:
        is_last = 0 < self.n_users <= n_users
        self.n_users = max(self.n_users - n_users, 0)
        if is_last:
            with _control_of_openblas():
                self._limiter.restore_original_limits()

    def after_fork(self) -> None:
        """Forget the parent's blocks, whose threads don't exist in the child."""
        self._lock = Lock()
        self._leave(self.n_users)


BLAS = _Blas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=BLAS.after_fork)
