"""Compressed files."""

import io
import os
import sys
import threading
from collections.abc import Buffer
from typing import IO, Any, Final

from contextree._arguments import amount
from contextree._native import compression as native
from contextree.compression import _lifetime
from contextree.compression._appending import Reopen
from contextree.compression._dictionary_set import Dictionaries
from contextree.compression._frames import Compressor, flush_mode, new_compressor, new_reader
from contextree.compression._streams import CHUNK, Content, Gap
from contextree.compression._writer import Writer

type File = str | bytes | os.PathLike[str] | os.PathLike[bytes] | IO[bytes]
# The class is generic only in its stubs, so an annotation that spelt this out could not be read.
type _Reader = io.BufferedReader[Content]

_PATHS: Final = (str, bytes, os.PathLike)


class CompressedFile(io.BufferedIOBase):
    """A binary file that compresses what is written to it, or decompresses what is read.

    Parameters
    ----------
    file
        A path, or a binary file object, which is then not closed with this one.
    mode
        "r" to read, "w" to overwrite, "x" to create, or "a" to append; a "b" may follow.
        A file has one writer at a time: a second raises `BlockingIOError`.
    level, dictionary, threads, segment_size, memory_limit
        As for `compress` and `decompress`.
    skip_damaged
        Read on at the next whole segment after damage, and list what was lost in `gaps`. Such a
        file cannot seek.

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
    _content: _Reader | None = None
    _writer: Writer | None = None
    _why_closed = "I/O operation on closed file"
    _skipping: native.Reader | None = None
    _owns_file = False
    # From the exit on, each write is finished at once, and this module may be gone by `close`.
    _is_exiting = False
    _is_finalizing = staticmethod(sys.is_finalizing)
    # How to read a file that cannot be read through itself or by its name.
    _reopen: Reopen | None = None
    # The binary logarithm of a cap on a writer's model, below its level's.
    _memory_log: int | None = None

    def __init__(
        self,
        file: File,
        mode: str = "r",
        *,
        level: int | None = None,
        dictionary: Dictionaries | None = None,
        threads: int = 1,
        segment_size: int | None = None,
        memory_limit: int | None = native.DEFAULT_MEMORY_LIMIT,
        skip_damaged: bool = False,
    ) -> None:
        self._lock = threading.RLock()
        if not isinstance(mode, str):
            raise TypeError(f"mode must be a str, not {type(mode).__name__}")
        action = mode.removesuffix("b")
        if action not in ("r", "w", "x", "a"):
            raise ValueError(f"invalid mode: {mode!r}")
        # Every argument is checked before the file is opened, as opening may empty it.
        skip_damaged = bool(skip_damaged)
        reader = new_reader(dictionary, threads, memory_limit, many=True, skip_damaged=skip_damaged)
        self._skipping = reader if skip_damaged else None
        compressor = None
        if action == "r":
            for name, value in (("level", level), ("segment_size", segment_size)):
                if value is not None:
                    raise TypeError(f"{name} is for writing only")
        elif skip_damaged:
            raise TypeError("skip_damaged is for reading only")
        else:
            compressor = new_compressor(level, dictionary, threads, segment_size, self._memory_log)
        if isinstance(file, _PATHS):
            # Unbuffered, so that a forked child has no bytes to write again.
            opened: IO[bytes] = open(file, action + "b", 0, opener=_open_unemptied)  # noqa: SIM115
            self._owns_file = True
        elif isinstance(file, io.TextIOBase) or not hasattr(
            file, "write" if compressor else "read"
        ):
            raise TypeError(f"file must be a path or a binary file, not {type(file).__name__}")
        else:
            opened = file
        self._mode = "wb" if compressor else "rb"
        try:
            if compressor is None:
                self._content = io.BufferedReader(Content(opened, reader, skip_damaged), CHUNK)
            else:
                self._writer = Writer(opened, compressor)
                if action == "w" and isinstance(file, _PATHS):
                    self._writer.empty()
                limit = amount("memory_limit", memory_limit)
                self._writer.prepare(dictionary, limit, action == "a", self._reopen)
        except BaseException:
            if self._writer is not None:
                self._writer.release()
            if self._owns_file:
                opened.close()
            raise
        self._file = opened
        _lifetime.watch(self, keep=None if compressor is None else opened)

    def _open_file(self) -> IO[bytes]:
        if self._file is None:
            raise ValueError(self._why_closed)
        return self._file

    def _reading(self) -> _Reader:
        if self._content is None:
            self._open_file()
            raise io.UnsupportedOperation("the file is not open for reading")
        return self._content

    def _writing(self) -> Writer:
        self._open_file()
        if self._writer is None:
            raise io.UnsupportedOperation("the file is not open for writing")
        return self._writer

    def write(self, data: Buffer, /) -> int:
        """Compress `data`, and return its size in bytes."""
        size = native.size_of(data)  # refuses bad data now, while that costs the frame nothing
        with self._lock:
            self._writing().write(data, size)
        return size

    def flush(self, mode: int = FLUSH_BLOCK) -> None:
        """Make all that was written decodable. FLUSH_FRAME also ends the frame."""
        with self._lock:
            if self.writable() and not self._is_exiting:
                self._writing().flush(flush_mode(mode))

    def close(self) -> None:
        """End the frame and close. After a failed write, the frame is left unfinished."""
        # A daemon thread that was stopped at exit never gives the lock back.
        if not self._lock.acquire(blocking=not self._is_finalizing()):
            return
        try:
            if self._file is not None:
                self._finish(self._file)
        finally:
            self._lock.release()

    def _finish(self, file: IO[bytes]) -> None:
        try:
            if self._writer is None:
                self._report()
            elif not (self._is_exiting and self._is_finalizing()):
                self._writer.close()
        finally:
            self._file = self._content = self._writer = None
            if not self._is_finalizing():
                if self._skipping is not None:
                    self._skipping.abandon()  # which frees its model, and keeps its gaps
                _lifetime.forget(self)
            if self._owns_file:
                file.close()

    def read(self, size: int | None = -1) -> bytes:
        """Read `size` bytes, or to the end.

        Reading to the end raises at a fault, and does not move. Any other read that reaches one
        returns the verified bytes before it, and then the next read, seek or `close` raises.
        """
        with self._lock:
            buffered = self._reading()
            content = buffered.read(size)
            if size is None or size < 0:
                if buffered.raw.has_fault:
                    self._unread(content)
                return self._report(content)
            return content or self._report()

    def _unread(self, content: bytes) -> None:
        """Take back the last bytes before a fault."""
        self._reading().raw.unread(content)
        self._reading().tell()  # which makes the buffer ask again where it is

    def _report(self, content: bytes = b"") -> bytes:
        self._reading().raw.report()
        return content

    def read1(self, size: int = -1) -> bytes:
        """Read up to `size` bytes, decoding no more than it takes to get one."""
        with self._lock:
            return self._reading().read1(size) or self._report()

    def readinto(self, b: Buffer) -> int:
        """Fill `b`, and return the number of bytes read."""
        return super().readinto(b)

    def readinto1(self, b: Buffer) -> int:
        """Read into `b` what `read1` would give."""
        return super().readinto1(b)

    def readline(self, size: int | None = -1) -> bytes:
        """Read through the next line feed, or `size` bytes."""
        with self._lock:
            return self._reading().readline(size) or self._report()

    def __next__(self) -> bytes:
        # The buffer has a lock of its own. Ours would cost each line a tenth of the speed.
        if (content := self._content) is not None and (line := content.readline()):
            return line
        with self._lock:
            self._report()
        raise StopIteration

    def peek(self, size: int = -1) -> bytes:
        """Some of the next bytes, without moving past them."""
        with self._lock:
            return self._reading().peek(size) or self._report()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """Move in the content of a file being read. Only the target's segment is decoded."""
        with self._lock:
            self._report()
            return self._reading().seek(offset, whence)

    def tell(self) -> int:
        """The position in the content; when writing, the bytes written through this object."""
        return self._writing().written if self.writable() else self._reading().tell()

    def readable(self) -> bool:
        return not self.writable()

    def writable(self) -> bool:
        self._open_file()
        return self._writer is not None

    def seekable(self) -> bool:
        return self.readable() and self._reading().seekable()

    def fileno(self) -> int:
        """Raises `io.UnsupportedOperation`: through a descriptor, data would skip the codec."""
        self._open_file()
        raise io.UnsupportedOperation(
            "a compressed file has no descriptor, as that would give the compressed bytes"
        )

    @property
    def gaps(self) -> list[Gap]:
        """What `skip_damaged` has skipped so far. It can still be read once the file is closed."""
        return [] if self._skipping is None else list(map(Gap._make, self._skipping.gaps()))

    @property
    def closed(self) -> bool:
        """Whether the file has been closed."""
        return self._file is None

    @property
    def name(self) -> Any:
        """The name of the underlying file."""
        return self._open_file().name

    @property
    def mode(self) -> str:
        """The mode that the file is open in."""
        return self._mode

    def _at_exit(self) -> None:
        with self._lock:
            if self._writer is not None:
                self._writer.finish_every_write()
                self._is_exiting = True

    def _after_fork(self) -> None:
        """In a child, gives up a writer, or a reader that another thread was in the middle of."""
        is_filling = self._content is not None and self._content.raw.is_filling
        is_idle = self._lock.acquire(blocking=False) and not is_filling
        self._lock = threading.RLock()
        if self._file is not None and (self._writer is not None or not is_idle):
            if self._owns_file and isinstance(self._file, io.FileIO):
                self._file.close()  # or the lock would outlive a parent that is killed
            self._why_closed = "this file was in use in the parent process; open another here"
            _lifetime.strand(self._file, self._content)
            self._file = self._content = self._writer = None


def _open_unemptied(path: str, flags: int) -> int:
    """Opens without emptying, which must wait until the file is known to have no other writer."""
    return os.open(path, flags & ~os.O_TRUNC, 0o666)
