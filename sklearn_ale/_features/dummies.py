"""Dummy columns that were made beforehand, read as the one feature that they encode."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import takewhile

import numpy as np

from .._data.column import Column
from .._data.sample import Sample
from .feature import Feature

# The level of the rows in which no column is set, such as a dropped first level.
OTHER = "(other)"
# What pandas, polars, scikit-learn's encoders and patsy put before a level.
_SEPARATOR = re.compile(r"\[T\.|_+|[=:.\[]")
# Columns are exclusive by design if chance would have them overlap in so many rows.
_OVERLAPS_BY_CHANCE = 10

# So many rows rule out most columns that hold other values than 0 and 1.
_HEAD_ROWS = 64


@dataclass(frozen=True)
class DummySet(Feature):
    """Exclusive 0/1 columns, with the level that each stands for."""

    levels: tuple[str, ...]

    def read(self, rows: Sample) -> Column:
        codes, missing = None, None
        for level, column in enumerate(map(rows.column, self.columns)):
            ones = _ones(column)
            if codes is None:
                codes = np.full(len(column.values), len(self.levels))
            if ones is None or (codes[ones] < level).any():
                raise ValueError(
                    f"The columns of {self.name!r} must hold 0 and 1, with at most one "
                    f"1 in a row, but that of {self.levels[level]!r} does not. Correct "
                    "X or one_hot."
                )
            codes[ones] = level
            missing = column.missing if missing is None else missing
        assert codes is not None
        return Column(codes, missing, np.array([*self.levels, OTHER], dtype=object))


def named_set(name: str, columns: Sequence[int], names: Sequence[str]) -> DummySet:
    """A set whose levels are what its columns' names do not have in common."""
    columns = sorted(columns)
    own = [names[column] for column in columns]
    start = _common_prefix(own)[1]
    ending = "]" * all(text.endswith("]") for text in own)
    levels = tuple(text[start:].removesuffix(ending) for text in own)
    return DummySet(name, tuple(columns), levels)


def find_sets(
    names: Sequence[str], reserved: Sequence[str], rows: Sample
) -> list[DummySet]:
    """Exclusive 0/1 columns with a common prefix."""
    head = rows.take(slice(_HEAD_ROWS))

    @cache
    def ones(index: int) -> np.ndarray | None:
        return None if _ones(head.column(index)) is None else _ones(rows.column(index))

    groups = defaultdict(list)
    for index, name in enumerate(names):
        for prefix, _ in _prefixes(name):
            groups[prefix].append(index)
    shared = [groups[own] for own in sorted(groups, key=len) if len(groups[own]) > 1]
    found: list[list[int]] = []
    taken: set[int] = set()
    # Short prefixes come first, as a level may hold a separator too. The second round
    # takes what is left, such as `colour_*` beside `colour_group_*` or `colour_blind`.
    for is_second_round in (False, True):
        for group in shared:
            free = [i for i in group if i not in taken]
            binary = [i for i in free if ones(i) is not None]
            for run, overlaps in _exclusive_runs(binary, ones):
                is_sure = is_second_round and overlaps >= _OVERLAPS_BY_CHANCE
                if len(run) > 1 and (run == free or is_sure):
                    found.append(run)
                    taken.update(run)
    sets, used = [], set(reserved)
    for run in sorted(found):
        name = _common_prefix([names[index] for index in run])[0]
        while name in used:
            name += "_*"
        used.add(name)
        sets.append(named_set(name, run, names))
    return sets


def _exclusive_runs(
    columns: list[int], ones: Callable[[int], np.ndarray | None]
) -> Iterator[tuple[list[int], float]]:
    """Neighbours that never overlap, and how often they would if independent."""
    run: list[int] = []
    seen, overlaps = np.zeros(1, dtype=bool), 0.0
    for column in columns:
        own = ones(column)
        assert own is not None
        if (seen & own).any():
            yield run, overlaps
            run, seen, overlaps = [], np.zeros(1, dtype=bool), 0.0
        run.append(column)
        seen, overlaps = seen | own, overlaps + seen.sum() * own.mean()
    yield run, overlaps


def _ones(column: Column) -> np.ndarray | None:
    """Which rows hold a one, or None if the column holds anything but 0 and 1."""
    is_there = ~column.is_missing
    values = column.values
    if column.labels is not None:  # booleans, or a category of them
        if not set(column.labels[:3].tolist()) <= {0, 1}:
            return None
        values = np.append(column.labels.astype(bool), False)[values]
    if values.dtype.kind in "mM" or ((values != 0) & (values != 1) & is_there).any():
        return None
    return (values == 1) & is_there


def _prefixes(name: str) -> list[tuple[str, int]]:
    """Each text before a separator, with the position after that separator."""
    return [
        (name[: m.start()], m.end()) for m in _SEPARATOR.finditer(name) if m.start()
    ]


def _common_prefix(names: Sequence[str]) -> tuple[str, int]:
    by_depth = zip(*map(_prefixes, names), strict=False)
    shared = [own[0] for own in takewhile(lambda own: len(set(own)) == 1, by_depth)]
    # A point between digits is part of a level, as in `rate_0.1` and `rate_0.5`.
    whole = [own for own in shared if not re.search(r"\d\.$", names[0][: own[1]])]
    return (whole or shared or [("", 0)])[-1]
