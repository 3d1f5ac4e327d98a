"""The interface that every way of predicting fills."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import prod

import numpy as np

from .._data.sample import Sample
from .._grid.axis import Axis, Placement
from .._grid.placing import Moving, Pinned

# A batch on the axes of one term.
Placements = tuple[Placement, ...]
Answers = Iterator[tuple[Placements, np.ndarray]]
# How a note on an error starts, if it is the model that raised it.
MODEL_NOTE = "Raised by the model while ALE was"


class Predictor(ABC):
    """Immutable once chosen, so that threads can share it and workers receive it."""

    name: str
    # Why no faster path was taken, and whether that deserves a warning.
    reason: str | None = None
    is_alarming: bool = False
    # Whether it runs the model's own `predict`, and with that the model's threads.
    calls_model: bool = False
    # In plain operations on one value, roughly: a prediction, and what all of a row's
    # predictions share.
    cost: int = 1
    shared_cost: int = 0
    # How many stops of a row it predicts for hardly more than one.
    stops_at_once: int = 1
    # The working memory for one row of a batch, and what it keeps per row and stop.
    row_bytes: int = 0
    kept_bytes: int = 0

    def can_move(self, term: Moving) -> bool:
        return True

    @abstractmethod
    def predict(
        self, batch: Sample, placed: Iterable[Placements], max_rows: int
    ) -> Answers:
        """Yield each of `placed` with its predictions, (*n_stops, n_outputs, n_rows).

        Rows that are not `active` may hold anything. No call to the model may get
        more than `max_rows` rows, which is at least the size of the batch.
        """


@contextmanager
def running_the_model(doing: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"{MODEL_NOTE} {doing}.")
        raise


def active(placements: Placements, n_rows: int) -> np.ndarray:
    """The rows that take part. Unplaced values have an effect only on a curve."""
    mask = np.ones(n_rows, dtype=bool)
    for placement in placements:
        axis = placement.axis
        mask &= placement.bins < (axis.n_bins if placements[1:] else axis.outside_bin)
    return mask


def axes_of(term: Moving) -> list[Axis]:
    return [axis.axis if isinstance(axis, Pinned) else axis for axis in term]


def count_stops(terms: Iterable[Moving]) -> int:
    """The most predictions that brute force makes for each row."""
    return sum(prod(axis.n_stops for axis in term) for term in terms)


def stop_shape(placements: Placements) -> tuple[int, ...]:
    return tuple(len(placement.stops) for placement in placements)


def moved_names(placements: Placements) -> str:
    return " and ".join(repr(placement.axis.name) for placement in placements)
