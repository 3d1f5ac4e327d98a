"""The interface that every way of predicting fills."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import prod

import numpy as np

from .._grid.axis import Axis, Placement
from .._inputs.table import Table

# The rows of a batch on one axis, on two, or on none for the rows as they are.
Request = tuple[Placement, ...]
Answers = Iterator[tuple[Request, np.ndarray]]


class NoStructure(ValueError):
    """A fast path cannot give this model's numbers. The message says why."""


class Predictor(ABC):
    """Immutable once built, so that threads can share it and workers receive it."""

    name: str
    # Whether it runs the model's own `predict`, and with that the model's threads.
    calls_model: bool = False
    # The working memory for one row of a batch, and what it keeps per row and stop.
    row_bytes: int = 0
    kept_bytes: int = 0

    @abstractmethod
    def predict(
        self, batch: Table, requests: Iterable[Request], max_rows: int
    ) -> Answers:
        """Yield each request with its predictions, (*n_stops, n_outputs, n_rows).

        Rows that are not `active` may hold anything. No call to the model may get
        more than `max_rows` rows, which is at least the size of the batch.
        """


def place_rows(batch: Table, effects: Sequence[Sequence[Axis]]) -> Iterator[Request]:
    """Each effect's request. An axis is placed once, and let go after its last use."""
    uses = Counter(axis for axes in effects for axis in axes)
    placed = {}
    for axes in effects:
        for axis in axes:
            if axis not in placed:
                placed[axis] = axis.place(batch.column(axis.index))
        uses.subtract(axes)
        yield tuple(placed[axis] if uses[axis] else placed.pop(axis) for axis in axes)


def active(request: Request, n_rows: int) -> np.ndarray:
    """The rows that take part. Missing values have an effect only on a curve."""
    mask = np.ones(n_rows, dtype=bool)
    for placement in request:
        mask &= placement.bins < placement.axis.n_bins + (len(request) == 1)
    return mask


def count_stops(effects: Iterable[Sequence[Axis]]) -> int:
    """The most predictions that brute force makes for each row."""
    return sum(prod(axis.n_stops for axis in axes) for axes in effects)


def stop_shape(request: Request) -> tuple[int, ...]:
    return tuple(placement.axis.n_stops for placement in request)


def describe(request: Request) -> str:
    return " and ".join(repr(placement.axis.name) for placement in request)
