"""Recognise estimators, and see through those that only hand over to another."""

from __future__ import annotations

from typing import Any

_SEARCHES = {
    "GridSearchCV",
    "RandomizedSearchCV",
    "HalvingGridSearchCV",
    "HalvingRandomSearchCV",
}


def exact_name(estimator: Any) -> str:
    """The class name if a library that we know defines it, otherwise "".

    A user's subclass may override anything, so it has no name here. Going by name
    also spares us importing every module that an estimator could come from.
    """
    kind = type(estimator)
    library = kind.__module__.partition(".")[0]
    known = library in ("sklearn", "xgboost", "lightgbm", "catboost")
    return kind.__name__ if known else ""


def inherits(estimator: Any, *names: str) -> bool:
    """Whether the class or any of its bases has one of these names."""
    return any(kind.__name__ in names for kind in type(estimator).__mro__)


def unwrap(estimator: Any) -> Any:
    """Strip searches and `FrozenEstimator`, which predict as what they hold."""
    name = exact_name(estimator)
    if name == "FrozenEstimator":
        return unwrap(estimator.estimator)
    if name in _SEARCHES and hasattr(estimator, "best_estimator_"):
        return unwrap(estimator.best_estimator_)
    return estimator


def flatten(estimator: Any) -> list[Any]:
    """The steps that the estimator applies in turn; itself if it is no pipeline."""
    estimator = unwrap(estimator)
    if exact_name(estimator) != "Pipeline":
        return [estimator]
    steps = [step for _, step in estimator.steps if not is_skipped(step)]
    return [inner for step in steps for inner in flatten(step)]


def is_skipped(step: Any) -> bool:
    return step is None or isinstance(step, str)


def transform_through(steps: list[Any], X: Any) -> Any:
    for step in steps:
        X = step.transform(X)
    return X
