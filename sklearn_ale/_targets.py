"""Which class or output the argument `target` names."""

from collections.abc import Hashable, Sequence

import numpy as np


def find_target(
    target: object, outputs: Sequence[Hashable], classes: Sequence[Hashable] | None
) -> Hashable:
    """Its label as the model has it. Either class of a binary classifier will do."""
    is_binary = classes is not None and len(classes) == 2 and outputs[0] in classes
    known = list(classes if classes is not None and is_binary else outputs)
    if np.ndim(target) == 0 and target in known:  # type: ignore[arg-type]
        return known[known.index(target)]
    kind = "an output's name or number" if classes is None else "a class"
    raise ValueError(f"target must be {kind}, one of {known}. Got {target!r}.")
