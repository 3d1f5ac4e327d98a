"""The one type of a curve or surface, inside the package and in users' hands.

Users pickle results, so `ALEResult` stays in this module and holds nothing else of
ours. A key that an earlier release did not write gets its value in `upgraded`.
"""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Bunch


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

    feature_names: list[str]
    grid_values: list[np.ndarray]
    is_categorical: list[bool]
    is_ordered: list[bool]
    is_discrete: list[bool]
    average: np.ndarray
    counts: np.ndarray
    n_rows: np.ndarray
    grid_weights: np.ndarray
    local_std: np.ndarray
    missing: np.ndarray | None
    infinite: np.ndarray | None
    missing_counts: np.ndarray
    importance: np.ndarray
    rounding: float
    outputs: list[Hashable]
    classes: list[Hashable] | None
    target_name: str | None
    response_method: str
    center: str
    # These keys exist only if they were asked for.
    groups: dict[Hashable, ALEResult]
    band: str
    band_description: str
    confidence_level: float | None
    lower: np.ndarray
    upper: np.ndarray
    errors: np.ndarray
    replicates: np.ndarray

    def to_frame(self) -> pd.DataFrame:
        """A tidy table, as in :meth:`ALEDecomposition.to_frame`.

        Returns
        -------
        DataFrame
            One row per grid value, output and group.
        """
        from .tidy import tidy_frame  # which needs this module

        return tidy_frame([upgraded(self)])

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


def updated(effect: ALEResult, **keys: object) -> ALEResult:
    """A copy with further keys, or other values."""
    return ALEResult(**{**effect, **keys})


def without(effect: ALEResult, *keys: str) -> ALEResult:
    return ALEResult(**{key: effect[key] for key in effect if key not in keys})


def upgraded(stored: Bunch) -> ALEResult:
    """A result of any release, with the keys that this one reads."""
    n_features, keys = len(stored.feature_names), dict(stored)
    defaults: dict[str, object] = {"rule": "aleplot", "missing_counts": np.zeros(3)}
    defaults |= dict.fromkeys(["infinite", "reason", "target_name", "total"])
    defaults |= {"is_ordered": [True] * n_features, "is_discrete": [False] * n_features}
    defaults["n_rows"] = stored.counts
    if stored.heterogeneity is not None:
        defaults["total"] = np.hypot(stored.importance, stored.heterogeneity)
    if "groups" in stored:
        keys["groups"] = {
            label: upgraded(part) for label, part in stored.groups.items()
        }
    if "band" in stored and "band_description" not in stored:
        n_replicates = len(stored.get("replicates", ()))
        defaults["band_description"] = describe_band(
            stored.band, stored.confidence_level, n_replicates
        )
    if "replicates" in stored and "errors" not in stored and n_features == 1:
        replicates = np.ma.masked_invalid(stored.replicates)
        keys["errors"] = (replicates - replicates.mean(axis=0)).filled(np.nan)
        keys["degrees_of_freedom"] = len(replicates) - 1.0
    return ALEResult(**defaults | keys)


def describe_band(
    kind: str, level: float | None, n_replicates: int, n_clusters: int | None = None
) -> str:
    """What a band stands for, for a reader who sees nothing else."""
    if level is None:
        return f"\N{PLUS-MINUS SIGN}1 s.d. across {n_replicates} folds"
    units = f"{n_clusters:,} clusters" if n_clusters else "rows"
    if kind == "rows":
        what = f"sampling of {units}, model fixed (says nothing of training)"
    else:
        what = f"training, from {n_replicates} refits on resampled {units}"
    return f"{100 * level:g}% band: {what}"


def key_of(effect: ALEResult) -> Any:
    """A curve's feature name, or a tuple of a pair's two."""
    return tuple(effect.feature_names) if is_pair(effect) else effect.feature_names[0]


def is_pair(effect: ALEResult) -> bool:
    return len(effect.feature_names) == 2


def unplaced(effect: ALEResult, suffix: str = "") -> np.ndarray:
    """The effects of NaN, -inf and inf, (n_outputs, 3); NaN where no row has one.

    With the suffix "_lower" or "_upper", the limits of their band.
    """
    values = np.full((len(effect.average), 3), np.nan)
    for name, columns in (("missing", 0), ("infinite", slice(1, 3))):
        if (found := effect.get(name + suffix)) is not None:
            values[:, columns] = found
    return values


def unplaced_keys(values: np.ndarray, suffix: str = "") -> dict[str, np.ndarray | None]:
    """The reverse of `unplaced`."""
    parts = {"missing": values[:, 0], "infinite": values[:, 1:]}
    return {k + suffix: None if np.isnan(v).all() else v for k, v in parts.items()}


def unplaced_kinds(effect: ALEResult) -> list[int]:
    """Which of NaN, -inf and inf have an effect."""
    return np.flatnonzero(~np.isnan(unplaced(effect)[0])).tolist()


def overall(by_output: ArrayLike) -> float:
    """One number for all classes or outputs: their root mean square."""
    return float(np.sqrt(np.mean(np.square(by_output))))


def strength(effect: ALEResult) -> np.ndarray:
    """What effects are ranked by: the total importance if known, or else their own."""
    total = np.nan if effect.total is None else effect.total
    return np.fmax(effect.importance, total)


def strongest_first(effects: Iterable[ALEResult]) -> list[ALEResult]:
    return sorted(effects, key=lambda effect: overall(strength(effect)), reverse=True)
