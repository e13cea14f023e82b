"""Compressed files."""

from __future__ import annotations

import io
import os
import threading
from typing import IO, TYPE_CHECKING, Any, Final, TypeAlias

from contextree._errors import DataError
from contextree._native import compression as native
from contextree.compression._dictionary import Dictionary
from contextree.compression._frames import Compressor, flush_mode, new_compressor, new_reader
from contextree.compression._streams import CHUNK, Content, survey, write_all

if TYPE_CHECKING:
    from typing_extensions import Buffer

File: TypeAlias = "str | bytes | os.PathLike[str] | os.PathLike[bytes] | IO[bytes]"

_PATHS: Final = (str, bytes, os.PathLike)


class CompressedFile(io.BufferedIOBase):
    """A binary file that compresses what is written to it, or decompresses what is read.

    Parameters
    ----------
    file
        A path, or a binary file object, which is then not closed with this one.
    mode
        "r" to read, "w" to overwrite, "x" to create, or "a" to append; a "b" may follow.
    level, dictionary, threads, memory_limit
        As for `compress` and `decompress`.

    Example
    -------
    >>> import io, contextree as ct
    >>> disk = io.BytesIO()
    >>> with ct.CompressedFile(disk, "w") as f:
    ...     f.writelines([b"one\\n", b"two\\n"])
    >>> list(ct.CompressedFile(io.BytesIO(disk.getvalue())))
    [b'one\\n', b'two\\n']
    """

    __module__ = "contextree"

    FLUSH_BLOCK: Final = Compressor.FLUSH_BLOCK
    FLUSH_FRAME: Final = Compressor.FLUSH_FRAME

    # `close` runs even on an object whose construction failed.
    _file: IO[bytes] | None = None
    _content: io.BufferedReader[Content] | None = None
    _compressor: native.Compressor | None = None

    def __init__(
        self,
        file: File,
        mode: str = "r",
        *,
        level: int | None = None,
        dictionary: Dictionary | None = None,
        threads: int = 1,
        memory_limit: int | None = 2**30,
    ) -> None:
        self._lock = threading.RLock()
        if not isinstance(mode, str):
            raise TypeError(f"mode must be a str, not {type(mode).__name__}")
        action = mode.removesuffix("b")
        if action not in ("r", "w", "x", "a"):
            raise ValueError(f"invalid mode: {mode!r}")
        # Every argument is checked before the file is opened, as opening may empty it.
        reader = new_reader(dictionary, threads, memory_limit, many=True)
        if action == "r" and level is not None:
            raise TypeError("level is for writing only")
        compressor = None if action == "r" else new_compressor(level, dictionary, threads)
        self._earlier_content = _appendable_content(file) if action == "a" else 0

        self._owns_file = isinstance(file, _PATHS)
        if isinstance(file, _PATHS):
            self._file = open(file, action + "b")  # noqa: SIM115
        elif isinstance(file, io.TextIOBase) or not hasattr(
            file, "write" if compressor else "read"
        ):
            raise TypeError(f"file must be a path or a binary file, not {type(file).__name__}")
        else:
            self._file = file
        self._mode = "wb" if compressor else "rb"
        self._compressor = compressor
        self._written = 0
        # The strongest flush since the last write. A file never written gets an empty frame.
        self._flushed: int = self.FLUSH_BLOCK
        if compressor is None:
            self._content = io.BufferedReader(Content(self._file, reader), CHUNK)

    def _open_file(self) -> IO[bytes]:
        if self._file is None:
            raise ValueError("I/O operation on closed file")
        return self._file

    def _reading(self) -> io.BufferedReader[Content]:
        if self._content is None:
            self._open_file()
            raise io.UnsupportedOperation("the file is not open for reading")
        return self._content

    def _send(self, data: Buffer, mode: int) -> None:
        file = self._open_file()
        if self._compressor is None:
            raise io.UnsupportedOperation("the file is not open for writing")
        try:
            if output := self._compressor.compress(data, mode):
                write_all(file, output)
        except BaseException:
            # Output may be missing, and a frame must never be finished over a gap.
            self._compressor.abandon()
            raise
        self._flushed = mode

    def write(self, data: Buffer, /) -> int:
        """Compress `data`, and return its size in bytes."""
        size = native.size_of(data)  # refuses bad data now, while that costs the frame nothing
        with self._lock:
            self._send(data, Compressor.CONTINUE)
            self._written += size
        return size

    def flush(self, mode: int = FLUSH_BLOCK) -> None:
        """Make all that was written decodable. FLUSH_FRAME also ends the frame."""
        with self._lock:
            file = self._open_file()
            if self._compressor is not None:
                if flush_mode(mode) > self._flushed:
                    self._send(b"", mode)
                if hasattr(file, "flush"):
                    file.flush()

    def close(self) -> None:
        """End the frame and close. After a failed write, the frame is left unfinished."""
        with self._lock:
            if self._file is None:
                return
            file = self._file
            try:
                if self._compressor is not None and not self._compressor.failed:
                    self.flush(self.FLUSH_FRAME)
                if self._content is not None:
                    self._report()
            finally:
                self._file = self._content = self._compressor = None
                if self._owns_file:
                    file.close()

    def read(self, size: int | None = -1, /) -> bytes:
        """Read `size` bytes, or to the end.

        Reading to the end raises at a fault. Any other read that reaches one returns the verified
        bytes before it, and then the next read, seek or `close` raises.
        """
        content = self._reading().read(size)
        return content if content and size is not None and size >= 0 else self._report(content)

    def _report(self, content: bytes = b"") -> bytes:
        self._reading().raw.report()
        return content

    def read1(self, size: int = -1, /) -> bytes:
        """Read up to `size` bytes, decoding no more than it takes to get one."""
        return self._reading().read1(size) or self._report()

    def readline(self, size: int | None = -1, /) -> bytes:
        """Read through the next line feed, or `size` bytes."""
        return self._reading().readline(size) or self._report()

    def peek(self, size: int = -1, /) -> bytes:
        """Some of the next bytes, without moving past them."""
        return self._reading().peek(size) or self._report()

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        """Move in the content of a file being read. Only the target's 16 MiB segment is decoded."""
        self._report()
        return self._reading().seek(offset, whence)

    def tell(self) -> int:
        """The position in the content; when writing, the bytes written through this object."""
        return self._written if self.writable() else self._reading().tell()

    def readable(self) -> bool:
        return not self.writable()

    def writable(self) -> bool:
        self._open_file()
        return self._compressor is not None

    def seekable(self) -> bool:
        return self.readable() and self._reading().seekable()

    def fileno(self) -> int:
        return self._open_file().fileno()

    @property
    def closed(self) -> bool:
        return self._file is None

    @property
    def name(self) -> Any:
        return self._open_file().name

    @property
    def mode(self) -> str:
        return self._mode


def _can_read_back(file: object) -> bool:
    return isinstance(file, io.IOBase) and file.readable() and file.seekable()


def _appendable_content(file: File) -> int:
    """The size of the content so far. Refuses all but whole frames: nothing after could be read."""
    try:
        if not isinstance(file, _PATHS) and _can_read_back(file):
            size = file.seek(0, io.SEEK_END)
            file.seek(0)
            return survey(file).content if size else 0
        path = file if isinstance(file, _PATHS) else getattr(file, "name", None)
        if isinstance(path, _PATHS) and os.path.isfile(path) and os.path.getsize(path):
            with open(path, "rb") as existing:
                return survey(existing).content
    except DataError as error:
        raise type(error)(f"cannot append, as the new data would be unreadable: {error}") from None
    return 0
