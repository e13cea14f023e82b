"""Decoding a request's body before the application runs.

Django and whatever runs WSGI take a missing Content-Length for an empty body, and the length
is known only at the body's end. Decoding starts once the body is there, so that a slow client
holds no model.
"""

from collections.abc import AsyncIterator
from contextlib import ExitStack
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO

import anyio.lowlevel

from contextree._errors import Error, LimitError
from contextree._http.bodies import LEAST_FRAME_MEMORY, MAX_LAYERS, BodyDecoder, Inflater, is_frames
from contextree._http.fields import CODING, CODINGS
from contextree._http.forms import BATCH_BYTES, BodyTooLarge, Cap, Decoder
from contextree._http.threads import decoded_async, off_loop
from contextree._native import compression as native
from contextree.asgi._budget import Share
from contextree.asgi._headers import Headers, Message, Receive, Send
from contextree.compression._dictionary_set import Dictionaries
from contextree.compression._summary import survey

_GZIP = ("gzip", "x-gzip", "deflate")
# A frame's model grows by less than this for each byte of content, at any level.
_MODEL_BYTES_PER_BYTE = 1024

_turn: anyio.lowlevel.RunVar[anyio.Lock] = anyio.lowlevel.RunVar("the turn of a large model")


class Disconnected(Exception):
    """The client left before the end of its request."""


class Unsupported(Error):
    """The request has a coding that cannot be undone."""


class Busy(Error):
    """The total has no room for the request's model."""


class RequestDecoder:
    """Decodes requests within a server's limits, and tells a client what was wrong with one."""

    def __init__(
        self, level: int, dictionary: Dictionaries | None, max_request: int, memory: int
    ) -> None:
        self._level, self._dictionary, self._memory = level, dictionary, memory
        self._cap = Cap(max_request, "max_request")
        # A longer body waits in a temporary file.
        self._spool_bytes = min(memory // 4, 1 << 20)

    async def decode(
        self, receive: Receive, layers: list[str], share: Share, files: ExitStack
    ) -> IO[bytes]:
        """The plain body, in a file that stands at its end and that `files` will close."""
        if len(layers) > MAX_LAYERS:
            raise Unsupported(f"it has more than {MAX_LAYERS} content codings")
        if any(coding not in (*CODINGS, *_GZIP) for coding in layers):
            raise Unsupported(f"only gzip or deflate may be applied after {CODING}")
        _grow(share, self._memory)
        body = await self._spool(self._chunks(receive), files)
        for coding in layers:
            with body as coded:
                body = await self._undo(coding, coded, share, files)
        share.resize(body.tell() if body.tell() <= self._spool_bytes else 0)
        return body

    async def _chunks(self, receive: Receive) -> AsyncIterator[bytes]:
        more, size = True, 0
        while more:
            message = await receive()
            if message["type"] != "http.request":
                raise Disconnected
            chunk, more = message.get("body", b""), message.get("more_body", False)
            size += len(chunk)
            self._cap.admit(size // 2 - 512)  # a body that does not shrink has grown a little
            yield chunk

    async def _spool(self, pieces: AsyncIterator[bytes], files: ExitStack) -> IO[bytes]:
        file = files.enter_context(SpooledTemporaryFile(self._spool_bytes))  # noqa: SIM115
        async for piece in pieces:
            to_disk = len(piece) if file.tell() + len(piece) > self._spool_bytes else 0
            await off_loop(to_disk, partial(file.write, piece))
        return file

    async def _undo(
        self, coding: str, coded: IO[bytes], share: Share, files: ExitStack
    ) -> IO[bytes]:
        async def through(decoder: Decoder) -> IO[bytes]:
            return await self._spool(decoded_async(_pieces(coded), decoder), files)

        if coding in _GZIP:
            return await through(Inflater(self._cap))
        length = coded.tell()
        coded.seek(0)
        limit = needed = self._memory
        if is_frames(coded.read(1)):
            limit = native.model_memory(self._level)
            needed = min(await off_loop(length // 16, partial(self._frames_memory, coded)), limit)
        decoder = BodyDecoder(self._dictionary, self._cap, limit, self._level)
        if needed <= self._memory:
            return await through(decoder)
        # `compress` and the clients of 0.1.0 do not cap their models, which must not add up.
        if needed > share.budget.total:
            raise LimitError("the model is larger than the total")
        if (turn := _turn.get(None)) is None:
            _turn.set(turn := anyio.Lock(fast_acquire=True))
        async with turn:
            _grow(share, needed)
            try:
                return await through(decoder)
            finally:
                share.resize(self._memory)

    def _frames_memory(self, coded: IO[bytes]) -> int:
        """The most that the model of these frames can take, going by their headers."""
        coded.seek(0)
        frames = survey(coded, trusts_spans=False)
        self._cap.admit(frames.content)
        return min(frames.memory, LEAST_FRAME_MEMORY + _MODEL_BYTES_PER_BYTE * frames.content)

    async def refuse(self, fault: Error, send: Send) -> None:
        status, cause = 400, str(fault)
        if isinstance(fault, BodyTooLarge):
            status, cause = 413, f"the decoded body is over {self._cap.most} bytes"
        elif isinstance(fault, Unsupported):
            status = 415
        elif isinstance(fault, Busy):
            status = 503
        elif isinstance(fault, LimitError):
            status = 415
            cause = (
                f"its level or memory is too high. Send it at level {self._level} or lower, or "
                f"uncoded. The memory for one request is {self._memory} bytes"
            )
        body = f"cannot decode the request: {cause}\n".encode()
        headers = Headers([])
        headers.set("content-type", "text/plain; charset=utf-8")
        headers.set("content-length", str(len(body)))
        headers.set("accept-encoding", CODING)
        if status == 503:
            headers.set("retry-after", "1")
        await send({"type": "http.response.start", "status": status, "headers": headers.raw})
        await send({"type": "http.response.body", "body": body})


def _grow(share: Share, size: int) -> None:
    if not share.resize(size):
        raise Busy("the server is short of memory. Send it uncoded, or later")


async def _pieces(file: IO[bytes]) -> AsyncIterator[bytes]:
    file.seek(0)
    while piece := file.read(BATCH_BYTES // 4):
        yield piece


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
