"""The second scan of the steady rule, for the estimates that the first left noisy."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._data.sample import Sample
from .._estimate.estimate import Borrowed, Estimate
from .._estimate.noise import Noise
from .._estimate.steady import steadiest
from .._estimate.tally import sum_by
from .._grid.hubs import has_hubs, hub_windows
from .._grid.neighbours import pair_windows
from .._grid.windows import Windows, curve_size, curve_windows, is_worth, wanted_size
from .._limits import MAX_PREDICTION
from .._scan.points import Moves, predict_moves
from .._scan.scanner import Scanner
from .._warn import warn

# The window for a step without rows, in an estimate that is otherwise precise.
_GAP_ROWS = 20
# How models refuse rows.
REFUSALS = (ValueError, ArithmeticError, LookupError, AssertionError)


def steady_estimates(
    scanner: Scanner,
    part: Sample,
    published: Sequence[Estimate],
    spreads: Sequence[float],
) -> list[Estimate]:
    """Improve estimates from `part` of the scanner's rows, all in one scan.

    `spreads` has for each the variance of the model's predictions.
    """
    weights = np.ones(len(part)) if part.weights is None else part.weights
    noises = {i: Noise(own) for i, own in enumerate(published) if own.cell_weight.any()}
    plans = {
        i: plan
        for i, own in noises.items()
        if (plan := _plan(scanner, part, own, spreads[i]))
    }
    wanted = [_moves(published[i], plan, part) for i, plan in plans.items()]
    steady = list(published)
    for (i, plan), values in zip(plans.items(), _predict(scanner, wanted), strict=True):
        if values is not None:
            values[~(abs(values) < MAX_PREDICTION)] = np.nan
            local = plan.local_effects(values)
            steady[i] = steadiest(noises[i], plan, local, weights[plan.rows])
    for i, noise in noises.items():
        # Where no cell has two rows, the noise is a guess, and must cost no importance.
        if steady[i].borrowed or steady[i].cell_rows.max() > 1:
            steady[i].noise = noise.of(steady[i])
    return steady


class Recipe(NamedTuple):
    """How an estimate came about, so that a refit's can come about in the same way."""

    shares: list[np.ndarray]
    windows: Windows | None = None
    factor: Any = None


def recipe_of(estimate: Estimate) -> Recipe:
    if estimate.borrowed is None:
        return Recipe(estimate.step_shares)
    windows, factor = estimate.borrowed[2:]
    return Recipe(estimate.step_shares, windows.take(factor != 0), factor[factor != 0])


def by_recipe(
    scanner: Scanner,
    part: Sample,
    published: Sequence[Estimate],
    recipes: Sequence[Recipe],
) -> list[Estimate]:
    steady = list(published)
    plans = {i: own.windows for i, own in enumerate(recipes) if own.windows}
    wanted = [_moves(published[i], plan, part) for i, plan in plans.items()]
    for (i, plan), values in zip(plans.items(), _predict(scanner, wanted), strict=True):
        if values is not None and (abs(values) < MAX_PREDICTION).all():
            factor, n_windows = recipes[i].factor, plan.to_cells.shape[1]
            means = sum_by(plan.window, factor * plan.local_effects(values), n_windows)
            steady[i] = published[i].with_borrowed(Borrowed(means, [], plan, factor))
    return steady


def _moves(estimate: Estimate, plan: Windows, part: Sample) -> Moves:
    rows, points, _ = plan.moves
    ids = rows if part.ids is None else part.ids[rows]
    return Moves(estimate.cells.axes, ids, points, plan.targets)


def _plan(
    scanner: Scanner, part: Sample, noise: Noise, spread: float
) -> Windows | None:
    """Windows for an estimate, unless the noise that they could remove is small."""
    estimate, term = noise.published, noise.published.cells.axes
    is_precise = noise.is_small(spread)
    if is_precise and not estimate.has_gaps:
        return None
    counts = estimate.on_grid.n_rows.astype(np.intp)
    size = wanted_size(term, counts, part.weights)
    if not has_hubs(term):
        size = size if estimate.is_pair else curve_size(term[0], counts, part.weights)
        is_precise = is_precise or noise.is_small(
            spread, is_worth(estimate.cell_rows, size)
        )
    if is_precise and not estimate.has_gaps:
        return None
    size = min(size, _GAP_ROWS) if is_precise else size
    placed = [axis.locate(part.column(axis.index)) for axis in term]
    rows = np.flatnonzero(np.all([p.bins < p.axis.n_bins for p in placed], axis=0))
    keys = scanner.row_keys[rows if part.ids is None else part.ids[rows]]
    if estimate.is_pair:
        return pair_windows(placed, rows, keys, size)
    return (hub_windows if has_hubs(term) else curve_windows)(
        placed[0], rows, keys, size
    )


def _predict(scanner: Scanner, wanted: list[Moves]) -> list[np.ndarray | None]:
    """A model may refuse rows that are far from its data. We then do without them."""
    try:
        return [*predict_moves(scanner, wanted)] if wanted else []
    except REFUSALS as error:
        if len(wanted) == 1:
            names = " and ".join(repr(axis.name) for axis in wanted[0].term)
            warn(
                f"The model raised {error!r} on rows moved beyond their own interval, "
                f"so the effect of {names} rests on each interval's own rows, and is "
                "noisier. rule='aleplot' never moves rows that far."
            )
            return [None]
    return [_predict(scanner, [own])[0] for own in wanted]
