"""Taking a file for writing, so that whatever is written to it can be read."""

import io
import os
import stat
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import IO, Any

from contextree._errors import DataError
from contextree._native import compression as native
from contextree.compression._dictionary_set import Dictionaries, for_reader, readable
from contextree.compression._locks import lock, unlock
from contextree.compression._skimming import read_exactly, skim
from contextree.compression._streams import write_all
from contextree.compression._summary import Summary

type Reopen = Callable[[], IO[bytes]]

# A whole frame of version 2 has a mark within this many bytes of its end.
_TAIL = 64 << 10


def _regular_descriptor(file: Any) -> int | None:
    """The descriptor of the file on a disk that `file` writes to directly, if there is one."""
    # A wrapper's own `fileno` may reach around what it does to the bytes, as gzip's does.
    raw = getattr(file, "raw", file)
    if isinstance(raw, io.FileIO) and stat.S_ISREG(os.fstat(raw.fileno()).st_mode):
        return raw.fileno()
    return None


class Claim:
    """The sole right to write to a file, until `release`."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.descriptor = file, _regular_descriptor(file)
        self._is_locked = self.descriptor is not None and lock(self.descriptor, file.name)

    def release(self) -> None:
        # Closing would not do, while a forked child has a copy of the descriptor.
        if self._is_locked and self.descriptor is not None and not self._file.closed:
            unlock(self.descriptor)
        self._is_locked = False

    def prepare(
        self,
        dictionary: Dictionaries | None,
        memory_limit: int,
        *,
        appending: bool,
        reopen: Reopen | None = None,
    ) -> int:
        """Make the file end with a whole frame, and return the size of its content.

        A file that was opened for appending elsewhere is treated the same if it holds frames.
        """
        if not appending and (self.descriptor is None or "a" not in str(self._file.mode)):
            return 0
        with self._read_back(reopen) as existing:
            if existing is None or not (size := existing.seek(0, io.SEEK_END)):
                return 0
            existing.seek(0)
            if not appending and existing.read(len(native.MAGIC)) != native.MAGIC:
                existing.seek(0, io.SEEK_END)
                return 0
            existing.seek(0)
            try:
                keep, content, ending = _examine(existing, size, dictionary, memory_limit)
            except DataError as error:
                why = f"cannot append, as the new data would be unreadable: {error}"
                raise type(error)(why) from None
        if keep < size:
            self._file.truncate(keep)
        if existing is self._file or self.descriptor is not None:
            self._file.seek(keep)
        if ending:
            write_all(self._file, ending)
        return content

    def _read_back(self, reopen: Reopen | None) -> AbstractContextManager[IO[bytes] | None]:
        """The file, open for reading, unless it is a pipe or something else that keeps nothing."""
        if self.descriptor is not None:
            self._file.flush()
            for name in (self._file.name, f"/dev/fd/{self.descriptor}"):
                with suppress(FileNotFoundError, PermissionError):
                    is_same = os.path.samestat(os.stat(name), os.fstat(self.descriptor))
                    if is_same and not isinstance(name, int):
                        return open(name, "rb")
        if _can_read_back(self._file):
            return nullcontext(self._file)
        with suppress(FileNotFoundError):
            return nullcontext() if reopen is None else reopen()
        return nullcontext()


def _can_read_back(file: Any) -> bool:
    return all(getattr(file, ability, bool)() for ability in ("readable", "seekable"))


def _examine(
    existing: IO[bytes], size: int, dictionary: Dictionaries | None, memory_limit: int
) -> tuple[int, int, bytes]:
    """The bytes of the file to keep, the content seen in them, and what ends their last frame."""
    head = read_exactly(existing, _TAIL)
    first = native.Survey()
    with suppress(DataError):
        first.push(head)
    # Version 1 has no marks within a frame, and what it stores may look like one.
    frames = _from_last_marks(existing, size) if head.startswith(native.MAGIC + b"\2") else None
    frames = frames or native.Survey()
    skim(existing, frames, 0)
    start, found = Summary(*first.summary(), size), Summary(*frames.summary(), size)
    try:
        frames.finish()
        is_whole = not found.unfinished
    except DataError:
        is_whole = False
    held = [one.id for one in readable(dictionary)]
    if held and (others := {*start.dictionaries, *found.dictionaries}.difference(held)):
        given = " or ".join(map(str, held))
        raise DataError(f"the file needs dictionary {min(others)}, not {given}")
    if is_whole:
        return size, max(start.content, found.content), b""
    existing.seek(frames.tail_start(size))
    return frames.repair(existing.read(), for_reader(dictionary), memory_limit)


def _from_last_marks(existing: IO[bytes], size: int) -> native.Survey | None:
    """A survey of the file's end alone, unless the file is short."""
    length = _TAIL
    while length < size:
        existing.seek(size - length)
        if frames := native.Survey.from_first_mark(read_exactly(existing, length), size - length):
            return frames
        length *= 4
    return None
