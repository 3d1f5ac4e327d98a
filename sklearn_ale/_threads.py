"""Threads of our own, which share the cores with those of BLAS and OpenMP."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

import joblib
from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController

# A job of fewer rows is too short to search for the pools of threads.
_MANY_ROWS = 5_000

_blas_lock = threading.Lock()
_blas_users: list[Any] = []


def in_threads(
    function: Callable[[Any], Any], items: Iterable[Any], count: int, n_ahead: int
) -> Generator[Any, None, None]:
    """`map` on `count` threads, which get at most `n_ahead` items ahead of the caller.

    joblib looks for results every 10 ms, which is longer than many passes take.
    """
    share, config = max(joblib.cpu_count() // count, 1), get_config()

    def task(item: Any) -> Any:
        # These three settings are per thread.
        with (
            config_context(**config),
            joblib.parallel_config("threading"),
            _limit("openmp", share),
        ):
            return function(item)

    pool = ThreadPoolExecutor(count)
    waiting: deque[Future[Any]] = deque()
    with _blas_limit(share):
        try:
            for item in items:
                waiting.append(pool.submit(task, item))
                if len(waiting) > n_ahead:
                    yield _result(waiting.popleft())
            while waiting:
                yield _result(waiting.popleft())
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _result(future: Future[Any]) -> Any:
    """Wait in short spells, since not every Ctrl-C ends a wait for a lock."""
    while not future.done():
        wait([future], timeout=0.05)
    return future.result()


@contextmanager
def on_few_of(n_rows: int) -> Iterator[None]:
    """For calling a model on a few of so many rows, where workers would hold it up."""
    with joblib.parallel_config("sequential"), ExitStack() as stack:
        if n_rows >= _MANY_ROWS:  # once woken, these spin on cores that ours will need
            stack.enter_context(_blas_limit(1))
            stack.enter_context(_limit("openmp", 1))
        yield


def pool_size(api: str) -> int:
    """The threads that "blas" or "openmp" would use now."""
    sizes = [pool["num_threads"] for pool in _pools(api).info()]
    return min([joblib.cpu_count(), *sizes])


def _pools(api: str) -> ThreadpoolController:
    return _all_pools(len(sys.modules)).select(user_api=api)


@lru_cache(maxsize=1)
def _all_pools(n_modules: int) -> ThreadpoolController:
    """The search for them is slow, and need only be repeated after an import."""
    return ThreadpoolController()


def _limit(api: str, n_threads: int) -> Any:
    """Lower a pool to `n_threads`. One that the user has made smaller stays so."""
    limit = 1 if n_threads == 1 else min(n_threads, pool_size(api))
    return _pools(api).limit(limits=limit)


@contextmanager
def _blas_limit(n_threads: int) -> Iterator[None]:
    """BLAS has one setting per process. Of overlapping calls, the last restores it."""
    with _blas_lock:
        _blas_users.append(_blas_users[0] if _blas_users else _limit("blas", n_threads))
    try:
        yield
    finally:
        with _blas_lock:
            limiter = _blas_users.pop()
            if not _blas_users:
                limiter.restore_original_limits()
