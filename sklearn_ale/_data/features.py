"""From the features that users name to positions.

A feature's position is that of its column. A set of dummy columns has the position of
its first. The cycles of a timestamp come after all columns: the hour of column `j` is
at ``j + n_columns``, and its weekday at ``j + 2 * n_columns``.
"""

import difflib
from collections import Counter
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from .cycles import CYCLES
from .dummies import DummySet, Reader, find_sets, named_set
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
        self.dummies: dict[int, DummySet] = {}
        self._table = table
        self._positions = {
            name: i for names in (own or [], self.names) for i, name in enumerate(names)
        }
        self._set_of: dict[int, int] = {}

    def join_dummies(self, one_hot: Any, head: Reader, whole: Reader) -> None:
        """Take the declared sets, and then those among the other columns."""
        if one_hot is None:
            return
        for name, given in one_hot.items() if isinstance(one_hot, Mapping) else ():
            columns = {self._column(own, "one_hot") for own in _as_list(given)}
            is_taken = self._positions.get(str(name), min(columns, default=0))
            if not columns or is_taken not in columns or columns & self._set_of.keys():
                raise ValueError(
                    f"one_hot[{name!r}] must list columns that are in no other set, "
                    "under a name that no other column has."
                )
            self._add(named_set(str(name), list(columns), self.names)).read(whole)
        free = ["" if i in self._set_of else own for i, own in enumerate(self.names)]
        for found in find_sets(free, [*self._positions], head, whole):
            self._add(found)

    def _add(self, dummies: DummySet) -> DummySet:
        first = self._positions[dummies.name] = dummies.columns[0]
        self._set_of.update(dict.fromkeys(dummies.columns, first))
        self.dummies[first] = dummies
        return dummies

    def name(self, position: int) -> str:
        cycle, column = divmod(position, len(self.names))
        if cycle:
            return f"{self.names[column]}.{CYCLES[cycle - 1].name}"
        return (
            self.dummies[column].name if column in self.dummies else self.names[column]
        )

    def feature_of(self, column: int) -> int:
        return self._set_of.get(column, column)

    def cycles_of(self, column: int) -> list[int]:
        return [column + len(self.names) * (1 + i) for i in range(len(CYCLES))]

    def is_one(self, value: Any) -> bool:
        """Whether it names one feature, as a tuple does among MultiIndex columns."""
        is_label = isinstance(value, tuple) and str(value) in self._positions
        return is_label or isinstance(value, str | Integral)

    def position(self, feature: Any, argument: str = "features") -> int:
        if isinstance(feature, str) and feature not in self._positions:
            name, _, ending = feature.rpartition(".")
            endings = [cycle.name for cycle in CYCLES]
            if name in self._positions and ending in endings:
                column = self._positions[name]
                if self._table.column(column).values.dtype.kind != "M":
                    raise ValueError(
                        f"{feature!r} needs timestamps in {name!r}. Convert the "
                        "column, for example with pandas.to_datetime."
                    )
                return self.cycles_of(column)[endings.index(ending)]
        return self.feature_of(self._column(feature, argument))

    def _column(self, feature: Any, argument: str) -> int:
        if isinstance(feature, str | tuple) and str(feature) in self._positions:
            return self._positions[str(feature)]
        if isinstance(feature, str):
            close = difflib.get_close_matches(feature, [*self._positions][:5000], n=1)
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
        found = tuple(self.position(own, argument) for own in self._listed(entry))
        if len(found) not in (1, 2) or len(set(found)) < len(found):
            raise ValueError(
                f"An effect is of one feature or of two different ones, got {entry!r} "
                f"in {argument}. For several effects, use ale_decomposition or "
                "ALEDisplay.from_estimator."
            )
        return found

    def read_all(self, entries: Any, argument: str) -> list[tuple[int, ...]]:
        """Several columns of one dummy set make one entry."""
        found = [self.read(entry, argument) for entry in self._listed(entries)]
        sets = {
            own: i for i, own in reversed([*enumerate(found)]) if own[0] in self.dummies
        }
        return [own for i, own in enumerate(found) if sets.get(own, i) == i]

    def declared_categorical(self, declared: Any) -> set[int]:
        """Read `categorical_features`: names, positions or a boolean mask."""
        entries = [] if declared is None else self._listed(declared)
        if not entries or not all(isinstance(e, bool | np.bool_) for e in entries):
            return {self.position(entry, "categorical_features") for entry in entries}
        if len(entries) != len(self.names):
            raise ValueError(
                f"categorical_features is a mask of {len(entries)} booleans but X has "
                f"{len(self.names)} columns. Give one per column, or a list of names."
            )
        return set(np.flatnonzero(entries).tolist())

    def _listed(self, value: Any) -> list[Any]:
        return [value] if self.is_one(value) else _as_list(value)


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [value]
