"""From the names and positions that users give to features."""

import difflib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Self

import numpy as np

from .._data.sample import Sample
from .._data.table import Table
from .cycles import Cycle, cycles_of
from .dummies import DummySet, find_sets, named_set
from .feature import Feature

# The feature of a curve, or the two of a pair.
Entry = tuple[Feature, ...]


@dataclass(frozen=True)
class Catalog:
    """The features of `X`. A frame's own column names work beside the given `names`."""

    names: Sequence[str]
    frame_names: Sequence[str] | None = None
    # The features that stand in for their plain columns.
    special: tuple[Feature, ...] = ()

    @classmethod
    def of(cls, table: Table, feature_names: Iterable[object] | None = None) -> Self:
        if feature_names is not None:
            names = [str(name) for name in feature_names]
        else:
            names = table.names or [f"x{i}" for i in range(table.n_columns)]
        if len(names) != table.n_columns:
            raise ValueError(
                f"feature_names has {len(names)} names but X has "
                f"{table.n_columns} columns. Give one name per column."
            )
        if len(set(names)) < len(names):
            repeated = Counter(names).most_common(1)[0][0]
            raise ValueError(
                f"Feature names should not contain duplicates, but {repeated!r} is "
                "repeated. Rename the columns."
            )
        return cls(names, table.names)

    def with_features(self, features: Iterable[Feature]) -> Self:
        return replace(self, special=(*self.special, *features))

    def with_dummies(self, one_hot: object, rows: Sample) -> Self:
        """Take the declared sets, and then those among the other columns."""
        if one_hot is None:
            return self
        catalog, taken = self, set[int]()
        for name, given in one_hot.items() if isinstance(one_hot, Mapping) else ():
            columns = {self._column(key, "one_hot") for key in _as_list(given)}
            namesake = catalog._positions.get(str(name), min(columns, default=0))
            if not columns or namesake not in columns or columns & taken:
                raise ValueError(
                    f"one_hot[{name!r}] must list columns that are in no other set, "
                    "under a name that no other column has."
                )
            dummies = named_set(str(name), list(columns), self.names)
            dummies.read(rows)  # raises unless they are dummies
            catalog, taken = catalog.with_features([dummies]), taken | columns
        free = ["" if i in taken else name for i, name in enumerate(self.names)]
        return catalog.with_features(find_sets(free, [*catalog._positions], rows))

    @cached_property
    def by_column(self) -> list[Feature]:
        """The feature that each column belongs to."""
        special = {i: feature for feature in self.special for i in feature.columns}
        return [
            special.get(i) or Feature(name, (i,)) for i, name in enumerate(self.names)
        ]

    @cached_property
    def features(self) -> list[Feature]:
        """Every feature but the cycles, in the order of the columns."""
        return [f for i, f in enumerate(self.by_column) if f.columns[0] == i]

    @cached_property
    def _positions(self) -> dict[str, int]:
        lists = self.frame_names or (), self.names
        positions = {name: i for names in lists for i, name in enumerate(names)}
        return positions | {f.name: f.columns[0] for f in self.special}

    def cycles(self, column: int) -> list[Cycle]:
        """Those of a timestamp. A column that has a cycle's name takes its place."""
        found = cycles_of(self.names[column], column)
        return [cycle for cycle in found if cycle.name not in self._positions]

    def is_one(self, key: object) -> bool:
        """Whether it names one feature, as a tuple does among MultiIndex columns."""
        is_label = isinstance(key, tuple) and str(key) in self._positions
        return is_label or isinstance(key, str | Integral)

    def find(self, key: object, argument: str = "features") -> Feature:
        if isinstance(key, str) and key not in self._positions:
            stem = key.rpartition(".")[0]
            if (column := self._positions.get(stem)) is not None:
                for cycle in cycles_of(self.names[column], column):
                    if cycle.name == self.names[column] + key.removeprefix(stem):
                        return cycle
        return self.by_column[self._column(key, argument)]

    def _column(self, key: object, argument: str) -> int:
        if isinstance(key, str | tuple) and str(key) in self._positions:
            return self._positions[str(key)]
        if isinstance(key, str):
            close = difflib.get_close_matches(key, [*self._positions][:5000], n=1)
            shown = ", ".join(map(repr, self.names[:10]))
            hint = (
                f"Did you mean {close[0]!r}?" if close else f"They start with {shown}."
            )
            raise ValueError(
                f"Feature {key!r} in {argument} is not in the feature names. {hint}"
            )
        if isinstance(key, bool) or not isinstance(key, Integral):
            raise ValueError(
                f"A feature in {argument} must be a column name or position, got "
                f"{key!r}."
            )
        if not 0 <= int(key) < len(self.names):
            raise ValueError(
                f"All features must be in [0, {len(self.names) - 1}], got {key} in "
                f"{argument}. An integer is a position, not a label."
            )
        return int(key)

    def entry(self, given: object, argument: str = "features") -> Entry:
        found = tuple(self.find(key, argument) for key in self._listed(given))
        if len(found) not in (1, 2) or len(set(found)) < len(found):
            raise ValueError(
                f"An effect is of one feature or of two different ones, got {given!r} "
                f"in {argument}. For several effects, use ale_decomposition or "
                "ALEDisplay.from_estimator."
            )
        return found

    def entries(self, given: object, argument: str) -> list[Entry]:
        """Several columns of one dummy set make one entry."""
        found: list[Entry] = []
        for entry in (self.entry(keys, argument) for keys in self._listed(given)):
            if not (isinstance(entry[0], DummySet) and entry in found):
                found.append(entry)
        return found

    def declared_categorical(self, declared: object) -> set[str]:
        """The names in `categorical_features`, which may be positions or a mask."""
        keys = [] if declared is None else self._listed(declared)
        if keys and all(isinstance(key, bool | np.bool_) for key in keys):
            if len(keys) != len(self.names):
                raise ValueError(
                    f"categorical_features is a mask of {len(keys)} booleans but X has "
                    f"{len(self.names)} columns. Give one per column, or a list of "
                    "names."
                )
            keys = [i for i, is_set in enumerate(keys) if is_set]
        return {self.find(key, "categorical_features").name for key in keys}

    def _listed(self, value: object) -> list[object]:
        return [value] if self.is_one(value) else _as_list(value)


def _as_list(value: object) -> list[object]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [value]
