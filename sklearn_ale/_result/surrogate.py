"""Effects as an additive model, which has a value for any row."""

from collections.abc import Callable, Hashable, Iterable, Iterator

import numpy as np

from .._data.column import label_keys
from .._data.sample import Sample
from .._features.feature import Feature
from .._grid.axis import Axis, axis_from_values
from .._grid.placing import place_rows
from .bunch import ALEResult, unplaced, unplaced_keys, updated
from .lookup import at_rows, mean_over_rows
from .rules import regions_of


class Surrogate:
    """`find` gives the feature behind a name, as it is in the rows to be read."""

    def __init__(
        self, effects: Iterable[ALEResult], find: Callable[[str], Feature]
    ) -> None:
        self.effects, self.find = list(effects), find
        # Equal grids share one axis, so that rows are placed on it once.
        known: dict[Hashable, Axis] = {}

        def axis(name: str, values: np.ndarray, is_categorical: bool) -> Axis:
            grid = (
                tuple(label_keys(values))
                if values.dtype == object
                else values.tobytes()
            )
            if (name, grid) not in known:
                known[name, grid] = axis_from_values(find(name), values, is_categorical)
            return known[name, grid]

        self.terms = [
            tuple(
                map(axis, e.feature_names, e.grid_values, e.is_categorical, strict=True)
            )
            for e in self.effects
        ]

    def contributions(self, rows: Sample) -> Iterator[np.ndarray]:
        """Each effect at each row, shaped (n_outputs, n_rows)."""
        placed = place_rows(rows, self.terms, to_move=False)
        for effect, at in zip(self.effects, placed, strict=True):
            values = at_rows(effect, at)
            if effect.get("regions"):
                numbers = regions_of(effect, rows, self.find)
                for region, part in enumerate(effect.groups.values()):
                    np.copyto(
                        values,
                        at_rows(_completed(part, effect), at),
                        where=numbers == region,
                    )
            yield values


def _completed(part: ALEResult, whole: ALEResult) -> ALEResult:
    """A region's curve with its offset. Beyond its rows it runs beside that of all."""
    gaps = part.average - whole.average
    known, points = np.flatnonzero(np.isfinite(gaps[0])), np.arange(gaps.shape[1])
    typical = mean_over_rows(part, gaps)[:, None]
    if len(known) and not whole.is_categorical[0]:
        gaps = np.array([np.interp(points, known, gap[known]) for gap in gaps])
    offset = part.offset[:, None] if "offset" in part else 0
    average = whole.average + np.where(np.isnan(gaps), typical, gaps)
    beside = unplaced(part)
    beside = np.where(np.isnan(beside), unplaced(whole) + typical, beside)
    return updated(part, average=average + offset, **unplaced_keys(beside + offset))
