"""How many workers to use, and how to keep them from crowding the cores."""

from __future__ import annotations

import pickle
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import joblib
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

from .._inputs.sample import Sample
from .._inputs.wrappers import exact_name, flatten, inherits

# Below this many cells, starting threads costs more than they save.
WORTH_THREADS = 200_000
_COLUMN_BYTES = 64_000_000
_USES_BLAS = (
    "LinearModel",
    "LinearClassifierMixin",
    "_GeneralizedLinearRegressor",
    "BaseMultilayerPerceptron",
    "KernelRidge",
)


@dataclass(frozen=True)
class Workers:
    count: int
    are_threads: bool

    @classmethod
    def choose(
        cls, n_jobs: int | None, model: Any, calls_model: bool, n_values: int
    ) -> Workers:
        """Follow `n_jobs`, else `joblib.parallel_config`, else the model's habit."""
        backend = get_active_backend(prefer="threads")[0]
        are_threads = _uses_threads(backend)
        if n_jobs is None:
            n_jobs = get_active_backend()[1]
        if n_jobs is None and are_threads:
            is_wanted = not calls_model and n_values >= WORTH_THREADS
            return cls(_own_threads(model) if is_wanted else 1, True)
        count = backend.effective_n_jobs(
            backend.default_n_jobs if n_jobs is None else n_jobs
        )
        if (
            are_threads
            and calls_model
            and count > 1
            and (own := _fixed_threads(model)) > 1
        ):
            count = min(count, max(joblib.cpu_count() // own, 1))
        return cls(count, are_threads or count == 1)

    @contextmanager
    def running(self, tasks: Iterable[Any], **hints: str) -> Iterator[Iterator[Any]]:
        """Run `delayed` tasks. `hints` say which kind of joblib backend to use."""
        with ExitStack() as stack:
            if self.are_threads and self.count > 1:
                stack.enter_context(_BlasLimit.of(self._share))
            yield stack.enter_context(closing(in_order(tasks, self.count, **hints)))

    @contextmanager
    def inside(self) -> Iterator[None]:
        """Limit OpenMP, whose setting is per thread, from within a task."""
        with ExitStack() as stack:
            if self.are_threads and self.count > 1:
                stack.enter_context(_limited("openmp", self._share))
            yield

    @property
    def _share(self) -> int:
        return max(joblib.cpu_count() // self.count, 1)


def in_order(
    tasks: Iterable[Any], n_jobs: int | None, **hints: str
) -> Generator[Any, None, None]:
    """The results of all tasks. A fixed order keeps their sum repeatable."""
    if n_jobs == 1:
        for task, args, kwargs in tasks:
            yield task.function(*args, **kwargs)
        return
    try:
        yield from Parallel(n_jobs, return_as="generator", batch_size=1, **hints)(tasks)
    except CancelledError as error:
        raise RuntimeError(
            "A worker was lost together with its copy of the model, so there is no "
            "result. Run the call again; if it ran out of memory, lower batch_size."
        ) from error


def check_can_travel(model: Any) -> None:
    """joblib's Dask backend would wait for ever on a model that cannot be pickled."""
    try:
        pickle.dumps(joblib.wrap_non_picklable_objects(model))
    except (TypeError, AttributeError, pickle.PicklingError) as error:
        raise TypeError(
            f"The model cannot be sent to other processes: {error}. Use joblib's "
            "threading backend, which is the default."
        ) from error


def are_threads() -> bool:
    """Whether workers would share this process."""
    return _uses_threads(get_active_backend(prefer="threads")[0])


def _uses_threads(backend: Any) -> bool:
    return bool(getattr(backend, "uses_threads", False))


class _BlasLimit:
    """BLAS has one setting per process, which the last overlapping call restores."""

    _lock: ClassVar = threading.Lock()
    _users: ClassVar = 0
    _limiter: ClassVar[Any] = None

    @classmethod
    @contextmanager
    def of(cls, n_threads: int) -> Iterator[None]:
        with cls._lock:
            if not cls._users:
                cls._limiter = _limited("blas", n_threads)
            cls._users += 1
        try:
            yield
        finally:
            with cls._lock:
                cls._users -= 1
                if not cls._users:
                    cls._limiter.restore_original_limits()


def column_mapper(
    n_jobs: int | None, model: Any, sample: Sample, n_columns: int
) -> Callable[..., Any]:
    """A `map` for work on whole columns, which stays in this process."""
    n_values = len(sample) * n_columns
    if n_values < WORTH_THREADS:
        return map
    # Each thread holds a few copies of a column, which must stay small beside X.
    thread_bytes = len(sample) * (26 if sample.weights is None else 64)
    budget = max(_COLUMN_BYTES, len(sample) * sample.table.row_bytes * 2 // 5)
    wanted = Workers.choose(n_jobs, model, False, n_values).count
    count = max(min(wanted, joblib.cpu_count(), budget // thread_bytes), 1)

    def mapper(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        tasks = [delayed(function)(item) for item in items]
        workers = Workers(min(count, len(tasks)), are_threads=True)
        with workers.running(tasks, backend="threading") as results:
            return list(results)

    return mapper


def _own_threads(model: Any) -> int:
    """How many threads the model's own `predict` uses."""
    final = flatten(model)[-1]
    follows_openmp = inherits(final, "XGBModel") and final.n_jobs is None
    if follows_openmp or exact_name(final).startswith("HistGradientBoosting"):
        return _pool_size("openmp")
    return _pool_size("blas") if inherits(final, *_USES_BLAS) else _fixed_threads(model)


def _fixed_threads(model: Any) -> int:
    """The threads that the model asks for itself, which no limit of ours reaches."""
    final = flatten(model)[-1]
    n_jobs = getattr(final, "n_jobs", None)
    if inherits(final, "CatBoost") or (inherits(final, "LGBMModel") and not n_jobs):
        return joblib.cpu_count()
    if not n_jobs or inherits(final, *_USES_BLAS):  # their n_jobs is for fitting
        return 1
    return n_jobs if n_jobs > 0 else max(joblib.cpu_count() + 1 + n_jobs, 1)


def _limited(api: str, n_threads: int) -> Any:
    return _pools(api).limit(limits=min(n_threads, _pool_size(api)))


def _pool_size(api: str) -> int:
    sizes = [pool["num_threads"] for pool in _pools(api).info()]
    return min([joblib.cpu_count(), *sizes])


def _pools(api: str) -> Any:
    return _controller(len(sys.modules)).select(user_api=api)


@lru_cache(maxsize=1)
def _controller(n_modules: int) -> ThreadpoolController:
    """Scanning for thread pools is slow, and only an import can add one."""
    return ThreadpoolController()
