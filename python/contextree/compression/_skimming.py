"""Reads a compressed file's headers, and passes over the rest."""

import io
from typing import IO

from contextree._arguments import UNLIMITED
from contextree._native import compression as native

_PAGE = 4 << 10
_LONGEST_READ = 256 << 10


def can_seek(file: object) -> bool:
    return bool(getattr(file, "seekable", bool)())


def skim(file: IO[bytes], frames: native.Survey, origin: int, target: int = UNLIMITED) -> int:
    """Survey the frames from `origin` on, until past `target` of content. Returns their size."""
    size = max(file.seek(0, io.SEEK_END) - origin, 0)
    offset: int | None = frames.offset_to_skim(size)
    length, read = _PAGE, range(0)
    while offset is not None:
        # Where headers lie close together, longer reads are quicker.
        is_close = read.start <= offset < read.stop + _PAGE // 2
        length = min(2 * length, _LONGEST_READ) if is_close else _PAGE
        file.seek(origin + offset)
        read = range(offset, offset + length)
        offset = frames.skim(read_exactly(file, length), target)
    return size


def read_exactly(file: IO[bytes], length: int) -> bytes:
    """`length` bytes, or all that are left. A raw file may give fewer at a time."""
    found = bytearray()
    while len(found) < length and (part := file.read(length - len(found))):
        found += part
    return bytes(found)
