"""XGBoost. Its trees are read from its binary JSON, which keeps full precision."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from ..._data.frames import PandasTable
from ..._data.table import Table
from ..adapter import Adapter, exact_name, inherits
from ..structure import Unsupported
from ..structure.forest import Forest
from ..structure.inputs import InputEncoder, category_columns
from ..structure.links import Link, identity, logistic, pick_link
from ..structure.ubjson import read_ubjson

# The link of each objective, and what takes `base_score` to the margin.
_OBJECTIVES: dict[str, tuple[Link, Link]] = {
    "reg:squarederror": (identity, identity),
    "reg:absoluteerror": (identity, identity),
    "reg:pseudohubererror": (identity, identity),
    "reg:quantileerror": (identity, identity),
    "reg:logistic": (logistic, logit),
    "binary:logistic": (logistic, logit),
    "binary:logitraw": (logistic, identity),
    "multi:softprob": (logistic, identity),
    "multi:softmax": (logistic, identity),
    "count:poisson": (np.exp, np.log),
    "reg:gamma": (np.exp, np.log),
    "reg:tweedie": (np.exp, np.log),
}


class XGBoost(Adapter):
    def categorical_inputs(self, model: Any) -> Sequence[int]:
        types = _booster(model).feature_types or []
        return [i for i, kind in enumerate(types) if kind == "c"]

    def input_names(self, model: Any) -> Sequence[str] | None:
        return _booster(model).feature_names

    def classes(self, model: Any) -> Any:
        if model is not _booster(model) or not _objective(model).startswith(
            ("binary", "multi")
        ):
            return None
        sizes = _settings(model)["learner_model_param"]
        return np.arange(max(int(sizes["num_class"]), int(sizes["num_target"]), 2))

    def methods(self, model: Any) -> dict[str, Callable[[Any], Any] | None]:
        is_native, objective = model is _booster(model), _objective(model)
        predict = partial(_predict_natively, model) if is_native else model.predict
        margin = partial(predict, output_margin=True)
        own: dict[str, Any] = {"margin": margin, "decision_function": margin}
        if objective == "binary:hinge":  # its "probabilities" are hard labels
            own["predict_proba"] = None
        elif objective in ("binary:logitraw", "multi:softmax"):
            own["predict_proba"] = lambda X: logistic(np.atleast_2d(margin(X).T)).T
        elif is_native:
            own["predict_proba"] = predict
        return own | ({"predict": predict} if is_native else {})

    def threads(self, model: Any) -> int | str:
        return super().threads(model) if getattr(model, "n_jobs", None) else "openmp"

    def is_single_precision(self, model: Any) -> bool:
        return True

    def settle(self, model: Any) -> Any:
        if hasattr(model, "best_iteration"):
            model.n_estimators = model.best_iteration + 1
            model.early_stopping_rounds = None
            kept = (
                own
                for own in model.callbacks or []
                if not inherits(own, "EarlyStopping")
            )
            model.callbacks = list(kept) or None
        return model

    def tree_seconds(self, model: Any) -> tuple[float, float] | None:
        if exact_name(model) not in ("XGBRegressor", "XGBClassifier", "Booster"):
            return None
        sizes = _settings(model)["gradient_booster"].get("gbtree_model_param", {})
        n_trees = int(sizes.get("num_trees", 1))
        return 8e-9 * n_trees, 1e-4 * n_trees

    def read_trees(self, model: Any, source: str, example: Table) -> Forest:
        return _read(model, source, example)


ADAPTER = XGBoost()


def _booster(model: Any) -> Any:
    return model if inherits(model, "Booster") else model.get_booster()


def _settings(model: Any) -> dict[str, Any]:
    return json.loads(_booster(model).save_config())["learner"]


def _objective(model: Any) -> str:
    return _settings(model)["objective"]["name"]


def _predict_natively(booster: Any, X: Any, output_margin: bool = False) -> np.ndarray:
    from xgboost import DMatrix

    names, types = booster.feature_names, booster.feature_types
    told = (
        {}
        if hasattr(X, "columns")
        else {"feature_names": names, "feature_types": types}
    )
    return booster.predict(
        DMatrix(X, enable_categorical=True, **told), output_margin=output_margin
    )


def _read(model: Any, source: str, example: Table) -> Forest:
    learner = read_ubjson(bytes(_booster(model).save_raw("ubj")))["learner"]
    _check_supported(model, learner)
    ensemble = learner["gradient_booster"]["model"]
    # A native booster predicts with all its trees, even after early stopping.
    is_native = model is _booster(model)
    best = None if is_native else learner["attributes"].get("best_iteration")
    n_trees = ensemble["iteration_indptr"][-1 if best is None else int(best) + 1]
    forest = _collect(ensemble["trees"][:n_trees])

    link, to_margin = _OBJECTIVES[learner["objective"]["name"]]
    outputs = ensemble["tree_info"][:n_trees]
    stored = json.loads(learner["learner_model_param"]["base_score"])
    base_score = np.array(stored, dtype=np.float32).astype(np.float64)
    offset = np.broadcast_to(to_margin(base_score), max(outputs) + 1)
    encode = InputEncoder(
        np.float32,
        _levels(ensemble, example),
        refuses_unknown=True,
        absent_is_missing=True,
    )
    return forest.finish(outputs, offset, pick_link(source, link, model), encode)


def _check_supported(model: Any, learner: dict[str, Any]) -> None:
    objective, booster = learner["objective"]["name"], learner["gradient_booster"]
    if booster["name"] != "gbtree" or "weight_drop" in booster["model"]:
        raise Unsupported(
            "only XGBoost's 'gbtree' booster without dropout is supported"
        )
    if objective not in _OBJECTIVES:
        raise Unsupported(f"XGBoost's objective {objective!r} is not supported")
    if not np.isnan(getattr(model, "missing", np.nan)):
        raise Unsupported("XGBoost is supported only with missing=NaN")
    if any(
        int(tree["tree_param"]["size_leaf_vector"]) > 1
        for tree in booster["model"]["trees"]
    ):
        raise Unsupported("XGBoost's multi-output trees are not supported")
    is_multi_target = int(learner["learner_model_param"]["num_target"]) > 1
    if is_multi_target and objective.endswith(
        (":logistic", ":logitraw", ":quantileerror")
    ):
        raise Unsupported(f"XGBoost's {objective!r} is supported for one target only")


def _collect(trees: list[dict[str, Any]]) -> Forest:
    def field(name: str, dtype: Any = np.int64) -> np.ndarray:
        return np.concatenate([tree[name] for tree in trees]).astype(dtype)

    forest = Forest([len(tree["left_children"]) for tree in trees])
    left, right = field("left_children"), field("right_children")
    conditions = field("split_conditions", np.float32)
    # Categories in the set go right, so such a node swaps its children.
    swap = field("split_type", np.bool_)
    forest.set_nodes(
        conditions,
        threshold=np.nextafter(conditions, np.float32(-np.inf)),  # its test is strict
        feature=np.where(left < 0, -1, field("split_indices")),
        rule=field("default_left", np.bool_) ^ swap,
        left=np.where(swap, right, left),
        right=np.where(swap, left, right),
    )
    for root, tree in zip(forest.roots, trees, strict=False):
        if len(nodes := tree["categories_nodes"]):
            members = np.zeros(
                (len(nodes), max(tree["categories"], default=0) // 32 * 32 + 32), bool
            )
            members[
                np.repeat(range(len(nodes)), tree["categories_sizes"]),
                tree["categories"],
            ] = True
            words = np.packbits(members, axis=1, bitorder="little").view("<u4")
            forest.set_categories(root + np.array(nodes), words)
    return forest


def _levels(ensemble: dict[str, Any], example: Table) -> dict[int, Any]:
    """The training levels, which models store since XGBoost 3.1; else the frame's."""
    levels: dict[int, Any] = dict(category_columns(example))
    for index, stored in enumerate(ensemble.get("cats", {}).get("enc", [])):
        # Since XGBoost 3.5, the bytes of text have a key of their own.
        values = stored["utf8_bytes" if "utf8_bytes" in stored else "values"]
        if not len(values):
            continue
        if index not in levels and (
            example.names is None or isinstance(example, PandasTable)
        ):
            raise Unsupported(
                "XGBoost's categories are supported only in columns of categories"
            )
        if "offsets" in stored:
            levels[index] = _names(values, stored["offsets"], levels.get(index))
        else:
            levels[index] = list(values)
    return levels


def _names(values: ArrayLike, offsets: Sequence[int], in_pandas: Any) -> list[str]:
    text = np.asarray(values).astype(np.uint8).tobytes()
    if in_pandas is None or text.isascii():
        return [text[a:b].decode() for a, b in pairwise(offsets)]
    # From pandas it may count letters but store bytes, which garbles such names. The
    # frame's own are the same if they start with these bytes and have these lengths.
    names = list(in_pandas)
    lengths = ([len(own) for own in names], [len(own.encode()) for own in names])
    if np.diff(offsets).tolist() in lengths and "".join(names).encode().startswith(
        text.rstrip(b"\0")
    ):
        return names
    raise Unsupported(
        "X has other categories than XGBoost had, and not only ASCII ones"
    )
