"""Read an effect off its grid, at any values of its features."""

from collections.abc import Sequence

import numpy as np

from .._data.column import label_keys, read_column
from .._features.feature import Feature
from .._grid.axis import Placement, axis_from_values
from .._grid.placing import interpolate
from .bunch import ALEResult, unplaced, unplaced_kinds


def locate(effect: ALEResult, values: np.ndarray, dimension: int = 0) -> Placement:
    """Where values of one of its features lie on its grid."""
    feature = Feature(effect.feature_names[dimension], ())
    grid = effect.grid_values[dimension]
    axis = axis_from_values(feature, grid, effect.is_categorical[dimension])
    return axis.locate(read_column(values))


def within_grid(effect: ALEResult, *values: np.ndarray) -> list[Placement]:
    """The same for each of its features, refusing values beyond the grid."""
    placed = [locate(effect, given, i) for i, given in enumerate(values)]
    for at, given in zip(placed, values, strict=True):
        if (is_off := at.bins >= at.axis.n_bins).any():
            raise ValueError(
                f"{label_keys(given[is_off])[:3]} are not within the grid of "
                f"{at.axis.name!r}. Pick values that X has."
            )
    return placed


def at_values(effect: ALEResult, *values: np.ndarray) -> np.ndarray:
    """The effect at every combination of these values of its features."""
    return interpolate(effect.average, within_grid(effect, *values), cross=True)


def at_rows(effect: ALEResult, placements: Sequence[Placement]) -> np.ndarray:
    """The effect at rows, (n_outputs, n_rows). Beyond the grid it stays level."""
    values = interpolate(effect.average, placements)
    for at in placements:
        axis = at.axis
        if len(rows := np.flatnonzero(at.bins >= axis.n_bins)):
            bins = at.bins[rows]
            unknown = axis.outside_bin if axis.is_categorical else axis.missing_bin
            values[:, rows[bins == unknown]] = mean_over_rows(effect)[:, None]
            for kind in unplaced_kinds(effect):
                values[:, rows[bins == axis.missing_bin + kind]] = unplaced(effect)[
                    :, [kind]
                ]
    return values


def mean_over_rows(effect: ALEResult, values: np.ndarray | None = None) -> np.ndarray:
    """The mean over the rows of the effect, or of other `values` on its grid."""
    flat = (effect.average if values is None else values).reshape(
        len(effect.average), -1
    )
    weights = effect.grid_weights.ravel() * np.isfinite(flat).all(axis=0)
    return np.where(weights > 0, flat, 0) @ weights / (weights.sum() or 1)
