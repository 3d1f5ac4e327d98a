"""Models whose first stage is a sum of one term per column."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import sparse, special

from .._inputs.wrappers import exact_name
from .base import NoStructure
from .links import Link, identity, logistic, pick_link

_LINEAR = {
    *("LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet"),
    *("ElasticNetCV", "Lars", "LarsCV", "LassoLars", "LassoLarsCV", "LassoLarsIC"),
    *(
        "MultiTaskLasso",
        "MultiTaskLassoCV",
        "MultiTaskElasticNet",
        "MultiTaskElasticNetCV",
    ),
    *("OrthogonalMatchingPursuit", "BayesianRidge", "ARDRegression", "HuberRegressor"),
    *("QuantileRegressor", "TheilSenRegressor", "SGDRegressor", "LinearSVR"),
}
_LOGISTIC = {"LogisticRegression", "LogisticRegressionCV", "LinearDiscriminantAnalysis"}
_MARGIN_ONLY = {
    "RidgeClassifier",
    "RidgeClassifierCV",
    "LinearSVC",
    "Perceptron",
    "SGDClassifier",
}
_GLM = {"PoissonRegressor", "GammaRegressor", "TweedieRegressor"}


Columns = np.ndarray | slice


class Stage(ABC):
    """A model as ``finish(join(lift(sum of some terms), lift(sum of the others)))``.

    States are shaped (n_rows, width). `lift` and `finish` may overwrite theirs.
    """

    name: str
    offset: np.ndarray
    join: np.ufunc = np.add
    is_linear = False

    @abstractmethod
    def terms(self, values: Any, columns: Columns, out: Any = None) -> np.ndarray:
        """The summed terms of `columns`, which hold `values`; in `out` if possible."""

    def lift(self, state: np.ndarray) -> np.ndarray:
        return state

    @abstractmethod
    def finish(self, state: np.ndarray) -> np.ndarray:
        """The model's output, shaped (n_outputs, n_rows)."""


class Network(Stage):
    """Dense layers. A linear model is a network with one."""

    def __init__(
        self, weights: list[Any], biases: list[Any], activation: str, link: Link
    ) -> None:
        self.weights = [np.ascontiguousarray(w, dtype=np.float64) for w in weights]
        self.biases, self.activation, self.link = biases, activation, link
        self.offset = np.broadcast_to(biases[0], self.weights[0].shape[1]).astype(
            np.float64
        )
        self.name = "linear" if len(weights) == 1 else "network"
        self.is_linear = len(weights) == 1 and link is identity

    def terms(self, values: Any, columns: Columns, out: Any = None) -> np.ndarray:
        weights = self.weights[0][columns]
        if sparse.issparse(values):
            return values @ weights
        if weights.shape == (1, 1):  # BLAS is slow on a single strided column
            return np.multiply(values, weights[0, 0], out=out)
        return np.dot(values, weights, out=out)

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
            raise NoStructure("the kernel model was fitted on sparse data")
        # Distances come from dot products, which lose digits far from the origin.
        self.centre = vectors.mean(axis=0, dtype=np.float64)
        self.vectors = np.ascontiguousarray((vectors - self.centre).T)
        self.gamma, self.coef, self.intercept = (
            gamma,
            coef.reshape(len(vectors), -1),
            intercept,
        )
        self.offset = np.zeros(len(vectors))

    def terms(self, values: Any, columns: Columns, out: Any = None) -> np.ndarray:
        values = (
            values.toarray() if sparse.issparse(values) else values
        ) - self.centre[columns]
        vectors = self.vectors[columns]
        left = np.column_stack([values, (values**2).sum(axis=1), np.ones(len(values))])
        right = np.vstack(
            [-2 * vectors, np.ones(vectors.shape[1]), (vectors**2).sum(axis=0)]
        )
        return np.dot(left, -self.gamma * right, out=out)

    def lift(self, state: np.ndarray) -> np.ndarray:
        return np.exp(state, out=state)

    def finish(self, state: np.ndarray) -> np.ndarray:
        return (state @ self.coef + self.intercept).T


def read_stage(model: Any, source: str) -> Stage | None:
    """The model as a stage, or None if it is of another family."""
    name = exact_name(model)
    if name in _LINEAR | _LOGISTIC | _MARGIN_ONLY | _GLM:
        coef = model.coef_.toarray() if sparse.issparse(model.coef_) else model.coef_
        link = pick_link(source, _linear_link(name, model), model)
        return Network([np.atleast_2d(coef).T], [model.intercept_], "identity", link)
    if name in ("MLPRegressor", "MLPClassifier"):
        links: dict[str, Link] = {
            "identity": identity,
            "exp": np.exp,
            "logistic": logistic,
            "softmax": logistic,
        }
        is_multi_label = model.out_activation_ == "logistic" and model.n_outputs_ > 1
        link = pick_link(
            source, None if is_multi_label else links.get(model.out_activation_), model
        )
        return Network(model.coefs_, model.intercepts_, model.activation, link)
    if name in ("SVR", "NuSVR", "SVC", "NuSVC", "KernelRidge"):
        return _read_kernel_model(name, model, source)
    return None


def _linear_link(name: str, model: Any) -> Link | None:
    if name == "TweedieRegressor":
        is_log = model.link == "log" or (model.link == "auto" and model.power > 0)
        return np.exp if is_log else identity
    if name in _GLM:
        return np.exp
    if name in _LINEAR:
        return identity
    if len(model.classes_) == 2:
        return (
            logistic
            if name in _LOGISTIC or getattr(model, "loss", "") == "log_loss"
            else None
        )
    is_one_vs_rest = (
        getattr(model, "multi_class", "") == "ovr"
        or getattr(model, "solver", "") == "liblinear"
    )
    return logistic if name in _LOGISTIC and not is_one_vs_rest else None


def _read_kernel_model(name: str, model: Any, source: str) -> Stage:
    if model.kernel != "rbf":
        raise NoStructure(f"only the 'rbf' kernel of {name} is supported")
    if name == "KernelRidge":
        gamma = 1 / model.n_features_in_ if model.gamma is None else model.gamma
        return RbfExpansion(model.X_fit_, gamma, model.dual_coef_, 0.0)
    if name.endswith("SVC") and (source == "predict_proba" or len(model.classes_) > 2):
        raise NoStructure(f"only the decision function of a binary {name} is supported")
    if not len(model.support_):
        raise NoStructure(f"this {name} has no support vectors")
    # gamma="scale" depends on the training data, and has no public attribute.
    return RbfExpansion(
        model.support_vectors_, model._gamma, model.dual_coef_.T, model.intercept_
    )


def _activate(activation: str, state: np.ndarray) -> None:
    if activation == "relu":
        state.clip(0, np.inf, out=state)
    elif activation == "tanh":
        np.tanh(state, out=state)
    elif activation == "logistic":
        special.expit(state, out=state)
    elif activation != "identity":
        raise NoStructure(f"the activation {activation!r} is not supported")
