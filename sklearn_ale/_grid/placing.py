"""Place a batch on many axes, and read values off a grid where rows lie."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from .._data.sample import Sample
from .axis import STAY, Axis, Placement


@dataclass(frozen=True, eq=False)
class Pinned:
    """An axis on which the rows of a sample have given stops, (n_stops, n_rows)."""

    axis: Axis
    points: np.ndarray
    # As in `Placement`.
    targets: np.ndarray | None = None

    @property
    def n_stops(self) -> int:
        return len(self.points)

    def place(self, ids: np.ndarray | None) -> Placement:
        """A row that stays at every stop takes no part."""
        points = self.points[:, ids]
        bins = np.where(points.max(axis=0) == STAY, self.axis.outside_bin, 0)
        placement = Placement(self.axis, bins, points[0], targets=self.targets)
        placement.stops = points
        return placement


# What a scan moves at a time: a term, in which an axis may be pinned.
Moving = tuple[Axis | Pinned, ...]


class Position(Protocol):
    """Values that lie `fraction` of the way from a grid `point` to the next one."""

    point: np.ndarray
    fraction: np.ndarray | None


def place_rows(
    batch: Sample, terms: Sequence[Moving], to_move: bool = True
) -> Iterator[tuple[Placement, ...]]:
    """The batch on each term's axes. An axis is placed once, and let go after use."""
    uses = Counter(axis for term in terms for axis in term)
    n_read = sum(not isinstance(axis, Pinned) for axis in uses)
    batch = replace(batch, table=batch.table.for_reading(n_read))
    placed: dict[Axis | Pinned, Placement] = {}
    for term in terms:
        for axis in term:
            if isinstance(axis, Pinned):
                placed[axis] = axis.place(batch.ids)
            elif axis not in placed:
                place = axis.place if to_move else axis.locate
                placed[axis] = place(axis.feature.read(batch))
        uses.subtract(term)
        yield tuple(placed[axis] if uses[axis] else placed.pop(axis) for axis in term)


def interpolate(
    values: np.ndarray, at: Sequence[Position], cross: bool = False
) -> np.ndarray:
    """Read `values`, shaped (n_outputs, *grid), between the grid's points.

    `at` has positions for each axis. Those of two axes go together row by row, or with
    `cross` in every combination.
    """
    if (is_blank := np.isnan(values)).any():  # spread NaN no farther than it weighs
        known = interpolate(np.where(is_blank, 0, values), at, cross)
        return np.where(interpolate(1.0 * is_blank, at, cross) > 0, np.nan, known)
    corner, slopes, stride = None, [], 1
    for dimension, own in reversed(list(enumerate(at, 1))):
        shape = (-1, 1) if cross and dimension < len(at) else (-1,)
        point = own.point.reshape(shape)
        corner = point if corner is None else corner + point * stride
        if own.fraction is not None and values.shape[dimension] > 1:
            slopes.append((stride, own.fraction.reshape(shape)))
        stride *= values.shape[dimension]
    assert corner is not None
    return _blend(values.reshape(len(values), -1), corner, slopes)


def _blend(
    flat: np.ndarray, corner: np.ndarray, slopes: list[tuple[int, np.ndarray]]
) -> np.ndarray:
    """Interpolate along each (stride, fraction) in turn, from the lower corner."""
    if not slopes:
        return flat.take(corner, axis=1)
    (stride, fraction), *rest = slopes
    low, rise = _blend(flat, corner, rest), _blend(flat[:, stride:], corner, rest)
    rise -= low
    rise *= fraction
    return np.add(low, rise, out=low)
