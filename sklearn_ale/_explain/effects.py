"""From estimates to effects, on the grid that users see."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from .._estimate.estimate import Estimate
from .._estimate.margins import Margins
from .._estimate.spread import importance
from .._grid.axis import Axis, Term
from .._grid.placing import interpolate
from .._result.effect import Band, Effect
from .estimates import Estimates

# Curves that borrow rows in one scan, and so share the walks through trees.
_CURVES_PER_SCAN = 32


def make_effects(estimates: Estimates, terms: Sequence[Term]) -> list[Effect]:
    """The effect of each term over all rows, with one for each group."""
    effects, sample = effects_of(estimates, terms, None), estimates.scanner.sample
    add_groups(estimates, effects)
    for effect in effects.values():
        effect.by = sample.group_name
    return [effects[term] for term in terms]


def add_groups(estimates: Estimates, effects: dict[Term, Effect]) -> None:
    sample = estimates.scanner.sample
    for group, label in enumerate(sample.group_labels):
        share = np.average(sample.groups == group, weights=sample.weights)
        for term, part in effects_of(estimates, [*effects], group).items():
            effects[term].groups[label], part.share = part, float(share)


def effects_of(
    estimates: Estimates, terms: Sequence[Term], group: int | None
) -> dict[Term, Effect]:
    distinct, size = dict.fromkeys(terms), _CURVES_PER_SCAN
    curves = [term for term in distinct if len(term) == 1]
    runs: list[Sequence[Term]] = [
        curves[i : i + size] for i in range(0, len(curves), size)
    ]
    runs += [[term] for term in distinct if len(term) == 2]
    return {
        term: _as_effect(estimates, estimate, group)
        for run in runs
        for term, estimate in zip(run, estimates.finished(run, group), strict=True)
    }


def _as_effect(estimates: Estimates, estimate: Estimate, group: int | None) -> Effect:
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
        n_rows=estimate.on_grid.n_rows.reshape(cells.bin_shape).astype(np.int64),
        grid_weights=estimate.point_weight.reshape(cells.point_shape) * scale,
        unplaced=estimate.unplaced(),
        unplaced_weights=estimate.unplaced_tally.weight
        * scale
        * (not estimate.is_pair),
        local_std=local_std.reshape(len(values), *cells.cell_shape),
        importance=importance(estimate),
        heterogeneity=None if estimate.is_pair else np.zeros(len(values)),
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
    if options.has_row_band:
        effect.band = _row_band(effect, cells.axes, estimates.margins(estimate, group))
        effect.band.level, units = options.confidence_level, estimates.rows(group).units
        effect.band.n_clusters = (
            len(np.unique(np.asarray(units))) if estimates.has_clusters else None
        )
    return effect


def _row_band(effect: Effect, term: Term, margins: Margins) -> Band:
    shape = [axis.n_points for axis in term]
    margin = on_reported_grid(term, margins.points.reshape(-1, *shape))
    band = Band("rows", None, effect.average - margin, effect.average + margin)
    band.importance = margins.importance
    if effect.unplaced is not None:
        band.unplaced = effect.unplaced + np.multiply.outer([-1, 1], margins.unplaced)
    return band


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
        effect.n_rows = spread(np.asarray(effect.n_rows), at.point[1:], is_last[1:])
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
