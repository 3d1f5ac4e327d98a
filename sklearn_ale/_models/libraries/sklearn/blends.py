"""The last step of scikit-learn's meta-estimators, from their members' outputs."""

import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn import calibration
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from ...adapter import Blend, exact_name
from ...structure.links import shares
from .wrappers import parts

_SCORES = ("decision_function", "predict_proba")
_PASS_ON = (
    "FixedThresholdClassifier",
    "TunedThresholdClassifierCV",
    "RANSACRegressor",
    "RFE",
    "RFECV",
    "SelfTrainingClassifier",
)


def blend(model: Any, source: str) -> Blend | None:
    name, members = exact_name(model), [part.model for part in parts(model)]
    source = "decision_function" if source == "margin" else source
    if name == "CalibratedClassifierCV":
        # Which of the two it prefers has changed between releases.
        liked = getattr(calibration, "_CLASSIFIER_RESPONSE_METHODS", _SCORES)
        score = next(own for own in liked if hasattr(members[0], own))
        return Blend([score] * len(members), partial(_calibrated, model, score))
    if name.startswith("Stacking") and not model.passthrough:
        return Blend(
            model.stack_method_,
            partial(_stacked, getattr(model.final_estimator_, source)),
        )
    finish = _same_source(name, model, source) if members else None
    return finish and Blend([source] * len(members), finish)


def _same_source(name: str, model: Any, source: str) -> Any:
    """The last step of a wrapper that asks its members for what it is asked for."""
    if name in (*_PASS_ON, "MultiOutputRegressor"):
        return np.vstack
    if name == "TransformedTargetRegressor":
        return partial(_transformed_back, model.transformer_)
    if name == "OneVsRestClassifier":
        is_shared = source == "predict_proba" and not model.multilabel_
        return _shares if is_shared else np.vstack
    if name.startswith("Voting"):
        given = zip(
            model.estimators,
            [] if model.weights is None else model.weights,
            strict=False,
        )
        weights = [weight for (_, member), weight in given if member != "drop"]
        return partial(np.average, axis=0, weights=weights or None)
    return partial(np.mean, axis=0) if name == "BaggingRegressor" else None


def _transformed_back(transformer: Any, outputs: list[np.ndarray]) -> np.ndarray:
    return np.asarray(transformer.inverse_transform(outputs[0].T)).T


def _stacked(predict: Any, outputs: list[np.ndarray]) -> np.ndarray:
    return np.atleast_2d(np.asarray(predict(np.vstack(outputs).T)).T)


def _shares(outputs: list[np.ndarray]) -> np.ndarray:
    return shares(np.vstack(outputs))


class _Scores(ClassifierMixin, BaseEstimator):
    """A member's place in a calibrator, whose input is that member's output already.

    The calibrator's own code then converts the scores, as each release does its own
    way.
    """

    def __init__(self, classes: np.ndarray, score: str) -> None:
        self.classes_, self.score_name = classes, score

    @available_if(lambda self: self.score_name == "predict_proba")
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([1 - X, X]) if X.shape[1] == 1 else X

    @available_if(lambda self: self.score_name == "decision_function")
    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return X[:, 0] if X.shape[1] == 1 else X


def _calibrated(model: Any, score: str, outputs: list[np.ndarray]) -> np.ndarray:
    by_fold = []
    for fold, values in zip(model.calibrated_classifiers_, outputs, strict=True):
        own = copy.copy(fold)
        own.estimator = _Scores(fold.estimator.classes_, score)
        by_fold.append(own.predict_proba(values.T).T)
    return np.mean(by_fold, axis=0)
