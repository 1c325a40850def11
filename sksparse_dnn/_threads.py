"""Running independent tasks on threads, each with one BLAS thread."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from threading import Event
from typing import Any

from joblib import effective_n_jobs

from ._limits import BLAS, allowed_threads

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
        return BLAS.n_threads

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """Apply ``function`` to each item. The first error ends all the tasks."""
        # Pools that overlap, as under Dask or in a search, divide the cores.
        n_threads = min(len(items), self._n_threads // max(BLAS.n_users, 1))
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

        def assist() -> None:
            with BLAS.one_thread_here():
                work()

        try:
            assistants = [
                self._executor.submit(copy_context().run, assist)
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
    with BLAS.one_thread(), ThreadPoolExecutor(max(n_threads - 1, 1)) as executor:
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
