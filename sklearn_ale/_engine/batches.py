"""Send batches of rows through the predictors, and add up what comes back."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from math import ceil, prod
from typing import Any

import numpy as np
from sklearn.utils.parallel import delayed

from .._grid.builder import Effect
from .._inputs.sample import Sample
from .._predictors.base import NoStructure, Predictor, Request
from .._predictors.choose import assign_predictors, brute_predictor
from .._predictors.verify import place_rows
from .checks import check_predictions
from .study import Study
from .workers import Workers

_BATCH_BYTES = 24_000_000
_BATCH_ROWS = (256, 16_384)
_ROWS_PER_CALL = 32_768
_EFFECTS_PER_PASS = 256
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
    effects: list[Effect]
    reduce: Reducer
    scale: str
    max_rows: int
    workers: Workers
    is_cancelled: bool = False


def _run_batch(job: _Job, batch: Sample) -> list[Any]:
    requests = place_rows(batch.table, job.effects)
    sums = []
    with job.workers.inside():
        answers = job.predictor.predict(batch.table, requests, job.max_rows)
        for request, predictions in zip(requests, answers, strict=True):
            if job.is_cancelled:
                break
            predictions = check_predictions(request, predictions, job.scale)
            sums.append(job.reduce(request, predictions, batch))
    return sums


@dataclass
class Runner:
    """Runs passes over the rows of a study, reading the model only once."""

    study: Study
    predictors: dict[Effect, Predictor] = field(default_factory=dict)

    def run(self, effects: Sequence[Effect], reduce: Reducer) -> list[Any]:
        """The sum over all batches of `reduce`, for each effect.

        The empty effect stands for the rows as they are.
        """
        study = self.study
        try:
            return self._run(effects, reduce)
        except NoStructure as reason:
            if study.options.method == "structure":
                raise ValueError(
                    f"method='structure' is not available: {reason}. Use method='auto'."
                ) from reason.__cause__
        # A batch held something that the fast path cannot take.
        brute = brute_predictor(study.response, study.sample, effects)
        self.predictors = dict.fromkeys(effects, brute)
        return self._run(effects, reduce)

    def _run(self, effects: Sequence[Effect], reduce: Reducer) -> list[Any]:
        self._assign(effects)
        by_predictor: dict[Predictor, list[Effect]] = {}
        for effect in dict.fromkeys(effects):
            by_predictor.setdefault(self.predictors[effect], []).append(effect)
        passes = [
            (predictor, own[start : start + _EFFECTS_PER_PASS])
            for predictor, own in by_predictor.items()
            for start in range(0, len(own), _EFFECTS_PER_PASS)
        ]
        sums = {}
        total = len(passes) * len(self.study.sample)
        with progress_bar(self.study.options.verbose, total, "row") as progress:
            for predictor, own in passes:
                sums.update(
                    zip(own, self._pass(predictor, own, reduce, progress), strict=True)
                )
        return [sums[effect] for effect in effects]

    def _assign(self, effects: Sequence[Effect]) -> None:
        study = self.study
        if self.predictors:  # any of them can predict the rows as they are
            self.predictors.setdefault((), next(iter(self.predictors.values())))
        if new := [effect for effect in effects if effect not in self.predictors]:
            chosen = assign_predictors(
                study.response, study.sample, new, study.options.method
            )
            self.predictors |= {
                new[i]: predictor for predictor, own in chosen for i in own
            }

    def _pass(
        self,
        predictor: Predictor,
        effects: list[Effect],
        reduce: Reducer,
        progress: Any,
    ) -> list[Any]:
        study = self.study
        n_rows, n_stops = (
            len(study.sample),
            sum(prod(a.n_stops for a in axes) for axes in effects),
        )
        workers = Workers.choose(
            study.options.n_jobs,
            study.response.model,
            predictor.calls_model,
            n_rows * n_stops,
        )
        size, max_rows = _batch_sizes(study, predictor, n_stops, workers.count)
        workers = Workers(min(workers.count, ceil(n_rows / size)), workers.are_threads)
        job = _Job(predictor, effects, reduce, study.response.scale, max_rows, workers)
        tasks = (
            delayed(_run_batch)(job, batch) for batch in study.sample.batches(size)
        )
        totals: list[Any] = []
        with workers.running(tasks) as results:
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
        n_outputs = study.response.known_outputs
        row_bytes = (
            predictor.row_bytes
            + n_stops * 8
            + 64 * n_outputs
            + predictor.kept_bytes * n_stops
        )
        size = int(np.clip(_BATCH_BYTES // row_bytes, *_BATCH_ROWS))
        max_rows = max(size, min(_ROWS_PER_CALL, _BATCH_BYTES // predictor.row_bytes))
    else:
        size = max_rows = int(wanted)
    n_batches = max(
        ceil(n_rows / size), _PROGRESS_STEPS if study.options.verbose else 1
    )
    # Equal batches, as many for each worker.
    return ceil(n_rows / (ceil(n_batches / n_workers) * n_workers)), max_rows


def progress_bar(verbose: int, total: int, unit: str) -> Any:
    """A context that gives a bar, or None."""
    if not verbose:
        return nullcontext()
    from tqdm import tqdm

    return tqdm(total=total, desc="ALE", unit=unit, unit_scale=unit == "row")
