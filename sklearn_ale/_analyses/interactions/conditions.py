"""A feature as something to split rows by: its bins, and the rule for a split."""

from decimal import ROUND_FLOOR, Decimal
from typing import Any

import numpy as np

from ..._data.column import (
    Column,
    as_numbers,
    commonest,
    in_words,
    label_keys,
    with_timezone,
)
from ..._result.rules import Condition
from .splits import N_BINS

_OTHER, _MISSING = N_BINS - 2, N_BINS - 1
# A bound may pass this share of the rows to become a rounder number.
_SLACK = 0.002
_UNEQUAL = "\N{NOT EQUAL TO}"


class Splitter:
    """`bins` has each row's bin: a quantile, a common level, or missing."""

    def __init__(self, name: str, column: Column, is_categorical: bool) -> None:
        self.name, self.column = name, column
        codes, labels = column.levels()
        self.is_missing = column.is_missing
        self.keys = (
            [key for key in label_keys(labels) if key is not None]
            if is_categorical or len(labels) < 4
            else []
        )
        self.is_numeric = not is_categorical and len(labels) - self.is_missing.any() > 2
        if self.is_numeric:
            self.bins = self.quantile_bins(~self.is_missing)
            return
        self._commonest = commonest(codes[~self.is_missing], _OTHER)
        bin_of = np.full(len(labels), _OTHER)
        bin_of[self._commonest] = np.arange(len(self._commonest))
        self.bins = np.where(self.is_missing, _MISSING, bin_of[codes])

    def quantile_bins(self, is_wanted: np.ndarray) -> np.ndarray:
        """Bins that resolve the wanted rows. The others are in the outer ones."""
        values = as_numbers(self.column.values)
        wanted = np.sort(values[is_wanted & ~self.is_missing])
        edges = np.unique(wanted)
        if len(edges) > _OTHER:
            edges = np.unique(wanted[np.arange(_OTHER) * len(wanted) // _OTHER])
        return np.where(self.is_missing, _MISSING, edges.searchsorted(values, "right"))

    def condition(self, is_left: np.ndarray, is_inside: np.ndarray) -> Condition:
        """A condition that parts the rows inside as `is_left` does."""
        present = is_inside & ~self.is_missing
        sides = [present & is_left, present & ~is_left]
        if self.is_numeric and all(side.any() for side in sides):
            operator = "<"
            value = self._bound(*(np.sort(self.column.values[s]) for s in sides))
        elif self.is_numeric:  # missing against all else
            return Condition(self.name, "in", [], True)
        else:
            # List the side without the rare levels, so that unseen ones go with those.
            named = [np.unique(self.bins[side]) for side in sides]
            if (_OTHER in named[0], sides[0].sum()) > (
                _OTHER in named[1],
                sides[1].sum(),
            ):
                is_left, sides, named = ~is_left, sides[::-1], named[::-1]
            operator = "in"
            value = [self.keys[i] for i in np.sort(self._commonest[named[0]])]
        gone = is_left[is_inside & self.is_missing]
        takes_missing = gone[0] if len(gone) else sides[0].sum() > sides[1].sum()
        return Condition(self.name, operator, value, bool(takes_missing))

    def _bound(self, below: np.ndarray, above: np.ndarray) -> Any:
        """The roundest value that is above the first rows, and not above the second."""
        slack = int(_SLACK * (len(below) + len(above)))
        ends = np.array(
            [below[max(len(below) - 1 - slack, 0)], above[min(slack, len(above) - 1)]]
        )
        if ends.dtype.kind in "mM":
            low, high = label_keys(with_timezone(ends, self.column.timezone))
            zone = (
                {"ambiguous": "NaT", "nonexistent": "NaT"}
                if ends.dtype.kind == "M"
                else {}
            )
            floors = (high.floor(unit, **zone) for unit in ("D", "h", "min", "s"))
            return next((own for own in floors if own > low), high)
        low, high = map(Decimal, ends.tolist())
        if not high.is_finite():
            return float(high)
        units = (Decimal(1).scaleb(high.adjusted() + 1 - i) for i in range(25))
        rounded = (high.quantize(unit, ROUND_FLOOR) for unit in units)
        bound = next((own for own in rounded if own > low), high)
        return float(bound) if ends.dtype.kind == "f" else int(bound)

    def in_words(self, conditions: list[Condition]) -> str:
        """All of a rule's conditions on this feature, as one short phrase."""
        takes_missing = self.is_missing.any() and all(c.missing for c in conditions)
        is_met = np.all([c.holds(self.column) for c in conditions], axis=0)
        if not (is_met & ~self.is_missing).any():
            return f"{self.name} is missing"
        phrase = self._range(conditions) if self.is_numeric else self._levels(is_met)
        if not phrase:
            return f"{self.name} is not missing"
        return f"({phrase} or missing)" if takes_missing else phrase

    def _range(self, conditions: list[Condition]) -> str:
        low = max((c.value for c in conditions if c.operator == ">="), default=None)
        high = min((c.value for c in conditions if c.operator == "<"), default=None)
        if high is None:
            return (
                ""
                if low is None
                else f"{self.name} \N{GREATER-THAN OR EQUAL TO} {in_words(low)}"
            )
        start = "" if low is None else f"{in_words(low)} \N{LESS-THAN OR EQUAL TO} "
        return f"{start}{self.name} < {in_words(high)}"

    def _levels(self, is_met: np.ndarray) -> str:
        codes = set(self.column.levels()[0][is_met].tolist())
        inside, outside = (
            [in_words(k) for i, k in enumerate(self.keys) if (i in codes) == wanted]
            for wanted in (True, False)
        )
        is_in = len(inside) <= len(outside)
        listed = inside if is_in else outside
        if len(listed) < 2:
            return (
                f"{self.name} {'=' if is_in else _UNEQUAL} {listed[0]}"
                if listed
                else ""
            )
        return f"{self.name} {'in' if is_in else 'not in'} {{{', '.join(listed)}}}"
