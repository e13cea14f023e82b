"""The `ctw` content coding for clients of httpx and httpx2. It needs the `http` extra."""

from __future__ import annotations

from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from contextree._http.client import ClientCoding, describe_coded, describe_decoded
from contextree._http.fields import CODINGS
from contextree._http.httpx_bodies import (
    AsyncCodedUpload,
    Download,
    as_decoding_error,
    installed_library,
    library_of,
    response_class,
    stream_class,
)
from contextree._http.threads import off_loop
from contextree._http.uploads import Batch, Upload
from contextree._native.compression import DEFAULT_CONNECTION_MEMORY
from contextree.compression._dictionary_set import Dictionaries

if TYPE_CHECKING:
    import httpx
else:
    httpx = installed_library()

__all__ = ["AsyncTransport", "Transport", "wrap"]


def wrap[Client](
    client: Client,
    *,
    level: int | None = None,
    dictionary: Dictionaries | None = None,
    compress_requests: bool = False,
    max_response: int | None = 2**30,
    memory_limit: int | None = 2**30,
    memory: int = DEFAULT_CONNECTION_MEMORY,
) -> Client:
    """Make a client ask for `ctw` responses and decode them, and return it.

    The client keeps all its settings: proxies, those from the environment too, mounts, TLS and
    pools. A response that cannot be decoded raises its library's `DecodingError`.

    Parameters
    ----------
    client
        A `Client` or an `AsyncClient`, of httpx or httpx2.
    level
        The level of requests.
    dictionary
        Offered to the server for responses, and used for requests.
    compress_requests
        Code request bodies too. The server must have the middleware. A request that it cannot
        decode is sent again uncoded.
    max_response, memory_limit
        Caps on a response's decoded size and on its model. None lifts one.
    memory
        The most that a request's model may take. Keep it within the server's `memory`.

    Example
    -------
    >>> import httpx, contextree.httpx
    >>> client = contextree.httpx.wrap(httpx.Client(timeout=10), compress_requests=True)
    """
    library, routes = library_of(client), vars(client)
    if not isinstance(client, library.Client | library.AsyncClient):
        raise TypeError(f"client must be a Client or an AsyncClient, not {type(client).__name__}")
    kind: Any = Transport if isinstance(client, library.Client) else AsyncTransport

    def coding(transport: object) -> object:
        return kind(
            transport._given if isinstance(transport, kind) else transport,
            level=level,
            dictionary=dictionary,
            compress_requests=compress_requests,
            max_response=max_response,
            memory_limit=memory_limit,
            memory=memory,
        )

    # A client makes a transport for each proxy, and has no public way to reach them.
    routes["_transport"] = coding(routes["_transport"])
    routes["_mounts"] = {
        pattern: None if transport is None else coding(transport)
        for pattern, transport in routes["_mounts"].items()
    }
    return client


class _CodingTransport[Inner]:
    """What the two transports do, apart from waiting."""

    def __init__(
        self,
        transport: Inner | None = None,
        *,
        level: int | None = None,
        dictionary: Dictionaries | None = None,
        compress_requests: bool = False,
        max_response: int | None = 2**30,
        memory_limit: int | None = 2**30,
        memory: int = DEFAULT_CONNECTION_MEMORY,
    ) -> None:
        self._coding = ClientCoding(
            level, dictionary, compress_requests, max_response, memory_limit, memory
        )
        self._given: Any = transport
        # Which library's transport is wanted is known only once a request comes.
        self._defaults: dict[Any, Any] = {}

    def _inner(self, request: httpx.Request, default: str) -> Any:
        if self._given is not None:
            return self._given
        library = library_of(request)
        if library not in self._defaults:
            self._defaults.setdefault(library, getattr(library, default)())
        return self._defaults[library]

    def _inners(self) -> list[Any]:
        return list(self._defaults.values()) if self._given is None else [self._given]

    def _upload(self, request: httpx.Request) -> Upload | None:
        """A streamed body. It replaces the request's, so that a look at it takes nothing away."""
        library = library_of(request)
        stream: Any = request.stream
        if isinstance(stream, library.ByteStream):
            return None
        if not isinstance(stream, Upload):
            length, error = request.headers.get("content-length"), library.LocalProtocolError
            request.stream = stream = stream_class(Upload, library)(stream, length, error)
        upload: Upload = stream
        return upload

    def _outgoing(
        self, request: httpx.Request, first: Batch | None, coded: bytes | None
    ) -> httpx.Request:
        """A copy that asks for `ctw`. The original stays plain, for redirects and retries."""
        library, headers = library_of(request), request.headers.copy()
        self._coding.offer(request.method, headers)
        stream = request.stream
        if first and coded:
            _, more = first
            describe_coded(headers, None if more else len(coded))
            if more:
                stream = stream_class(AsyncCodedUpload, library)(stream, self._coding.encoder)
            else:
                stream = library.ByteStream(coded)
        copy: httpx.Request = library.Request(
            request.method,
            request.url,
            headers=headers,
            stream=stream,
            extensions=request.extensions,
        )
        return copy

    def _is_to_repeat(self, request: httpx.Request, response: httpx.Response) -> bool:
        """Whether the coded request was refused, and can be sent again uncoded."""
        is_refused = self._coding.note_refusal(request.url, response.status_code, response.headers)
        return is_refused and (not isinstance(request.stream, Upload) or request.stream.can_repeat)

    def _incoming(self, request: httpx.Request, response: httpx.Response) -> httpx.Response:
        library, status = library_of(request), response.status_code
        headers = response.headers.copy()
        with as_decoding_error(library):
            layers = describe_decoded(request.method, status, headers)
        if not layers:
            response.headers = headers
            return response
        stream, sources = response.stream, []
        for coding in layers:
            left = {} if coding in CODINGS else {"content-encoding": coding}
            sources.append(library.Response(status, headers=left, stream=stream))
            decoder = self._coding.decoder() if coding in CODINGS else None
            stream = stream_class(Download, library)(sources[-1], decoder)
        result = response_class(library)(
            status, headers=headers, stream=stream, extensions=response.extensions
        )
        result.wire = sources[0]
        decoded: httpx.Response = result
        return decoded


class Transport(_CodingTransport[httpx.BaseTransport], httpx.BaseTransport):
    """What `wrap` puts around each of a client's transports, for building a stack by hand.

    Parameters
    ----------
    transport
        What makes the requests, with its own TLS, proxy and pool settings. By default it is a new
        `HTTPTransport` of the client's library.
    level, dictionary, compress_requests, max_response, memory_limit, memory
        As for `wrap`.

    Example
    -------
    >>> import httpx, contextree as ct, contextree.httpx
    >>> def server(request):
    ...     body = ct.compress(b"hello")
    ...     return httpx.Response(200, headers={"content-encoding": "ctw"}, content=body)
    >>> transport = ct.httpx.Transport(httpx.MockTransport(server))
    >>> httpx.Client(transport=transport).get("http://localhost/").text
    'hello'
    """

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        first = coded = None
        if self._coding.may_code(request.url, request.headers):
            upload = self._upload(request)
            first = upload.peek() if upload else (request.read(), False)
            coded = self._coding.trial(first)
        inner = self._inner(request, "HTTPTransport")
        response = inner.handle_request(self._outgoing(request, first, coded))
        if coded and self._is_to_repeat(request, response):
            response.close()
            response = inner.handle_request(self._outgoing(request, None, None))
        try:
            return self._incoming(request, response)
        except BaseException:
            response.close()
            raise

    def close(self) -> None:
        for inner in self._inners():
            inner.close()

    def __enter__(self) -> Self:
        for inner in self._inners():
            inner.__enter__()
        return self

    def __exit__(
        self,
        exc_type: type[BaseException] | None = None,
        exc_value: BaseException | None = None,
        traceback: TracebackType | None = None,
    ) -> None:
        for inner in self._inners():
            inner.__exit__(exc_type, exc_value, traceback)


class AsyncTransport(_CodingTransport[httpx.AsyncBaseTransport], httpx.AsyncBaseTransport):
    """`Transport` for an `AsyncClient`. It codes large bodies in a worker thread.

    >>> import httpx, contextree.httpx
    >>> client = httpx.AsyncClient(transport=contextree.httpx.AsyncTransport())
    """

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        first = coded = None
        if self._coding.may_code(request.url, request.headers):
            upload = self._upload(request)
            first = batch = await upload.apeek() if upload else (await request.aread(), False)
            coded = await off_loop(len(batch[0]), lambda: self._coding.trial(batch))
        inner = self._inner(request, "AsyncHTTPTransport")
        response = await inner.handle_async_request(self._outgoing(request, first, coded))
        if coded and self._is_to_repeat(request, response):
            await response.aclose()
            response = await inner.handle_async_request(self._outgoing(request, None, None))
        try:
            return self._incoming(request, response)
        except BaseException:
            await response.aclose()
            raise

    async def aclose(self) -> None:
        for inner in self._inners():
            await inner.aclose()

    async def __aenter__(self) -> Self:
        for inner in self._inners():
            await inner.__aenter__()
        return self

    async def __aexit__(
        self,
        exc_type: type[BaseException] | None = None,
        exc_value: BaseException | None = None,
        traceback: TracebackType | None = None,
    ) -> None:
        for inner in self._inners():
            await inner.__aexit__(exc_type, exc_value, traceback)
