"""Between an effect's scale and that of the outcomes, such as a count or a share."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit


def from_outcome(scale: str, values: ArrayLike) -> np.ndarray:
    return {"log": np.log, "log_odds": logit}.get(scale, np.asarray)(values)


def to_outcome(scale: str, values: ArrayLike) -> np.ndarray:
    return {"log": np.exp, "log_odds": expit}.get(scale, np.asarray)(values)
