"""Between an effect's scale and that of the outcomes, such as a count or a share."""

from typing import Any

import numpy as np
from scipy.special import expit, logit

_LINKS: dict[str, Any] = {"log": (np.log, np.exp), "log_odds": (logit, expit)}
_SAME = np.asarray, np.asarray


def from_outcome(scale: str, values: Any) -> Any:
    return _LINKS.get(scale, _SAME)[0](values)


def to_outcome(scale: str, values: Any) -> Any:
    return _LINKS.get(scale, _SAME)[1](values)
