"""Settle what to ask a model for, and learn from a few rows what it answers."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from .._data.sample import Sample
from .._data.table import Table
from .._targets import find_target
from .adapter import adapter_for
from .independence import Trial, independent_rows
from .response import Response
from .walk import flatten

_SCORES = ("predict_proba", "decision_function", "score_samples", "transform")


def make_response(estimator: object, response_method: str, table: Table) -> Response:
    """Check the estimator without calling it. `tried` completes the response."""
    response = _untried(estimator, response_method)
    return replace(response, front=fitted_columns(estimator, table))


def tried(response: Response, sample: Sample) -> tuple[Response, Sample]:
    """Learn the outputs. The sample returned has the index that the model needs."""
    trial, sample = independent_rows(response, sample)
    sums_to_one = abs(trial.values.sum(axis=0) - 1) < 1e-3
    if response.classes is not None:
        is_own = response.source == "predict_proba" and len(trial.values) > 1
        response = replace(response, is_exclusive=not is_own or bool(sums_to_one.all()))
    response = replace(response, outputs=tuple(_output_names(response, trial)))
    if response.target is not None:
        response = replace(
            response,
            target=find_target(response.target, response.outputs, response.class_list),
        )
    if response.scale in ("log_odds", "log") and _margin_is_scale(response, trial):
        response = replace(response, source="margin")
    return response, sample


def for_model(response: Response, model: object) -> Response:
    """The same response from another fit of the same estimator."""
    return replace(
        response, model=model, classes=_untried(model, response.scale).classes
    )


def of_member(model: object, source: str, front: tuple[object, ...]) -> Response:
    """The plain output of a model inside another."""
    return replace(_untried(model, source), front=front)


def _untried(estimator: Any, scale: str) -> Response:
    if callable(estimator) and not {"fit", "predict"} & set(dir(estimator)):
        return Response(estimator, _number_scale(scale, "a function"), "call")
    kind = None
    if hasattr(estimator, "__sklearn_tags__"):
        if hasattr(estimator, "fit"):
            check_is_fitted(estimator)
        kind = get_tags(estimator).estimator_type
    final = [estimator, *flatten(estimator)][-1]
    classes = (
        estimator.classes_
        if kind == "classifier"
        else adapter_for(final).classes(final)
    )
    if classes is not None:
        return _of_classifier(estimator, scale, classes)
    if kind == "outlier_detector":
        return _of_detector(estimator, scale)
    if hasattr(estimator, "predict") and kind not in (
        "clusterer",
        "density_estimator",
        "DensityEstimator",
    ):
        return Response(estimator, _number_scale(scale, "a regressor"), "predict")
    if scores := [name for name in _SCORES if hasattr(estimator, name)]:
        raise ValueError(
            f"{type(estimator).__name__} has no `predict` that returns a quantity. "
            f"Pass a function of X to explain instead, such as `estimator.{scores[0]}`."
        )
    raise TypeError(
        f"{estimator!r} cannot predict new rows. Pass a fitted estimator, an object "
        "with a `predict` method, or a function of X that returns numbers."
    )


def _number_scale(scale: str, what: str) -> str:
    if scale in ("predict_proba", "decision_function"):
        raise ValueError(
            f"response_method={scale!r} is for classifiers. For {what} it must be "
            "'auto', 'predict', 'log' or, if it returns probabilities, 'log_odds'."
        )
    return "predict" if scale == "auto" else scale


def _of_detector(estimator: object, scale: str) -> Response:
    if not hasattr(estimator, "decision_function"):
        raise ValueError(
            f"This {type(estimator).__name__} cannot score new rows. Fit it with "
            "novelty=True."
        )
    if scale not in ("auto", "decision_function"):
        raise ValueError(
            "An outlier detector is explained on its score, so response_method must be "
            f"'auto' or 'decision_function'. Got {scale!r}."
        )
    return Response(estimator, "decision_function", "decision_function")


def _of_classifier(estimator: object, scale: str, classes: Any) -> Response:
    if np.ndim(classes[0]) > 0:
        raise ValueError(
            "A multi-label classifier with one array per label is not supported. Pass "
            "a function that returns the probabilities to explain, one column each, "
            "such as `lambda X: np.column_stack([p[:, 1] for p in "
            "model.predict_proba(X)])`."
        )
    final = flatten(estimator)[-1]
    own = adapter_for(final).methods(final)
    offered = [m for m in _SCORES[:2] if own.get(m, getattr(estimator, m, None))]
    remedy = f"response_method={offered[0]!r}" if offered else "a function of X"
    if scale == "predict":
        raise ValueError(
            "response_method='predict' would average a classifier's hard labels. Pass "
            f"{remedy} instead."
        )
    if scale == "auto":
        scale = offered[0] if offered else "predict_proba"
    source = "predict_proba" if scale in ("log_odds", "log") else scale
    if source not in offered:
        raise AttributeError(
            f"{type(estimator).__name__} has no {source}. Pass {remedy} instead."
        )
    classes = np.asarray(classes)
    outputs = tuple(classes.tolist()[len(classes) == 2 :])
    return Response(estimator, scale, source, classes, outputs=outputs)


def fitted_columns(estimator: object, table: Table) -> tuple[np.ndarray, ...]:
    """A step that picks the model's inputs, unless X is just those or lacks one."""
    known = (adapter_for(m).input_names(m) for m in (estimator, flatten(estimator)[0]))
    fitted = next((names for names in known if names is not None), None)
    if fitted is None or table.names is None or not len(fitted):
        return ()
    # LightGBM has its names with underscores for spaces.
    found = {name.replace(" ", "_"): i for i, name in enumerate(table.names)}
    found |= {name: i for i, name in enumerate(table.names)}
    columns = [found.get(str(name), -1) for name in fitted]
    if min(columns) < 0 or columns == list(range(table.n_columns)):
        return ()
    return (np.array(columns),)


def _output_names(response: Response, trial: Trial) -> list[Any]:
    """The class of each output, its column's name, or its number."""
    numbers, classes = list(range(len(trial.values))), response.class_list
    if classes is None:
        return trial.names or numbers
    is_pair = response.source == "predict_proba" and response.is_exclusive
    if len(classes) == 2 and (len(numbers) == 1 or is_pair):
        return classes[1:]
    final = response.steps[-1]
    names = adapter_for(final).score_names(final)
    if names and response.scale == "decision_function":
        return names
    return classes if len(classes) == len(numbers) else numbers


def _margin_is_scale(response: Response, trial: Trial) -> bool:
    """Whether the model's margin is on the wanted scale. Margins never saturate."""
    final = response.steps[-1]
    if response.source == "call" or not adapter_for(final).methods(final).get("margin"):
        return False
    margin = replace(response, source="margin").raw(trial.rows.copy_native())
    if response.scale == "log":
        implied = np.exp(margin.clip(max=700))
        return implied.shape == trial.values.shape and np.allclose(
            implied, trial.values, 1e-5, 0
        )
    if not response.is_exclusive:
        implied = expit(margin)
    elif len(margin) == 1:
        implied = expit([-margin[0], margin[0]])[-len(trial.values) :]
    else:
        implied = softmax(margin, 0)
    return implied.shape == trial.values.shape and np.allclose(
        implied, trial.values, 0, 1e-6
    )
