"""What a client decides, whichever library makes its requests.

Headers are any mapping that ignores the case of names.
"""

import time
from collections.abc import Mapping, MutableMapping
from urllib.parse import urlsplit

from contextree._arguments import amount
from contextree._errors import LimitError
from contextree._http.bodies import MAX_LAYERS, BodyCoding, BodyDecoder, pays
from contextree._http.fields import (
    BYTE_HEADERS,
    CODING,
    CODINGS,
    DICTIONARY_HEADER,
    DIGESTS,
    directives,
    items,
    split_codings,
    unmarked,
)
from contextree._http.forms import Cap, Encoder, version_and_profile
from contextree._http.uploads import Batch
from contextree.compression._dictionary_set import Dictionaries, readable, writing

# This much of a long upload is coded to learn whether coding pays.
_TRIAL_BYTES = 32 << 10
# For this long after a refusal, a server is sent no coded request, so that few are sent twice.
_REFUSAL_SECONDS = 60.0
# With one of these, the body's bytes are vouched for or are coded already.
_EXACT_BYTES = ("content-encoding", "content-range", "signature", *DIGESTS)


class ClientCoding:
    """A client's settings, and the changes that they make to requests and responses."""

    def __init__(
        self,
        level: int | None,
        dictionary: Dictionaries | None,
        compress_requests: bool,
        max_response: int | None,
        memory_limit: int | None,
        memory: int,
    ) -> None:
        self._bodies = BodyCoding(level, dictionary, memory)
        self._dictionary, self._current = dictionary, writing(dictionary)
        self._ids = ", ".join(str(one.id) for one in readable(dictionary))
        # Nothing says what a server reads, so requests have the oldest version that they can.
        if self._current:
            self._version = version_and_profile(None, self._current)[0]
        else:
            self._version = 1 if self._bodies.writes_version_1 else 2
        self._compress_requests = compress_requests
        self._cap = Cap(amount("max_response", max_response), "max_response")
        self._memory_limit = amount("memory_limit", memory_limit)
        self._refusals: dict[str, float] = {}

    def encoder(self, length: int | None = None) -> Encoder:
        return self._bodies.encoder(self._current, self._version, length)

    def decoder(self) -> BodyDecoder:
        return BodyDecoder(self._dictionary, self._cap, self._memory_limit)

    def offer(self, method: str, headers: MutableMapping[str, str]) -> None:
        """Ask for `ctw`. A HEAD does not, so that it learns the length of the decoded body."""
        accepted = items(headers.get("accept-encoding", ""))
        if method == "HEAD" or accepted == ["identity"]:
            return
        if not any(item.startswith(CODING) for item in accepted):
            headers["accept-encoding"] = ", ".join([*CODINGS, *accepted])
        if self._ids:
            headers[DICTIONARY_HEADER] = self._ids
        else:  # a gateway may have copied it from a client that has other dictionaries
            headers.pop(DICTIONARY_HEADER, None)

    def may_code(self, url: object, headers: Mapping[str, str]) -> bool:
        """Whether a request has a body that may be coded."""
        return (
            self._compress_requests
            and ("transfer-encoding" in headers or headers.get("content-length", "0") != "0")
            and not any(name in headers for name in _EXACT_BYTES)
            and "no-transform" not in directives(headers.get("cache-control", ""))
            and not self._was_refused_lately(url)
        )

    def _was_refused_lately(self, url: object) -> bool:
        return bool(self._refusals) and time.time() < self._refusals.get(_server(url), 0)

    def note_refusal(self, url: object, status: int, headers: Mapping[str, str]) -> bool:
        """Whether a coded request was refused for its coding, so that the application never ran.

        A 413 is not such a refusal: the body is as large without the coding.
        """
        is_from_middleware = items(headers.get("accept-encoding", "")) == [CODING]
        if not (status == 415 or (status in (400, 503) and is_from_middleware)):
            return False
        now = time.time()
        lately = {server: end for server, end in self._refusals.copy().items() if now < end}
        self._refusals = {**lately, _server(url): now + _REFUSAL_SECONDS}
        return True

    def trial(self, first: Batch) -> bytes | None:
        """If coding pays, the coded form of a whole body, or of the start of a longer one."""
        plain, more = first
        plain = plain[:_TRIAL_BYTES] if more else plain
        coded = self.encoder(None if more else len(plain)).encode(plain, more)
        return coded if pays(len(plain), len(coded), more) else None


def _server(url: object) -> str:
    return urlsplit(str(url)).netloc


def describe_coded(headers: MutableMapping[str, str], length: int | None) -> None:
    """Make a request's headers those of its coded body."""
    # A server that lacks `ctw2` would pass a body of that name to its application undecoded.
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
