"""CatBoost. Its trees are not read."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import joblib

from ..adapter import Adapter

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


ADAPTER = CatBoost()
