"""Estimate the effects of a study on one model."""

from __future__ import annotations

from functools import partial

import numpy as np
from sklearn.utils import Bunch

from .._effects.tally import Tally, tally_rows
from .._inputs.sample import Sample
from .._predictors.base import Request
from .results import make_result
from .runner import Runner


def tally_effects(runner: Runner) -> list[Tally]:
    return runner.sum_effects(partial(_tally, for_band=runner.study.has_row_band))


def estimate_effects(runner: Runner) -> list[Bunch]:
    study = runner.study
    return [
        make_result(study, effect, tally, runner.predictors[effect].name)
        for effect, tally in zip(study.effects, tally_effects(runner), strict=True)
    ]


def _tally(
    request: Request, predictions: np.ndarray, batch: Sample, for_band: bool
) -> Tally:
    n_groups = max(len(batch.group_labels), 1)
    return tally_rows(
        request, predictions, batch.weights, batch.groups, n_groups, for_band
    )
