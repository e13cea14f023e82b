"""Bodies as httpx and httpx2 want them. The two have the same API, but share no class."""

from __future__ import annotations

import functools
import importlib
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import TYPE_CHECKING, Any

from contextree._errors import Error
from contextree._http.bodies import BodyDecoder, decoded
from contextree._http.threads import decoded_async, encode_async
from contextree._http.uploads import CodedUpload

if TYPE_CHECKING:
    import httpx

_LIBRARIES = ("httpx", "httpx2")


def installed_library() -> ModuleType:
    for name in _LIBRARIES:
        try:
            library = importlib.import_module(name)
        except ModuleNotFoundError:
            continue
        if hasattr(library, "BaseTransport"):  # httpx 1.0 has no transports
            return library
    raise ImportError("contextree.httpx needs httpx below 1.0, or httpx2")


def library_of(thing: object) -> Any:
    """The module that a request or a client comes from."""
    for kind in type(thing).__mro__:
        if (name := kind.__module__.partition(".")[0]) in _LIBRARIES:
            return importlib.import_module(name)
    raise TypeError(f"expected an object of httpx or httpx2, not {type(thing).__name__}")


@functools.cache
def stream_class(kind: type, library: Any) -> Any:
    """`kind`, as one of the library's streams."""
    return type(kind.__name__, (kind, library.SyncByteStream, library.AsyncByteStream), {})


@contextmanager
def as_decoding_error(library: Any) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise library.DecodingError(str(error)) from error


class AsyncCodedUpload(CodedUpload):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        encoder = self._new_encoder()
        async for plain, more in self._upload.abatches():
            yield await encode_async(encoder, plain, more)


class Download:
    """The body of `source` with one coding undone: `ctw` by `decoder`, any other by the library."""

    def __init__(self, source: httpx.Response, decoder: BodyDecoder | None) -> None:
        self._source, self._decoder = source, decoder

    def __iter__(self) -> Iterator[bytes]:
        chunks = self._source.iter_bytes()
        with as_decoding_error(library_of(self._source)):
            yield from decoded(chunks, self._decoder) if self._decoder else chunks

    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = self._source.aiter_bytes()
        with as_decoding_error(library_of(self._source)):
            async for piece in decoded_async(chunks, self._decoder) if self._decoder else chunks:
                yield piece

    def close(self) -> None:
        self._source.close()

    async def aclose(self) -> None:
        await self._source.aclose()


class _DecodedResponse:
    """A response that counts the bytes on the wire, as the library does for its own codings."""

    wire: httpx.Response

    @property
    def num_bytes_downloaded(self) -> int:
        return self.wire.num_bytes_downloaded

    def __reduce__(self) -> tuple[Any, ...]:
        # pickle cannot name a class that is made at run time.
        state: Any = self.__getstate__()
        del state["wire"]
        return library_of(self).Response, (state["status_code"],), state


@functools.cache
def response_class(library: Any) -> Any:
    return type("Response", (_DecodedResponse, library.Response), {})
