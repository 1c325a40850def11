"""Running independent tasks on threads, each with one BLAS thread."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Event, Lock
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads the BLAS that Numba calls)
from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController

from ._sklearn import allowed_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

#: BLAS's threads pay for a forward pass with this many multiplications.
_MIN_BLAS_WORK = 4e6

#: The failure flags of the pools that the current task runs in.
_FAILURES: ContextVar[tuple[Event, ...]] = ContextVar("failures", default=())


class _Cancelled(BaseException):
    """Ends a task because another one has failed. It never reaches the user."""


def check_cancelled() -> None:
    """End the current task if one beside it has failed or been interrupted."""
    for failure in _FAILURES.get():
        if failure.is_set():
            raise _Cancelled


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """BLAS's limit is process-wide, so the last pool to close restores it."""

    def __init__(self) -> None:
        self.n_pools = 0
        self._lock = Lock()
        self._limiter: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self.n_pools:
                self._limiter = _blas().limit(limits=1)
            self.n_pools += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self.n_pools = max(self.n_pools - 1, 0)
            if not self.n_pools:
                self._limiter.restore_original_limits()

    def after_fork(self) -> None:
        """Forget the parent's pools, whose threads don't exist in the child."""
        self._lock = Lock()
        if self.n_pools:
            self.n_pools = 1
            self.__exit__()


_BLAS_LIMIT = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_BLAS_LIMIT.after_fork)


class Pool:
    """The calling thread and its assistants. ``thread_pool`` makes one."""

    def __init__(self, executor: ThreadPoolExecutor | None, n_threads: int) -> None:
        self._executor = executor
        self._n_threads = n_threads

    @property
    def n_blas_threads(self) -> int:
        """The threads that BLAS has for each task."""
        if self._executor is not None:
            return 1
        return max((blas.num_threads for blas in _blas().lib_controllers), default=1)

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """Apply ``function`` to each item. The first error ends all the tasks."""
        # Pools that overlap, as under Dask or in a search, divide the cores.
        n_threads = min(len(items), self._n_threads // max(_BLAS_LIMIT.n_pools, 1))
        if self._executor is None or n_threads < 2:
            return [function(item) for item in items]
        results: list[Any] = [None] * len(items)
        waiting, failure = iter(range(len(items))), Event()
        failures, errors = (*_FAILURES.get(), failure), []

        def work() -> None:
            token = _FAILURES.set(failures)
            try:
                for index in waiting:
                    check_cancelled()
                    results[index] = function(items[index])
            except BaseException as error:
                errors.append(error)
                failure.set()
            finally:
                _FAILURES.reset(token)

        try:
            assistants = [
                self._executor.submit(copy_context().run, work)
                for _ in range(n_threads - 1)
            ]
            work()
            # One that is still queued has nothing left to do, and may never start.
            wait([assistant for assistant in assistants if not assistant.cancel()])
        finally:
            failure.set()
        if errors:
            raise errors[0]
        return results


#: Runs tasks one after the other, and leaves BLAS its threads.
NO_POOL = Pool(None, 1)


@contextmanager
def thread_pool(n_jobs: int | None = None) -> Iterator[Pool]:
    """Lend a pool. With None it has as many threads as OpenMP code would use."""
    n_threads = allowed_threads() if n_jobs is None else effective_n_jobs(n_jobs)
    with _BLAS_LIMIT, ThreadPoolExecutor(max(n_threads - 1, 1)) as executor:
        yield Pool(executor, n_threads)


def training_pool(
    n_jobs: int | None, n_models: int, work_per_batch: int
) -> AbstractContextManager[Pool]:
    """Lend a pool for some models. A lone large one uses BLAS's threads instead."""
    if (
        n_models == 1
        and work_per_batch > _MIN_BLAS_WORK
        and (n_jobs is None or effective_n_jobs(n_jobs) >= NO_POOL.n_blas_threads > 1)
    ):
        return nullcontext(NO_POOL)
    return thread_pool(n_jobs if n_models > 1 else 1)
