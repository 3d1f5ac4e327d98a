"""The one form into which every library's trees are read."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .inputs import InputEncoder
from .links import Link

# A value goes left if it is <= `threshold`. `rule` is odd if NaN goes left. If
# `rule // 2` is not zero it is the position of a category set, whose members go left,
# and `threshold` is NaN. A leaf has a negative `feature`. Children count from the
# tree's root.
NODE = np.dtype(
    [
        ("threshold", np.float64),
        ("feature", np.int32),
        ("rule", np.uint32),
        ("left", np.uint32),
        ("right", np.uint32),
    ]
)


class Forest:
    """``link(offset + sum of leaf values)``. A reader fills it in, then finishes it.

    Tree t has nodes ``roots[t]:roots[t + 1]``, and adds its leaf's row of `values` to
    the outputs from `first_output[t]` on. A category set in `sets` is its number of
    32-bit words followed by the words.
    """

    # Whether each level of a tree has one split, with node i above 2i + 1 and 2i + 2.
    is_symmetric = False

    def __init__(self, sizes: Sequence[int], leaf_width: int = 1) -> None:
        self.roots = np.append(0, np.cumsum(sizes)).astype(np.int64)
        self.nodes = np.empty(self.roots[-1], dtype=NODE)
        self.values = np.empty((self.roots[-1], leaf_width))
        self._sets = [np.zeros(1, dtype=np.uint32)]
        self._n_words = 1

    def span(self, tree: int) -> slice:
        return slice(self.roots[tree], self.roots[tree + 1])

    def set_nodes(self, values: ArrayLike, **fields: ArrayLike) -> None:
        for name, field in fields.items():
            self.nodes[name] = field
        self.values[:] = np.reshape(values, (len(self.nodes), -1))

    def set_categories(self, nodes: np.ndarray, words: np.ndarray) -> None:
        """Make `nodes` categorical; `words` has the bits of one set in each row."""
        n_sets, width = words.shape
        starts = self._n_words + (width + 1) * np.arange(n_sets)
        self.nodes["rule"][nodes] += (2 * starts).astype(np.uint32)
        self.nodes["threshold"][nodes] = np.nan
        self._sets.append(np.column_stack([np.full(n_sets, width), words]).ravel())
        self._n_words += n_sets * (width + 1)

    def finish(
        self, outputs: ArrayLike, offset: ArrayLike, link: Link, encode: InputEncoder
    ) -> Self:
        self.first_output = np.broadcast_to(outputs, len(self.roots) - 1).astype(
            np.int64
        )
        self.sets = np.concatenate(self._sets).astype(np.uint32)
        self.offset = np.ravel(offset).astype(np.float64)
        self.link, self.encode = link, encode
        return self
