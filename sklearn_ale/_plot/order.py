"""Which levels a panel shows, and in which order a reader expects them."""

import re

import numpy as np

from .._data.column import label_keys
from .._features.cycles import WEEKDAYS
from .panels import Grid

_MONTHS = "January February March April May June July August September October "
_MONTHS += "November December"
_CALENDARS = (WEEKDAYS, _MONTHS.split())
# Numbers in a column with such a name count days, months or the like.
_COUNTS_TIME = re.compile(
    r"week|day|dow|month|mnth|hour|(^|_)hr|season|quarter|year", re.I
)


def level_order(grid: Grid, effects: np.ndarray | None, most: int) -> np.ndarray:
    """The commonest levels. With `effects`, by the calendar or else by those."""
    shown = np.sort(np.argsort(-grid.weights, kind="stable")[:most])
    if effects is None:
        return shown
    keys = label_keys(grid.values[shown])
    ranks = _calendar_ranks(grid.name, [key for key in keys if key is not None])
    if ranks is None:
        return shown[np.argsort(-np.nan_to_num(effects[shown]), kind="stable")]
    return shown[np.argsort([ranks.get(key, np.inf) for key in keys])]


def _calendar_ranks(name: str, keys: list) -> dict | None:
    if _COUNTS_TIME.search(name) and all(isinstance(key, int | float) for key in keys):
        return {key: key for key in keys}
    for calendar in _CALENDARS:
        ranks = {
            key: rank
            for key in keys
            for rank, full in enumerate(calendar)
            if len(text := str(key).lower().rstrip(".")) > 2
            and full.lower().startswith(text)
        }
        if len(ranks) == len(keys):
            return ranks
    return None
