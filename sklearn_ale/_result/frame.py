"""Effects as one tidy data frame."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._data.column import as_objects
from .._grid.axis import UNPLACED
from .effect import Effect, overall

_ORDER = "feature value feature_2 value_2 group output effect lower upper"


def tidy_frame(effects: Iterable[Effect]) -> pd.DataFrame:
    parts = []
    for effect in effects:
        parts.append(_columns(effect))
        for label, group in effect.groups.items():
            parts.append(_columns(group, group="missing" if label is None else label))
    columns = {
        name: np.concatenate([p.get(name, _repeated(None, p["effect"])) for p in parts])
        for name in _ORDER.split()
        if any(name in part for part in parts)
    }
    return pd.DataFrame(columns).infer_objects()


def _columns(effect: Effect, **constants: Any) -> dict[str, np.ndarray]:
    arrays = {"effect": effect.average}
    if effect.band:
        arrays.update(lower=effect.band.lower, upper=effect.band.upper)
    grids = [as_objects(axis.labels) for axis in effect.axes]
    if effect.unplaced is not None:
        kinds = effect.unplaced_kinds
        grids[0] = np.append(grids[0], np.array(UNPLACED)[kinds])
        for name, values in arrays.items():
            last = effect.unplaced[:, kinds] * (1 if name == "effect" else np.nan)
            arrays[name] = np.column_stack([values, last])
    output, *points = np.indices(arrays["effect"].shape).reshape(1 + len(grids), -1)
    columns = {name: values.ravel() for name, values in arrays.items()}
    columns["output"] = np.array(effect.outputs, dtype=object)[output]
    for i, suffix in enumerate(("", "_2")[: len(grids)]):
        constants["feature" + suffix] = effect.axes[i].name
        columns["value" + suffix] = grids[i][points[i]]
    return columns | {k: _repeated(value, output) for k, value in constants.items()}


def _repeated(value: Any, like: np.ndarray) -> np.ndarray:
    array = np.empty(len(like), dtype=object)
    array.fill(value)  # `np.full` would unpack a label that is a tuple
    return array


def ranking_frame(effects: Sequence[Effect], n_features: int) -> pd.DataFrame:
    keys, names = [effect.key for effect in effects], ["feature", "feature_2"]
    if n_features == 1:
        index, fields = (
            pd.Index(keys, name=names[0]),
            ["importance", "total", "heterogeneity"],
        )
    else:
        index, fields = pd.MultiIndex.from_tuples(keys, names=names), ["importance"]
    values = {name: [overall(getattr(e, name)) for e in effects] for name in fields}
    frame = pd.DataFrame(values, index, dtype=float)
    bands = [e.band for e in effects if e.band and e.band.importance is not None]
    if bands:
        limits = np.sqrt(
            np.square([np.asarray(band.importance) for band in bands]).mean(axis=2)
        )
        frame[["importance_lower", "importance_upper"]] = limits
        frame.attrs["band"] = bands[0].description
    if bands and bands[0].p_value is not None:
        frame["p_value"] = [band.p_value for band in bands]
    return frame


def region_frame(effects: Iterable[Effect]) -> pd.DataFrame:
    rows = [
        (effect.key, rule, part.share, overall(part.importance), part.r2_gain)
        for effect in effects
        if effect.regions
        for rule, part in effect.groups.items()
    ]
    columns = ["feature", "rule", "share", "importance", "r2_gain"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[2:], float))
