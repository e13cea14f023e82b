"""Moves bytes between the core and a file object."""

import errno
import io
from collections.abc import Buffer
from typing import IO, NamedTuple

from contextree._arguments import UNLIMITED
from contextree._errors import Error
from contextree._native import compression as native
from contextree.compression._skimming import can_seek, skim

CHUNK = 256 << 10


def read_some(file: IO[bytes]) -> bytes:
    """The next bytes, without waiting for more than a pipe or socket has."""
    try:
        chunk: bytes | None = getattr(file, "read1", file.read)(CHUNK)
    except io.UnsupportedOperation:  # `BufferedIOBase` has a `read1` that does only this
        chunk = file.read(CHUNK)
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
        if isinstance(getattr(file, "raw", None), io.FileIO):
            file.flush()  # or a forked child would write the buffer's bytes again
        return
    rest = memoryview(data)
    while rest:
        written = file.write(rest)
        if written is None:
            raise BlockingIOError(errno.EAGAIN, "a compressed file must be in blocking mode")
        rest = rest[written:]


class Gap(NamedTuple):
    """A damaged part of a file, which a reader with `skip_damaged` has passed over."""

    position: int
    """How many bytes of content were read before it."""
    size: int | None
    """How many bytes of content were lost, or None if the file no longer tells."""
    start: int
    """Where it begins in the compressed bytes."""
    end: int
    """Where it ends in the compressed bytes."""


Gap.__module__ = "contextree"


class Content(io.RawIOBase):
    """The decompressed content of the frames in `file`, from its present position on.

    A fault reads as the end, so that the buffer above hands out the verified bytes that it has
    gathered. `report` then raises it. The end is never final, since the file may grow.
    """

    # It owns nothing to close, and the buffer above asks this for every line.
    closed = False
    # Whether a thread is in `readinto`, and so holds the lock of the buffer above.
    is_filling = False
    _fault: Error | None = None
    _position = 0
    # Whether a failed seek has left the reader away from `_position`.
    _strayed = False
    # Content that was given back, and comes before the reader's.
    _unread = memoryview(b"")

    def __init__(self, file: IO[bytes], reader: native.Reader, skips_damage: bool) -> None:
        self._file, self._reader = file, reader
        # After a gap, positions in the content no longer match those in the file's marks.
        self._origin = file.tell() if can_seek(file) and not skips_damage else None
        self._segments = native.Survey()

    def close(self) -> None:
        """Stays open for the buffer above, which the collector may finalize later."""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._origin is not None

    def readinto(self, buffer: Buffer) -> int:
        try:
            self.is_filling = True
            if self._strayed:
                self.seek(self._position)
            view, self._fault = memoryview(buffer), None
            content: bytes | memoryview = self._unread[: len(view)]
            if content:
                self._unread = self._unread[len(content) :]
            else:
                self._resume()
                fill(self._reader, self._file)
                # Skipping damage may use up the input that there was.
                while not (content := self._reader.read(len(view))) and self._reader.needs_input:
                    fill(self._reader, self._file)
            view[: len(content)] = content
            self._position += len(content)
            return len(content)
        except Error as fault:
            self._fault = fault
            return 0
        except BaseException:
            # The buffer above drops what it has gathered, so only a seek can make reading right.
            self._reader.abandon()
            raise
        finally:
            self.is_filling = False

    def _resume(self) -> None:
        if self._origin is not None and (offset := self._reader.resume()) is not None:
            self._file.seek(self._origin + offset)

    @property
    def has_fault(self) -> bool:
        return self._fault is not None

    def unread(self, content: bytes) -> None:
        """Take back the last bytes read, which an error keeps from the caller."""
        self._unread = memoryview(content)
        self._position -= len(content)

    def abandon(self) -> None:
        """Refuse to read on without a seek, as content was lost on its way to the caller."""
        self._reader.abandon()

    def report(self) -> None:
        if self._fault is not None:
            try:
                raise self._fault
            finally:
                self._fault = None

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence not in (io.SEEK_SET, io.SEEK_CUR, io.SEEK_END):
            raise ValueError(f"whence must be 0, 1 or 2, not {whence}")
        if self._strayed:
            self._reader.abandon()  # it may have lost input; this makes it start over
        self._strayed, self._unread = True, memoryview(b"")
        if whence != io.SEEK_SET:
            offset += self._position if whence == io.SEEK_CUR else self._move(UNLIMITED)
        self._position, self._strayed = self._move(min(max(offset, 0), UNLIMITED)), False
        return self._position

    def _move(self, target: int) -> int:
        assert self._origin is not None  # the buffer above asks `seekable` first
        self._resume()
        if target > self._position + CHUNK:
            place = self._file.tell()
            skim(self._file, self._segments, self._origin, target)
            self._file.seek(place)
        if (restart := self._reader.seek(target, self._segments)) is not None:
            self._file.seek(self._origin + restart)
        fill(self._reader, self._file)
        return self._reader.position
