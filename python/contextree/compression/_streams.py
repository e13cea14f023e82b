"""Moves bytes between the core and a file object."""

from __future__ import annotations

import errno
import io
from typing import IO, TYPE_CHECKING, NamedTuple

from contextree._errors import Error
from contextree._native import compression as native
from contextree.compression._arguments import UNLIMITED

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

CHUNK = 256 << 10


def read_some(file: IO[bytes]) -> bytes:
    """The next bytes, without waiting for more than a pipe or socket has."""
    chunk: bytes | None = getattr(file, "read1", file.read)(CHUNK)
    if chunk is None:
        raise BlockingIOError(errno.EAGAIN, "a compressed file must be in blocking mode")
    return chunk


def fill(reader: native.Reader, file: IO[bytes]) -> int:
    """Give `reader` the input that it needs, and return how many bytes that was."""
    taken = 0
    while reader.needs_input:
        if chunk := read_some(file):
            reader.push(chunk)
            taken += len(chunk)
        else:
            reader.finish()
    return taken


def write_all(file: IO[bytes], data: bytes) -> None:
    """Write all of `data`, of which a raw file may take only part at a time."""
    if not isinstance(file, io.RawIOBase):
        file.write(data)
        return
    rest = memoryview(data)
    while rest:
        written = file.write(rest)
        if written is None:
            raise BlockingIOError(errno.EAGAIN, "a compressed file must be in blocking mode")
        rest = rest[written:]


class Summary(NamedTuple):
    frames: int
    content: int
    memory: int
    dictionaries: list[int]
    compressed: int


def survey(file: IO[bytes]) -> Summary:
    """Describe the rest of `file` from its headers. All but whole frames raise `DataError`."""
    frames, size = native.Survey(), 0
    while chunk := read_some(file):
        frames.push(chunk)
        size += len(chunk)
    return Summary(*frames.finish(), size)


class Content(io.RawIOBase):
    """The decompressed content of the frames in `file`, from its present position on.

    A fault reads as the end, so that the buffer above hands out the verified bytes that it has
    gathered. `report` then raises it.
    """

    _fault: Error | None = None

    def __init__(self, file: IO[bytes], reader: native.Reader) -> None:
        self._file, self._reader = file, reader
        self._origin = file.tell() if hasattr(file, "seekable") and file.seekable() else None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._origin is not None

    def readinto(self, buffer: WriteableBuffer) -> int:
        view = memoryview(buffer)
        fill(self._reader, self._file)
        try:
            content = self._reader.read(len(view))
        except Error as fault:
            self._fault = fault
            return 0
        view[: len(content)] = content
        return len(content)

    def report(self) -> None:
        if self._fault is not None:
            try:
                raise self._fault
            finally:
                self._fault = None

    def tell(self) -> int:
        return self._reader.position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_CUR:
            offset += self.tell()
        elif whence == io.SEEK_END:
            offset += self.seek(UNLIMITED)
        elif whence != io.SEEK_SET:
            raise ValueError(f"whence must be 0, 1 or 2, not {whence}")
        assert self._origin is not None  # the buffer above asks `seekable` first
        restart = self._reader.seek(min(max(offset, 0), UNLIMITED))
        if restart is not None:
            self._file.seek(self._origin + restart)
        fill(self._reader, self._file)
        return self.tell()
