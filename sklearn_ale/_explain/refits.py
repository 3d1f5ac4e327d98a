"""Bands for the model's training: refit on resampled rows, and explain each refit."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib.parallel import get_active_backend
from sklearn.utils import check_random_state

from .._data.sample import Sample
from .._grid.axis import Term
from .._models.response import Response
from .._models.scales import for_model
from .._result.effect import Band, Effect
from .._scan.scanner import Scanner
from .._scan.workers import Workers
from .effects import effects_of
from .estimates import Estimates, Recipes
from .options import Options
from .replicates import flat_values, summarise
from .study import Study
from .training import Training


class _View(NamedTuple):
    """Some terms on one grouping of the rows. `parts` has None for all rows."""

    sample: Sample
    terms: list[Term]
    parts: list[int | None]
    recipes: Recipes


def add_bands(
    study: Study,
    training: Training,
    found: Sequence[tuple[Estimates, dict[Term, Effect]]],
) -> None:
    """`found` has all effects first, and then again each one that has regions."""
    views: list[_View] = []
    parts = []
    for estimates, effects in found:
        sample, is_main = estimates.scanner.sample, not views
        numbers: list[Any] = [None] * is_main + [*range(len(sample.group_labels))]
        views.append(_View(sample, [*effects], numbers, estimates.recipes))
        parts += [
            e if i is None else e.groups[sample.group_labels[i]]
            for i in numbers
            for e in effects.values()
        ]
    options, n_refits = study.options, study.options.n_refits
    # Fitting holds the GIL and some solvers share a random generator, so refits take
    # processes.
    n_jobs = options.n_jobs or get_active_backend()[1]
    plain = replace(
        options,
        n_refits=0,
        confidence_level=None,
        fit_params=None,
        n_jobs=None if n_jobs in (None, 1) else 1,
    )
    replicate = partial(_replicate, training, study.response, plain, views)
    seeds = check_random_state(options.random_state).randint(2**31 - 1, size=n_refits)
    replicates = study.workers.run(
        operator.call, [replicate], seeds, n_refits, n_jobs, prefer="processes"
    )
    for part, *values in zip(parts, *replicates, strict=True):
        level = options.confidence_level or 0.95
        part.band = _band(part, np.array(values), level, training.takes_halves)
        if study.clusters is not None:
            part.band.n_clusters = int(training.units.max() + 1)


def _replicate(
    training: Training,
    response: Response,
    options: Options,
    views: list[_View],
    seed: int,
) -> list[np.ndarray]:
    model = training.refit(seed)
    how = options.method, options.batch_size, Workers(model, options.n_jobs)
    scanner = Scanner(
        [for_model(response, model)], views[0].sample, views[0].terms, *how
    )
    values = []
    for sample, terms, parts, recipes in views:
        own = scanner.relabelled(groups=sample.groups, group_labels=sample.group_labels)
        estimates = Estimates(own, options, terms, recipes=recipes)
        for effects in (effects_of(estimates, terms, part) for part in parts):
            values += [flat_values(effects[term]) for term in terms]
    return values


def _band(
    effect: Effect, replicates: np.ndarray, level: float, are_halves: bool
) -> Band:
    # These quantiles hold `level` of further refits, however few there are so far.
    quantile = partial(np.quantile, axis=0, method="weibull")
    if not are_halves:
        limits = quantile(replicates, [0.5 - level / 2, 0.5 + level / 2])
        return summarise(effect, "refits", level, limits, replicates)
    # Half the rows give a more shrunken model, which varies less than it should. So its
    # distance from the model itself counts, and on both sides.
    own = flat_values(effect)
    limits = own + np.multiply.outer([-1, 1], quantile(abs(replicates - own), level))
    return summarise(effect, "refits", level, limits, replicates, centre=own)
