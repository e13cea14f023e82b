"""Checks of numbers that users pass."""

import numbers
import operator
from typing import SupportsIndex

from contextree._native.compression import MAX_LEVEL, MAX_THREADS, MIN_LEVEL

UNLIMITED = 2**64 - 1


def whole(name: str, value: SupportsIndex, least: int = 0, most: int = 2**63 - 1) -> int:
    """`value` as an int, if it is one from `least` to `most`."""
    number = _integer(name, value)
    if number < least:
        raise ValueError(f"{name} must be at least {least}, not {number}")
    if number > most:
        raise ValueError(f"{name} must be at most {most}, not {number}")
    return number


def amount(name: str, value: SupportsIndex | None) -> int:
    """A cap for the core, which None or any huge number lifts."""
    if value is None:
        return UNLIMITED
    return whole(name, min(_integer(name, value), UNLIMITED), 0, UNLIMITED)


def checked_level(level: int) -> int:
    if not MIN_LEVEL <= (number := _integer("level", level)) <= MAX_LEVEL:
        raise ValueError(f"level must be from {MIN_LEVEL} to {MAX_LEVEL}, not {number}")
    return number


def checked_threads(threads: int) -> int:
    return whole("threads", threads, 0, MAX_THREADS)


def real(name: str, value: object) -> float:
    """`value` as a float, if it is a number."""
    if not isinstance(value, (float, numbers.Real)):  # the first is far quicker to check
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def optional_real(name: str, value: object) -> float | None:
    return None if value is None else real(name, value)


def _integer(name: str, value: SupportsIndex) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None
