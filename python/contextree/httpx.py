"""httpx transports for the `ctw` content coding. They need the `http` extra."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

import httpx

from contextree._arguments import amount
from contextree._errors import Error
from contextree._http import (
    BYTE_HEADERS,
    CODING,
    DICTIONARY_HEADER,
    BodyDecoder,
    encode,
    encode_async,
    inner_codings,
    items,
)
from contextree.compression._dictionary import Dictionary
from contextree.compression._frames import Compressor

__all__ = ["AsyncTransport", "Transport"]

_Stream = httpx.SyncByteStream | httpx.AsyncByteStream


class _Coded(httpx.SyncByteStream, httpx.AsyncByteStream):
    """A request's body, coded chunk by chunk."""

    def __init__(self, plain: _Stream, compressor: Compressor) -> None:
        self._plain, self._compressor = plain, compressor

    def __iter__(self) -> Iterator[bytes]:
        assert isinstance(self._plain, httpx.SyncByteStream)
        for chunk in self._plain:
            yield encode(self._compressor, chunk, more=True)
        yield self._compressor.flush()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        assert isinstance(self._plain, httpx.AsyncByteStream)
        async for chunk in self._plain:
            yield await encode_async(self._compressor, chunk, more=True)
        yield self._compressor.flush()


@contextmanager
def _as_decoding_error() -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise httpx.DecodingError(str(error)) from error


class _Decoded(httpx.SyncByteStream, httpx.AsyncByteStream):
    """A response's body, decoded as it arrives."""

    def __init__(self, coded: _Stream, decoder: BodyDecoder) -> None:
        self._coded, self._decoder = coded, decoder

    def __iter__(self) -> Iterator[bytes]:
        assert isinstance(self._coded, httpx.SyncByteStream)
        chunks = iter(self._coded)
        with _as_decoding_error():
            while not self._decoder.at_end:
                if self._decoder.needs_input:
                    chunk = next(chunks, None)
                    self._decoder.push(chunk or b"", more=chunk is not None)
                else:
                    yield self._decoder.read()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        assert isinstance(self._coded, httpx.AsyncByteStream)
        chunks = aiter(self._coded)
        with _as_decoding_error():
            while not self._decoder.at_end:
                if self._decoder.needs_input:
                    chunk = await anext(chunks, None)
                    self._decoder.push(chunk or b"", more=chunk is not None)
                else:
                    yield await self._decoder.read_async()

    def close(self) -> None:
        assert isinstance(self._coded, httpx.SyncByteStream)
        self._coded.close()

    async def aclose(self) -> None:
        assert isinstance(self._coded, httpx.AsyncByteStream)
        await self._coded.aclose()


class _Coding:
    """What the two transports do, apart from waiting."""

    def __init__(
        self,
        level: int | None,
        dictionary: Dictionary | None,
        compress_requests: bool,
        max_response: int | None,
        memory_limit: int | None,
    ) -> None:
        self._level, self._dictionary = level, dictionary
        self._compress_requests = compress_requests
        self._max_response = amount("max_response", max_response)
        self._memory_limit = amount("memory_limit", memory_limit)
        Compressor(level, dictionary=dictionary)  # refuses bad arguments now, not at each request

    def compressor(self, request: httpx.Request) -> Compressor | None:
        """A compressor for the request's body, if it has one that is to be coded."""
        headers = request.headers
        has_body = "transfer-encoding" in headers or headers.get("content-length", "0") != "0"
        if self._compress_requests and has_body and "content-encoding" not in headers:
            return Compressor(self._level, dictionary=self._dictionary)
        return None

    def outgoing(self, request: httpx.Request, coded: bytes | _Coded | None) -> httpx.Request:
        """A copy that asks for `ctw`. The original stays plain, for redirects and retries."""
        headers, stream = request.headers.copy(), request.stream
        accepted = items(headers.get("accept-encoding", ""))
        if accepted != ["identity"]:
            if not any(item.startswith(CODING) for item in accepted):
                headers["accept-encoding"] = ", ".join([CODING, *accepted])
            if self._dictionary:
                headers[DICTIONARY_HEADER] = str(self._dictionary.id)
        if coded is not None:
            _drop(headers, "transfer-encoding", *BYTE_HEADERS)
            headers["content-encoding"] = CODING
            if isinstance(coded, bytes):
                headers["content-length"], stream = str(len(coded)), httpx.ByteStream(coded)
            else:
                headers["transfer-encoding"], stream = "chunked", coded
        return httpx.Request(
            request.method,
            request.url,
            headers=headers,
            stream=stream,
            extensions=request.extensions,
        )

    def incoming(self, request: httpx.Request, response: httpx.Response) -> httpx.Response:
        inner = inner_codings(response.headers.get("content-encoding", ""))
        if inner is None or request.method == "HEAD" or response.status_code in (204, 206, 304):
            return response
        headers = response.headers.copy()
        _drop(headers, "content-encoding", *BYTE_HEADERS)
        if inner:
            headers["content-encoding"] = inner
        decoder = BodyDecoder(
            self._dictionary, self._max_response, "max_response", self._memory_limit
        )
        return httpx.Response(
            response.status_code,
            headers=headers,
            stream=_Decoded(response.stream, decoder),
            extensions=response.extensions,
        )


def _drop(headers: httpx.Headers, *names: str) -> None:
    for name in names:
        headers.pop(name, None)


class Transport(httpx.BaseTransport):
    """Ask for `ctw` responses and decode them. A bad one raises `httpx.DecodingError`.

    Parameters
    ----------
    transport
        What makes the requests; a new `httpx.HTTPTransport` by default. TLS, proxy and pool
        settings go to it, because a client ignores its own once it is given a transport.
    level
        The level of requests.
    dictionary
        Offered to the server for responses, and used for requests.
    compress_requests
        Code request bodies too. The server must accept `ctw` and have the dictionary.
    max_response, memory_limit
        Caps on a response's decoded size and on its model. None lifts one.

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

    def __init__(
        self,
        transport: httpx.BaseTransport | None = None,
        *,
        level: int | None = None,
        dictionary: Dictionary | None = None,
        compress_requests: bool = False,
        max_response: int | None = 2**30,
        memory_limit: int | None = 2**30,
    ) -> None:
        self._coding = _Coding(level, dictionary, compress_requests, max_response, memory_limit)
        self._transport = transport or httpx.HTTPTransport()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        coded: bytes | _Coded | None = None
        if compressor := self._coding.compressor(request):
            if isinstance(request.stream, httpx.ByteStream):
                coded = encode(compressor, request.read(), more=False)
            else:
                coded = _Coded(request.stream, compressor)
        response = self._transport.handle_request(self._coding.outgoing(request, coded))
        return self._coding.incoming(request, response)

    def close(self) -> None:
        self._transport.close()


class AsyncTransport(httpx.AsyncBaseTransport):
    """`Transport` for `httpx.AsyncClient`. It codes large bodies in a worker thread.

    >>> import httpx, contextree.httpx
    >>> client = httpx.AsyncClient(transport=contextree.httpx.AsyncTransport())
    """

    def __init__(
        self,
        transport: httpx.AsyncBaseTransport | None = None,
        *,
        level: int | None = None,
        dictionary: Dictionary | None = None,
        compress_requests: bool = False,
        max_response: int | None = 2**30,
        memory_limit: int | None = 2**30,
    ) -> None:
        self._coding = _Coding(level, dictionary, compress_requests, max_response, memory_limit)
        self._transport = transport or httpx.AsyncHTTPTransport()

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        coded: bytes | _Coded | None = None
        if compressor := self._coding.compressor(request):
            if isinstance(request.stream, httpx.ByteStream):
                coded = await encode_async(compressor, await request.aread(), more=False)
            else:
                coded = _Coded(request.stream, compressor)
        response = await self._transport.handle_async_request(self._coding.outgoing(request, coded))
        return self._coding.incoming(request, response)

    async def aclose(self) -> None:
        await self._transport.aclose()
