"""Brute force: build the moved rows and ask the model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._grid.axis import STAY
from .._inputs.response import Response
from .._inputs.table import ArrayTable, Table
from .base import Answers, Predictor, Request, active, describe, stop_shape
from .encoding import Encoding, Shift


class _Move(NamedTuple):
    """Some rows at one stop of each axis of a request."""

    request: Request
    stop: tuple[int, ...]
    rows: np.ndarray

    def shifts(self) -> list[Shift]:
        stops = zip(self.request, self.stop, strict=True)
        return [Shift(p.axis, p.stops[stop].take(self.rows)) for p, stop in stops]


class OpaquePredictor(Predictor):
    """Calls `response` on rows that `encoding` has transformed and patched.

    Rows that stay where they are get one prediction, which all requests share.
    """

    calls_model = True
    kept_bytes = 20

    def __init__(self, response: Response, encoding: Encoding) -> None:
        self.response, self.encoding = response, encoding
        self.name = "pipeline" if encoding.steps else "brute"
        self.row_bytes = 3 * encoding.row_bytes

    def predict(
        self, batch: Table, requests: Iterable[Request], max_rows: int
    ) -> Answers:
        requests = list(requests)
        encoded = self.encoding.transform(batch)
        if self.encoding.steps and isinstance(encoded, ArrayTable):
            # Trees read a few of many one-hot columns, which is far faster by column.
            encoded = ArrayTable(np.asfortranarray(encoded.native))
        stays = np.zeros(batch.n_rows, dtype=bool)
        for request in requests:
            own_stop = active(request, batch.n_rows)
            for placement in request:
                own_stop &= (placement.stops == STAY).any(axis=0)
            stays |= own_stop
        # Only a prediction tells the number of outputs, so there must be one.
        stays[0] |= not all(active(request, batch.n_rows).any() for request in requests)
        unmoved = _Move((), (), np.flatnonzero(stays))
        moves = (move for request in requests for move in _moves(request, batch.n_rows))
        answers = self._answer(batch, encoded, _packed(unmoved, moves, max_rows))
        yield from _assemble(requests, answers, batch.n_rows)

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
                edits += self.encoding.edits(batch, move.rows, move.shifts(), start)
                start += len(move.rows)
            rows = np.concatenate([move.rows for move in moves])
            return self.response(encoded.edited(rows, edits))
        except Exception as error:
            if len(moves) == 1:
                error.add_note(_doing(moves[0].request))
                raise
        # One at a time shows which move is to blame. None is, if the model only
        # tripped over the index labels that several moves repeat.
        return np.hstack([self._call(batch, encoded, [move]) for move in moves])


def _doing(request: Request) -> str:
    doing = (
        f"moving {describe(request)}" if request else "predicting rows of X as they are"
    )
    return f"Raised by the model while ALE was {doing}."


def _moves(request: Request, n_rows: int) -> Iterator[_Move]:
    is_active = active(request, n_rows)
    for stop in np.ndindex(stop_shape(request)):
        is_moved = np.zeros(n_rows, dtype=bool)
        for placement, own in zip(request, stop, strict=True):
            is_moved |= placement.stops[own] != STAY
        yield _Move(request, stop, np.flatnonzero(is_moved & is_active))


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
    requests: Sequence[Request],
    answers: Iterator[tuple[_Move, np.ndarray]],
    n_rows: int,
) -> Answers:
    move, values = next(answers)
    unmoved = np.zeros((len(values), n_rows))
    unmoved[:, move.rows] = values
    for request in requests:
        result = np.empty((*stop_shape(request), *unmoved.shape))
        for stop in np.ndindex(stop_shape(request)):
            move, values = next(answers)
            result[stop] = unmoved
            result[stop][:, move.rows] = values
        yield request, result
