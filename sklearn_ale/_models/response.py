"""From an estimator or a function to numbers, shaped (n_outputs, n_rows)."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logit

from .adapter import adapter_for
from .walk import flatten, transform_through


@dataclass(frozen=True)
class Response:
    """What is explained. `outputs.make_response` settles the fields.

    `scale` is the resolved `response_method`. `source` is what the model is asked
    for: a method's name, "margin", or "call" for a plain function.
    """

    model: Any
    scale: str
    source: str
    classes: np.ndarray | None = None
    # What X goes through first, as in `Part`: for example, back to the order of `fit`.
    front: tuple[Any, ...] = ()
    outputs: tuple[Any, ...] = (0,)
    # Whether each row is in exactly one of the classes.
    is_exclusive: bool = False
    # The one class or output to explain. None means all.
    target: Hashable = None

    def __call__(self, X: Any) -> np.ndarray:
        return self.rescale(self.raw(X))

    def raw(self, X: Any) -> np.ndarray:
        return as_outputs(self.ask(X), X.shape[0])

    def ask(self, X: Any) -> Any:
        steps, method = self._method
        return method(transform_through(steps, X))

    def rescale(self, raw: np.ndarray) -> np.ndarray:
        """Turn the source's values, outputs on the last axis but one, to the scale."""
        is_margin = self.source == "margin"
        # The scan reports what has no logarithm, together with its row.
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.scale == "log_odds" and self.is_exclusive and raw.shape[-2] > 1:
                raw = _log_odds(raw if is_margin else np.log(raw))
            elif self.scale in ("log_odds", "log") and not is_margin:
                raw = np.log(raw) if self.scale == "log" else logit(raw)
        is_binary = self.classes is not None and len(self.outputs) == 1
        values = raw[..., -1:, :] if is_binary else raw
        if self.target is None:
            return values
        if self.target in self.outputs:
            return values[..., [self.outputs.index(self.target)], :]
        return self._of_first_class(values)

    def _of_first_class(self, second: np.ndarray) -> np.ndarray:
        """A binary classifier's only output is that of its second class."""
        if self.scale == "log":
            with np.errstate(divide="ignore"):
                return np.log(-np.expm1(second))
        return (self.scale == "predict_proba") - second

    @property
    def explained(self) -> list[Hashable]:
        """The names of the outputs that `rescale` returns."""
        return list(self.outputs) if self.target is None else [self.target]

    @property
    def steps(self) -> list[Any]:
        """All that makes the output in turn, with the final model last."""
        return [*self.front, *flatten(self.model)]

    @property
    def class_list(self) -> list[Any] | None:
        return None if self.classes is None else self.classes.tolist()

    @cached_property
    def _method(self) -> tuple[Sequence[Any], Callable[[Any], Any]]:
        if self.source == "call":
            return self.front, self.model
        *steps, final = self.steps
        if own := adapter_for(final).methods(final).get(self.source):
            return steps, own
        return self.front, getattr(self.model, self.source)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_method"}


def _log_odds(scores: np.ndarray) -> np.ndarray:
    """Each class against the rest, from log-probabilities up to a constant."""
    rest = np.full_like(scores, -np.inf)
    rest[..., 1:, :] = np.logaddexp.accumulate(scores[..., :-1, :], axis=-2)
    after = np.logaddexp.accumulate(scores[..., :0:-1, :], axis=-2)[..., ::-1, :]
    rest[..., :-1, :] = np.logaddexp(rest[..., :-1, :], after)
    return scores - rest


def as_outputs(predictions: object, n_rows: int) -> np.ndarray:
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
