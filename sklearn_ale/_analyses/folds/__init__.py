"""The band of cross-validation: how the effects of the folds' own models spread."""

import numpy as np

from ..._explain.finishing import Effects
from ..._explain.plan import Plan
from ..._explain.scanning import Scan
from ..._explain.versions import versions_of, with_versions
from ..._result.bands import replicate_errors, with_band
from ..._result.bunch import ALEResult, unplaced, unplaced_keys, updated
from ..._result.lookup import mean_over_rows
from .. import Step


def prepare(plan: Plan) -> Step | None:
    return None if plan.sample.folds is None else _add_bands


def _add_bands(scan: Scan, effects: Effects) -> Effects:
    versions = versions_of(effects, scan, range(len(scan.plan.responses)))
    return with_versions(effects, versions, _with_band)


def _with_band(pooled: ALEResult, folds: list[ALEResult]) -> ALEResult:
    folds = [_aligned(fold, pooled) for fold in folds]
    pooled = updated(pooled, replicates=np.array([fold.average for fold in folds]))
    return with_band(pooled, replicate_errors(folds, ddof=0), "folds", None)


def _aligned(fold: ALEResult, pooled: ALEResult) -> ALEResult:
    """A fold on only part of the grid has its own zero, so move it to the pool's."""
    if not np.any(np.isnan(fold.average) > np.isnan(pooled.average)):
        return fold
    gap = mean_over_rows(fold, pooled.average - fold.average)
    beside = unplaced_keys(unplaced(fold) + gap[:, None])
    return updated(fold, average=(fold.average.T + gap).T, **beside)
