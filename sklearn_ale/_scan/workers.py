"""How many workers to use, and how to hand them their work."""

import pickle
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack
from functools import lru_cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import joblib
import numpy as np
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from .._data.sample import Sample
from .._models.adapter import adapter_for
from .._models.walk import flatten, walk
from .._threads import in_threads, pool_size

# Threads take turns at Python's lock. They gain only if each turn starts work on so
# many values, as it is otherwise over before another thread has woken up.
_WORTH_THREADS = 40_000
_COLUMN_BYTES = 64_000_000


class Workers:
    """The threads or processes of one call."""

    def __init__(self, model: Any, n_jobs: int | None, verbose: int = 0) -> None:
        finals = [
            p.model for p in walk(model) if not adapter_for(p.model).parts(p.model)
        ]
        self.n_jobs, self.verbose = n_jobs, verbose
        # Called after every item, for a caller that shows progress of its own.
        self.tick: Callable[[], Any] = lambda: None
        self._model_threads = _most_threads([flatten(model)[-1], *finals[:8]])
        self._packed: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()

    def count(self, calls_model: bool, n_values: int) -> int:
        """Follow `n_jobs`, else `joblib.parallel_config`, else the model's habit.

        `n_values` is about how many a worker would handle in one operation. Our own
        arithmetic on too few of them gets no threads, whatever was asked for.
        """
        backend, own = get_active_backend(prefer="threads")[0], self._model_threads
        n_jobs = get_active_backend()[1] if self.n_jobs is None else self.n_jobs
        if not _uses_threads(backend):
            return backend.effective_n_jobs(n_jobs or backend.default_n_jobs)
        if not calls_model and n_values < _WORTH_THREADS:
            return 1
        if n_jobs is None and calls_model:
            return 1
        if n_jobs is None:
            return pool_size(own) if isinstance(own, str) else own
        count = backend.effective_n_jobs(n_jobs)
        if calls_model and isinstance(own, int) and own > 1:
            # The model starts these threads itself, so no limit of ours reaches them.
            return min(count, max(joblib.cpu_count() // own, 1))
        return count

    def run(
        self,
        function: Callable[..., Any],
        shared: Sequence[Any],
        items: Iterable[Any],
        n_items: int,
        count: int | None,
        prefer: str = "threads",
    ) -> Generator[Any, None, None]:
        """``function(*shared, item)`` for each item, in order so that sums repeat.

        `prefer` is the kind of joblib backend to use if the user has chosen none.
        """
        backend = get_active_backend(prefer=prefer)[0]
        count = min(backend.effective_n_jobs(count or backend.default_n_jobs), n_items)
        with ExitStack() as stack:
            if count == 1:
                results = (function(*shared, item) for item in items)
            elif _uses_threads(backend):
                results = in_threads(partial(function, *shared), items, count, count)
            else:
                packed = [self._pack(own, backend) for own in shared]
                task = partial(_unpacked, function)
                results = _in_processes(task, packed, items, count, prefer)
            stack.callback(results.close)
            if self.verbose:
                from tqdm import tqdm  # plain text, which works in notebooks too

                results = stack.enter_context(tqdm(results, "ALE", n_items))
            for result in results:
                self.tick()
                yield result

    def map_columns(self, sample: Sample, function: Any, columns: Any) -> Iterable[Any]:
        """`map` for work on whole columns, which stays in this process."""
        n_values = len(sample) // 2
        # Each thread holds a few copies of a column, which must stay small beside X.
        thread_bytes = len(sample) * (26 if sample.weights is None else 64)
        budget = max(_COLUMN_BYTES, len(sample) * sample.table.row_bytes * 2 // 5)
        most = max(min(joblib.cpu_count(), budget // thread_bytes), 1)
        count = min(self.count(False, n_values), most)
        if count == 1 or n_values < _WORTH_THREADS:
            return map(function, columns)
        return list(in_threads(function, columns, count, len(columns)))

    def _pack(self, value: Any, backend: Any) -> Any:
        """Pickle once per call. joblib sends a large array once to each worker."""
        if value not in self._packed:
            try:
                data = pickle.dumps(joblib.wrap_non_picklable_objects(value, False))
            except (TypeError, AttributeError, pickle.PicklingError) as error:
                raise TypeError(
                    f"The model cannot be sent to other processes: {error}. Use "
                    "joblib's threading backend, which is the default."
                ) from error
            self._packed[value] = np.frombuffer(data, dtype=np.uint8)
            # Dask would put it on one worker, and then send every task there.
            if client := getattr(backend, "client", None):
                self._packed[value] = client.scatter(
                    self._packed[value], broadcast=True, hash=False
                )
        return self._packed[value]


def _most_threads(models: list[Any]) -> int | str:
    """What a wrapper or its members use to predict: a pool if any, else the most."""
    counts = [adapter_for(own).threads(own) for own in models]
    return next((own for own in counts if isinstance(own, str)), None) or max(counts)


def _in_processes(
    function: Any, shared: list[Any], items: Iterable[Any], count: int, prefer: str
) -> Generator[Any, None, None]:
    tasks = (delayed(function)(*shared, item) for item in items)
    backend = get_active_backend(prefer=prefer)[0]
    if not backend.supports_return_generator:
        # That is multiprocessing, and OpenMP's threads hang in a forked process.
        tasks = (delayed(_alone)(function, *shared, item) for item in items)
        yield from Parallel(count, batch_size=1, prefer=prefer)(tasks)
        return
    try:
        yield from Parallel(count, return_as="generator", batch_size=1, prefer=prefer)(
            tasks
        )
    except CancelledError as error:
        raise RuntimeError(
            "A worker was lost together with its copy of the model, so there is no "
            "result. Run the call again; if it ran out of memory, lower batch_size."
        ) from error


def _alone(function: Callable[..., Any], *arguments: Any) -> Any:
    with threadpool_limits(1):
        return function(*arguments)


def _unpacked(function: Callable[..., Any], *arguments: Any) -> Any:
    *packed, item = arguments
    return function(*(_unpickle(own.tobytes()) for own in packed), item)


# A worker gets the same model with every batch, and opens it only once.
_unpickle = lru_cache(maxsize=2)(pickle.loads)


def _uses_threads(backend: Any) -> bool:
    return bool(getattr(backend, "uses_threads", False))
