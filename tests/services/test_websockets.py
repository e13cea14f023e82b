"""The extension between real clients and servers on loopback."""

import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from generated import log_lines
from serving import serving
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.exceptions import ConnectionClosed, NegotiationError
from websockets.frames import Frame, Opcode
from websockets.sync.client import connect
from websockets.sync.server import serve

import contextree as ct
from contextree.websockets import ClientExtensionFactory, ServerExtensionFactory


def echo(socket):
    with suppress(ConnectionClosed):
        for message in socket:
            socket.send(message)


@contextmanager
def server(**options):
    with serve(echo, "127.0.0.1", 0, **options) as running:
        threading.Thread(target=running.serve_forever).start()
        port = running.socket.getsockname()[1]
        yield lambda **options: connect(f"ws://127.0.0.1:{port}", proxy=None, **options)


def agreed(socket):
    return socket.response.headers.get("Sec-WebSocket-Extensions", "")


OURS, THEIRS = (
    {"extensions": [ClientExtensionFactory()]},
    {"extensions": [ServerExtensionFactory()]},
)


@pytest.mark.parametrize(
    ("client", "host", "name"),
    [
        (OURS, THEIRS, "permessage-ctw"),
        (OURS, {}, "permessage-deflate"),
        ({}, THEIRS, "permessage-deflate"),
        (OURS, {"compression": None}, ""),
        ({"compression": None}, THEIRS, ""),
    ],
)
def test_the_ends_agree_on_one_coding(client, host, name):
    with server(**host) as open_socket, open_socket(**client) as socket:
        assert agreed(socket).partition(";")[0] == name and "," not in agreed(socket)
        for message in ["", "雪", b"\xff" * 70_000, *log_lines(20)]:
            socket.send(message)
            assert socket.recv(10) == message
        socket.send(["in ", "", "parts"])
        assert socket.ping().wait(10) and socket.recv(10) == "in parts"


def test_uvicorn_serves_it_as_the_manual_says():
    class Protocol(WebSocketsSansIOProtocol):
        def connection_made(self, transport):
            self.conn.available_extensions.insert(0, ServerExtensionFactory())
            super().connection_made(transport)

    async def app(scope, receive, send):
        await receive()
        await send({"type": "websocket.accept"})
        await send({"type": "websocket.send", "text": (await receive())["text"]})
        await receive()

    with serving(app, ws=Protocol) as url:
        for client, name in (OURS, "permessage-ctw"), ({}, "permessage-deflate"):
            with connect(url.replace("http", "ws"), proxy=None, **client) as socket:
                socket.send("hello")
                assert socket.recv(10) == "hello" and agreed(socket).startswith(name)


def test_they_use_a_dictionary_that_both_have_and_the_smaller_memory(dictionary):
    newer, unknown = ct.Dictionary.train([b"newer"]), ct.Dictionary.train([b"unknown"])
    both = ct.DictionarySet({1: dictionary, 2: newer}, current=2)
    with server(
        extensions=[ServerExtensionFactory(dictionary=both, memory=1 << 17)]
    ) as open_socket:
        for offered, used in [(dictionary, dictionary), (both, newer), (unknown, None)]:
            with open_socket(extensions=[ClientExtensionFactory(dictionary=offered)]) as socket:
                chosen = f"; dictionary={used.id}" if used else ""
                assert agreed(socket) == f"permessage-ctw; memory=131072{chosen}"
                socket.send(b"hello")
                assert socket.recv(10) == b"hello"


def test_a_dictionary_that_needs_more_than_the_agreed_memory_is_passed_over(dictionary):
    first = ct.Dictionary.load(Path(__file__).parents[1] / "formats/samples/good-profile3.dict")
    both = ct.DictionarySet({1: first, 2: dictionary}, current=2)
    with (
        server(extensions=[ServerExtensionFactory(dictionary=both, memory=1 << 16)]) as open_socket,
        open_socket(extensions=[ClientExtensionFactory(dictionary=first)]) as socket,
    ):
        socket.send(b"hello")
        assert socket.recv(10) == b"hello" and agreed(socket) == "permessage-ctw; memory=65536"


@pytest.mark.parametrize(
    ("packet", "code"),
    [
        (b"damage", 1002),
        (ct.MessageEncoder(memory=1 << 24).encode(b"greedy"), 1002),
        (ct.MessageEncoder(dictionary=ct.Dictionary.train([b"x"])).encode(b"x"), 1002),
        (ct.MessageEncoder().encode(bytes(100_000)), 1009),
    ],
    ids=["damage", "too much memory", "an unknown dictionary", "too long"],
)
def test_a_bad_peer_gets_a_close_code_and_harms_no_other(packet, code):
    with server(**THEIRS, max_size=5000) as open_socket, open_socket(**OURS) as good:
        with open_socket(**OURS) as bad, pytest.raises(ConnectionClosed) as closed:
            bad.protocol.extensions[0].encode = lambda _: Frame(Opcode.BINARY, packet, True, True)
            bad.send(b"")
            del bad.protocol.extensions[0].encode
            bad.recv(10)
        assert closed.value.rcvd.code == code
        good.send("still here")
        assert good.recv(10) == "still here"


@pytest.mark.parametrize(
    "offer",
    [
        [],
        [("memory", "5")],
        [("memory", None)],
        [("memory", "65536")] * 2,
        [("memory", "65536"), ("x", None)],
    ],
)
def test_an_offer_with_bad_parameters_is_declined(offer):
    with pytest.raises(NegotiationError):
        ServerExtensionFactory().process_request_params(offer, [])
