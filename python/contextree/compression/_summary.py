"""Describes a compressed file without decoding it."""

from typing import IO, NamedTuple

from contextree._native import compression as native
from contextree.compression._skimming import can_seek, skim
from contextree.compression._streams import read_some


class Summary(NamedTuple):
    frames: int
    content: int
    memory: int
    dictionaries: list[int]
    unfinished: bool
    compressed: int


def survey(file: IO[bytes], *, trusts_spans: bool = True) -> Summary:
    """Describe the rest of `file` from its headers. All but whole blocks raise `DataError`.

    Passing over whole segments is quick, but a forged mark can hide what they hold.
    """
    frames, size = native.Survey(), 0
    if trusts_spans and can_seek(file):
        size = skim(file, frames, file.tell())
    else:
        while chunk := read_some(file):
            frames.push(chunk)
            size += len(chunk)
    frames.finish()
    return Summary(*frames.summary(), size)
