"""ASGI middleware for the `ctw` content coding. It needs the `http` extra."""

from contextlib import ExitStack

from contextree._arguments import amount, whole
from contextree._errors import Error
from contextree._http.bodies import BodyCoding
from contextree._http.fields import BYTE_HEADERS, split_codings
from contextree._native.compression import DEFAULT_CONNECTION_MEMORY, DEFAULT_LEVEL
from contextree.asgi._budget import Budget, Share
from contextree.asgi._headers import App, Headers, Receive, Scope, Send
from contextree.asgi._negotiation import Negotiation, Policy
from contextree.asgi._requests import Disconnected, RequestDecoder, replay
from contextree.asgi._responses import Responder, only_vary
from contextree.compression._dictionary_set import Dictionaries, readable, writing

__all__ = ["CompressionMiddleware"]

# These send a body without showing it to middleware.
_BYPASSES = ("http.response.pathsend", "http.response.zerocopysend")


class CompressionMiddleware:
    """Compress responses for clients that ask for `ctw`, and decode requests that use it.

    Each response starts from the dictionary alone, and shares nothing with any other.

    Parameters
    ----------
    app
        The ASGI application.
    level
        The level of responses. A request that is slower to decode gets status 415.
    dictionary
        Used for a response when the request's `Ctw-Dictionary` header gives its id, and for
        a request whose body names it. Of a `DictionarySet`, any member is.
    memory
        The most that the model of one response or request may take, from 64 KiB up.
    total_memory
        The most that all of them may take together. Past it, responses are sent uncoded and coded
        requests get status 503. None lifts the cap.
    minimum_size
        A response with fewer bytes is sent uncoded.
    max_request
        A request that decodes to more bytes gets status 413. None lifts the cap.
    compress_private
        Also code responses that are for one user: those that are `private` or `no-store`, set a
        cookie, or answer a request with credentials. Set it if no response holds both a secret
        and text that an outsider chooses, since the coded size of such a one reveals the secret.

    Example
    -------
    >>> from contextree.asgi import CompressionMiddleware
    >>> async def app(scope, receive, send):
    ...     await send({"type": "http.response.start", "status": 200, "headers": []})
    ...     await send({"type": "http.response.body", "body": b"hello " * 100})
    >>> app = CompressionMiddleware(app)
    """

    def __init__(
        self,
        app: App,
        *,
        level: int | None = None,
        dictionary: Dictionaries | None = None,
        memory: int = DEFAULT_CONNECTION_MEMORY,
        total_memory: int | None = 1 << 30,
        minimum_size: int = 24,
        max_request: int | None = 16 << 20,
        compress_private: bool = False,
    ) -> None:
        self.app = app
        current = writing(dictionary)
        if level is None:
            level = current.level if current else DEFAULT_LEVEL
        bodies = BodyCoding(level, dictionary, memory)
        self._budget = Budget(amount("total_memory", total_memory))
        if self._budget.total < bodies.memory:
            raise ValueError(f"total_memory must be at least memory, which is {bodies.memory}")
        self._policy = Policy(
            bodies, dictionary, whole("minimum_size", minimum_size), compress_private
        )
        slowest = max([level, *(one.level for one in readable(dictionary))])
        self._requests = RequestDecoder(
            slowest, dictionary, amount("max_request", max_request), bodies.memory
        )

    @property
    def reserved_memory(self) -> int:
        """How much of `total_memory` the open responses and requests count for."""
        return self._budget.reserved

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = Headers(scope["headers"])
        codings = headers.get("content-encoding")
        inner, layers = split_codings(codings) if codings else ("", [])
        if not layers:
            return await self._serve(scope, headers, receive, send)
        with ExitStack() as held:
            share = Share(self._budget)
            held.callback(share.resize, 0)
            try:
                body = await self._requests.decode(receive, layers, share, held)
            except Disconnected:
                return
            except Error as fault:
                held.close()
                return await self._requests.refuse(fault, send)
            headers.drop("content-encoding", "transfer-encoding", *BYTE_HEADERS)
            headers.set("content-length", str(body.tell()))
            if inner:
                headers.set("content-encoding", inner)
            await self._serve(scope, headers, replay(body, receive), send)

    async def _serve(self, scope: Scope, headers: Headers, receive: Receive, send: Send) -> None:
        negotiation = Negotiation(scope["method"], headers, self._policy)
        negotiation.prepare(headers)
        changes: Scope = {} if headers.raw == scope["headers"] else {"headers": headers.raw}
        if negotiation.accepted and (extensions := scope.get("extensions")):
            changes["extensions"] = {k: v for k, v in extensions.items() if k not in _BYPASSES}
        # A copy of the scope would hide from outer middleware what a router adds to it.
        original = {key: scope[key] for key in changes}
        scope.update(changes)
        try:
            if negotiation.accepted:
                await Responder(send, negotiation, Share(self._budget)).serve(
                    self.app, scope, receive
                )
            else:
                await self.app(scope, receive, only_vary(send, self._policy))
        finally:
            scope.update(original)
