"""The `ctw` content coding: what the middleware and the transports share."""

import threading
from collections.abc import Callable
from typing import TypeVar

import anyio.to_thread

from contextree._errors import LimitError
from contextree.compression._dictionary import Dictionary
from contextree.compression._frames import Compressor, new_reader
from contextree.compression._streams import CHUNK

CODING = "ctw"
DICTIONARY_HEADER = "ctw-dictionary"

# Headers that describe a body's exact bytes, and are wrong once it is coded or decoded.
BYTE_HEADERS = ("content-length", "content-md5", "content-digest", "repr-digest", "digest")

# Coding this much takes about as long as a trip to a worker thread and back.
_INLINE_BYTES = 2048

_Result = TypeVar("_Result")


class BodyTooLarge(LimitError):
    """A body's decoded size is over its cap."""


def items(header: str) -> list[str]:
    """The members of a comma-separated header, in lower case."""
    return [item for part in header.lower().split(",") if (item := part.strip())]


def inner_codings(content_encoding: str) -> str | None:
    """What is left of a Content-Encoding without its outer `ctw`, or None if it has none."""
    codings = items(content_encoding)
    return ", ".join(codings[:-1]) if codings[-1:] == [CODING] else None


async def off_loop(size: int, work: Callable[[], _Result]) -> _Result:
    """Do `work` on `size` bytes, in a worker thread unless it is brief."""
    return work() if size <= _INLINE_BYTES else await anyio.to_thread.run_sync(work)


def encode(compressor: Compressor, chunk: bytes, more: bool) -> bytes:
    """Code a chunk so that the other end can decode all of it at once."""
    return compressor.compress(chunk, Compressor.FLUSH_BLOCK if more else Compressor.FLUSH_FRAME)


async def encode_async(compressor: Compressor, chunk: bytes, more: bool) -> bytes:
    return await off_loop(len(chunk), lambda: encode(compressor, chunk, more))


class BodyDecoder:
    """Decodes one body, refusing it as soon as its headers declare more than `cap` bytes."""

    def __init__(
        self,
        dictionary: Dictionary | None,
        cap: int,
        cap_name: str,
        memory_limit: int | None,
        max_level: int = 9,
    ) -> None:
        self._reader = new_reader(dictionary, 1, memory_limit, many=True, max_level=max_level)
        self._cap, self._cap_name = cap, cap_name
        self._lock, self._held, self._is_reading = threading.Lock(), b"", False

    def push(self, chunk: bytes, more: bool) -> None:
        self._reader.push(chunk)
        if not more:
            self._reader.finish()
        if self._reader.position + self._reader.waiting > self._cap:
            raise BodyTooLarge(
                f"the decoded body is over {self._cap} bytes; raise {self._cap_name}"
            )

    @property
    def needs_input(self) -> bool:
        return not self._is_reading and self._reader.needs_input

    @property
    def at_end(self) -> bool:
        return not self._is_reading and self._reader.at_end

    def read(self) -> bytes:
        return self._reader.read(CHUNK)

    async def read_async(self) -> bytes:
        """If this is cancelled, its thread still finishes, and the next call returns the result."""
        size = CHUNK if self._is_reading else self._reader.waiting
        self._is_reading = True
        await off_loop(size, self._read_ahead)
        content, self._held, self._is_reading = self._held, b"", False
        return content

    def _read_ahead(self) -> None:
        with self._lock:
            self._held = self._held or self.read()
