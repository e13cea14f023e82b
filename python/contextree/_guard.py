"""Giving a stream up once it may have lost output."""

from collections.abc import Callable
from itertools import starmap
from typing import Protocol

from contextree._errors import LimitError

_REFUSALS = (TypeError, ValueError, OverflowError, EOFError, LimitError)


class Stream(Protocol):
    def abandon(self) -> None: ...


def abandon_if_lost(stream: Stream, has_returned: bool, error: BaseException) -> None:
    """Give `stream` up after `error`, unless that only refused an argument."""
    if has_returned or not isinstance(error, _REFUSALS):
        stream.abandon()


def guarded[Result](stream: Stream, method: Callable[..., Result], *arguments: object) -> Result:
    """Call one of `stream`'s methods, and abandon it if the result may be lost.

    A signal's handler usually runs just as a call returns, and what it raises throws the result
    away. None runs between the call's return and `extend` storing its result, so `results` tells
    that from a refused argument. One that runs during the call, through the core's poll, makes
    the core abandon the stream itself.
    """
    results: list[Result] = []
    try:
        results.extend(starmap(method, [arguments]))
    except BaseException as error:
        abandon_if_lost(stream, bool(results), error)
        raise
    return results[0]
