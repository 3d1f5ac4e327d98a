"""How many workers to use, and how to hand them their work."""

import pickle
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing
from functools import lru_cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import joblib
import numpy as np
from joblib.parallel import ParallelBackendBase, get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from .._data.sample import Sample
from .._models.adapter import adapter_for
from .._models.walk import flatten, walk
from .._threads import in_threads, pool_size, sharing_cores

# Threads take turns at Python's lock. They gain only if each turn starts work on so
# many values, as it is otherwise over before another thread has woken up.
_WORTH_THREADS = 40_000
_COLUMN_BYTES = 64_000_000


class Workers:
    """The threads or processes of one call."""

    def __init__(self, model: object, n_jobs: int | None, verbose: int = 0) -> None:
        finals = [
            p.model for p in walk(model) if not adapter_for(p.model).parts(p.model)
        ]
        self.n_jobs, self.verbose = n_jobs, verbose
        self._model_threads = _most_threads([flatten(model)[-1], *finals[:8]])
        self._packed: WeakKeyDictionary[object, object] = WeakKeyDictionary()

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

    def run[Item, Result](
        self,
        function: Callable[..., Result],
        shared: Sequence[object],
        items: Sequence[Item],
        count: int | None,
        *,
        load: Callable[[Item], object] = lambda item: item,
        prefer: str = "threads",
        calls_model: bool = True,
    ) -> Generator[Result]:
        """``function(*shared, load(item))`` for each item, with results in order.

        Items are loaded in this process, and only when their turn comes. `prefer` is
        the kind of joblib backend to use if the user has chosen none.
        """
        backend = get_active_backend(prefer=prefer)[0]
        count = min(
            backend.effective_n_jobs(count or backend.default_n_jobs), len(items)
        )

        def call(item: Item) -> Result:
            return function(*shared, load(item))

        with ExitStack() as stack:
            if count == 1:
                results = (call(item) for item in items)
            elif not _uses_threads(backend):
                packed = [self._pack(value, backend) for value in shared]
                task = partial(_unpacked, function)
                if not backend.supports_return_generator:
                    # That is multiprocessing, and OpenMP hangs in a forked process.
                    task = partial(_alone, task)
                tasks = (delayed(task)(*packed, load(item)) for item in items)
                results = _on_joblib(tasks, count, prefer)
            elif calls_model:
                shared_call = delayed(stack.enter_context(sharing_cores(call, count)))
                results = _on_joblib(map(shared_call, items), count, prefer)
            else:
                results = in_threads(call, items, count)
            stack.enter_context(closing(results))
            if self.verbose:
                from tqdm import tqdm  # plain text, which works in notebooks too

                results = stack.enter_context(tqdm(results, "ALE", len(items)))
            yield from results

    def map_columns[Item, Result](
        self,
        sample: Sample,
        function: Callable[[Item], Result],
        columns: Sequence[Item],
    ) -> Iterable[Result]:
        """`map` for work on whole columns, which stays in this process."""
        n_values = len(sample) // 2
        # Each thread holds a few copies of a column, which must stay small beside X.
        thread_bytes = len(sample) * (26 if sample.weights is None else 64)
        budget = max(_COLUMN_BYTES, len(sample) * sample.table.row_bytes * 2 // 5)
        most = max(min(joblib.cpu_count(), budget // thread_bytes), 1)
        count = min(self.count(False, n_values), most)
        if count == 1 or n_values < _WORTH_THREADS:
            return map(function, columns)
        return list(in_threads(function, columns, count))

    def _pack(self, value: object, backend: ParallelBackendBase) -> object:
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


def _most_threads(models: list[object]) -> int | str:
    """What a wrapper or its members use to predict: a pool if any, else the most."""
    counts = [adapter_for(own).threads(own) for own in models]
    return next((own for own in counts if isinstance(own, str)), None) or max(counts)


def _on_joblib(tasks: Iterable[object], count: int, prefer: str) -> Generator[Any]:
    backend = get_active_backend(prefer=prefer)[0]
    kind = "generator" if backend.supports_return_generator else "list"
    try:
        yield from Parallel(count, return_as=kind, batch_size=1, prefer=prefer)(tasks)
    except CancelledError as error:
        raise RuntimeError(
            "A worker was lost together with its copy of the model, so there is no "
            "result. Run the call again; if it ran out of memory, lower batch_size."
        ) from error


def _alone[Result](function: Callable[..., Result], *arguments: object) -> Result:
    with threadpool_limits(1):
        return function(*arguments)


def _unpacked[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    *packed, item = arguments
    return function(*(_unpickle(own.tobytes()) for own in packed), item)


# A worker gets the same model with every batch, and opens it only once.
_unpickle = lru_cache(maxsize=2)(pickle.loads)


def _uses_threads(backend: ParallelBackendBase) -> bool:
    return bool(getattr(backend, "uses_threads", False))
