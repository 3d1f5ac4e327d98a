"""Pick the fastest predictors that give the model's own numbers."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec

import numpy as np

from .._data.sample import Sample
from .._grid.axis import Term
from .._models.adapter import adapter_for
from .._models.outputs import of_member
from .._models.response import Response
from .._models.structure import Unsupported
from .._threads import single_threaded
from .additive import AdditivePredictor
from .base import Predictor
from .check import verify
from .composite import CompositePredictor
from .encoding import Encoding, patchable_steps
from .opaque import OpaquePredictor

TOO_SMALL = "the job is too small to gain from a fast path"
# Reading and checking a model costs about as much as this many predictions.
_SMALL_JOB = 5_000
# Seconds to import numba and load the tree kernel, and a wait worth a warning.
_LOAD_SECONDS, _LONG_SECONDS = 1.0, 5.0


def choose_predictors(
    response: Response,
    sample: Sample,
    terms: Sequence[Term],
    method: str,
    n_predictions: int,
) -> list[Predictor]:
    """The predictors for these terms, fastest first."""
    if method == "brute" or (method == "auto" and n_predictions <= _SMALL_JOB):
        why = "method='brute'" if method == "brute" else TOO_SMALL
        return fall_back(response, sample, terms, method, Unsupported(why))
    try:
        size = np.inf if method == "structure" else n_predictions
        chosen = _from_structure(response, sample, terms, size)
        brute, left = _brute(response, sample, terms), list(terms)
        for own in chosen:
            movable = list(filter(own.can_move, left))
            if movable and own.name != "brute":
                with single_threaded(len(sample)):
                    verify(own, brute, sample, movable)
            left = [term for term in left if not own.can_move(term)]
        return chosen
    except Exception as error:
        return fall_back(response, sample, terms, method, error)


def fall_back(
    response: Response,
    sample: Sample,
    terms: Sequence[Term],
    method: str,
    error: Exception,
) -> list[Predictor]:
    """Brute force, because of an `error` on the fast path, unless that is ruled out."""
    if method == "structure" and isinstance(error, Unsupported):
        raise ValueError(
            f"method='structure' is not available: {error}. Use method='auto'."
        ) from None
    if method == "structure":
        raise error
    return [_explained(_brute(response, sample, terms), error)]


def _explained(predictor: Predictor, error: Exception) -> Predictor:
    """Note why `predictor` stands in. Only what we never supported goes unremarked."""
    predictor.is_alarming = not isinstance(error, Unsupported)
    failure = f"the fast path raised {error!r}"
    predictor.reason = failure if predictor.is_alarming else str(error)
    return predictor


def _brute(
    response: Response, sample: Sample, terms: Sequence[Term]
) -> OpaquePredictor:
    return OpaquePredictor(response, Encoding([], sample.take(slice(1)).table, terms))


def _from_structure(
    response: Response, sample: Sample, terms: Sequence[Term], n_predictions: float
) -> list[Predictor]:
    """Split the model into steps that can be patched and the rest, and read that."""
    steps, example = response.steps, sample.take(slice(1)).table
    encoding = Encoding(patchable_steps(steps[:-1], example), example, terms)
    rest = steps[len(encoding.steps) :]
    final = replace(response, model=rest[-1], front=tuple(rest[:-1]))
    chosen: list[Predictor] = []
    error: Exception = Unsupported("a step has to run again for every moved row")
    try:
        if composite := _from_members(response, sample, terms, n_predictions):
            chosen.append(composite)
        elif encoding.steps or any(all(map(encoding.is_lookup, t)) for t in terms):
            chosen.append(_read_model(final, encoding, terms, n_predictions))
    except Exception as raised:
        if not encoding.steps:
            raise
        error = raised
    if not chosen or not all(map(chosen[0].can_move, terms)):
        chosen.append(_explained(OpaquePredictor(final, encoding), error))
    return chosen


def _from_members(
    response: Response, sample: Sample, terms: Sequence[Term], n_predictions: float
) -> Predictor | None:
    """For a wrapper or an ensemble of which at least one member can be read."""
    *front, model = response.steps
    adapter = adapter_for(model)
    blend = adapter.blend(model, response.source)
    if blend is None or adapter.tree_seconds(model):  # bagged trees are one forest
        return None
    members = []
    for part, source in zip(adapter.parts(model), blend.sources, strict=True):
        own = of_member(part.model, source, (*front, *part.steps))
        try:
            members.append(_from_structure(own, sample, terms, n_predictions)[0])
        except Unsupported as error:
            members.append(_explained(_brute(own, sample, terms), error))
    if all(own.name == "brute" for own in members):
        raise Unsupported(members[0].reason)
    return CompositePredictor(response, blend, members)


def _read_model(
    response: Response, encoding: Encoding, terms: Sequence[Term], n_predictions: float
) -> Predictor:
    model, adapter = response.model, adapter_for(response.model)
    n_inputs = encoding.example.n_columns
    if response.front:
        raise Unsupported("the pipeline has a step that mixes columns or is not known")
    if (n_wanted := getattr(model, "n_features_in_", n_inputs)) not in (n_inputs, 0):
        raise Unsupported(f"the model takes {n_wanted} columns, not {n_inputs}")
    if stage := adapter.read_stage(model, response.source):
        return AdditivePredictor(response, encoding, stage)
    if (seconds := adapter.tree_seconds(model)) is None:
        raise Unsupported(f"the structure of {type(model).__name__} is not known")
    saving = n_predictions * seconds[0] - seconds[1]
    if saving <= (0 if _is_kernel_loaded(terms) else _LOAD_SECONDS):
        raise Unsupported(TOO_SMALL)
    if find_spec("numba") is None:
        # Only a long wait is worth a warning. method="structure" counts as endless.
        kind = ImportError if _LONG_SECONDS < saving < np.inf else Unsupported
        raise kind("trees need numba, which the `fast` extra installs")
    from .trees import TreePredictor

    forest = adapter.read_trees(model, response.source, encoding.example)
    return TreePredictor(response, encoding, forest)


def _is_kernel_loaded(terms: Sequence[Term]) -> bool:
    kernel = sys.modules.get(f"{__package__}.kernel")
    forms = {len(term) == 2 for term in terms}
    return kernel is not None and all(map(kernel.is_loaded, forms))
