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
from ..._data.sampling import Subsample, subsample
from ..._explain.finishing import Effects
from ..._explain.plan import Plan
from ..._explain.scanning import Scan
from ..._explain.study import Study
from ..._features.feature import Feature
from ..._grid.axis import Term
from ..._result.bunch import ALEResult, unplaced_kinds, updated
from ..._result.rules import regions_of
from .. import Step
from .coarse import coarse_axis, local_effects
from .covariates import Covariates
from .local import LocalEffects
from .regions import RegionFinder
from .totals import heterogeneity

# The rows of the subsample, and how many of those are enough for totals.
_ROWS, _ROWS_FOR_TOTALS = 8_192, 2_048
# A value is rare below this share, in a feature that has few values in so many rows.
_RARE, _HEAD, _MOST_BOOST = 0.05, 64, 4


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
    features = _other_features(study, rows) or [terms[0][0].feature]
    # Totals take the same few rows whether or not regions need the rest.
    few = _few_rows(rows, features)
    few_rows = replace(rows.take(few.rows), weights=few.weights, ids=None)
    rows = rows.take(np.arange(len(rows))) if study.finds_regions else few_rows
    axes = [coarse_axis(t[0], few_rows, effects[t].n_rows.sum()) for t in terms]
    found = zip(terms, local_effects(scan.scanner, rows, axes), strict=True)
    local = {term: own for term, own in found if own is not None}
    if study.finds_regions:
        effects = RegionFinder(scan, rows, features).with_regions(effects, local)
        local = {term: own.take(*few) for term, own in local.items()}
    add = partial(_with_totals, study, few_rows, Covariates(features, few_rows))
    return effects | {term: add(effects[term], local.get(term)) for term in terms}


def _few_rows(rows: Sample, features: list[Feature]) -> Subsample:
    """Rows with a rare value are drawn more often, and weigh less."""
    boost = np.ones(len(rows))
    if len(rows) > _ROWS_FOR_TOTALS:
        head, rows = rows.take(slice(_HEAD)), rows.take(np.arange(len(rows)))
        for feature in features:
            if len(feature.read(head).levels()[1]) <= _HEAD // 4:
                codes = feature.read(rows).levels()[0]
                rarity = _RARE * len(rows) / np.bincount(codes)
                boost = np.maximum(boost, rarity.clip(max=_MOST_BOOST)[codes])
    weights = rows.weights_or_ones * boost
    few = subsample(len(rows), _ROWS_FOR_TOTALS, np.arange(len(rows)), weights)
    return few._replace(weights=few.weights / boost[few.rows])


def _with_totals(
    study: Study,
    rows: Sample,
    others: Covariates,
    effect: ALEResult,
    local: LocalEffects | None,
) -> ALEResult:
    """Give a curve its total importance, and each of its groups theirs."""
    spread = np.full(len(effect.importance), np.nan)
    if local is not None:
        spread = heterogeneity(local, others, effect.feature_names[0])
    total = np.hypot(effect.importance, spread)
    if not effect.get("groups"):
        return updated(effect, heterogeneity=spread, total=total)
    codes = np.asarray(rows.groups)
    if effect.get("regions"):
        codes = regions_of(effect, rows, study.catalog.find)
    groups = {
        label: _with_totals(
            study, rows, others, part, local and local.within(codes == code)
        )
        for code, (label, part) in enumerate(effect.groups.items())
    }
    return updated(effect, heterogeneity=spread, total=total, groups=groups)


def _rows_differ(effect: ALEResult) -> bool:
    """Where all rows of a step agree, as under an additive model, nothing is hidden."""
    has_spread = np.nan_to_num(effect.local_std).max(initial=0) > effect.rounding / 10
    # Steps of one row each, as in a daily series, cannot show that.
    is_unseen = len(effect.n_rows) > 1 and np.median(effect.n_rows) <= 1
    return bool(has_spread or is_unseen or unplaced_kinds(effect))


def _other_features(study: Study, rows: Sample) -> list[Feature]:
    """The features that another one may interact with, as many as we can search."""
    times = sorted(study.roles.used.intersection(rows.table.time_columns()))
    dated = [i for i in times if rows.column(i).values.dtype.kind == "M"]
    return [*study.inputs, *(c for i in dated for c in study.catalog.cycles(i))]
