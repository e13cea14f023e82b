"""Each limit of compression in docs/limits.md, with little memory and time to spare."""

import asyncio
import io
from itertools import repeat
from pathlib import Path

import capped
import httpx
import requests
import xxhash
from generated import log_lines, noise

import contextree as ct
import contextree.httpx
import contextree.requests
from contextree._cli import main
from contextree._http.forms import _varint
from contextree.asgi import CompressionMiddleware

MiB = 1 << 20


def sealed(fields, size=2):
    return fields + xxhash.xxh3_64_intdigest(fields).to_bytes(8, "little")[:size]


def runs(length, payload):
    """The start of a frame of level 5, with one block of runs."""
    header = _varint(length << 3) + _varint(len(payload)) + bytes(4)
    return b"\x89CTW" + sealed(bytes([2, 3, 27])) + header + payload


def post(body, coding="ctw", **settings):
    """The status of a request whose application must not run."""
    transport = httpx.ASGITransport(CompressionMiddleware(None, **settings))
    request = httpx.Request("POST", "http://test", content=body)
    request.headers["content-encoding"] = coding
    return asyncio.run(transport.handle_async_request(request)).status_code


def get_with_httpx(body, coding="ctw"):
    response = httpx.Response(
        200, headers={"content-encoding": coding}, stream=httpx.ByteStream(body)
    )
    transport = contextree.httpx.Transport(httpx.MockTransport(lambda _: response))
    httpx.Client(transport=transport, trust_env=False).get("http://test")


def get_with_requests(body, coding="ctw"):
    class Server(requests.adapters.HTTPAdapter):
        def send(self, request, **_):
            headers = {"content-encoding": coding}
            raw = requests.urllib3.HTTPResponse(
                io.BytesIO(body), headers, 200, preload_content=False
            )
            return self.build_response(request, raw)

    request = requests.Request("GET", "http://test").prepare()
    return contextree.requests.Adapter(Server()).send(request).content


def command(content):
    Path("in.ctw").write_bytes(content)
    return main(["-t", "in.ctw"])


def full_connection():
    encoder = ct.MessageEncoder()
    encoder.encode(noise(MiB).hex().encode())
    return encoder.nbytes


def limits():
    """By name: a call, and its result, or else its error with some of the message."""
    zeros, dictionary = bytes(16 * MiB + 1), ct.Dictionary.train([b"x"])
    bomb = ct.compress(zeros[1:], 1) * 4096  # 64 GiB
    greedy = sealed(bytes([2, 6, 0x5F, 0]))  # a model of 2 GiB
    frames = [b"\x89CTW" + sealed(bytes(head)) for head in ([1, 3, 0x5F], [2, 3, 31])]
    packet, record = ct.MessageEncoder(max_message=None).encode(zeros), dictionary.compress(zeros)
    saved, line, page = dictionary.__reduce__()[1][1], log_lines(1)[0], ct.compress(noise(MiB))
    bloated = sealed(saved[:11] + bytes([255] * 4) + saved[15:-8], 8)
    model, layers = (ct.LimitError, "memory_limit"), "ctw, ctw, ctw, ctw"
    table = {
        "output": (lambda: ct.decompress(bomb), (ct.LimitError, "max_output")),
        "stream": (lambda: len(ct.open(io.BytesIO(bomb)).read(MiB)), MiB),
        "short segment": (lambda: ct.Compressor(segment_size=4095), (ValueError, "segment_size")),
        "long segment": (lambda: ct.Compressor(segment_size=2**30 + 1), (ValueError, "segment")),
        "block": (lambda: ct.decompress(runs(16 * MiB + 1, b"\0")), (ct.DataError, "damaged")),
        "transforms": (
            lambda: ct.Decompressor().decompress(runs(99, bytes([9, *[1] * 9, 1, 0]))),
            (ct.DataError, "damaged"),
        ),
        "threads": (lambda: ct.compress(b"", threads=257), (ValueError, "threads")),
        "message out": (lambda: ct.MessageEncoder().encode(zeros), (ct.LimitError, "max_message")),
        "message in": (lambda: ct.MessageDecoder().decode(packet), (ct.LimitError, "max_message")),
        "sender": (full_connection, MiB),
        "least sender": (lambda: ct.MessageEncoder(memory=65535), (ValueError, "memory")),
        "receiver": (lambda: ct.MessageDecoder().decode(greedy), model),
        "record": (lambda: dictionary.decompress(record), (ct.LimitError, "max_output")),
        "least dictionary": (
            lambda: ct.Dictionary.train([b"x"], max_size=65535),
            (ValueError, "max_size"),
        ),
        "samples": (
            lambda: ct.Dictionary.train(repeat(line * 9, 10**6), max_size=MiB).nbytes <= MiB,
            True,
        ),
        "saved samples": (lambda: ct.Dictionary.from_bytes(bloated), (ct.DataError, "damaged")),
        "key": (lambda: ct.DictionarySet({256: dictionary}, 256), (ValueError, "255")),
        "request": (lambda: post(bomb), 413),
        "request's level": (lambda: post(ct.compress(line, 9)), 415),
        "request's packets": (lambda: post(b"P" + _varint(2 * len(greedy)) + greedy), 415),
        "request's frames": (lambda: post(page, total_memory=8 * MiB), 415),
        "request's codings": (lambda: post(page, layers), 415),
    }
    for version, frame in enumerate(frames, 1):
        for name, read in {
            "decompress": ct.decompress,
            "Decompressor": lambda frame: ct.Decompressor().decompress(frame),
            "open": lambda frame: ct.open(io.BytesIO(frame)).read(),
        }.items():
            table[f"{name} of version {version}"] = lambda r=read, f=frame: r(f), model
        table[f"command of version {version}"] = lambda f=frame: command(f), 1
    for get, error in [
        (get_with_httpx, httpx.DecodingError),
        (get_with_requests, requests.exceptions.ContentDecodingError),
    ]:
        for cause, *body in [
            ("max_response", bomb),
            ("memory_limit", frames[1]),
            ("codings", page, layers),
        ]:
            table[f"{get.__name__} {cause}"] = lambda g=get, b=body: g(*b), (error, cause)
    return table


@capped.on_linux
def test_each_limit_holds_without_the_time_or_memory(tmp_path):
    capped.run(__file__, tmp_path)


if __name__ == "__main__":
    capped.check(limits())
