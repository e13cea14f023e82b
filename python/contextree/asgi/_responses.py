"""Coding a response as the application sends it."""

import re

from contextree._http import BYTE_HEADERS, CODING, encode_async, items
from contextree.asgi._headers import Headers, Message, Send
from contextree.compression._frames import Compressor

_ACCEPTED = re.compile(rf"{CODING}(?:\s*;\s*q=(?:1(?:\.0*)?|0\.0*[1-9]\d*))?")

# Coding these would take long and save next to nothing.
_ALREADY_COMPRESSED = re.compile(
    r"image/(?:avif|gif|jpeg|png|webp)|audio/(?:aac|mp4|mpeg|ogg|webm)|video/|font/woff"
    r"|application/(?:gzip|zip|zstd|x-xz)"
)


def accepts_coding(accept_encoding: str) -> bool:
    """Whether the client names `ctw`. One that sends only `*` has probably never heard of it."""
    return any(_ACCEPTED.fullmatch(item) for item in items(accept_encoding))


def _may_code(status: int, headers: Headers) -> bool:
    return not (
        status < 200
        or status in (204, 205, 206, 304)
        or headers.get("content-range")
        or "no-transform" in items(headers.get("cache-control"))
        or _ALREADY_COMPRESSED.match(headers.get("content-type").lower())
    )


class Responder:
    """An ASGI `send` for one response. Without a compressor, it only sets Vary."""

    def __init__(self, send: Send, compressor: Compressor | None, vary: list[str]) -> None:
        self._send, self._compressor, self._vary = send, compressor, vary
        # A start with a length waits for the first chunk, which may be all and give the new one.
        self._start: Message | None = None

    async def __call__(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            await self._begin(message)
        elif message["type"] == "http.response.body" and self._compressor:
            plain, more = message.get("body", b""), message.get("more_body", False)
            coded = await encode_async(self._compressor, plain, more)
            start, self._start = self._start, None
            if start and not more and len(coded) >= len(plain):
                await self._send(start)
                coded = plain
            elif start:
                await self._send(_as_coded(start, None if more else len(coded)))
            await self._send({**message, "body": coded})
        else:
            await self._send(message)

    async def _begin(self, start: Message) -> None:
        headers = Headers(start.get("headers", ()))
        if headers.get("content-encoding"):
            self._compressor = None
        elif "*" not in (varies := items(headers.get("vary"))):
            added = [name for name in self._vary if name.lower() not in varies]
            headers.set("vary", ", ".join(filter(None, [headers.get("vary"), *added])))
        start = {**start, "headers": headers.raw}
        if not (self._compressor and _may_code(start["status"], headers)):
            self._compressor = None
            await self._send(start)
        elif not headers.get("content-length"):
            await self._send(_as_coded(start, None))  # a stream's first chunk may be long in coming
        else:
            self._start = start


def _as_coded(start: Message, length: int | None) -> Message:
    headers = Headers(start["headers"])
    headers.drop("accept-ranges", *BYTE_HEADERS)
    headers.set("content-encoding", CODING)
    # Trailers and a stated transfer coding both need chunks, which rule out a length.
    if length is not None and not start.get("trailers") and not headers.get("transfer-encoding"):
        headers.set("content-length", str(length))
    if (tag := headers.get("etag")).startswith('"'):
        headers.set("etag", f"W/{tag}")  # a strong tag promises the same bytes
    return {**start, "headers": headers.raw}
