"""Walk each tree once for all features. Importing this module imports numba.

Along each axis a row has two *variants*: itself moved to its lower or to its upper
stop. A variant follows the row's own path until a node tells the two apart. So the
rows flow down a tree together, noting such *forks*, and only the forks are walked
singly. Variant ``2 * axis + side`` has its values at ``[column, row, 1 + side]``.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

# Unsigned indices spare numba the test for negative ones.
_index = np.uint64
_ONE = np.uint64(1)
# Its axis is not even the -1 of a column that no axis owns.
_NO_VARIANT = -4


def _compiled(function: Callable[..., Any]) -> Any:
    try:
        return numba.njit(nogil=True, cache=True)(function)
    except RuntimeError:  # numba found no folder in which it may write its cache
        return numba.njit(nogil=True)(function)


_inlined = numba.njit(inline="always")


@_compiled
def spread_variants(
    own: Any,
    owner: Any,
    stops: Any,
    grids: Any,
    grid_start: Any,
    values: Any,
    span: Any,
) -> None:
    """Fill `values`, and `span` with the least and greatest of each row's three."""
    for column in range(own.shape[0]):
        axis, start = owner[column], grid_start[column]
        for row in range(own.shape[1]):
            x = low = high = own[column, row]
            if axis >= 0:
                below, above = stops[axis, 0, row], stops[axis, 1, row]
                low = grids[start + below] if below >= 0 else x
                high = grids[start + above] if above >= 0 else x
            values[column, row, 0] = x
            values[column, row, 1] = low
            values[column, row, 2] = high
            if np.isnan(x) or np.isnan(low) or np.isnan(high):
                span[column, row, 0] = span[column, row, 1] = np.nan
            else:
                span[column, row, 0] = min(x, low, high)
                span[column, row, 1] = max(x, low, high)


@_inlined
def _goes_left(node: Any, value: float, sets: Any) -> Any:
    if np.isnan(value):
        return (node.rule & 1) == 1
    start = node.rule >> 1
    if start == 0:
        return value <= node.threshold
    if not -1 < value < 32.0 * sets[start]:
        return False
    code = np.int64(value)
    return (sets[start + 1 + (code >> 5)] >> (code & 31)) & 1 == 1


@_inlined
def _add_fork(forks: Any, n_forks: int, variant: int, node: Any) -> int:
    """Note where a variant leaves the path, unless it has left already."""
    for i in range(n_forks):
        if forks[i, 0] == variant:
            return n_forks
    forks[n_forks, 0] = variant
    forks[n_forks, 1] = node
    return n_forks + 1


@_inlined
def _fork(node: Any, three: Any, axis: int, sets: Any, forks: Any, n_forks: int) -> Any:
    """Return the row's own direction, and the new number of its forks."""
    left = _goes_left(node, three[0], sets)
    for side in range(2):
        if _goes_left(node, three[1 + side], sets) != left:
            other = node.right if left else node.left
            n_forks = _add_fork(forks, n_forks, 2 * axis + side, other)
    return left, n_forks


@_inlined
def _walk(nodes: Any, at: Any, row: Any, first: int, second: int, data: Any) -> Any:
    """The leaf of a row with up to two variants applied."""
    values, owner, sets = data
    at = _index(at)
    while nodes[at].feature >= 0:
        node = nodes[at]
        column = _index(node.feature)
        axis = owner[column]
        pick = (axis == first >> 1) * (1 + (first & 1))
        pick += (axis == second >> 1) * (1 + (second & 1))
        left = _goes_left(node, values[column, row, _index(pick)], sets)
        at = _index(node.left if left else node.right)
    return at


@_inlined
def _explore(nodes: Any, at: Any, row: Any, variant: int, data: Any, forks: Any) -> Any:
    """The leaf of a variant, and the number of forks of other axes on its way."""
    values, owner, sets = data
    at, n_forks = _index(at), 0
    while nodes[at].feature >= 0:
        node = nodes[at]
        column = _index(node.feature)
        axis = owner[column]
        if axis == variant >> 1:
            left = _goes_left(node, values[column, row, 1 + (variant & 1)], sets)
        else:
            left, n_forks = _fork(node, values[column, row], axis, sets, forks, n_forks)
        at = _index(node.left if left else node.right)
    return at, n_forks


@_inlined
def _add_change(total: Any, slot: int, row: Any, tree: Any, new: Any, old: Any) -> None:
    leaves, first_output = tree
    for k in range(leaves.shape[1]):
        total[slot, first_output + k, row] += leaves[new, k] - leaves[old, k]


@_inlined
def _descend(nodes: Any, span: Any, data: Any, work: Any) -> int:
    """Take all rows to their leaves, and return how many of them forked."""
    values, owner, sets = data
    order, stack, leaf_of, forks, n_forks, forked = work
    for row in range(len(leaf_of)):
        order[0, row] = row
    stack[0] = (0, 0, len(leaf_of), 0)
    height, n_forked = 1, 0
    while height:
        height -= 1
        at, start, stop, side = stack[height]
        node, source, target = nodes[at], order[side], order[1 - side]
        if node.feature < 0:
            for i in range(_index(start), _index(stop)):
                leaf_of[source[i]] = at
            continue
        column = _index(node.feature)
        # Rounding is monotonic, so a strict inequality in single precision is exact.
        bounds, limit = span[column], np.float32(node.threshold)
        front, back = _index(start), _index(stop)
        for i in range(_index(start), _index(stop)):
            row = source[i]
            left = bounds[row, 1] < limit
            if left == (bounds[row, 0] > limit):
                before = n_forks[row]
                left, n_forks[row] = _fork(
                    node, values[column, row], owner[column], sets, forks[row], before
                )
                forked[n_forked] = row
                n_forked += before == 0 and n_forks[row] > 0
            # Writing to both ends, and keeping one, avoids an unpredictable branch.
            target[front] = target[back - _ONE] = row
            front += _index(left)
            back -= _ONE - _index(left)
        middle = np.int64(front)
        if middle < stop:
            stack[height] = (np.int64(node.right), middle, stop, 1 - side)
            height += 1
        if start < middle:
            stack[height] = (np.int64(node.left), start, middle, 1 - side)
            height += 1
    return n_forked


@_inlined
def _follow_pairs(
    nodes: Any,
    row: Any,
    own: Any,
    forks: Any,
    data: Any,
    tree: Any,
    sums: Any,
    inner: Any,
) -> None:
    """Add each variant's change, and what each wanted pair adds to its two changes.

    If `first` forks before `second`, the pair adds what `second` changes on the path
    of `first`, less what it changes on the row's own path.
    """
    single, double, slot_of = sums
    for i in range(len(forks)):
        variant = forks[i, 0]
        leaf, n_inner = _explore(nodes, forks[i, 1], row, variant, data, inner)
        _add_change(single, variant, row, tree, leaf, own)
        for earlier in range(i):
            if (slot := slot_of[forks[earlier, 0], variant]) >= 0:
                _add_change(double, slot, row, tree, own, leaf)
        for j in range(n_inner):
            second = inner[j, 0]
            slot = slot_of[variant, second]
            for earlier in range(i):
                slot = -1 if forks[earlier, 0] == second else slot
            if slot >= 0:
                both = _walk(nodes, inner[j, 1], row, variant, second, data)
                _add_change(double, slot, row, tree, both, leaf)


@_compiled
def walk_trees(
    forest: Any, data: Any, span: Any, work: Any, inner: Any, base: Any, sums: Any
) -> None:
    """Add the trees' leaves to `base`, and the changes of variants and pairs to `sums`."""
    all_nodes, all_leaves, roots, first_outputs = forest
    leaf_of, forks, n_forks, forked = work[2:]
    for t in range(len(roots) - 1):
        nodes = all_nodes[roots[t] : roots[t + 1]]
        leaves = all_leaves[roots[t] : roots[t + 1]]
        tree = (leaves, first_outputs[t])
        n_forked = _descend(nodes, span, data, work)
        for k in range(leaves.shape[1]):
            total = base[first_outputs[t] + k]
            for row in range(len(total)):
                total[row] += leaves[leaf_of[row], k]
        for row in forked[:n_forked]:
            own, found = leaf_of[row], forks[row, : n_forks[row]]
            n_forks[row] = 0
            if len(sums[1]):
                _follow_pairs(nodes, row, own, found, data, tree, sums, inner)
                continue
            for i in range(len(found)):
                leaf = _walk(nodes, found[i, 1], row, found[i, 0], _NO_VARIANT, data)
                _add_change(sums[0], found[i, 0], row, tree, leaf, own)
