"""Effects as one tidy data frame."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._data.column import as_objects
from .._grid.axis import UNPLACED
from .effect import Effect, overall

_ORDER = (
    "feature value feature_2 value_2 group output effect lower upper band "
    "count scale partial_dependence marginal observed observed_error predicted"
)


def tidy_frame(effects: Iterable[Effect]) -> pd.DataFrame:
    parts = []
    for effect in effects:
        parts.append(_columns(effect))
        for label, group in effect.groups.items():
            parts.append(_columns(group, group="missing" if label is None else label))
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


def _columns(effect: Effect, **constants: Any) -> dict[str, np.ndarray]:
    constants["scale"], band = effect.response_method, effect.band
    counts = np.broadcast_to(effect.grid_weights, effect.average.shape)
    # Each has its values on the grid, and perhaps those for unplaced numbers.
    arrays = {
        "effect": (effect.average, effect.unplaced),
        "count": (counts, effect.unplaced_weights),
    }
    arrays |= {name: (values, None) for name, values in _further(effect).items()}
    if band:
        constants["band"] = band.description
        beside = [None, None] if band.unplaced is None else band.unplaced
        arrays |= {"lower": (band.lower, beside[0]), "upper": (band.upper, beside[1])}
    grids, kinds = (
        [as_objects(axis.labels) for axis in effect.axes],
        effect.unplaced_kinds,
    )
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
        constants["feature" + suffix] = effect.axes[i].name
        columns["value" + suffix] = grids[i][points[i]]
    return columns | {k: _repeated(value, output) for k, value in constants.items()}


def _further(effect: Effect) -> dict[str, np.ndarray]:
    """Comparisons, and the folds' own effects. A bin stands at its last grid value."""
    named = {
        "partial_dependence": effect.partial_dependence,
        "marginal": effect.marginal,
    }
    arrays = {name: values for name, values in named.items() if values is not None}
    if (bins := effect.observed) is not None:
        for name, key in (
            ("observed", "mean"),
            ("observed_error", "error"),
            ("predicted", "prediction"),
        ):
            arrays[name] = np.full_like(effect.average, np.nan)
            arrays[name][:, bins.point] = bins[key]
    if (
        effect.band
        and effect.band.kind == "folds"
        and effect.band.replicates is not None
    ):
        arrays |= {f"fold_{i}": own for i, own in enumerate(effect.band.replicates)}
    return arrays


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
