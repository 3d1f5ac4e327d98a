"""CatBoost. Its symmetric trees are read from its JSON, if all features are numbers."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import numpy as np

from ..._data.table import Table
from ..adapter import Adapter, Unsupported, exact_name
from ..forest import Forest
from ..inputs import InputEncoder
from ..links import Link, identity, logistic, pick_link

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
        return (
            (1e-9 * model.tree_count_, 2e-4 * model.tree_count_) if is_known else None
        )

    def read_trees(self, model: Any, source: str, example: Table) -> Forest:
        with TemporaryDirectory() as folder:  # it writes only to files
            model.save_model(path := Path(folder) / "model.json", format="json")
            stored = json.loads(path.read_text(encoding="utf-8"))
        if (
            "oblivious_trees" not in stored
            or len(stored["features_info"]["float_features"]) != example.n_columns
        ):
            raise Unsupported(
                "CatBoost is supported only with numbers and symmetric trees"
            )
        scale, bias = stored["scale_and_bias"]
        loss = model.get_all_params()["loss_function"].partition(":")[0]
        forest = _collect(
            stored["oblivious_trees"], stored["features_info"]["float_features"], scale
        )
        link, offset = (
            pick_link(source, _LINKS.get(loss), model),
            np.zeros(forest.values.shape[1]) + bias,
        )
        return forest.finish(0, offset, link, InputEncoder(np.float32))


ADAPTER = CatBoost()


def _collect(trees: list[Any], features: list[Any], scale: float) -> Forest:
    """Each level of a tree has one split, and the last level's is the lowest bit."""
    depths = np.array([len(tree["splits"] or ()) for tree in trees])
    forest = Forest(2 ** (depths + 1) - 1, len(trees[0]["leaf_values"]) >> depths[0])
    tree_of = np.repeat(np.arange(len(trees)), np.diff(forest.roots))
    node = np.arange(len(tree_of)) - forest.roots[tree_of]
    level = np.frexp(node + 1)[1] - 1
    is_split = level < depths[tree_of]
    splits = [own for tree in trees for own in tree["splits"] or ()]
    at = (np.cumsum(depths)[tree_of] - 1 - level)[is_split]
    columns = np.array([own["float_feature_index"] for own in splits], dtype=np.intp)[
        at
    ]
    nan_left = np.array([own["nan_value_treatment"] != "AsTrue" for own in features])
    nodes, forest.is_symmetric = forest.nodes, True
    nodes[:], forest.values[:] = (0, -1, 0, 0, 0), 0
    nodes["left"], nodes["right"] = 2 * node + 1, 2 * node + 2
    nodes["threshold"][is_split] = np.array(
        [own["border"] for own in splits], np.float32
    )[at]
    nodes["feature"][is_split], nodes["rule"][is_split] = columns, nan_left[columns]
    leaves = np.concatenate([tree["leaf_values"] for tree in trees])
    forest.values[~is_split] = scale * leaves.reshape(-1, forest.values.shape[1])
    return forest
