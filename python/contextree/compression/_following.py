"""Reading a log while it is written."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import compress
from typing import IO

from contextree._arguments import real
from contextree._errors import TruncatedError
from contextree._native import compression as native
from contextree.compression._backups import generations
from contextree.compression._dictionary_set import Dictionaries, readable
from contextree.compression._file import CompressedFile

# So much of a file's start tells whether it has been written anew.
_HEAD_BYTES = 16


def follow(
    path: str | os.PathLike[str],
    *,
    dictionary: Dictionaries | None = None,
    poll_interval: float = 0.1,
    memory_limit: int | None = native.DEFAULT_MEMORY_LIMIT,
) -> Iterator[bytes]:
    """The lines of a compressed file from its start, and then each new one as it is flushed.

    It never ends. It waits for a file that does not exist yet, goes on after its writer has
    crashed, and passes through every file of a rotation in order. Damage raises `DataError`.

    Parameters
    ----------
    poll_interval
        The seconds between looks at a file that has nothing new.
    dictionary, memory_limit
        As for `decompress`.

    Example
    -------
    >>> import contextree as ct, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with ct.open(f"{folder}/log.ctw", "w") as log:
    ...         _ = log.write(b"started\\n"), log.flush()
    ...         next(ct.follow(f"{folder}/log.ctw"))
    b'started\\n'
    """
    readable(dictionary)  # refuses a wrong argument now, not at the first line
    if not 0 < real("poll_interval", poll_interval) < float("inf"):
        raise ValueError(f"poll_interval must be positive and finite, not {poll_interval}")
    return _lines(os.path.abspath(path), dictionary, poll_interval, memory_limit)


def _lines(
    path: str, dictionary: Dictionaries | None, pause: float, memory_limit: int | None
) -> Iterator[bytes]:
    following: IO[bytes] | None = None
    try:
        while True:
            while (raw := following or _open_after(path, None)) is None:
                time.sleep(pause)
            following, line, head = None, bytearray(), b""
            with raw:
                file = CompressedFile(raw, dictionary=dictionary, memory_limit=memory_limit)
                # A file is read once more after the next appears, as it may have grown meanwhile.
                while (start := _head(raw)).startswith(head):
                    head = start if len(start) == _HEAD_BYTES else b""
                    yield from _whole_lines(file, line)
                    if following is not None:
                        break
                    if (following := _open_after(path, os.fstat(raw.fileno()))) is None:
                        time.sleep(pause)
            if line:
                yield bytes(line)
    finally:
        if following is not None:
            following.close()


def _whole_lines(file: CompressedFile, line: bytearray) -> Iterator[bytes]:
    """The lines that have arrived. `line` keeps the start of one that has not ended."""
    with suppress(TruncatedError):
        while part := file.readline():
            line += part
            if line.endswith(b"\n"):
                yield bytes(line)
                line.clear()


def _head(raw: IO[bytes]) -> bytes:
    position = raw.tell()
    raw.seek(0)
    head = raw.read(_HEAD_BYTES)
    raw.seek(position)
    return head


def _open_after(path: str, last: os.stat_result | None) -> IO[bytes] | None:
    """The file that comes after `last` in the rotation, or with no `last` the present one."""
    if last is None:
        with suppress(FileNotFoundError):
            return open(path, "rb", 0)
        return None
    with suppress(FileNotFoundError):
        if os.path.samestat(last, os.stat(path)):
            return None
    with suppress(FileNotFoundError):
        files = generations(path)
        places = [at for at, (_, status) in enumerate(files) if os.path.samestat(status, last)]
        is_newer = [status.st_mtime_ns >= last.st_mtime_ns for _, status in files]
        later = files[places[-1] + 1 :] if places else list(compress(files, is_newer)) or files[-1:]
        if later:
            raw = open(later[0][0], "rb", 0)  # noqa: SIM115
            # Names that moved during the search are looked at again.
            is_settled = list(map(_identity, generations(path))) == list(map(_identity, files))
            if is_settled and os.path.samestat(os.fstat(raw.fileno()), later[0][1]):
                return raw
            raw.close()
    return None


def _identity(file: tuple[str, os.stat_result]) -> tuple[str, int]:
    return file[0], file[1].st_ino
