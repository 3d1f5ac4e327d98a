"""Refuse a call whose result would be past the limits, before it is computed."""

from collections.abc import Sequence
from math import prod
from operator import mul

from .._estimate.jackknife import count_blocks
from .._grid.axis import Term
from .._limits import (
    MAX_PAIR_CELLS,
    MAX_PAIR_CELLS_OF_GROUPS,
    MAX_PAIR_CELLS_WITH_BAND,
    MAX_PAIRS,
    MAX_RESULT_VALUES,
    check_limit,
)
from .options import Options

_COARSER = "Lower grid_resolution, or list fewer levels in custom_values."


def check_n_pairs(n_pairs: int) -> None:
    remedy = "List the pairs, or pass only the most important features."
    check_limit(n_pairs, MAX_PAIRS, "That makes {} pairs", remedy)


def check_sizes(
    terms: Sequence[Term], n_groups: int, n_outputs: int, options: Options
) -> None:
    sizes = [prod(axis.n_points for axis in term) for term in terms]
    for term, size in zip(terms, sizes, strict=True):
        if len(term) == 2:
            pair = f"The pair {tuple(axis.name for axis in term)}"
            check_limit(size, MAX_PAIR_CELLS, pair + " has {} grid cells", _COARSER)
            in_all = size * n_groups * n_outputs
            what = pair + " has {} grid cells over all groups and classes"
            check_limit(in_all, MAX_PAIR_CELLS_OF_GROUPS, what, _COARSER)
            if options.has_row_band:
                what = pair + " needs a band on {} grid cells"
                check_limit(size, MAX_PAIR_CELLS_WITH_BAND, what, _COARSER)
    # A curve keeps the replicates of its error.
    n_copies = [
        1
        + options.n_refits
        + count_blocks(term, n_outputs * (n_groups or 1), True)
        * (options.has_row_band and len(term) == 1)
        for term in terms
    ]
    check_limit(
        sum(map(mul, sizes, n_copies, strict=True)) * n_outputs * (1 + n_groups),
        MAX_RESULT_VALUES,
        "The result would hold {} grid values, over all classes, groups and replicates",
        "Ask for fewer effects at a time, or lower grid_resolution.",
    )
