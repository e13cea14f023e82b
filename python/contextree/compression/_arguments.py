"""Checks on the arguments that the compression interfaces take."""

import operator

from contextree._errors import LimitError

UNLIMITED = 2**64 - 1


def amount(name: str, value: int | None) -> int:
    """A count of bytes or threads for the core, where None lifts the cap."""
    return UNLIMITED if value is None else whole(name, value)


def whole(name: str, value: int, lowest: int = 0, highest: int | None = None) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None
    if number < lowest or (highest is not None and number > highest):
        bounds = f"at least {lowest}" if highest is None else f"from {lowest} to {highest}"
        raise ValueError(f"{name} must be {bounds}, not {number}")
    return min(number, UNLIMITED)


def checked_level(level: int) -> int:
    return whole("level", level, 1, 9)


def may_have_lost_output(error: BaseException) -> bool:
    """Whether a stream must be given up after `error` came out of a call into the core.

    Ctrl-C is usually raised just as the call returns, which throws its result away. Only a refused
    argument is known to have changed nothing.
    """
    return not isinstance(error, TypeError | ValueError | OverflowError | EOFError | LimitError)
