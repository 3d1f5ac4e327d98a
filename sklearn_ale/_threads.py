"""Share the cores between our threads and those of BLAS and OpenMP."""

import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import lru_cache

import joblib
from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController

# A job of fewer rows is too short to search for the pools of threads.
_MANY_ROWS = 5_000
_blas_lock = threading.Lock()


@contextmanager
def sharing_cores[Item, Result](
    function: Callable[[Item], Result], n_threads: int
) -> Iterator[Callable[[Item], Result]]:
    """Give `function` as one of `n_threads` should call it, on its share of cores."""
    share, config = max(joblib.cpu_count() // n_threads, 1), get_config()

    def task(item: Item) -> Result:
        # These three settings are per thread.
        with (
            config_context(**config),
            joblib.parallel_config("threading"),
            _limit("openmp", share),
        ):
            return function(item)

    with _blas_limit(share):
        yield task


def in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], n_threads: int
) -> Generator[Result]:
    """`map` for our own short tasks, which joblib would poll only every 10 ms."""
    with (
        sharing_cores(function, n_threads) as task,
        ThreadPoolExecutor(n_threads) as pool,
    ):
        yield from pool.map(task, items)


@contextmanager
def single_threaded(n_rows: int) -> Iterator[None]:
    """Disable the model's own parallelism, to predict a few of a job's `n_rows`."""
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


def _limit(api: str, n_threads: int) -> AbstractContextManager[object]:
    """Lower a pool to `n_threads`. One that the user has made smaller stays so."""
    limit = 1 if n_threads == 1 else min(n_threads, pool_size(api))
    return _pools(api).limit(limits=limit)


@contextmanager
def _blas_limit(n_threads: int) -> Iterator[None]:
    """BLAS has one setting per process, so of overlapping calls only one changes it."""
    with ExitStack() as stack:
        if _blas_lock.acquire(blocking=False):
            stack.callback(_blas_lock.release)
            stack.enter_context(_limit("blas", n_threads))
        yield
