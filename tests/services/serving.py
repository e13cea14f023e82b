"""Ways to run an ASGI application in a test."""

import asyncio
import socket
import threading
import time
from contextlib import contextmanager

import httpx
import uvicorn
from generated import log_lines

from contextree._http.forms import FrameEncoder

PAGE = b"".join(log_lines(60))
CTW, CTW_2 = {"accept-encoding": "ctw"}, {"accept-encoding": "ctw2, ctw"}
EVENTS = {"content-type": "text/event-stream"}


def frame(content, dictionary=None, memory=1 << 20):
    """The body that a client of version 1 gets."""
    return FrameEncoder(None, dictionary, memory).encode(content, more=False)


async def echo(scope, receive, send):
    """Sends the request's body back, or else PAGE. /moved redirects."""
    body, more = b"", True
    while more:
        message = await receive()
        body, more = body + message.get("body", b""), message.get("more_body")
    if scope.get("path") == "/moved":
        await send(start({"location": "/"}, 307))
    else:
        await send(start({"x-target": scope.get("raw_path", b"").decode()}))
    await send(chunk(body or PAGE, more=False))


def tapped(app, seen):
    """`app`, noting for each request its coding, and its response's status and coding."""

    async def tap(scope, receive, send):
        coding = dict(scope["headers"]).get(b"content-encoding", b"").decode()

        async def watch(message):
            if message["type"] == "http.response.start":
                answer = dict(message["headers"]).get(b"content-encoding", b"").decode()
                seen.append((coding, message["status"], answer))
            await send(message)

        await app(scope, receive, watch)

    return tap


@contextmanager
def serving(app, **options):
    """The URL of `app` under uvicorn on loopback."""
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_level="critical", **options))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        while not server.started and thread.is_alive():
            time.sleep(0.01)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def on_the_wire(url, method="GET", headers=None, content=None):
    """A response's status, its headers and its body as sent, for a client that accepts ctw."""
    with (
        httpx.Client(transport=httpx.HTTPTransport(verify=False), headers=CTW) as client,
        client.stream(method, url, headers=headers, content=content) as response,
    ):
        return response.status_code, response.headers, b"".join(response.iter_raw())


def encoded(headers):
    return [(name.encode(), value.encode()) for name, value in headers.items()]


def start(headers=None, status=200, **more):
    headers = encoded(headers or {})
    return {"type": "http.response.start", "status": status, "headers": headers, **more}


def chunk(body, more=True):
    return {"type": "http.response.body", "body": body, "more_body": more}


def sending(*steps):
    """An application that sends these messages. A number is a pause, in seconds."""

    async def app(scope, receive, send):
        for step in steps:
            await (send(step) if isinstance(step, dict) else asyncio.sleep(step))

    return app


def messages(app, headers=None, method="GET", received=(), sent=None):
    """All that `app` sends for one request from a client that accepts ctw."""
    sent, received = [] if sent is None else sent, iter(received)

    async def receive():
        return next(received)

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": method, "headers": encoded({**CTW, **(headers or {})})}
    asyncio.run(app(scope, receive, send))
    return sent


def joined(sent):
    """The headers and the body in some messages."""
    return httpx.Headers(sent[0]["headers"]), b"".join(message.get("body", b"") for message in sent)
