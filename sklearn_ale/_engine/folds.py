"""Explain each fold's model on its held-out rows, on one grid."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._effects.estimate import Estimate
from .._effects.layout import Layout
from .._effects.tally import Tally, ratio
from .._grid.builder import Effect
from .._inputs.options import Options
from .._inputs.response import make_response
from .._inputs.sample import Sample
from .effects import tally_effects
from .results import describe
from .runner import Runner
from .study import Study


def check_cv_results(cv_results: Mapping[str, Any], options: Options) -> None:
    if not {"estimator", "indices"} <= set(cv_results):
        raise ValueError(
            "cv_results needs the keys 'estimator' and 'indices'. Call cross_validate "
            "with return_estimator=True and return_indices=True."
        )
    if options.by is not None or options.confidence_level or options.n_refits:
        raise ValueError(
            "from_cv_results shows the spread across folds, and takes no by, "
            "confidence_level or n_refits. For those, use from_estimator."
        )


def held_out_sample(sample: Sample, indices: Mapping[str, Any]) -> Sample:
    """The rows that some fold holds out, which are those to build the grid on."""
    last = max(np.max(rows) for part in indices.values() for rows in part)
    if last >= sample.table.n_rows:
        raise ValueError(
            f"The folds refer to row {last}, but X has {sample.table.n_rows} rows. "
            "Pass the X that was given to cross_validate."
        )
    return _among(sample, np.concatenate(indices["test"]))


def explain_folds(study: Study, cv_results: Mapping[str, Any]) -> list[Bunch]:
    """Pool the local effects of all folds, and keep each fold's as a replicate."""
    folds = zip(cv_results["estimator"], cv_results["indices"]["test"], strict=True)
    studies = [_fold_study(study, model, test) for model, test in folds]
    runners = [Runner(fold) for fold in studies if len(fold.sample)]
    by_effect = zip(*map(tally_effects, runners), strict=True)
    return [
        _pooled_result(study, effect, tallies, runners[0].predictors[effect].name)
        for effect, tallies in zip(study.effects, by_effect, strict=True)
    ]


def _among(sample: Sample, table_rows: np.ndarray) -> Sample:
    rows = sample.table_rows(np.arange(len(sample)))
    kept = np.isin(rows, table_rows)
    weights = None if sample.weights is None else sample.weights[kept]
    return replace(sample, rows=rows[kept], weights=weights)


def _fold_study(study: Study, model: Any, test: np.ndarray) -> Study:
    response = make_response(model, study.response.scale, study.sample)
    if response.class_list != study.response.class_list:
        raise ValueError(
            "The folds' models have different classes, so their effects do not "
            "compare. Use a stratified splitter."
        )
    return replace(study, response=response, sample=_among(study.sample, test))


def _pooled_result(
    study: Study, effect: Effect, tallies: tuple[Tally, ...], predictor: str
) -> Bunch:
    layout = Layout(effect, study.options.center)
    pooled = Estimate(layout, sum(tallies[1:], tallies[0]))
    result = describe(study, pooled, predictor)
    folds = [_aligned(Estimate(layout, tally, pooled), pooled) for tally in tallies]
    result.replicates = np.array(
        [describe(study, fold, predictor).average for fold in folds]
    )
    known = np.ma.masked_invalid(result.replicates)
    spread = np.where(known.count(axis=0) > 1, known.std(axis=0).filled(0), np.nan)
    result.update(lower=result.average - spread, upper=result.average + spread)
    result.update(band="folds", confidence_level=None)
    return result


def _aligned(fold: Estimate, pooled: Estimate) -> Estimate:
    """A fold on only part of the grid has its own zero; move it to the pool's."""
    if not fold.covered_points().all():
        gap = (pooled.values - fold.values) @ fold.point_weight
        fold.values = fold.values + ratio(gap, fold.total_weight)[:, None]
    return fold
