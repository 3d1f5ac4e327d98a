"""Refuse predictions that would turn a whole curve into NaN."""

from __future__ import annotations

import numpy as np

from .._grid.axis import STAY
from .._inputs.column import label_keys
from .._limits import MAX_PREDICTION
from .._predictors.base import Request, active


def check_predictions(
    request: Request, predictions: np.ndarray, scale: str
) -> np.ndarray:
    """Return predictions that are all finite, or say which move was not."""
    if predictions.min() > -MAX_PREDICTION and predictions.max() < MAX_PREDICTION:
        return predictions
    predictions = np.where(active(request, predictions.shape[-1]), predictions, 0.0)
    bad = np.argwhere(~(abs(predictions) < MAX_PREDICTION))
    if not len(bad):
        return predictions
    *stop, _, row = bad[0]
    value, where = predictions[tuple(bad[0])], _describe_row(request, stop, row)
    if scale == "log_odds":
        raise ValueError(
            f"The model gives a probability of exactly 0 or 1 for {where}, and that "
            "has no log-odds. Use response_method='predict_proba', or "
            "'decision_function' if the model has one."
        )
    raise ValueError(
        f"The model predicts {value} for {where}. ALE needs finite predictions below "
        f"{MAX_PREDICTION:g}: fix the model or the row, or keep the grid away from "
        "there with percentiles or custom_values."
    )


def _describe_row(request: Request, stop: list[int], row: int) -> str:
    parts = []
    for placement, own in zip(request, stop, strict=True):
        axis, point = placement.axis, placement.stops[own, row]
        if point == STAY:  # the row sits on the grid, unless its value is missing
            is_upper_edge = (
                placement.fraction is not None and placement.fraction[row] > 0
            )
            point = placement.point[row] + is_upper_edge
            if placement.bins[row] == axis.missing_bin:
                parts.append(f"{axis.name!r} missing")
                continue
        value = label_keys(axis.values[[point]])[0]
        parts.append(
            f"{axis.name!r} " + ("missing" if value is None else f"at {value}")
        )
    return "a row with " + " and ".join(parts) if parts else "a row of X"
