"""The default level on special inputs, and through each interface."""

import argparse
import io
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from report import print_table
from timing import speedup

import contextree as ct

Rows = Iterator[tuple[str, ...]]
SEGMENT = 16 << 20


def row(case: str, figure: float) -> tuple[str, str]:
    return case, f"{figure:.4g}"


def pieces(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]


def checked(data: bytes) -> bytes:
    frame = ct.compress(data)
    assert ct.decompress(frame) == data
    return frame


def sizes(corpus: Path) -> Rows:
    novels = [path.read_bytes() for path in sorted((corpus / "novels").iterdir())]
    apart = sum(len(checked(novel)) for novel in novels)
    yield row("Four novels joined, × their size apart", len(checked(b"".join(novels))) / apart)
    noise = random.Random(1).randbytes(1 << 20)
    yield row("1 MiB of noise: bytes added", len(checked(noise)) - len(noise))
    yield row("That noise twice over, × its size", len(checked(noise * 2)) / len(noise * 2))


def easy_inputs(text: bytes, repeats: int) -> Rows:
    size, frame = len(text), checked(text)
    inputs = {
        "Noise": random.Random(2).randbytes(size),
        "A run of zeros": bytes(size),
        "Repeats of 10 kB": (text[:10_000] * (size // 10_000 + 1))[:size],
    }
    for name, data in inputs.items():
        ratio = speedup(partial(ct.compress, data), partial(ct.compress, text), repeats)
        yield row(f"{name}: compress, × the speed on dickens", ratio)
        ratio = speedup(
            partial(ct.decompress, checked(data)), partial(ct.decompress, frame), repeats
        )
        yield row(f"{name}: decompress, × the speed on dickens", ratio)


def small_calls(text: bytes, repeats: int) -> Rows:
    parts = pieces(text, 200)
    ways: list[tuple[str, Callable[[bytes], bytes], list[bytes], bytes]] = [
        ("compress", ct.compress, parts, text),
        ("decompress", ct.decompress, [checked(part) for part in parts], checked(text)),
    ]
    for name, call, small, bulk in ways:
        ratio = speedup(
            partial(call, bulk), lambda call=call, small=small: [*map(call, small)], repeats
        )
        yield row(f"`{name}` on 200 bytes, × their bulk cost", ratio)


def interfaces(text: bytes, repeats: int) -> Rows:
    frame = checked(text)
    parts, frame_parts = pieces(text, 100), pieces(frame, 100)

    def stream_in() -> None:
        compressor = ct.Compressor()
        assert b"".join(map(compressor.compress, parts)) + compressor.flush() == frame

    def file_in() -> None:
        with ct.open(disk := io.BytesIO(), "w") as file:
            file.writelines(parts)
        assert disk.getvalue() == frame

    def stream_out() -> None:
        assert b"".join(map(ct.Decompressor().decompress, frame_parts)) == text

    def lines_out() -> None:
        assert b"".join(ct.open(io.BytesIO(frame))) == text

    def text_out() -> None:
        lines = ct.open(io.BytesIO(frame), "rt", encoding="latin-1", newline="")
        assert "".join(lines).encode("latin-1") == text

    def command(flags: str, given: bytes, expected: bytes) -> None:
        run = subprocess.run(
            [sys.executable, "-m", "contextree", flags], input=given, capture_output=True
        )
        assert run.stdout == expected

    pack, unpack = partial(ct.compress, text), partial(ct.decompress, frame)
    for name, work, base in [
        ("`Compressor`, 100-byte writes", stream_in, pack),
        ("File, 100-byte writes", file_in, pack),
        ("The command, compressing", partial(command, "-c", text, frame), pack),
        ("`Decompressor`, 100-byte input", stream_out, unpack),
        ("File, line by line", lines_out, unpack),
        ("Text file, line by line", text_out, unpack),
        ("The command, decompressing", partial(command, "-d", frame, text), unpack),
    ]:
        yield row(f"{name}, × the one-shot speed", speedup(work, base, repeats))


def long_files(text: bytes, repeats: int) -> Rows:
    size = 1 << 20
    segment = checked(text[:size])
    # Each copy of the text falls differently among the segments.
    content = (text * (200_000_000 // len(text) + 1))[:200_000_000]
    with tempfile.TemporaryDirectory() as folder:
        short, long = Path(folder, "short.ctw"), Path(folder, "long.ctw")
        short.write_bytes(ct.compress(content[: len(content) // 10], segment_size=size))
        long.write_bytes(ct.compress(content, segment_size=size, threads=0))

        def read_near_the_end() -> None:
            with ct.open(long) as file:
                file.seek(at := len(content) - 3_000_000)
                assert file.read(200) == content[at : at + 200]

        def open_to_append(path: Path) -> None:
            length = path.stat().st_size
            for _ in range(100):
                ct.open(path, "a").close()
                os.truncate(path, length)

        ratio = speedup(partial(ct.decompress, segment), read_near_the_end, repeats)
        yield row("A first read from 200 MB in 1 MiB segments, × the time of one segment", ratio)
        ratio = speedup(partial(open_to_append, short), partial(open_to_append, long), repeats)
        yield row("Opening 200 MB to append, × the time for 20 MB", ratio)


def threads(corpus: Path, text: bytes, repeats: int) -> Rows:
    large = b"".join(path.read_bytes() for path in sorted((corpus / "large").iterdir()))
    data = (large * (8 * SEGMENT // len(large) + 1))[: 8 * SEGMENT]
    frame = ct.compress(data, threads=2)

    def pack(count: int) -> None:
        assert ct.compress(data, threads=count) == frame

    def unpack(count: int) -> None:
        assert ct.decompress(frame, threads=count) == data

    def python_threads(count: int) -> None:
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(ct.compress, [text] * 2))

    for name, work in [
        ("`compress`, eight segments", pack),
        ("`decompress`, eight segments", unpack),
        ("Separate calls from Python", python_threads),
    ]:
        ratio = speedup(partial(work, 2), partial(work, 1), repeats, time.perf_counter)
        yield row(f"{name}: two threads, × one (wall time)", ratio)


def rows(corpus: Path, repeats: int) -> Rows:
    text = (corpus / "large" / "dickens").read_bytes()
    yield from sizes(corpus)
    yield from easy_inputs(text, repeats)
    yield from small_calls(text, repeats)
    yield from interfaces(text, repeats)
    yield from long_files(text, repeats)
    yield from threads(corpus, text, repeats)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds large/ and novels/")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print_table(("Case", "Measured"), rows(arguments.corpus, arguments.repeats))
