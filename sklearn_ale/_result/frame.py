"""Effects as one tidy data frame."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from .._data.column import as_objects
from .._grid.axis import UNPLACED
from .effect import Effect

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
