"""ASGI middleware for the `ctw` content coding. It needs the `http` extra."""

from tempfile import SpooledTemporaryFile

from contextree._arguments import amount
from contextree._errors import Error
from contextree._http.fields import BYTE_HEADERS, split_codings
from contextree._native.compression import DEFAULT_LEVEL
from contextree.asgi._headers import App, Headers, Receive, Scope, Send
from contextree.asgi._negotiation import Negotiation
from contextree.asgi._requests import SPOOL_BYTES, Disconnected, RequestDecoder, replay
from contextree.asgi._responses import Responder, only_vary
from contextree.compression._dictionary_set import Dictionaries, readable, writing
from contextree.compression._frames import Compressor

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
        a request whose frame names it. Of a `DictionarySet`, any member is.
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
        max_request: int | None = 16 << 20,
        compress_private: bool = False,
    ) -> None:
        self.app = app
        Compressor(level, dictionary=dictionary)  # refuses bad arguments now, not at each request
        current = writing(dictionary)
        self._level = level or (current.level if current else DEFAULT_LEVEL)
        self._dictionary, self._compress_private = dictionary, compress_private
        slowest = max([self._level, *(one.level for one in readable(dictionary))])
        self._requests = RequestDecoder(slowest, dictionary, amount("max_request", max_request))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = Headers(scope["headers"])
        inner, layers = split_codings(headers.get("content-encoding"))
        if not layers:
            return await self._serve(scope, headers, receive, send)
        with SpooledTemporaryFile(SPOOL_BYTES) as body:
            try:
                await self._requests.decode(receive, layers, body)
            except Disconnected:
                return
            except Error as fault:
                return await self._requests.refuse(fault, send)
            headers.drop("content-encoding", "transfer-encoding", *BYTE_HEADERS)
            headers.set("content-length", str(body.tell()))
            if inner:
                headers.set("content-encoding", inner)
            await self._serve(scope, headers, replay(body, receive), send)

    async def _serve(self, scope: Scope, headers: Headers, receive: Receive, send: Send) -> None:
        negotiation = Negotiation(
            scope["method"], headers, self._dictionary, self._compress_private
        )
        negotiation.prepare(headers)
        changes: Scope = {} if headers.raw == scope["headers"] else {"headers": headers.raw}
        if negotiation.accepted and (extensions := scope.get("extensions")):
            changes["extensions"] = {k: v for k, v in extensions.items() if k not in _BYPASSES}
        # A copy of the scope would hide from outer middleware what a router adds to it.
        original = {key: scope[key] for key in changes}
        scope.update(changes)
        try:
            if negotiation.accepted:
                await Responder(send, negotiation, self._level).serve(self.app, scope, receive)
            else:
                await self.app(scope, receive, only_vary(send, negotiation))
        finally:
            scope.update(original)
