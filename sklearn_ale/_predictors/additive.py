"""Compute an additive first stage once, and swap in the terms of moved columns."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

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
_BLOCK_VALUES = 131_072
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
        blocks = list(gen_batches(batch.n_rows, _BLOCK_VALUES // total.shape[1] + 1))
        for request in requests:
            own = [
                _columns(matrix, self.encoding.patches[p.axis].columns) for p in request
            ]
            parts = [self._block(request, own, total[rows], rows) for rows in blocks]
            result = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
            yield request, self.response.rescale(result)

    def _block(
        self, request: Request, own: list[Any], total: np.ndarray, rows: slice
    ) -> np.ndarray:
        stage = self.stage
        terms = [
            stage.terms(values[rows], self.encoding.patches[placement.axis].columns)
            for placement, values in zip(request, own, strict=True)
        ]
        rest = total - terms[0] if terms else total.copy()
        for term in terms[1:]:
            rest -= term
        states = [stage.lift(rest)]
        for placement, term in zip(request, terms, strict=True):
            stops = self._stop_terms(placement, rows, term)
            in_place = len(states) == 1
            states = [
                stage.join(stop, state, out=stop if in_place else None)
                for state in states
                for stop in stops
            ]
        outputs = np.array([stage.finish(state) for state in states])
        return outputs.reshape(*stop_shape(request), *outputs.shape[1:])

    def _stop_terms(
        self, placement: Placement, rows: slice, own: np.ndarray
    ) -> list[np.ndarray]:
        """The lifted term of the moved column at each stop."""
        terms = []
        for points in placement.stops[:, rows]:
            term = self.tables[placement.axis].take(points, axis=0)
            stays = np.flatnonzero(points == STAY)
            if len(stays):
                term[stays] = self.stage.lift(own[stays])
            terms.append(term)
        return terms


def _columns(matrix: Any, columns: np.ndarray) -> Any:
    """Columns of a matrix; a view if they are adjacent, as they nearly always are."""
    is_run = len(columns) and columns[-1] - columns[0] + 1 == len(columns)
    chosen = matrix[:, columns[0] : columns[-1] + 1] if is_run else matrix[:, columns]
    if not hasattr(chosen, "tocsr"):
        return chosen
    return chosen.toarray() if len(columns) == 1 else chosen.tocsr()
