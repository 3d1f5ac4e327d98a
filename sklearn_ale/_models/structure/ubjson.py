"""Read the binary JSON that XGBoost writes, with its arrays straight into NumPy.

Parsing the same trees as text takes longer than explaining one feature.
"""

import struct
from typing import Any

import numpy as np

_NUMBERS = {
    ord(mark): struct.Struct(f">{code}")
    for mark, code in zip("iUIlLdD", "bBhiqfd", strict=True)
}
_DTYPES = {mark: np.dtype(number.format) for mark, number in _NUMBERS.items()}
_CONSTANTS = {ord("T"): True, ord("F"): False, ord("Z"): None}
_OBJECT, _OBJECT_END, _ARRAY, _TYPED, _TEXT = b"{}[$S"


def read_ubjson(data: bytes) -> Any:
    return _value(data, 0)[0]


def _value(data: bytes, at: int) -> tuple[Any, int]:
    """The value whose mark is at `at`, and where the next one starts."""
    mark, at = data[at], at + 1
    if number := _NUMBERS.get(mark):
        return number.unpack_from(data, at)[0], at + number.size
    if mark == _OBJECT:
        found = {}
        while data[at] != _OBJECT_END:
            key, at = _text(data, at)
            found[key], at = _value(data, at)
        return found, at + 1
    if mark == _ARRAY:
        return _array(data, at)
    return _text(data, at) if mark == _TEXT else (_CONSTANTS[mark], at)


def _size(data: bytes, at: int) -> tuple[int, int]:
    number = _NUMBERS[data[at]]
    return number.unpack_from(data, at + 1)[0], at + 1 + number.size


def _text(data: bytes, at: int) -> tuple[str, int]:
    size, at = _size(data, at)
    return data[at : at + size].decode(), at + size


def _array(data: bytes, at: int) -> tuple[Any, int]:
    """XGBoost always gives the length, and for an array of numbers first their type."""
    if data[at] == _TYPED:
        dtype = _DTYPES[data[at + 1]]
        size, at = _size(data, at + 3)
        return np.frombuffer(data, dtype, size, at), at + size * dtype.itemsize
    size, at = _size(data, at + 1)
    items = [None] * size
    for i in range(size):
        items[i], at = _value(data, at)
    return items, at
