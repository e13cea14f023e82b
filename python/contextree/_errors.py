"""The exceptions that contextree raises for bad data."""


class Error(Exception):
    """The base of contextree's own exceptions.

    >>> import contextree as ct
    >>> try:
    ...     ct.Dictionary.from_bytes(b"junk")
    ... except ct.Error as error:
    ...     print(error)
    not a contextree dictionary
    """

    __module__ = "contextree"


class DataError(Error):
    """The data is foreign, damaged, cut short, of a newer format, or needs another model.

    >>> import contextree as ct
    >>> try:
    ...     ct.decompress(b"junk")
    ... except ct.DataError as error:
    ...     print(error)
    not contextree data: the magic number is wrong
    """

    __module__ = "contextree"


class TruncatedError(DataError, EOFError):
    """The data ends too early.

    >>> import contextree as ct
    >>> try:
    ...     ct.decompress(ct.compress(b"hello")[:-1])
    ... except ct.TruncatedError as error:
    ...     print(error)
    the data ends before its frame does: it is cut short or still being written
    """

    __module__ = "contextree"


class LimitError(Error):
    """Going on would pass a limit. The message names the argument that raises it.

    >>> import contextree as ct
    >>> try:
    ...     ct.decompress(ct.compress(b"hello"), max_output=4)
    ... except ct.LimitError as error:
    ...     print(error)
    the output needs at least 5, over the limit of 4; raise max_output
    """

    __module__ = "contextree"

    argument: str | None = None
    """The name of the argument that raises the limit, such as `"max_output"`, if there is one."""
