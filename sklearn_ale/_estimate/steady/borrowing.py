"""The second scan of the steady rule, for the estimates that the first left noisy."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..._data.sample import Sample
from ..._grid.axis import Term
from ..._limits import MAX_PREDICTION
from ..._scan.points import REFUSALS, Moves, predict_moves
from ..._scan.scanner import Scanner
from ..._warn import warn
from ..accumulation import Averages, Estimate
from .guard import steadiest
from .hubs import has_hubs, hub_windows
from .neighbours import pair_windows, step_shares
from .precision import Precision
from .windows import (
    CURVE_BUDGET,
    PAIR_BUDGET,
    Windows,
    curve_size,
    curve_windows,
    is_worth,
    wanted_size,
)

# The window for a step without rows, in an estimate that is otherwise precise.
_GAP_ROWS = 20


def steady_estimates(
    scanner: Scanner, rows: Sample, keys: np.ndarray, averages: Sequence[Averages]
) -> list[Estimate]:
    """Improve on the averages of some rows, which have `keys`, in one scan."""
    estimates = [Estimate(_with_step_shares(first, rows)) for first in averages]
    precisions = {
        i: Precision(e) for i, e in enumerate(estimates) if e.averages.cell_weight.any()
    }
    windows = {
        i: found
        for i, precision in precisions.items()
        if (found := _windows(rows, keys, precision))
    }
    wanted = [
        Moves(averages[i].cells.axes, w.moves[0], w.moves[1], w.targets)
        for i, w in windows.items()
    ]
    for i, values in zip(windows, _predict(scanner, rows, wanted), strict=True):
        if values is not None:
            values[~(abs(values) < MAX_PREDICTION)] = np.nan
            local = windows[i].local_effects(values)
            estimates[i] = steadiest(precisions[i], windows[i], local, rows)
    for i, precision in precisions.items():
        # Where no cell has two rows, the noise is a guess, and must cost no importance.
        if estimates[i].borrowed or averages[i].cell_rows.max() > 1:
            estimates[i] = replace(estimates[i], noise=precision.noise(estimates[i]))
    return estimates


def most_borrowed(term: Term, n_rows: int) -> int:
    """About how many predictions a noisy estimate may take, whatever its groups."""
    counts = np.array([n_rows])
    size = wanted_size(term, counts, None) * np.prod([axis.n_points for axis in term])
    return (
        min(int(size), CURVE_BUDGET)
        if len(term) == 1
        else min(4 * int(size), PAIR_BUDGET)
    )


def _with_step_shares(averages: Averages, rows: Sample) -> Averages:
    """A pair's main effects are taken on the rows that its two curves rest on."""
    if not (averages.is_pair and averages.cell_weight.any()):
        return averages
    first, second = averages.cells.axes
    shares = [step_shares(first, second, rows), step_shares(second, first, rows)]
    return replace(averages, given_shares=shares)


def _windows(part: Sample, keys: np.ndarray, precision: Precision) -> Windows | None:
    """Windows for an estimate, unless the noise that they could remove is small."""
    averages = precision.published.averages
    term, is_precise = averages.cells.axes, precision.is_small()
    if is_precise and not averages.has_gaps:
        return None
    counts = averages.on_grid.n_rows.astype(np.intp)
    size = wanted_size(term, counts, part.weights)
    if not has_hubs(term):
        size = size if averages.is_pair else curve_size(term[0], counts, part.weights)
        is_thin = is_worth(averages.cell_rows, size)
        is_precise = is_precise or precision.is_small(is_thin)
    if is_precise and not averages.has_gaps:
        return None
    size = min(size, _GAP_ROWS) if is_precise else size
    placed = [axis.locate(axis.feature.read(part)) for axis in term]
    rows = np.flatnonzero(np.all([p.bins < p.axis.n_bins for p in placed], axis=0))
    if averages.is_pair:
        return pair_windows(placed, rows, keys[rows], size)
    find = hub_windows if has_hubs(term) else curve_windows
    return find(placed[0], rows, keys[rows], size)


def _predict(
    scanner: Scanner, rows: Sample, wanted: list[Moves]
) -> list[np.ndarray | None]:
    """A model may refuse rows that are far from its data. We then do without them."""
    try:
        return [*predict_moves(scanner, rows, wanted)] if wanted else []
    except REFUSALS as error:
        if len(wanted) == 1:
            names = " and ".join(repr(axis.name) for axis in wanted[0].term)
            warn(
                f"The model raised {error!r} on rows moved beyond their own interval, "
                f"so the effect of {names} rests on each interval's own rows, and is "
                "noisier. rule='aleplot' never moves rows that far."
            )
            return [None]
    return [_predict(scanner, rows, [moves])[0] for moves in wanted]
