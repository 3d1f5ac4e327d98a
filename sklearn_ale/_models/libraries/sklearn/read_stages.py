"""Read scikit-learn's linear models, networks and kernel models."""

from typing import Any

import numpy as np
from scipy import sparse

from ...adapter import exact_name
from ...structure import Unsupported
from ...structure.links import (
    Link,
    clipped_shares,
    identity,
    logistic,
    logistic_shares,
    pick_link,
)
from ...structure.stages import Network, RbfExpansion, Stage

_LINEAR = {
    *("LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet"),
    *("ElasticNetCV", "Lars", "LarsCV", "LassoLars", "LassoLarsCV", "LassoLarsIC"),
    *("MultiTaskLasso", "MultiTaskLassoCV", "MultiTaskElasticNet"),
    *("MultiTaskElasticNetCV", "OrthogonalMatchingPursuit", "BayesianRidge"),
    *("ARDRegression", "HuberRegressor", "QuantileRegressor", "TheilSenRegressor"),
    *("SGDRegressor", "LinearSVR"),
}
_LOGISTIC = {"LogisticRegression", "LogisticRegressionCV", "LinearDiscriminantAnalysis"}
_MARGIN_ONLY = {"RidgeClassifier", "RidgeClassifierCV", "LinearSVC", "Perceptron"}
_GLM = {"PoissonRegressor", "GammaRegressor", "TweedieRegressor"}
_OUTPUT_LAYERS: dict[str, Link] = {
    "identity": identity,
    "exp": np.exp,
    "logistic": logistic,
    "softmax": logistic,
}


def read_stage(model: Any, source: str) -> Stage | None:
    """The model as a stage, or None if it is of another family."""
    name = exact_name(model)
    if name in _LINEAR | _LOGISTIC | _MARGIN_ONLY | _GLM | {"SGDClassifier"}:
        coef = model.coef_.toarray() if sparse.issparse(model.coef_) else model.coef_
        link = pick_link(source, _linear_link(name, model), model)
        return Network([np.atleast_2d(coef).T], [model.intercept_], "identity", link)
    if name in ("MLPRegressor", "MLPClassifier"):
        is_multi_label = model.out_activation_ == "logistic" and model.n_outputs_ > 1
        last = None if is_multi_label else _OUTPUT_LAYERS.get(model.out_activation_)
        link = pick_link(source, last, model)
        return Network(model.coefs_, model.intercepts_, model.activation, link)
    if name in ("SVR", "NuSVR", "SVC", "NuSVC", "KernelRidge"):
        return _read_kernel_model(name, model, source)
    return None


def has_log_link(model: Any) -> bool:
    name = exact_name(model)
    return name in _GLM and _linear_link(name, model) is np.exp


def _linear_link(name: str, model: Any) -> Link | None:
    if name == "TweedieRegressor":
        is_log = model.link == "log" or (model.link == "auto" and model.power > 0)
        return np.exp if is_log else identity
    if name in _GLM:
        return np.exp
    if name in _LINEAR:
        return identity
    loss = getattr(model, "loss", "")
    if loss == "modified_huber":
        return clipped_shares
    if name not in _LOGISTIC and loss != "log_loss":
        return None
    is_one_vs_rest = (
        name not in _LOGISTIC
        or getattr(model, "multi_class", "") == "ovr"
        or getattr(model, "solver", "") == "liblinear"
    )
    return logistic_shares if is_one_vs_rest else logistic


def _read_kernel_model(name: str, model: Any, source: str) -> Stage:
    if model.kernel != "rbf":
        raise Unsupported(f"only the 'rbf' kernel of {name} is supported")
    if name == "KernelRidge":
        gamma = 1 / model.n_features_in_ if model.gamma is None else model.gamma
        return RbfExpansion(model.X_fit_, gamma, model.dual_coef_, 0.0)
    if name.endswith("SVC") and (source == "predict_proba" or len(model.classes_) > 2):
        raise Unsupported(f"only the decision function of a binary {name} is supported")
    if not len(model.support_):
        raise Unsupported(f"this {name} has no support vectors")
    # gamma="scale" depends on the training data, and has no public attribute.
    return RbfExpansion(
        model.support_vectors_, model._gamma, model.dual_coef_.T, model.intercept_
    )
