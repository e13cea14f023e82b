"""The adapters to other libraries, in one process, beside those libraries' gzip or deflate."""

import asyncio
import gzip
import io
import logging
import tempfile
from functools import partial

import numpy as np

import contextree as ct
from calls.groups import group, log_lines


@group(records=100, words=8)
def http(rng, records, words):
    import httpx
    import requests
    from starlette.middleware.gzip import GZipMiddleware
    from urllib3 import HTTPResponse

    import contextree.asgi
    import contextree.httpx
    import contextree.requests

    lines, url = log_lines(rng, records, words), "http://localhost/"
    body = b"".join(lines)
    coded = {"ctw": ct.compress(body), "gzip": gzip.compress(body)}

    async def ignore(message):
        pass

    def serve(middleware, coding, parts, upload):
        async def app(scope, receive, send):
            while (message := await receive()).get("more_body"):
                pass
            if upload and coding == "gzip":
                gzip.decompress(message["body"])
            await send({"type": "http.response.start", "status": 200, "headers": []})
            for at, part in enumerate(parts, 1 - len(parts)):
                await send({"type": "http.response.body", "body": part, "more_body": at < 0})

        async def receive():
            return {"type": "http.request", "body": coded[coding] if upload else b""}

        names = [b"accept-encoding", *[b"content-encoding"] * upload]
        scope = {"type": "http", "method": "POST", "path": "/", "http_version": "1.1"}
        scope["headers"], wrapped = [(name, coding.encode()) for name in names], middleware(app)
        return lambda: runner.run(wrapped(dict(scope), receive, ignore))

    def mock(coding):
        headers, stream = {"content-encoding": coding}, httpx.ByteStream(coded[coding])
        return httpx.MockTransport(lambda _: httpx.Response(200, headers=headers, stream=stream))

    def session(coding):
        class Canned(requests.adapters.HTTPAdapter):
            def send(self, request, **options):
                content, headers = io.BytesIO(coded[coding]), {"content-encoding": coding}
                raw = HTTPResponse(content, headers, 200, preload_content=False)
                return self.build_response(request, raw)

        made = requests.Session()
        made.trust_env = False
        made.mount(url, Canned())
        return made

    def clients(make, wrap):
        return wrap(make("ctw"), compress_requests=True), make("gzip")

    with asyncio.Runner() as runner:
        kinds = (contextree.asgi.CompressionMiddleware, "ctw"), (GZipMiddleware, "gzip")
        bodies = {"a response": [body], "a stream": lines, "a request": [b""]}
        for label, parts in bodies.items():
            pair = (serve(*kind, parts, label == "a request") for kind in kinds)
            yield f"CompressionMiddleware, {label}", *pair
        pair = clients(lambda it: httpx.AsyncClient(transport=mock(it)), contextree.httpx.wrap)
        yield "httpx.AsyncTransport, get", *(lambda it=it: runner.run(it.get(url)) for it in pair)
    pairs = {
        "httpx.Transport": clients(lambda it: httpx.Client(transport=mock(it)), ct.httpx.wrap),
        "requests.Adapter": clients(session, contextree.requests.wrap),
    }
    for name, (ours, theirs) in pairs.items():
        yield f"{name}, get", partial(ours.get, url), partial(theirs.get, url)
        key = "content" if name.startswith("httpx") else "data"
        post = partial(ours.post, url, **{key: body})
        yield f"{name}, post", post, lambda t=theirs, k=key: t.post(url, **{k: gzip.compress(body)})


@group(records=1000, words=8)
def messages(rng, records, words):
    from websockets.extensions import permessage_deflate as deflate
    from websockets.frames import Frame, Opcode

    import contextree.logging
    import contextree.websockets as ours

    lines = log_lines(rng, records, words)

    def talk(client, server):
        answer, receiver = server.process_request_params(client.get_request_params(), [])
        sender = client.process_response_params(answer, [])
        return [receiver.decode(sender.encode(Frame(Opcode.TEXT, line))) for line in lines]

    yield (
        "websockets, a connection",
        partial(talk, ours.ClientExtensionFactory(), ours.ServerExtensionFactory()),
        partial(
            talk, deflate.ClientPerMessageDeflateFactory(), deflate.ServerPerMessageDeflateFactory()
        ),
    )
    events = [logging.makeLogRecord({"msg": it.decode(), "levelno": logging.INFO}) for it in lines]

    def log(make):
        with tempfile.TemporaryDirectory() as folder:
            handler = make(f"{folder}/log")
            list(map(handler.handle, events))
            handler.flush(), handler.close()

    def gzipped(path):
        handler = logging.StreamHandler(file := gzip.open(path, "wt"))  # noqa: SIM115
        handler.flush, handler.close = lambda: None, file.close
        return handler

    makers = partial(contextree.logging.RotatingHandler, max_bytes=10**9, backup_count=1), gzipped
    yield "logging.RotatingHandler", *(partial(log, make) for make in makers)


@group(numbers=50_000)
def arrays(rng, numbers):
    import fsspec
    import numcodecs
    import zarr

    import contextree.fsspec
    from contextree.numcodecs import Contextree
    from contextree.zarr import ContextreeCodec

    values = rng.integers(-9, 10, numbers).cumsum().astype(np.int32)
    codecs = Contextree(), numcodecs.GZip(6)
    yield "numcodecs, encode", *(partial(it.encode, values) for it in codecs)
    yield "numcodecs, decode", *(partial(it.decode, it.encode(values)) for it in codecs)
    codecs = ContextreeCodec(), zarr.codecs.GzipCodec(level=6)
    stored = [zarr.create_array({}, data=values, compressors=it) for it in codecs]
    yield "zarr, write", *(partial(it.__setitem__, ..., values) for it in stored)
    yield "zarr, read", *(partial(it.__getitem__, ...) for it in stored)
    contextree.fsspec.register()

    def access(suffix, mode):
        with fsspec.open(f"memory://values.{suffix}", mode, compression="infer") as file:
            return file.read() if mode == "rb" else file.write(values.tobytes())

    for label, mode in {"write": "wb", "read": "rb"}.items():
        yield f"fsspec, {label}", *(partial(access, suffix, mode) for suffix in ("ctw", "gz"))
