"""A handler that writes compressed, rotating logs."""

import atexit
import itertools
import logging
import os
import threading
import time
import weakref
from contextlib import suppress

from contextree._arguments import real, whole
from contextree._errors import DataError
from contextree._native.compression import MAGIC
from contextree.compression._backups import rotate, tagged
from contextree.compression._dictionary_set import Dictionaries
from contextree.compression._file import CompressedFile
from contextree.compression._frames import Compressor
from contextree.compression._lifetime import is_worker

__all__ = ["RotatingHandler"]

_MOST_HELD = 128 << 10
# The most that a flush and the end of the frame add to their content.
_OVERHEAD = 48

_handlers: weakref.WeakSet[RotatingHandler] = weakref.WeakSet()


class _LogFile(CompressedFile):
    """A file to append to, which each write reaches whole or not at all."""

    def __init__(
        self, path: str, level: int | None, dictionary: Dictionaries | None, memory: int | None
    ) -> None:
        self._memory_log = None if memory is None else memory.bit_length() - 1
        super().__init__(path, "a", level=level, dictionary=dictionary)
        self._writing().flush_every_write()


class RotatingHandler(logging.Handler):
    """Writes records to a compressed file as lines of UTF-8, and rotates it by size.

    Records reach the file within `flush_interval`, and at once from the level ERROR up. After a
    crash, the next handler goes on in the same file. If another process is writing to `path`, this
    one logs to a file beside it, such as `app.log.worker1.ctw`.

    Parameters
    ----------
    path
        The log. Older files of `app.log.ctw` are `app.log.1.ctw`, `app.log.2.ctw` and so on.
    max_bytes
        The most compressed bytes in a file, unless one record alone is longer.
    backup_count
        How many older files to keep. As in the standard library, if this or `max_bytes` is 0, the
        log never rotates.
    flush_interval
        The most seconds that a record waits, and so the most that a kill can lose.
    compression_level, dictionary
        As `level` and `dictionary` are for `compress`.
    memory
        The most that the model may take, from 256 KiB up, or from 4 MiB at levels 7 to 9. None is
        the level's own limit.

    Example
    -------
    >>> import logging, tempfile, contextree as ct, contextree.logging
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = f"{folder}/app.log.ctw"
    ...     handler = ct.logging.RotatingHandler(path, max_bytes=10**6, backup_count=3)
    ...     _ = handler.handle(logging.makeLogRecord({"msg": "started", "levelno": 20}))
    ...     handler.close()
    ...     ct.open(path).read()
    b'started\\n'
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        max_bytes: int,
        backup_count: int,
        flush_interval: float = 1.0,
        compression_level: int | None = None,
        dictionary: Dictionaries | None = None,
        memory: int | None = None,
    ) -> None:
        self._path = self._given_path = os.path.abspath(path)
        self._backup_count = whole("backup_count", backup_count)
        self._max_bytes = whole("max_bytes", max_bytes) if backup_count else 0
        self._interval = real("flush_interval", flush_interval)
        if not 0 <= self._interval <= threading.TIMEOUT_MAX:
            raise ValueError(
                f"flush_interval must be finite and not negative, not {flush_interval}"
            )
        Compressor(compression_level, dictionary=dictionary)  # refuses bad arguments
        if memory is not None:
            least = 4 << 20 if (compression_level or 0) >= 7 else 256 << 10
            memory = whole("memory", memory, least)
        self._settings = compression_level, dictionary, memory
        self._forget()
        self._file: CompressedFile | None = self._open()
        super().__init__()
        _handlers.add(self)

    def _forget(self) -> None:
        self._file, self._size = None, 0
        # A flush takes the records that are held. If Ctrl-C stops it, the next one writes them.
        self._held, self._taken, self._is_writing = bytearray(), b"", False
        # The newest record held, which stands for them all if they cannot be written.
        self._newest: logging.LogRecord | None = None
        self._timer: threading.Timer | None = None
        self._fault: tuple[Exception, float] | None = None

    def emit(self, record: logging.LogRecord) -> None:
        """Take a record. A failure goes to `handleError`."""
        try:
            line = (self.format(record) + "\n").encode(errors="backslashreplace")
            if self._is_over(len(self._held) + len(line)):
                self.flush()  # only that tells how much room is really left
            self._held += line
            self._newest = record
            if (
                record.levelno >= logging.ERROR
                or len(self._held) >= _MOST_HELD
                or not self._interval
                or is_worker()
            ):
                self.flush()
            elif self._timer is None:
                self._start_timer()
        except RecursionError:
            raise
        except Exception:
            self.handleError(record)

    def _start_timer(self) -> None:
        timer = threading.Timer(self._interval, self.flush)
        timer.daemon = True
        try:
            timer.start()
            self._timer = timer
        except RuntimeError:  # no thread starts at exit
            self.flush()

    def flush(self) -> None:
        """Write the records that wait. A failure goes to `handleError`, and costs only them."""
        with self.lock:  # type: ignore[union-attr]
            if self._is_writing:  # a signal handler has logged, and the outer call will write it
                return
            try:
                self._is_writing = True
                timer, self._timer = self._timer, None
                if timer is not None:
                    timer.cancel()
                while (self._taken or self._held) and self._write_held():
                    pass
            finally:
                self._is_writing = False

    def _write_held(self) -> bool:
        """Whether the records could be written."""
        record = self._newest
        self._taken += self._held
        self._held.clear()
        try:
            self._write_taken()
        except Exception:
            self._taken = b""
            assert record is not None
            self.handleError(record)
            return False
        return True

    def close(self) -> None:
        """Write what waits, and finish the file."""
        with self.lock:  # type: ignore[union-attr]
            try:
                self._finish()
            finally:
                super().close()

    def _finish(self) -> None:
        self.flush()
        if not self._is_writing:
            self._close_file()

    def _is_over(self, more: int) -> bool:
        return 0 < self._max_bytes < self._size + more + _OVERHEAD

    def _write_taken(self) -> None:
        if self._fault is not None and time.monotonic() < self._fault[1]:
            raise self._fault[0].with_traceback(None)
        started, size = time.monotonic(), None
        try:
            self._file = self._file or self._open()
            if self._size and self._is_over(len(self._taken)):
                self._close_file()
                rotate(self._path, self._backup_count)
                self._file = self._open()
            size = self._size
            self._file.write(self._taken)
            self._taken, self._size, self._fault = b"", os.path.getsize(self._path), None
        except Exception as error:
            self._drop_torn_end()
            # Opening an unfinished file decodes its end, which must not fill all the time.
            self._fault = error, time.monotonic() + 10 * (time.monotonic() - started)
            raise
        except BaseException:  # Ctrl-C, or a signal handler's `sys.exit`
            if size is not None and os.path.getsize(self._path) > size:
                self._taken = b""
            self._drop_torn_end()
            raise

    def _drop_torn_end(self) -> None:
        """Opening the file again mends it, in the room that its torn block leaves."""
        for _ in range(2):
            with suppress(Exception):
                self._close_file()
                self._file = self._open()
                return

    def _open(self) -> CompressedFile:
        """The first file that has no writer, so that a new worker goes on in an old one's."""
        workers = itertools.count(1)
        while True:
            try:
                file = self._append()
            except BlockingIOError:
                self._path = tagged(self._given_path, f"worker{next(workers)}")
            else:
                self._size = os.path.getsize(self._path)
                return file

    def _append(self) -> CompressedFile:
        try:
            return _LogFile(self._path, *self._settings)
        except DataError:
            # A log that is damaged, or needs another dictionary, makes way. Any other file stays.
            with open(self._path, "rb") as existing:
                if not self._backup_count or existing.read(len(MAGIC)) != MAGIC:
                    raise
        rotate(self._path, self._backup_count)
        return _LogFile(self._path, *self._settings)

    def _close_file(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            file.close()

    def __repr__(self) -> str:
        return f"<RotatingHandler {self._path} ({logging.getLevelName(self.level)})>"


@atexit.register
def _finish_files() -> None:
    """Runs before the files' own exit hook, which would take them for forgotten."""
    for handler in list(_handlers):
        with handler.lock, suppress(OSError):  # type: ignore[union-attr]
            handler._finish()


def _forget_in_child() -> None:
    """The parent writes the records that wait, and keeps its file."""
    for handler in list(_handlers):
        handler._forget()
        # A child may end with `os._exit`, which gives nobody a chance to flush.
        handler._interval = 0.0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_in_child)
