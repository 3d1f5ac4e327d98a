"""From a model's margin to its output. Outputs are on the last axis but one."""

from collections.abc import Callable

import numpy as np
from scipy import special

from . import Unsupported

Link = Callable[[np.ndarray], np.ndarray]


def identity(margin: np.ndarray) -> np.ndarray:
    return margin


def logistic(margin: np.ndarray) -> np.ndarray:
    """The positive class's probability, or with several margins each class's."""
    is_binary = margin.shape[-2] == 1
    return special.expit(margin) if is_binary else special.softmax(margin, axis=-2)


def shares(chances: np.ndarray) -> np.ndarray:
    """Each class's chance against the rest, scaled so that several sum to one."""
    n_outputs, total = chances.shape[-2], chances.sum(axis=-2, keepdims=True)
    if n_outputs == 1:
        return chances
    return np.divide(
        chances, total, np.full_like(chances, 1 / n_outputs), where=total > 0
    )


def logistic_shares(margin: np.ndarray) -> np.ndarray:
    return shares(special.expit(margin))


def clipped_shares(margin: np.ndarray) -> np.ndarray:
    return shares((margin.clip(-1, 1) + 1) / 2)


def doubled_logistic(margin: np.ndarray) -> np.ndarray:
    return special.expit(2 * margin)


def vote_share(shares: np.ndarray) -> np.ndarray:
    """Undo the rounding that adding up differences leaves on a share of zero."""
    return np.where(shares < 1e-13, 0.0, shares)


def pick_link(source: str, output_link: Link | None, model: object) -> Link:
    """The link for a response's source, given the one behind the model's output."""
    if source in ("margin", "decision_function"):
        return identity
    if output_link is None:
        raise Unsupported(
            f"this {type(model).__name__}'s loss or objective is not supported"
        )
    return output_link
