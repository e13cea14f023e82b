"""The default level on arrays and images, beside the codec that is made for each."""

import io
import lzma
from collections.abc import Callable, Iterator
from functools import partial

import blosc
import numpy as np
from pcodec import ChunkConfig, standalone
from PIL import Image
from report import print_table
from sklearn.datasets import load_sample_images
from timing import timed

import contextree as ct

COUNT = 1_000_000


def png(array: np.ndarray) -> bytes:
    Image.fromarray(array).save(file := io.BytesIO(), "png")
    return file.getvalue()


PEERS: dict[str, Callable[[np.ndarray], bytes]] = {
    "xz -9": lambda array: lzma.compress(array.tobytes(), preset=9),
    "pcodec": lambda array: standalone.simple_compress(array, ChunkConfig()),
    "Blosc": lambda array: blosc.compress(
        array.tobytes(), array.itemsize, 5, blosc.SHUFFLE, "zstd"
    ),
    "PNG": png,
}


def cases() -> Iterator[tuple[str, np.ndarray, str]]:
    rng, steps = np.random.default_rng(2026), np.arange(COUNT)
    yield "A `uint32` counter", steps.astype("u4"), "xz -9"
    keys = rng.integers(256, size=(20_000, 16), dtype="u1")
    yield "200,000 draws from 20,000 keys", keys[rng.integers(20_000, size=200_000)], "xz -9"
    noise = rng.integers(256, size=5 << 20, dtype="u1")
    yield "5 MiB of noise, three times over", np.tile(noise, 3), "xz -9"
    jitter = rng.normal(0, 20, COUNT).astype("i8")
    yield "Times with jitter around a grid", 1_700_000_000_000 + 1000 * steps + jitter, "pcodec"
    yield "Times with jitter in each step", 1_700_000_000_000 + np.cumsum(1000 + jitter), "pcodec"
    yield "Cumulative counts", np.cumsum(rng.poisson(8, COUNT)), "pcodec"
    walk = np.cumsum(rng.normal(size=COUNT))
    yield "A random walk, `float64`", walk, "Blosc"
    yield "A noisy wave, `float32`", (np.sin(steps / 70) + jitter / 900).astype("f4"), "Blosc"
    yield "Prices in cents, `float64`", np.round(5000 + walk / 7, 2), "Blosc"
    photograph = load_sample_images().images[0]
    yield "A photograph", photograph, "PNG"
    yield "The same in grey", np.array(Image.fromarray(photograph).convert("L")), "PNG"


def row(name: str, array: np.ndarray, peer: str) -> tuple[str, ...]:
    frame, packing = timed(partial(ct.compress, array))
    restored, unpacking = timed(partial(ct.decompress, frame))
    assert restored == array.tobytes()
    theirs, their_time = timed(partial(PEERS[peer], array))
    ours, back, other = (
        f"{array.nbytes / 1e6 / one:.0f}" for one in (packing, unpacking, their_time)
    )
    return name, peer, f"{len(frame) / len(theirs):.3f}", f"{ours} / {back}", other


if __name__ == "__main__":
    blosc.set_nthreads(1)
    header = "Array", "Peer", "Our size ÷ the peer's", "Our MB/s", "The peer compresses at"
    print_table(header, (row(*case) for case in cases()))
