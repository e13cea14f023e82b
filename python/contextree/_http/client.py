"""What a client decides, whichever library makes its requests.

Headers are any mapping that ignores the case of names.
"""

import time
from collections.abc import Mapping, MutableMapping
from typing import TypeAlias

from contextree._arguments import amount
from contextree._errors import LimitError
from contextree._http.bodies import BATCH_BYTES, MAX_LAYERS, BodyDecoder, encode, pays
from contextree._http.fields import (
    BYTE_HEADERS,
    CODING,
    DICTIONARY_HEADER,
    DIGESTS,
    directives,
    items,
    split_codings,
    unmarked,
)
from contextree.compression._dictionary_set import (
    Dictionaries,
    writing,
)
from contextree.compression._frames import Compressor

# Some of a body, and whether more follows.
Batch: TypeAlias = tuple[bytes, bool]

# This much of a long upload is coded to learn whether coding pays.
_TRIAL_BYTES = 32 << 10
# A slow upload must not look idle to the server.
_GATHER_SECONDS = 1.0
# With one of these, the body's bytes are vouched for or are coded already.
_EXACT_BYTES = ("content-encoding", "content-range", "signature", *DIGESTS)


class Gatherer:
    """Joins an upload's chunks into batches."""

    def __init__(self, stated_length: str | None, error: type[Exception]) -> None:
        self._held, self._since = bytearray(), time.monotonic()
        self._stated_length, self._length, self._error = stated_length, 0, error

    def add(self, chunk: bytes) -> bool:
        """Hold `chunk`, and say whether a batch is due."""
        self._held += chunk
        self._length += len(chunk)
        is_late = time.monotonic() - self._since >= _GATHER_SECONDS
        return len(self._held) >= (1 if is_late else BATCH_BYTES)

    def take(self) -> bytes:
        batch, self._held, self._since = bytes(self._held), bytearray(), time.monotonic()
        return batch

    def finish(self) -> bytes:
        """The last batch. Once coded, a body of the wrong length would look whole to the server."""
        if self._stated_length is not None and int(self._stated_length) != self._length:
            raise self._error(
                f"the body has {self._length} bytes, but its Content-Length is "
                f"{self._stated_length}"
            )
        return self.take()


class ClientCoding:
    """A client's settings, and the changes that they make to requests and responses."""

    def __init__(
        self,
        level: int | None,
        dictionary: Dictionaries | None,
        compress_requests: bool,
        max_response: int | None,
        memory_limit: int | None,
    ) -> None:
        self._level, self._dictionary = level, dictionary
        self._compress_requests = compress_requests
        self._max_response = amount("max_response", max_response)
        self._memory_limit = amount("memory_limit", memory_limit)
        self.compressor()  # refuses bad arguments now, not at each request

    def compressor(self) -> Compressor:
        return Compressor(self._level, dictionary=self._dictionary)

    def decoder(self) -> BodyDecoder:
        return BodyDecoder(self._dictionary, self._max_response, "max_response", self._memory_limit)

    def offer(self, method: str, headers: MutableMapping[str, str]) -> None:
        """Ask for `ctw`. A HEAD does not, so that it learns the length of the decoded body."""
        accepted = items(headers.get("accept-encoding", ""))
        if method == "HEAD" or accepted == ["identity"]:
            return
        if not any(item.startswith(CODING) for item in accepted):
            headers["accept-encoding"] = ", ".join([CODING, *accepted])
        if current := writing(self._dictionary):
            headers[DICTIONARY_HEADER] = str(current.id)

    def may_code(self, headers: Mapping[str, str]) -> bool:
        """Whether a request has a body that may be coded."""
        return (
            self._compress_requests
            and ("transfer-encoding" in headers or headers.get("content-length", "0") != "0")
            and not any(name in headers for name in _EXACT_BYTES)
            and "no-transform" not in directives(headers.get("cache-control", ""))
        )

    def trial(self, first: Batch) -> bytes | None:
        """If coding pays, the coded form of a whole body, or of the start of a longer one."""
        plain, more = first
        plain = plain[:_TRIAL_BYTES] if more else plain
        coded = encode(self.compressor(), plain, more)
        return coded if pays(len(plain), len(coded), more) else None


def describe_coded(headers: MutableMapping[str, str], length: int | None) -> None:
    """Make a request's headers those of its coded body."""
    headers["content-encoding"] = CODING
    if length is None:
        headers.pop("content-length", None)
        headers["transfer-encoding"] = "chunked"
    else:
        headers.pop("transfer-encoding", None)
        headers["content-length"] = str(length)


def describe_decoded(method: str, status: int, headers: MutableMapping[str, str]) -> list[str]:
    """Make a response's headers those of its decoded body, and return the codings to undo."""
    inner, layers = split_codings(headers.get("content-encoding", ""))
    if len(layers) > MAX_LAYERS:
        raise LimitError(f"the response has more than {MAX_LAYERS} content codings")
    if status == 206:
        return []  # a part of a coded body cannot be decoded
    if "etag" in headers and (layers or status == 304):
        headers["etag"] = unmarked(headers["etag"])
    if not layers or method == "HEAD" or status in (204, 304):
        return []
    for name in ("content-encoding", *BYTE_HEADERS):
        headers.pop(name, None)
    if inner:
        headers["content-encoding"] = inner
    return layers
