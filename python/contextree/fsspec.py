"""fsspec compression, through which pandas and Dask read and write `.ctw` files."""

from typing import IO

from fsspec.compression import register_compression

from contextree.compression._file import CompressedFile

__all__ = ["register"]


def _open(file: IO[bytes], mode: str) -> CompressedFile:
    compressed = CompressedFile(file, mode)
    # pandas closes only the outer file, and most file systems store nothing until the inner closes.
    compressed._owns_file = True
    return compressed


def register() -> None:
    """Make the compression "ctw" and the suffix `.ctw` known to fsspec in this process.

    fsspec has no entry point for this. On a Dask cluster, also call `client.run(register)`.

    >>> import fsspec, contextree.fsspec
    >>> contextree.fsspec.register()
    >>> with fsspec.open("memory://notes.ctw", "wt", compression="infer") as f:
    ...     f.write("hello")
    5
    """
    register_compression("ctw", _open, "ctw", force=True)
