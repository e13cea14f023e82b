"""Coding a response as the application sends it."""

import math
from contextlib import suppress

import anyio
import anyio.abc

from contextree._http.bodies import BATCH_BYTES, CLOSING_BYTES, OPENING_BYTES, pays
from contextree._http.threads import encode_async
from contextree.asgi._headers import App, Headers, Message, Receive, Scope, Send
from contextree.asgi._negotiation import Negotiation
from contextree.compression._frames import Compressor

# The seconds that chunks wait for more: those that are worth a block, the shorter ones and the
# first, and headers that have no body yet.
_BRIEF_WAIT, _LONG_WAIT, _HEADERS_WAIT = 0.005, 0.05, 0.5
_WORTH_A_BLOCK = 64


class Responder:
    """An ASGI `send` for one response to a client that accepts the coding.

    It holds the start back until it has seen enough of the body to tell whether coding pays, and
    gathers chunks that come close together. A timer sends what is held if the application pauses.
    """

    def __init__(self, send: Send, negotiation: Negotiation, level: int) -> None:
        self._send, self._negotiation, self._level = send, negotiation, level
        self._compressor: Compressor | None = None
        self._is_left_alone, self._gathers = True, False
        self._start: Message | None = None
        self._stated_length = ""
        self._pushes: list[Message] = []
        self._chunks: list[bytes] = []
        self._size, self._since, self._due = 0, 0.0, math.inf
        self._timers: anyio.abc.TaskGroup
        self._timer_runs = False
        self._sending = anyio.Lock(fast_acquire=True)
        self._fault: Exception | None = None

    async def serve(self, app: App, scope: Scope, receive: Receive) -> None:
        error = None
        async with anyio.create_task_group() as self._timers:
            try:
                await app(scope, receive, self)
            except Exception as raised:
                error = raised  # the task group would wrap it
            await self._flush_quietly()
            if self._timer_runs:
                self._timers.cancel_scope.cancel()
        if error is not None:
            raise error

    async def __call__(self, message: Message) -> None:
        kind = message["type"]
        if kind == "http.response.start":
            await self._begin(message)
        elif self._is_left_alone:
            await self._send(message)
        elif kind == "http.response.body":
            await self._take(bytes(message.get("body", b"")), message.get("more_body", False))
        elif kind == "http.response.push" and self._start:
            self._pushes.append(message)
        else:
            await self._flush(more=True)
            if kind == "http.response.trailers" and self._compressor:
                message = self._negotiation.coded_trailers(message)
            await self._send(message)

    async def _begin(self, start: Message) -> None:
        negotiation, headers = self._negotiation, Headers(start.get("headers", ()))
        negotiation.add_vary(headers)
        if start["status"] == 304:
            negotiation.describe_not_modified(headers)
        elif negotiation.may_code(start["status"], headers):
            self._is_left_alone = False
            if not headers.get("content-type").lower().startswith("text/event-stream"):
                self._start, self._gathers = {**start, "headers": headers.raw}, True
                self._stated_length = headers.get("content-length")
                if not self._stated_length:
                    self._flush_by(anyio.current_time() + _HEADERS_WAIT)
                return
            self._compressor = self._new_compressor()
            negotiation.describe_coded(headers, None)
        await self._send({**start, "headers": headers.raw})

    async def _take(self, chunk: bytes, more: bool) -> None:
        now = anyio.current_time()
        if chunk:
            self._since = self._since if self._chunks else now
            self._chunks.append(chunk)
            self._size += len(chunk)
        if not (more and self._gathers) or self._fault:
            await self._flush(more)
        elif self._chunks:
            due = self._since + self._wait()
            if now >= due:
                await self._flush(more)
            else:
                self._flush_by(due)

    def _wait(self) -> float:
        """How long the chunks that are held may wait for more."""
        if self._start and self._stated_length == str(self._size):
            return _HEADERS_WAIT  # only the end is missing, and with it the coded length is known
        if self._size >= BATCH_BYTES:
            return 0.0
        return _LONG_WAIT if self._start or self._size < _WORTH_A_BLOCK else _BRIEF_WAIT

    def _flush_by(self, due: float) -> None:
        self._due = due
        if not self._timer_runs:
            self._timer_runs = True
            self._timers.start_soon(self._run_timer)

    async def _run_timer(self) -> None:
        while self._due < math.inf and not self._fault:
            await anyio.sleep(_BRIEF_WAIT)
            if anyio.current_time() >= self._due:
                await self._flush_quietly()
        self._timer_runs = False

    async def _flush_quietly(self) -> None:
        """Flush while the application is not sending. Its next `send` raises any fault."""
        self._due = math.inf
        if self._start or self._chunks or self._sending.locked():
            with suppress(Exception):
                await self._flush(more=True)

    async def _flush(self, more: bool) -> None:
        async with self._sending:
            if self._fault:
                raise self._fault
            body = b"".join(self._chunks)
            self._chunks, self._size, self._due = [], 0, math.inf
            try:
                if self._start:
                    body = await self._open(self._start, body, more)
                elif self._compressor and (body or not more):
                    body = await encode_async(self._compressor, body, more)
                if body or not more:
                    message = {"type": "http.response.body", "body": body, "more_body": more}
                    await self._send(message)
            except BaseException as fault:
                # What was taken is gone, so nothing may follow it.
                cancelled = RuntimeError("sending an earlier part of this response was cancelled")
                self._fault = fault if isinstance(fault, Exception) else cancelled
                raise

    async def _open(self, start: Message, body: bytes, more: bool) -> bytes:
        """Choose the coding and send the start. Return the first of the body, to send next."""
        headers = Headers(start["headers"])
        if len(body) > OPENING_BYTES:
            compressor = self._new_compressor()
            coded = await encode_async(compressor, body, more)
            # An open-ended feed earns its frame back once the model has seen a line or two.
            is_feed = more and len(body) >= _WORTH_A_BLOCK and not self._stated_length
            if pays(len(body), len(coded) - is_feed * (OPENING_BYTES + CLOSING_BYTES), more):
                self._compressor, body = compressor, coded
                # Trailers need chunks, which rule out a length.
                is_sized = not more and not start.get("trailers")
                self._negotiation.describe_coded(headers, len(coded) if is_sized else None)
        elif not body and self._negotiation.method == "HEAD":
            self._negotiation.describe_head(headers)
        self._gathers = self._compressor is not None
        await self._send({**start, "headers": headers.raw})
        while self._pushes:
            await self._send(self._pushes.pop(0))
        self._start = None
        return body

    def _new_compressor(self) -> Compressor:
        # The members of a set may have been trained at different levels.
        dictionary = self._negotiation.dictionary
        return Compressor(None if dictionary else self._level, dictionary=dictionary)


def only_vary(send: Send, negotiation: Negotiation) -> Send:
    """The `send` for a client that does not accept the coding."""

    async def send_with_vary(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = Headers(message.get("headers", ()))
            negotiation.add_vary(headers)
            message = {**message, "headers": headers.raw}
        await send(message)

    return send_with_vary
