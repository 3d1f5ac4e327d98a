"""The rules that name regions: conditions on other features, all of which must hold."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._data.column import Column, as_numbers, read_column
from .._data.sample import Sample
from .._features.feature import Feature
from .._grid.axis import axis_from_values
from .bunch import ALEResult


class Condition(NamedTuple):
    """`value` is a bound for "<" and ">=", and a list for "in" and "not in"."""

    feature: str
    operator: str
    value: Any
    # Whether a missing value meets it.
    missing: bool

    def holds(self, column: Column) -> np.ndarray:
        if column.is_all_missing:
            return np.full(len(column.values), self.missing)
        if self.operator in ("<", ">="):
            is_met = self._is_below(column)
        elif self.value:
            levels = axis_from_values(
                Feature(self.feature, ()), np.array(self.value, dtype=object), True
            )
            is_met = levels.locate(column).bins < len(self.value)
        else:
            is_met = np.zeros(len(column.values), dtype=bool)
        is_met = is_met ^ (self.operator in (">=", "not in"))
        return (
            is_met
            if column.missing is None
            else np.where(column.missing, self.missing, is_met)
        )

    def opposite(self) -> Condition:
        other = {"<": ">=", ">=": "<", "in": "not in", "not in": "in"}[self.operator]
        return self._replace(operator=other, missing=not self.missing)

    def _is_below(self, column: Column) -> np.ndarray:
        if not column.is_numeric:
            raise ValueError(
                f"A region's rule needs numbers in {self.feature!r}. Convert it."
            )
        bound = read_column(np.array([self.value], dtype=object)).values
        is_time = column.values.dtype.kind in "mM"
        return (column.values if is_time else as_numbers(column.values)) < bound


def region_numbers(
    rules: Sequence[Sequence[Condition]], rows: Sample, find: Callable[[str], Feature]
) -> np.ndarray:
    """Which of the rules each row meets. They leave out no row, and share none."""
    names = {condition.feature for rule in rules for condition in rule}
    columns = {name: find(name).read(rows) for name in names}
    met = [
        np.all([c.holds(columns[c.feature]) for c in rule], axis=0) for rule in rules
    ]
    return np.argmax(met, axis=0)


def regions_of(
    effect: ALEResult, rows: Sample, find: Callable[[str], Feature]
) -> np.ndarray:
    """The same for the regions of a curve."""
    rules = [[Condition(**keys) for keys in rule] for rule in effect.regions.values()]
    return region_numbers(rules, rows, find)
