"""CatBoost. Its trees are not read."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import joblib

from ..adapter import Adapter


class CatBoost(Adapter):
    def categorical_inputs(self, model: Any) -> Sequence[int]:
        return model.get_cat_feature_indices()

    def input_names(self, model: Any) -> Sequence[str]:
        return model.feature_names_

    def methods(self, model: Any) -> dict[str, Callable[[Any], Any] | None]:
        return {"margin": partial(model.predict, prediction_type="RawFormulaVal")}

    def threads(self, model: Any) -> int:
        return joblib.cpu_count()

    def fit_keywords(self, model: Any) -> dict[str, Any]:
        return {"cat_features": self.categorical_inputs(model)}


ADAPTER = CatBoost()
