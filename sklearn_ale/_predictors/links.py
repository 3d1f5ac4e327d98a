"""From a model's margin to its output. Outputs are on the last axis but one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from .._inputs.table import Table
from .base import NoStructure

Link = Callable[[np.ndarray], np.ndarray]


def identity(margin: np.ndarray) -> np.ndarray:
    return margin


def logistic(margin: np.ndarray) -> np.ndarray:
    """The positive class's probability, or with several margins each class's."""
    return (
        special.expit(margin)
        if margin.shape[-2] == 1
        else special.softmax(margin, axis=-2)
    )


def doubled_logistic(margin: np.ndarray) -> np.ndarray:
    return special.expit(2 * margin)


def vote_share(shares: np.ndarray) -> np.ndarray:
    """Undo the rounding that adding up differences leaves on a share of zero."""
    return np.where(shares < 1e-13, 0.0, shares)


def pick_link(source: str, output_link: Link | None, model: Any) -> Link:
    """The link for a response's source, given the one behind the model's output."""
    if source in ("margin", "decision_function"):
        return identity
    if output_link is None:
        raise NoStructure(
            f"this {type(model).__name__}'s loss or objective is not supported"
        )
    return output_link


def as_matrix(table: Table) -> Any:
    """The table as floats for a model that takes numbers. Sparse stays sparse."""
    native = table.native
    if hasattr(native, "tocsr"):
        return native.tocsr().astype(np.float64, copy=False)
    if isinstance(native, np.ndarray) and native.dtype.kind in "biuf":
        return native.astype(np.float64, copy=False)
    matrix = np.empty((table.n_rows, table.n_columns), order="F")
    for index in range(table.n_columns):
        column = table.column(index)
        try:
            values = column.values
            if column.labels is not None:  # booleans, or a category of numbers
                values = np.append(column.labels.astype(np.float64), np.nan)[values]
            matrix[:, index] = values.astype(
                np.float64, casting="same_kind", copy=False
            )
        except (TypeError, ValueError) as error:
            raise NoStructure(
                "the model's input has columns that are not numbers"
            ) from error
        if column.missing is not None:
            matrix[column.missing, index] = np.nan
    return matrix
