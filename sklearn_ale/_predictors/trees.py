"""Predict with a forest: turn a batch and its moves into walks through the trees."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._data.sample import Sample
from .._data.table import Table
from .._grid.axis import STAY, Placement
from .._grid.placing import Moving
from .._models.response import Response
from .._models.structure.forest import Forest
from .base import Answers, Placements, Predictor, active, axes_of, running_the_model
from .encoding import Encoding, layers
from .variants import Variants, Walk

# With more inputs than this, it pays to drop those that no tree reads.
_WIDE = 32
# A tree of more nodes than a block has rows is large, and gets longer blocks.
_BLOCK_ROWS, _LONG_BLOCK_ROWS = 1_536, 3_200
# A move that changes more inputs than this gains nothing from the row's own path.
_MOST_REDONE = 64
# Rows are alike if they agree on so many splits of the first tree.
_SHARED_SPLITS = 11


class TreePredictor(Predictor):
    stops_at_once = 2

    def __init__(self, response: Response, encoding: Encoding, forest: Forest) -> None:
        self.response, self.encoding, self.forest = response, encoding, forest
        self.name = "pipeline+" * bool(encoding.steps) + "trees"
        self.inputs = np.arange(encoding.example.n_columns)
        self.read = _drop_unread(forest) if len(self.inputs) > _WIDE else self.inputs
        # A walk of its own for one feature would take longer than the `predict` of
        # symmetric trees.
        most = _MOST_REDONE if encoding.steps and not forest.is_symmetric else -1
        self.redone = {i: n for i, n in encoding.redone.items() if n <= most}
        self.row_bytes = 8 * len(self.read) + encoding.row_bytes
        self.row_bytes += 16 * sum(self.redone.values())
        self.has_large_trees = len(forest.nodes) > _BLOCK_ROWS * len(forest.roots)
        self.block_rows = _LONG_BLOCK_ROWS if self.has_large_trees else _BLOCK_ROWS
        self.kept_bytes = 8 * len(forest.offset) + 8
        self.shared_cost = 12 * len(forest.roots)
        self.grids = {key: self._encoded(*own) for key, own in encoding.grids.items()}

    def can_move(self, term: Moving) -> bool:
        axes, encoding = axes_of(term), self.encoding
        redone = {axis.feature for axis in axes if not encoding.is_lookup(axis)}
        return not redone or (redone <= self.redone.keys() and encoding.are_apart(axes))

    def predict(
        self, batch: Sample, placed: Iterable[Placements], max_rows: int
    ) -> Answers:
        placed, forest = list(placed), self.forest
        own = forest.encode(
            self.encoding.transform(batch.table), self.inputs, self.read
        )
        distinct = dict.fromkeys(p for term in placed for p in term)
        variants = {p: self._variants(batch, own, p) for p in distinct}
        back: Any = slice(None)
        if self.has_large_trees and len(batch) > self.block_rows:
            order = _alike_together(forest, own)
            own, back = own.take(order, axis=1), np.argsort(order)
            for p, (columns, values, stops) in variants.items():
                variants[p] = Variants(columns, values, stops.take(order, axis=1))
        walk_of = {}
        sets = [
            {column: p for p in term for column in variants[p].columns.tolist()}
            for term in placed
        ]
        for layer in layers(sets):
            terms = [placed[i] for i in layer]
            walk = Walk(forest, own, terms, variants, self.block_rows)
            walk_of.update(dict.fromkeys(layer, walk))
        for i, placements in enumerate(placed):
            margins = walk_of[i].margins(placements)[..., back]
            yield placements, self.response.rescale(forest.link(margins))

    def _variants(self, batch: Sample, own: np.ndarray, at: Placement) -> Variants:
        stops = np.full((2, len(batch)), STAY, dtype=np.int32)
        stops[0] = at.stops[0]
        stops[1] = at.stops[-1] if len(at.stops) > 1 else STAY
        if self.encoding.is_lookup(at.axis):
            columns, values = self.grids[at.axis.key]
            return Variants(columns, values, stops)
        # Each moved row has values of its own, for which its steps are run again.
        is_moved = (stops != STAY) & active((at,), len(batch))
        rows, points = is_moved.nonzero()[1], stops[is_moved]
        stops[:] = STAY
        stops[is_moved] = np.arange(len(rows))
        columns, values = np.zeros(0, dtype=np.intp), np.zeros((0, len(rows)))
        with running_the_model(f"moving {at.axis.name!r}"):
            edits = (
                self.encoding.edits(batch.table, rows, {at: points}, 0)
                if len(rows)
                else []
            )
        if edits:
            columns, values = self._encoded(edits[0].columns, edits[0].donor)
        # A branch may hold other features too, which are then free to share the walk.
        before = own[columns].take(rows, axis=1)
        is_same = (values == before) | (np.isnan(values) & np.isnan(before))
        changes = ~is_same.all(axis=1)
        return Variants(columns[changes], values[changes], stops)

    def _encoded(self, columns: np.ndarray, donor: Table) -> tuple[Any, Any]:
        """Of some of the model's inputs: the kernel's columns, and their values."""
        wanted = np.flatnonzero(np.isin(columns, self.read))
        values = self.forest.encode(donor, columns, wanted)
        return np.searchsorted(self.read, columns[wanted]), values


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
