"""A handler that writes compressed, rotating logs."""

import atexit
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

__all__ = ["RotatingHandler"]

_MOST_HELD = 128 << 10
# The most that a flush and the end of the frame add to their content.
_OVERHEAD = 48

_handlers: weakref.WeakSet["RotatingHandler"] = weakref.WeakSet()


class RotatingHandler(logging.Handler):
    """Writes records to a compressed file as lines of UTF-8, and rotates it by size.

    Records reach the file within `flush_interval`, and at once from the level ERROR up. After a
    crash, the next handler goes on in the same file. If another process is writing to `path`, this
    one logs to a file beside it, with its process id in the name.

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
        self._compression_level, self._dictionary = compression_level, dictionary
        self._forget()
        self._file: CompressedFile | None = self._open()
        super().__init__()
        _handlers.add(self)

    def _forget(self) -> None:
        self._file, self._size = None, 0
        self._held = bytearray()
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
            if self._timer is not None:
                self._timer.cancel()
            held, record = self._held, self._newest
            self._held, self._newest, self._timer = bytearray(), None, None
            try:
                if held:
                    self._write(held)
            except Exception:
                assert record is not None
                self.handleError(record)

    def close(self) -> None:
        """Write what waits, and finish the file."""
        with self.lock:  # type: ignore[union-attr]
            try:
                self.flush()
                self._close_file()
            finally:
                super().close()

    def _is_over(self, more: int) -> bool:
        return 0 < self._max_bytes < self._size + more + _OVERHEAD

    def _write(self, content: bytearray) -> None:
        if self._fault is not None and time.monotonic() < self._fault[1]:
            raise self._fault[0].with_traceback(None)
        started = time.monotonic()
        try:
            self._file = self._file or self._open()
            if self._size and self._is_over(len(content)):
                self._close_file()
                rotate(self._path, self._backup_count)
                self._file = self._open()
            self._file.write(content)
            self._file.flush()
            self._size, self._fault = os.path.getsize(self._path), None
        except Exception as error:
            self._drop_torn_end()
            # Opening an unfinished file decodes its end, which must not fill all the time.
            self._fault = error, time.monotonic() + 10 * (time.monotonic() - started)
            raise

    def _drop_torn_end(self) -> None:
        """Opening the file again mends it, in the room that its torn block leaves."""
        for _ in range(2):
            with suppress(Exception):
                self._close_file()
                self._file = self._open()
                self._file.flush(CompressedFile.FLUSH_BLOCK)
                return

    def _open(self) -> CompressedFile:
        try:
            file = self._append()
        except BlockingIOError:
            self._path = tagged(self._given_path, f"pid{os.getpid()}")
            file = self._append()
        self._size = os.path.getsize(self._path)
        return file

    def _append(self) -> CompressedFile:
        level, dictionary = self._compression_level, self._dictionary
        try:
            return CompressedFile(self._path, "a", level=level, dictionary=dictionary)
        except DataError:
            # A log that is damaged, or needs another dictionary, makes way. Any other file stays.
            with open(self._path, "rb") as existing:
                if not self._backup_count or existing.read(len(MAGIC)) != MAGIC:
                    raise
        rotate(self._path, self._backup_count)
        return CompressedFile(self._path, "a", level=level, dictionary=dictionary)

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
            handler.flush()
            handler._close_file()


def _forget_in_child() -> None:
    """The parent writes the records that wait, and keeps its file."""
    for handler in list(_handlers):
        handler._forget()
        # A child may end with `os._exit`, which gives nobody a chance to flush.
        handler._interval = 0.0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_in_child)
