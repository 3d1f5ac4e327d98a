"""CatBoost. Its symmetric trees are read, if all features are numbers."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import numpy as np

from ..._data.table import Table
from ..adapter import Adapter, exact_name
from ..structure import Unsupported
from ..structure.flatbuffers import Record
from ..structure.forest import Forest
from ..structure.inputs import InputEncoder
from ..structure.links import Link, identity, logistic, pick_link

_LINKS: dict[str, Link] = {
    **dict.fromkeys(
        ["RMSE", "MAE", "Quantile", "Huber", "MAPE", "MultiRMSE"], identity
    ),
    **dict.fromkeys(["Poisson", "Tweedie"], np.exp),
    **dict.fromkeys(["Logloss", "CrossEntropy", "MultiClass"], logistic),
}
# How the names start of all that decides the number of rounds, and their rate.
_ROUNDS: tuple[str, ...] = (
    "iterations",
    "n_estimators",
    "num_boost_round",
    "num_trees",
    "od_",
    "eta",
)
_ROUNDS += ("early_stopping", "use_best_model", "eval_fraction", "learning_rate")
# Positions of fields in its schema: of the model, of its trees, and of a feature.
_TREES = 1
_SPLITS, _DEPTHS, _FEATURES, _LEAVES, _UNEVEN_NODES = 1, 2, 5, 8, 10
_BORDERS, _NAN_RULE = 3, 5
_NAN_IS_LARGEST = 2


class CatBoost(Adapter):
    def categorical_inputs(self, model: Any) -> Sequence[int]:
        return model.get_cat_feature_indices()

    def input_names(self, model: Any) -> Sequence[str]:
        return model.feature_names_

    def methods(self, model: Any) -> dict[str, Callable[[Any], Any] | None]:
        return {"margin": partial(model.predict, prediction_type="RawFormulaVal")}

    def threads(self, model: Any) -> int:
        return joblib.cpu_count()

    def settle(self, model: Any) -> Any:
        # `clone` refuses its lists. And its default learning rate follows the rounds.
        kept = {
            name: tuple(value) if name.endswith("_features") else value
            for name, value in model.get_params().items()
            if not name.startswith(_ROUNDS)
        }
        rate = model.get_all_params()["learning_rate"]
        return type(model)(**kept, iterations=model.tree_count_, learning_rate=rate)

    def fit_keywords(self, model: Any) -> dict[str, Any]:
        return {"cat_features": self.categorical_inputs(model)}

    def tree_seconds(self, model: Any) -> tuple[float, float] | None:
        is_known = exact_name(model) in ("CatBoostRegressor", "CatBoostClassifier")
        n_trees = model.tree_count_
        return (1e-9 * n_trees, 1e-5 * n_trees) if is_known else None

    def read_trees(self, model: Any, source: str, example: Table) -> Forest:
        with TemporaryDirectory() as folder:  # it writes only to files
            model.save_model(path := Path(folder) / "model.cbm")
            # The buffer follows the format's name and its own length.
            trees = Record.root(path.read_bytes()[8:]).record(_TREES)
        is_numeric = len(trees.records(_FEATURES)) == example.n_columns
        if not is_numeric or len(trees.array(_UNEVEN_NODES, "<u4")):
            raise Unsupported(
                "CatBoost is supported only with numbers and symmetric trees"
            )
        scale, bias = model.get_scale_and_bias()
        loss = model.get_all_params()["loss_function"].partition(":")[0]
        forest = _collect(trees, scale)
        link = pick_link(source, _LINKS.get(loss), model)
        offset = np.zeros(forest.values.shape[1]) + bias
        return forest.finish(0, offset, link, InputEncoder(np.float32))


ADAPTER = CatBoost()


def _collect(trees: Record, scale: float) -> Forest:
    """Each level of a tree has one split, and the last level's is the lowest bit."""
    depths, leaves = trees.array(_DEPTHS, "<i4"), trees.array(_LEAVES, "<f8")
    leaves = leaves.reshape((2**depths).sum(), -1)
    forest = Forest(2 ** (depths + 1) - 1, leaves.shape[1])
    tree_of = np.repeat(np.arange(len(depths)), np.diff(forest.roots))
    node = np.arange(len(tree_of)) - forest.roots[tree_of]
    level = np.frexp(node + 1)[1] - 1
    is_split = level < depths[tree_of]

    # A split is a position among the borders of all features, end to end.
    splits = trees.array(_SPLITS, "<i4")
    splits = splits[(np.cumsum(depths)[tree_of] - 1 - level)[is_split]]
    features = trees.records(_FEATURES)
    borders = [own.array(_BORDERS, "<f4") for own in features]
    columns = np.repeat(np.arange(len(features)), list(map(len, borders)))[splits]
    nan_left = np.array([own.byte(_NAN_RULE) != _NAN_IS_LARGEST for own in features])

    nodes, forest.is_symmetric = forest.nodes, True
    nodes[:], forest.values[:] = (0, -1, 0, 0, 0), 0
    nodes["left"], nodes["right"] = 2 * node + 1, 2 * node + 2
    nodes["threshold"][is_split] = np.concatenate(borders)[splits]
    nodes["feature"][is_split], nodes["rule"][is_split] = columns, nan_left[columns]
    forest.values[~is_split] = scale * leaves
    return forest
