"""Decoding a request's body before the application runs.

Django and whatever runs WSGI take a missing Content-Length for an empty body, and the length
is known only at the body's end.
"""

import re
from collections.abc import AsyncIterator
from functools import partial
from typing import IO

import anyio.lowlevel

from contextree._errors import Error, LimitError
from contextree._http.bodies import BATCH_BYTES, MAX_LAYERS, BodyDecoder, BodyTooLarge, Inflater
from contextree._http.fields import CODING
from contextree._http.threads import decoded_async, off_loop
from contextree._native.compression import model_memory
from contextree.asgi._headers import Headers, Message, Receive, Send
from contextree.compression._dictionary_set import (
    Dictionaries,
)

# A longer body waits in a temporary file.
SPOOL_BYTES = 1 << 20


class Disconnected(Exception):
    """The client left before the end of its request."""


class Unsupported(Error):
    """The request has a coding that cannot be undone."""


class RequestDecoder:
    """Decodes requests within a server's limits, and tells a client what was wrong with one."""

    def __init__(self, level: int, dictionary: Dictionaries | None, max_request: int) -> None:
        self._level, self._dictionary, self._max_request = level, dictionary, max_request

    async def decode(self, receive: Receive, layers: list[str], body: IO[bytes]) -> None:
        if len(layers) > MAX_LAYERS:
            raise Unsupported(f"it has more than {MAX_LAYERS} content codings")
        pieces = _chunks(receive)
        for decoder in [self._decoder(coding) for coding in layers]:
            pieces = decoded_async(pieces, decoder)
        async for piece in pieces:
            to_disk = len(piece) if body.tell() + len(piece) > SPOOL_BYTES else 0
            await off_loop(to_disk, partial(body.write, piece))

    def _decoder(self, coding: str) -> BodyDecoder | Inflater:
        cap = self._max_request, "max_request"
        if coding == CODING:
            return BodyDecoder(self._dictionary, *cap, model_memory(self._level), self._level)
        if coding in ("gzip", "x-gzip", "deflate"):
            return Inflater(*cap)
        raise Unsupported(f"only gzip or deflate may be applied after {CODING}")

    async def refuse(self, fault: Error, send: Send) -> None:
        # What follows a semicolon is advice for the server's owner, not for the client.
        status, cause = 400, str(fault).partition(";")[0]
        if isinstance(fault, BodyTooLarge):
            status = 413
        elif isinstance(fault, Unsupported):
            status = 415
        elif isinstance(fault, LimitError):
            status = 415
            cause = f"its level is too high. Send it at level {self._level} or lower, or uncoded"
        elif needs := re.search(r"needs dictionary \d+", cause):
            # The usual message gives the server's id, with which anyone could probe its samples.
            cause = f"it {needs[0]}, which this server lacks. Send it without one"
        body = f"cannot decode the request: {cause}\n".encode()
        headers = Headers([])
        headers.set("content-type", "text/plain; charset=utf-8")
        headers.set("content-length", str(len(body)))
        headers.set("accept-encoding", CODING)
        await send({"type": "http.response.start", "status": status, "headers": headers.raw})
        await send({"type": "http.response.body", "body": body})


async def _chunks(receive: Receive) -> AsyncIterator[bytes]:
    more = True
    while more:
        message = await receive()
        if message["type"] != "http.request":
            raise Disconnected
        more = message.get("more_body", False)
        yield message.get("body", b"")


def replay(body: IO[bytes], receive: Receive) -> Receive:
    """A `receive` that gives what was written to `body`, and then what the server has to say."""
    length, more = body.tell(), True
    body.seek(0)

    async def receive_decoded() -> Message:
        nonlocal more
        await anyio.lowlevel.checkpoint()  # before the read, so that a cancelled call loses nothing
        if not more:
            return await receive()
        piece = body.read(BATCH_BYTES)
        more = body.tell() < length
        return {"type": "http.request", "body": piece, "more_body": more}

    return receive_decoded
