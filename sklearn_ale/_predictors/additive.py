"""Compute an additive first stage once, and swap in the terms of moved columns."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from .._grid.axis import STAY, Placement
from .._inputs.response import Response
from .._inputs.table import Table
from .base import Answers, NoStructure, Predictor, Request, stop_shape
from .encoding import Encoding
from .links import as_matrix
from .stages import Stage

# Blocks of states stay in the processor's cache, yet give threads long enough turns.
_BLOCK_VALUES = 200_000
# Subtracting a larger term from the sum would cost the others their digits.
_MAX_TERM = 1e6


class AdditivePredictor(Predictor):
    def __init__(self, response: Response, encoding: Encoding, stage: Stage) -> None:
        self.response, self.encoding, self.stage = response, encoding, stage
        self.name = "pipeline+" * bool(encoding.steps) + stage.name
        native = encoding.example.native
        is_floats = isinstance(native, np.ndarray) and native.dtype == np.float64
        is_viewed = is_floats and not encoding.steps
        self.row_bytes = 8 * len(stage.offset) + (
            0 if is_viewed else encoding.row_bytes
        )
        self.tables = {}
        for axis, patch in encoding.patches.items():
            table = stage.terms(as_matrix(patch.donor), patch.columns)
            if not stage.is_linear and abs(table).max() > _MAX_TERM:
                raise NoStructure(f"{axis.name!r} dwarfs the model's other inputs")
            self.tables[axis] = stage.lift(table)

    def predict(
        self, batch: Table, requests: Iterable[Request], max_rows: int
    ) -> Answers:
        matrix = as_matrix(self.encoding.transform(batch))
        with np.errstate(invalid="ignore", over="ignore"):
            total = self.stage.terms(matrix, slice(None))
        if not np.isfinite(total.sum()):
            raise NoStructure("the model's input has missing or infinite values")
        total += self.stage.offset
        if hasattr(matrix, "tocsc"):
            matrix = matrix.tocsc()
        size = min(_BLOCK_VALUES // total.shape[1] + 1, batch.n_rows)
        blocks = list(gen_batches(batch.n_rows, size))
        # Fresh arrays of this size would each cost more in page faults than in sums.
        buffers = np.empty((3, size, total.shape[1]))
        for request in requests:
            own = [self._own_values(matrix, placement) for placement in request]
            parts = [
                self._block(request, own, total[rows], rows, buffers) for rows in blocks
            ]
            result = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
            yield request, self.response.rescale(result)

    def _own_values(self, matrix: Any, placement: Placement) -> Any:
        """The model's inputs that an axis sets, for the rows as they are."""
        if placement.numbers is None or self.encoding.steps:
            return _columns(matrix, self.encoding.patches[placement.axis].columns)
        # Already read, and contiguous.
        return placement.numbers.astype(np.float64, copy=False)[:, None]

    def _block(
        self,
        request: Request,
        own: list[Any],
        total: np.ndarray,
        rows: slice,
        buffers: np.ndarray,
    ) -> np.ndarray:
        stage, (rest, *spare) = self.stage, buffers[:, : len(total)]
        if not request:
            rest[:] = total
        stops = []
        for placement, values in zip(request, own, strict=True):
            columns = self.encoding.patches[placement.axis].columns
            term = stage.terms(values[rows], columns, spare[0])
            table = self.tables[placement.axis]
            stops.append(
                [
                    _Stop.of(table, points, term, stage)
                    for points in placement.stops[:, rows]
                ]
            )
            total = np.subtract(total, term, out=rest)
        outputs = np.array(self._finish(stage.lift(rest), stops, spare))
        return outputs.reshape(*stop_shape(request), *outputs.shape[1:])

    def _finish(
        self, state: np.ndarray, stops: list[list[_Stop]], spare: list[np.ndarray]
    ) -> list[np.ndarray]:
        """The output for each combination of the remaining axes' stops."""
        if not stops:
            return [self.stage.finish(state).copy()]
        outputs = []
        for stop in stops[0]:
            term = stop.table.take(stop.points, axis=0, out=spare[0], mode="clip")
            term[stop.staying] = stop.own_terms
            outputs += self._finish(
                self.stage.join(term, state, out=term), stops[1:], spare[1:]
            )
        return outputs


class _Stop(NamedTuple):
    """Where rows get their lifted terms: from `table` at `points`, or their own."""

    table: np.ndarray
    points: np.ndarray
    staying: np.ndarray
    own_terms: np.ndarray

    @classmethod
    def of(
        cls, table: np.ndarray, points: np.ndarray, own: np.ndarray, stage: Stage
    ) -> _Stop:
        (staying,) = (points == STAY).nonzero()
        return cls(table, points, staying, stage.lift(own[staying]))


def _columns(matrix: Any, columns: np.ndarray) -> Any:
    """Columns of a matrix; a view if they are adjacent, as they nearly always are."""
    is_run = len(columns) and columns[-1] - columns[0] + 1 == len(columns)
    chosen = matrix[:, columns[0] : columns[-1] + 1] if is_run else matrix[:, columns]
    if not hasattr(chosen, "tocsr"):
        return chosen
    return chosen.toarray() if len(columns) == 1 else chosen.tocsr()
