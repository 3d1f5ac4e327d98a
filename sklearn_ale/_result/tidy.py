"""Effects as one tidy data frame."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from .._data.column import as_objects
from .._grid.axis import UNPLACED
from .bunch import ALEResult, key_of, overall, unplaced, unplaced_kinds

_ORDER = (
    "model feature value feature_2 value_2 group output effect lower upper band "
    "count scale partial_dependence marginal observed observed_error predicted"
)


def tidy_frame(
    effects: Iterable[ALEResult], models: Sequence[str] | None = None
) -> pd.DataFrame:
    parts = []
    for i, effect in enumerate(effects):
        model = {"model": models[i]} if models else {}
        parts.append(_columns(effect, **model))
        for label, group in effect.get("groups", {}).items():
            name = "missing" if label is None else label
            parts.append(_columns(group, group=name, **model))
    names = dict.fromkeys([*_ORDER.split(), *(name for part in parts for name in part)])
    columns = {
        name: np.concatenate([p.get(name, _repeated(None, p["effect"])) for p in parts])
        for name in names
        if any(name in part for part in parts)
    }
    frame = pd.DataFrame(columns).infer_objects()
    for name in frame.columns.intersection(["value", "value_2", "group", "output"]):
        if frame[name].dtype == object and frame[name].dropna().map(type).nunique() > 1:
            _make_text(frame, name)
    return frame


def _make_text(frame: pd.DataFrame, name: str) -> None:
    """File formats refuse mixed types, so numbers get a column of their own too."""
    values = frame[name]
    frame[name] = values.map(str, na_action="ignore").where(values.notna(), None)
    if name.startswith("value"):
        numbers = values.where(values.map(lambda v: type(v) in (int, float))).astype(
            float
        )
        frame.insert(
            frame.columns.get_loc(name) + 1, name.replace("value", "number"), numbers
        )


def _columns(effect: ALEResult, **constants: object) -> dict[str, np.ndarray]:
    constants["scale"] = effect.response_method
    counts = np.broadcast_to(effect.grid_weights, effect.average.shape)
    # Each has its values on the grid, and perhaps those for unplaced numbers.
    arrays: dict[str, tuple[np.ndarray, np.ndarray | None]] = {
        "effect": (effect.average, unplaced(effect)),
        "count": (counts, effect.missing_counts),
    }
    arrays |= {name: (values, None) for name, values in _further(effect).items()}
    if "band" in effect:
        constants["band"] = effect.band_description
        arrays |= {
            k: (effect[k], unplaced(effect, f"_{k}")) for k in ("lower", "upper")
        }
    grids, kinds = list(map(as_objects, effect.grid_values)), unplaced_kinds(effect)
    grids[0] = np.append(grids[0], np.array(UNPLACED)[kinds])
    output, *points = np.indices((len(counts), *map(len, grids))).reshape(
        1 + len(grids), -1
    )
    columns = {"output": np.array(effect.outputs, dtype=object)[output]}
    for name, (values, last) in arrays.items():
        last = np.broadcast_to(np.nan if last is None else last, (len(values), 3))
        columns[name] = (
            np.hstack([values, last[:, kinds]]) if kinds else values
        ).ravel()
    for i, suffix in enumerate(("", "_2")[: len(grids)]):
        constants["feature" + suffix] = effect.feature_names[i]
        columns["value" + suffix] = grids[i][points[i]]
    return columns | {k: _repeated(value, output) for k, value in constants.items()}


def _further(effect: ALEResult) -> dict[str, np.ndarray]:
    """Comparisons, and the folds' own effects. A bin stands at its last grid value."""
    arrays = {k: effect[k] for k in ("partial_dependence", "marginal") if k in effect}
    if (bins := effect.get("observed")) is not None:
        for name, key in (
            ("observed", "mean"),
            ("observed_error", "error"),
            ("predicted", "prediction"),
        ):
            arrays[name] = np.full_like(effect.average, np.nan)
            arrays[name][:, bins.point] = bins[key]
    if effect.get("band") == "folds":
        arrays |= {f"fold_{i}": values for i, values in enumerate(effect.replicates)}
    return arrays


def _repeated(value: object, like: np.ndarray) -> np.ndarray:
    array = np.empty(len(like), dtype=object)
    array.fill(value)  # `np.full` would unpack a label that is a tuple
    return array


def ranking_frame(effects: Sequence[ALEResult], n_features: int) -> pd.DataFrame:
    keys, names = [key_of(effect) for effect in effects], ["feature", "feature_2"]
    if n_features == 1:
        index = pd.Index(keys, name=names[0])
        fields = ["importance", "total", "heterogeneity"]
    else:
        index, fields = pd.MultiIndex.from_tuples(keys, names=names), ["importance"]
    values = {name: [overall(e[name]) for e in effects] for name in fields}
    frame = pd.DataFrame(values, index, dtype=float)
    if effects and effects[0].get("importance_lower") is not None:
        for name in ("importance_lower", "importance_upper"):
            frame[name] = [overall(effect[name]) for effect in effects]
        frame.attrs["band"] = effects[0].band_description
    if effects and "p_value" in effects[0]:
        frame["p_value"] = [effect.p_value for effect in effects]
    return frame


def region_frame(effects: Iterable[ALEResult]) -> pd.DataFrame:
    rows = [
        (
            key_of(effect),
            rule,
            part.share,
            overall(part.importance),
            part.get("r2_gain"),
        )
        for effect in effects
        if effect.get("regions")
        for rule, part in effect.groups.items()
    ]
    columns = ["feature", "rule", "share", "importance", "r2_gain"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[2:], float))
