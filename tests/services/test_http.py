"""The middleware and the transports, against a real server on loopback."""

import asyncio
import gzip
import json
import threading

import httpx
import pytest
from generated import log_lines, noise, prose
from serving import PAGE, frame, serving

import contextree as ct
from contextree.asgi import CompressionMiddleware
from contextree.httpx import AsyncTransport, Transport

CAP = 1 << 20
line_read = threading.Event()


async def app(scope, receive, send):
    """Echoes the body, or sends PAGE. The X-Reply header gives the status and headers to send."""
    asked = dict(scope["headers"])
    body, more = b"", True
    while more:
        message = await receive()
        body, more = body + message["body"], message["more_body"]
    status, headers = json.loads(asked.get(b"x-reply", b"[200, {}]"))
    headers["x-saw-encoding"] = asked.get(b"content-encoding", b"").decode()
    if scope["path"] != "/stream" and status != 304:
        headers.setdefault("content-length", str(len(body or PAGE)))
    raw = [(name.encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": status, "headers": raw})
    if scope["path"] == "/stream":
        for line in log_lines(3):
            await send({"type": "http.response.body", "body": line, "more_body": True})
            assert await asyncio.to_thread(line_read.wait, 30)
            line_read.clear()
        await send({"type": "http.response.body"})
    else:
        await send({"type": "http.response.body", "body": b"" if status == 304 else body or PAGE})


@pytest.fixture(scope="module")
def url(dictionary):
    wrapped = CompressionMiddleware(app, dictionary=dictionary, max_request=CAP)
    with serving(wrapped) as url:
        yield url


@pytest.fixture(scope="module")
def plain(url):
    with httpx.Client(base_url=url, trust_env=False) as client:
        yield client


def ask(client, reply=None, status=200, method="GET", content=None, **headers):
    headers = {"accept_encoding": "ctw", **headers, "x-reply": json.dumps([status, reply or {}])}
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    with client.stream(method, "/", headers=headers, content=content) as response:
        return response, b"".join(response.iter_raw())


@pytest.mark.parametrize("accepted", ["ctw", "gzip, CTW", "br;q=1, ctw ; q=0.5"])
def test_a_client_that_asks_gets_the_coding(plain, accepted):
    reply = {
        "content-length": str(len(PAGE)),
        "vary": "Origin",
        "etag": '"1"',
        "accept-ranges": "bytes",
    }
    response, body = ask(plain, reply, accept_encoding=accepted)
    assert body == frame(PAGE)
    assert response.headers["content-encoding"] == "ctw"
    assert response.headers["content-length"] == str(len(body))
    assert response.headers["vary"] == "Origin, Accept-Encoding, Ctw-Dictionary"
    assert response.headers["etag"] == '"1+ctw"' and "accept-ranges" not in response.headers


@pytest.mark.parametrize("accepted", ["gzip", "*", "ctw;q=0", "ctw;q=0.000", "ctwx", "ctw;q=x", ""])
def test_other_clients_get_plain_bytes(plain, accepted):
    response, body = ask(plain, accept_encoding=accepted)
    assert body == PAGE and "content-encoding" not in response.headers
    assert "Accept-Encoding" in response.headers["vary"]


@pytest.mark.parametrize(
    ("status", "reply"),
    [
        (200, {"content-encoding": "gzip"}),
        (206, {"content-range": f"bytes 0-{len(PAGE) - 1}/99999"}),
        (200, {"cache-control": "public, no-transform"}),
        (200, {"content-type": "image/png"}),
        (304, {}),
    ],
)
def test_some_responses_are_left_alone(plain, status, reply):
    response, body = ask(plain, reply, status)
    assert body == (b"" if status == 304 else PAGE)
    assert response.headers.get("content-encoding") == reply.get("content-encoding")


def test_a_body_that_would_grow_stays_plain(plain):
    assert ask(plain, method="POST", content=noise(999))[1] == noise(999)


def test_the_dictionary_is_used_only_when_named_and_nothing_carries_over(plain, dictionary):
    for _ in range(2):
        assert ask(plain, ctw_dictionary=str(dictionary.id))[1] == frame(PAGE, dictionary)
    assert ask(plain, ctw_dictionary="7")[1] == frame(PAGE)


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        (ct.compress(bytes(CAP + 1)), 413, b"over 1048576 bytes"),
        (ct.compress(PAGE, 9), 415, b"level"),
        (ct.compress(PAGE)[:-1], 400, b"cut short"),
        (ct.compress(PAGE) + b"junk", 400, b"trailing"),
        (ct.compress(PAGE, dictionary=ct.Dictionary.train([b"x"])), 400, b"needs dictionary"),
        (PAGE, 400, b"not contextree"),
    ],
    ids=range(6),
)
def test_a_bad_request_is_told_why(plain, content, status, cause):
    response, body = ask(
        plain, method="POST", content=content, content_encoding="ctw", accept_encoding=""
    )
    assert response.status_code == status and cause in body


def test_requests_are_decoded(plain):
    content = ct.compress(bytes(CAP), 1)
    assert plain.post("/", content=content, headers={"content-encoding": "ctw"}).content == bytes(
        CAP
    )
    packed = gzip.compress(PAGE)
    response = plain.post(
        "/", content=ct.compress(packed), headers={"content-encoding": "gzip, ctw"}
    )
    assert response.content == packed and response.headers["x-saw-encoding"] == "gzip"


class Wiretap(httpx.HTTPTransport):
    def handle_request(self, request):
        response = super().handle_request(request)
        self.codings = [side.headers.get("content-encoding") for side in (request, response)]
        return response


@pytest.mark.parametrize("primed", [False, True])
def test_the_transport(url, dictionary, primed):
    wire, big, short = Wiretap(), prose(600_000), "ctw2" if primed else "ctw"
    transport = Transport(wire, dictionary=dictionary if primed else None, compress_requests=True)
    with httpx.Client(base_url=url, transport=transport) as client:
        assert client.get("/").content == PAGE and wire.codings == [None, short]
        assert client.post("/", content=big).content == big and wire.codings == ["ctw", "ctw2"]
        assert client.post("/", content=iter([b"one ", b"", b"two"])).content == b"one two"
        assert client.head("/").content == b""
        client.get("/", headers={"accept-encoding": "identity"})
        assert wire.codings == [None, None]
        with client.stream("GET", "/stream") as response:
            chunks = response.iter_bytes()
            for line in log_lines(3):
                assert next(chunks) == line  # the server holds the next line back until now
                line_read.set()
            assert list(chunks) == [] and wire.codings == [None, "ctw2"]


def test_the_async_transport(url, dictionary):
    async def parts():
        yield prose(300_000)
        yield b"end"

    async def talk():
        transport = AsyncTransport(dictionary=dictionary, compress_requests=True)
        async with httpx.AsyncClient(base_url=url, transport=transport) as client:
            calls = (
                client.get("/"),
                client.post("/", content=PAGE * 2),
                client.post("/", content=parts()),
            )
            return [response.content for response in await asyncio.gather(*calls)]

    assert asyncio.run(talk()) == [PAGE, PAGE * 2, prose(300_000) + b"end"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [(ct.compress(b"x")[:-1], "cut short"), (ct.compress(bytes(101)), "max_response")],
)
def test_a_bad_response_is_a_decoding_error(body, cause):
    server = httpx.MockTransport(
        lambda _: httpx.Response(200, headers={"content-encoding": "ctw"}, content=body)
    )
    with pytest.raises(httpx.DecodingError, match=cause):
        httpx.Client(transport=Transport(server, max_response=100)).get("http://localhost/")


def call(application, content):
    transport = httpx.ASGITransport(CompressionMiddleware(application))
    client = httpx.AsyncClient(
        transport=transport, headers={"content-encoding": "ctw", "accept-encoding": "ctw"}
    )
    return client.post("http://localhost/", content=content)


def test_long_work_leaves_the_event_loop_free():
    turns = []

    async def watching(scope, receive, send):
        assert turns == ["decoding"]
        body = (await receive())["body"]
        asyncio.get_running_loop().call_soon(turns.append, "coding")
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": body})
        assert turns == ["decoding", "coding"]

    async def talk():
        asyncio.get_running_loop().call_soon(turns.append, "decoding")
        return await call(watching, ct.compress(prose(50_000)))

    assert asyncio.run(talk()).status_code == 200


def test_a_cancelled_receive_loses_nothing():
    async def impatient(scope, receive, send):
        body, more = b"", True
        while more:
            attempt = asyncio.ensure_future(receive())
            await asyncio.sleep(0)
            assert attempt.cancel()
            message = await receive()
            body, more = body + message["body"], message["more_body"]
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": body})

    response = asyncio.run(call(impatient, ct.compress(prose(400_000))))
    assert ct.decompress(response.content) == prose(400_000)
