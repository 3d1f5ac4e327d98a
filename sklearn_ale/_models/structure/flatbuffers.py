"""Read the FlatBuffers that CatBoost writes, with its arrays straight into NumPy.

Writing and parsing the same trees as text takes longer than explaining them.
"""

from typing import NamedTuple

import numpy as np


class Record(NamedTuple):
    """One table of a buffer. Its fields go by their position in the schema."""

    data: bytes
    at: int

    @classmethod
    def root(cls, data: bytes) -> Record:
        return cls(data, 0)._behind(0)

    def byte(self, field: int) -> int:
        at = self._find(field)
        return 0 if at is None else self.data[at]

    def record(self, field: int) -> Record:
        at = self._find(field)
        assert at is not None
        return self._behind(at)

    def array(self, field: int, dtype: str) -> np.ndarray:
        start, size = self._vector(field)
        return np.frombuffer(self.data, dtype, size, start)

    def records(self, field: int) -> list[Record]:
        start, size = self._vector(field)
        return [self._behind(start + 4 * i) for i in range(size)]

    def _integer(self, at: int, size: int = 4) -> int:
        return int.from_bytes(self.data[at : at + size], "little", signed=size == 4)

    def _behind(self, at: int) -> Record:
        return Record(self.data, at + self._integer(at))

    def _find(self, field: int) -> int | None:
        """A table starts with the way back to a list of where its fields are."""
        listing, entry = self.at - self._integer(self.at), 4 + 2 * field
        is_listed = entry < self._integer(listing, 2)
        offset = self._integer(listing + entry, 2) if is_listed else 0
        return self.at + offset if offset else None

    def _vector(self, field: int) -> tuple[int, int]:
        if self._find(field) is None:
            return 0, 0
        at = self.record(field).at
        return at + 4, self._integer(at)
