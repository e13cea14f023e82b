"""The adapter for requests, against a real server on loopback."""

import gzip
import io
import pickle
import threading

import anyio.to_thread
import pytest
import requests
from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse, StreamingResponse
from generated import log_lines, noise
from requests.auth import HTTPDigestAuth
from requests.exceptions import ChunkedEncodingError, ContentDecodingError
from serving import PAGE, frame, serving, tapped

from contextree.asgi import CompressionMiddleware
from contextree.requests import Adapter, wrap

LONG = PAGE * 100
api, seen, ports, event_read = FastAPI(), [], set(), threading.Event()


@api.api_route("/", methods=["GET", "HEAD", "POST"])
async def back(request: Request, coding: str = ""):
    ports.add(request.client.port)
    headers = {"etag": '"v1"', **({"content-encoding": coding} if coding else {})}
    return Response(await request.body() or PAGE, headers=headers)


@api.post("/moved")
def moved():
    return RedirectResponse("/", 307)


@api.post("/guarded")
async def guarded(request: Request):
    if "authorization" in request.headers:
        return Response(await request.body())
    headers = {"www-authenticate": 'Digest realm="r", nonce="n"', "set-cookie": "visit=1"}
    return Response(PAGE, 401, headers)


@api.get("/events")
def events(breaks: bool = False):
    async def lines():
        for line in log_lines(3):
            yield line
            assert not breaks and await anyio.to_thread.run_sync(event_read.wait, 30)
            event_read.clear()

    return StreamingResponse(lines(), media_type="text/event-stream")


@pytest.fixture(scope="module")
def url(dictionary):
    with serving(
        tapped(CompressionMiddleware(api, dictionary=dictionary, compress_private=True), seen)
    ) as url:
        yield url


def new_session(**settings):
    session = wrap(requests.Session(), **settings)
    session.trust_env = False
    return session


@pytest.fixture
def session(dictionary):
    with new_session(dictionary=dictionary, compress_requests=True) as session:
        yield session


@pytest.mark.parametrize("body", [PAGE[:300], LONG], ids=len)
@pytest.mark.parametrize(
    "form",
    [
        bytes,
        bytearray,
        bytes.decode,
        io.BytesIO,
        lambda body: io.StringIO(body.decode()),
        lambda body: iter([body[:9].decode(), b"", body[9:]]),
    ],
    ids=["bytes", "bytearray", "str", "file", "text file", "iterator"],
)
def test_a_round_trip(session, url, body, form):
    response = session.post(url, data=form(body), headers={"x-note": b"caf\xe9"})
    assert response.content == body and seen[-1] == ("ctw", 200, "ctw2")
    assert 0 < response.raw.tell() < len(body) / 2 and response.headers["etag"] == '"v1"'
    assert "content-encoding" not in {**response.headers, **response.request.headers}


def test_what_would_grow_is_sent_as_it_is(session, url):
    for body in noise(500), noise(600_000):
        for form in bytes, io.BytesIO, lambda body: iter([body[:9], body[9:]]):
            assert session.post(url, data=form(body)).content == body and seen[-1] == ("", 200, "")


def test_one_connection_serves_many_and_a_head_has_the_plain_length(session, url):
    ports.clear()
    for _ in range(3):
        assert session.get(url).content == PAGE and session.post(url, data=LONG).content == LONG
        assert session.head(url).headers["content-length"] == str(len(PAGE))
    assert len(ports) == 1


def test_redirects_authentication_and_cookies(session, url):
    assert session.post(url + "/moved", data=io.BytesIO(LONG)).content == LONG
    response = session.post(url + "/guarded", data=PAGE, auth=HTTPDigestAuth("user", "word"))
    assert response.content == response.history[0].content == PAGE
    assert seen[-2:] == [("ctw", 401, "ctw2"), ("ctw", 200, "ctw2")]
    assert session.post(url + "/guarded").status_code == 401 and session.cookies["visit"] == "1"


def test_each_event_arrives_at_once(session, url):
    with session.get(url + "/events", stream=True) as response:
        lines = response.iter_lines()
        for line in log_lines(3):
            assert next(lines) == line.strip()  # the server holds the next one back until now
            event_read.set()
        assert list(lines) == [] and seen[-1] == ("", 200, "ctw2")
    with pytest.raises(ChunkedEncodingError):
        session.get(url + "/events?breaks=1")


def test_raw_is_a_file_of_the_content_and_things_pickle(session, url):
    with session.post(url, data=LONG, stream=True) as response:
        assert response.raw.read(100_000) + response.raw.read() == LONG
    assert pickle.loads(pickle.dumps(session.get(url))).content == PAGE
    with pickle.loads(pickle.dumps(session)) as copy:
        assert copy.get(url).content == PAGE and seen[-1][2] == "ctw2"


def test_a_forwarded_header_does_not_ask_for_a_dictionary_that_the_session_lacks(url, dictionary):
    with new_session() as session:
        assert session.get(url, headers={"ctw-dictionary": str(dictionary.id)}).content == PAGE


def test_bad_arguments_are_refused_at_once(dictionary):
    for make in (
        lambda: Adapter(dictionary),
        lambda: Adapter(Adapter(), max_retries=3),
        lambda: Adapter(compress_request=True),
        lambda: wrap(requests),
    ):
        with pytest.raises(TypeError):
            make()


def test_stacked_codings(url):
    body = gzip.compress(frame(gzip.compress(PAGE)))
    with new_session() as session:
        assert session.post(url, params={"coding": "gzip, ctw, gzip"}, data=body).content == PAGE


@pytest.mark.parametrize(
    ("coding", "body", "cause"),
    [
        ("ctw", frame(PAGE)[:-1], "cut short"),
        ("ctw", frame(LONG), "max_response"),
        ("ctw2", b"R1234record", "needs dictionary"),
        ("ctw, gzip", b"no gzip", "gzip"),
        ("ctw, ctw, ctw, ctw", b"x", "more than 3"),
    ],
    ids=range(5),
)
def test_a_bad_response_is_a_decoding_error_and_frees_its_connection(url, coding, body, cause):
    with requests.Session() as session:
        session.trust_env = False
        session.mount(url, Adapter(max_response=100_000, pool_maxsize=1, pool_block=True))
        with pytest.raises(ContentDecodingError, match=cause):
            session.post(url, params={"coding": coding}, data=body)
        assert session.get(url).content == PAGE
