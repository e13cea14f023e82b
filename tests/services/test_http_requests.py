"""An application behind the middleware sees the request that the client sent."""

import asyncio
import gzip
import hashlib
import json
import tracemalloc
import zlib

import httpx
import pytest
from generated import noise, prose
from serving import PAGE, chunk, joined, messages, serving, start

import contextree as ct
from contextree.asgi import CompressionMiddleware
from contextree.httpx import Transport

urlpatterns = []  # Django's


def seen(body, headers):
    return {"md5": hashlib.md5(body).hexdigest(), "length": headers.get("content-length")}


def django_app():
    from django.conf import settings
    from django.core.asgi import get_asgi_application

    settings.configure(
        ROOT_URLCONF=__name__,
        ALLOWED_HOSTS=["*"],
        LOGGING_CONFIG=None,
        REST_FRAMEWORK={"UNAUTHENTICATED_USER": None, "DEFAULT_AUTHENTICATION_CLASSES": []},
    )
    app = get_asgi_application()
    from django.http import JsonResponse
    from django.urls import path
    from rest_framework.decorators import api_view

    def upload(request):
        return JsonResponse(seen(request.FILES["file"].read(), request.headers))

    @api_view(["POST"])
    def text(request):
        return JsonResponse(seen(request.data["text"].encode(), request.headers))

    urlpatterns.extend([path("upload", upload), path("text", text)])
    return app


def fastapi_app():
    from fastapi import FastAPI, Request, UploadFile

    app = FastAPI()

    @app.post("/upload")
    async def upload(request: Request, file: UploadFile):
        return seen(await file.read(), request.headers)

    @app.post("/text")
    def text(request: Request, data: dict):
        return seen(data["text"].encode(), request.headers)

    return app


def quart_app():
    from quart import Quart, request

    app = Quart(__name__)

    @app.post("/upload")
    async def upload():
        with (await request.files)["file"].stream as file:
            return seen(file.read(), request.headers)

    @app.post("/text")
    async def text():
        return seen((await request.get_json())["text"].encode(), request.headers)

    return app


def litestar_app():
    from litestar import Litestar, Request, post

    @post("/upload")
    async def upload(request: Request) -> dict:
        return seen(await (await request.form())["file"].read(), request.headers)

    @post("/text")
    async def text(request: Request) -> dict:
        return seen((await request.json())["text"].encode(), request.headers)

    return Litestar([upload, text], logging_config=None)


@pytest.mark.parametrize("make", [django_app, fastapi_app, quart_app, litestar_app])
def test_frameworks_get_the_body_and_its_length(make):
    app, codings = CompressionMiddleware(make(), level=1), []

    async def tapped(scope, receive, send):
        codings.append(dict(scope["headers"]).get(b"content-encoding"))
        await app(scope, receive, send)

    transport = Transport(level=1, compress_requests=True)
    with serving(tapped) as url, httpx.Client(base_url=url, transport=transport) as client:
        for body in PAGE, PAGE * 300:
            for response in (
                client.post("/upload", files={"file": ("log", body)}),
                client.post("/text", json={"text": body.decode()}),
            ):
                assert response.json() == seen(body, response.request.headers)
        body = json.dumps({"text": PAGE.decode()}).encode()
        response = client.post(
            "/text",
            content=iter([body[:9], body[9:]]),
            headers={"content-type": "application/json"},
        )
        assert response.json() == seen(PAGE, {"content-length": str(len(body))})
    assert codings == [b"ctw"] * 5


def test_outer_middleware_sees_the_route_and_its_own_headers():
    app, found = CompressionMiddleware(fastapi_app()), []

    async def outer(scope, receive, send):
        async def watch(message):
            found.append(scope["route"].path)
            await send(message)

        await app(scope, receive, watch)
        found.append(dict(scope["headers"])[b"content-encoding"])

    client = httpx.AsyncClient(transport=httpx.ASGITransport(outer))
    headers = {"content-encoding": "ctw", "content-type": "application/json"}
    body = ct.compress(b'{"text": ""}')
    asyncio.run(client.post("http://localhost/text", content=body, headers=headers))
    assert found == ["/text", "/text", b"ctw"]


async def echo(scope, receive, send):
    """Sends back the request's headers and body."""
    await send({**start(), "headers": scope["headers"]})
    more = True
    while more:
        message = await receive()
        await send(chunk(message["body"], more := message["more_body"]))


def post(body, coding="ctw", app=echo, piece=100, **options):
    pieces = [body[at : at + piece] for at in range(0, len(body), piece)]
    received = [{"type": "http.request", "body": part, "more_body": True} for part in pieces]
    headers = {"content-encoding": coding, "transfer-encoding": "chunked", "accept-encoding": ""}
    app = CompressionMiddleware(app, **options)
    sent = messages(app, headers, "POST", [*received, {"type": "http.request"}])
    return sent[0]["status"], *joined(sent)


FRAME = ct.compress(PAGE)


@pytest.mark.parametrize(
    ("coding", "body", "plain"),
    [
        ("ctw, gzip", gzip.compress(FRAME), PAGE),
        ("CTW,X-Gzip", gzip.compress(FRAME[:50]) + gzip.compress(FRAME[50:]), PAGE),
        ("ctw, deflate", zlib.compress(FRAME), PAGE),
        ("ctw, identity", FRAME, PAGE),
        ("ctw, ctw", ct.compress(FRAME), PAGE),
        ("ctw, gzip", gzip.compress(ct.compress(b"") * 50_000 + FRAME), PAGE),
        ("ctw", b"", b""),
        ("ctw, gzip", b"", b""),
    ],
    ids=range(8),
)
def test_stacked_codings_and_empty_bodies(coding, body, plain):
    status, headers, content = post(body, coding, piece=1000)
    assert (status, content, headers["content-length"]) == (200, plain, str(len(plain)))
    assert "content-encoding" not in headers and "transfer-encoding" not in headers


@pytest.mark.parametrize(
    ("coding", "body", "status", "cause"),
    [
        ("ctw, br", FRAME, 415, b"only gzip or deflate"),
        ("ctw, ctw, ctw, ctw", FRAME, 415, b"more than 3"),
        ("ctw, gzip", FRAME, 400, b"damaged"),
        ("ctw, gzip", gzip.compress(FRAME)[:-1], 400, b"cut short"),
        ("ctw, gzip", gzip.compress(ct.compress(b"") * 50_000), 413, b"over 100000"),
        ("ctw", FRAME + FRAME[:-9], 400, b"cut short"),
        ("ctw", ct.compress(PAGE, 9), 415, b"Send it at level 5 or lower, or uncoded"),
    ],
    ids=range(7),
)
def test_a_bad_request_never_reaches_the_application(coding, body, status, cause):
    answer, _, text = post(body, coding, app=None, max_request=100_000)
    assert answer == status and cause in text


def test_a_refusal_does_not_give_away_the_dictionarys_id(dictionary):
    other = ct.Dictionary.train([b"x"])
    status, _, text = post(ct.compress(PAGE, dictionary=other), dictionary=dictionary)
    assert status == 400 and b"%d" % other.id in text and b"%d" % dictionary.id not in text


def test_a_client_that_leaves_halfway_starts_nothing():
    received = [
        {"type": "http.request", "body": FRAME[:-5], "more_body": True},
        {"type": "http.disconnect"},
    ]
    assert messages(CompressionMiddleware(None), {"content-encoding": "ctw"}, "PUT", received) == []


def test_a_long_body_is_not_held_in_memory():
    part, lengths = prose(1000) + noise(499_000), []

    async def count(scope, receive, send):
        while (message := await receive())["more_body"]:
            lengths.append(len(message["body"]))
        lengths.append(len(message["body"]))
        await send(start())

    body = ct.compress(part * 40, 1)
    tracemalloc.start()
    try:
        post(body, app=count, piece=len(body), max_request=None)
        assert sum(lengths) == 20_000_000 and tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()
