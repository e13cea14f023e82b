"""The transports, under httpx and httpx2."""

import asyncio
import gzip
import io
import itertools
import pickle
import subprocess
import sys
import zlib

import httpx
import httpx2
import pytest
from generated import noise
from serving import PAGE, echo, frame, serving

import contextree as ct
import contextree.httpx
from contextree.asgi import CompressionMiddleware
from contextree.httpx import AsyncTransport, Transport

FRAME, LONG = frame(PAGE), PAGE * 150
URL = "http://localhost/"


@pytest.fixture(params=[httpx, httpx2], ids=lambda library: library.__name__)
def library(request):
    return request.param


@pytest.fixture(scope="module")
def url():
    with serving(CompressionMiddleware(echo)) as url:
        yield url


def test_a_round_trip_counts_the_bytes_on_the_wire(library, url):
    with library.Client(transport=Transport(compress_requests=True)) as client:
        response = client.post(url, content=PAGE)
        assert (response.content, response.num_bytes_downloaded) == (PAGE, len(FRAME))
        assert isinstance(response, library.Response) and response.elapsed
        assert pickle.loads(pickle.dumps(response)).content == PAGE
        assert client.post(url, content=iter([LONG, PAGE])).content == LONG + PAGE


def test_an_async_round_trip(library, url):
    async def parts():
        yield LONG
        yield PAGE

    async def talk():
        async with library.AsyncClient(transport=AsyncTransport(compress_requests=True)) as client:
            return await client.get(url), await client.post(url, content=parts())

    short, long = asyncio.run(talk())
    assert (short.content, short.num_bytes_downloaded) == (PAGE, len(FRAME))
    assert long.content == LONG + PAGE


def answered(library, coding, body):
    def server(request):
        stream = library.ByteStream(body)
        return library.Response(200, headers={"content-encoding": coding}, stream=stream)

    return library.Client(transport=Transport(library.MockTransport(server))).get(URL)


@pytest.mark.parametrize(
    ("coding", "body", "plain"),
    [
        ("ctw, gzip", gzip.compress(FRAME), PAGE),
        ("CTW,deflate", zlib.compress(FRAME), PAGE),
        ("gzip, ctw, gzip", gzip.compress(ct.compress(gzip.compress(PAGE))), PAGE),
        ("ctw, identity", FRAME, PAGE),
        ("ctw, ctw", ct.compress(FRAME), PAGE),
        ("ctw", b"", b""),
    ],
    ids=range(6),
)
def test_stacked_codings_and_empty_bodies(library, coding, body, plain):
    response = answered(library, coding, body)
    assert (response.content, response.num_bytes_downloaded) == (plain, len(body))


@pytest.mark.parametrize("coding", ["ctw, gzip", "ctw, unknown", "ctw, ctw, ctw, ctw"])
def test_what_cannot_be_decoded_raises_the_librarys_error(library, coding):
    with pytest.raises(library.DecodingError):
        answered(library, coding, b"some other bytes")


def sent(**arguments):
    """The headers and body that leave a client which codes its requests."""
    requests = []
    server = httpx.MockTransport(lambda request: requests.append(request) or httpx.Response(204))
    httpx.Client(transport=Transport(server, compress_requests=True)).post(URL, **arguments)
    return requests[0].headers, requests[0].content


@pytest.mark.parametrize("body", [b"7 bytes", noise(2000), noise(600_000)], ids=len)
@pytest.mark.parametrize("form", [bytes, io.BytesIO, lambda body: iter([body[:3], body[3:]])])
def test_a_request_that_would_grow_is_sent_as_it_is(body, form):
    headers, content = sent(content=form(body))
    assert content == body and "content-encoding" not in headers


def test_a_requests_rows_are_coded_together():
    rows = [b"%d,%d\n" % (n, n % 7) for n in range(2000)]
    _, content = sent(content=iter(rows))
    assert ct.decompress(content) == b"".join(rows) and len(content) < len(b"".join(rows)) / 2


@pytest.mark.parametrize(
    "headers", [{"content-digest": "sha-256=:AA==:"}, {"cache-control": "no-transform"}]
)
def test_a_request_whose_bytes_matter_is_sent_as_it_is(headers):
    seen, content = sent(content=PAGE, headers=headers)
    assert content == PAGE and headers.items() <= dict(seen).items()


class Interrupted(httpx.HTTPTransport):
    """Loses its first connection after two chunks, and tries again."""

    def handle_request(self, request):
        list(itertools.islice(request.stream, 2))
        return super().handle_request(request)


@pytest.mark.parametrize("body", [PAGE, LONG], ids=len)
def test_an_interrupted_upload_is_sent_again_whole(url, body):
    with httpx.Client(transport=Transport(Interrupted(), compress_requests=True)) as client:
        response = client.post(url, files={"file": io.BytesIO(body)})
    assert response.status_code == 200 and response.content == response.request.read()


def test_a_file_that_cannot_start_again_is_an_error_and_not_a_shorter_body(url, monkeypatch):
    monkeypatch.setattr("contextree._http.uploads._KEPT_BYTES", 1000)
    client = httpx.Client(transport=Transport(Interrupted(), compress_requests=True))
    with client, pytest.raises(httpx.LocalProtocolError, match="Content-Length"):
        client.post(url, content=io.BytesIO(LONG))


@pytest.mark.parametrize("body", [PAGE, LONG], ids=len)
def test_an_upload_follows_a_redirect(library, url, body):
    with library.Client(transport=Transport(compress_requests=True)) as client:
        response = client.post(url + "/moved", files={"file": body}, follow_redirects=True)
    assert response.history and body in response.content


def test_a_failure_to_connect_takes_nothing_from_a_stream(url):
    class Flaky(httpx.HTTPTransport):
        has_failed = False

        def handle_request(self, request):
            if not self.has_failed:
                self.has_failed = True
                raise httpx.ConnectError("refused")
            return super().handle_request(request)

    with httpx.Client(transport=Transport(Flaky(), compress_requests=True)) as client:
        request = client.build_request("POST", url, content=iter([LONG, PAGE]))
        with pytest.raises(httpx.ConnectError):
            client.send(request)
        assert client.send(request).content == LONG + PAGE


@pytest.mark.parametrize("source", ["argument", "environment", "mount"])
def test_a_wrapped_client_keeps_its_proxy_and_the_coding(library, url, source, monkeypatch):
    """The server is its own proxy. A request that comes by proxy has a whole URL for a target."""
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", url if source == "environment" else "")

    def options(transport):
        mounts = {"mounts": {"http://": transport(proxy=url)}}
        return {"argument": {"proxy": url}, "environment": {}, "mount": mounts}[source]

    async def talk():
        client = library.AsyncClient(**options(library.AsyncHTTPTransport))
        async with contextree.httpx.wrap(client) as client:
            return await client.get(url)

    with contextree.httpx.wrap(library.Client(**options(library.HTTPTransport))) as client:
        for response in client.get(url), asyncio.run(talk()):
            assert response.headers["x-target"].startswith(url)
            assert (response.content, response.num_bytes_downloaded) == (PAGE, len(FRAME))


def test_the_inner_transport_is_entered_and_left():
    calls = []

    class Inner(httpx.BaseTransport, httpx.AsyncBaseTransport):
        def __enter__(self):
            calls.append("enter")

        def __exit__(self, *_):
            calls.append("exit")

        async def __aenter__(self):
            self.__enter__()

        async def __aexit__(self, *_):
            self.__exit__()

    async def use():
        async with httpx.AsyncClient(transport=AsyncTransport(Inner())):
            pass

    with httpx.Client(transport=Transport(Inner())):
        pass
    asyncio.run(use())
    assert calls == ["enter", "exit"] * 2


@pytest.mark.parametrize(
    ("modules", "said"),
    [
        ("httpx=None", "httpx2"),
        ("httpx=type(sys)('httpx')", "httpx2"),
        (
            "httpx=type(sys)('httpx'), httpx2=None",
            "ImportError: contextree.httpx needs httpx below 1.0, or httpx2",
        ),
    ],
)
def test_an_httpx_without_transports_is_passed_over(modules, said):
    code = (
        f"import sys; sys.modules.update({modules}); import contextree.httpx as h; print(h.httpx)"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert said in result.stdout + result.stderr
