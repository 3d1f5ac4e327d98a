"""The one road from a study to its results."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from sklearn.utils import Bunch

from .effects import estimate_effects
from .refits import Bootstrap, add_refit_bands
from .runner import Runner

Selector = Callable[[list[Bunch]], list[int]]


def explain(runner: Runner, select: Selector | None = None) -> list[Bunch]:
    """One result for each effect of the study, or for those that `select` keeps."""
    study = runner.study
    bootstrap = Bootstrap.prepare(study) if study.options.n_refits else None
    results = estimate_effects(runner)
    kept = list(range(len(results))) if select is None else select(results)
    results = [results[i] for i in kept]
    if bootstrap is not None:
        bootstrap.study = replace(
            bootstrap.study, effects=[study.effects[i] for i in kept]
        )
        add_refit_bands(study.options, bootstrap, results)
    return results
