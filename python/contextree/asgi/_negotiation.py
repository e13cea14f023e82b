"""Which responses may be coded, and how that changes the headers in both directions."""

import re

from contextree._http.bodies import CLOSING_BYTES, OPENING_BYTES
from contextree._http.fields import (
    BYTE_HEADERS,
    CODING,
    DICTIONARY_HEADER,
    DIGESTS,
    directives,
    items,
    marked,
    tag_mark,
    unmarked,
)
from contextree.asgi._headers import Headers, Message
from contextree.compression._dictionary_set import (
    Dictionaries,
    readable,
)

# A client that sends only `*` has probably never heard of the coding.
_ACCEPTED = re.compile(rf"{CODING}(?:\s*;\s*q=(?:1(?:\.0*)?|0\.0*[1-9]\d*))?")

# Coding these would take long and save next to nothing. gRPC has a compression of its own.
_ALREADY_COMPRESSED = re.compile(
    r"image/(?:avif|gif|jpeg|png|webp)|audio/(?:aac|mp4|mpeg|ogg|webm)|video/|font/woff"
    r"|application/(?:gzip|zip|zstd|x-xz|grpc)"
)

# Words in the names of headers that say who is asking: X-Api-Key, X-Auth-Token and the like.
_CREDENTIAL = re.compile(rb"auth|cookie|api[-_]?key|token|secret|session")


class Negotiation:
    """What one request allows."""

    def __init__(
        self, method: str, request: Headers, dictionary: Dictionaries | None, compress_private: bool
    ) -> None:
        self.accepted = any(map(_ACCEPTED.fullmatch, items(request.get("accept-encoding"))))
        by_id = {str(one.id): one for one in readable(dictionary)}
        self.dictionary = by_id.get(request.get(DICTIONARY_HEADER))
        self.method = method
        self._vary = ["Accept-Encoding"] + ([DICTIONARY_HEADER.title()] if dictionary else [])
        self._mark = tag_mark(self.dictionary.id if self.dictionary else None)
        self._held_tags = request.get("if-none-match")
        self._guards_secrets = not compress_private
        self._has_credentials = any(_CREDENTIAL.search(name) for name, _ in request.raw)

    def prepare(self, request: Headers) -> None:
        """Make the request's headers those for the application."""
        if tags := request.get("if-match"):
            request.set("if-match", unmarked(tags))
        if tags := self._held_tags:
            if self.method not in ("GET", "HEAD"):
                tags = unmarked(tags)
            elif self.accepted:  # a stored form that this client cannot decode must not match
                tags = tags.replace(self._mark, '"')
            request.set("if-none-match", tags)
        # If-Range stays: ranges are of the plain bytes, and do not continue coded ones.

        # Compression further in must not get there first. It is left the responses that are
        # known by now to be private.
        if self.accepted and not (self._guards_secrets and self._has_credentials):
            request.set("accept-encoding", CODING)

    def may_code(self, status: int, headers: Headers) -> bool:
        """Whether a response may be coded. For a 304, whether the one that it stands for may."""
        cache = directives(headers.get("cache-control"))
        return self.accepted and not (
            status < 200
            or status in (204, 205, 206)
            or any(map(headers.get, ("content-encoding", "content-range", "signature")))
            or "no-transform" in cache
            or _ALREADY_COMPRESSED.match(headers.get("content-type").lower())
            or (self._guards_secrets and self._is_private(headers, cache))
        )

    def _is_private(self, headers: Headers, cache: set[str]) -> bool:
        """Whether a response is for one user only, much as a shared cache tells (RFC 9111, 3.5)."""
        return bool(
            cache & {"private", "no-store"}
            or headers.get("set-cookie")
            or (self._has_credentials and not cache & {"public", "s-maxage"})
        )

    def add_vary(self, headers: Headers) -> None:
        if "*" not in (varies := items(headers.get("vary"))):
            added = [name for name in self._vary if name.lower() not in varies]
            headers.set("vary", ", ".join(filter(None, [headers.get("vary"), *added])))

    def describe_coded(self, headers: Headers, length: int | None) -> None:
        self._drop_plain(headers)
        headers.set("content-encoding", CODING)
        if length is not None and not headers.get("transfer-encoding"):
            headers.set("content-length", str(length))

    def describe_head(self, headers: Headers) -> None:
        """For a HEAD whose body was not made. It omits what only coding tells (RFC 9110, 9.3.2)."""
        length = headers.get("content-length")
        if not (length.isdecimal() and int(length) <= OPENING_BYTES + CLOSING_BYTES):
            self._drop_plain(headers)

    def describe_not_modified(self, headers: Headers) -> None:
        """A 304 has the tag of the form that the client holds (RFC 9110, 15.4.5)."""
        tag, may_code = headers.get("etag"), self.may_code(304, headers)
        holds_coded = self.accepted and marked(tag, self._mark) in self._held_tags
        if (tag and holds_coded) or (may_code and tag not in self._held_tags):
            self._drop_plain(headers)
        elif may_code:
            headers.drop(*BYTE_HEADERS)

    def coded_trailers(self, message: Message) -> Message:
        trailers = Headers(message.get("headers", ()))
        self._drop_plain(trailers)
        return {**message, "headers": trailers.raw}

    def _drop_plain(self, headers: Headers) -> None:
        """Take out what is true only of the plain bytes."""
        announced = [name for name in items(headers.get("trailer")) if name not in DIGESTS]
        headers.drop("accept-ranges", "trailer", *BYTE_HEADERS)
        if announced:
            headers.set("trailer", ", ".join(announced))
        if tag := headers.get("etag"):
            headers.set("etag", marked(tag, self._mark))
