"""Compute an additive first stage once, and swap in the terms of moved columns."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from .._data.sample import Sample
from .._grid.axis import STAY, Placement
from .._grid.placing import Moving
from .._models.response import Response
from .._models.structure import Unsupported
from .._models.structure.inputs import as_matrix
from .._models.structure.stages import Stage
from .base import Answers, Placements, Predictor, axes_of, stop_shape
from .encoding import Encoding

# A block this size fits the processor's cache, and is long enough for threads to gain.
_BLOCK_VALUES = 400_000
# Subtracting a larger term from the sum would cost the others their digits.
_MAX_TERM = 1e6


class AdditivePredictor(Predictor):
    def __init__(self, response: Response, encoding: Encoding, stage: Stage) -> None:
        self.response, self.encoding, self.stage = response, encoding, stage
        self.name = "pipeline+" * bool(encoding.steps) + stage.name
        native = encoding.example.native
        is_floats = isinstance(native, np.ndarray) and native.dtype == np.float64
        is_viewed = is_floats and not encoding.steps
        self.row_bytes = 8 * len(stage.offset) + encoding.row_bytes * (not is_viewed)
        self.cost = len(stage.offset)
        self.n_outputs = len(stage.finish(np.zeros((1, len(stage.offset)))))
        # For each axis, its term at each grid point.
        self.tables = {}
        for key, (columns, donor) in encoding.grids.items():
            table = stage.terms(as_matrix(donor), columns)
            if not stage.is_linear and abs(table).max() > _MAX_TERM:
                raise Unsupported("one input dwarfs the model's others")
            self.tables[key] = stage.lift(table)

    def can_move(self, term: Moving) -> bool:
        return all(map(self.encoding.is_lookup, axes_of(term)))

    def predict(
        self, batch: Sample, placed: Iterable[Placements], max_rows: int
    ) -> Answers:
        matrix = as_matrix(self.encoding.transform(batch.table))
        with np.errstate(invalid="ignore", over="ignore"):
            total = self.stage.terms(matrix, slice(None))
        if not np.isfinite(total.sum()):
            raise Unsupported("the model's input has missing or infinite values")
        total += self.stage.offset
        if hasattr(matrix, "tocsc"):
            matrix = matrix.tocsc()
        size = min(_BLOCK_VALUES // total.shape[1] + 1, len(batch))
        blocks = list(gen_batches(len(batch), size))
        # Allocating these for every term would take longer than the arithmetic on them.
        buffers = np.empty((3, size, total.shape[1]))
        for placements in placed:
            own = [self._own_values(matrix, placement) for placement in placements]
            result = np.empty((*stop_shape(placements), self.n_outputs, len(batch)))
            for rows in blocks:
                self._block(placements, own, total, rows, buffers, result[..., rows])
            yield placements, self.response.rescale(result)

    def _own_values(self, matrix: Any, placement: Placement) -> Any:
        """The model's inputs that an axis sets, for the rows as they are."""
        if placement.numbers is None or self.encoding.steps:
            return _columns(matrix, self.encoding.grids[placement.axis.key][0])
        # Already read, and contiguous.
        return placement.numbers.astype(np.float64, copy=False)[:, None]

    def _block(
        self,
        placements: Placements,
        own: list[Any],
        total: np.ndarray,
        rows: slice,
        buffers: np.ndarray,
        out: np.ndarray,
    ) -> None:
        stage, total = self.stage, total[rows]
        rest, *spare = buffers[:, : len(total)]
        if not placements:
            rest[:] = total
        stops: list[Any] = []
        for placement, values in zip(placements, own, strict=True):
            columns = self.encoding.grids[placement.axis.key][0]
            # Working in place keeps more of the block in the processor's cache.
            term = stage.terms(values[rows], columns, spare[0] if stops else rest)
            table, own_stops = self.tables[placement.axis.key], []
            for points in placement.stops[:, rows]:
                (staying,) = (points == STAY).nonzero()
                own_stops.append((table, points, staying, stage.lift(term[staying])))
            stops.append(own_stops)
            total = np.subtract(total, term, out=rest)
        self._finish(stage.lift(rest), stops, spare, out)

    def _finish(
        self, state: np.ndarray, stops: list[Any], spare: Any, out: np.ndarray
    ) -> None:
        """Write the output for each combination of the remaining axes' stops."""
        if not stops:
            out[:] = self.stage.finish(state)
            return
        for (table, points, staying, own_terms), own in zip(stops[0], out, strict=True):
            term = table.take(points, axis=0, out=spare[0], mode="clip")
            term[staying] = own_terms
            joined = self.stage.join(term, state, out=term)
            self._finish(joined, stops[1:], spare[1:], own)


def _columns(matrix: Any, columns: np.ndarray) -> Any:
    """Columns of a matrix; a view if they are adjacent, as they nearly always are."""
    is_run = len(columns) and columns[-1] - columns[0] + 1 == len(columns)
    chosen = matrix[:, columns[0] : columns[-1] + 1] if is_run else matrix[:, columns]
    if not hasattr(chosen, "tocsr"):
        return chosen
    return chosen.toarray() if len(columns) == 1 else chosen.tocsr()
