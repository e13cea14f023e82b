"""The `ctw` content coding for sessions of requests. It needs the `requests` extra."""

from collections.abc import Mapping
from typing import Any

import requests
from requests.adapters import BaseAdapter, HTTPAdapter
from requests.exceptions import ContentDecodingError, InvalidHeader
from requests.structures import CaseInsensitiveDict

from contextree._errors import Error
from contextree._http.client import ClientCoding, describe_coded, describe_decoded
from contextree._http.fields import CODINGS
from contextree._http.requests_bodies import Chunks, Download, arriving, as_bytes, undone
from contextree._http.uploads import CodedUpload, Upload
from contextree._native.compression import DEFAULT_CONNECTION_MEMORY
from contextree.compression._dictionary_set import Dictionaries

__all__ = ["Adapter", "wrap"]


def wrap[Session: requests.Session](session: Session, **settings: Any) -> Session:
    """Put an `Adapter` with these settings around each of a session's adapters, and return it.

    >>> import requests, contextree.requests
    >>> session = contextree.requests.wrap(requests.Session(), compress_requests=True)
    """
    if not isinstance(session, requests.Session):
        raise TypeError(f"session must be a Session, not {type(session).__name__}")
    for prefix, adapter in session.adapters.items():
        inner = adapter._inner if isinstance(adapter, Adapter) else adapter
        session.adapters[prefix] = Adapter(inner, **settings)
    return session


class Adapter(BaseAdapter):
    """Asks for `ctw` responses and decodes them. One that is bad raises `ContentDecodingError`.

    Parameters
    ----------
    adapter
        What makes the requests. By default it is a new `HTTPAdapter`.
    level, dictionary, compress_requests, max_response, memory_limit, memory
        As for `contextree.httpx.wrap`.
    **options
        For that new `HTTPAdapter`, such as `max_retries` and `pool_maxsize`.

    Example
    -------
    >>> import requests, contextree.requests
    >>> session = requests.Session()
    >>> session.mount("http://orders.internal/", contextree.requests.Adapter(max_retries=3))
    """

    def __init__(
        self,
        adapter: BaseAdapter | None = None,
        *,
        level: int | None = None,
        dictionary: Dictionaries | None = None,
        compress_requests: bool = False,
        max_response: int | None = 2**30,
        memory_limit: int | None = 2**30,
        memory: int = DEFAULT_CONNECTION_MEMORY,
        **options: Any,
    ) -> None:
        super().__init__()
        if not isinstance(adapter, BaseAdapter | None):
            raise TypeError(f"adapter must be an adapter of requests, not {type(adapter).__name__}")
        if adapter is not None and options:
            raise TypeError(f"give {', '.join(options)} to the inner adapter, or leave that out")
        self._coding = ClientCoding(
            level, dictionary, compress_requests, max_response, memory_limit, memory
        )
        self._inner = HTTPAdapter(**options) if adapter is None else adapter

    def send(
        self, request: requests.PreparedRequest, *args: Any, **options: Any
    ) -> requests.Response:
        """Send copies of `request`, which stays plain for redirects and retries."""
        plain: Any = request.copy()
        plain.headers = _as_text(request.headers)
        self._coding.offer(plain.method, plain.headers)
        coded = self._coded(request, plain)
        response = self._inner.send(coded or plain, *args, **options)
        if (
            coded
            and self._coding.note_refusal(request.url, response.status_code, response.headers)
            and (not isinstance(plain.body, Upload) or plain.body.can_repeat)
        ):
            response.close()
            response = self._inner.send(plain, *args, **options)
        # Digest authentication sends the one again through the other.
        response.request, response.connection = request, self  # type: ignore[assignment]
        self._decode(plain.method, response)
        return response

    def _coded(self, request: requests.PreparedRequest, plain: Any) -> Any:
        """The coded request, if coding pays. A look at a stream takes nothing from `plain`."""
        if plain.body is None or not self._coding.may_code(plain.url, plain.headers):
            return None
        if isinstance(plain.body, str | bytes | bytearray | memoryview):
            first = as_bytes(plain.body), False
        else:
            plain.body = Upload(Chunks(request), plain.headers.get("content-length"), InvalidHeader)
            first = plain.body.peek()
        if (body := self._coding.trial(first)) is None:
            return None
        coded, more = plain.copy(), first[1]
        coded.body = CodedUpload(coded.body, self._coding.encoder) if more else body
        describe_coded(coded.headers, None if more else len(body))
        return coded

    def _decode(self, method: str, response: requests.Response) -> None:
        try:
            layers = describe_decoded(method, response.status_code, response.headers)
        except Error as error:
            response.close()
            raise ContentDecodingError(str(error), response=response) from error
        if not layers:
            return
        wire = response.raw
        chunks = arriving(wire)
        for coding in layers:
            if coding in CODINGS:
                chunks = undone(wire, chunks, self._coding.decoder())
            else:
                layer = Download(wire, chunks, {"content-encoding": coding})
                chunks = layer.stream(decode_content=True)
        response.raw = Download(wire, chunks, response.headers)

    def close(self) -> None:
        """Close the inner adapter's connections."""
        self._inner.close()


def _as_text(headers: Mapping[Any, Any]) -> CaseInsensitiveDict[str]:
    """requests lets a header's value be bytes."""
    return CaseInsensitiveDict(
        {
            name: value.decode("latin-1") if isinstance(value, bytes) else value
            for name, value in headers.items()
        }
    )
