"""The exceptions that contextree raises for bad data."""


class Error(Exception):
    """The base of contextree's own exceptions."""

    __module__ = "contextree"


class DataError(Error):
    """The data is foreign, damaged, cut short, of a newer format, or needs another model."""

    __module__ = "contextree"


class TruncatedError(DataError, EOFError):
    """The data ends too early."""

    __module__ = "contextree"


class LimitError(Error):
    """Going on would pass a limit. The message names the argument that raises it."""

    __module__ = "contextree"
