"""Clients and servers that differ in their dictionaries or their release."""

import asyncio
import io
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
import requests
from generated import log_lines
from serving import EVENTS, PAGE, chunk, echo, joined, messages, sending, serving, start, tapped

import contextree as ct
import contextree.httpx
import contextree.requests
from contextree.asgi import CompressionMiddleware

LINE, LONG = log_lines(1)[0], PAGE * 100
SAMPLES = Path(__file__).parents[1] / "formats/samples"


@pytest.fixture(scope="module")
def newer():
    return ct.Dictionary.train(log_lines(300, seed=7))


@pytest.fixture(scope="module")
def released():
    """A dictionary that 0.1.0 saved."""
    return ct.Dictionary.load(SAMPLES / "good-profile3.dict")


@pytest.fixture(params=["httpx", "async httpx", "requests"])
def client(request):
    """Makes a function that posts a body through a client which codes its requests."""

    async def later(parts):
        for part in parts:
            yield part

    @contextmanager
    def make(url, **settings):
        settings["compress_requests"] = True
        if request.param == "requests":
            with contextree.requests.wrap(requests.Session(), **settings) as session:
                session.trust_env = False
                yield lambda body: session.post(url, data=body)
        elif request.param == "httpx":
            with contextree.httpx.wrap(
                httpx.Client(verify=False, trust_env=False), **settings
            ) as one:
                yield lambda body: one.post(url, content=body)
        else:
            one = contextree.httpx.wrap(
                httpx.AsyncClient(verify=False, trust_env=False), **settings
            )
            with asyncio.Runner() as runner:
                yield lambda body: runner.run(
                    one.post(url, content=body if isinstance(body, bytes) else later(body))
                )
                runner.run(one.aclose())

    return make


@pytest.fixture(scope="module")
def server():
    """A URL, what its server has seen, and a list whose last item is its application."""
    seen, apps = [], []

    async def app(scope, receive, send):
        await apps[-1](scope, receive, send)

    with serving(tapped(app, seen)) as url:
        yield url, seen, apps


@pytest.fixture
def serve(server):
    url, seen, apps = server
    seen.clear()
    return lambda app: apps.append(app) or (url, seen)


def test_a_client_one_dictionary_behind_keeps_its_coding(client, serve, dictionary, newer):
    both = ct.DictionarySet({1: dictionary, 2: newer}, current=2)
    url, seen = serve(CompressionMiddleware(echo, dictionary=both))
    for own in dictionary, newer, both:
        with client(url, dictionary=own) as post:
            assert post(LINE).content == LINE
    assert seen == [("ctw", 200, "ctw2")] * 3


@pytest.mark.parametrize(
    "form",
    [lambda: LONG, lambda: io.BytesIO(LONG), lambda: iter([PAGE] * 100), lambda: iter([PAGE])],
    ids=["bytes", "file", "iterator", "short iterator"],
)
def test_a_client_that_is_ahead_sends_again_uncoded_and_remembers(
    client, serve, dictionary, newer, form
):
    url, seen = serve(CompressionMiddleware(echo, dictionary=dictionary))
    body = form()
    plain = body if isinstance(body, bytes) else b"".join(form())
    with client(url, dictionary=ct.DictionarySet({1: dictionary, 2: newer}, current=2)) as post:
        assert post(body).content == plain and post(LINE).content == LINE
    assert seen == [("ctw", 400, ""), ("", 200, "ctw2"), ("", 200, "ctw2")]


@pytest.mark.parametrize(
    ("status", "headers", "tries"),
    [
        (415, {}, 2),
        (503, {"accept-encoding": "ctw"}, 2),
        (400, {}, 1),
        (503, {}, 1),
        (413, {"accept-encoding": "ctw"}, 1),
    ],
)
def test_only_a_refusal_is_repeated_and_only_once(client, serve, status, headers, tries):
    url, seen = serve(sending(start(headers, status), chunk(b"no", False)))
    with client(url) as post:
        assert post(PAGE).status_code == status
    assert [coding for coding, _, _ in seen] == ["ctw", ""][:tries]


def test_a_stream_too_long_to_keep_gets_the_refusal(client, serve, newer, monkeypatch):
    monkeypatch.setattr("contextree._http.uploads._KEPT_BYTES", 1000)
    url, seen = serve(CompressionMiddleware(echo))
    with client(url, dictionary=newer) as post:
        assert post(iter([PAGE] * 100)).status_code == 400 and len(seen) == 1


def is_of_version_1(body):
    return body.startswith(b"\x89CTW\x01")


@pytest.mark.parametrize(
    "steps",
    [
        [start(), chunk(PAGE[:450], False)],
        [start(), chunk(LONG, False)],
        [start(), chunk(PAGE), 0.07, chunk(PAGE, False)],
        [start(EVENTS), chunk(LINE), chunk(LINE, False)],
    ],
    ids=["short", "long", "stream", "events"],
)
def test_a_client_of_the_first_release_gets_only_version_1(steps, released, newer):
    """It sends `Accept-Encoding: ctw, gzip, deflate`, and can hold no dictionary of version 2."""
    plain = b"".join(step.get("body", b"") for step in steps if isinstance(step, dict))
    both = ct.DictionarySet({1: released, 2: newer}, current=2)
    for own in None, released:
        asked = {
            "accept-encoding": "ctw, gzip, deflate",
            **({"ctw-dictionary": str(own.id)} if own else {}),
        }
        headers, body = joined(
            messages(CompressionMiddleware(sending(*steps), dictionary=both), asked)
        )
        assert headers["content-encoding"] == "ctw" and is_of_version_1(body)
        assert ct.decompress(body, dictionary=own) == plain
        too_small = CompressionMiddleware(sending(*steps), dictionary=newer, memory=64 << 10)
        assert joined(messages(too_small, asked))[1] == plain


def test_a_server_of_the_first_release_gets_version_1_or_can_refuse(client, serve, released, newer):
    url, seen = serve(echo)  # which sends back the coded bytes
    for own in None, released:
        with client(url, dictionary=own) as post:
            assert is_of_version_1(post(PAGE).content) and is_of_version_1(
                post(iter([LONG, PAGE])).content
            )
    with client(url, dictionary=newer) as post:
        post(PAGE)
    assert {coding for coding, _, _ in seen} == {"ctw"}
