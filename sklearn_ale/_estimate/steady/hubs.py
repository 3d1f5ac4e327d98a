"""Windows for many unordered levels.

A chain through many levels is a random walk: every link adds its error to all the
levels beyond. So the commonest levels, the *hubs*, are swapped directly with each
other, and every other level is compared with the first few of them.
"""

import numpy as np
from scipy import sparse

from ..._grid.axis import Placement, Term
from .windows import CURVE_BUDGET, Windows, largest

# Up to this many levels keep their chain.
_CHAIN_LEVELS = 12
_N_HUBS, _N_FIRST = 8, 3


def has_hubs(term: Term) -> bool:
    return len(term) == 1 and len(term[0].shares) > _CHAIN_LEVELS


def hub_windows(
    at: Placement, rows: np.ndarray, keys: np.ndarray, size: int
) -> Windows | None:
    """One window for each comparison of a level's rows with a hub."""
    counts = np.bincount(at.bins[rows], minlength=at.axis.n_bins)
    # Commonest first. Levels that a group lacks are blank in its effect.
    levels = np.argsort(-at.axis.shares.round(12), kind="stable")
    levels = levels[counts[levels] > 0]
    if len(levels) < 2:
        return None
    source, hub, to_values = _comparisons(at.axis.shares[levels])
    sizes = _sizes(counts[levels], size)

    # A rare level borrows from all rows. Its neighbours in the order would not do: they
    # were chosen for resembling its few rows, and so share their chance errors.
    shuffled = rows[np.argsort(keys)]
    ranked = shuffled[np.argsort(at.bins[shuffled], kind="stable")]
    level, place = _runs(sizes)
    is_own = place < counts[levels][level]
    members = shuffled[np.cumsum(~is_own) % len(rows)]
    members[is_own] = ranked[
        ((np.cumsum(counts) - counts)[levels][level] + place)[is_own]
    ]

    window, place = _runs(sizes[source])
    picks = (np.cumsum(sizes) - sizes)[source][window] + place
    corners = [(sign, [levels[own][window]]) for sign, own in ((1, source), (-1, hub))]
    values = sparse.eye(len(counts), format="csr")[:, levels] @ to_values
    to_steps = sparse.csr_array(values[1:] - values[:-1])
    reach = ~is_own[picks] * (place + 1)
    return Windows(members[picks], window, reach, corners, to_steps, (None,), True)


def _comparisons(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray, sparse.csr_array]:
    """Levels and hubs to compare, and the matrix from mean differences to values."""
    n_hubs, n_others = min(_N_HUBS, len(shares)), max(len(shares) - _N_HUBS, 0)
    source, hub = np.nonzero(~np.eye(n_hubs, dtype=bool))
    # A hub's value is the mean of its swaps, each over the rows of both levels.
    own_part = shares[source] / (shares[source] + shares[hub]) / n_hubs
    hub_values = (np.eye(n_hubs)[:, source] - np.eye(n_hubs)[:, hub]) * own_part
    if not n_others:
        return source, hub, sparse.csr_array(hub_values)
    # Another level's value is that of the first hubs, plus its difference from them.
    mix = shares[:_N_FIRST] / shares[:_N_FIRST].sum()
    base = np.tile(mix @ hub_values[:_N_FIRST], (n_others, 1))
    differences = sparse.kron(sparse.eye(n_others), mix[None])
    blocks = [
        [sparse.csr_array(hub_values), None],
        [sparse.csr_array(base), differences],
    ]
    other, first = np.divmod(np.arange(n_others * _N_FIRST), _N_FIRST)
    return np.r_[source, n_hubs + other], np.r_[hub, first], sparse.bmat(blocks, "csr")


def _sizes(counts: np.ndarray, size: int) -> np.ndarray:
    """The rows of each level that the budget allows. Rare ones borrow up to `size`."""

    def sizes(scale: int) -> np.ndarray:
        # Rows in proportion to the root of a level's count give the least mean error.
        wanted = np.ceil(scale * np.sqrt(counts / counts.max())).astype(np.intp)
        return np.minimum(wanted, np.maximum(counts, size))

    def fits(scale: int) -> bool:
        of_hubs, of_others = (own.sum() for own in np.split(sizes(scale), [_N_HUBS]))
        at_hubs = _N_FIRST * min(of_others, counts.sum())
        return _N_HUBS * of_hubs + of_others + at_hubs <= CURVE_BUDGET

    return sizes(largest(fits, CURVE_BUDGET))


def _runs(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs of these sizes, end to end: each item's run, and its place in it."""
    run = np.repeat(np.arange(len(sizes)), sizes)
    return run, np.arange(len(run)) - (np.cumsum(sizes) - sizes)[run]
