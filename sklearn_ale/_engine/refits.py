"""Bands for the model's training: refit on bootstrap samples, explain each refit."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.utils import Bunch, check_random_state
from sklearn.utils.parallel import delayed
from sklearn.utils.validation import has_fit_parameter

from .._inputs.column import read_column
from .._inputs.options import Options
from .._inputs.response import make_response
from .._inputs.roles import Roles
from .._inputs.wrappers import exact_name, inherits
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
        if study.response.source == "call" or _is_frozen(model):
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
        rng = np.random.default_rng(seed)
        sample, model = self.study.sample, _seeded_clone(self.study.response.model, rng)
        keyword = None if sample.weights is None else weight_keyword(model)
        # A model that takes no weights gets them as chances of being drawn.
        chances = (
            None
            if sample.weights is None or keyword
            else sample.weights / sample.weights.sum()
        )
        rows = rng.choice(len(sample), len(sample), p=chances)
        for codes, minimum in self.required:
            rows = np.concatenate([rows, *_top_up(rows, codes, minimum, rng)])
        X = sample.table.edited(sample.table_rows(rows), [])
        weights = {}
        if keyword and sample.weights is not None:
            weights[keyword] = sample.weights[rows] * sample.weight_scale
        model.fit(X, self.y[rows], **weights)
        return model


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


def weight_keyword(model: Any) -> str | None:
    """The keyword by which `fit` hands weights to the final model, if there is one."""
    if inherits(model, "Pipeline"):
        name, final = model.steps[-1]
        inner = weight_keyword(final)
        return (
            inner
            if inner is None or get_config()["enable_metadata_routing"]
            else f"{name}__{inner}"
        )
    if inherits(model, "BaseSearchCV", "RFE"):
        return weight_keyword(model.estimator)
    if inherits(model, "TransformedTargetRegressor"):
        return (
            "sample_weight"
            if model.regressor is None
            else weight_keyword(model.regressor)
        )
    # A meta-estimator passes the plain keyword on, which a pipeline inside refuses.
    members = [
        v
        for v in model.get_params().values()
        if hasattr(v, "fit") and hasattr(v, "predict")
    ]
    passes = all(has_fit_parameter(member, "sample_weight") for member in members)
    return (
        "sample_weight"
        if passes and has_fit_parameter(model, "sample_weight")
        else None
    )


def _is_frozen(model: Any) -> bool:
    if exact_name(model) == "Pipeline":
        return _is_frozen(model.steps[-1][1])
    return exact_name(model) == "FrozenEstimator"


def _seeded_clone(estimator: Any, rng: np.random.Generator) -> Any:
    model = clone(estimator)
    parameters = model.get_params()
    frozen = tuple(
        f"{k}__" for k, v in parameters.items() if exact_name(v) == "FrozenEstimator"
    )
    unseeded = [
        name
        for name, value in parameters.items()
        if name.rpartition("__")[2] == "random_state"
        and value is None
        and not name.startswith(frozen)
    ]
    return model.set_params(**{name: int(rng.integers(2**31 - 1)) for name in unseeded})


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
