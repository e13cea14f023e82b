"""Coding a response as the application sends it."""

import functools
import math
from contextlib import suppress

import anyio

from contextree._http.bodies import CLOSING_BYTES, OPENING_BYTES, pays
from contextree._http.forms import BATCH_BYTES, Encoder
from contextree._http.threads import encode_async
from contextree.asgi._budget import Share
from contextree.asgi._headers import App, Headers, Message, Receive, Scope, Send
from contextree.asgi._negotiation import Negotiation, Policy
from contextree.asgi._tasks import Task

# The seconds that chunks wait for more: those that are worth a block, the shorter ones and the
# first, and headers that have no body yet.
_BRIEF_WAIT, _LONG_WAIT, _HEADERS_WAIT = 0.005, 0.05, 0.5
_WORTH_A_BLOCK = 64
_LOST = "sending an earlier part of this response failed or was cancelled"


class Responder:
    """An ASGI `send` for one response to a client that accepts the coding.

    It holds the start back until it has seen enough of the body to tell whether coding pays, and
    gathers chunks that come close together. A timer sends what is held if the application pauses.
    """

    def __init__(self, send: Send, negotiation: Negotiation, share: Share) -> None:
        self._send, self._negotiation, self._share = send, negotiation, share
        self._encoder: Encoder | None = None
        self._is_left_alone, self._gathers, self._is_coded = True, False, False
        self._start: tuple[Message, Headers] | None = None
        self._is_untouched = True  # no part of the body has been taken, nor the start sent
        self._stated_length = ""
        self._pushes: list[Message] = []
        self._chunks: list[bytes] = []
        self._size, self._since, self._due = 0, 0.0, math.inf
        self._timer: Task | None = None
        self._fault: Exception | None = None

    @functools.cached_property
    def _sending(self) -> anyio.Lock:
        return anyio.Lock(fast_acquire=True)

    async def serve(self, app: App, scope: Scope, receive: Receive) -> None:
        try:
            await app(scope, receive, self)
        except Exception:
            await self._finish()
            raise
        else:
            await self._finish()
        finally:
            if self._timer:
                self._timer.cancel()
            self._drop_encoder()

    async def _finish(self) -> None:
        """Send what the application left behind, and let nothing run after it."""
        await self._flush_quietly()
        if timer := self._timer:
            timer.cancel()
            await timer.wait()

    async def __call__(self, message: Message) -> None:
        kind = message["type"]
        if kind == "http.response.start":
            await self._begin(message)
        elif self._is_left_alone:
            await self._send(message)
        elif kind == "http.response.body":
            chunk, more = bytes(message.get("body", b"")), message.get("more_body", False)
            if more or not self._is_untouched or not self._start:
                await self._take(chunk, more)
            else:  # the whole body at once, which needs neither lock nor timer
                self._due, self._is_untouched = math.inf, False
                start, self._start = self._start, None
                self._fault = RuntimeError(_LOST)  # unless this goes through
                await self._send_body(await self._open(*start, chunk, more), more)
                self._fault = None
        elif kind == "http.response.push" and self._start:
            self._pushes.append(message)
        else:
            await self._flush(more=True)
            if kind == "http.response.trailers" and self._is_coded:
                message = self._negotiation.coded_trailers(message)
            await self._send(message)

    async def _begin(self, start: Message) -> None:
        negotiation, headers = self._negotiation, Headers(start.get("headers", ()))
        negotiation.policy.add_vary(headers)
        self._stated_length = headers.get("content-length")
        if start["status"] == 304:
            negotiation.describe_not_modified(headers)
        elif negotiation.may_code(start["status"], headers) and not negotiation.is_too_short(
            self._stated_length
        ):
            if not headers.get("content-type").lower().startswith("text/event-stream"):
                self._start, self._gathers, self._is_left_alone = (start, headers), True, False
                if not self._stated_length:
                    self._flush_by(anyio.current_time() + _HEADERS_WAIT)
                return
            if encoder := self._new_encoder(None):
                self._is_coded, self._is_left_alone = True, False
                negotiation.describe_coded(headers, encoder.coding, None)
        await self._send({**start, "headers": headers.raw})

    async def _take(self, chunk: bytes, more: bool) -> None:
        now, self._is_untouched = anyio.current_time(), False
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
        if not self._timer:
            self._timer = Task(self._run_timer)

    async def _run_timer(self) -> None:
        while self._due < math.inf and not self._fault:
            await anyio.sleep(_BRIEF_WAIT)
            if anyio.current_time() >= self._due:
                await self._flush_quietly()
        self._timer = None

    async def _flush_quietly(self) -> None:
        """Flush while the application is not sending. Its next `send` raises any fault."""
        self._due = math.inf
        if self._start or self._chunks or (self._timer and self._sending.locked()):
            with suppress(Exception):
                await self._flush(more=True)

    async def _flush(self, more: bool) -> None:
        self._is_untouched = False
        async with self._sending:
            if self._fault:
                raise self._fault
            body = b"".join(self._chunks)
            self._chunks, self._size, self._due = [], 0, math.inf
            try:
                if self._start:
                    body = await self._open(*self._start, body, more)
                elif self._encoder and (body or not more):
                    body = await encode_async(self._encoder, body, more)
                elif self._is_coded and body:
                    raise RuntimeError("this response has already ended")
                await self._send_body(body, more)
            except BaseException as fault:
                # What was taken is gone, so nothing may follow it.
                self._fault = fault if isinstance(fault, Exception) else RuntimeError(_LOST)
                raise

    async def _send_body(self, body: bytes, more: bool) -> None:
        if not more:
            self._drop_encoder()  # a slow client need not hold the model
        if body or not more:
            await self._send({"type": "http.response.body", "body": body, "more_body": more})

    async def _open(self, start: Message, headers: Headers, body: bytes, more: bool) -> bytes:
        """Choose the coding and send the start. Return the first of the body, to send next."""
        least = OPENING_BYTES + 1 if more else self._negotiation.policy.minimum_size
        if not body:
            if self._negotiation.method == "HEAD":
                self._negotiation.describe_head(headers)
        elif len(body) >= least and (encoder := self._new_encoder(None if more else len(body))):
            coded = await encode_async(encoder, body, more)
            # An open-ended feed earns its frame back once the model has seen a line or two.
            is_feed = more and len(body) >= _WORTH_A_BLOCK and not self._stated_length
            if pays(len(body), len(coded) - is_feed * (OPENING_BYTES + CLOSING_BYTES), more):
                self._is_coded, body = True, coded
                # Trailers need chunks, which rule out a length.
                length = None if more or start.get("trailers") else len(coded)
                self._negotiation.describe_coded(headers, encoder.coding, length)
            del encoder
            if not (more and self._is_coded):
                self._drop_encoder()
        self._gathers = self._is_coded
        await self._send({**start, "headers": headers.raw})
        while self._pushes:
            await self._send(self._pushes.pop(0))
        self._start = None
        return body

    def _new_encoder(self, length: int | None) -> Encoder | None:
        """None if the total has no room for another model."""
        if self._share.resize(self._negotiation.policy.bodies.memory):
            self._encoder = self._negotiation.encoder(length)
        return self._encoder

    def _drop_encoder(self) -> None:
        self._encoder = None
        self._share.resize(0)


def only_vary(send: Send, policy: Policy) -> Send:
    """The `send` for a client that does not accept the coding."""

    async def send_with_vary(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = Headers(message.get("headers", ()))
            policy.add_vary(headers)
            message = {**message, "headers": headers.raw}
        await send(message)

    return send_with_vary
