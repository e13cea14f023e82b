"""Time per byte and memory over ten times the usual load, for a stream, a connection and a tree."""

import argparse
import itertools
from collections.abc import Callable
from pathlib import Path

import numpy as np
from report import print_table
from timing import kibibytes, timed

import contextree as ct


def stream(data: bytes) -> Callable[[], int]:
    compressor, decompressor = ct.Compressor(1), ct.Decompressor()

    def load() -> int:
        assert decompressor.decompress(compressor.compress(data, compressor.FLUSH_BLOCK)) == data
        return len(data)

    return load


def connection(lines: list[bytes]) -> Callable[[], int]:
    encoder, decoder = ct.MessageEncoder(), ct.MessageDecoder()

    def load() -> int:
        assert all(decoder.decode(encoder.encode(line)) == line for line in lines)
        return sum(map(len, lines))

    return load


def estimator(data: bytes) -> Callable[[], int]:
    model, bits = ct.CTW(16), np.unpackbits(np.frombuffer(data, np.uint8))
    return lambda: len(model.surprisal(bits)) // 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds large/ and messages/")
    corpus = parser.parse_args().corpus
    large = b"".join(path.read_bytes() for path in sorted((corpus / "large").iterdir()))
    logs = [path.read_bytes().splitlines(True) for path in sorted((corpus / "messages").iterdir())]
    loads = {
        "A level 1 stream, both ends, 16 MiB a round": lambda: stream(large[: 16 << 20]),
        "A connection, both ends, all the logs a round": lambda: connection(
            [*itertools.chain(*logs)]
        ),
        "`CTW(16).surprisal`, 1 MiB a round": lambda: estimator(large[: 1 << 20]),
    }
    rows = []
    for name, make in loads.items():
        load, rounds = make(), []
        for _ in range(10):
            size, seconds = timed(load)
            rounds.append(f"{1e9 * seconds / size:.0f} ns/byte, {kibibytes('VmRSS') >> 10} MiB")
        rows.append([name, rounds[0], rounds[2], rounds[-1]])
    print_table(["Load", "Round 1", "Round 3", "Round 10"], rows)


if __name__ == "__main__":
    main()
