"""The band of training: refit on resampled rows, and explain each refit."""

import operator
from dataclasses import replace
from functools import partial

import numpy as np
from joblib.parallel import get_active_backend
from sklearn.utils import check_random_state

from ..._explain.finishing import Effects
from ..._explain.plan import Plan
from ..._explain.scanning import Scan, scan_plan
from ..._explain.versions import versions_of, with_versions
from ..._models.outputs import for_model
from ..._result.bands import replicate_errors, with_band
from ..._result.bunch import ALEResult, updated
from ..._scan.workers import Workers
from .. import Step
from .training import Training


def prepare(plan: Plan) -> Step | None:
    return partial(_add_bands, Training(plan.study)) if plan.options.n_refits else None


def _add_bands(training: Training, scan: Scan, effects: Effects) -> Effects:
    options = scan.plan.options
    n_jobs = options.n_jobs or get_active_backend()[1]
    plan = replace(scan.plan, as_model=False)
    replicate = partial(
        _replicate, training, plan, effects, None if n_jobs in (None, 1) else 1
    )
    seeds = check_random_state(options.random_state).randint(
        2**31 - 1, size=options.n_refits
    )
    # Fitting holds the GIL and some solvers share a random generator, so refits take
    # processes.
    found = scan.scanner.workers.run(
        operator.call, [replicate], seeds, n_jobs, prefer="processes"
    )
    versions = [dict(zip(effects, version, strict=True)) for version in found]
    return with_versions(effects, versions, partial(_with_band, training, plan))


def _replicate(
    training: Training, plan: Plan, effects: Effects, n_jobs: int | None, seed: int
) -> list[ALEResult]:
    """The effects of one refit. Terms would not come back from a worker as the same."""
    model = training.refit(seed)
    plan = replace(plan, responses=[for_model(plan.study.response, model)])
    (version,) = versions_of(effects, scan_plan(plan, Workers(model, n_jobs)))
    return [_values_alone(version[term]) for term in effects]


def _values_alone(effect: ALEResult) -> ALEResult:
    groups = {
        label: _values_alone(part) for label, part in effect.get("groups", {}).items()
    }
    values = {key: effect[key] for key in ("average", "missing", "infinite")}
    return ALEResult(**values, groups=groups)


def _with_band(
    training: Training, plan: Plan, effect: ALEResult, refits: list[ALEResult]
) -> ALEResult:
    # Half the rows give a more shrunken model, which varies less than it should. So its
    # distance from the model itself counts.
    errors = replicate_errors(refits, effect if training.takes_halves else None)
    effect = updated(effect, replicates=np.array([refit.average for refit in refits]))
    n_clusters = (
        None if plan.options.clusters is None else int(training.units.max() + 1)
    )
    return with_band(
        effect, errors, "refits", plan.options.confidence_level or 0.95, n_clusters
    )
