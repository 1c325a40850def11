"""Running independent tasks at once, each with one BLAS thread.

Long tasks go through joblib. It looks for results only every 10 ms, so tasks as brief
as an epoch or a block of predictions go through a ``Pool`` of local threads.
"""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from functools import partial
from threading import Event, Thread
from time import monotonic, sleep
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from ._limits import BLAS, allowed_threads

#: BLAS's threads pay for a forward pass with this many multiplications.
_MIN_BLAS_WORK = 4e6
_MAX_SECONDS_TO_END = 2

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


def _n_threads(n_jobs: int | None) -> int:
    return allowed_threads() if n_jobs is None else effective_n_jobs(n_jobs)


@contextmanager
def thread_pool(n_jobs: int | None = None) -> Iterator[Pool]:
    """Lend a pool. With None it has as many threads as OpenMP code would use."""
    n_threads = _n_threads(n_jobs)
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


class _Tasks:
    """The tasks of one call to joblib, which can't itself stop a thread."""

    def __init__(self) -> None:
        self._failures = (*_FAILURES.get(), Event())
        self._ends: list[Event] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return _Tasks, ()

    def run[Result](self, task: Callable[[], Result]) -> Result:
        """Run a task on any worker."""
        self._ends.append(end := Event())
        try:
            with _FAILURES.set(self._failures), BLAS.one_thread():
                check_cancelled()
                return task()
        finally:
            end.set()

    def cancel(self) -> None:
        """End the tasks that still run in this process."""
        self._failures[-1].set()
        for end in self._ends:
            end.wait()


def _is_dask_task() -> bool:
    """Say whether Dask runs this thread. Its joblib backend counts no nesting."""
    try:
        sys.modules["distributed"].get_worker()
    except KeyError, ValueError:
        return False
    return True


def has_remote_workers() -> bool:
    """Say whether the user has chosen a joblib backend, and this isn't its task."""
    backend, _ = get_active_backend(prefer="threads")
    uses_threads = getattr(backend, "uses_threads", False)
    is_nested = backend.nesting_level or _FAILURES.get() or _is_dask_task()
    return not (uses_threads or is_nested)


def _shielded[Result](call: Callable[[], Result], cancel: Callable[[], None]) -> Result:
    """Call joblib from another thread, and leave no thread behind, even on Ctrl-C.

    An interrupt while joblib starts its threads would strand them.
    """
    future = Future[Result]()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)
        # joblib tells its threads to end, but doesn't wait for them.
        for worker in threading.enumerate():
            if getattr(worker, "_parent", None) is thread:
                worker.join()

    thread = Thread(target=run)
    try:
        thread.start()
        while thread.is_alive():
            thread.join(timeout=0.05)
    finally:
        cancel()
        # A thread whose start was interrupted can't be joined yet.
        deadline = monotonic() + _MAX_SECONDS_TO_END
        while thread in threading.enumerate() and monotonic() < deadline:
            sleep(0.001)
    return future.result()


def distribute[Result](
    tasks: Sequence[Callable[[], Result]], n_jobs: int | None, is_brief: bool
) -> list[Result]:
    """Run tasks on the user's joblib backend, or else on threads unless brief."""
    group = _Tasks()

    def run_all(parallel: Parallel) -> list[Result]:
        try:
            return parallel(delayed(group.run)(task) for task in tasks)
        finally:
            group.cancel()

    if has_remote_workers():
        return run_all(Parallel(-1 if n_jobs is None else n_jobs))
    # Fits that overlap, as in a search, divide the cores.
    n_threads = min(_n_threads(n_jobs) // (BLAS.n_users + 1), len(tasks))
    if is_brief or n_threads < 2:
        return run_all(Parallel(1, backend="threading"))
    parallel = Parallel(n_threads, backend="threading")
    return _shielded(partial(run_all, parallel), group.cancel)
