"""Which responses may be coded, and how that changes the headers in both directions."""

import functools
import re

from contextree._http.bodies import BodyCoding
from contextree._http.fields import (
    BYTE_HEADERS,
    CODING,
    CODING_2,
    DICTIONARY_HEADER,
    DIGESTS,
    directives,
    items,
    marked,
    tag_mark,
    unmarked,
)
from contextree._http.forms import Encoder
from contextree.asgi._headers import Headers, Message
from contextree.compression._dictionary import Dictionary
from contextree.compression._dictionary_set import Dictionaries, readable

# A client that sends only `*` has probably never heard of the coding.
_ACCEPTED = re.compile(rf"{CODING}(2)?(?:\s*;\s*q=(?:1(?:\.0*)?|0\.0*[1-9]\d*))?")

# Coding these would take long and save next to nothing. gRPC has a compression of its own.
_ALREADY_COMPRESSED = re.compile(
    r"image/(?:avif|gif|jpeg|png|webp)|audio/(?:aac|mp4|mpeg|ogg|webm)|video/|font/woff"
    r"|application/(?:gzip|zip|zstd|x-xz|grpc)"
)

# Words in the names of headers that say who is asking: X-Api-Key, X-Auth-Token and the like.
_CREDENTIAL = re.compile(r"auth|cookie|api[-_]?key|token|secret|session")


@functools.lru_cache(maxsize=64)
def _accepted_version(accept_encoding: str) -> int:
    """The latest version of the coding that a client reads, or 0 for none."""
    found = filter(None, map(_ACCEPTED.fullmatch, items(accept_encoding)))
    return max((int(match[1] or 1) for match in found), default=0)


class Policy:
    """The middleware's settings for responses."""

    def __init__(
        self,
        bodies: BodyCoding,
        dictionary: Dictionaries | None,
        minimum_size: int,
        compress_private: bool,
    ) -> None:
        self.bodies, self.minimum_size = bodies, minimum_size
        self.dictionaries = {str(one.id): one for one in readable(dictionary)}
        self.guards_secrets = not compress_private
        self.least_version = 1 if bodies.writes_version_1 else 2
        self.vary = ["Accept-Encoding"] + ([DICTIONARY_HEADER.title()] if dictionary else [])

    def add_vary(self, headers: Headers) -> None:
        if not (stated := headers.get("vary")):
            headers.set("vary", ", ".join(self.vary))
        elif "*" not in (varies := items(stated)):
            added = [name for name in self.vary if name.lower() not in varies]
            headers.set("vary", ", ".join([stated, *added]))


class Negotiation:
    """What one request allows."""

    def __init__(self, method: str, request: Headers, policy: Policy) -> None:
        self.method, self.policy = method, policy
        self._version = _accepted_version(request.get("accept-encoding"))
        self.accepted = self._version >= policy.least_version
        self._dictionary: Dictionary | None = None
        if offered := request.get(DICTIONARY_HEADER):
            ids = items(offered)
            for name, dictionary in policy.dictionaries.items():
                if name in ids:
                    self._dictionary = dictionary
                    break
        self._held_tags = request.get("if-none-match")
        self._may_be_private = (
            self.accepted
            and policy.guards_secrets
            and _CREDENTIAL.search(" ".join(request.values)) is not None
        )

    @property
    def _mark(self) -> str:
        coding = CODING if self._version == 1 else CODING_2
        return tag_mark(coding, self._dictionary.id if self._dictionary else None)

    def encoder(self, length: int | None) -> Encoder:
        return self.policy.bodies.encoder(self._dictionary, self._version, length)

    def is_too_short(self, stated_length: str) -> bool:
        is_number = stated_length.isdecimal() and len(stated_length) < 20
        return is_number and int(stated_length) < self.policy.minimum_size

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
        if self.accepted and not self._may_be_private:
            request.set("accept-encoding", CODING)

    def may_code(self, status: int, headers: Headers) -> bool:
        """Whether a response may be coded. For a 304, whether the one that it stands for may."""
        cache = directives(stated) if (stated := headers.get("cache-control")) else set()
        return self.accepted and not (
            status < 200
            or status in (204, 205, 206)
            or headers.has_any(("content-encoding", "content-range", "signature"))
            or "no-transform" in cache
            or _ALREADY_COMPRESSED.match(headers.get("content-type").lower())
            or (self.policy.guards_secrets and self._is_private(headers, cache))
        )

    def _is_private(self, headers: Headers, cache: set[str]) -> bool:
        """Whether a response is for one user only, much as a shared cache tells (RFC 9111, 3.5)."""
        return bool(
            cache & {"private", "no-store"}
            or headers.get("set-cookie")
            or (self._may_be_private and not cache & {"public", "s-maxage"})
        )

    def describe_coded(self, headers: Headers, coding: str, length: int | None) -> None:
        self._drop_plain(headers)
        headers.set("content-encoding", coding)
        if length is not None and not headers.get("transfer-encoding"):
            headers.set("content-length", str(length))

    def describe_head(self, headers: Headers) -> None:
        """For a HEAD whose body was not made. It omits what only coding tells (RFC 9110, 9.3.2)."""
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
        headers.drop("accept-ranges", *BYTE_HEADERS)
        if trailer := headers.get("trailer"):
            headers.drop("trailer")
            if announced := [name for name in items(trailer) if name not in DIGESTS]:
                headers.set("trailer", ", ".join(announced))
        if tag := headers.get("etag"):
            headers.set("etag", marked(tag, self._mark))
