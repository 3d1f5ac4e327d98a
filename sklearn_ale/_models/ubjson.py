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
_CONSTANTS = {ord("T"): True, ord("F"): False, ord("Z"): None}


def read_ubjson(data: bytes) -> Any:
    return _value(data, 0)[0]


def _value(data: bytes, at: int) -> tuple[Any, int]:
    """The value whose mark is at `at`, and where the next one starts."""
    mark, at = data[at], at + 1
    if number := _NUMBERS.get(mark):
        return number.unpack_from(data, at)[0], at + number.size
    if mark == ord("{"):
        found = {}
        while data[at] != ord("}"):
            key, at = _text(data, at)
            found[key], at = _value(data, at)
        return found, at + 1
    if mark == ord("["):
        return _array(data, at)
    return _text(data, at) if mark == ord("S") else (_CONSTANTS[mark], at)


def _text(data: bytes, at: int) -> tuple[str, int]:
    size, at = _value(data, at)
    return data[at : at + size].decode(), at + size


def _array(data: bytes, at: int) -> tuple[Any, int]:
    """XGBoost always gives the length, and for an array of numbers first their type."""
    if data[at] == ord("$"):
        number = _NUMBERS[data[at + 1]]
        size, at = _value(data, at + 3)
        return np.frombuffer(data, number.format, size, at), at + size * number.size
    size, at = _value(data, at + 1)
    items = [None] * size
    for i in range(size):
        items[i], at = _value(data, at)
    return items, at
