"""Bodies as requests and urllib3 want them."""

import io
from collections.abc import Buffer, Generator, Iterator, Mapping
from typing import Any

import urllib3
from requests import PreparedRequest
from requests.utils import rewind_body
from urllib3.util.request import body_to_chunks

from contextree._errors import Error
from contextree._http.bodies import decoded
from contextree._http.forms import PACKET_BYTES, Decoder


def as_bytes(chunk: Any) -> bytes:
    return chunk.encode() if isinstance(chunk, str) else bytes(memoryview(chunk))


class Chunks:
    """A request's file or iterable. A second pass rewinds it, or raises if it cannot."""

    def __init__(self, request: PreparedRequest) -> None:
        self._request, self._has_begun = request, False

    def __iter__(self) -> Iterator[bytes]:
        if self._has_begun:
            rewind_body(self._request)
        self._has_begun = True
        return map(as_bytes, body_to_chunks(self._request.body, "POST", PACKET_BYTES).chunks or ())


class _Pieces(io.RawIOBase):
    """A file whose content comes from an iterator."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._piece = pieces, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer)
        piece = self._piece or memoryview(next(self._pieces, b""))
        size = min(len(view), len(piece))
        view[:size], self._piece = piece[:size], piece[size:]
        return size


class Download(urllib3.HTTPResponse):
    """A response whose body is `pieces`, and whose connection is that of `wire`."""

    def __init__(
        self, wire: urllib3.HTTPResponse, pieces: Iterator[bytes], headers: Mapping[str, str]
    ) -> None:
        self._wire = wire
        super().__init__(
            io.BufferedReader(_Pieces(pieces), PACKET_BYTES),
            headers,
            wire.status,
            wire.version,
            reason=wire.reason,
            preload_content=False,
            decode_content=False,
            original_response=wire._original_response,  # where a session looks for cookies
            retries=wire.retries,
            request_url=wire.url,
        )

    def stream(
        self, amt: int | None = PACKET_BYTES, decode_content: bool | None = None
    ) -> Generator[bytes]:
        """Unlike urllib3's, it never waits for `amt` bytes while it has some."""
        while piece := self.read1(amt, decode_content):
            yield piece

    def tell(self) -> int:
        """The bytes on the wire so far, as for urllib3's own codings."""
        return self._wire.tell()

    def release_conn(self) -> None:
        self._wire.release_conn()

    def shutdown(self) -> None:
        self._wire.shutdown()

    def close(self) -> None:
        super().close()
        self._wire.close()


def arriving(wire: urllib3.HTTPResponse) -> Iterator[bytes]:
    return iter(lambda: wire.read1(PACKET_BYTES, decode_content=False), b"")


def undone(
    wire: urllib3.HTTPResponse, chunks: Iterator[bytes], decoder: Decoder
) -> Iterator[bytes]:
    """The content of `chunks`. requests turns the error for a bad body into its own."""
    try:
        yield from decoded(chunks, decoder)
    except Error as error:
        wire.close()
        wire.release_conn()
        raise urllib3.exceptions.DecodeError(str(error)) from error
