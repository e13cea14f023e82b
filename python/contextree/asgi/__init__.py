"""ASGI middleware for the `ctw` content coding. It needs the `http` extra."""

from contextree._arguments import amount
from contextree._http import BYTE_HEADERS, DICTIONARY_HEADER, BodyDecoder, inner_codings
from contextree._native.compression import DEFAULT_LEVEL, model_memory
from contextree.asgi._headers import App, Headers, Receive, Scope, Send
from contextree.asgi._requests import serve_coded_request
from contextree.asgi._responses import Responder, accepts_coding
from contextree.compression._dictionary import Dictionary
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
        a request whose frame names it.
    max_request
        A request that decodes to more bytes gets status 413. None lifts the cap.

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
        dictionary: Dictionary | None = None,
        max_request: int | None = 16 << 20,
    ) -> None:
        self.app = app
        Compressor(level, dictionary=dictionary)  # refuses bad arguments now, not at each request
        self._level = level or (dictionary.level if dictionary else DEFAULT_LEVEL)
        self._memory = model_memory(self._level)
        self._dictionary = dictionary
        self._max_request = amount("max_request", max_request)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = Headers(scope["headers"])
        dictionary = self._dictionary
        vary = ["Accept-Encoding"] + ([DICTIONARY_HEADER.title()] if dictionary else [])
        if dictionary and headers.get(DICTIONARY_HEADER) != str(dictionary.id):
            dictionary = None
        compressor = None
        if scope["method"] != "HEAD" and accepts_coding(headers.get("accept-encoding")):
            compressor = Compressor(self._level, dictionary=dictionary)
            if extensions := scope.get("extensions"):
                kept = {name: value for name, value in extensions.items() if name not in _BYPASSES}
                scope["extensions"] = kept
        send = Responder(send, compressor, vary)

        inner = inner_codings(headers.get("content-encoding"))
        if inner is None:
            return await self.app(scope, receive, send)
        headers.drop("content-encoding", *BYTE_HEADERS)
        headers.set("transfer-encoding", "chunked")
        if inner:
            headers.set("content-encoding", inner)
        decoder = BodyDecoder(
            self._dictionary, self._max_request, "max_request", self._memory, self._level
        )
        await serve_coded_request(
            self.app, {**scope, "headers": headers.raw}, decoder, receive, send
        )
