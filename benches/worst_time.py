"""The most CPU time that input can cost its decoder at each default cap.

Each decoder is tried on several kinds of content. The slowest kind is timed again at a larger size,
which outgrows the caches, and its rate is scaled to the cap. The kind that costs most for each byte
of input is timed again too, to show what a small input can do.
"""

import argparse
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from report import print_table
from timing import cpu_seconds, timed

import contextree as ct
from contextree.asgi import CompressionMiddleware
from contextree.httpx import Transport

Row = tuple[str, ...]
Content = Callable[[int], bytes]
# From content to its coded form, and a call that decodes that and checks the result.
Codec = Callable[[bytes], tuple[bytes, Callable[[], bool]]]

LEVELS = {"1 and 2": 1, "3 and 4": 3, "5 and 6": 5, "7 to 9": 9}
DICTIONARY_BYTES = 16 << 20
HTTP_CODINGS = 3


def draws(alphabet: int, n: int) -> bytes:
    return np.random.default_rng(0).integers(alphabet, size=n, dtype=np.uint8).tobytes()


def periodic(n: int) -> bytes:
    return np.resize(np.array([0, 1, 1, 0, 1, 0, 0], np.uint8), n).tobytes()


def broken_runs(n: int) -> bytes:
    """Cheap to code, with no run so long that the compressor skips its model."""
    return (np.frombuffer(draws(200, n), np.uint8) == 0).tobytes()


def escapes(n: int) -> bytes:
    """In a message, each of these bytes needs a decision on whether the message ends there."""
    return b"\xff" * n


BYTES: list[Content] = [bytes, escapes, broken_runs, *(partial(draws, k) for k in (4, 32, 128))]
BITS: list[Content] = [bytes, lambda n: b"\1" * n, periodic, broken_runs, partial(draws, 2)]


def frames(level: int, data: bytes) -> tuple[bytes, Callable[[], bool]]:
    frame = ct.compress(data, level)
    return frame, lambda: ct.decompress(frame) == data


def packets(dictionary: ct.Dictionary, data: bytes) -> tuple[bytes, Callable[[], bool]]:
    packet = ct.MessageEncoder(dictionary=dictionary, memory=64 << 20).encode(data)
    return packet, lambda: ct.MessageDecoder(dictionary=dictionary).decode(packet) == data


def records(dictionary: ct.Dictionary, data: bytes) -> tuple[bytes, Callable[[], bool]]:
    record = dictionary.compress(data)
    return record, lambda: dictionary.decompress(record) == data


def dictionaries(data: bytes) -> tuple[bytes, Callable[[], bool]]:
    """Whoever trains a dictionary chooses its level, so this is the slowest: a samples form."""
    saved = ct.Dictionary.train([data], level=9).__reduce__()[1][1]
    return saved, lambda: ct.Dictionary.from_bytes(saved).level == 9


def symbols(model: ct.Estimator, data: bytes) -> tuple[bytes, Callable[[], bool]]:
    stream = ct.encode(data, model)
    return stream, lambda: ct.decode(stream, model).tobytes() == data


@dataclass(frozen=True)
class Trial:
    seconds: float
    input_bytes: int
    output: int

    @classmethod
    def run(cls, codec: Codec, content: Content, size: int) -> Trial:
        coded, decode = codec(content(size))
        right, seconds = timed(decode)
        assert right
        return cls(seconds, len(coded), size)


def search(codec: Codec, contents: list[Content], size: int) -> tuple[float, Trial]:
    """The most seconds for a unit of output, and the trial with the most for a byte of input."""
    small = {content: Trial.run(codec, content, size // 16) for content in contents}
    slowest = max(small, key=lambda content: small[content].seconds)
    densest = max(small, key=lambda content: small[content].seconds / small[content].input_bytes)
    large = {content: Trial.run(codec, content, size) for content in {slowest, densest}}
    rate = max(trial.seconds / trial.output for trial in [*small.values(), *large.values()])
    return rate, large[densest]


def duration(seconds: float) -> str:
    for unit, length in ("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3):
        if seconds >= length:
            return f"{float(f'{seconds / length:.2g}'):g} {unit}"
    return f"{float(f'{seconds * 1e6:.2g}'):g} µs"


def default(call: Callable[..., object], argument: str) -> int:
    return inspect.signature(call).parameters[argument].default


def row(name: str, cap: int, rate: float, densest: Trial) -> Row:
    example = f"{densest.input_bytes:,} bytes take {duration(densest.seconds)}"
    return name, duration(rate * (1 << 20)), duration(rate * cap), example


def byte_rows(size: int) -> Iterator[Row]:
    found = {level: search(partial(frames, level), BYTES, size) for level in LEVELS.values()}
    for name, level in LEVELS.items():
        yield row(f"A frame of levels {name}", default(ct.decompress, "max_output"), *found[level])

    trained = {
        level: ct.Dictionary.train([draws(32, 1 << 16)[::-1]], level=level) for level in (5, 9)
    }
    # A connection's first packet can name the slowest model, even with no dictionary.
    cap = default(ct.MessageDecoder, "max_message")
    yield row("A packet", cap, *search(partial(packets, trained[9]), BYTES, size))
    for level, dictionary in trained.items():
        worst = search(partial(records, dictionary), BYTES, size)
        cap = default(dictionary.decompress, "max_output")
        yield row(f"A record, with a level {level} dictionary", cap, *worst)
    yield row("A saved dictionary", DICTIONARY_BYTES, *search(dictionaries, BYTES, size))

    # A body is frames or packets. A server takes none above its own level, and a client takes any.
    for name, level, limit in [
        ("An HTTP request, at level 5", 5, default(CompressionMiddleware, "max_request")),
        ("An HTTP response", 9, default(Transport, "max_response")),
    ]:
        rate, densest = found[level]
        packet_rate, _ = search(partial(packets, trained[level]), BYTES, size)
        yield row(name, limit, HTTP_CODINGS * max(rate, packet_rate), densest)


def symbol_rows() -> Iterator[Row]:
    for name, model, size in [
        ("KT()", ct.KT(), 1 << 20),
        ("CTW(16)", ct.CTW(16), 1 << 20),
        ("CTW(48)", ct.CTW(48), 1 << 19),
        ("CTS(48)", ct.CTS(48), 1 << 19),
        ("PTW()", ct.PTW(), 1 << 19),
        ("PiecewiseKT()", ct.PiecewiseKT(), 1 << 18),
        ("CTW(None)", ct.CTW(None), 1 << 17),
    ]:
        worst = search(partial(symbols, model), BITS, size)
        yield row(f"`{name}`", default(ct.decode, "max_symbols"), *worst)


def seconds_to_start_frames() -> float:
    """The most for a byte of input that is nothing but frames of one byte, each a new model."""
    inputs = [ct.compress(b"a", level) * 5000 for level in LEVELS.values()]
    return max(cpu_seconds(partial(ct.decompress, data)) / len(data) for data in inputs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mebibytes", type=int, default=2, help="the larger size, up to 15")
    size = parser.parse_args().mebibytes << 20
    print_table(("Input", "Each MiB of output", "At the cap", "A small input"), byte_rows(size))
    print(f"\nStarting frames adds {duration(seconds_to_start_frames() * 2**20)} a MiB of input.\n")
    print_table(("Model", "Each 2²⁰ symbols", "At the cap", "A small input"), symbol_rows())
