"""Pick the fastest predictor that gives the model's own numbers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from sklearn.pipeline import Pipeline

from .._grid.axis import Axis
from .._grid.builder import Effect
from .._inputs.response import Response
from .._inputs.sample import Sample
from .._inputs.wrappers import flatten
from .additive import AdditivePredictor
from .base import NoStructure, Predictor, count_stops
from .encoding import Encoding, patchable_steps
from .opaque import OpaquePredictor
from .stages import read_stage
from .trees.readers import kernel_pays, reader_for
from .verify import verify

# Reading and checking a model costs about as much as predicting this many rows.
_SMALL_JOB = 5_000

Assignment = dict[Effect, Predictor]
# Whether the tree kernel is worth getting ready for a model.
Pays = Callable[[Any], bool]


def brute_predictor(
    response: Response, sample: Sample, effects: Sequence[Effect]
) -> Predictor:
    return OpaquePredictor(
        response, Encoding([], sample.take(slice(1)).table, _axes(effects))
    )


def assign_predictors(
    response: Response, sample: Sample, effects: Sequence[Effect], method: str
) -> Assignment:
    """Raise `NoStructure` if `method` is "structure" and there is no fast path."""
    brute = brute_predictor(response, sample, effects)
    is_small = len(sample) * count_stops(effects) <= _SMALL_JOB
    if method == "structure":
        return _structure(response, sample, effects, brute, lambda model: True)
    if method == "auto" and not is_small:
        with suppress(NoStructure):
            pays = partial(kernel_pays, effects=effects, n_rows=len(sample))
            return _structure(response, sample, effects, brute, pays)
    return dict.fromkeys(effects, brute)


def _structure(
    response: Response,
    sample: Sample,
    effects: Sequence[Effect],
    brute: Predictor,
    pays: Pays,
) -> Assignment:
    steps = flatten(response.model)
    example = sample.take(slice(1)).table
    encoding = Encoding(patchable_steps(steps[:-1], example), example, _axes(effects))
    rest = steps[len(encoding.steps) :]
    model = (
        rest[0]
        if len(rest) == 1
        else Pipeline([(f"s{i}", s) for i, s in enumerate(rest)])
    )
    response = replace(response, model=model)

    def checked(predictor: Predictor, chosen: list[Effect]) -> Assignment:
        verify(predictor, brute, sample, chosen, steps[-1])
        return dict.fromkeys(chosen, predictor)

    assignment: Assignment = {}
    try:
        if lookups := [axes for axes in effects if all(map(encoding.is_lookup, axes))]:
            assignment = checked(_read_model(response, encoding, pays), lookups)
    except NoStructure:
        if not encoding.steps:
            raise
    if left := [axes for axes in effects if axes not in assignment]:
        assignment |= checked(OpaquePredictor(response, encoding), left)
    return assignment


def _read_model(response: Response, encoding: Encoding, pays: Pays) -> Predictor:
    model = response.model
    n_inputs = encoding.example.n_columns
    if getattr(model, "n_features_in_", n_inputs) != n_inputs:
        raise NoStructure(
            f"the model takes {model.n_features_in_} columns, not {n_inputs}"
        )
    try:
        if stage := read_stage(model, response.source):
            return AdditivePredictor(response, encoding, stage)
        return _read_trees(response, encoding, pays)
    except (AttributeError, LookupError) as error:  # a release changed its internals
        raise NoStructure(f"this version of {_kind(model)} cannot be read") from error


def _read_trees(response: Response, encoding: Encoding, pays: Pays) -> Predictor:
    model = response.model
    if (reader := reader_for(model)) is None:
        raise NoStructure(f"the structure of {_kind(model)} is not known")
    if not pays(model):
        raise NoStructure("brute force is quicker for a job this small")
    try:
        from .trees.predictor import TreePredictor
    except ImportError as error:
        raise NoStructure(
            "trees need numba, which the `fast` extra installs"
        ) from error
    return TreePredictor(
        response, encoding, reader(model, response.source, encoding.example)
    )


def _kind(model: Any) -> str:
    return (
        "a pipeline whose steps mix columns"
        if isinstance(model, Pipeline)
        else type(model).__name__
    )


def _axes(effects: Sequence[Effect]) -> list[Axis]:
    return list(dict.fromkeys(axis for axes in effects for axis in axes))
