"""Compute the effects again, for another model or on a part of the rows."""

from collections.abc import Callable, Sequence

import numpy as np

from .._result.bunch import ALEResult, updated
from .._result.rules import regions_of
from .finishing import Effects, finish, group_effects
from .labels import Grouping
from .scanning import Scan, scan_again


def versions_of(
    effects: Effects, scan: Scan, folds: Sequence[int | None] = (None,)
) -> list[Effects]:
    """For each fold, the effects in `scan`, with the groups or regions of `effects`."""
    versions = [finish(scan, fold=fold) for fold in folds]
    for term, effect in effects.items():
        if effect.get("regions"):
            regional = scan_again(scan, [term], regions_as_groups(effect, scan))
            for fold, version in zip(folds, versions, strict=True):
                version[term] = updated(
                    version[term], groups=group_effects(regional, fold)[term]
                )
    return versions


def regions_as_groups(effect: ALEResult, scan: Scan) -> Grouping:
    codes = regions_of(effect, scan.plan.sample, scan.plan.study.catalog.find)
    return Grouping(codes.astype(np.uint8), list(effect.regions), "auto")


def with_versions(
    effects: Effects,
    versions: Sequence[Effects],
    add: Callable[[ALEResult, list[ALEResult]], ALEResult],
) -> Effects:
    """Apply `add` to each effect and each of its groups, with their other versions."""

    def added(effect: ALEResult, others: list[ALEResult]) -> ALEResult:
        groups = {
            label: added(part, [other.groups[label] for other in others])
            for label, part in effect.get("groups", {}).items()
        }
        return add(updated(effect, groups=groups) if groups else effect, others)

    return {t: added(effect, [v[t] for v in versions]) for t, effect in effects.items()}
