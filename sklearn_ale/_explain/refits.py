"""Bands for the model's training: refit on bootstrap samples, explain each refit."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from joblib.parallel import get_active_backend
from sklearn.utils import check_random_state

from .._data.column import read_column
from .._grid.axis import Term
from .._models.fitting import (
    fit_keywords,
    is_frozen,
    seeded_clone,
    settled,
    weight_keyword,
)
from .._models.scales import for_model
from .._models.walk import transform_through
from .._result.effect import Band, Effect
from .._scan.scanner import Scanner
from .._scan.workers import Workers
from .effects import make_effects
from .estimates import Estimates
from .study import Study

# Enough rows of a class for an inner five-fold split.
_ROWS_PER_CLASS = 5


class Bootstrap:
    """All that a worker needs for a refit. Making it checks that refits can work."""

    def __init__(self, study: Study) -> None:
        self.response, self.sample = study.response, study.sample
        self.options = replace(study.options, n_refits=0, confidence_level=None)
        if self.response.source == "call" or is_frozen(self.response.model):
            raise ValueError(
                "n_refits needs an estimator that can be refitted, not a function or "
                "a FrozenEstimator. Pass the estimator itself, or use "
                "confidence_level alone."
            )
        y, n_rows = np.asarray(study.y), self.sample.table.n_rows
        if y.shape[:1] != (n_rows,):
            raise ValueError(
                f"y has shape {y.shape}, but X has {n_rows} rows. Pass the target of "
                "the same rows."
            )
        self.y = y[self.sample.table_rows(slice(None))]
        # Codes, with how many rows of each code a bootstrap sample must hold.
        self.required = [(codes, 1) for codes in _level_codes(study)]
        if (classes := self.response.class_list) is not None:
            codes, labels = read_column(self.y.ravel()).levels()
            if set(labels.tolist()) != set(classes):
                raise ValueError(
                    f"y has the classes {labels.tolist()}, but the model has "
                    f"{classes}. Refits need rows of each of its classes."
                )
            self.required.append((codes, _ROWS_PER_CLASS))

    def replicate(self, terms: Sequence[Term], seed: int) -> list[np.ndarray]:
        """One refit's values for each effect, followed by those of its groups."""
        model, options = self._refit(seed), self.options
        response = for_model(self.response, model)
        how = options.method, options.batch_size, Workers(model, n_jobs=1)
        scanner = Scanner([response], self.sample, terms, *how)
        effects = make_effects(Estimates(scanner, options), terms)
        return [part.average for part in _with_groups(effects)]

    def _refit(self, seed: int) -> Any:
        rng, sample = np.random.default_rng(seed), self.sample
        template = settled(self.response.model)
        model, weights = seeded_clone(template, rng), sample.weights
        keywords = fit_keywords(template)
        if weights is not None and (keyword := weight_keyword(model)):
            rows = self._draw(rng, None)
            keywords[keyword] = weights[rows] * sample.weight_scale
        else:  # a model that takes no weights gets them as chances of being drawn
            rows = self._draw(rng, None if weights is None else weights / weights.sum())
        X = sample.table.edited(sample.table_rows(rows), [])
        X = transform_through(self.response.front, X)
        try:
            model.fit(X, self.y[rows], **keywords)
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


def add_bands(
    study: Study, bootstrap: Bootstrap, effects: Sequence[tuple[Term, Effect]]
) -> None:
    options, n_refits = study.options, study.options.n_refits
    replicate = partial(bootstrap.replicate, [term for term, _ in effects])
    seeds = check_random_state(options.random_state).randint(2**31 - 1, size=n_refits)
    # Fitting holds the GIL and some solvers share a random generator, so refits take
    # processes.
    n_jobs = options.n_jobs or get_active_backend()[1]
    replicates = study.workers.run(
        operator.call, [replicate], seeds, n_refits, n_jobs, prefer="processes"
    )
    level = options.confidence_level or 0.95
    parts = _with_groups([effect for _, effect in effects])
    for part, *curves in zip(parts, *replicates, strict=True):
        lower, upper = np.quantile(curves, [0.5 - level / 2, 0.5 + level / 2], axis=0)
        part.band = Band("refits", level, lower, upper, np.array(curves))


def _with_groups(effects: list[Effect]) -> list[Effect]:
    return [part for effect in effects for part in (effect, *effect.groups.values())]


def _level_codes(study: Study) -> list[np.ndarray]:
    """The codes of each column whose levels a refit must know to explain all rows."""
    sample, roles = study.sample, study.roles
    found = []
    for index in sorted(study.used):
        column = sample.column(index)
        if roles.is_categorical(index, column):
            codes, labels = column.levels()
            if len(labels) <= len(sample) / 2:  # all of free text would be all rows
                found.append(codes)
    return found


def _top_up(
    rows: np.ndarray, codes: np.ndarray, minimum: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Random extra rows for the levels of which too few were drawn."""
    available = np.bincount(codes)
    drawn = np.bincount(codes[rows], minlength=len(available))
    short = np.minimum(available, minimum) - drawn
    return [
        rng.choice(np.flatnonzero(codes == level), short[level])
        for level in np.flatnonzero(short > 0)
    ]
