"""Total importance: how much the rows' own curves differ from the one reported."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._data.column import Column, as_numbers, commonest
from .._data.keys import stand_ins
from .._data.sample import Sample
from .._estimate.paths import heterogeneity
from .._estimate.rows import RowEffects
from .._grid.axis import Axis, Term
from .._result.effect import Effect
from .._scan.points import in_row_order, keep_local
from .._scan.scanner import Scanner
from .._warn import warn
from .borrowing import REFUSALS

_ROWS, _LEVELS = 2_048, 12


def add_heterogeneity(
    scanner: Scanner,
    effects: Mapping[Term, Effect],
    coarse: Mapping[Term, Axis],
    features: Sequence[int],
) -> None:
    """Where all rows of a step agree, as under an additive model, it stays zero."""
    wanted = {
        term: own
        for term, own in effects.items()
        if term in coarse and rows_differ(own)
    }
    if not wanted:
        return
    rows = stand_ins(scanner.sample, scanner.row_keys, _ROWS)
    blocks = [_scores(rows.column(index)) for index in features]
    scores = np.vstack([np.empty((0, len(rows))), *blocks])
    scores -= scores.mean(axis=1, keepdims=True)
    scores = (scores / (scores.std(axis=1, keepdims=True) + 1e-9)).astype(np.float32)
    scores = np.array([scores, abs(scores)])
    owner = np.repeat(features, list(map(len, blocks)))
    found = row_effects(scanner, rows, [coarse[term] for term in wanted])
    for (term, effect), own in zip(wanted.items(), found, strict=True):
        others = scores, owner != term[0].index
        effect.heterogeneity = heterogeneity(own, *others)
        groups = rows.groups if effect.regions is None else effect.region_of(rows)
        for group, part in enumerate(effect.groups.values()):
            part.heterogeneity = heterogeneity(
                own.within(np.asarray(groups) == group), *others
            )


def row_effects(
    scanner: Scanner, rows: Sample, axes: Sequence[Axis]
) -> list[RowEffects]:
    """The local effects of a few weighted rows on coarse axes."""
    found = []
    for axis, pieces in zip(axes, _local_effects(scanner, rows, axes), strict=True):
        local = in_row_order(pieces).reshape(axis.n_stops - 1, -1, len(rows))
        assert rows.weights is not None
        found.append(
            RowEffects.of(axis.locate(rows.column(axis.index)), local, rows.weights)
        )
    return found


def _local_effects(scanner: Scanner, rows: Sample, axes: Sequence[Axis]) -> list[Any]:
    """A model may refuse rows that are moved this far, and they then show nothing."""
    try:
        return scanner.scan([((axis,), keep_local) for axis in axes], rows)
    except REFUSALS as error:
        if len(axes) == 1:
            warn(
                f"The model raised {error!r} on rows moved by up to a sixteenth of the "
                f"data, so {axes[0].name!r} gets no heterogeneity and no regions."
            )
            n_values = (axes[0].n_stops - 1) * len(scanner.responses[0].outputs)
            return [[(np.arange(len(rows)), np.zeros((n_values, len(rows))))]]
    return [_local_effects(scanner, rows, [axis])[0] for axis in axes]


def rows_differ(effect: Effect) -> bool:
    has_spread = np.nan_to_num(effect.local_std).max(initial=0) > effect.rounding / 10
    return bool(has_spread) or effect.unplaced is not None


def _scores(column: Column) -> np.ndarray:
    """Numbers by which to tell rows apart: ranks, or indicators of common levels."""
    if column.is_numeric or column.ordered:
        values = as_numbers(column.values).astype(np.float64)
        values[column.is_missing] = -np.inf
        _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        return (np.cumsum(counts) - counts / 2)[None, codes]
    codes = column.levels()[0]
    return 1.0 * (codes == commonest(codes, _LEVELS)[:, None])
