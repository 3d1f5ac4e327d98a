"""From a scan to effects, on the grid that users see."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from .._estimate.accumulation import Estimate
from .._estimate.importance import importance
from .._estimate.jackknife import row_errors
from .._grid.axis import Term
from .._grid.placing import interpolate
from .._result.bands import with_band
from .._result.bunch import ALEResult, unplaced_keys, updated
from .scanning import Scan

Effects = dict[Term, ALEResult]
# Curves that borrow rows in one scan, and so share the walks through trees.
_CURVES_PER_SCAN = 32


def finish(
    scan: Scan, known: Mapping[Term, Estimate] | None = None, fold: int | None = None
) -> Effects:
    """Each term's effect, with one for each group. Some estimates may be `known`."""
    terms, known = scan.plan.terms, known or {}
    found = {term: _effect(scan, estimate) for term, estimate in known.items()}
    found |= _effects(scan, [term for term in terms if term not in known], fold, None)
    if (grouping := scan.plan.grouping) is None:
        return {term: found[term] for term in terms}
    groups = group_effects(scan, fold)
    return {t: updated(found[t], groups=groups[t], by=grouping.name) for t in terms}


def group_effects(
    scan: Scan, fold: int | None = None
) -> dict[Term, dict[object, ALEResult]]:
    plan = scan.plan
    assert plan.grouping is not None
    groups: dict[Term, dict[object, ALEResult]] = {term: {} for term in plan.terms}
    for group, label in enumerate(plan.grouping.labels):
        share = float(
            np.average(plan.grouping.codes == group, weights=plan.sample.weights)
        )
        for term, effect in _effects(scan, plan.terms, fold, group):
            groups[term][label] = updated(effect, share=share)
    return groups


def _effects(
    scan: Scan, terms: Sequence[Term], fold: int | None, group: int | None
) -> Iterator[tuple[Term, ALEResult]]:
    distinct, size = dict.fromkeys(terms), _CURVES_PER_SCAN
    curves = [term for term in distinct if len(term) == 1]
    runs: list[Sequence[Term]] = [
        curves[i : i + size] for i in range(0, len(curves), size)
    ]
    for run in runs + [[term] for term in distinct if len(term) == 2]:
        for term, estimate in zip(run, scan.estimates(run, fold, group), strict=True):
            yield term, _effect(scan, estimate, group)


def _effect(scan: Scan, estimate: Estimate, group: int | None = None) -> ALEResult:
    """A part of the rows is blank beyond its data."""
    plan, averages, cells = scan.plan, estimate.averages, estimate.averages.cells
    term, scale, size = cells.axes, plan.sample.weight_scale, importance(estimate)
    response, predictor = plan.study.response, scan.scanner.predictor(term)
    values = np.where(averages.covered, estimate.values, np.nan)
    local_std = np.where(averages.cell_weight > 0, averages.cell_std, np.nan)
    by_place = {
        "grid_weights": averages.point_weight.reshape(cells.point_shape) * scale,
        "counts": averages.on_grid.weight.reshape(cells.bin_shape) * scale,
        "n_rows": averages.on_grid.n_rows.reshape(cells.bin_shape).astype(np.int64),
        "local_std": local_std.reshape(len(values), *cells.cell_shape),
    }
    effect = ALEResult(
        feature_names=[axis.name for axis in term],
        grid_values=[axis.labels for axis in term],
        is_categorical=[axis.is_categorical for axis in term],
        is_ordered=[axis.is_ordered for axis in term],
        is_discrete=[axis.is_discrete for axis in term],
        average=on_reported_grid(term, values.reshape(-1, *cells.point_shape)),
        **_with_empty_intervals(term, by_place),
        **unplaced_keys(estimate.unplaced),
        missing_counts=averages.unplaced.weight * scale * (not averages.is_pair),
        importance=size,
        total=None if averages.is_pair else size,
        heterogeneity=None if averages.is_pair else np.zeros(len(size)),
        rounding=averages.tally.rounding,
        outputs=response.explained,
        classes=response.class_list,
        target_name=plan.study.target_name,
        response_method=response.scale,
        center=cells.center,
        rule=plan.options.rule,
        method="brute" if predictor.name == "brute" else "structure",
        predictor=predictor.name,
        reason=predictor.reason,
    )
    return (
        _with_row_band(scan, effect, estimate, group)
        if plan.options.has_row_band
        else effect
    )


def _with_row_band(
    scan: Scan, effect: ALEResult, estimate: Estimate, group: int | None
) -> ALEResult:
    errors, plan, n_clusters = row_errors(estimate), scan.plan, None
    flat = errors.on_grid.reshape(-1, *errors.on_grid.shape[2:])
    on_grid = on_reported_grid(estimate.averages.cells.axes, flat)
    errors = errors._replace(on_grid=on_grid.reshape(-1, *effect.average.shape))
    if plan.clusters is not None:
        rows = slice(None) if group is None else plan.sample.groups == group
        n_clusters = int(np.count_nonzero(np.bincount(plan.clusters[rows])))
    level, size = plan.options.confidence_level, importance(estimate, less_noise=False)
    return with_band(effect, errors, "rows", level, n_clusters, size)


def on_reported_grid(term: Term, values: np.ndarray) -> np.ndarray:
    """Interpolate across the empty intervals that the computation joined to others."""
    if all(axis.reported is None for axis in term):
        return values
    return interpolate(values, [axis.place_reported() for axis in term], cross=True)


def _with_empty_intervals(
    term: Term, arrays: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    for dimension, axis in enumerate(term, -len(term)):
        if axis.reported is None:
            continue
        at = axis.place_reported()
        assert at.fraction is not None
        # A joined interval has its rows in its last part, and its edges keep theirs.
        is_last, is_edge = at.fraction == 1, np.isin(at.fraction, (0, 1))
        share = at.fraction[1:] - at.fraction[:-1] % 1
        spread = partial(_take_scaled, dimension=dimension)
        arrays = {
            "grid_weights": spread(arrays["grid_weights"], at.point + is_last, is_edge),
            "counts": spread(arrays["counts"], at.point[1:], is_last[1:]),
            "n_rows": spread(arrays["n_rows"], at.point[1:], is_last[1:]),
            "local_std": spread(arrays["local_std"], at.point[1:], share),
        }
    return arrays


def _take_scaled(
    values: np.ndarray, indices: np.ndarray, factors: np.ndarray, dimension: int
) -> np.ndarray:
    """Pick along the last axis (-1) or the one before (-2), and multiply."""
    return values.take(indices, dimension) * factors.reshape(
        -1, *[1] * (-dimension - 1)
    )
