"""Coding and decoding a body piece by piece."""

import zlib
from collections.abc import Iterable, Iterator

from contextree._errors import DataError, LimitError, TruncatedError
from contextree._native.compression import MAX_LEVEL
from contextree.compression._dictionary_set import (
    Dictionaries,
)
from contextree.compression._frames import Compressor, new_reader

# Chunks are gathered up to a block's length, since each flush costs a block's header.
BATCH_BYTES = 256 << 10
# A frame's header with that of its first block, and the block that ends it.
OPENING_BYTES, CLOSING_BYTES = 16, 5
# Each layer may have a model of its own, so a peer must not choose their number.
MAX_LAYERS = 3


class BodyTooLarge(LimitError):
    """A body's decoded size is over its cap."""


def encode(compressor: Compressor, chunk: bytes, more: bool) -> bytes:
    """Code a chunk so that the other end can decode all of it at once."""
    return compressor.compress(chunk, Compressor.FLUSH_BLOCK if more else Compressor.FLUSH_FRAME)


def pays(plain: int, coded: int, more: bool) -> bool:
    """Whether to code a body, given the sizes of its beginning.

    If more follows, there must be enough to spare for a rest that does not shrink.
    """
    return coded + (CLOSING_BYTES + plain // 16 if more else 0) < plain


def _check_size(size: int, cap: int, cap_name: str) -> None:
    if size > cap:
        raise BodyTooLarge(f"the decoded body is over {cap} bytes; raise {cap_name}")


class BodyDecoder:
    """Decodes one body, refusing it as soon as its headers declare more than `cap` bytes."""

    def __init__(
        self,
        dictionary: Dictionaries | None,
        cap: int,
        cap_name: str,
        memory_limit: int | None,
        max_level: int = MAX_LEVEL,
    ) -> None:
        self._reader = new_reader(dictionary, 1, memory_limit, many=True, max_level=max_level)
        self._cap, self._cap_name = cap, cap_name
        self._is_empty = True

    def push(self, chunk: bytes) -> None:
        self._is_empty = self._is_empty and not chunk
        self._reader.push(chunk)
        _check_size(self._reader.position + self._reader.waiting, self._cap, self._cap_name)

    @property
    def waiting(self) -> int:
        """How many bytes `read` has to decode."""
        return self._reader.waiting

    def read(self) -> bytes:
        """The next piece of content, or nothing if that needs more input."""
        return b"" if self._reader.needs_input else self._reader.read(BATCH_BYTES)

    def finish(self) -> None:
        """Raise unless the body, all of which has been read, was whole or empty."""
        if not self._is_empty:
            self._reader.finish()
            self._reader.read(1)


class Inflater:
    """`BodyDecoder` for gzip or deflate that was laid over `ctw`."""

    waiting = 0  # zlib is quick enough for an event loop

    def __init__(self, cap: int, cap_name: str) -> None:
        self._cap, self._cap_name = cap, cap_name
        self._member: zlib._Decompress | None = None
        self._input, self._size = b"", 0

    def push(self, chunk: bytes) -> None:
        self._input += chunk

    def read(self) -> bytes:
        content = b""
        while not content and (self._input or self._member):
            member = self._member or zlib.decompressobj(32 + zlib.MAX_WBITS)  # either header
            try:
                content = member.decompress(self._input, BATCH_BYTES)
            except zlib.error as error:
                raise DataError(f"its gzip or deflate coding is damaged ({error})") from error
            self._input = member.unused_data if member.eof else member.unconsumed_tail
            self._member = None if member.eof else member
            if not self._input:
                break
        self._size += len(content)
        _check_size(self._size, self._cap, self._cap_name)
        return content

    def finish(self) -> None:
        if self._member:
            raise TruncatedError("its gzip or deflate coding is cut short")


def decoded(chunks: Iterable[bytes], decoder: BodyDecoder) -> Iterator[bytes]:
    for chunk in chunks:
        decoder.push(chunk)
        yield from iter(decoder.read, b"")
    decoder.finish()
