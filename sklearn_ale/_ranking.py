"""One number per effect, whatever the number of outputs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from sklearn.utils import Bunch


def overall(by_output: np.ndarray) -> float:
    """The root mean square over classes or outputs."""
    return float(np.sqrt(np.mean(np.square(by_output))))


def strongest_first(results: Sequence[Bunch]) -> list[int]:
    return sorted(range(len(results)), key=lambda i: -overall(results[i].importance))
