"""Send batches out to the workers, and add up what the reducers return."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from math import ceil
from typing import Any, Self

import numpy as np
from sklearn.utils import gen_batches

from .._data.sample import Sample
from .._grid.axis import Term
from .._grid.placing import Moving, Pinned, place_rows
from .._models.response import Response
from .._predictors.base import Predictor, count_stops
from .._predictors.choose import TOO_SMALL, choose_predictors, fall_back
from .._warn import warn
from .moved import Moved
from .workers import Workers

_BATCH_BYTES, _WIDE_BATCH_BYTES = 28_000_000, 160_000_000
_FEW_ROWS, _MOST_ROWS = 5_000, 100_000
# The columns of a longer batch no longer fit the processor's cache.
_LONGEST_BATCH = 56_000
_TERMS_PER_PASS = 256
_PROGRESS_STEPS = 20

# A function of a moved batch whose results support `+`.
Reducer = Callable[[Moved], Any]
Task = tuple[Moving, Reducer]


@dataclass(frozen=True)
class Scanner:
    """Predicts moved rows of `sample`, having read the model only once.

    There is one response, or else one for each fold, which predicts that fold's rows.
    """

    responses: Sequence[Response]
    sample: Sample
    terms: Sequence[Term]
    method: str
    batch_size: int | str
    workers: Workers
    # For each response, fastest first. `ready_for` chooses them.
    predictors: tuple[list[Predictor], ...] = ()
    # The reasons for brute force that the user has been told.
    warned: frozenset[str | None] = frozenset()

    def ready_for(self, n_predictions: int) -> Self:
        """With predictors for a job of this size, which may be worth a fast path."""
        chosen = list(self.predictors) or [[] for _ in self.responses]
        for model, response in enumerate(self.responses):
            if not chosen[model] or any(p.reason == TOO_SMALL for p in chosen[model]):
                size = n_predictions // len(self.responses)
                chosen[model] = choose_predictors(
                    response, self.sample, self.terms, self.method, size
                )
        ready = replace(self, predictors=tuple(chosen))
        return ready._after_warning() if self.predictors else ready

    def predictor(self, term: Moving, model: int = 0) -> Predictor:
        """The fastest one that can move these axes."""
        return next(p for p in self.predictors[model] if p.can_move(term))

    def scan(self, tasks: Sequence[Task], rows: Sample) -> list[Any]:
        """For each task, the sum of its reducer over all batches of `rows`."""
        return self.scan_and_adapt(tasks, rows)[0]

    def scan_and_adapt(
        self, tasks: Sequence[Task], rows: Sample
    ) -> tuple[list[Any], Self]:
        """The same, and a scanner that leaves out any fast path that has failed."""
        scanner, totals = self, list[Any]()
        for model in range(len(self.responses)):
            part = rows
            if rows.folds is not None:
                part = rows.subset(np.flatnonzero(rows.folds == model))
            if not len(part):
                continue
            try:
                sums = scanner._passes(model, tasks, part)
            except Exception as error:
                if scanner.predictors[model][0].name == "brute":
                    raise
                # If the model or the data is at fault, brute force raises it again.
                scanner = scanner._falling_back(model, error)
                sums = scanner._passes(model, tasks, part)
            totals = _added(totals, sums)
        # Only now is it certain that the model itself has nothing to object to.
        return totals, scanner._after_warning()

    def _falling_back(self, model: int, error: Exception) -> Self:
        chosen, response = list(self.predictors), self.responses[model]
        chosen[model] = fall_back(response, self.sample, self.terms, self.method, error)
        return replace(self, predictors=tuple(chosen))

    def _after_warning(self) -> Self:
        reasons = {
            p.reason for chosen in self.predictors for p in chosen if p.is_alarming
        }
        for reason in reasons - self.warned:
            warn(f"ALE took brute force, which is right but slow: {reason}.")
        return replace(self, warned=self.warned | reasons)

    def _passes(self, model: int, tasks: Sequence[Task], rows: Sample) -> list[Any]:
        """Each predictor takes a pass over the rows for a bounded number of terms."""
        numbers: dict[Predictor, dict[Moving, list[int]]] = defaultdict(dict)
        for number, (term, _) in enumerate(tasks):
            numbers[self.predictor(term, model)].setdefault(term, []).append(number)
        sums: dict[int, Any] = {}
        for predictor, by_term in numbers.items():
            for start in range(0, len(by_term), _TERMS_PER_PASS):
                part = list(by_term.items())[start : start + _TERMS_PER_PASS]
                reducers = {term: [tasks[i][1] for i in own] for term, own in part}
                order = [number for _, own in part for number in own]
                found = self._one_pass(predictor, reducers, rows)
                sums.update(zip(order, found, strict=True))
        return [sums[number] for number in range(len(tasks))]

    def _one_pass(
        self, predictor: Predictor, reducers: dict[Moving, list[Reducer]], rows: Sample
    ) -> list[Any]:
        n_stops = count_stops(reducers)
        size_for_two = self._batch_sizes(predictor, rows, n_stops, n_workers=2)[0]
        work = predictor.shared_cost + n_stops * predictor.cost
        n_workers = self.workers.count(
            predictor.calls_model, size_for_two * work // len(reducers)
        )
        size, max_rows = self._batch_sizes(predictor, rows, n_stops, n_workers)
        job = _Job(reducers, self.responses[0].scale, max_rows)
        totals: list[Any] = []
        results = self.workers.run(
            _reduce_batch,
            (predictor, job),
            list(gen_batches(len(rows), size)),
            n_workers,
            load=rows.take,
            calls_model=predictor.calls_model,
        )
        with closing(results):
            try:
                for sums in results:
                    totals = _added(totals, sums)
            finally:
                job.is_cancelled = True  # after Ctrl-C or an error, threads stop soon
        return totals

    def _batch_sizes(
        self, predictor: Predictor, rows: Sample, n_stops: int, n_workers: int
    ) -> tuple[int, int]:
        """The rows in a batch, and the most rows in one call to the model."""
        if isinstance(self.batch_size, str):
            in_all = max(2 * _BATCH_BYTES, len(rows) * rows.table.row_bytes // 8)
            budget = min(in_all // n_workers, _BATCH_BYTES)
            one_term = predictor.row_bytes + 64 * (1 + len(self.responses[0].outputs))
            size = _rows_within(budget, one_term + predictor.kept_bytes * n_stops)
            size, max_rows = min(size, _LONGEST_BATCH), _rows_within(budget, one_term)
        else:
            size = max_rows = int(self.batch_size)
        fewest = _PROGRESS_STEPS if self.workers.verbose else 1
        n_batches = max(ceil(len(rows) / size), fewest)
        # Equal batches, as many for each worker.
        return ceil(len(rows) / (ceil(n_batches / n_workers) * n_workers)), max_rows


@dataclass(eq=False)
class _Job:
    """What the batches of one pass share, apart from the predictor."""

    reducers: dict[Moving, list[Reducer]]
    scale: str
    max_rows: int
    is_cancelled: bool = False


def _reduce_batch(predictor: Predictor, job: _Job, batch: Sample) -> list[Any]:
    sums: list[Any] = []
    answers = predictor.predict(batch, place_rows(batch, [*job.reducers]), job.max_rows)
    for (term, reducers), answer in zip(job.reducers.items(), answers, strict=True):
        if job.is_cancelled:
            break
        moved = Moved(batch, *answer)
        # Pinned rows may be far from the data, so their caller judges what comes back.
        if not any(isinstance(axis, Pinned) for axis in term):
            moved.check(job.scale)
        sums += [reduce(moved) for reduce in reducers]
    return sums


def _rows_within(budget: int, row_bytes: int) -> int:
    """Each term costs a fixed time per batch, so wide rows may stretch the budget."""
    fewest = min(_FEW_ROWS, _WIDE_BATCH_BYTES // row_bytes + 1)
    return min(max(budget // row_bytes, fewest), _MOST_ROWS)


def _added(totals: list[Any], sums: list[Any]) -> list[Any]:
    return [a + b for a, b in zip(totals, sums, strict=True)] if totals else sums
