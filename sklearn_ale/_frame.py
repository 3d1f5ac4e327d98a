"""Results as one tidy data frame."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from ._inputs.column import as_objects


def tidy_frame(results: Iterable[Bunch]) -> pd.DataFrame:
    parts = []
    for result in results:
        parts.append(_columns(result))
        for label, group in result.get("groups", {}).items():
            parts.append(_columns(group))
            parts[-1]["group"] = _repeated(
                "missing" if label is None else label, len(parts[-1]["effect"])
            )
    order = [
        "feature",
        "value",
        "feature_2",
        "value_2",
        "group",
        "output",
        "effect",
        "lower",
        "upper",
    ]
    return pd.DataFrame(
        {
            name: np.concatenate(
                [p.get(name, _repeated(None, len(p["effect"]))) for p in parts]
            )
            for name in order
            if any(name in part for part in parts)
        }
    ).infer_objects()


def _columns(result: Bunch) -> dict[str, np.ndarray]:
    arrays = {"effect": result.average}
    arrays |= {name: result[name] for name in ("lower", "upper") if name in result}
    grids = [as_objects(v) for v in result.grid_values]
    if result.missing is not None:
        grids[0] = np.append(grids[0], np.nan)
        extra = {"effect": result.missing}
        blank = np.full_like(result.missing, np.nan)
        arrays = {
            k: np.column_stack([v, extra.get(k, blank)]) for k, v in arrays.items()
        }
    output, *points = np.indices(arrays["effect"].shape).reshape(1 + len(grids), -1)
    columns = {name: values.ravel() for name, values in arrays.items()}
    columns["output"] = np.array(result.outputs, dtype=object)[output]
    for suffix, name, grid, at in zip(
        ("", "_2"), result.feature_names, grids, points, strict=False
    ):
        columns["feature" + suffix] = _repeated(name, len(at))
        columns["value" + suffix] = grid[at]
    return columns


def _repeated(value: Any, size: int) -> np.ndarray:
    array = np.empty(size, dtype=object)
    array.fill(value)
    return array
