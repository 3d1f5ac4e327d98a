"""What a reducer gets: one batch, moved along the axes of one term."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._data.column import label_keys
from .._data.sample import Sample
from .._grid.axis import STAY, UNPLACED
from .._limits import MAX_PREDICTION
from .._predictors.base import Placements, active


@dataclass
class Moved:
    """`predictions` is (*n_stops, n_outputs, n_rows). Reducers share it: read only."""

    batch: Sample
    placements: Placements
    predictions: np.ndarray
    # The greatest absolute prediction, once `check` has run.
    largest: float = np.nan

    @cached_property
    def local(self) -> np.ndarray:
        """The rows' local effects, (n_slots, n_outputs, n_rows).

        A row has one *slot* for each step that it takes, or for each cell of a pair.
        """
        local = self.predictions
        for dimension, placement in enumerate(self.placements):
            local = np.diff(local, axis=dimension)
            if placement.stretch is not None:
                local *= placement.stretch
        return local.reshape(-1, *local.shape[-2:])

    def check(self, scale: str) -> None:
        """Refuse a prediction that would turn a whole curve into NaN."""
        self.largest = float(max(self.predictions.max(), -self.predictions.min()))
        if self.largest < MAX_PREDICTION:
            return
        is_active = active(self.placements, len(self.batch))
        self.predictions = np.where(is_active, self.predictions, 0.0)
        self.largest = float(abs(self.predictions).max())
        is_bad = ~(abs(self.predictions) < MAX_PREDICTION)
        for *stop, output, row in np.argwhere(is_bad):
            value = self.predictions[*stop, output, row]
            raise _not_finite(value, self._row_in_words(stop, row), scale)

    def _row_in_words(self, stop: list[int], row: int) -> str:
        parts = []
        for placement, own in zip(self.placements, stop, strict=True):
            axis, point = placement.axis, placement.stops[own, row]
            unplaced = placement.bins[row] - axis.missing_bin
            values = axis.values if placement.targets is None else placement.targets
            if point == STAY:  # the row sits on a grid point
                values = axis.values
                share = 0 if placement.fraction is None else placement.fraction[row]
                point = placement.point[row] + (share > 0)
            if placement.stops[own, row] == STAY and unplaced >= 0:
                values, point = np.array(UNPLACED), unplaced
            value = label_keys(values[[point]])[0]
            where = "missing" if value is None else f"at {value}"
            parts.append(f"{axis.name!r} {where}")
        return "a row with " + " and ".join(parts) if parts else "a row of X"


def _not_finite(value: float, where: str, scale: str) -> ValueError:
    if scale == "log":
        return ValueError(
            f"The model's prediction for {where} is not a positive, finite number, so "
            "it has no logarithm. Use response_method='auto'."
        )
    if scale == "log_odds" and np.isnan(value):
        return ValueError(
            f"The model's output for {where} is not a probability, so it has no "
            "log-odds. Use response_method='auto'."
        )
    if scale == "log_odds":
        return ValueError(
            f"The model gives a probability of exactly 0 or 1 for {where}, and that "
            "has no log-odds. Use response_method='predict_proba', or "
            "'decision_function' if the model has one."
        )
    return ValueError(
        f"The model predicts {value} for {where}. ALE needs finite predictions below "
        f"{MAX_PREDICTION:g}: fix the model or the row, or keep the grid away from "
        "there with percentiles or custom_values."
    )
