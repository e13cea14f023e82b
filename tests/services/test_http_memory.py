"""The middleware's caps on memory, for one body and for all."""

import asyncio
import io
import time
from contextlib import ExitStack, suppress
from unittest import mock

import httpx
import pytest
import xxhash
from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse
from generated import noise, prose
from serving import (
    CTW,
    CTW_2,
    PAGE,
    chunk,
    echo,
    frame,
    joined,
    messages,
    on_the_wire,
    sending,
    serving,
    start,
    tapped,
)

from contextree._http.bodies import BodyCoding, BodyDecoder
from contextree._http.forms import Cap, _varint
from contextree.asgi import CompressionMiddleware
from contextree.compression._summary import survey
from contextree.httpx import Transport

CODED = {"content-encoding": "ctw"}


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_past_the_total_nothing_is_coded_until_a_stream_ends():
    api, seen = FastAPI(), []

    @api.get("/events")
    def events():
        async def forever():
            yield b"data: hello\n\n"
            await asyncio.Event().wait()

        return StreamingResponse(forever(), media_type="text/event-stream")

    @api.post("/")
    async def back(request: Request):
        return Response(await request.body())

    app = CompressionMiddleware(api, total_memory=2 << 20)
    transport = Transport(compress_requests=True)
    with serving(tapped(app, seen)) as url, httpx.Client(transport=transport) as client:
        with ExitStack() as streams:
            feeds = [
                streams.enter_context(client.stream("GET", url + "/events")).iter_bytes()
                for _ in range(3)
            ]
            assert [next(feed) for feed in feeds] == [b"data: hello\n\n"] * 3
            assert [answer for _, _, answer in seen] == ["ctw2", "ctw2", ""]
            assert app.reserved_memory == 2 << 20
            status, headers, _ = on_the_wire(url, "POST", CODED, frame(PAGE))
            assert (status, headers["retry-after"]) == (503, "1")
            assert client.post(url, content=PAGE).content == PAGE
            assert seen[-2:] == [("ctw", 503, ""), ("", 200, "")]
        until(lambda: app.reserved_memory == 0)
        assert on_the_wire(url, "POST", CODED, frame(PAGE))[2] == frame(PAGE)


@pytest.mark.parametrize("accepted", [CTW, CTW_2])
def test_a_responses_model_is_within_memory(accepted):
    content = prose(100_000)
    app = CompressionMiddleware(sending(start(), chunk(content, False)), memory=300_000)
    decoder = BodyDecoder(None, Cap(len(content), "cap"), memory_limit=1 << 18)
    decoder.push(joined(messages(app, accepted))[1])
    assert b"".join(iter(decoder.read, b"")) == content


def post(app, body):
    received = [{"type": "http.request", "body": body}]
    sent = messages(app, {**CODED, "accept-encoding": ""}, "POST", received)
    assert app.reserved_memory == 0
    return sent[0]["status"], joined(sent)[1]


def uncapped(content):
    """As a client of 0.1.0 sends it."""
    return frame(content, memory=1 << 31)


def packets(content, level=None, memory=1 << 20):
    return BodyCoding(level, None, memory).encoder(None, 2, None).encode(content, False)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (packets(PAGE), 200),
        (packets(PAGE, level=1), 200),
        (packets(PAGE, level=9), 415),
        (packets(PAGE, memory=2 << 20), 415),
        (packets(bytes(100_001)), 413),
        (packets(PAGE)[:-1], 400),
        (b"P" + bytes(300_000), 413),
        (uncapped(PAGE), 200),
        (uncapped(PAGE * 15), 415),
    ],
    ids=range(9),
)
def test_a_request_is_held_to_the_caps(body, status):
    app = CompressionMiddleware(echo, max_request=100_000, total_memory=16 << 20)
    answer, text = post(app, body)
    assert answer == status and (text == PAGE) == (status == 200)


def test_a_mark_that_hides_its_segments_content_gets_no_model():
    def mark(flags, *fields):
        head = bytes([2, 3, flags | 27]) + b"".join(fields)
        return b"\x89CTW" + head + xxhash.xxh3_64_intdigest(head).to_bytes(8, "little")[:2]

    content, check = noise(70_000), bytes(4)
    stored = _varint(len(content) << 3 | 2) + check + content
    first = mark(0x20, _varint(len(stored))) + stored + b"\1"
    body = first + mark(0x40, _varint(len(first)), _varint(0), check)
    assert survey(io.BytesIO(body)).content == 0
    with mock.patch.object(BodyDecoder, "push", side_effect=AssertionError):
        assert post(CompressionMiddleware(echo), body)[0] == 400


def test_frames_with_large_models_take_turns(monkeypatch):
    content, reserved = prose(100_000), []
    app, read = CompressionMiddleware(echo, total_memory=150 << 20), BodyDecoder.read
    monkeypatch.setattr(
        BodyDecoder, "read", lambda self: reserved.append(app.reserved_memory) or read(self)
    )

    async def talk():
        client = httpx.AsyncClient(transport=httpx.ASGITransport(app), headers=CODED)
        body = uncapped(content)
        return await asyncio.gather(
            *(client.post("http://localhost", content=body) for _ in range(4))
        )

    assert [response.content for response in asyncio.run(talk())] == [content] * 4
    assert min(reserved) > 4 << 20 and app.reserved_memory == 0


@pytest.mark.parametrize("ending", ["error", "cancel", "return"])
@pytest.mark.parametrize("pause", [0, 0.08])
def test_memory_is_given_back_however_a_response_ends(ending, pause):
    async def stream(scope, receive, send):
        await sending(start(), chunk(PAGE * 50), chunk(PAGE), pause)(scope, receive, send)
        assert app.reserved_memory >= 1 << 20
        if ending == "error":
            raise KeyError
        if ending == "cancel":
            asyncio.current_task().cancel()
            await asyncio.sleep(30)

    app = CompressionMiddleware(stream)
    with suppress(KeyError, asyncio.CancelledError):
        messages(app, {**CTW_2, **CODED}, "POST", [{"type": "http.request", "body": frame(PAGE)}])
    assert app.reserved_memory == 0


@pytest.mark.parametrize(
    "options", [{"memory": 1000}, {"total_memory": 1 << 19}, {"minimum_size": -1}, {"level": 0}]
)
def test_bad_settings_are_refused_at_once(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        CompressionMiddleware(echo, **options)
