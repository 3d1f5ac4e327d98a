"""The one way through pipelines, searches, ensembles and other wrappers."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._data.frames import as_table
from .adapter import Part, adapter_for


def walk(model: object) -> Iterator[Part]:
    """The model itself, then every model inside it, each as seen from outside."""
    yield Part(model, is_whole=True, prefix="")
    for outer in adapter_for(model).parts(model):
        for inner in walk(outer.model):
            prefix = None
            if outer.prefix is not None and inner.prefix is not None:
                prefix = outer.prefix + inner.prefix
            is_whole = outer.is_whole and inner.is_whole
            yield Part(inner.model, outer.steps + inner.steps, is_whole, prefix)


def flatten(model: object) -> list[Any]:
    """The steps that make the model's output in turn; the model if it wraps none."""
    core = [part for part in walk(model) if part.is_whole][-1]
    steps = [inner for step in core.steps for inner in flatten(step)]
    is_placeholder = core.model is None or isinstance(core.model, str)  # "passthrough"
    return steps if is_placeholder else [*steps, core.model]


def transform_through(steps: Sequence[Any], X: Any) -> Any:
    for step in steps:
        is_pick = isinstance(step, np.ndarray)
        X = as_table(X).select(step).native if is_pick else step.transform(X)
    return X
