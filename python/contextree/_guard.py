"""Giving a stream up once it may have lost output."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from contextree._errors import LimitError

_Result = TypeVar("_Result")


class Stream(Protocol):
    def abandon(self) -> None: ...


def may_have_lost_output(error: BaseException) -> bool:
    """Whether a stream must be given up after `error` came out of a call into the core.

    Ctrl-C is usually raised just as the call returns, which throws its result away. Only a refused
    argument is known to have changed nothing.
    """
    return not isinstance(error, TypeError | ValueError | OverflowError | EOFError | LimitError)


def guarded(stream: Stream, method: Callable[..., _Result], *arguments: object) -> _Result:
    """Call one of `stream`'s methods, and abandon it if the result may be lost."""
    try:
        return method(*arguments)
    except BaseException as error:
        if may_have_lost_output(error):
            stream.abandon()
        raise
