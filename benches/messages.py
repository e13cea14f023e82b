"""Bytes and time per message, beside deflate, zstd and brotli. A message is a line of a file."""

import argparse
import json
import statistics
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import brotli
import zstandard
from report import print_table
from timing import timed

import contextree as ct

Code = Callable[[bytes], bytes]
# From the lines to train on, which a connection ignores, to the two ends.
Setup = Callable[[list[bytes]], tuple[Code, Code]]

TRAINING_LINES = 1000
REPEATS = 7
ROWS_OF_A_TABLE = 2000
SYNC_MARKER = b"\0\0\xff\xff"


def ctw_connection(_: list[bytes], **settings: int) -> tuple[Code, Code]:
    return ct.MessageEncoder(**settings).encode, ct.MessageDecoder().decode


def deflate_connection(_: list[bytes]) -> tuple[Code, Code]:
    packer, unpacker = zlib.compressobj(9, wbits=-15), zlib.decompressobj(-15)
    return (
        lambda line: (packer.compress(line) + packer.flush(zlib.Z_SYNC_FLUSH))[: -len(SYNC_MARKER)],
        lambda packet: unpacker.decompress(packet + SYNC_MARKER),
    )


def zstd_connection(_: list[bytes]) -> tuple[Code, Code]:
    packer = zstandard.ZstdCompressor(19).compressobj()
    return (
        lambda line: packer.compress(line) + packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK),
        zstandard.ZstdDecompressor().decompressobj().decompress,
    )


def brotli_connection(_: list[bytes]) -> tuple[Code, Code]:
    packer = brotli.Compressor()
    return lambda line: packer.process(line) + packer.flush(), brotli.Decompressor().process


def ctw_records(samples: list[bytes], **settings: int) -> tuple[Code, Code]:
    dictionary = ct.Dictionary.train(samples, **settings)
    return dictionary.compress, dictionary.decompress


def deflate_records(samples: list[bytes]) -> tuple[Code, Code]:
    preset = b"".join(samples)[-32768:]
    primed = zlib.compressobj(9, wbits=-15, zdict=preset)

    def pack(line: bytes) -> bytes:
        packer = primed.copy()
        return packer.compress(line) + packer.flush()

    return pack, lambda record: zlib.decompressobj(-15, zdict=preset).decompress(record)


def zstd_records(samples: list[bytes]) -> tuple[Code, Code]:
    raw = zstandard.ZstdCompressionDict(b"".join(samples), zstandard.DICT_TYPE_RAWCONTENT)
    bare = zstandard.ZstdCompressionParameters.from_level(
        19,
        source_size=1000,
        dict_size=len(raw),
        format=zstandard.FORMAT_ZSTD1_MAGICLESS,
        write_content_size=False,
    )
    raw.precompute_compress(compression_params=bare)
    packer = zstandard.ZstdCompressor(dict_data=raw, compression_params=bare)
    unpacker = zstandard.ZstdDecompressor(raw, format=zstandard.FORMAT_ZSTD1_MAGICLESS)
    return packer.compress, lambda record: unpacker.decompressobj().decompress(record)


CONNECTIONS: dict[str, Setup] = {
    "contextree": ctw_connection,
    "contextree, `check_bits=0`": partial(ctw_connection, check_bits=0),
    "contextree level 1, `check_bits=0`": partial(ctw_connection, level=1, check_bits=0),
    "contextree level 9, 8 MiB, `check_bits=0`": partial(
        ctw_connection, level=9, memory=8 << 20, check_bits=0
    ),
    "deflate -9": deflate_connection,
    "zstd -19": zstd_connection,
    "brotli -11": brotli_connection,
}
RECORDS: dict[str, Setup] = {
    "contextree": ctw_records,
    "contextree, `check_bits=0`": partial(ctw_records, check_bits=0),
    "contextree level 1, `check_bits=0`": partial(ctw_records, level=1, check_bits=0),
    "contextree level 9, `check_bits=0`": partial(ctw_records, level=9, check_bits=0),
    "deflate -9": deflate_records,
    "zstd -19": zstd_records,
}


def run(setup: Setup, samples: list[bytes], lines: list[bytes]) -> tuple[float, float, float]:
    """Bytes, and seconds in each direction, for one message."""
    encode, decode = setup(samples)
    packets, encoding = timed(lambda: list(map(encode, lines)))
    restored, decoding = timed(lambda: list(map(decode, packets)))
    assert restored == lines
    return sum(map(len, packets)) / len(lines), encoding / len(lines), decoding / len(lines)


def compare(title: str, setups: dict[str, Setup], files: list[list[bytes]], coded: slice) -> None:
    """Prints one setting's table."""
    found: dict[str, list[list[float]]] = {name: [] for name in setups}
    for lines in files:
        turns: dict[str, list[tuple[float, float, float]]] = {name: [] for name in setups}
        for repeat in range(REPEATS):
            for name, setup in setups.items():
                if not repeat or not name.startswith(("brotli", "zstd")):
                    turns[name].append(run(setup, lines[:TRAINING_LINES], lines[coded]))
        for name, runs in turns.items():
            found[name].append([statistics.median(column) for column in zip(*runs, strict=True)])
    means = {
        name: [statistics.mean(column) for column in zip(*rows, strict=True)]
        for name, rows in found.items()
    }
    print_table(
        [title, "Bytes", "Encode, µs", "Decode, µs"],
        (
            [name, f"{size:.1f}", f"{1e6 * there:.1f}", f"{1e6 * back:.1f}"]
            for name, (size, there, back) in means.items()
        ),
    )
    print()
    peers = [rows for name, rows in found.items() if not name.startswith("contextree")]
    best_each = statistics.mean(min(row[0] for row in rows) for rows in zip(*peers, strict=True))
    print(f"Choosing the best peer anew for each file gives {best_each:.1f} bytes.\n")


def lines_of(path: Path) -> list[bytes]:
    with path.open("rb") as file:
        return file.readlines()


def rows_of(path: Path) -> list[bytes]:
    """A table's first rows: the lines of a CSV file, or the objects of a JSON array."""
    if path.suffix != ".json":
        return lines_of(path)[1 : ROWS_OF_A_TABLE + 1]
    rows = json.loads(path.read_bytes())[:ROWS_OF_A_TABLE]
    return [json.dumps(row, separators=(",", ":")).encode() for row in rows]


def print_sizes(tables: Path) -> None:
    """Sizes alone, on data that nothing was tuned on."""
    names = ["contextree, `check_bits=0`", "deflate -9", "zstd -19"]
    kinds = [(CONNECTIONS, slice(None)), (RECORDS, slice(TRAINING_LINES, None, 10))]
    heads = [f"{kind}: {name.split(',')[0]}" for kind in ("Connection", "Record") for name in names]
    table = []
    for path in sorted(tables.iterdir()):
        rows = rows_of(path)
        sizes = [
            run(setups[name], rows[:TRAINING_LINES], rows[coded])[0]
            for setups, coded in kinds
            for name in names
        ]
        table.append([path.name, *(f"{size:.1f}" for size in sizes)])
    print_table(["Rows of", *heads], table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"files of more than {TRAINING_LINES} lines")
    parser.add_argument("tables", type=Path, nargs="?", help="CSV files and JSON arrays")
    arguments = parser.parse_args()
    files = [lines_of(path) for path in sorted(arguments.folder.iterdir())]
    compare("One connection", CONNECTIONS, files, slice(None))
    compare("Standalone records", RECORDS, files, slice(TRAINING_LINES, None, 10))
    caps = [64 << 10 << step for step in range(8)]
    sizes = [
        statistics.mean(
            run(partial(ctw_connection, memory=cap, check_bits=0), [], lines)[0] for lines in files
        )
        for cap in caps
    ]
    print_table(
        ["`memory`, KiB", *(str(cap >> 10) for cap in caps)],
        [["Bytes, with `check_bits=0`", *(f"{size:.1f}" for size in sizes)]],
    )
    if arguments.tables:
        print()
        print_sizes(arguments.tables)


if __name__ == "__main__":
    main()
