"""Whether a model is rough enough for further moves of the same rows to tell more.

Under a smooth model a row has much the same slope on its next step, so measuring that
adds nothing. Under a forest the two are unrelated.
"""

import numpy as np
from scipy import sparse

from ..._data.column import as_numbers, occurrence
from ..._data.sampling import systematic_shares
from ..._grid.search import distance
from ..accumulation import Averages
from ..tally import ratio
from .differences import Asking, Differences
from .lenders import Lenders

# The pairs of rows that are tried.
_TRIALS = 32


def roughness(averages: Averages, lenders: Lenders) -> Asking[float]:
    """Near zero if two rows' slopes differ alike on successive steps; one if unrelated.

    The difference between two rows leaves out the curve's own bends.
    """
    (axis,), steps = averages.cells.axes, _noisy_steps(averages)
    middle = steps.clip(1, axis.n_steps - 1)
    first = (lenders.vertex.searchsorted(middle) + occurrence(steps)).clip(
        0, len(lenders.rows) - 2
    )
    rows = lenders.rows[np.add.outer(first, [0, 1, 0, 1]).ravel()]
    starts = np.add.outer(middle, [-1, -1, 0, 0]).ravel()
    between_rows = sparse.csc_array(np.kron(np.eye(2 * _TRIALS), [1.0, -1.0]))
    corners = [(1.0, [starts + 1]), (-1.0, [starts])]
    gaps = yield Differences((axis,), rows, corners, between_rows)
    gaps = gaps.reshape(_TRIALS, 2, -1)
    edges = as_numbers(axis.values)
    widths = distance(edges[:-1], edges[1:])[starts[::2]].reshape(-1, 2, 1)
    slopes = gaps * (widths.min(axis=1, keepdims=True) / widths)
    sizes = (slopes**2).sum(axis=(1, 2))
    changes = (np.diff(slopes, axis=1) ** 2).sum(axis=(1, 2))
    # Each trial counts alike, unless its two rows differ by next to nothing.
    weights = ratio(1.0, sizes + 1e-4 * (averages.cell_std[:, steps] ** 2).sum(axis=0))
    # If all tried rows agree although the curve has noise, that is from rare jumps.
    return float((1 + weights @ changes) / (1 + weights @ sizes))


def _noisy_steps(averages: Averages) -> np.ndarray:
    """A systematic sample of the steps, by the error that each adds to the curve."""
    below = np.cumsum(averages.point_weight)[:-1] / averages.total_weight
    variance = ratio((averages.cell_std**2).sum(axis=0), averages.cell_rows)
    errors = np.cumsum(np.sqrt(variance * (below * (1 - below)).clip(0)))
    return errors.searchsorted(systematic_shares(_TRIALS) * errors[-1])
