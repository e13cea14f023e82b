"""contextree and its peers, behind one interface."""

import bz2
import importlib.util
import lzma
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import contextree as ct


@dataclass(frozen=True)
class Codec:
    compress: Callable[[bytes], bytes]
    # Takes the original's length too, because pyppmd needs it.
    decompress: Callable[[bytes, int], bytes]
    # Takes minutes, so it is run once.
    slow: bool = False


def _codec(
    compress: Callable[[bytes], bytes], decompress: Callable[[bytes], bytes], slow: bool = False
) -> Codec:
    return Codec(compress, lambda data, _: decompress(data), slow)


def _ppmd(order: int) -> Codec:
    import pyppmd

    def compress(data: bytes) -> bytes:
        encoder = pyppmd.Ppmd7Encoder(order, 192 << 20)
        return encoder.encode(data) + encoder.flush()

    def decompress(data: bytes, length: int) -> bytes:
        # Its decoder can want input past the end of what its encoder wrote.
        return pyppmd.Ppmd7Decoder(order, 192 << 20).decode(data + bytes(4), length)

    return Codec(compress, decompress)


def _zpaq(data: bytes, source: str, command: list[str], result: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, source).write_bytes(data)
        subprocess.run(["zpaq", *command, "-t1"], cwd=folder, check=True, capture_output=True)
        return Path(folder, result).read_bytes()


def _bsc(data: bytes, mode: str, *options: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in").write_bytes(data)
        command = ["bsc", mode, "in", "out", *options]
        one_thread = {**os.environ, "OMP_NUM_THREADS": "1"}
        subprocess.run(command, cwd=folder, check=True, capture_output=True, env=one_thread)
        return Path(folder, "out").read_bytes()


def installed() -> dict[str, Codec]:
    codecs = {
        f"contextree {level}": _codec(
            partial(ct.compress, level=level), ct.decompress, slow=level == 9
        )
        for level in (1, 5, 9)
    }
    codecs["xz -9"] = _codec(partial(lzma.compress, preset=9), lzma.decompress, slow=True)
    codecs["bzip2 -9"] = _codec(bz2.compress, bz2.decompress)
    if importlib.util.find_spec("zstandard"):
        import zstandard

        codecs["zstd -19"] = _codec(
            partial(zstandard.compress, level=19), zstandard.decompress, slow=True
        )
    if importlib.util.find_spec("brotli"):
        import brotli

        codecs["brotli -11"] = _codec(
            partial(brotli.compress, lgwin=24), brotli.decompress, slow=True
        )
    if importlib.util.find_spec("bz3"):
        import bz3

        codecs["bzip3"] = _codec(partial(bz3.compress, block_size=16 << 20), bz3.decompress)
    if importlib.util.find_spec("kanzi"):
        import kanzi

        for level in (5, 7, 9):
            pack = partial(kanzi.compress, level=level, block_size=16 << 20)
            codecs[f"kanzi -l {level}"] = _codec(pack, kanzi.decompress, slow=level == 9)
    if shutil.which("bsc"):
        for coder in ("-e1", "-e2"):
            codecs[f"bsc {coder}"] = _codec(
                lambda data, coder=coder: _bsc(data, "e", coder), lambda data: _bsc(data, "d")
            )
    if importlib.util.find_spec("pyppmd"):
        codecs |= {"PPMd order 16": _ppmd(16)}
    if shutil.which("zpaq"):
        add = partial(_zpaq, source="f", command=["add", "a.zpaq", "f", "-m5"], result="a.zpaq")
        extract = partial(_zpaq, source="a.zpaq", command=["extract", "a.zpaq"], result="f")
        codecs["zpaq -m5"] = _codec(add, extract, slow=True)
    return codecs
