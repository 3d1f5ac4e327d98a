"""Build the axes of categorical columns."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .._data.column import Column, label_keys


@dataclass
class Levels:
    """The levels of one column. `examples` has a row of the sample for each."""

    codes: np.ndarray
    labels: np.ndarray
    examples: np.ndarray
    is_ordered: bool

    @classmethod
    def of(cls, column: Column) -> Levels:
        codes, labels = column.levels()
        examples = np.empty(len(labels), dtype=np.intp)
        examples[codes] = np.arange(len(codes))
        if column.objects is not None and column.missing is not None:
            examples[-1] = _commonest_marker(column.objects, column.missing)
        small = codes.astype(np.min_scalar_type(len(labels)))
        return cls(small, labels, examples, column.ordered)

    def by_label(self) -> np.ndarray:
        """The levels sorted by label, whatever order a category dtype lists them in."""
        keys = label_keys(self.labels)
        rank = [(key is None, isinstance(key, str), key) for key in keys]
        try:
            return np.array(sorted(range(len(keys)), key=rank.__getitem__))
        except TypeError:
            return np.arange(len(keys))

    def custom_order(self, given: object, name: str) -> np.ndarray:
        """The user's order. Levels that it omits are left out, except for missing."""
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise ValueError(
                f"custom_values for {name!r} must be a list of its levels."
            )
        positions = {key: i for i, key in enumerate(label_keys(self.labels))}
        wanted = label_keys(list(given))
        if len(set(wanted)) < len(wanted):
            raise ValueError(
                f"custom_values for {name!r} repeats a level. List each once."
            )
        absent = [key for key in wanted if key not in positions]
        unlisted = [key for key in positions if key is not None and key not in wanted]
        if len(absent) == len(wanted) or (absent and unlisted):
            raise ValueError(
                f"custom_values for {name!r} lists {absent[:5]}, which X does not "
                f"have, and omits {unlisted[:5]}. Check the spelling and the type."
            )
        keys = dict.fromkeys([*wanted, None])
        return np.array([positions[key] for key in keys if key in positions])


def _commonest_marker(objects: np.ndarray, missing: np.ndarray) -> int:
    """A row with the commonest of None, NaN and the like, whatever the row order."""
    rows = np.flatnonzero(missing)
    markers = [repr(value) for value in objects[rows]]
    counts = Counter(markers)
    return rows[markers.index(max(sorted(counts), key=counts.__getitem__))]
