"""Feed the tree kernel, and turn the changes that it finds into predictions."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product
from math import ceil

import numpy as np

from ..._grid.axis import Axis, Placement
from ..._inputs.response import Response
from ..._inputs.table import Table
from ..base import Answers, Predictor, Request, stop_shape
from ..encoding import Encoding, layers
from . import kernel
from .format import Forest

# With more inputs than this, it pays to drop those that no tree reads.
_WIDE = 32
_BLOCK_ROWS = (1_536, 7_000)


class TreePredictor(Predictor):
    def __init__(self, response: Response, encoding: Encoding, forest: Forest) -> None:
        self.response, self.encoding, self.forest = response, encoding, forest
        self.name = "pipeline+" * bool(encoding.steps) + "trees"
        self.inputs = np.arange(encoding.example.n_columns)
        self.read = _drop_unread(forest) if len(self.inputs) > _WIDE else self.inputs
        self.row_bytes = 8 * len(self.read) + encoding.row_bytes
        # Large trees need more rows at a time, to have several reach each node.
        self.block_rows = int(
            np.clip(len(forest.nodes) / len(forest.roots), *_BLOCK_ROWS)
        )
        self.kept_bytes = 8 * len(forest.offset) + 8
        # For each axis: the kernel's columns that it sets, and their grid values.
        self.grids: dict[Axis, tuple[np.ndarray, np.ndarray]] = {}
        for axis, patch in encoding.patches.items():
            wanted = np.flatnonzero(np.isin(patch.columns, self.read))
            values = forest.encode(patch.donor, patch.columns, wanted)
            self.grids[axis] = np.searchsorted(self.read, patch.columns[wanted]), values

    def predict(
        self, batch: Table, requests: Iterable[Request], max_rows: int
    ) -> Answers:
        requests = list(requests)
        own = self.forest.encode(self.encoding.transform(batch), self.inputs, self.read)
        walk_of = {}
        for layer in layers([[p.axis for p in request] for request in requests]):
            walk = _Walk(self, own, [requests[i] for i in layer])
            walk_of.update(dict.fromkeys(layer, walk))
        for i, request in enumerate(requests):
            margins = walk_of[i].margins(request)
            yield request, self.response.rescale(self.forest.link(margins))


class _Walk:
    """One run of the kernel, for requests in which each column has one axis."""

    def __init__(
        self, predictor: TreePredictor, own: np.ndarray, requests: list[Request]
    ) -> None:
        forest, n_rows = predictor.forest, own.shape[1]
        placements = {p.axis: p for request in requests for p in request}
        self.number = {axis: i for i, axis in enumerate(placements)}
        self.slot_of = self._pair_slots(requests)
        shape = len(forest.offset), n_rows
        self.base = np.repeat(forest.offset[:, None], n_rows, axis=1)
        self.single = np.zeros((2 * len(placements), *shape))
        self.double = np.zeros((self.slot_of.max(initial=-1) + 1, *shape))

        kernel.walk_trees(
            (forest.nodes, forest.values, forest.roots, forest.first_output),
            *_kernel_inputs(predictor, own, list(placements.values())),
            self.base,
            self.single,
            (self.double, self.slot_of) if len(self.double) else None,
        )

    def _variants_of(self, placement: Placement) -> range:
        first = 2 * self.number[placement.axis]
        return range(first, first + 2)

    def _pair_slots(self, requests: list[Request]) -> np.ndarray:
        """Where the kernel sums each wanted pair of variants; -1 for the others."""
        slot_of = np.full((2 * len(self.number),) * 2, -1, dtype=np.int32)
        pairs = (product(*map(self._variants_of, r)) for r in requests if len(r) == 2)
        wanted = dict.fromkeys(
            (min(pair), max(pair)) for four in pairs for pair in four
        )
        for slot, (first, second) in enumerate(wanted):
            slot_of[first, second] = slot_of[second, first] = slot
        return slot_of

    def margins(self, request: Request) -> np.ndarray:
        result = np.empty((*stop_shape(request), *self.base.shape))
        # A categorical axis has the row's own level between its two variants.
        by_stop = [
            (low, None, high) if p.axis.is_categorical else (low, high)
            for p in request
            for low, high in [self._variants_of(p)]
        ]
        for stop, chosen in zip(
            np.ndindex(result.shape[:-2]), product(*by_stop), strict=True
        ):
            variants = [variant for variant in chosen if variant is not None]
            np.add(
                self.base, self.single[variants[0]] if variants else 0, out=result[stop]
            )
            if len(variants) == 2:
                result[stop] += self.single[variants[1]]
                result[stop] += self.double[self.slot_of[variants[0], variants[1]]]
        return result


def _kernel_inputs(
    predictor: TreePredictor, own: np.ndarray, placements: list[Placement]
) -> tuple[kernel.Batch, kernel.Rows, kernel.Work]:
    n_columns, n_rows = own.shape
    owner = np.full(n_columns, -1, dtype=np.int32)
    starts = np.zeros(n_columns, dtype=np.int64)
    stops = np.empty((len(placements), 2, n_rows), dtype=np.int32)
    grids, size = [np.zeros(0)], 0
    for number, placement in enumerate(placements):
        columns, grid = predictor.grids[placement.axis]
        owner[columns] = number
        starts[columns] = size + grid.shape[1] * np.arange(len(columns))
        stops[number] = placement.stops[:: len(placement.stops) - 1]
        grids.append(grid.ravel())
        size += grid.size
    # A view of the user's data may be read-only, which numba would compile anew for.
    own = own if own.flags.writeable else own.copy()
    block = ceil(n_rows / ceil(n_rows / predictor.block_rows))
    return (
        kernel.Batch(own, stops, np.concatenate(grids), starts),
        kernel.Rows(
            values=np.empty((n_columns, block, 3)),
            span=np.empty((n_columns, block, 2), dtype=np.float32),
            owner=owner,
            sets=predictor.forest.sets,
        ),
        kernel.Work(
            order=np.empty((2, block), dtype=np.uint32),
            stack=np.empty((block + 1, 4), dtype=np.uint64),
            leaf=np.empty(block, dtype=np.uint32),
            forks=np.empty((2 * len(placements) + 1, block + 1, 2), dtype=np.int32),
            n_forks=np.zeros(block + 1, dtype=np.int32),
            forked=np.empty((2, block + 1), dtype=np.uint32),
        ),
    )


def _drop_unread(forest: Forest) -> np.ndarray:
    """Renumber the forest's features to those that it reads, and return them."""
    features = forest.nodes["feature"]
    is_split = features >= 0
    is_read = np.bincount(features[is_split]) > 0
    features[is_split] = (np.cumsum(is_read) - 1)[features[is_split]]
    return np.flatnonzero(is_read)
