"""From an estimator or a function to numbers, shaped (n_outputs, n_rows)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit, softmax
from sklearn.base import is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted

from .._data.sample import Sample
from .adapter import adapter_for
from .walk import flatten, transform_through

_MULTI_LABEL = (
    "Multiclass-multioutput and multi-label classifiers are not supported. Pass a "
    "function that returns the probabilities to explain, one column each."
)


@dataclass(frozen=True)
class Response:
    """What is explained.

    `scale` is the resolved `response_method`. `source` is what the model is asked
    for: a method's name, "margin", or "call" for a plain function.
    """

    model: Any
    scale: str
    source: str
    classes: np.ndarray | None = None

    def __call__(self, X: Any) -> np.ndarray:
        raw = _as_outputs(self._ask(X), X.shape[0])
        if self.is_binary and len(raw) > 1:
            self._check_binary(raw)
        return self.rescale(raw)

    def rescale(self, raw: np.ndarray) -> np.ndarray:
        """Turn the source's values, outputs on the last axis but one, to the scale."""
        if self.scale == "log_odds" and raw.shape[-2] > 1:
            with np.errstate(divide="ignore", invalid="ignore"):
                raw = _log_odds(raw if self.source == "margin" else np.log(raw))
        elif self.scale == "log_odds" and self.source == "predict_proba":
            raw = logit(raw)
        return raw[..., -1:, :] if self.is_binary else raw

    @property
    def is_binary(self) -> bool:
        return self.classes is not None and len(self.classes) == 2

    @property
    def class_list(self) -> list[Any] | None:
        return None if self.classes is None else self.classes.tolist()

    @property
    def known_outputs(self) -> int:
        """The number of outputs, as far as can be told without predicting."""
        return 1 if self.classes is None or self.is_binary else len(self.classes)

    def output_names(self, n_outputs: int) -> list[Any]:
        """The class of each output, or its number."""
        if self.classes is None:
            return list(range(n_outputs))
        classes = self.classes.tolist()
        if len(classes) == 2:
            return classes[1:]
        final = flatten(self.model)[-1]
        names = adapter_for(final).score_names(final)
        if names and self.scale == "decision_function":
            return names
        return classes if len(classes) == n_outputs else list(range(n_outputs))

    def _ask(self, X: Any) -> Any:
        if self.source == "call":
            return self.model(X)
        if self.source != "margin":
            return getattr(self.model, self.source)(X)
        *steps, final = flatten(self.model)
        margin = adapter_for(final).margin(final)
        assert margin is not None
        return margin(transform_through(steps, X))

    def _check_binary(self, raw: np.ndarray) -> None:
        """A multi-label model has the same `classes_`, but unrelated outputs."""
        is_pair = len(raw) == 2 and self.source == "predict_proba"
        if not is_pair or np.any(abs(raw[:, :64].sum(axis=0) - 1) > 1e-3):
            raise ValueError(_MULTI_LABEL)


def make_response(estimator: Any, response_method: str, sample: Sample) -> Response:
    """Check the estimator, and settle what to ask it for."""
    if callable(estimator) and not hasattr(estimator, "fit"):
        _require_predict(response_method, "a function")
        return Response(estimator, "predict", "call")
    if not hasattr(estimator, "__sklearn_tags__"):
        raise TypeError(
            f"{estimator!r} is not a scikit-learn estimator. Pass a fitted estimator, "
            "or a function of X such as `model.predict`."
        )
    check_is_fitted(estimator)
    if is_regressor(estimator):
        _require_predict(response_method, "a regressor")
        return Response(estimator, "predict", "predict")
    if not is_classifier(estimator):
        raise ValueError(
            "'estimator' must be a fitted regressor or classifier. For anything else, "
            "pass a function of X, such as `estimator.score_samples`."
        )
    return _classifier_response(estimator, response_method, sample)


def _classifier_response(estimator: Any, scale: str, sample: Sample) -> Response:
    if np.ndim(estimator.classes_[0]) > 0:
        raise ValueError(_MULTI_LABEL)
    if scale == "predict":
        raise ValueError(
            "response_method='predict' would average a classifier's hard labels. Use "
            "'predict_proba', 'log_odds' or 'decision_function'."
        )
    offered = [
        m for m in ("predict_proba", "decision_function") if hasattr(estimator, m)
    ]
    if scale == "auto":
        scale = offered[0] if offered else "predict_proba"
    source = "predict_proba" if scale == "log_odds" else scale
    if source not in offered:
        remedy = f"response_method={offered[0]!r}" if offered else "a function of X"
        raise AttributeError(
            f"{type(estimator).__name__} has no {source}. Pass {remedy} instead."
        )
    response = Response(estimator, scale, source, np.asarray(estimator.classes_))
    if scale == "log_odds" and _margin_gives_probabilities(response, sample):
        return replace(response, source="margin")
    return response


def _margin_gives_probabilities(response: Response, sample: Sample) -> bool:
    """Whether the model's margin is on the logit scale. Margins never saturate."""
    final = flatten(response.model)[-1]
    if adapter_for(final).margin(final) is None:
        return False
    table = sample.take(sample.evenly_spaced(32)).table
    asks = (replace(response, source=own)._ask for own in ("margin", "predict_proba"))
    margin, given = (
        _as_outputs(ask(table.copy_native()), table.n_rows) for ask in asks
    )
    implied = expit([-margin[0], margin[0]]) if len(margin) == 1 else softmax(margin, 0)
    return implied.shape == given.shape and np.allclose(implied, given, 0, 1e-6)


def _log_odds(scores: np.ndarray) -> np.ndarray:
    """Each class against the rest, from log-probabilities up to a constant."""
    rest = np.full_like(scores, -np.inf)
    rest[..., 1:, :] = np.logaddexp.accumulate(scores[..., :-1, :], axis=-2)
    after = np.logaddexp.accumulate(scores[..., :0:-1, :], axis=-2)[..., ::-1, :]
    rest[..., :-1, :] = np.logaddexp(rest[..., :-1, :], after)
    return scores - rest


def _require_predict(response_method: str, what: str) -> None:
    if response_method not in ("auto", "predict"):
        raise ValueError(
            f"response_method={response_method!r} is for classifiers. For {what} it "
            "must be 'auto' or 'predict'."
        )


def _as_outputs(predictions: Any, n_rows: int) -> np.ndarray:
    try:
        values = np.asarray(predictions, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "The model must return numbers. For a classifier, pass the estimator "
            "itself or its predict_proba, not its predict."
        ) from error
    if values.ndim == 0 and n_rows == 1:  # a model that squeezes its output
        values = values[None]
    if values.ndim not in (1, 2) or len(values) != n_rows:
        raise ValueError(
            f"The model returned shape {values.shape} for {n_rows} rows. It must "
            "return (n_rows,) or (n_rows, n_outputs)."
        )
    return values.reshape(n_rows, -1).T
