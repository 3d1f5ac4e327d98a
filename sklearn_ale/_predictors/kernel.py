"""Walk each tree once for all features. Importing this module imports numba.

Along each axis a row has two *variants*: itself moved to its lower or to its upper
stop. A variant follows the row's own path until a node tells the two apart. So the
rows flow down a tree together, noting such *forks*, and only the forks are walked
singly. Variant ``2 * axis + side`` has its values at ``[column, row, 1 + side]``.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

# Unsigned indices spare numba the test for negative ones.
_index = np.uint64
Index = np.uint64 | int
_ONE = np.uint64(1)
# Stands for no variant. Its axis is -2, which no column has; -1 marks unmoved columns.
_NO_VARIANT = -4
# The kernel allocates nothing, so we switch off numba's reference counting, which would
# take longer than the walks themselves.
_OPTIONS: dict[str, Any] = {"nogil": True, "_nrt": False, "no_cfunc_wrapper": True}


class Batch(NamedTuple):
    own: np.ndarray  # (column, row): the rows as they are
    stops: (
        np.ndarray
    )  # (axis, 2, row): the grid point of each variant, or negative for none
    grids: np.ndarray  # the values of all columns at their grid points, end to end
    starts: np.ndarray  # where each column's begin


class Rows(NamedTuple):
    """A block of the batch, small enough to stay in the processor's cache."""

    values: np.ndarray  # (column, row, 3): the row's own value, then its two variants'
    span: np.ndarray  # (column, row, 2): their least and greatest, in single precision
    owner: np.ndarray  # the axis that sets each column, or -1
    sets: np.ndarray  # the forest's category sets


class Work(NamedTuple):
    order: np.ndarray  # (2, row): two buffers in which the rows are partitioned
    stack: np.ndarray  # (row + 1, 4): node, first row, end of rows, buffer
    leaf: np.ndarray  # each row's own leaf
    forks: (
        np.ndarray
    )  # (variant + 1, row + 1, 2): variant and node; the last row is scratch
    n_forks: np.ndarray  # (row + 1,)
    forked: np.ndarray  # (2, row + 1): two lists of rows
    flags: np.ndarray  # a byte for each row, in whole words of eight


def _compiled(function: Callable[..., Any]) -> Any:
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # numba found no folder in which it may write its cache
        return numba.njit(**_OPTIONS)(function)


_INLINED: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
_inlined: Any = numba.njit(**_OPTIONS, **_INLINED)


@_inlined
def _load_block(batch: Batch, first: Index, n_rows: Index, rows: Rows) -> None:
    for column in range(_index(len(batch.own))):
        axis, start = rows.owner[column], batch.starts[column]
        for row in range(n_rows):
            x = low = high = batch.own[column, first + row]
            if axis >= 0:
                below = batch.stops[axis, 0, first + row]
                above = batch.stops[axis, 1, first + row]
                low = batch.grids[start + below] if below >= 0 else x
                high = batch.grids[start + above] if above >= 0 else x
            rows.values[column, row, 0] = x
            rows.values[column, row, 1] = low
            rows.values[column, row, 2] = high
            has_nan = (x != x) | (low != low) | (high != high)
            rows.span[column, row, 0] = np.nan if has_nan else min(x, low, high)
            rows.span[column, row, 1] = np.nan if has_nan else max(x, low, high)


@_inlined
def _goes_left(node: Any, value: float, sets: np.ndarray) -> Any:
    if value != value:
        return (node.rule & 1) == 1
    start = node.rule >> 1
    if start == 0:
        return value <= node.threshold
    if not -1 < value < 32.0 * sets[start]:
        return False
    code = np.int64(value)
    return (sets[start + 1 + (code >> 5)] >> (code & 31)) & 1 == 1


@_inlined
def _child(node: Any, left: Index) -> Any:
    return _index(node.right) - _index(left) * (_index(node.right) - _index(node.left))


@_inlined
def _fork(node: Any, row: Index, rows: Rows, work: Work, into: Index) -> Any:
    """Return the row's direction, and list its new forks under `into`."""
    column = _index(node.feature)
    left = _goes_left(node, rows.values[column, row, 0], rows.sets)
    other = _child(node, not left)
    for side in range(2):
        is_new = _goes_left(node, rows.values[column, row, 1 + side], rows.sets) != left
        variant, n_forks = 2 * rows.owner[column] + side, _index(work.n_forks[into])
        for at in range(n_forks):
            is_new &= work.forks[at, into, 0] != variant
        work.forks[n_forks, into, 0] = variant
        work.forks[n_forks, into, 1] = other
        work.n_forks[into] += is_new
    return left


@_inlined
def _partition(
    node: Any, side: Index, start: Index, stop: Index, rows: Rows, work: Work
) -> Any:
    """Move rows to the other buffer, the left-going first. Return where those end.

    Each row is written to every place that it could go, and only one place is kept.
    That avoids unpredictable branches.
    """
    source, target = work.order[side], work.order[_ONE - side]
    span, unsure = rows.span[_index(node.feature)], work.forked[0]
    # Rounding never swaps two numbers, so what is strictly smaller in single precision
    # is smaller in double precision too. Only ties need the exact test.
    limit = np.float32(node.threshold)
    front, back, n_unsure = start, stop - _ONE, _index(0)
    for i in range(start, stop):
        row = source[i]
        left, right = _index(span[row, 1] < limit), _index(span[row, 0] > limit)
        target[front] = target[back] = unsure[n_unsure] = row
        front += left
        back -= right
        n_unsure += _ONE - left - right
    values = rows.values[_index(node.feature)]
    for i in range(n_unsure):
        row = unsure[i]
        x = values[row, 0]
        if (x == values[row, 1]) & (x == values[row, 2]):  # an unmoved level, or a tie
            left = _index(_goes_left(node, x, rows.sets))
        else:
            left = _index(_fork(node, row, rows, work, row))
        target[front] = target[back] = row
        front += left
        back -= _ONE - left
    return front


@_inlined
def _push(
    stack: np.ndarray, height: Index, node: Any, start: Index, stop: Index, side: Index
) -> Any:
    stack[height, 0], stack[height, 1] = node, start
    stack[height, 2], stack[height, 3] = stop, side
    return height + _index(start < stop)


@_inlined
def _descend(nodes: np.ndarray, n_rows: Index, rows: Rows, work: Work) -> None:
    """Take all rows to their leaves."""
    stack, zero = work.stack, _index(0)
    for row in range(n_rows):
        work.order[0, row] = row
    height = _push(stack, zero, zero, zero, n_rows, zero)
    while height:
        height -= _ONE
        at, start = stack[height, 0], stack[height, 1]
        stop, side = stack[height, 2], stack[height, 3]
        node = nodes[at]
        if node.feature < 0:
            for i in range(start, stop):
                work.leaf[work.order[side, i]] = at
            continue
        middle = _partition(node, side, start, stop, rows, work)
        height = _push(stack, height, _index(node.right), middle, stop, _ONE - side)
        height = _push(stack, height, _index(node.left), start, middle, _ONE - side)


@_inlined
def _descend_by_level(nodes: np.ndarray, n_rows: Index, rows: Rows, work: Work) -> None:
    """The same for a tree whose nodes of one level share a split, in heap order.

    No row has to be sorted then, and the processor takes many in one instruction.
    """
    at, is_unsure, first = work.leaf, work.flags.view(np.uint8), _index(0)
    for row in range(n_rows):
        at[row] = 0
    while nodes[first].feature >= 0:
        span = rows.span[_index(nodes[first].feature)].reshape(2 * len(at))
        limit = np.float32(nodes[first].threshold)
        for row in range(n_rows):
            right = span[row + row] > limit
            is_unsure[row] = not (right | (span[row + row + _ONE] < limit))
            at[row] += at[row] + np.uint32(1) + np.uint32(right)
        for i in range(_list_flagged(n_rows, work)):
            row = work.forked[0, i]
            node = nodes[at[row] >> 1]
            at[row] = _child(node, _fork(node, row, rows, work, row))
        first += first + _ONE


@_inlined
def _list_flagged(n_rows: Index, work: Work) -> Any:
    """List the flagged rows and count them. They are few, so we look at words."""
    flags, (listed, words) = work.flags.view(np.uint8), (work.forked[0], work.forked[1])
    eight, n_words, n_listed = _index(8), _index(0), _index(0)
    for word in range((n_rows + eight - _ONE) // eight):
        words[n_words] = word
        n_words += _index(work.flags[word] != 0)
    for i in range(n_words):
        for row in range(words[i] * eight, min((words[i] + _ONE) * eight, n_rows)):
            listed[n_listed] = row
            n_listed += _index(flags[row])
    return n_listed


@_inlined
def _step(node: Any, row: Index, first: Index, second: Index, rows: Rows) -> Any:
    """The next node of a row with up to two variants applied."""
    column = _index(node.feature)
    axis = rows.owner[column]
    pick = (axis == first >> 1) * (1 + (first & 1))
    pick += (axis == second >> 1) * (1 + (second & 1))
    return _child(
        node, _goes_left(node, rows.values[column, row, _index(pick)], rows.sets)
    )


@_inlined
def _add_change(
    total: np.ndarray, slot: Index, row: Index, tree: Any, new: Index, old: Index
) -> None:
    _, leaves, first_output, first_row = tree
    for k in range(_index(leaves.shape[1])):
        total[_index(slot), first_output + k, first_row + row] += (
            leaves[new, k] - leaves[old, k]
        )


@_inlined
def _follow_forks(
    tree: Any, n_forked: np.uint64, rows: Rows, work: Work, single: np.ndarray
) -> None:
    """Walk every row's first fork, then every second one, and so on.

    The walks take turns, one node at a time, so that their waits for memory overlap.
    """
    nodes, forked, walking = tree[0], work.forked[0], work.forked[1]
    turn = _index(0)
    while n_forked:
        forks, n_walking = work.forks[turn], _index(0)
        for i in range(n_forked):
            walking[n_walking] = row = forked[i]
            n_walking += _index(nodes[_index(forks[row, 1])].feature >= 0)
        while n_walking:
            n_before, n_walking = n_walking, _index(0)
            for i in range(n_before):
                walking[n_walking] = row = walking[i]
                at = _step(
                    nodes[_index(forks[row, 1])], row, forks[row, 0], _NO_VARIANT, rows
                )
                forks[row, 1] = at
                n_walking += _index(nodes[at].feature >= 0)
        turn += _ONE
        n_before, n_forked = n_forked, _index(0)
        for i in range(n_before):
            forked[n_forked] = row = forked[i]
            _add_change(
                single, forks[row, 0], row, tree, _index(forks[row, 1]), work.leaf[row]
            )
            n_forked += _index(_index(work.n_forks[row]) > turn)


@_inlined
def _explore(
    nodes: np.ndarray, start: Index, row: Index, variant: Index, rows: Rows, work: Work
) -> Any:
    """The leaf of a variant. Other axes' forks on its way go to the scratch row."""
    at, scratch = _index(start), _index(len(work.leaf))
    work.n_forks[scratch] = 0
    while nodes[at].feature >= 0:
        node = nodes[at]
        if rows.owner[node.feature] == variant >> 1:
            at = _step(node, row, variant, _NO_VARIANT, rows)
        else:
            at = _child(node, _fork(node, row, rows, work, scratch))
    return at


@_inlined
def _follow_pairs(
    tree: Any, row: Index, rows: Rows, work: Work, single: np.ndarray, pairs: Any
) -> None:
    """Walk one row's forks, and the forks of those.

    If variant a forks before b, their pair adds to their two changes what b changes
    on a's path, less what b changes on the row's own.
    """
    nodes, (double, slot_of) = tree[0], pairs
    forks, scratch, own = work.forks, len(work.leaf), _index(work.leaf[row])
    for i in range(work.n_forks[row]):
        variant = forks[i, row, 0]
        leaf = _explore(nodes, forks[i, row, 1], row, variant, rows, work)
        _add_change(single, variant, row, tree, leaf, own)
        for earlier in range(i):
            slot = slot_of[forks[earlier, row, 0], variant]
            if slot >= 0:
                _add_change(double, slot, row, tree, own, leaf)
        for j in range(work.n_forks[scratch]):
            second, both = forks[j, scratch, 0], _index(forks[j, scratch, 1])
            is_wanted = slot_of[variant, second] >= 0
            for earlier in range(i):
                is_wanted &= forks[earlier, row, 0] != second
            if is_wanted:
                while nodes[both].feature >= 0:
                    both = _step(nodes[both], row, variant, second, rows)
                _add_change(double, slot_of[variant, second], row, tree, both, leaf)


@_inlined
def _add_leaves(tree: Any, n_rows: Index, work: Work, base: np.ndarray) -> Any:
    """Add each row's own leaf. List the rows that have forks, and return how many."""
    _, leaves, first_output, first_row = tree
    for k in range(_index(leaves.shape[1])):
        for row in range(n_rows):
            base[first_output + k, first_row + row] += leaves[work.leaf[row], k]
    n_forked = _index(0)
    for row in range(n_rows):
        work.forked[0, n_forked] = row
        n_forked += _index(work.n_forks[row] > 0)
    return n_forked


@_compiled
def walk_trees(
    forest: Any,
    batch: Batch,
    rows: Rows,
    work: Work,
    base: np.ndarray,
    single: np.ndarray,
    pairs: Any,
) -> None:
    """Add leaves to `base`, and variants' changes to `single` and any `pairs`."""
    nodes, leaves, roots, first_outputs, is_symmetric = forest
    for first in range(0, base.shape[1], len(work.leaf)):
        n_rows = _index(min(len(work.leaf), base.shape[1] - first))
        _load_block(batch, _index(first), n_rows, rows)
        for t in range(len(roots) - 1):
            tree = (
                nodes[roots[t] :],
                leaves[roots[t] :],
                _index(first_outputs[t]),
                _index(first),
            )
            for row in range(n_rows):
                work.n_forks[row] = 0
            if is_symmetric:
                _descend_by_level(tree[0], n_rows, rows, work)
            else:
                _descend(tree[0], n_rows, rows, work)
            n_forked = _add_leaves(tree, n_rows, work, base)
            if pairs is None:
                _follow_forks(tree, n_forked, rows, work, single)
            else:
                for i in range(n_forked):
                    _follow_pairs(tree, work.forked[0, i], rows, work, single, pairs)


def is_loaded(with_pairs: bool) -> bool:
    """Whether this form of the kernel can run without being compiled or loaded."""
    forms = {types[-1] != numba.types.none for types in walk_trees.signatures}
    return with_pairs in forms
