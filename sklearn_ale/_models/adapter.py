"""What we need to know of a library's models."""

import pkgutil
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, NamedTuple

import joblib
import numpy as np

from .._data.table import Table
from . import libraries
from .structure.forest import Forest
from .structure.stages import Stage

_LIBRARIES = {module.name for module in pkgutil.iter_modules(libraries.__path__)}

# A patience with which early stopping still holds its rows out, but never acts on them.
NEVER_STOP = 10**6


class Part(NamedTuple):
    """A model inside a wrapper."""

    model: Any
    # What its input goes through first: transformers, or arrays that pick columns.
    steps: tuple[Any, ...] = ()
    # Whether the wrapper predicts exactly what this part does.
    is_whole: bool = False
    # What a keyword of the wrapper's `fit` needs in front to reach it; None if none do.
    prefix: str | None = None
    # The wrapper's parameter that holds it, if a refit should start from this part.
    parameter: str | None = None


class Blend(NamedTuple):
    """What to ask each part for, and the step from their outputs to the wrapper's.

    All are shaped (n_outputs, n_rows). Of two classes, only the second is an output.
    """

    sources: list[str]
    finish: Callable[[list[np.ndarray]], np.ndarray]


class Adapter:
    """Answers for the models of one library. The defaults assume nothing."""

    def parts(self, model: object) -> list[Part]:
        """The models that a wrapper or an ensemble hands its input to."""
        return []

    def blend(self, model: object, source: str) -> Blend | None:
        """How a wrapper makes its output from those of its `parts`, if that is all."""
        return None

    def reads_input(self, model: object) -> bool:
        """Whether it looks at its columns itself, and not only through `parts`."""
        return True

    def categorical_inputs(self, model: object) -> Sequence[int]:
        """The positions of the inputs that it treats as unordered levels."""
        return []

    def input_names(self, model: object) -> Sequence[str] | None:
        """The names of the columns that it was fitted on, in their order."""
        return getattr(model, "feature_names_in_", None)

    def reads_text(self, model: object) -> bool:
        """Whether it is a step that takes documents apart into words."""
        return False

    def classes(self, model: object) -> Any:
        """The classes of a classifier that scikit-learn does not know as one."""
        return (
            None
            if hasattr(model, "__sklearn_tags__")
            else getattr(model, "classes_", None)
        )

    def methods(self, model: object) -> dict[str, Callable[[Any], Any] | None]:
        """How to ask for an output, wherever the method of that name will not do.

        "margin" is the score before the link. None says that there is no such output.
        """
        return {"margin": getattr(model, "decision_function", None)}

    def score_names(self, model: object) -> list[str] | None:
        """Names for a classifier's decision scores, unless they are its classes."""
        return None

    def threads(self, model: object) -> int | str:
        """How many threads `predict` starts, or the pool ("openmp", "blas") it uses."""
        n_jobs = getattr(model, "n_jobs", None) or 1
        return n_jobs if n_jobs > 0 else max(joblib.cpu_count() + 1 + n_jobs, 1)

    def is_single_precision(self, model: object) -> bool:
        return False

    def settle(self, model: object) -> Any:
        """What to refit: `model`, a shallow copy, with the choices made in its fit."""
        return model

    def fit_keywords(self, model: object) -> dict[str, Any]:
        """Arguments of the original `fit` that can be read back from the model."""
        return {}

    def read_stage(self, model: object, source: str) -> Stage | None:
        """The model as an additive first stage, if it is of that family."""
        return None

    def tree_seconds(self, model: object) -> tuple[float, float] | None:
        """Roughly how long a tree model takes to predict one row, and we to read it."""
        return None

    def read_trees(self, model: object, source: str, example: Table) -> Forest:
        """The trees of a model that has `tree_seconds`."""
        raise NotImplementedError


def adapter_for(model: object) -> Adapter:
    """The adapter of the library that the model's class comes or derives from.

    Most libraries derive from scikit-learn too, so that one is the last resort.
    """
    own = (_LIBRARIES - {"sklearn"}).intersection(map(_library, type(model).__mro__))
    return import_module(f"{libraries.__name__}.{min(own, default='sklearn')}").ADAPTER


def exact_name(model: object) -> str:
    """The class name if a library that we know defines it, otherwise "".

    A user's subclass may override anything, so it has no name here. Going by name
    also spares us importing every module that an estimator could come from.
    """
    return type(model).__name__ if _library(type(model)) in _LIBRARIES else ""


def inherits(model: object, *names: str) -> bool:
    """Whether the class or any of its bases has one of these names."""
    return any(kind.__name__ in names for kind in type(model).__mro__)


def _library(kind: type) -> str:
    return kind.__module__.partition(".")[0]
