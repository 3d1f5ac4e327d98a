"""Between instants and what the local clock shows."""

from datetime import tzinfo

import numpy as np
import pandas as pd


def to_local(times: np.ndarray, timezone: tzinfo | str | None) -> np.ndarray:
    """What the local clock shows at these instants."""
    if timezone is None:
        return times
    zoned = pd.DatetimeIndex(times, tz="UTC").tz_convert(timezone)
    return zoned.tz_localize(None).values


def from_local(
    local: np.ndarray, timezone: tzinfo | str | None, skipped: str = "NaT"
) -> np.ndarray:
    """The reverse. `skipped` is what pandas makes of a time that never shows."""
    if timezone is None:
        return local
    is_first = np.ones(local.size, dtype=bool)  # of an hour that comes twice
    naive = pd.DatetimeIndex(local.ravel())
    # No zone reaches beyond the date that is often written for "never".
    zoned = naive.where(naive.year < 10_000).tz_localize(timezone, is_first, skipped)
    return zoned.tz_convert(None).to_numpy().reshape(local.shape).copy()
