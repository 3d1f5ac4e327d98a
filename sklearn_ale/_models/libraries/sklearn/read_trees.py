"""Read scikit-learn's trees. This is where we rely on its private attributes."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from ...._data.table import Table
from ...adapter import exact_name
from ...structure import Unsupported
from ...structure.forest import Forest
from ...structure.inputs import InputEncoder
from ...structure.links import (
    Link,
    doubled_logistic,
    identity,
    logistic,
    pick_link,
    vote_share,
)

_FORESTS = ("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees")
_SPLIT_BY_SET, _SPLIT_BY_HASH = 1, 2
# In the order of the fields of `forest.NODE`, so that one cast copies them all.
_NODE_FIELDS = [
    "threshold",
    "feature",
    "missing_go_to_left",
    "left_child",
    "right_child",
]
_LINKS: dict[str, Link] = {
    "squared_error": identity,
    "absolute_error": identity,
    "huber": identity,
    "quantile": identity,
    "poisson": np.exp,
    "gamma": np.exp,
    "log_loss": logistic,
    "exponential": doubled_logistic,
}


def tree_seconds(model: Any) -> tuple[float, float] | None:
    if _family(model) == "GradientBoosting":
        return 8e-9 * model.estimators_.size, 0
    if _family(model) == "HistGradientBoosting":
        return 25e-9 * model.n_iter_ * model.n_trees_per_iteration_, 0
    is_bagged = (
        _family(model) == "Bagging" and _family(model.estimators_[0]) in _FORESTS[:2]
    )
    if _family(model) not in _FORESTS and not is_bagged:
        return None
    trees = getattr(model, "estimators_", [model])
    return 100e-9 * len(trees), 30e-9 * sum(tree.tree_.node_count for tree in trees)


def read_trees(model: Any, source: str, example: Table) -> Forest:
    if _family(model) == "GradientBoosting":
        return _read_boosting(model, source)
    if _family(model) == "HistGradientBoosting":
        return _read_histogram_boosting(model, source)
    return _read_forest(model, example)


def has_log_link(model: Any) -> bool:
    return _family(model) == "HistGradientBoosting" and model.loss in (
        "poisson",
        "gamma",
    )


def _family(model: Any) -> str:
    return exact_name(model).removesuffix("Regressor").removesuffix("Classifier")


def _read_forest(model: Any, example: Table) -> Forest:
    """A decision tree, or a forest that averages such trees."""
    members = getattr(model, "estimators_", [model])
    if len({member.tree_.value[0].size for member in members}) > 1:
        raise Unsupported("some of the trees have not seen every class")
    forest = _collect([member.tree_ for member in members], 1 / len(members))
    for tree, columns in enumerate(getattr(model, "estimators_features_", [])):
        features = forest.nodes["feature"][forest.span(tree)]
        features[features >= 0] = columns[features[features >= 0]]
    is_sparse = hasattr(example.native, "nnz")
    allows_nan = get_tags(model).input_tags.allow_nan and not is_sparse
    encode = InputEncoder(np.float32, _recoded(model), allows_nan, allows_inf=False)
    link = vote_share if is_classifier(model) else identity
    return forest.finish(0, np.zeros(forest.values.shape[1]), link, encode)


def _read_boosting(model: Any, source: str) -> Forest:
    if model.init not in (None, "zero"):
        raise Unsupported(
            "gradient boosting with its own `init` model is not supported"
        )
    n_stages, n_outputs = model.estimators_.shape
    forest = _collect(
        [tree.tree_ for tree in model.estimators_.ravel()], model.learning_rate
    )
    offset = model._raw_predict_init(
        np.zeros((1, model.n_features_in_), dtype=np.float32)
    )
    encode = InputEncoder(np.float32, allows_nan=False, allows_inf=False)
    link = pick_link(source, _LINKS.get(model.loss), model)
    return forest.finish(np.tile(np.arange(n_outputs), n_stages), offset, link, encode)


def _read_histogram_boosting(model: Any, source: str) -> Forest:
    trees = [tree for iteration in model._predictors for tree in iteration]
    forest = Forest([len(tree.nodes) for tree in trees])
    nodes = np.concatenate([tree.nodes for tree in trees], dtype=trees[0].nodes.dtype)
    levels = _recoded(model)
    # Its trees see the categorical columns first.
    inputs = np.array(
        [*levels, *(i for i in range(model.n_features_in_) if i not in levels)]
    )
    forest.set_nodes(
        nodes["value"],
        threshold=nodes["num_threshold"],
        feature=np.where(nodes["is_leaf"], -1, inputs[nodes["feature_idx"]]),
        rule=nodes["missing_go_to_left"],
        left=nodes["left"],
        right=nodes["right"],
    )
    at = np.flatnonzero(nodes["is_categorical"] & ~nodes["is_leaf"].astype(bool))
    if len(at):
        sets = [tree.raw_left_cat_bitsets for tree in trees]
        first_set = np.repeat(
            np.cumsum([0, *map(len, sets[:-1])]), np.diff(forest.roots)
        )
        forest.set_categories(
            at, np.concatenate(sets)[first_set[at] + nodes["bitset_idx"][at]]
        )
    link = pick_link(
        source, _LINKS.get(model.loss) if isinstance(model.loss, str) else None, model
    )
    outputs = np.arange(len(trees)) % model.n_trees_per_iteration_
    return forest.finish(
        outputs, model._baseline_prediction, link, InputEncoder(np.float64, levels)
    )


def _collect(trees: list[Any], scale: float) -> Forest:
    forest = Forest([tree.node_count for tree in trees], trees[0].value[0].size)
    for i, tree in enumerate(trees):
        nodes = tree.__getstate__()["nodes"]
        forest.nodes[forest.span(i)] = nodes[_NODE_FIELDS]
        np.multiply(
            tree.value.reshape(len(nodes), -1), scale, forest.values[forest.span(i)]
        )
        if "split_kind" in nodes.dtype.names and tree._n_categories.max() >= 0:
            if np.any(nodes["split_kind"] == _SPLIT_BY_HASH):
                raise Unsupported("random categorical splits are not supported")
            at = np.flatnonzero(nodes["split_kind"] == _SPLIT_BY_SET)
            forest.set_categories(forest.roots[i] + at, nodes["left_cat_bitset"][at])
    return forest


def _recoded(model: Any) -> dict[int, np.ndarray]:
    """The training levels of each natively categorical column."""
    if getattr(model, "is_categorical_", None) is None:
        return {}
    encoder = model._preprocessor.transformers_[0][1]
    columns = np.flatnonzero(model.is_categorical_).tolist()
    return dict(zip(columns, encoder.categories_, strict=True))
