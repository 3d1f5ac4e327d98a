"""Compute an additive first stage once, and swap in the terms of moved columns."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from .._grid.axis import STAY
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
        self.row_bytes = 8 * len(stage.offset) + encoding.row_bytes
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
            own = [
                _columns(matrix, self.encoding.patches[p.axis].columns) for p in request
            ]
            parts = [
                self._block(request, own, total[rows], rows, buffers) for rows in blocks
            ]
            result = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
            yield request, self.response.rescale(result)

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
        stays = []
        for placement, values in zip(request, own, strict=True):
            term = stage.terms(
                values[rows], self.encoding.patches[placement.axis].columns, spare[0]
            )
            staying = [
                (points == STAY).nonzero()[0] for points in placement.stops[:, rows]
            ]
            stays.append([(at, stage.lift(term[at])) for at in staying])
            total = np.subtract(total, term, out=rest)

        def finish(state: np.ndarray, depth: int) -> list[np.ndarray]:
            """Join each stop of the remaining axes to the state, and finish it."""
            if depth == len(request):
                return [stage.finish(state).copy()]
            table, outputs = self.tables[request[depth].axis], []
            for points, (at, own_term) in zip(
                request[depth].stops[:, rows], stays[depth], strict=True
            ):
                term = table.take(points, axis=0, out=spare[depth], mode="clip")
                term[at] = own_term
                outputs += finish(stage.join(term, state, out=term), depth + 1)
            return outputs

        outputs = np.array(finish(stage.lift(rest), 0))
        return outputs.reshape(*stop_shape(request), *outputs.shape[1:])


def _columns(matrix: Any, columns: np.ndarray) -> Any:
    """Columns of a matrix; a view if they are adjacent, as they nearly always are."""
    is_run = len(columns) and columns[-1] - columns[0] + 1 == len(columns)
    chosen = matrix[:, columns[0] : columns[-1] + 1] if is_run else matrix[:, columns]
    if not hasattr(chosen, "tocsr"):
        return chosen
    return chosen.toarray() if len(columns) == 1 else chosen.tocsr()
