"""Send batches out to the workers, and add up what the reducers return."""

import copy
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np

from .._data.keys import row_keys
from .._data.sample import Sample
from .._grid.axis import Term
from .._grid.placing import Pinned, place_rows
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

# A term, in which an axis may be `Pinned`, and a reducer whose results support `+`.
Task = tuple[tuple[Any, ...], Callable[[Moved], Any]]


@dataclass
class Scanner:
    """Predicts `terms` on `sample`, having read the model only once.

    With several `responses`, each predicts the rows of its own group, as folds do.
    """

    responses: Sequence[Response]
    sample: Sample
    terms: Sequence[Term]
    method: str
    batch_size: int | str
    workers: Workers
    # Further terms, for scans of a few rows.
    later: Sequence[Term] = ()

    def __post_init__(self) -> None:
        n_predictions = len(self.sample) * count_stops(self.terms)
        self.predictors = [self._choose(own, n_predictions) for own in self.responses]
        self._warned: set[str | None] = set()

    def _choose(self, response: Response, n_predictions: int) -> list[Predictor]:
        n_each = n_predictions // len(self.responses)
        terms = [*self.terms, *self.later]
        return choose_predictors(response, self.sample, terms, self.method, n_each)

    def expect(self, n_predictions: int) -> None:
        """A later scan may be large enough for a fast path that the first was not."""
        for model, own in enumerate(self.predictors):
            if any(predictor.reason == TOO_SMALL for predictor in own):
                self.predictors[model] = self._choose(
                    self.responses[model], n_predictions
                )

    @cached_property
    def row_keys(self) -> np.ndarray:
        return row_keys(self.sample)

    def relabelled(self, **labels: Any) -> "Scanner":
        """A scanner of the same rows, with other groups or units."""
        other = copy.copy(self)
        other.sample = replace(self.sample, **labels)
        return other

    def predictor(self, term: Sequence[Any], model: int = 0) -> Predictor:
        """The fastest one that can move these axes."""
        return next(own for own in self.predictors[model] if own.can_move(term))

    def scan(self, tasks: Sequence[Task], sample: Sample | None = None) -> list[Any]:
        """For each task, the sum of its reducer over all batches."""
        sample = self.sample if sample is None else sample
        totals: list[Any] = []
        for model in range(len(self.responses)):
            rows = sample
            if len(self.responses) > 1:
                rows = sample.subset(np.flatnonzero(sample.groups == model))
            if len(rows):
                totals = _added(totals, self._scan_model(model, tasks, rows))
        return totals

    def _scan_model(self, model: int, tasks: Sequence[Task], rows: Sample) -> list[Any]:
        try:
            sums = self._passes(model, tasks, rows)
        except Exception as error:
            if self.predictors[model][0].name == "brute":
                raise
            # If the model or the data is at fault, brute force raises the same again.
            self.predictors[model] = fall_back(
                self.responses[model],
                self.sample,
                [*self.terms, *self.later],
                self.method,
                error,
            )
            sums = self._passes(model, tasks, rows)
        # Only now is it certain that the model itself has nothing to object to.
        for own in self.predictors[model]:
            if own.is_alarming and own.reason not in self._warned:
                self._warned.add(own.reason)
                warn(f"ALE took brute force, which is right but slow: {own.reason}.")
        return sums

    def _passes(self, model: int, tasks: Sequence[Task], rows: Sample) -> list[Any]:
        """Each predictor takes a pass over the rows for a bounded number of terms."""
        numbers: dict[Predictor, dict[Any, list[int]]] = defaultdict(dict)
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

    def _one_pass(self, predictor: Predictor, reducers: Any, rows: Sample) -> list[Any]:
        n_stops = count_stops(reducers)
        size_for_two = self._batch_sizes(predictor, rows, n_stops, n_workers=2)[0]
        work = predictor.shared_cost + n_stops * predictor.cost
        n_workers = self.workers.count(
            predictor.calls_model, size_for_two * work // len(reducers)
        )
        size, max_rows = self._batch_sizes(predictor, rows, n_stops, n_workers)
        job = _Job(reducers, self.responses[0].scale, max_rows)
        n_batches = ceil(len(rows) / size)
        totals: list[Any] = []
        results = self.workers.run(
            _reduce_batch, (predictor, job), rows.batches(size), n_batches, n_workers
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

    reducers: dict[tuple[Any, ...], list[Callable[[Moved], Any]]]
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
