"""Between an `Effect` and the Bunch that users get.

Users pickle results, so `ALEResult` stays in this module and holds nothing else of
ours. A key that an earlier release did not write must have a default in `Effect`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from .._data.column import label_keys
from .._grid.axis import Axis, axis_from_values
from .effect import Band, Effect, overall
from .frame import tidy_frame
from .rules import Condition

_CONVERTED = ("axes", "unplaced", "unplaced_weights", "band", "groups", "regions")
_PLAIN = [f.name for f in fields(Effect) if f.name not in _CONVERTED]
# These keys exist only if they were asked for.
_OPTIONAL = {"partial_dependence", "marginal", "by", "replicates", "share", "offset"}
_OPTIONAL |= {"observed", "r2_gain", "p_value", "n_clusters"}
_TRAITS = ("is_ordered", "is_discrete")
_ENDS = ("lower", "upper")


class ALEResult(Bunch):
    """One effect: a :class:`~sklearn.utils.Bunch` that also makes a table.

    :func:`accumulated_local_effects` returns it, and lists its keys.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ale import accumulated_local_effects
    >>> X = np.array([[0, 1], [1, 1], [2, 3], [5, 4]])
    >>> result = accumulated_local_effects(lambda X: 3 * X[:, 0], X, 0)
    >>> result
    ALEResult('x0', 4 grid values, scale='predict', importance=5.61)
    >>> result.to_frame()[["value", "effect", "count"]]
       value  effect  count
    0      0    -6.0    1.0
    1      1    -3.0    1.0
    2      2     0.0    1.0
    3      5     9.0    1.0
    """

    def to_frame(self) -> pd.DataFrame:
        """A tidy table, as in :meth:`ALEDecomposition.to_frame`.

        Returns
        -------
        DataFrame
            One row per grid value, output and group.
        """
        return tidy_frame(from_bunches([self]))

    def __repr__(self) -> str:
        sizes = " x ".join(str(len(values)) for values in self.grid_values)
        parts = [*map(repr, self.feature_names), f"{sizes} grid values"]
        parts += [
            f"scale={self.response_method!r}",
            f"importance={overall(self.importance):.3g}",
        ]
        parts += [
            f"{k}={len(self[k])}"
            for k in ("outputs", "groups")
            if len(self.get(k, ())) > 1
        ]
        parts += [f"band={self.band!r}"] if "band" in self else []
        return f"ALEResult({', '.join(parts)})"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))  # or IPython would print it as a dict


def to_bunch(effect: Effect) -> ALEResult:
    keys = {name: getattr(effect, name) for name in _PLAIN}
    keys["grid_values"] = [axis.labels for axis in effect.axes]
    keys["feature_names"] = [axis.name for axis in effect.axes]
    for trait in ("is_categorical", *_TRAITS):
        keys[trait] = [getattr(axis, trait) for axis in effect.axes]
    keys["method"] = "brute" if effect.predictor == "brute" else "structure"
    keys["missing"], keys["infinite"] = _split(effect.unplaced)
    keys["total"], keys["missing_counts"] = effect.total, effect.unplaced_weights
    if effect.band:
        keys.update(_band_keys(effect.band))
    keys = {k: v for k, v in keys.items() if v is not None or k not in _OPTIONAL}
    if effect.groups or effect.regions is not None:
        groups = {label: to_bunch(part) for label, part in effect.groups.items()}
        keys.update(groups=groups, by=effect.by)
    if effect.regions is not None:
        keys["regions"] = {
            label: [dict(zip(own._fields[:-1], own, strict=False)) for own in rule]
            for label, rule in effect.regions.items()
        }
    return ALEResult(**keys)


def from_bunches(
    results: Iterable[Bunch], positions: Mapping[str, int] | None = None
) -> list[Effect]:
    """The effects behind results. `positions` says in which column each feature is."""
    known: dict[Any, Axis] = {}

    def axis(result: Bunch, i: int) -> Axis:
        """Equal grids share one axis, so that rows are placed on it once."""
        name, values = result.feature_names[i], result.grid_values[i]
        grid = tuple(label_keys(values)) if values.dtype == object else values.tobytes()
        if (name, grid) not in known:
            index = positions[name] if positions else 0
            traits = {trait: result[trait][i] for trait in _TRAITS if trait in result}
            known[name, grid] = axis_from_values(
                index, name, values, result.is_categorical[i], **traits
            )
        return known[name, grid]

    def effect(result: Bunch) -> Effect:
        axes = (axis(result, i) for i in range(len(result.feature_names)))
        own = Effect(tuple(axes), **{k: result[k] for k in _PLAIN if k in result})
        own.unplaced = _joined(result.missing, result.get("infinite"))
        own.unplaced_weights = result.get("missing_counts", own.unplaced_weights)
        own.groups = {k: effect(part) for k, part in result.get("groups", {}).items()}
        own.band = _band(result) if "band" in result else None
        if "regions" in result:
            own.regions = {
                label: [
                    Condition(**c, position=positions[c["feature"]] if positions else 0)
                    for c in rule
                ]
                for label, rule in result.regions.items()
            }
        return own

    return list(map(effect, results))


def _band_keys(band: Band) -> dict[str, Any]:
    keys: dict[str, Any] = {"band": band.kind, "band_description": band.description}
    keys.update(confidence_level=band.level, lower=band.lower, upper=band.upper)
    keys.update(
        replicates=band.replicates, p_value=band.p_value, n_clusters=band.n_clusters
    )
    for i, end in enumerate(_ENDS):
        unplaced = None if band.unplaced is None else band.unplaced[i]
        keys[f"missing_{end}"], keys[f"infinite_{end}"] = _split(unplaced)
        keys[f"importance_{end}"] = (
            None if band.importance is None else band.importance[i]
        )
    return keys


def _band(result: Bunch) -> Band:
    band = Band(result.band, result.confidence_level, result.lower, result.upper)
    for name in ("replicates", "p_value", "n_clusters"):
        setattr(band, name, result.get(name))
    unplaced = [
        _joined(result.get(f"missing_{e}"), result.get(f"infinite_{e}")) for e in _ENDS
    ]
    sizes = [result.get(f"importance_{end}") for end in _ENDS]
    band.unplaced, band.importance = (
        None if own[0] is None else np.array(own) for own in (unplaced, sizes)
    )
    return band


def _split(unplaced: np.ndarray | None) -> tuple[Any, Any]:
    """The values for NaN, and those for the two infinities. None if no row has them."""
    parts = (None, None) if unplaced is None else (unplaced[:, 0], unplaced[:, 1:])
    first, second = (None if p is None or np.isnan(p).all() else p for p in parts)
    return first, second


def _joined(missing: Any, infinite: Any) -> np.ndarray | None:
    if missing is None and infinite is None:
        return None
    unplaced = np.full((len(infinite if missing is None else missing), 3), np.nan)
    unplaced[:, 0] = np.nan if missing is None else missing
    unplaced[:, 1:] = np.nan if infinite is None else infinite
    return unplaced
