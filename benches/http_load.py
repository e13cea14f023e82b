"""The middleware beside Starlette's gzip: alone, under a load on loopback, and with open streams.

Linux only. The server is one uvicorn process, and this process is its client.
"""

import argparse
import asyncio
import multiprocessing
import re
import socket
import statistics
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from itertools import accumulate, count, cycle, takewhile
from pathlib import Path
from resource import RLIMIT_NOFILE, getrlimit, setrlimit
from typing import Any

import uvicorn
from report import print_table
from starlette.applications import Starlette
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from timing import kibibytes

import contextree as ct
from contextree.asgi import CompressionMiddleware

NONE, GZIP, CTW, PRIMED = "None", "Starlette's gzip", "contextree", "contextree, dictionary"
CONNECTIONS, STREAM_BYTES, TRAINING_LINES, PAGE_LINES = 16, 300_000, 700, 50
Row = tuple[str, ...]


class Site:
    """An application that serves a file's lines, behind one kind of middleware."""

    def __init__(self, path: Path, kind: str) -> None:
        lines = path.read_bytes().splitlines(keepends=True)
        samples, self.lines = lines[:TRAINING_LINES], lines[TRAINING_LINES:]
        self.kind, self.idle_streams = kind, 0
        self.dictionary = ct.Dictionary.train(samples) if kind == PRIMED else None
        self.headers = {"host": "localhost", "accept-encoding": "ctw2, ctw, gzip"}
        if self.dictionary:
            self.headers["ctw-dictionary"] = str(self.dictionary.id)

    def wrapped(self, app: Any) -> Any:
        if self.kind == GZIP:
            return GZipMiddleware(app, minimum_size=0)
        return app if self.kind == NONE else CompressionMiddleware(app, dictionary=self.dictionary)

    async def some_lines(self, request: Request) -> Response:
        number = request.path_params["count"]
        first = request.path_params["first"] * number % (len(self.lines) - number)
        return Response(b"".join(self.lines[first : first + number]), media_type="application/json")

    async def stream(self, request: Request) -> Response:
        async def events() -> AsyncIterator[bytes]:
            sizes = takewhile(
                STREAM_BYTES.__gt__, accumulate(map(len, cycle(self.lines)), initial=0)
            )
            for _, line in zip(sizes, cycle(self.lines)):
                yield b"data: %s\n" % line
            self.idle_streams += 1
            await asyncio.Event().wait()

        # Starlette's gzip leaves event streams uncoded, so it gets the same bytes by another name.
        return StreamingResponse(
            events(), media_type="text/plain" if self.kind == GZIP else "text/event-stream"
        )

    async def status(self, request: Request) -> Response:
        return JSONResponse([self.idle_streams, kibibytes("VmRSS")])

    def request(self, target: str) -> bytes:
        lines = [f"GET {target} HTTP/1.1", *map(": ".join, self.headers.items()), "", ""]
        return "\r\n".join(lines).encode()


def run_server(site: Site, listener: socket.socket) -> None:
    routes = [
        Route("/lines/{count:int}/{first:int}", site.some_lines),
        Route("/stream", site.stream),
        Route("/status", site.status),
    ]
    app = site.wrapped(Starlette(routes=routes))
    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])


@contextmanager
def serving(site: Site) -> Iterator[tuple[str, int]]:
    # asyncio turns off Nagle's delay only for a socket that names its protocol.
    with socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen(4096)
        server = multiprocessing.get_context("spawn").Process(
            target=run_server, args=(site, listener)
        )
        server.start()
        try:
            yield listener.getsockname()
        finally:
            server.kill()
            server.join()


async def read_body(reader: asyncio.StreamReader) -> bytes:
    head = await reader.readuntil(b"\r\n\r\n")
    length = re.search(rb"content-length: (\d+)", head)
    assert length and head.startswith(b"HTTP/1.1 200"), head
    return await reader.readexactly(int(length[1]))


async def status(address: tuple[str, int]) -> tuple[int, float]:
    """How many streams have sent all their events, and the server's resident MiB."""
    reader, writer = await asyncio.open_connection(*address)
    writer.write(b"GET /status HTTP/1.1\r\nhost: localhost\r\n\r\n")
    idle, resident = map(int, re.findall(rb"\d+", await read_body(reader)))
    writer.close()
    return idle, resident / 1024


async def load(site: Site, address: tuple[str, int], lines: int, requests: int) -> Row:
    numbers, waits, sizes = count(), [], []

    async def client(until: int) -> None:
        reader, writer = await asyncio.open_connection(*address)
        while (number := next(numbers)) < until:
            start = time.perf_counter()
            writer.write(site.request(f"/lines/{lines}/{number}"))
            sizes.append(len(await read_body(reader)))
            waits.append(time.perf_counter() - start)
        writer.close()

    await asyncio.gather(*(client(requests) for _ in range(CONNECTIONS)))
    _, early = await status(address)
    waits.clear()
    start = time.perf_counter()
    await asyncio.gather(*(client(10 * requests) for _ in range(CONNECTIONS)))
    rate = len(waits) / (time.perf_counter() - start)
    _, late = await status(address)
    slow = statistics.quantiles(waits, n=100)[98]
    return (
        f"{statistics.mean(sizes):,.0f}",
        f"{rate:,.0f}",
        f"{slow * 1e3:.1f}",
        f"{early:.1f}",
        f"{late:.1f}",
    )


async def open_streams(site: Site, address: tuple[str, int], streams: int) -> Row:
    received, coded = 0, 0

    async def client() -> None:
        nonlocal received, coded
        reader, writer = await asyncio.open_connection(*address)
        writer.write(site.request("/stream"))
        try:
            head = await reader.readuntil(b"\r\n\r\n")
            coded += b"content-encoding" in head
            while piece := await reader.read(1 << 16):
                received += len(piece)
        finally:
            writer.close()

    _, before = await status(address)
    clients = [asyncio.create_task(client()) for _ in range(streams)]
    while (await status(address))[0] < streams:
        await asyncio.sleep(1)
        for failed in filter(asyncio.Task.done, clients):
            raise RuntimeError("a stream has ended") from failed.exception()
    await asyncio.sleep(1)
    _, after = await status(address)
    return (
        f"{coded:,}",
        f"{received / streams:,.0f}",
        f"{after:,.0f}",
        f"{(after - before) * 1024 / streams:,.0f}",
    )


async def alone(site: Site, size: int) -> Row:
    """The bytes and CPU microseconds of a response, with no server."""
    bodies, sizes = [line[:size] for line in site.lines], []
    scope = {
        "type": "http",
        "method": "GET",
        "headers": [(k.encode(), v.encode()) for k, v in site.headers.items()],
    }

    async def app(scope: Any, receive: Any, send: Any) -> None:
        headers = [(b"content-length", b"%d" % len(body)), (b"content-type", b"application/json")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def send(message: Any) -> None:
        if "body" in message:
            sizes.append(len(message["body"]))

    wrapped, times = site.wrapped(app), []
    for _ in range(9):
        start = time.process_time()
        for body in bodies:  # noqa: B007, as `app` reads it
            await wrapped(scope, None, send)
        times.append((time.process_time() - start) / len(bodies))
    return f"{statistics.mean(sizes):.0f}", f"{statistics.median(times) * 1e6:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="lines of JSON, 1,000 or more")
    parser.add_argument("--requests", type=int, default=2000, help="and then ten times as many")
    parser.add_argument("--streams", type=int, default=1000)
    options = parser.parse_args()
    setrlimit(RLIMIT_NOFILE, (getrlimit(RLIMIT_NOFILE)[1],) * 2)
    sites = [Site(options.file, kind) for kind in (NONE, GZIP, CTW, PRIMED)]

    def rows(sites: list[Site], measure: Any, *arguments: int) -> Iterator[Row]:
        for site in sites:
            with serving(site) as address:
                yield site.kind, *asyncio.run(measure(site, address, *arguments))

    print_table(
        ["450 bytes, with no server", "Bytes", "CPU, µs"],
        ((site.kind, *asyncio.run(alone(site, 450))) for site in sites[1:]),
    )
    for name, lines, requests in (
        ("One line", 1, options.requests),
        (f"{PAGE_LINES} lines", PAGE_LINES, options.requests // 10),
    ):
        print()
        memory = [f"MiB after {requests:,}", f"MiB after {10 * requests:,}"]
        print_table(
            [name, "Bytes", "Requests a second", "99th percentile, ms", *memory],
            rows(sites, load, lines, requests),
        )
    print()
    print_table(
        [f"{options.streams:,} open streams", "Coded", "Bytes each", "MiB in all", "KiB each"],
        rows(sites[:3], open_streams, options.streams),
    )


if __name__ == "__main__":
    main()
