"""Compare a fast path with the real model before it is trusted."""

from collections.abc import Sequence

import numpy as np

from .._data.sample import Sample
from .._data.sampling import subsample
from .._grid.axis import Term
from .._grid.placing import place_rows
from .._models.adapter import adapter_for
from .._models.walk import walk
from .base import Predictor, active, count_stops, moved_names
from .opaque import OpaquePredictor

# About how many predictions to spend on moves, and on how few or many rows.
_PREDICTIONS, _ROWS, _BYTES = 1_000, (4, 64), 32_000_000
# How far to search the columns that are not moved for their telling rows.
_SEARCHED_ROWS, _SEARCHED_COLUMNS = 2_000, 50


def verify(
    fast: Predictor, brute: OpaquePredictor, sample: Sample, terms: Sequence[Term]
) -> None:
    """Raise unless `fast` agrees on some moved rows, and on the oddest as they are."""
    n_rows = int(np.clip(_PREDICTIONS // count_stops(terms), *_ROWS))
    odd = _telling_rows(sample, terms)[:_PREDICTIONS]
    plain = sample.table_rows(subsample(len(sample), n_rows).rows)
    moved = np.union1d(odd[: n_rows // 2], plain[:: 1 + (len(odd) >= n_rows // 2)])
    whole = Sample(sample.table)
    _compare(fast, brute, whole.take(moved), terms)
    batch = whole.take(np.setdiff1d(odd, moved))
    # Rows that are left out of every effect may be ones that the model refuses.
    is_used = (
        [active(own, len(batch)) for own in place_rows(batch, terms[:64])]
        if len(batch)
        else []
    )
    if np.any(is_used):
        _compare(fast, brute, batch.take(np.flatnonzero(np.any(is_used, 0))), [()])


def _telling_rows(sample: Sample, terms: Sequence[Term]) -> np.ndarray:
    """Rows of the table with missing values, rare levels or extremes."""
    axes = dict.fromkeys(axis for term in terms for axis in term)
    rows = [row for axis in axes for row in axis.telling_rows]
    moved = {column for axis in axes for column in axis.columns}
    columns = range(sample.table.n_columns)
    if others := [i for i in columns if i not in moved][:_SEARCHED_COLUMNS]:
        positions = subsample(len(sample), _SEARCHED_ROWS).rows
        some = sample.take(positions)
        found = [row for i in others for row in some.column(i).telling_rows()]
        rows += sample.table_rows(positions[found]).tolist()
    return np.array([*dict.fromkeys(rows)], dtype=np.intp)


def _compare(
    fast: Predictor, brute: OpaquePredictor, batch: Sample, terms: Sequence[Term]
) -> None:
    placed = list(place_rows(batch, terms))
    max_rows = max(len(batch), _BYTES // brute.row_bytes)
    models = (part.model for part in walk(brute.response.model))
    is_single = any(adapter_for(own).is_single_precision(own) for own in models)
    tolerance = 2e-5 if is_single else 1e-9
    answers = (own.predict(batch, placed, max_rows) for own in (brute, fast))
    for (placements, wanted), (_, got) in zip(*answers, strict=True):
        rows = active(placements, len(batch))
        wanted, got = wanted[..., rows], got[..., rows]
        atol = tolerance * abs(wanted[np.isfinite(wanted)]).max(initial=0)
        if got.shape != wanted.shape or not np.allclose(got, wanted, 0, atol, True):
            names = moved_names(placements)
            where = f"with {names} moved" if names else "on unusual rows of X"
            raise ValueError(f"{fast.name!r} disagrees with the model {where}")
