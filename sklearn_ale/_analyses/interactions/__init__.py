"""What a curve hides: total importance, and the regions of ``by="auto"``.

Both ask which other features make the rows' local effects differ. So one subsample is
moved along `coarse` axes, on which many rows take the very same step, and its `local`
effects are kept. `totals` measures how much they differ. `regions` grows a tree on
them, from the `splits` that gain most, and names its leaves by `conditions`.
"""

from dataclasses import replace

import numpy as np

from ..._data.sample import Sample
from ..._data.sampling import subsample
from ..._explain.finishing import Effects
from ..._explain.plan import Plan
from ..._explain.scanning import Scan
from ..._explain.study import Study
from ..._features.feature import Feature
from ..._limits import MAX_SEARCHED_FEATURES
from ..._result.bunch import ALEResult, unplaced_kinds, updated
from ..._result.rules import regions_of
from .. import Step
from .coarse import coarse_axis, local_effects
from .local import LocalEffects
from .regions import RegionFinder
from .totals import Covariates, heterogeneity

# The rows of the subsample, and how many of those are enough for totals.
_ROWS, _ROWS_FOR_TOTALS = 8_192, 2_048


def prepare(plan: Plan) -> Step:
    return _add_interactions


def _add_interactions(scan: Scan, effects: Effects) -> Effects:
    plan, study = scan.plan, scan.plan.study
    curves: Effects = {
        term: effect for term, effect in effects.items() if len(term) == 1
    }
    if study.finds_regions:
        effects = effects | {
            t: updated(e, regions={}, groups={}, by="auto") for t, e in curves.items()
        }
    if not (terms := [term for term, curve in curves.items() if _rows_differ(curve)]):
        return effects
    drawn = subsample(len(plan.sample), _ROWS, plan.row_keys(), plan.sample.weights)
    rows = replace(plan.sample.subset(drawn.rows), weights=drawn.weights, ids=None)
    # Totals take the same few rows whether or not regions need the rest.
    few, weights = subsample(
        len(rows), _ROWS_FOR_TOTALS, np.arange(len(rows)), rows.weights
    )
    few_rows = replace(rows.take(few), weights=weights, ids=None)
    rows = rows.take(np.arange(len(rows))) if study.finds_regions else few_rows
    axes = [coarse_axis(term[0], few_rows, curves[term].n_rows.sum()) for term in terms]
    local = dict(zip(terms, local_effects(scan.scanner, rows, axes), strict=True))
    features = _other_features(study, rows)
    if study.finds_regions:
        effects = RegionFinder(scan, rows, features).with_regions(effects, local)
        local = {term: found.take(few, weights) for term, found in local.items()}
    covariates = Covariates(features or [terms[0][0].feature], few_rows)

    def with_total(effect: ALEResult, found: LocalEffects) -> ALEResult:
        spread = heterogeneity(found, covariates, effect.feature_names[0])
        return updated(
            effect, heterogeneity=spread, total=np.hypot(effect.importance, spread)
        )

    for term, found in local.items():
        effect = with_total(effects[term], found)
        if groups := effect.get("groups"):
            codes = np.asarray(few_rows.groups)
            if effect.get("regions"):
                codes = regions_of(effect, few_rows, study.catalog.find)
            parts = enumerate(groups.items())
            groups = {
                label: with_total(part, found.within(np.equal(codes, i)))
                for i, (label, part) in parts
            }
            effect = updated(effect, groups=groups)
        effects = effects | {term: effect}
    return effects


def _rows_differ(effect: ALEResult) -> bool:
    """Where all rows of a step agree, as under an additive model, nothing is hidden."""
    has_spread = np.nan_to_num(effect.local_std).max(initial=0) > effect.rounding / 10
    return bool(has_spread or unplaced_kinds(effect))


def _other_features(study: Study, rows: Sample) -> list[Feature]:
    """The features that another one may interact with, as many as we can search."""
    catalog = study.catalog
    used = [
        f for f in catalog.features if study.is_used(f) and not study.is_free_text(f)
    ]
    times = sorted(study.roles.used.intersection(rows.table.time_columns()))
    dated = [i for i in times if rows.column(i).values.dtype.kind == "M"]
    return [
        *used[:MAX_SEARCHED_FEATURES],
        *(c for i in dated for c in catalog.cycles(i)),
    ]
