"""Feed the tree kernel, and turn the changes that it finds into predictions."""

from collections.abc import Iterable
from itertools import product
from math import ceil
from typing import Any

import numpy as np

from .._data.sample import Sample
from .._grid.axis import STAY, Placement
from .._models.forest import Forest
from .._models.response import Response
from . import kernel
from .base import Answers, Placements, Predictor, stop_shape
from .encoding import Encoding, layers

# With more inputs than this, it pays to drop those that no tree reads.
_WIDE = 32
_BLOCK_ROWS = (1_536, 3_200)
# Rows are alike if they agree on so many splits of the first tree.
_SHARED_SPLITS = 11


class TreePredictor(Predictor):
    stops_at_once = 2

    def __init__(self, response: Response, encoding: Encoding, forest: Forest) -> None:
        self.response, self.encoding, self.forest = response, encoding, forest
        self.name = "pipeline+" * bool(encoding.steps) + "trees"
        self.inputs = np.arange(encoding.example.n_columns)
        self.read = _drop_unread(forest) if len(self.inputs) > _WIDE else self.inputs
        self.row_bytes = 8 * len(self.read) + encoding.row_bytes
        # Large trees need more rows at a time, to have several reach each node.
        self.block_rows = np.clip(len(forest.nodes) // len(forest.roots), *_BLOCK_ROWS)
        self.kept_bytes = 8 * len(forest.offset) + 8
        self.fixed, self.shared_cost = encoding.fixed, 12 * len(forest.roots)
        # For each axis: the kernel's columns that it sets, and their grid values.
        self.grids: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        for key, (columns, donor) in encoding.grids.items():
            wanted = np.flatnonzero(np.isin(columns, self.read))
            values = forest.encode(donor, columns, wanted)
            self.grids[key] = np.searchsorted(self.read, columns[wanted]), values

    def predict(
        self, batch: Sample, placed: Iterable[Placements], max_rows: int
    ) -> Answers:
        placed = list(placed)
        encoded = self.encoding.transform(batch.table)
        own, walk_of = self.forest.encode(encoded, self.inputs, self.read), {}
        order: Any = slice(None)
        back = order
        if len(own) and len(batch) > self.block_rows > _BLOCK_ROWS[0]:
            order = _alike_together(self.forest, own)
            own, back = own.take(order, axis=1), np.argsort(order)
        for layer in layers([{p.axis.index: p for p in term} for term in placed]):
            walk = _Walk(self, own, order, [placed[i] for i in layer])
            walk_of.update(dict.fromkeys(layer, walk))
        for i, placements in enumerate(placed):
            margins = walk_of[i].margins(placements)[..., back]
            yield placements, self.response.rescale(self.forest.link(margins))


class _Walk:
    """One run of the kernel, for terms that move each column in only one way."""

    def __init__(
        self,
        predictor: TreePredictor,
        own: np.ndarray,
        order: Any,
        placed: list[Placements],
    ) -> None:
        """`own` has the rows of the batch in that `order`, and so have the results."""
        forest, n_rows = predictor.forest, own.shape[1]
        placements = list(dict.fromkeys(p for term in placed for p in term))
        self.number = {placement: i for i, placement in enumerate(placements)}
        self.slot_of = self._pair_slots(placed)
        shape = len(forest.offset), n_rows
        self.base = np.repeat(forest.offset[:, None], n_rows, axis=1)
        self.single = np.zeros((2 * len(placements), *shape))
        self.double = np.zeros((self.slot_of.max(initial=-1) + 1, *shape))

        kernel.walk_trees(
            (
                forest.nodes,
                forest.values,
                forest.roots,
                forest.first_output,
                forest.is_symmetric,
            ),
            *_kernel_inputs(predictor, own, order, placements),
            self.base,
            self.single,
            (self.double, self.slot_of) if len(self.double) else None,
        )

    def _variants_of(self, placement: Placement) -> range:
        first = 2 * self.number[placement]
        return range(first, first + 2)

    def _pair_slots(self, placed: list[Placements]) -> np.ndarray:
        """Where the kernel sums each wanted pair of variants; -1 for the others."""
        slot_of = np.full((2 * len(self.number),) * 2, -1, dtype=np.int32)
        pairs = (product(*map(self._variants_of, r)) for r in placed if len(r) == 2)
        wanted = dict.fromkeys(
            (min(pair), max(pair)) for four in pairs for pair in four
        )
        for slot, (first, second) in enumerate(wanted):
            slot_of[first, second] = slot_of[second, first] = slot
        return slot_of

    def margins(self, placements: Placements) -> np.ndarray:
        result = np.empty((*stop_shape(placements), *self.base.shape))
        # A categorical axis has the row's own level between its two variants.
        by_stop: list[Any] = [
            (low, None, high) if len(p.stops) == 3 else (low, high)[: len(p.stops)]
            for p in placements
            for low, high in [self._variants_of(p)]
        ]
        stops = np.ndindex(result.shape[:-2])
        for stop, chosen in zip(stops, product(*by_stop), strict=True):
            variants = [variant for variant in chosen if variant is not None]
            first = self.single[variants[0]] if variants else 0
            np.add(self.base, first, out=result[stop])
            if len(variants) == 2:
                result[stop] += self.single[variants[1]]
                result[stop] += self.double[self.slot_of[variants[0], variants[1]]]
        return result


def _kernel_inputs(
    predictor: TreePredictor, own: np.ndarray, order: Any, placements: list[Placement]
) -> tuple[kernel.Batch, kernel.Rows, kernel.Work]:
    n_columns, n_rows = own.shape
    owner = np.full(n_columns, -1, dtype=np.int32)
    starts = np.zeros(n_columns, dtype=np.int64)
    stops = np.empty((len(placements), 2, n_rows), dtype=np.int32)
    grids, size = [np.zeros(0)], 0
    for number, placement in enumerate(placements):
        columns, grid = predictor.grids[placement.axis.key]
        owner[columns] = number
        starts[columns] = size + grid.shape[1] * np.arange(len(columns))
        stops[number, 0] = placement.stops[0][order]
        has_second = len(placement.stops) > 1
        stops[number, 1] = placement.stops[-1][order] if has_second else STAY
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
            flags=np.zeros(block // 8 + 1, dtype=np.uint64),
        ),
    )


def _alike_together(forest: Forest, own: np.ndarray) -> np.ndarray:
    """An order of the rows in which each block reaches only a part of a large tree."""
    rows, at = np.arange(own.shape[1]), np.zeros(own.shape[1], dtype=np.uint32)
    path = np.zeros(len(rows), dtype=np.uint16)
    for _ in range(_SHARED_SPLITS):
        node = forest.nodes.take(at)
        values = own.take(node["feature"].clip(0) * np.intp(len(rows)) + rows)
        is_right = values > node["threshold"]
        child = np.where(is_right, node["right"], node["left"])
        at, path = np.where(node["feature"] < 0, at, child), 2 * path + is_right
    return np.argsort(path, kind="stable")


def _drop_unread(forest: Forest) -> np.ndarray:
    """Renumber the forest's features to those that it reads, and return them."""
    features = forest.nodes["feature"]
    is_split = features >= 0
    is_read = np.bincount(features[is_split]) > 0
    features[is_split] = (np.cumsum(is_read) - 1)[features[is_split]]
    return np.flatnonzero(is_read)
