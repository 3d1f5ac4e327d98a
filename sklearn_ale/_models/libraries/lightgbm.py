"""LightGBM. Its trees are read from the model's text, which keeps full precision."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import joblib
import numpy as np

from ..._data.table import Table
from ..adapter import Adapter, exact_name, inherits
from ..structure import Unsupported
from ..structure.forest import Forest
from ..structure.inputs import InputEncoder, category_columns
from ..structure.links import Link, identity, logistic, pick_link

_LINKS: dict[str, Link] = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair"], identity),
    **dict.fromkeys(["quantile", "mape"], identity),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], np.exp),
    **dict.fromkeys(["binary sigmoid:1", "multiclass", "cross_entropy"], logistic),
}
# The many names for the number of rounds, and for early stopping.
_ROUNDS = re.compile(
    r"num_(iteration|tree|round|boost_round)s?|n_iter|nrounds|max_iter|"
    r"early_stopping(_rounds?)?|n_iter_no_change"
)
# The bits of `decision_type`.
_CATEGORICAL, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8
# LightGBM reads anything this close to zero as zero.
_ZERO = float(np.float32(1e-35))


class LightGBM(Adapter):
    def categorical_inputs(self, model: Any) -> Sequence[int]:
        # A numeric feature is described by its range, a categorical one by its codes.
        infos = _header(model)["feature_infos"].split()
        return [i for i, info in enumerate(infos) if info[0] not in "[n"]

    def input_names(self, model: Any) -> Sequence[str]:
        return _booster(model).feature_name()

    def classes(self, model: Any) -> Any:
        if model is not _booster(model):
            return None
        header = _header(model)
        is_classifier = header.get("objective", "").startswith(("binary", "multiclass"))
        return np.arange(max(int(header["num_class"]), 2)) if is_classifier else None

    def methods(self, model: Any) -> dict[str, Callable[[Any], Any] | None]:
        margin = partial(model.predict, raw_score=True)
        if model is _booster(model):
            return {
                "margin": margin,
                "decision_function": margin,
                "predict_proba": model.predict,
            }
        if callable(model.objective):  # its predict_proba would return margins
            return {
                "margin": margin,
                "decision_function": margin,
                "predict_proba": None,
            }
        return {"margin": margin}

    def threads(self, model: Any) -> int | str:
        has_own = getattr(model, "n_jobs", None)
        return super().threads(model) if has_own else joblib.cpu_count()

    def settle(self, model: Any) -> Any:
        kept = {k: v for k, v in model.get_params().items() if not _ROUNDS.fullmatch(k)}
        n_rounds = model.best_iteration_ or model.booster_.current_iteration()
        return type(model)(**kept | {"n_estimators": max(n_rounds, 1)})

    def fit_keywords(self, model: Any) -> dict[str, Any]:
        return {"categorical_feature": self.categorical_inputs(model)}

    def tree_seconds(self, model: Any) -> tuple[float, float] | None:
        is_known = exact_name(model) in ("LGBMRegressor", "LGBMClassifier", "Booster")
        return (30e-9 * _booster(model).num_trees(), 0) if is_known else None

    def read_trees(self, model: Any, source: str, example: Table) -> Forest:
        return _read(model, source, example)


ADAPTER = LightGBM()


def _booster(model: Any) -> Any:
    return model if inherits(model, "Booster") else model.booster_


def _header(model: Any) -> dict[str, str]:
    return _fields(_booster(model).model_to_string(num_iteration=1).split("\nTree=")[0])


def _read(model: Any, source: str, example: Table) -> Forest:
    # Like `predict`, the text stops at the best iteration.
    text = _booster(model).model_to_string().partition("\nend of trees")[0]
    header, *trees = (_fields(block) for block in text.split("\nTree="))
    if "average_output" in header or any(tree["is_linear"] != "0" for tree in trees):
        raise Unsupported("LightGBM's forests and linear trees are not supported")
    if any(name.startswith("pred") for name in getattr(model, "get_params", dict)()):
        raise Unsupported("LightGBM's prediction options are not supported")
    n_outputs = int(header["num_tree_per_iteration"])
    objective = header.get("objective", "").removesuffix(f" num_class:{n_outputs}")
    link = pick_link(source, _LINKS.get(objective), model)
    encode = InputEncoder(
        np.float64, _levels(model, example), narrows_integer_arrays=True
    )
    outputs = np.arange(len(trees)) % n_outputs
    return _collect(trees).finish(outputs, np.zeros(n_outputs), link, encode)


def _fields(block: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in block.splitlines())


def _collect(trees: list[dict[str, str]]) -> Forest:
    """Each tree's splits come first, then its leaves."""

    def field(name: str, dtype: Any = np.int64) -> np.ndarray:
        return np.array(" ".join(tree[name] for tree in trees).split(), dtype=dtype)

    n_splits = field("num_leaves") - 1
    forest = Forest(2 * n_splits + 1)
    tree_of = np.repeat(np.arange(len(trees)), 2 * n_splits + 1)
    is_split = np.arange(len(tree_of)) - forest.roots[tree_of] < n_splits[tree_of]
    forest.nodes[:] = (0, -1, 0, 0, 0)  # leaves, until the splits are filled in
    forest.values[:] = 0
    forest.values[~is_split, 0] = field("leaf_value", np.float64)

    kind, threshold = field("decision_type"), field("threshold", np.float64)
    is_categorical = (kind & _CATEGORICAL) > 0
    if np.any((kind & _ZERO_IS_MISSING > 0) & ~is_categorical):
        raise Unsupported("LightGBM's zero_as_missing is not supported")
    # A split that met no NaN in training reads it as zero.
    nan_left = np.where(
        kind & _NAN_IS_MISSING, kind & _DEFAULT_LEFT > 0, threshold >= 0
    )
    near_zero = np.where(threshold < 0, np.nextafter(-_ZERO, -1), _ZERO)
    nodes = forest.nodes
    nodes["threshold"][is_split] = np.where(
        abs(threshold) <= _ZERO, near_zero, threshold
    )
    nodes["feature"][is_split] = field("split_feature")
    nodes["rule"][is_split] = nan_left & ~is_categorical
    for side in ("left", "right"):
        child = field(f"{side}_child")
        nodes[side][is_split] = np.where(
            child < 0, n_splits[tree_of[is_split]] + ~child, child
        )

    at = np.flatnonzero(is_split)[is_categorical]
    if len(at):
        sets = [_category_sets(tree) for tree in trees]
        words = np.zeros(
            (len(at), max(len(s) for own in sets for s in own)), dtype=np.uint32
        )
        for row, tree, number in zip(
            words, tree_of[at], threshold[is_categorical], strict=True
        ):
            own = sets[tree][int(number)]
            row[: len(own)] = own
        forest.set_categories(at, words)
    return forest


def _category_sets(tree: dict[str, str]) -> list[list[int]]:
    words = [int(word) for word in tree.get("cat_threshold", "").split()]
    bounds = map(int, tree.get("cat_boundaries", "").split())
    return [words[start:stop] for start, stop in pairwise(bounds)]


def _levels(model: Any, example: Table) -> dict[int, Any]:
    """Category codes come from the training frame."""
    columns = category_columns(example)
    trained = _booster(model).pandas_categorical
    if trained is None or not columns:
        return dict(columns)
    return dict(zip(columns, trained, strict=True))
