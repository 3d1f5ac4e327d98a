"""Guess a group's local effects in the cells where it has no rows."""

import numpy as np

from .cells import Cells

# A median over this many cells does not take one jump of a tree model for a slope.
_NEIGHBOURS = 5


def bridge(
    cells: Cells, own: np.ndarray, is_known: np.ndarray, pooled: np.ndarray
) -> np.ndarray:
    """A value for every cell, from the group's `own` and all rows' `pooled` means.

    The group either follows all rows, at its nearby difference in slope, or keeps its
    own nearby slope: whichever fits its known cells better. The first is exact for an
    additive model, and the second for a slope that differs by group.
    """
    sizes = cells.cell_sizes()
    if sizes is None or not is_known.any():
        return pooled
    nearby = cells.neighbours(is_known, _NEIGHBOURS)

    def following(base: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        slopes = (own - base) / sizes.clip(1e-100)
        guess = base + np.median(slopes[:, nearby], axis=-1) * sizes
        return guess, abs(guess - own)[:, is_known].sum()

    (with_all, misfit), (alone, misfit_alone) = following(pooled), following(0.0)
    is_tied = misfit - misfit_alone <= 1e-9 * abs(pooled).sum()
    return with_all if is_tied else alone
