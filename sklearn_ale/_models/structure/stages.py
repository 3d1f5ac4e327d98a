"""Models whose first stage is a sum of one term per column."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import sparse, special

from . import Unsupported
from .links import Link, identity

Columns = np.ndarray | slice


class Stage(ABC):
    """A model that first adds up one term per column, and then finishes that sum.

    To move a column, we take its term out of the sum and put another in. The rest and
    the new term are each put through `lift`, combined by `join`, and passed to
    `finish`. Sums are shaped (n_rows, width); `lift` and `finish` may overwrite them.
    """

    name: str
    offset: np.ndarray
    join: np.ufunc = np.add
    is_linear = False

    @abstractmethod
    def terms(
        self, values: Any, columns: Columns, out: np.ndarray | None = None
    ) -> np.ndarray:
        """The summed terms of `columns`, which hold `values`; in `out` if possible."""

    def lift(self, state: np.ndarray) -> np.ndarray:
        return state

    @abstractmethod
    def finish(self, state: np.ndarray) -> np.ndarray:
        """The model's output, shaped (n_outputs, n_rows)."""


class Network(Stage):
    """Dense layers. A linear model is a network with one."""

    def __init__(
        self,
        weights: list[np.ndarray],
        biases: list[np.ndarray],
        activation: str,
        link: Link,
    ) -> None:
        self.weights = [np.ascontiguousarray(w, dtype=np.float64) for w in weights]
        self.biases, self.activation, self.link = biases, activation, link
        self.offset = np.zeros(self.weights[0].shape[1]) + biases[0]
        self.name = "linear" if len(weights) == 1 else "network"
        self.is_linear = len(weights) == 1 and link is identity

    def terms(
        self, values: Any, columns: Columns, out: np.ndarray | None = None
    ) -> np.ndarray:
        weights = self.weights[0][columns]
        if sparse.issparse(values):
            return values @ weights
        if weights.shape == (1, 1):  # BLAS is slow on a single strided column
            return np.multiply(values, weights[0, 0], out=out)
        if len(weights) == 1:  # an outer product gets its fast routine only if padded
            values = values.repeat(2, axis=1)
            weights = np.vstack([weights, 0 * weights])
        return np.matmul(values, weights, out=out)

    def finish(self, state: np.ndarray) -> np.ndarray:
        for weights, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            _activate(self.activation, state)
            state = np.dot(state, weights)
            state += bias
        return self.link(state.T)


class RbfExpansion(Stage):
    """``sum(coef * exp(-gamma * squared distance)) + intercept``.

    The exponential turns the sum into a product, so all the stops of a row share one.
    """

    name = "rbf"
    join = np.multiply

    def __init__(
        self, vectors: Any, gamma: float, coef: np.ndarray, intercept: Any
    ) -> None:
        if sparse.issparse(vectors):
            raise Unsupported("the kernel model was fitted on sparse data")
        # Distances come from dot products, which lose digits far from the origin.
        self.centre = vectors.mean(axis=0, dtype=np.float64)
        self.vectors = np.ascontiguousarray((vectors - self.centre).T)
        self.gamma, self.intercept = gamma, intercept
        self.coef = coef.reshape(len(vectors), -1)
        self.offset = np.zeros(len(vectors))

    def terms(
        self, values: Any, columns: Columns, out: np.ndarray | None = None
    ) -> np.ndarray:
        values = values.toarray() if sparse.issparse(values) else values
        values, vectors = values - self.centre[columns], self.vectors[columns]
        left = np.column_stack([values, (values**2).sum(axis=1), np.ones(len(values))])
        right = np.vstack(
            [-2 * vectors, np.ones(vectors.shape[1]), (vectors**2).sum(axis=0)]
        )
        return np.dot(left, -self.gamma * right, out=out)

    def lift(self, state: np.ndarray) -> np.ndarray:
        return np.exp(state, out=state)

    def finish(self, state: np.ndarray) -> np.ndarray:
        return (state @ self.coef + self.intercept).T


def _activate(activation: str, state: np.ndarray) -> None:
    if activation == "relu":
        state.clip(0, np.inf, out=state)
    elif activation == "tanh":
        np.tanh(state, out=state)
    elif activation == "logistic":
        special.expit(state, out=state)
    elif activation != "identity":
        raise Unsupported(f"the activation {activation!r} is not supported")
