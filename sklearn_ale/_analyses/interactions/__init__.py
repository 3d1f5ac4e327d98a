"""What a curve hides: total importance, and the regions of ``by="auto"``.

Both ask which other features make the rows' local effects differ. So one subsample is
moved along `coarse` axes, on which many rows take the very same step, and its `local`
effects are kept. `totals` measures how much they differ. `regions` grows a tree on
them, from the `splits` that gain most, and names its leaves by `conditions`.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ..._data.sample import Sample
from ..._data.sampling import subsample
from ..._explain.finishing import Effects
from ..._explain.plan import Plan
from ..._explain.scanning import Scan
from ..._explain.study import Study
from ..._features.feature import Feature
from ..._grid.axis import Term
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
    curves: list[Term] = [term for term in effects if len(term) == 1]
    if study.finds_regions:
        none = {
            t: updated(effects[t], regions={}, groups={}, by="auto") for t in curves
        }
        effects = effects | none
    if not (terms := [term for term in curves if _rows_differ(effects[term])]):
        return effects
    drawn = subsample(len(plan.sample), _ROWS, plan.row_keys(), plan.sample.weights)
    rows = replace(plan.sample.subset(drawn.rows), weights=drawn.weights, ids=None)
    # Totals take the same few rows whether or not regions need the rest.
    few = subsample(len(rows), _ROWS_FOR_TOTALS, np.arange(len(rows)), drawn.weights)
    few_rows = replace(rows.take(few.rows), weights=few.weights, ids=None)
    rows = rows.take(np.arange(len(rows))) if study.finds_regions else few_rows
    axes = [coarse_axis(t[0], few_rows, effects[t].n_rows.sum()) for t in terms]
    local = dict(zip(terms, local_effects(scan.scanner, rows, axes), strict=True))
    features = _other_features(study, rows) or [terms[0][0].feature]
    if study.finds_regions:
        effects = RegionFinder(scan, rows, features).with_regions(effects, local)
        local = {term: found.take(*few) for term, found in local.items()}
    add = partial(_with_totals, study, few_rows, Covariates(features, few_rows))
    return effects | {term: add(effects[term], local[term]) for term in terms}


def _with_totals(
    study: Study,
    rows: Sample,
    others: Covariates,
    effect: ALEResult,
    local: LocalEffects,
) -> ALEResult:
    """Give a curve its total importance, and each of its groups theirs."""
    spread = heterogeneity(local, others, effect.feature_names[0])
    total = np.hypot(effect.importance, spread)
    if not effect.get("groups"):
        return updated(effect, heterogeneity=spread, total=total)
    codes = np.asarray(rows.groups)
    if effect.get("regions"):
        codes = regions_of(effect, rows, study.catalog.find)
    groups = {
        label: _with_totals(study, rows, others, part, local.within(codes == code))
        for code, (label, part) in enumerate(effect.groups.items())
    }
    return updated(effect, heterogeneity=spread, total=total, groups=groups)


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
