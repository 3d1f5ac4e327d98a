"""One pass over the rows: batches go out to workers, and sums come back."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from sklearn.utils.parallel import delayed

from .._grid.builder import Effect
from .._inputs.sample import Sample
from .._predictors.base import Predictor, Request, count_stops, place_rows
from .checks import check_predictions
from .study import Study
from .workers import Workers, check_can_travel

_BATCH_BYTES, _WIDE_BATCH_BYTES = 28_000_000, 160_000_000
_FEW_ROWS, _MOST_ROWS = 5_000, 100_000
_PROGRESS_STEPS = 20

# Turns one request's predictions on a batch into something that supports `+`.
Reducer = Callable[[Request, np.ndarray, Sample], Any]


class SharedByTasks:
    """joblib has Dask ship an argument once per worker only if it looks large."""

    def __sizeof__(self) -> int:
        return 1_000_000


@dataclass(eq=False)
class _Job(SharedByTasks):
    """What all the batches of a pass share. It holds none of the rows."""

    predictor: Predictor
    effects: Sequence[Effect]
    reduce: Reducer
    scale: str
    max_rows: int
    workers: Workers
    is_cancelled: bool = False


def _run_batch(job: _Job, batch: Sample) -> list[Any]:
    requests, sums = place_rows(batch.table, job.effects), []
    with job.workers.inside():
        if batch.predictions is not None:
            return [job.reduce((), batch.predictions, batch)]
        for request, predictions in job.predictor.predict(
            batch.table, requests, job.max_rows
        ):
            if job.is_cancelled:
                break
            predictions = check_predictions(request, predictions, job.scale)
            sums.append(job.reduce(request, predictions, batch))
    return sums


def run_pass(
    study: Study,
    predictor: Predictor,
    effects: Sequence[Effect],
    reduce: Reducer,
    progress: Any,
) -> list[Any]:
    """For each effect, the sum of `reduce` over all batches."""
    n_rows = len(study.sample)
    n_stops = count_stops(effects)
    workers = Workers.choose(
        study.options.n_jobs,
        study.response.model,
        predictor.calls_model,
        n_rows * n_stops,
    )
    size, max_rows = _batch_sizes(study, predictor, n_stops, workers.count)
    workers = Workers(min(workers.count, ceil(n_rows / size)), workers.are_threads)
    if not workers.are_threads:
        check_can_travel(study.response.model)
    job = _Job(predictor, effects, reduce, study.response.scale, max_rows, workers)
    tasks = (delayed(_run_batch)(job, batch) for batch in study.sample.batches(size))
    totals: list[Any] = []
    with workers.running(tasks, prefer="threads") as results:
        try:
            for start, sums in zip(range(0, n_rows, size), results, strict=True):
                totals = list(map(operator.add, totals, sums)) if totals else sums
                if progress is not None:
                    progress.update(min(size, n_rows - start))
        finally:
            job.is_cancelled = True  # after Ctrl-C or an error, threads stop soon
    return totals


def _batch_sizes(
    study: Study, predictor: Predictor, n_stops: int, n_workers: int
) -> tuple[int, int]:
    """The rows in a batch, and the most rows in one call to the model."""
    n_rows, wanted = len(study.sample), study.options.batch_size
    if isinstance(wanted, str):
        all_workers = max(2 * _BATCH_BYTES, n_rows * study.sample.table.row_bytes // 8)
        budget = min(all_workers // n_workers, _BATCH_BYTES)
        one_effect = predictor.row_bytes + 64 * (1 + study.response.known_outputs)
        size = _rows_within(budget, one_effect + predictor.kept_bytes * n_stops)
        max_rows = _rows_within(budget, one_effect)
    else:
        size = max_rows = int(wanted)
    n_batches = max(
        ceil(n_rows / size), _PROGRESS_STEPS if study.options.verbose else 1
    )
    # Equal batches, as many for each worker.
    return ceil(n_rows / (ceil(n_batches / n_workers) * n_workers)), max_rows


def _rows_within(budget: int, row_bytes: int) -> int:
    """Each effect costs a fixed time per batch, so wide rows may stretch the budget."""
    fewest = min(_FEW_ROWS, _WIDE_BATCH_BYTES // row_bytes + 1)
    return min(max(budget // row_bytes, fewest), _MOST_ROWS)


def progress_bar(verbose: int, total: int, unit: str) -> Any:
    """A context that gives a bar, or None. Plain text works in notebooks too."""
    if not verbose:
        return nullcontext()
    from tqdm import tqdm

    return tqdm(total=total, desc="ALE", unit=unit, unit_scale=unit == "row")
