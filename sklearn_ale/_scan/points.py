"""Predictions that stay with their rows, for work on a bounded number of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data.column import occurrence
from .._data.sample import Sample
from .._grid.axis import Term
from .._grid.placing import Pinned
from .._limits import MAX_PREDICTION
from .._predictors.base import MODEL_NOTE, Answers, Placements, Predictor
from .._warn import warn
from .moved import Moved
from .scanner import Scanner


class Moves(NamedTuple):
    """Rows of a sample, and for each axis of a term the point to move each to."""

    term: Term
    rows: np.ndarray
    points: Sequence[np.ndarray]
    # As in `Placement`, for each axis.
    targets: Sequence[np.ndarray | None] = (None, None)


class NotFiniteError(ValueError):
    pass


def check_finite(predictions: np.ndarray) -> np.ndarray:
    if not abs(predictions).max() < MAX_PREDICTION:
        raise NotFiniteError("a prediction is not finite")
    return predictions


def unless_refused[Item, Result](
    predict: Callable[[Sequence[Item]], Sequence[Result]],
    items: Sequence[Item],
    consequence: Callable[[Item], str],
) -> list[Result | None]:
    """Items whose rows the model refuses get a warning, and None as their result."""
    try:
        return [*predict(items)]
    except Exception as error:
        if not _is_refusal(error):
            raise
        if len(items) == 1:
            warn(f"The model raised {error!r} on rows moved {consequence(items[0])}.")
            return [None]
    return [unless_refused(predict, [item], consequence)[0] for item in items]


def _is_refusal(error: Exception) -> bool:
    """Whether it is the model that failed, with an error of any type."""
    notes = () if isinstance(error, MemoryError) else getattr(error, "__notes__", ())
    return isinstance(error, NotFiniteError) or any(MODEL_NOTE in own for own in notes)


def keep_rows(moved: Moved) -> list[tuple[np.ndarray | None, np.ndarray]]:
    """A reducer for the predictions. `in_row_order` puts its pieces together."""
    return [(moved.batch.ids, moved.predictions.reshape(-1, len(moved.batch)))]


def in_row_order(pieces: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    ordered = np.empty((len(pieces[0][1]), sum(len(ids) for ids, _ in pieces)))
    for ids, values in pieces:
        ordered[:, ids] = values
    return ordered


def predict_moves(
    scanner: Scanner, sample: Sample, wanted: Sequence[Moves]
) -> list[np.ndarray]:
    """The predictions for each entry, (n_outputs, n_rows). They may not be finite.

    A row is copied as often as any one entry needs. All entries use the same copies, so
    that one walk through the trees serves them all.
    """
    n_copies, places = np.zeros(len(sample), dtype=np.intp), []
    for term, rows, *_ in wanted:
        width = scanner.predictor(term).stops_at_once if len(term) == 1 else 1
        counts = -(-np.bincount(rows, minlength=len(n_copies)) // width)
        np.maximum(n_copies, counts, out=n_copies)
        places.append((width, *np.divmod(occurrence(rows), width)))
    first = np.cumsum(n_copies) - n_copies
    copies = sample.subset(np.repeat(np.arange(len(n_copies)), n_copies))
    tasks, picks = [], []
    for (term, rows, points, targets), (width, copy_, stop) in zip(
        wanted, places, strict=True
    ):
        stops = np.full((len(term), width, len(copies)), -1, dtype=np.int32)
        stops[:, stop, first[rows] + copy_] = points
        tasks.append(
            (
                tuple(map(Pinned, term, stops, targets[: len(term)], strict=True)),
                keep_rows,
            )
        )
        picks.append((width, stop, first[rows] + copy_))
    found = scanner.scan(tasks, replace(copies, ids=None))
    return [
        in_row_order(own).reshape(width, -1, len(copies))[stop, :, at].T
        for own, (width, stop, at) in zip(found, picks, strict=True)
    ]


class _Remembered(Predictor):
    name = "memory"

    def __init__(self, predictions: np.ndarray, row_bytes: int) -> None:
        self.predictions, self.row_bytes = predictions, row_bytes

    def predict(
        self, batch: Sample, placed: Iterable[Placements], max_rows: int
    ) -> Answers:
        return ((none, self.predictions[:, batch.ids]) for none in placed)


def remembering(scanner: Scanner, predictions: np.ndarray) -> Scanner:
    """A scanner for the rows as they are, whose `predictions` are already known."""
    row_bytes = scanner.predictor(()).row_bytes
    known: list[Predictor] = [_Remembered(predictions, row_bytes)]
    return replace(scanner, predictors=(known,) * len(scanner.responses))
