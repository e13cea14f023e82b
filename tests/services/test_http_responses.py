"""What the middleware does to a response's size, secrets and order of messages."""

import asyncio
import threading
from contextlib import suppress

import anyio.to_thread
import httpx
import pytest
from fastapi import FastAPI, Response
from fastapi.responses import StreamingResponse
from generated import log_lines, noise
from serving import (
    CTW,
    EVENTS,
    PAGE,
    chunk,
    frame,
    joined,
    messages,
    on_the_wire,
    sending,
    serving,
    start,
)
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.gzip import GZipMiddleware

import contextree as ct
from contextree.asgi import CompressionMiddleware

END = chunk(b"", more=False)
ROWS = [b"%d,%d\n" % (n, n % 7) for n in range(2000)]


def coded(*steps, request=None, **options):
    return messages(CompressionMiddleware(sending(*steps), **options), request)


@pytest.mark.parametrize(
    ("request_headers", "headers"),
    [
        ({}, {"cache-control": "private"}),
        ({}, {"cache-control": "max-age=0, No-Store"}),
        ({}, {"cache-control": 'private="x-user", max-age=9'}),
        ({}, {"set-cookie": "id=1", "cache-control": "public"}),
        ({}, {"cache-control": "no-store", **EVENTS}),
        ({"authorization": "Bearer 1"}, {}),
        ({"cookie": "id=1"}, {"cache-control": "max-age=60, must-revalidate"}),
        ({"x-api-key": "1"}, {}),
        ({"x-auth-token": "1"}, EVENTS),
    ],
)
def test_a_private_response_does_not_show_how_good_a_guess_is(request_headers, headers):
    for guess in b"9f8a7b6c5d4e3f21", b"9f8a7b6c01234567":
        page = PAGE + b"token=9f8a7b6c5d4e3f21 You searched for token=" + guess
        steps = start(headers), chunk(page, more=False)
        sent, body = joined(coded(*steps, request=request_headers))
        assert body == page and "content-encoding" not in sent
    _, body = joined(coded(*steps, request=request_headers, compress_private=True))
    assert ct.decompress(body) == page


@pytest.mark.parametrize("cache", ["public", "s-maxage=60"])
def test_a_response_for_everyone_is_coded_whoever_asks(cache):
    sent = coded(start({"cache-control": cache}), chunk(PAGE, False), request={"cookie": "id=1"})
    assert joined(sent)[1] == frame(PAGE)


@pytest.fixture(scope="module")
def url():
    app = FastAPI()
    app.get("/short")(lambda: Response(b"hello world"))
    app.get("/page")(lambda: Response(PAGE))
    app.get("/long")(lambda: Response(PAGE * 100))
    app.get("/rows")(lambda: StreamingResponse(iter(ROWS), media_type="text/csv"))
    app.add_middleware(BaseHTTPMiddleware, dispatch=lambda request, call_next: call_next(request))
    with serving(CompressionMiddleware(app)) as url:
        yield url


@pytest.mark.parametrize(
    ("path", "sent"),
    [("/short", b"hello world"), ("/page", frame(PAGE)), ("/long", frame(PAGE * 100))],
    ids=["short", "page", "long"],
)
def test_a_body_that_other_middleware_streams_keeps_a_length(url, path, sent):
    _, headers, body = on_the_wire(url + path)
    assert body == sent and headers["content-length"] == str(len(body))


def test_rows_that_are_ready_together_are_coded_together(url):
    _, _, body = on_the_wire(url + "/rows")
    assert ct.decompress(body) == b"".join(ROWS) and len(body) < len(b"".join(ROWS)) * 0.7


@pytest.mark.parametrize(
    "steps",
    [
        [],
        [chunk(b"ok")],
        [chunk(noise(700))],
        [chunk(noise(100)), 0.1, chunk(noise(100)[::-1])],
        [chunk(noise(600_000)[at : at + 60_000]) for at in range(0, 600_000, 60_000)],
        [step for row in ROWS[:4] for step in (chunk(row), 0.07)],
    ],
    ids=range(6),
)
def test_a_stream_that_would_grow_is_sent_as_it_is(steps):
    headers, body = joined(coded(start(), *steps, END))
    assert body == b"".join(step["body"] for step in steps if isinstance(step, dict))
    assert "content-encoding" not in headers


def test_a_slow_feed_of_lines_shrinks():
    lines = log_lines(10)
    _, body = joined(coded(start(), chunk(lines[0]), 0.1, *map(chunk, lines[1:]), END))
    assert ct.decompress(body) == b"".join(lines) and len(body) < len(b"".join(lines)) / 2


def test_each_event_is_sent_at_once():
    sent, decoder = [], ct.Decompressor()

    async def events(scope, receive, send):
        await send(start(EVENTS))
        assert len(sent) == 1
        for line in log_lines(3):
            await send(chunk(line))
            assert decoder.decompress(sent[-1]["body"]) == line

    assert len(messages(CompressionMiddleware(events), sent=sent)) == 4


def test_headers_do_not_wait_for_ever_for_a_body():
    sent = []

    async def long_poll(scope, receive, send):
        await send(start())
        async with asyncio.timeout(30):
            while not sent:
                await asyncio.sleep(0.01)
        await send(chunk(b"news", more=False))

    assert joined(messages(CompressionMiddleware(long_poll), sent=sent))[1] == b"news"


def test_what_was_sent_before_an_error_arrives_and_the_error_is_the_same():
    async def failing(scope, receive, send):
        await sending(start(), chunk(PAGE))(scope, receive, send)
        raise KeyError

    with pytest.raises(KeyError):
        messages(CompressionMiddleware(failing), sent=(sent := []))
    assert ct.Decompressor().decompress(joined(sent)[1]) == PAGE and sent[-1]["more_body"]


def test_the_application_learns_that_the_client_has_left():
    class Closed(list):
        def append(self, message):
            raise ConnectionResetError

    with pytest.raises(ConnectionResetError):
        messages(CompressionMiddleware(sending(start(), chunk(PAGE), 0.1, END)), sent=Closed())


def test_nothing_follows_a_send_that_was_cancelled():
    async def impatient(scope, receive, send):
        await send(start())
        with suppress(TimeoutError):
            async with asyncio.timeout(0.001):
                await send(chunk(noise(1 << 20)))
        await send(END)

    with pytest.raises(RuntimeError, match="cancelled"):
        messages(CompressionMiddleware(impatient))


@pytest.mark.parametrize("body", [PAGE, noise(99)], ids=["coded", "plain"])
def test_a_push_stays_between_the_start_and_the_end(body):
    push = {"type": "http.response.push", "path": "/a.css", "headers": []}
    sent = coded(start({"content-length": str(len(body))}), push, chunk(body), push, END)
    assert [message["type"][14:] for message in sent] == ["start", "push", "push", "body"]


@pytest.mark.parametrize("name", ["content-digest", "repr-digest", "content-md5"])
@pytest.mark.parametrize(("body", "is_kept"), [(PAGE, False), (b"short", True)], ids=[0, 1])
def test_a_digest_in_a_trailer_is_kept_only_while_it_is_true(name, body, is_kept):
    trailers = {**start({name: "1", "x-time": "2"}), "type": "http.response.trailers"}
    sent = coded(start({"trailer": f"{name}, x-time"}, trailers=True), chunk(body, False), trailers)
    names = [name] * is_kept + ["x-time"]
    assert list(httpx.Headers(sent[-1]["headers"])) == names
    assert (
        joined(sent)[0]["trailer"] == ", ".join(names) and "content-length" not in joined(sent)[0]
    )


def test_a_signed_response_is_left_as_it_is():
    headers = {"signature": "sig=:AA==:", "content-digest": "sha-256=:AA==:"}
    sent, body = joined(coded(start(headers), chunk(PAGE, False)))
    assert body == PAGE and "content-digest" in sent


@pytest.mark.parametrize(
    "order", [(GZipMiddleware, CompressionMiddleware), (CompressionMiddleware, GZipMiddleware)]
)
def test_each_client_gets_its_coding_beside_gzip(order):
    for request, coding in [
        ({"accept-encoding": "ctw, gzip, deflate"}, "ctw"),
        ({"accept-encoding": "gzip, ctw;q=0"}, "gzip"),
        ({"accept-encoding": "ctw, gzip", "authorization": "Bearer 1"}, "gzip"),
    ]:
        app = order[0](order[1](Response(PAGE)))
        client = httpx.AsyncClient(transport=httpx.ASGITransport(app), headers=request)
        assert asyncio.run(client.get("http://localhost/")).headers["content-encoding"] == coding


def test_coding_does_not_wait_for_the_applications_threads():
    app, done = FastAPI(), threading.Event()
    app.get("/busy")(lambda: done.wait())

    @app.post("/page")
    async def page():
        return Response(PAGE)

    async def talk():
        transport = httpx.ASGITransport(CompressionMiddleware(app))
        client = httpx.AsyncClient(transport=transport, base_url="http://localhost", headers=CTW)
        busy = asyncio.gather(*(client.get("/busy") for _ in range(40)))
        try:
            async with asyncio.timeout(10):
                while anyio.to_thread.current_default_thread_limiter().available_tokens:
                    await asyncio.sleep(0.01)
                headers = {"content-encoding": "ctw"}
                return await client.post("/page", content=ct.compress(PAGE), headers=headers)
        finally:
            done.set()
            await busy

    assert asyncio.run(talk()).content == frame(PAGE)
