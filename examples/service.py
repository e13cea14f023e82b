"""Runs an API, an event stream, a WebSocket and a log together, and prints the bytes of each.

    pip install ".[http,requests,websockets]" fastapi uvicorn
    python examples/service.py [ORDERS]

Everything listens on loopback, and the log is in a temporary folder. The orders are made up.
"""

import asyncio
import gzip
import json
import logging
import random
import socket
import sys
import tempfile
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import requests
import uvicorn
from fastapi import FastAPI
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import JSONResponse, StreamingResponse
from websockets.asyncio.client import ClientConnection, connect
from websockets.asyncio.server import ServerConnection, serve

import contextree as ct
import contextree.requests
from contextree.asgi import CompressionMiddleware
from contextree.logging import RotatingHandler
from contextree.websockets import ClientExtensionFactory, ServerExtensionFactory

COUNT = int(sys.argv[1]) if len(sys.argv) > 1 else 500
log = logging.getLogger("orders")


def order(number: int) -> bytes:
    draw = random.Random(number)
    items = [
        {"sku": f"A-{draw.randrange(300):04}", "quantity": draw.randint(1, 4), "currency": "EUR"}
        for _ in range(draw.randint(1, 5))
    ]
    state = draw.choice(["placed", "paid", "packed", "shipped"])
    fields = {"order": number, "state": state, "warehouse": draw.choice("NESW"), "items": items}
    return json.dumps(fields, separators=(",", ":")).encode()  # as FastAPI writes it


# Both ends have the dictionary. A real service trains it once, and ships the file that it saves.
dictionary = ct.Dictionary.train(order(number) for number in range(100_000, 102_000))
ORDERS = [order(number) for number in range(COUNT)]
EVENTS = [b"data: %s\n\n" % one for one in ORDERS]

api = FastAPI()
api.add_middleware(GZipMiddleware, minimum_size=0)  # for the clients that lack contextree
api.add_middleware(CompressionMiddleware, dictionary=dictionary)


@api.get("/orders/{number}")
async def one_order(number: int) -> JSONResponse:
    log.info("looked up order %d", number)
    return JSONResponse(json.loads(order(number)))


@api.get("/events")
async def events() -> StreamingResponse:
    return StreamingResponse(iter(EVENTS), media_type="text/event-stream")


async def feed(websocket: ServerConnection) -> None:
    for number, one in enumerate(ORDERS):
        await websocket.send(one, text=True)
        log.info("announced order %d", number)


@contextmanager
def running_api() -> Iterator[str]:
    server = uvicorn.Server(uvicorn.Config(api, log_level="warning"))
    with socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def http_bytes(session: requests.Session, urls: list[str], **headers: str) -> int:
    """The bytes of the bodies, as they were sent."""
    session.trust_env = False  # no proxy for loopback
    total = 0
    for url in urls:
        with session.get(url, headers=headers) as response:
            response.raise_for_status()
            total += response.raw.tell()
    return total


def api_rows(url: str) -> list[tuple[str, int, int, int]]:
    urls = [f"{url}/orders/{number}" for number in range(COUNT)]
    with requests.Session() as usual, requests.Session() as ours:
        contextree.requests.wrap(ours, dictionary=dictionary)
        plain = http_bytes(usual, urls, **{"accept-encoding": "identity"})
        responses = plain, http_bytes(usual, urls), http_bytes(ours, urls)
        # GZipMiddleware leaves event streams alone, so this is gzip with a flush for each event.
        stream = zlib.compressobj(9, wbits=31)
        gzipped = b"".join(stream.compress(one) + stream.flush(zlib.Z_SYNC_FLUSH) for one in EVENTS)
        streams = sum(map(len, EVENTS)), len(gzipped), http_bytes(ours, [f"{url}/events"])
    return [("API, beside gzip", *responses), ("Events, beside gzip", *streams)]


class CountingConnection(ClientConnection):
    received = 0

    def data_received(self, data: bytes) -> None:
        self.received += len(data)
        super().data_received(data)


async def websocket_bytes(port: int, **options: Any) -> int:
    """All that the server sends, with its handshake and the frames' headers."""
    address = f"ws://127.0.0.1:{port}"
    async with connect(address, proxy=None, create_connection=CountingConnection, **options) as end:
        assert [message.encode() async for message in end] == ORDERS
    return end.received


async def run_all() -> list[tuple[str, int, int, int]]:
    accepted, offered = (
        ServerExtensionFactory(dictionary=dictionary),
        ClientExtensionFactory(dictionary=dictionary),
    )
    with running_api() as url:
        async with serve(feed, "127.0.0.1", 0, extensions=[accepted]) as server:
            port = server.sockets[0].getsockname()[1]
            rows, *sizes = await asyncio.gather(
                asyncio.to_thread(api_rows, url),
                websocket_bytes(port, compression=None),
                websocket_bytes(port),
                websocket_bytes(port, extensions=[offered]),
            )
    return [*rows, ("WebSocket, beside permessage-deflate", *sizes)]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "orders.log.ctw")
        handler = RotatingHandler(path, max_bytes=10_000_000, backup_count=5)
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s %(message)s"))
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        rows = asyncio.run(run_all())
        handler.close()
        text = ct.decompress(coded := path.read_bytes())
    rows.append(
        ("Log, beside gzip of the whole file", len(text), len(gzip.compress(text)), len(coded))
    )
    print(f"{'Bytes':38}{'plain':>10}{'peer':>10}{'contextree':>12}")
    for name, plain, peer, ours in rows:
        print(f"{name:38}{plain:10,}{peer:10,}{ours:12,}")


if __name__ == "__main__":
    main()
