"""Read XGBoost's trees from its JSON model, which keeps full precision."""

from __future__ import annotations

import json
from itertools import chain, pairwise
from typing import Any

import numpy as np
from scipy.special import logit

from ..._inputs.table import Table
from ..base import NoStructure
from ..links import Link, identity, logistic, pick_link
from .encoders import InputEncoder, category_columns
from .format import Forest, ForestBuilder

# The link of each objective, and what takes `base_score` to the margin.
_OBJECTIVES: dict[str, tuple[Link, Link]] = {
    "reg:squarederror": (identity, identity),
    "reg:absoluteerror": (identity, identity),
    "reg:pseudohubererror": (identity, identity),
    "reg:quantileerror": (identity, identity),
    "reg:logistic": (logistic, logit),
    "binary:logistic": (logistic, logit),
    "multi:softprob": (logistic, identity),
    "multi:softmax": (logistic, identity),
    "count:poisson": (np.exp, np.log),
    "reg:gamma": (np.exp, np.log),
    "reg:tweedie": (np.exp, np.log),
}


def read_xgboost(model: Any, source: str, example: Table) -> Forest:
    learner = json.loads(model.get_booster().save_raw("json"))["learner"]
    _check_supported(model, learner)
    ensemble = learner["gradient_booster"]["model"]
    best = learner["attributes"].get("best_iteration")
    n_trees = ensemble["iteration_indptr"][-1 if best is None else int(best) + 1]
    builder = _collect(ensemble["trees"][:n_trees])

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
    return builder.build(outputs, offset, pick_link(source, link, model), encode)


def _check_supported(model: Any, learner: dict[str, Any]) -> None:
    objective, booster = learner["objective"]["name"], learner["gradient_booster"]
    if booster["name"] != "gbtree" or "weight_drop" in booster["model"]:
        raise NoStructure(
            "only XGBoost's 'gbtree' booster without dropout is supported"
        )
    if objective not in _OBJECTIVES:
        raise NoStructure(f"XGBoost's objective {objective!r} is not supported")
    if not np.isnan(model.missing):
        raise NoStructure("XGBoost is supported only with missing=NaN")
    if any(
        int(tree["tree_param"]["size_leaf_vector"]) > 1
        for tree in booster["model"]["trees"]
    ):
        raise NoStructure("XGBoost's multi-output trees are not supported")
    is_multi_target = int(learner["learner_model_param"]["num_target"]) > 1
    if is_multi_target and objective.endswith((":logistic", ":quantileerror")):
        raise NoStructure(f"XGBoost's {objective!r} is supported for one target only")


def _collect(trees: list[dict[str, Any]]) -> ForestBuilder:
    def field(name: str, dtype: Any = np.int64) -> np.ndarray:
        return np.fromiter(chain.from_iterable(tree[name] for tree in trees), dtype)

    builder = ForestBuilder([len(tree["left_children"]) for tree in trees])
    left, right = field("left_children"), field("right_children")
    conditions = field("split_conditions", np.float32)
    # Categories in the set go right, so such a node swaps its children.
    swap = field("split_type", np.bool_)
    builder.set_nodes(
        slice(None),
        conditions,
        threshold=np.nextafter(conditions, np.float32(-np.inf)),  # its test is strict
        feature=np.where(left < 0, -1, field("split_indices")),
        rule=field("default_left", np.bool_) ^ swap,
        left=np.where(swap, right, left),
        right=np.where(swap, left, right),
    )
    for root, tree in zip(builder.roots, trees, strict=False):
        if nodes := tree["categories_nodes"]:
            members = np.zeros(
                (len(nodes), max(tree["categories"], default=0) // 32 * 32 + 32), bool
            )
            members[
                np.repeat(range(len(nodes)), tree["categories_sizes"]),
                tree["categories"],
            ] = True
            words = np.packbits(members, axis=1, bitorder="little").view("<u4")
            builder.set_categories(root + np.array(nodes), words)
    return builder


def _levels(ensemble: dict[str, Any], example: Table) -> dict[int, Any]:
    """The training levels, which models store since XGBoost 3.1; else the frame's."""
    levels: dict[int, Any] = dict(category_columns(example))
    for index, stored in enumerate(ensemble.get("cats", {}).get("enc", [])):
        if not stored["values"]:
            continue
        if index not in levels:
            raise NoStructure(
                "XGBoost's categories are supported only in pandas frames"
            )
        levels[index] = stored["values"]
        if "offsets" in stored:
            text = bytes(byte % 256 for byte in stored["values"])
            if not text.isascii():
                raise NoStructure(
                    "XGBoost stores category names that are not ASCII ambiguously"
                )
            levels[index] = [text[a:b].decode() for a, b in pairwise(stored["offsets"])]
    return levels
