"""Check that a row's prediction depends on that row alone.

ALE predicts moved copies of rows, in batches of its own making. A lag, a statistic of
the batch or dropout would turn that into a wrong curve without any sign of trouble.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._data.sample import Sample
from .._data.sampling import subsample
from .._data.table import Table
from .._threads import single_threaded
from .response import Response, as_outputs

# Neighbours at the start show a lag, and rows from all over a statistic of the batch.
_N_FIRST, _N_SPREAD = 12, 8
_FUNCTION = "or pass a function that predicts each row from its own columns"


class Trial(NamedTuple):
    """A few rows, what the model made of them, and the names of its outputs if any."""

    rows: Table
    values: np.ndarray
    names: list[Any] | None


def independent_rows(response: Response, sample: Sample) -> tuple[Trial, Sample]:
    """Try the model, first with the rows' own labels, and then with 0, 1, 2, ..."""
    positions = np.union1d(
        np.arange(min(len(sample), _N_FIRST)), subsample(len(sample), _N_SPREAD).rows
    )
    try:
        return _checked(response, sample, positions), sample
    except Exception as error:
        first_error = error
    if table := sample.table.renumbered():
        numbered = replace(sample, table=table)
        if _works(_checked, response, numbered, positions):
            return _checked(response, numbered, positions), numbered
    # The model may refuse rows that the grid leaves out. If not, the scan will say so.
    fine = [i for i in positions if _works(_try, response, sample, np.array([i]))]
    if not fine or len(fine) == len(positions):
        raise first_error
    return _checked(response, sample, np.array(fine)), sample


def _works(function: Any, *arguments: Any) -> bool:
    try:
        function(*arguments)
    except Exception:
        return False
    return True


def _try(response: Response, sample: Sample, positions: np.ndarray) -> Trial:
    rows = sample.take(positions).table
    try:
        with single_threaded(len(sample)):
            answer = response.ask(rows.copy_native())
    except Exception as error:
        error.add_note(
            "Raised by the model while ALE was predicting rows of X as they are."
        )
        raise
    names = list(answer.columns) if hasattr(answer, "columns") else None
    return Trial(rows, as_outputs(answer, len(positions)), names)


def _checked(response: Response, sample: Sample, positions: np.ndarray) -> Trial:
    # A model that needs distinct index labels gets them in the scan too.
    positions = sample.distinctly_labelled(positions)
    trial = _try(response, sample, positions)

    def differs(at: np.ndarray) -> bool:
        return _differs(
            trial.values[:, at], _try(response, sample, positions[at]).values
        )

    everyone = np.arange(len(positions))
    shuffled = np.random.default_rng(0).permutation(everyone)
    if not differs(shuffled[: len(positions) // 2 + 1]):
        return trial
    if differs(everyone):
        raise ValueError(
            "The model gives the same rows other predictions each time, so its changes "
            "cannot be told from chance. Switch off dropout (`model.eval()`, or "
            "`training=False`) and any other sampling in `predict`."
        )
    if differs(shuffled):
        raise ValueError(
            "The model's prediction for a row depends on the order of the rows, as "
            "with a lag or rolling step, or code that expects the index 0, 1, 2, ... "
            "Add such features to X beforehand and explain the rest of the model, "
            f"{_FUNCTION}."
        )
    raise ValueError(
        "The model's prediction for a row depends on the other rows, as with batch "
        "statistics (a mean, rank or batch normalisation taken in `predict`) or a lag "
        "or rolling step. Learn such statistics in `fit` (for a net, call "
        f"`model.eval()`), add such features to X beforehand, {_FUNCTION}."
    )


def _differs(first: np.ndarray, second: np.ndarray) -> bool:
    """Sums may round otherwise in another batch, and tip one row over a threshold."""
    if first.shape != second.shape:
        return True
    finite = first[np.isfinite(first)]
    with np.errstate(over="ignore"):
        is_single = np.array_equal(finite, finite.astype(np.float32))
    rounding = (1e-5 if is_single else 1e-9) * abs(finite).max(initial=0)
    tolerance = max(rounding, 2e-3 * np.ptp(finite) if len(finite) else 0)
    is_off = ~np.isclose(first, second, 0, tolerance, equal_nan=True).all(axis=0)
    return bool(is_off.sum() > 1)
