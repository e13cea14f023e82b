"""The forms of a body, against a reader written from docs/http.md, and when they are damaged."""

import io
import zlib

import pytest
import trio
from generated import log_lines, noise, prose
from serving import CTW_2, EVENTS, PAGE, chunk, encoded, joined, messages, sending, start

import contextree as ct
from contextree._http.bodies import BodyCoding, BodyDecoder, decoded
from contextree._http.forms import Cap
from contextree.asgi import CompressionMiddleware

LINES = log_lines(40)
END = chunk(b"", more=False)


@pytest.fixture(scope="module")
def unchecked():
    return ct.Dictionary.train(log_lines(100), check_bits=0)


def by_the_manual(body, dictionary):
    if body[:1] == b"\x89":
        return ct.decompress(body, dictionary=dictionary)
    if body[:1] == b"R":
        assert int.from_bytes(body[1:5], "little") == dictionary.id
        if dictionary.check_bits == 32:
            return dictionary.decompress(body[5:])
        content = dictionary.decompress(body[5:-3])
        assert int.from_bytes(body[-3:], "little") == zlib.crc32(content) % 2**24
        return content
    file, content, header = io.BytesIO(body), b"", 0
    decoder = ct.MessageDecoder(dictionary=dictionary, max_message=65536, memory_limit=1 << 20)
    assert file.read(1) == b"P"
    while header % 2 == 0:
        digits = [file.read(1)[0]]
        while digits[-1] > 127:
            digits += file.read(1)
        header = sum(digit % 128 * 128**place for place, digit in enumerate(digits))
        content += decoder.decode(file.read(header // 2)) if header > 1 else b""
    assert file.read() == b""
    return content


def respond(dictionary, *steps, **options):
    app = CompressionMiddleware(sending(*steps), dictionary=dictionary, **options)
    named = {"ctw-dictionary": str(dictionary.id)} if dictionary else {}
    return messages(app, {**CTW_2, **named})


def decode(body, dictionary, piece):
    pieces = (body[at : at + piece] for at in range(0, len(body), piece))
    return b"".join(decoded(pieces, BodyDecoder(dictionary, Cap(1 << 20, "cap"), 1 << 20)))


@pytest.mark.parametrize("size", [100, 4096, 4097, 16385, 65536, 65537, 200_000])
def test_each_form_is_as_specified(dictionary, unchecked, size):
    content = prose(size)
    for one in None, dictionary, unchecked:
        headers, body = joined(respond(one, start(), chunk(content, False)))
        if size > 100 or headers.get("content-encoding"):
            assert by_the_manual(body, one) == content == decode(body, one, 7)
            assert headers["content-encoding"] == ("ctw" if body[0] == 0x89 else "ctw2")


def test_a_small_body_is_at_most_8_bytes_over_a_record(dictionary, unchecked):
    for one, over in (dictionary, 5), (unchecked, 8):
        for content in LINES[0], PAGE[:450], PAGE[:4096]:
            _, body = joined(respond(one, start(), chunk(content, False)))
            assert len(body) == len(one.compress(content)) + over


def test_each_event_is_one_packet_that_decodes_at_once():
    events = [*LINES, noise(70_000)]
    sent = respond(None, start(EVENTS), *map(chunk, events), END)
    decoder = BodyDecoder(None, Cap(1 << 20, "cap"), 1 << 20)
    for message, event in zip(sent[1:-1], events, strict=True):
        decoder.push(message["body"])
        assert b"".join(iter(decoder.read, b"")) == event
    assert by_the_manual(joined(sent)[1], None) == b"".join(events)
    assert by_the_manual(joined(respond(None, start(EVENTS), END))[1], None) == b""


def test_minimum_size(dictionary):
    for steps in [chunk(PAGE, False)], [chunk(PAGE[:999]), chunk(PAGE[999:]), END]:
        for stated in {}, {"content-length": str(len(PAGE))}:
            for least, coding in (len(PAGE), "ctw"), (len(PAGE) + 1, None):
                headers, _ = joined(respond(None, start(stated), *steps, minimum_size=least))
                assert headers.get("content-encoding") == coding


def test_no_cut_flip_or_addition_goes_unseen(dictionary, unchecked):
    coding = BodyCoding(None, None, 1 << 16)
    stream = coding.encoder(None, 2, None)
    packets = b"".join(stream.encode(line, True) for line in LINES[:2]) + stream.encode(b"", False)
    bodies = [(None, packets)] + [
        (one, coding.encoder(one, 2, len(LINES[0])).encode(LINES[0], False))
        for one in (dictionary, unchecked)
    ]
    for one, body in bodies:
        bad = [body[:end] for end in range(1, len(body))] + [body + b"\1", body + body]
        for at in range(len(body)):
            bad += [body[:at] + bytes([body[at] ^ bit]) + body[at + 1 :] for bit in (1, 128)]
        for damaged in bad:
            with pytest.raises(ct.DataError):
                decode(damaged, one, 1000)


def test_a_stream_is_coded_under_trio():
    async def app(scope, receive, send):
        await send(start())
        await send(chunk(PAGE))
        with trio.fail_after(30):
            while len(sent) < 2:  # only the timer can send it
                await trio.sleep(0.01)
        await send(chunk(PAGE))
        await send(END)

    async def send(message):
        sent.append(message)

    sent, scope = [], {"type": "http", "method": "GET", "headers": encoded(CTW_2)}
    trio.run(CompressionMiddleware(app), scope, None, send)
    assert by_the_manual(joined(sent)[1], None) == PAGE * 2
