import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier, Event, Thread, current_thread, get_ident
from threading import enumerate as all_threads

import pytest
from joblib import parallel_config
from threadpoolctl import ThreadpoolController, threadpool_limits

from sksparse_dnn._threads import (
    check_cancelled,
    distribute,
    has_remote_workers,
    thread_pool,
    training_pool,
)

#: Only a test that fails waits for this many seconds.
PATIENCE = 5


def blas_threads():
    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    return {library.num_threads for library in libraries}


def until_cancelled():
    for _ in range(1000 * PATIENCE):
        check_cancelled()
        Event().wait(0.001)


def test_tasks_run_side_by_side_and_no_thread_outlives_the_pool():
    barrier, before = Barrier(3, timeout=PATIENCE), set(all_threads())

    def task(item):
        barrier.wait()
        return item, get_ident()

    with thread_pool(3) as pool:
        items, threads = zip(*pool.map(task, range(9)), strict=True)
    assert items == tuple(range(9)) and len(set(threads)) == 3
    assert set(all_threads()) <= before


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
@pytest.mark.parametrize("caller_fails", [False, True])
@pytest.mark.parametrize("is_nested", [False, True])
def test_an_error_in_one_thread_ends_the_others(error, caller_fails, is_nested):
    barrier, caller = Barrier(2, timeout=PATIENCE), current_thread()
    started, finished = [], []

    def task(item):
        started.append(item)
        barrier.wait()
        if (current_thread() is caller) == caller_fails:
            raise error("the cause")
        if is_nested:
            with thread_pool(4) as inner:
                inner.map(lambda _: until_cancelled(), range(2))
        else:
            until_cancelled()
        finished.append(item)

    with pytest.raises(error, match="the cause"), thread_pool(2) as pool:
        pool.map(task, range(10))
    assert sorted(started) == [0, 1] and not finished
    check_cancelled()


def test_a_task_may_use_its_own_pool():
    barrier, results = Barrier(2, timeout=PATIENCE), []
    with thread_pool(2) as pool:

        def task(item):
            barrier.wait()
            return pool.map(abs, [item, -item])

        thread = Thread(target=lambda: results.extend(pool.map(task, [1, 2])))
        thread.start()
        thread.join(PATIENCE)
        found = list(results)
        if thread.is_alive():
            # Free the threads, so that the test fails rather than hangs.
            while not (queue := pool._executor._work_queue).empty():
                queue.get().run()
    assert found == [[1, 1], [2, 2]]


def test_the_last_of_overlapping_pools_restores_the_blas_limit():
    with threadpool_limits(2):
        before, first, second = blas_threads(), thread_pool(2), thread_pool(2)
        first.__enter__()
        with pytest.raises(ZeroDivisionError), second as pool:
            first.__exit__(None, None, None)
            assert blas_threads() == {1}
            pool.map(lambda item: 1 / item, [1, 0])
        assert blas_threads() == before


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_lone_large_network_uses_no_more_threads_than_n_jobs(n_jobs):
    with threadpool_limits(4), training_pool(n_jobs, 1, 10**9):
        assert max(blas_threads()) <= n_jobs


def on_another_thread(function):
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(function).result()


def test_any_thread_can_limit_blas_whichever_has_set_it_before():
    def inside_a_pool():
        with thread_pool(2):
            return blas_threads()

    with threadpool_limits(2):
        before = blas_threads()
        assert on_another_thread(inside_a_pool) == inside_a_pool() == {1}
        assert blas_threads() == before
    assert blas_threads() == {1}


def test_the_limit_is_restored_by_another_thread_than_the_one_that_set_it():
    has_begun, may_end = Event(), Event()

    def last():
        with thread_pool(2):
            has_begun.set()
            may_end.wait(PATIENCE)

    with threadpool_limits(2), ThreadPoolExecutor(1) as executor:
        before = blas_threads()
        with thread_pool(2):
            ending = executor.submit(last)
            has_begun.wait(PATIENCE)
        assert blas_threads() == {1}
        may_end.set()
        ending.result()
        assert blas_threads() == before


def test_distributed_tasks_run_side_by_side_with_one_blas_thread_each():
    barrier = Barrier(3, timeout=PATIENCE)

    def task(item):
        barrier.wait()
        return item, get_ident(), max(blas_threads())

    with threadpool_limits(2):
        before = blas_threads()
        results = distribute([partial(task, n) for n in range(9)], 3, is_brief=False)
        assert blas_threads() == before
    items, threads, limits = zip(*results, strict=True)
    assert items == tuple(range(9)) and len(set(threads)) == 3 and set(limits) == {1}


@pytest.mark.parametrize("n_jobs, is_brief", [(1, False), (4, True), (None, False)])
def test_brief_or_limited_tasks_stay_on_the_calling_thread(n_jobs, is_brief):
    with threadpool_limits(1):
        assert distribute([get_ident] * 4, n_jobs, is_brief) == [get_ident()] * 4


def fail():
    raise ValueError("the cause")


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)
    until_cancelled()


@pytest.mark.parametrize(
    "action, error", [(fail, ValueError), (press_ctrl_c, KeyboardInterrupt)]
)
@pytest.mark.parametrize("culprit", [0, 1])
def test_an_error_or_ctrl_c_ends_all_distributed_tasks(action, error, culprit, request):
    # A process that was started in the background ignores Ctrl-C.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(partial(signal.signal, signal.SIGINT, handler))
    barrier = Barrier(2, timeout=PATIENCE)
    running = set()
    finished = []

    def task(item):
        running.add(item)
        try:
            if item < 2:
                barrier.wait()
            action() if item == culprit else until_cancelled()
            finished.append(item)
        finally:
            running.remove(item)

    with threadpool_limits(2):
        before = blas_threads()
        threads = set(all_threads())
        with pytest.raises(error):
            distribute([partial(task, n) for n in range(10)], 2, is_brief=False)
        assert not running and not finished
        assert blas_threads() == before
    assert set(all_threads()) <= threads
    assert distribute([check_cancelled] * 2, 2, is_brief=False) == [None, None]


@pytest.mark.parametrize(
    "backend, expected", [("loky", True), ("threading", False), ("sequential", False)]
)
def test_workers_are_remote_only_if_chosen_and_never_inside_a_task(backend, expected):
    assert not has_remote_workers()
    with parallel_config(backend=backend):
        assert has_remote_workers() == expected
        assert distribute([has_remote_workers], 1, is_brief=False) == [False]
