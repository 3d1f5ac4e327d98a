"""Give each effect a predictor, and run the passes that they need."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from .._grid.builder import Effect
from .._inputs.sample import Sample
from .._predictors.base import NoStructure, Predictor, Request
from .._predictors.choose import assign_predictors, brute_predictor
from .batches import Reducer, progress_bar, run_pass
from .study import Study
from .workers import are_threads

_EFFECTS_PER_PASS = 256
_REMEMBERED_VALUES = 1_000_000


@dataclass
class Runner:
    """Runs passes over the rows of a study, reading the model only once.

    With `will_revisit`, a later pass needs the predictions for the rows as they are.
    If they are few and made in this process, they are kept from the first.
    """

    study: Study
    will_revisit: bool = False
    predictors: dict[Effect, Predictor] = field(default_factory=dict)
    _unmoved: np.ndarray | None = None

    def sum_effects(self, reduce: Reducer) -> list[Any]:
        """For each effect of the study, the sum of `reduce` over all batches."""
        study = self.study
        is_small = (
            len(study.sample) * study.response.known_outputs <= _REMEMBERED_VALUES
        )
        if not (self.will_revisit and is_small and are_threads()):
            return self._sum(study, study.effects, reduce)
        unmoved, *sums = self._sum(
            study, [(), *study.effects], partial(_keep_unmoved, reduce)
        )
        self._unmoved = np.hstack(unmoved)
        return sums

    def sum_unmoved(self, reduce: Reducer) -> Any:
        """The sum of `reduce` over the predictions for the rows as they are."""
        study = self.study
        if self._unmoved is not None:
            sample = replace(study.sample, predictions=self._unmoved)
            study = replace(
                study, sample=sample, options=replace(study.options, verbose=0)
            )
        return self._sum(study, [()], reduce)[0]

    def _sum(
        self, study: Study, effects: Sequence[Effect], reduce: Reducer
    ) -> list[Any]:
        try:
            if not self.predictors:
                self._use(
                    assign_predictors(
                        study.response,
                        study.sample,
                        study.effects,
                        study.options.method,
                    )
                )
            return self._run_passes(study, effects, reduce)
        except NoStructure as reason:
            if study.options.method == "structure":
                raise ValueError(
                    f"method='structure' is not available: {reason}. Use method='auto'."
                ) from reason.__cause__
        # A batch held something that the fast path cannot take.
        brute = brute_predictor(study.response, study.sample, study.effects)
        self._use(dict.fromkeys(study.effects, brute))
        return self._run_passes(study, effects, reduce)

    def _use(self, predictors: dict[Effect, Predictor]) -> None:
        # The empty effect stands for the rows as they are, which any of them can do.
        self.predictors = {(): next(iter(predictors.values())), **predictors}

    def _run_passes(
        self, study: Study, effects: Sequence[Effect], reduce: Reducer
    ) -> list[Any]:
        by_predictor: dict[Predictor, list[Effect]] = {}
        for effect in dict.fromkeys(effects):
            by_predictor.setdefault(self.predictors[effect], []).append(effect)
        passes = [
            (predictor, own[start : start + _EFFECTS_PER_PASS])
            for predictor, own in by_predictor.items()
            for start in range(0, len(own), _EFFECTS_PER_PASS)
        ]
        sums: dict[Effect, Any] = {}
        with progress_bar(
            study.options.verbose, len(passes) * len(study.sample), "row"
        ) as bar:
            for predictor, own in passes:
                sums.update(
                    zip(own, run_pass(study, predictor, own, reduce, bar), strict=True)
                )
        return [sums[effect] for effect in effects]


def _keep_unmoved(
    reduce: Reducer, request: Request, predictions: np.ndarray, batch: Sample
) -> Any:
    return reduce(request, predictions, batch) if request else [predictions]
