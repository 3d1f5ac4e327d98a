"""Brute force: build the moved rows and ask the model."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._data.sample import Sample
from .._data.table import ArrayTable, Table
from .._grid.axis import STAY
from .._models.response import Response
from .base import (
    MODEL_NOTE,
    Answers,
    Placements,
    Predictor,
    active,
    moved_names,
    stop_shape,
)
from .encoding import Encoding


class _Move(NamedTuple):
    """Some rows at one stop of each axis."""

    placements: Placements
    stop: tuple[int, ...]
    rows: np.ndarray


class OpaquePredictor(Predictor):
    """Calls `response` on rows that `encoding` has transformed and patched.

    Rows that stay where they are get one prediction, which all terms share.
    """

    calls_model = True
    kept_bytes = 20

    def __init__(self, response: Response, encoding: Encoding) -> None:
        self.response, self.encoding = response, encoding
        self.name = "pipeline" if encoding.steps else "brute"
        self.row_bytes = 3 * encoding.row_bytes

    def predict(
        self, batch: Sample, placed: Iterable[Placements], max_rows: int
    ) -> Answers:
        placed = list(placed)
        encoded = self.encoding.transform(batch.table)
        if self.encoding.steps and isinstance(encoded, ArrayTable):
            # Trees read a few of many one-hot columns, which is far faster by column.
            encoded = ArrayTable(np.asfortranarray(encoded.native))
        stays = np.zeros(len(batch), dtype=bool)
        for placements in placed:
            own_stop = active(placements, len(batch))
            for placement in placements:
                own_stop &= (placement.stops == STAY).any(axis=0)
            stays |= own_stop
        # Only a prediction tells the number of outputs, so there must be one.
        stays[0] |= not all(
            active(placements, len(batch)).any() for placements in placed
        )
        unmoved = _Move((), (), np.flatnonzero(stays))
        moves = (move for own in placed for move in _moves(own, len(batch)))
        calls = _packed(unmoved, moves, max_rows)
        yield from _assemble(
            placed, self._answer(batch.table, encoded, calls), len(batch)
        )

    def _answer(
        self, batch: Table, encoded: Table, calls: Iterable[list[_Move]]
    ) -> Iterator[tuple[_Move, np.ndarray]]:
        for moves in calls:
            values = self._call(batch, encoded, moves)
            ends = np.cumsum([len(move.rows) for move in moves])
            yield from zip(moves, np.split(values, ends[:-1], axis=1), strict=True)

    def _call(self, batch: Table, encoded: Table, moves: list[_Move]) -> np.ndarray:
        moves = [move for move in moves if len(move.rows)]
        try:
            edits, start = [], 0
            for move in moves:
                stops = zip(move.placements, move.stop, strict=True)
                points = {p: p.stops[at].take(move.rows) for p, at in stops}
                edits += self.encoding.edits(batch, move.rows, points, start)
                start += len(move.rows)
            rows = np.concatenate([move.rows for move in moves])
            return self.response(encoded.edited(rows, edits))
        except Exception as error:
            parts = _split(moves, batch)
            if len(parts) == 1:
                names = moved_names(moves[0].placements)
                doing = (
                    f"moving {names}" if names else "predicting rows of X as they are"
                )
                error.add_note(f"{MODEL_NOTE} {doing}.")
                raise
        # Smaller calls show which move is to blame. None is, if the model only tripped
        # over index labels that the larger call repeated.
        values = np.hstack([self._call(batch, encoded, [move]) for move, _ in parts])
        return values[:, np.argsort(np.concatenate([at for _, at in parts]))]


def _split(moves: list[_Move], batch: Table) -> list[tuple[_Move, np.ndarray]]:
    """Moves that repeat no index label, each with its rows' places in the whole."""
    parts, start, repeats = [], 0, batch.label_repeats()
    for move in moves:
        for repeat in np.unique(repeats[move.rows]):
            at = np.flatnonzero(repeats[move.rows] == repeat)
            parts.append((move._replace(rows=move.rows[at]), start + at))
        start += len(move.rows)
    return parts


def _moves(placements: Placements, n_rows: int) -> Iterator[_Move]:
    is_active = active(placements, n_rows)
    for stop in np.ndindex(stop_shape(placements)):
        is_moved = np.zeros(n_rows, dtype=bool)
        for placement, own in zip(placements, stop, strict=True):
            is_moved |= placement.stops[own] != STAY
        yield _Move(placements, stop, np.flatnonzero(is_moved & is_active))


def _packed(
    first: _Move, moves: Iterable[_Move], max_rows: int
) -> Iterator[list[_Move]]:
    """Gather moves into calls, because each call to a model has a fixed cost."""
    call, size = [first], len(first.rows)
    for move in moves:
        if size and size + len(move.rows) > max_rows:
            yield call
            call, size = [], 0
        call.append(move)
        size += len(move.rows)
    yield call


def _assemble(
    placed: Sequence[Placements],
    answers: Iterator[tuple[_Move, np.ndarray]],
    n_rows: int,
) -> Answers:
    move, values = next(answers)
    unmoved = np.zeros((len(values), n_rows))
    unmoved[:, move.rows] = values
    for placements in placed:
        result = np.empty((*stop_shape(placements), *unmoved.shape))
        for stop in np.ndindex(stop_shape(placements)):
            move, values = next(answers)
            result[stop] = unmoved
            result[stop][:, move.rows] = values
        yield placements, result
