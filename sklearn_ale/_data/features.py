"""From the features that users name to column positions."""

import difflib
from collections import Counter
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from .table import Table


class FeatureIndex:
    """The names of the columns of `X`, and lookups by name or position."""

    def __init__(self, table: Table, feature_names: Any = None) -> None:
        own = table.names
        if feature_names is not None:
            self.names = [str(name) for name in feature_names]
        else:
            self.names = own or [f"x{i}" for i in range(table.n_columns)]
        if len(self.names) != table.n_columns:
            raise ValueError(
                f"feature_names has {len(self.names)} names but X has "
                f"{table.n_columns} columns. Give one name per column."
            )
        if len(set(self.names)) < len(self.names):
            repeated = Counter(self.names).most_common(1)[0][0]
            raise ValueError(
                f"Feature names should not contain duplicates, but {repeated!r} is "
                "repeated. Rename the columns."
            )
        self._positions = {
            name: i for names in (own or [], self.names) for i, name in enumerate(names)
        }

    def position(self, feature: Any, argument: str = "features") -> int:
        if isinstance(feature, str):
            if feature in self._positions:
                return self._positions[feature]
            close = difflib.get_close_matches(feature, self.names[:5000], n=1)
            shown = ", ".join(map(repr, self.names[:10]))
            hint = (
                f"Did you mean {close[0]!r}?" if close else f"They start with {shown}."
            )
            raise ValueError(
                f"Feature {feature!r} in {argument} is not in the feature names. {hint}"
            )
        if isinstance(feature, bool) or not isinstance(feature, Integral):
            raise ValueError(
                f"A feature in {argument} must be a column name or position, got "
                f"{feature!r}."
            )
        if not 0 <= int(feature) < len(self.names):
            raise ValueError(
                f"All features must be in [0, {len(self.names) - 1}], got {feature} in "
                f"{argument}. An integer is a position, not a label."
            )
        return int(feature)

    def read(self, entry: Any, argument: str = "features") -> tuple[int, ...]:
        """The position of one feature, or the two of a pair."""
        found = tuple(self.position(feature, argument) for feature in _as_list(entry))
        if len(found) not in (1, 2) or len(set(found)) < len(found):
            raise ValueError(
                f"An effect is of one feature or of two different ones, got {entry!r} "
                f"in {argument}. For several effects, use ale_decomposition or "
                "ALEDisplay.from_estimator."
            )
        return found

    def read_all(self, entries: Any, argument: str) -> list[tuple[int, ...]]:
        return [self.read(entry, argument) for entry in _as_list(entries)]

    def declared_categorical(self, declared: Any) -> set[int]:
        """Read `categorical_features`: names, positions or a boolean mask."""
        entries = [] if declared is None else _as_list(declared)
        if not entries or not all(isinstance(e, bool | np.bool_) for e in entries):
            return {self.position(entry, "categorical_features") for entry in entries}
        if len(entries) != len(self.names):
            raise ValueError(
                f"categorical_features is a mask of {len(entries)} booleans but X has "
                f"{len(self.names)} columns. Give one per column, or a list of names."
            )
        return set(np.flatnonzero(entries).tolist())


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [value]
