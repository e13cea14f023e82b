"""fsspec compression, through which pandas and Dask read and write `.ctw` files."""

from functools import partial
from typing import IO, Any

from fsspec.compression import register_compression
from fsspec.spec import AbstractBufferedFile

from contextree.compression._text import MarkedFile

__all__ = ["register"]


class _File(MarkedFile):
    # pandas closes only the outer file, and most file systems store nothing until the inner closes.
    _owns_file = True

    def __init__(self, file: IO[bytes] | Any, mode: str) -> None:
        if isinstance(file, AbstractBufferedFile):
            self._reopen = partial(file.fs.open, file.path, "rb")
        super().__init__(file, mode)


def register() -> None:
    """Make the compression "ctw" and the suffix `.ctw` known to fsspec in this process.

    fsspec has no entry point for this. On a Dask cluster, also call `client.run(register)`.

    >>> import fsspec, contextree.fsspec
    >>> contextree.fsspec.register()
    >>> with fsspec.open("memory://notes.ctw", "wt", compression="infer") as f:
    ...     f.write("hello")
    5
    """
    register_compression("ctw", _File, "ctw", force=True)
