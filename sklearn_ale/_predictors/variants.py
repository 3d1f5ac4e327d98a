"""One run of the tree kernel: its inputs, and the predictions that follow from it."""

from itertools import product
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from .._grid.axis import Placement
from .._models.structure.forest import Forest
from . import kernel
from .base import Placements, stop_shape


class Variants(NamedTuple):
    """How one axis moves the rows, as the kernel sees them."""

    columns: np.ndarray
    # (n_columns, n_values): the values that those columns take.
    values: np.ndarray
    # (2, n_rows): which of them each row takes at its two outer stops; -1 for its own.
    stops: np.ndarray


class Walk:
    """For terms that move each column in only one way. `own` has a row per column."""

    def __init__(
        self,
        forest: Forest,
        own: np.ndarray,
        placed: list[Placements],
        variants: dict[Placement, Variants],
        block_rows: int,
    ) -> None:
        placements = list(dict.fromkeys(p for term in placed for p in term))
        self.number = {placement: i for i, placement in enumerate(placements)}
        self.slot_of = self._pair_slots(placed)
        shape = len(forest.offset), own.shape[1]
        self.base = np.repeat(forest.offset[:, None], shape[1], axis=1)
        self.single = np.zeros((2 * len(placements), *shape))
        self.double = np.zeros((self.slot_of.max(initial=-1) + 1, *shape))
        trees = forest.nodes, forest.values, forest.roots, forest.first_output
        kernel.walk_trees(
            (*trees, forest.is_symmetric),
            *_inputs(forest, own, [variants[p] for p in placements], block_rows),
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


def _inputs(
    forest: Forest, own: np.ndarray, variants: list[Variants], block_rows: int
) -> tuple[kernel.Batch, kernel.Rows, kernel.Work]:
    n_columns, n_rows = own.shape
    owner = np.full(n_columns, -1, dtype=np.int32)
    starts = np.zeros(n_columns, dtype=np.int64)
    stops = np.empty((len(variants), 2, n_rows), dtype=np.int32)
    grids, size = [np.zeros(0)], 0
    for number, (columns, values, own_stops) in enumerate(variants):
        owner[columns], stops[number] = number, own_stops
        starts[columns] = size + values.shape[1] * np.arange(len(columns))
        grids.append(values.ravel())
        size += values.size
    # A view of the user's data may be read-only, which numba would compile anew for.
    own = own if own.flags.writeable else own.copy()
    block = ceil(n_rows / ceil(n_rows / block_rows))
    return (
        kernel.Batch(own, stops, np.concatenate(grids), starts),
        kernel.Rows(
            values=np.empty((n_columns, block, 3)),
            span=np.empty((n_columns, block, 2), dtype=np.float32),
            owner=owner,
            sets=forest.sets,
        ),
        kernel.Work(
            order=np.empty((2, block), dtype=np.uint32),
            stack=np.empty((block + 1, 4), dtype=np.uint64),
            leaf=np.empty(block, dtype=np.uint32),
            forks=np.empty((2 * len(variants) + 1, block + 1, 2), dtype=np.int32),
            n_forks=np.zeros(block + 1, dtype=np.int32),
            forked=np.empty((2, block + 1), dtype=np.uint32),
            flags=np.zeros(block // 8 + 1, dtype=np.uint64),
        ),
    )
