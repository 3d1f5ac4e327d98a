"""From estimates to effects, on the grid that users see."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtri, stdtrit

from .._estimate.bands import standard_errors
from .._estimate.estimate import Estimate
from .._estimate.spread import heterogeneity, importance
from .._grid.axis import Axis, Term
from .._grid.placing import interpolate
from .._result.effect import Band, Effect
from .estimates import Estimates

# Curves that borrow rows in one scan, and so share the walks through trees.
_CURVES_PER_SCAN = 32


def make_effects(estimates: Estimates, terms: Sequence[Term]) -> list[Effect]:
    """The effect of each term over all rows, with one for each group."""
    sample, distinct = estimates.scanner.sample, dict.fromkeys(terms)
    curves, size = [term for term in distinct if len(term) == 1], _CURVES_PER_SCAN
    runs: list[Sequence[Term]] = [
        curves[start : start + size] for start in range(0, len(curves), size)
    ]
    runs += [[term] for term in distinct if len(term) == 2]
    effects: dict[Term, Effect] = {}
    for group in (None, *range(len(sample.group_labels))):
        quantile = _band_quantile(estimates, group)
        for run in runs:
            for term, own in zip(run, estimates.finished(run, group), strict=True):
                effect = _as_effect(estimates, own, quantile)
                if group is None:
                    effects[term], effect.by = effect, sample.group_name
                else:
                    effects[term].groups[sample.group_labels[group]] = effect
    return [effects[term] for term in terms]


def _band_quantile(estimates: Estimates, group: int | None) -> float | None:
    """How many standard errors a row band reaches out, if there is one."""
    options = estimates.options
    if not options.has_row_band or options.confidence_level is None:
        return None
    share, weights = 0.5 + options.confidence_level / 2, estimates.rows(group).weights
    if weights is None or not options.is_steady or np.ptp(weights) == 0:
        return ndtri(share)
    # A few heavy rows decide the standard error, which makes it uncertain itself.
    squares = (weights / weights.max()) ** 2
    return stdtrit(1.5 * squares.sum() ** 2 / (squares @ squares), share)


def _as_effect(
    estimates: Estimates, estimate: Estimate, quantile: float | None
) -> Effect:
    """A part of the rows is blank beyond its data."""
    scanner, options = estimates.scanner, estimates.options
    cells, values = estimate.cells, estimate.values
    if estimate.is_part:
        values = np.where(estimate.covered_points(), values, np.nan)
    local_std = np.where(estimate.cell_weight > 0, estimate.cell_std, np.nan)
    response, predictor = scanner.responses[0], scanner.predictor(cells.axes)
    scale = scanner.sample.weight_scale
    effect = Effect(
        axes=cells.axes,
        average=values.reshape(-1, *cells.point_shape),
        counts=estimate.on_grid.weight.reshape(cells.bin_shape) * scale,
        grid_weights=estimate.point_weight.reshape(cells.point_shape) * scale,
        unplaced=estimate.unplaced(),
        local_std=local_std.reshape(len(values), *cells.cell_shape),
        importance=importance(estimate),
        heterogeneity=None if estimate.is_pair else heterogeneity(estimate),
        rounding=estimate.tally.rounding,
        outputs=list(response.outputs),
        classes=response.class_list,
        response_method=response.scale,
        center=cells.center,
        rule=options.rule,
        predictor=predictor.name,
        reason=predictor.reason,
    )
    _restore_empty_intervals(effect)
    if quantile is not None:
        errors = standard_errors(estimate).reshape(-1, *cells.point_shape)
        margin = quantile * on_reported_grid(cells.axes, errors)
        limits = effect.average - margin, effect.average + margin
        effect.band = Band("rows", options.confidence_level, *limits)
    return effect


def on_reported_grid(term: Sequence[Axis], values: np.ndarray) -> np.ndarray:
    """Interpolate across the empty intervals that the computation joined to others."""
    if all(axis.reported is None for axis in term):
        return values
    return interpolate(values, [axis.place_reported() for axis in term], cross=True)


def _restore_empty_intervals(effect: Effect) -> None:
    term, axes = effect.axes, list(effect.axes)
    effect.average = on_reported_grid(term, effect.average)
    for dimension, axis in enumerate(term, -len(term)):
        if axis.reported is None:
            continue
        at = axis.place_reported()
        assert at.fraction is not None
        # A joined interval has its rows in its last part, and its edges keep theirs.
        is_last, is_edge = at.fraction == 1, np.isin(at.fraction, (0, 1))
        share = at.fraction[1:] - at.fraction[:-1] % 1
        spread = partial(_take_scaled, dimension=dimension)
        effect.grid_weights = spread(effect.grid_weights, at.point + is_last, is_edge)
        effect.counts = spread(effect.counts, at.point[1:], is_last[1:])
        effect.local_std = spread(effect.local_std, at.point[1:], share)
        axes[dimension] = replace(axis, values=axis.reported, reported=None)
    effect.axes = tuple(axes)


def _take_scaled(
    values: np.ndarray, indices: np.ndarray, factors: np.ndarray, dimension: int
) -> np.ndarray:
    """Pick along the last axis (-1) or the one before (-2), and multiply."""
    return values.take(indices, dimension) * factors.reshape(
        -1, *[1] * (-dimension - 1)
    )
