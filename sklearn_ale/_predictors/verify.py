"""Compare a fast path with the real model on a sample of moved rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._grid.builder import Effect
from .._inputs.sample import Sample
from .._inputs.wrappers import inherits
from .base import NoStructure, Predictor, active, count_stops, describe, place_rows

_PREDICTIONS = 1_000
_ROWS = (4, 64)
_CALL_BYTES = 32_000_000


def verify(
    fast: Predictor,
    brute: Predictor,
    sample: Sample,
    effects: Sequence[Effect],
    model: Any,
) -> None:
    """Raise `NoStructure` on a mismatch. The model's own errors pass through."""
    n_stops = count_stops(effects)
    batch = sample.take(
        sample.evenly_spaced(int(np.clip(_PREDICTIONS // n_stops, *_ROWS)))
    ).table
    requests = list(place_rows(batch, effects))
    max_rows = max(batch.n_rows, _CALL_BYTES // brute.row_bytes)
    expected = list(brute.predict(batch, requests, max_rows))
    tolerance = 2e-5 if _is_single_precision(model) else 1e-9
    try:
        found = list(fast.predict(batch, requests, max_rows))
    except NoStructure:
        raise
    except Exception as error:
        raise NoStructure(f"the {fast.name} path raised {error!r}") from error
    for (request, wanted), (_, got) in zip(expected, found, strict=True):
        rows = active(request, batch.n_rows)
        wanted, got = wanted[..., rows], got[..., rows]
        scale = abs(wanted[np.isfinite(wanted)]).max(initial=0)
        if got.shape != wanted.shape or not np.allclose(
            got, wanted, 0, tolerance * scale, True
        ):
            moved = f" with {describe(request)} moved" if request else ""
            raise NoStructure(f"the {fast.name} path disagrees with the model{moved}")


def _is_single_precision(model: Any) -> bool:
    fitted = [
        *getattr(model, "coefs_", []),
        *(getattr(model, "__dict__", {}).get(name) for name in ("coef_", "X_fit_")),
    ]
    return inherits(model, "XGBModel") or any(
        getattr(a, "dtype", None) == np.float32 for a in fitted
    )
