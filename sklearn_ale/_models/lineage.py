"""Which raw column each output of a fitted transformer comes from.

The same trace tells which columns a model uses, which it treats as categories, and
which outputs a moved feature can reach.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .adapter import exact_name, inherits
from .walk import flatten

MIXED = -1
# Steps whose output i is a function of input i that merges no two levels.
_RELABELLING = {
    "StandardScaler",
    "MinMaxScaler",
    "MaxAbsScaler",
    "RobustScaler",
    "PowerTransformer",
    "OrdinalEncoder",
}


@dataclass(frozen=True)
class Lineage:
    """The columns at some point of a pipeline.

    `source` is each column's raw column, or `MIXED` if it may depend on any of
    `blended`. It is None when even the number of columns is unknown. `intact` says
    that a column still holds its source's levels, unlike, say, a binned copy.
    """

    source: np.ndarray | None
    intact: np.ndarray
    blended: frozenset[int] = frozenset()
    names: Sequence[str] | None = None
    # An unknown step was assumed to leave the columns in place.
    is_guess: bool = False

    @classmethod
    def raw(cls, n_columns: int, names: Sequence[str] | None) -> Lineage:
        return cls(np.arange(n_columns), np.ones(n_columns, dtype=bool), names=names)

    @property
    def used(self) -> frozenset[int]:
        sources = [] if self.source is None else self.source.tolist()
        return self.blended.union(sources) - {MIXED}

    def blend(self, width: int | None = None) -> Lineage:
        """What a step that we know nothing about makes of these columns."""
        source = None if width is None else np.full(width, MIXED)
        return Lineage(source, np.zeros(width or 0, dtype=bool), self.used)

    def pick(self, columns: np.ndarray, intact: bool = True) -> Lineage:
        if self.source is None or np.any(columns >= len(self.source)):
            return self.blend(len(columns))
        source = self.source[columns]
        blended = self.blended if np.any(source == MIXED) else frozenset()
        return Lineage(
            source, self.intact[columns] & intact, blended, None, self.is_guess
        )


def trace(step: Any, lineage: Lineage, roles: Any = None) -> Lineage:
    """Follow columns through a fitted transformer, or an array that picks some.

    Any `Roles` are shown each step's input, and may guess what an unknown step does.
    """
    if isinstance(step, np.ndarray):
        return lineage.pick(step)
    for inner in flatten(step):
        lineage = roles.enter(inner, lineage) if roles else lineage
        lineage = _trace_step(inner, lineage, roles)
    return lineage


def branches(transformer: Any, lineage: Lineage) -> Iterator[tuple[str, Any, Lineage]]:
    """Name, step and input of each branch of a ColumnTransformer that has output."""
    fitted_names = getattr(transformer, "feature_names_in_", None)
    positions = pd.Series(np.arange(transformer.n_features_in_), index=fitted_names)
    if fitted_names is not None and lineage.names is not None:
        # It selects by name, so X may have other columns or another order.
        found = pd.Index(lineage.names).get_indexer(fitted_names)
        positions[:] = np.where(found < 0, len(lineage.names), found)
    for name, step, key in transformer.transformers_:
        outputs = transformer.output_indices_[name]
        if outputs.stop > outputs.start:
            yield name, step, lineage.pick(_selected(positions, key))


def _selected(positions: pd.Series, key: Any) -> np.ndarray:
    if isinstance(key, slice):
        by_name = isinstance(key.start, str) or isinstance(key.stop, str)
    else:
        key = np.atleast_1d(key)
        by_name = isinstance(key[0], str)
    return (positions.loc if by_name else positions.iloc)[key].to_numpy()


def _trace_step(step: Any, lineage: Lineage, roles: Any) -> Lineage:
    name = exact_name(step)
    if name == "ColumnTransformer":
        parts = []
        for branch, inner, read in branches(step, lineage):
            outputs = step.output_indices_[branch]
            part, width = trace(inner, read, roles), outputs.stop - outputs.start
            fits = part.source is not None and len(part.source) == width
            parts.append(part if fits else part.blend(width))
        return _side_by_side(parts)
    if name == "FeatureUnion":
        kept = [inner for _, inner in step.transformer_list if inner != "drop"]
        return _side_by_side([trace(inner, lineage, roles) for inner in kept])
    if lineage.source is None:
        return lineage
    if name == "FunctionTransformer" and step.func is None:
        return lineage
    inputs = np.arange(len(lineage.source))
    if getattr(step, "n_features_in_", len(inputs)) != len(inputs):
        return lineage.blend()
    if name == "SimpleImputer":
        return _imputed(step, lineage)
    if name and inherits(step, "SelectorMixin"):
        return lineage.pick(step.get_support(indices=True))
    widths = _widths(name, step)
    if widths is None:
        return roles.pass_unknown(lineage) if roles else lineage.blend()
    return lineage.pick(np.repeat(inputs, widths), intact=name in _RELABELLING)


def _widths(name: str, step: Any) -> Any:
    """Outputs per input of a step that works column by column, else None."""
    if name in _RELABELLING or name in ("QuantileTransformer", "Binarizer"):
        return 1
    if name == "FunctionTransformer":
        is_ufunc = isinstance(step.func, np.ufunc) and step.func.signature is None
        return 1 if is_ufunc and not step.kw_args else None
    if name == "OneHotEncoder":
        return _one_hot_widths(step)
    if name == "TargetEncoder":
        return len(step.encodings_) // step.n_features_in_
    if name == "SplineTransformer":
        return step.n_features_out_ // step.n_features_in_
    if name == "KBinsDiscretizer":
        return 1 if step.encode == "ordinal" else step.n_bins_
    if name == "MissingIndicator":
        return np.bincount(step.features_, minlength=step.n_features_in_)
    return None


def _one_hot_widths(encoder: Any) -> np.ndarray:
    widths = np.array([len(levels) for levels in encoder.categories_])
    for i, rare in enumerate(getattr(encoder, "infrequent_categories_", [])):
        widths[i] -= 0 if rare is None else len(rare) - 1
    if encoder.drop_idx_ is not None:
        widths -= [dropped is not None for dropped in encoder.drop_idx_]
    return widths


def _imputed(imputer: Any, lineage: Lineage) -> Lineage:
    # Only NaN marks a column that it drops. None can be the commonest value.
    is_empty = np.array(
        [isinstance(v, float) and np.isnan(v) for v in imputer.statistics_.tolist()]
    )
    kept = np.flatnonzero(~is_empty | imputer.keep_empty_features)
    parts = [lineage.pick(kept)]
    if imputer.add_indicator:
        parts.append(lineage.pick(imputer.indicator_.features_, intact=False))
    return _side_by_side(parts)


def _side_by_side(parts: list[Lineage]) -> Lineage:
    sources = [part.source for part in parts if part.source is not None]
    if not parts or len(sources) < len(parts):
        used = frozenset().union(*(part.used for part in parts))
        return Lineage(None, np.zeros(0, dtype=bool), used)
    return Lineage(
        np.concatenate(sources),
        np.concatenate([part.intact for part in parts]),
        frozenset().union(*(part.blended for part in parts)),
        is_guess=any(part.is_guess for part in parts),
    )
