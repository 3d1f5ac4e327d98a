"""Which effects a call asks for, from its arguments `features` and `pairs`."""

from collections.abc import Sequence
from itertools import combinations
from math import comb
from numbers import Integral
from typing import NamedTuple

from .._features.catalog import Entry
from .._features.feature import Feature
from .kinds import why_not_levels
from .sizes import check_n_pairs
from .study import Study


class Selection(NamedTuple):
    entries: Sequence[Entry]
    # What `features=None` has left out, and why.
    skipped: dict[str, str]
    # Pairs of which only the `n_kept` strongest are wanted.
    candidates: Sequence[Entry] = ()
    n_kept: int = 0


def select(study: Study, features: object) -> Selection:
    """One entry per feature or pair. None means each feature worth explaining."""
    if features is not None:
        return Selection(study.catalog.entries(features, "features"), {})
    chosen, skipped = list[Feature](), {}
    times = set(study.sample.table.time_columns())
    for feature in study.catalog.features:
        if reason := _why_skipped(study, feature):
            skipped[feature.name] = reason
        else:
            chosen.append(feature)
            chosen += _cycles(study, feature) if feature.columns[0] in times else []
    return Selection([(feature,) for feature in chosen], skipped)


def with_pairs(study: Study, selection: Selection, pairs: object) -> Selection:
    """Add pairs, and drop repeats, which would count twice in a sum of effects."""
    asked = _distinct(selection.entries)
    added = _distinct([*asked, *_pairs(study, pairs, asked)])[len(asked) :]
    if isinstance(pairs, Integral):
        return Selection(asked, selection.skipped, added, int(pairs))
    return Selection(asked + added, selection.skipped)


def _why_skipped(study: Study, feature: Feature) -> str | None:
    if not study.is_used(feature):
        return "the model does not use it"
    if study.is_free_text(feature):
        return "free text"
    levels = None if feature in study.custom_values else study.levels_of(feature)
    return why_not_levels(levels) if levels else None


def _cycles(study: Study, feature: Feature) -> list[Feature]:
    if feature.read(study.sample).values.dtype.kind != "M" or study.is_encoded(feature):
        return []
    free = study.catalog.cycles(feature.columns[0])
    return [cycle for cycle in study.cycles(feature) if cycle in free]


def _pairs(study: Study, pairs: object, entries: list[Entry]) -> list[Entry]:
    """The listed pairs; for "all" or a number, every pair of the curves."""
    count = (
        int(pairs)
        if isinstance(pairs, Integral) and not isinstance(pairs, bool)
        else -1
    )
    if pairs is None or count == 0:
        return []
    if count > 0 or (isinstance(pairs, str) and pairs == "all"):
        curves = [entry[0] for entry in entries if len(entry) == 1]
        check_n_pairs(comb(len(curves), 2))
        return list(combinations(curves, 2))
    if not isinstance(pairs, str | Integral):
        listed = study.catalog.entries(pairs, "pairs")
        if all(len(entry) == 2 for entry in listed):
            return listed
    raise ValueError(
        "pairs must be a list of pairs such as [('a', 'b')], 'all', or the "
        f"number of strongest pairs to keep. Got {pairs!r}."
    )


def _distinct(entries: Sequence[Entry]) -> list[Entry]:
    """A pair repeats its own reverse."""
    first: dict[frozenset[Feature], Entry] = {}
    for entry in entries:
        first.setdefault(frozenset(entry), entry)
    return list(first.values())
