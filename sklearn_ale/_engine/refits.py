"""Bands for the model's training: refit on bootstrap samples, explain each refit."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import Bunch, check_random_state
from sklearn.utils.parallel import delayed

from .._inputs.column import read_column
from .._inputs.fitting import (
    category_keywords,
    is_frozen,
    seeded_clone,
    settled,
    weight_keyword,
)
from .._inputs.options import Options
from .._inputs.response import make_response
from .._inputs.roles import Roles
from .batches import SharedByTasks, progress_bar
from .effects import estimate_effects
from .runner import Runner
from .study import Study
from .workers import in_order

# Enough rows of a class for an inner five-fold split.
_ROWS_PER_CLASS = 5


@dataclass(eq=False)
class Bootstrap(SharedByTasks):
    """Checks what refits need. `required` pairs codes with the rows each must keep."""

    study: Study
    y: np.ndarray
    required: list[tuple[np.ndarray, int]]

    @classmethod
    def prepare(cls, study: Study) -> Bootstrap:
        model, sample = study.response.model, study.sample
        if study.response.source == "call" or is_frozen(model):
            raise ValueError(
                "n_refits needs an estimator that can be refitted, not a function or "
                "a FrozenEstimator. Pass the estimator itself, or use "
                "confidence_level alone."
            )
        y = np.asarray(study.options.y)
        if y.shape[:1] != (sample.table.n_rows,):
            raise ValueError(
                f"y has shape {y.shape}, but X has {sample.table.n_rows} rows. Pass "
                "the target of the same rows."
            )
        y = y[sample.table_rows(slice(None))]
        required = [(codes, 1) for codes in _level_codes(study)]
        if (classes := study.response.classes) is not None:
            codes, labels = read_column(y.ravel()).levels()
            if set(labels.tolist()) != set(classes.tolist()):
                raise ValueError(
                    f"y has the classes {labels.tolist()}, but the model has "
                    f"{classes.tolist()}. Refits need rows of each of its classes."
                )
            required.append((codes, _ROWS_PER_CLASS))
        quiet = replace(
            study.options,
            y=None,
            sample_weight=None,
            by=None,
            n_refits=0,
            confidence_level=None,
            n_jobs=1,
            verbose=0,
        )
        return cls(replace(study, options=quiet), y, required)

    def refit(self, seed: int) -> Any:
        rng, sample = np.random.default_rng(seed), self.study.sample
        template = settled(self.study.response.model)
        model, weights = seeded_clone(template, rng), sample.weights
        keywords: dict[str, Any] = category_keywords(template)
        if weights is not None and (keyword := weight_keyword(model)):
            rows = self._draw(rng, None)
            keywords[keyword] = weights[rows] * sample.weight_scale
        else:  # a model that takes no weights gets them as chances of being drawn
            rows = self._draw(rng, None if weights is None else weights / weights.sum())
        try:
            model.fit(
                sample.table.edited(sample.table_rows(rows), []),
                self.y[rows],
                **keywords,
            )
        except Exception as error:
            error.add_note(
                "Raised while ALE refitted a clone on a bootstrap sample. If `fit` "
                "needs more than X, y and weights, use ALEDisplay.from_cv_results."
            )
            raise
        return model

    def _draw(self, rng: np.random.Generator, chances: np.ndarray | None) -> np.ndarray:
        rows = rng.choice(len(self.y), len(self.y), p=chances)
        for codes, minimum in self.required:
            rows = np.concatenate([rows, *_top_up(rows, codes, minimum, rng)])
        # In order, the copies of a row stay in one fold of a model's own splits.
        return np.sort(rows)


def add_refit_bands(
    options: Options, bootstrap: Bootstrap, results: list[Bunch]
) -> None:
    seeds = check_random_state(options.random_state).randint(
        2**31 - 1, size=options.n_refits
    )
    # Fitting holds the GIL and some solvers share a random generator, so these tasks
    # take joblib's default of processes.
    tasks = (delayed(_replicate)(bootstrap, seed) for seed in seeds)
    replicates = []
    with progress_bar(options.verbose, len(seeds), "refit") as progress:
        for replicate in in_order(tasks, options.n_jobs):
            replicates.append(replicate)
            if progress is not None:
                progress.update()
    level = options.confidence_level or 0.95
    for part, curves in zip(
        _parts(results), zip(*replicates, strict=True), strict=True
    ):
        part.replicates = np.array(curves)
        part.lower, part.upper = np.quantile(
            part.replicates, [0.5 - level / 2, 0.5 + level / 2], axis=0
        )
        part.update(band="refits", confidence_level=level)


def _replicate(bootstrap: Bootstrap, seed: int) -> list[np.ndarray]:
    study = bootstrap.study
    response = make_response(bootstrap.refit(seed), study.response.scale, study.sample)
    results = estimate_effects(Runner(replace(study, response=response)))
    return [part.average for part in _parts(results)]


def _parts(results: list[Bunch]) -> list[Bunch]:
    return [
        part
        for result in results
        for part in (result, *result.get("groups", {}).values())
    ]


def _level_codes(study: Study) -> list[np.ndarray]:
    """The codes of each column whose levels a refit must know to explain all rows."""
    sample = study.sample
    roles = Roles(study.response.model, sample.table, set())
    declared = {
        axis.index for axes in study.effects for axis in axes if axis.is_categorical
    }
    found = []
    for index in sorted(roles.used):
        column = sample.column(index)
        if index in declared or roles.is_categorical(index, column):
            codes, labels = column.levels()
            if len(labels) <= len(sample) / 2:  # all of free text would be all rows
                found.append(codes)
    return found


def _top_up(
    rows: np.ndarray, codes: np.ndarray, minimum: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Random extra rows for the levels of which too few were drawn."""
    available = np.bincount(codes)
    short = np.minimum(available, minimum) - np.bincount(
        codes[rows], minlength=len(available)
    )
    return [
        rng.choice(np.flatnonzero(codes == level), short[level])
        for level in np.flatnonzero(short > 0)
    ]
