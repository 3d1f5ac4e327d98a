"""From the sums of a scan to effects, on the grid that users see."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from .._estimate.bands import standard_errors
from .._estimate.cells import Cells
from .._estimate.estimate import Estimate
from .._estimate.spread import heterogeneity, importance
from .._estimate.tally import Tally, tally_effect
from .._grid.axis import Axis, Term
from .._grid.placing import interpolate
from .._result.effect import Band, Effect
from .._scan.scanner import Scanner, Task
from .options import Options


def tally_tasks(terms: Sequence[Term], options: Options) -> list[Task]:
    reduce = partial(tally_effect, for_band=options.has_row_band)
    return [(term, reduce) for term in terms]


def make_effect(scanner: Scanner, options: Options, term: Term, tally: Tally) -> Effect:
    """The effect over all rows, with one for each group."""
    cells, labels = Cells(term, options.center), scanner.sample.group_labels
    parts = tally.split(len(labels)) if labels else [tally]
    pooled = Estimate(cells, sum(parts[1:], parts[0]))
    effect = _as_effect(scanner, options, pooled)
    effect.by = scanner.sample.group_name
    for label, part in zip(labels, parts, strict=False):
        effect.groups[label] = _as_effect(
            scanner, options, Estimate(cells, part, pooled)
        )
    return effect


def _as_effect(scanner: Scanner, options: Options, estimate: Estimate) -> Effect:
    """A part of the rows is blank beyond its data."""
    cells, values = estimate.cells, estimate.values
    if estimate.pooled is not None:
        values = np.where(estimate.covered_points(), values, np.nan)
    local_std = np.where(estimate.cell_weight > 0, estimate.cell_std, np.nan)
    response, predictor = scanner.responses[0], scanner.predictor(cells.axes)
    scale = scanner.sample.weight_scale
    effect = Effect(
        axes=tuple(cells.axes),
        average=values.reshape(-1, *cells.point_shape),
        counts=estimate.on_grid.weight.reshape(cells.bin_shape) * scale,
        grid_weights=estimate.point_weight.reshape(cells.point_shape) * scale,
        missing=estimate.missing(),
        local_std=local_std.reshape(len(values), *cells.cell_shape),
        importance=importance(estimate),
        heterogeneity=None if estimate.is_pair else heterogeneity(estimate),
        rounding=estimate.tally.rounding,
        outputs=response.output_names(len(values)),
        classes=response.class_list,
        response_method=response.scale,
        center=cells.center,
        predictor=predictor.name,
        reason=predictor.reason,
    )
    _restore_empty_intervals(effect)
    if options.has_row_band:
        level = float(options.confidence_level or 0)
        errors = standard_errors(estimate).reshape(-1, *cells.point_shape)
        margin = ndtri(0.5 + level / 2) * on_reported_grid(cells.axes, errors)
        effect.band = Band(
            "rows", level, effect.average - margin, effect.average + margin
        )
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
