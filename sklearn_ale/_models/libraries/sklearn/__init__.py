"""scikit-learn, and any model of an unknown library that follows its conventions."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ...adapter import NEVER_STOP, Adapter, exact_name, inherits
from . import blends, read_stages, read_trees, wrappers

_READ_AS_LEVELS = ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder", "CategoricalNB")


class Sklearn(Adapter):
    parts = staticmethod(wrappers.parts)
    blend = staticmethod(blends.blend)
    reads_input = staticmethod(wrappers.reads_input)
    read_stage = staticmethod(read_stages.read_stage)
    tree_seconds = staticmethod(read_trees.tree_seconds)
    read_trees = staticmethod(read_trees.read_trees)

    def categorical_inputs(self, model: Any) -> Sequence[int]:
        if inherits(model, *_READ_AS_LEVELS):
            return range(model.n_features_in_)
        mask = getattr(model, "is_categorical_", None)
        return [] if mask is None else np.flatnonzero(mask).tolist()

    def reads_text(self, model: Any) -> bool:
        return inherits(model, "CountVectorizer", "HashingVectorizer")

    def methods(self, model: Any) -> dict[str, Callable[[Any], Any] | None]:
        if read_stages.has_log_link(model) or read_trees.has_log_link(model):
            return {"margin": lambda X: np.log(model.predict(X))}
        return super().methods(model)

    def score_names(self, model: Any) -> list[str] | None:
        if getattr(model, "decision_function_shape", None) != "ovo":
            return None
        return [f"{a} vs {b}" for a, b in combinations(model.classes_.tolist(), 2)]

    def threads(self, model: Any) -> int | str:
        if exact_name(model).startswith("HistGradientBoosting"):
            return "openmp"
        # These predict by matrix products; any `n_jobs` of theirs is for fitting.
        return "blas" if _coefficients(model) else super().threads(model)

    def is_single_precision(self, model: Any) -> bool:
        return any(getattr(a, "dtype", "") == np.float32 for a in _coefficients(model))

    def settle(self, model: Any) -> Any:
        name = exact_name(model)
        if name.startswith("HistGradientBoosting"):
            model.max_iter = model.n_iter_
            model.early_stopping = model.do_early_stopping_
            model.n_iter_no_change = NEVER_STOP
        elif name.startswith("GradientBoosting") and model.n_iter_no_change:
            model.n_estimators, model.n_iter_no_change = model.n_estimators_, NEVER_STOP
        return model.best_estimator_ if inherits(model, "BaseSearchCV") else model


def _coefficients(model: Any) -> list[Any]:
    """The arrays that a linear model, a network or kernel ridge multiplies by."""
    fitted = getattr(model, "__dict__", {})
    single = [fitted[name] for name in ("coef_", "X_fit_") if name in fitted]
    return [*single, *fitted.get("coefs_", [])]


ADAPTER = Sklearn()
