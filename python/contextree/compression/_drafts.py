"""Files that are written under a temporary name, and renamed once they are whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO


@contextmanager
def draft_of(path: str) -> Iterator[BinaryIO]:
    """A new file beside `path` that only its owner can read. At the end it replaces `path`."""
    # Importing `tempfile` would add a sixth to the time that the command takes to start.
    name = os.path.join(os.path.dirname(path), f".contextree-{os.urandom(8).hex()}")
    try:
        with open(name, "xb", 0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield file
        os.replace(name, path)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(name)
        if isinstance(error, OSError) and error.filename == name:
            raise OSError(error.errno, error.strerror, path) from None
        raise
