"""Each kind of content gets the method that suits it, and the bytes depend on the content alone."""

import io
import lzma
import zlib

import numpy as np
import pytest
from generated import cut, log_lines, noise, prose
from interfaces import READERS, flushed

import contextree as ct

RNG = np.random.default_rng(0)
COUNT = 60_000
TEXT = prose(700_000)


def is_runs(frame):
    """Whether the frame's first block is of kind 0. Its mark has a span if it is long."""
    at = 7
    if frame[6] & 0x20:
        while frame[at] >= 0x80:
            at += 1
        at += 1
    return frame[at + 2] & 3 == 0


def entropy(values):
    counts = np.unique(values, return_counts=True)[1]
    return -(counts @ np.log2(counts / len(values))) / 8


@pytest.mark.parametrize("level", [1, 5])
def test_long_text_is_sorted_and_the_rest_is_streamed(level):
    assert is_runs(ct.compress(TEXT, level))
    for content in (TEXT[:100_000], b"".join(log_lines(9000)), noise(1 << 21), TEXT[:9999] * 200):
        assert not is_runs(ct.compress(content, level))
    assert not is_runs(flushed([TEXT], level=level)[0])


def test_a_text_file_has_the_bytes_of_one_call():
    with ct.open(disk := io.BytesIO(), "wt", encoding="ascii", newline="") as file:
        file.write(TEXT.decode())
    assert disk.getvalue() == ct.compress(TEXT)


def test_text_that_keeps_changing_is_streamed():
    assert not is_runs(ct.compress(b"".join(prose(600, seed) * 5 for seed in range(200))))


def test_size_does_not_grow_with_the_level():
    sizes = [len(ct.compress(TEXT, level)) for level in (1, 3, 5, 6, 9)]
    assert sizes == sorted(sizes, reverse=True)


JITTER = RNG.normal(0, 40, COUNT).round().astype("i8")
STEPS = RNG.poisson(30, COUNT)
SERIES = {
    "a counter": (np.arange(COUNT, dtype="u4"), 100),
    "jitter around a grid": (10**12 + 1000 * np.arange(COUNT) + JITTER, entropy(JITTER)),
    "nanoseconds that count milliseconds": (10**6 * np.cumsum(1000 + JITTER), entropy(JITTER)),
    "cumulative counts": (np.cumsum(STEPS), entropy(STEPS)),
    "the same in four bytes": (np.cumsum(STEPS).astype("i4"), entropy(STEPS)),
    "two columns": (np.cumsum(JITTER.reshape(-1, 2), 0).astype("i2"), entropy(JITTER)),
}


@pytest.mark.parametrize("name", SERIES)
def test_integers_take_little_more_than_their_entropy(name):
    values, least = SERIES[name]
    frame = ct.compress(values)
    assert len(frame) <= 1.05 * least and ct.decompress(frame) == values.tobytes()


def test_an_image_is_predicted_from_the_row_above():
    columns = np.cumsum(RNG.integers(-30, 31, (1, 300, 3)), 1)
    image = (columns + np.cumsum(RNG.integers(-1, 2, (200, 300, 1)), 0)).astype("u1")
    frame = ct.compress(image)
    assert len(frame) < len(zlib.compress(np.diff(image, axis=0).tobytes(), 9))
    assert ct.decompress(frame) == image.tobytes()


def test_recurring_keys_take_no_more_than_under_xz():
    keys = RNG.integers(256, size=(3000, 16), dtype="u1")[RNG.integers(3000, size=70_000)].tobytes()
    frame = ct.compress(keys)
    assert len(frame) < len(lzma.compress(keys, preset=1)) and ct.decompress(frame) == keys


def test_an_array_that_was_tiled_costs_one_copy():
    walk = np.cumsum(RNG.normal(size=COUNT))
    assert len(ct.compress(np.tile(walk, 4))) < 1.15 * len(ct.compress(walk))


def test_a_codec_tells_the_size_of_long_items():
    numcodecs = pytest.importorskip("numcodecs")
    items = np.cumsum(RNG.integers(-3, 4, (3000, 25)), 0) + RNG.integers(2**30, size=25)
    items = items.astype("i4").view("V100")
    codec = numcodecs.get_codec({"id": "contextree"})
    assert len(codec.encode(items)) < 0.9 * len(ct.compress(items))


def fibonacci_word(size):
    a, b = b"a", b"ab"
    while len(b) < size:
        a, b = b, b + a
    return b[:size]


CONTENT = TEXT + bytes(SERIES["cumulative counts"][0]) + fibonacci_word(900_000) + noise(70_000)


@pytest.mark.parametrize(
    ("level", "segment_size"), [(1, None), (1, 600_001), (5, 1 << 20), (1, 4096), (6, 700_000)]
)
def test_the_bytes_depend_on_neither_pieces_nor_threads(level, segment_size):
    content = CONTENT * (1 if segment_size else 3)
    frame = ct.compress(content, level, segment_size=segment_size)
    assert ct.compress(content, level, segment_size=segment_size, threads=2) == frame
    for threads in (1, 2):
        compressor = ct.Compressor(level, segment_size=segment_size, threads=threads)
        parts = [compressor.compress(part) for part in cut(content, threads, 900_000)]
        assert b"".join(parts) + compressor.flush() == frame
    assert ct.decompress(frame, threads=2) == content
    assert all(read(frame) == content for read in READERS)


@pytest.mark.parametrize("extra", [-1, 0, 1])
def test_content_may_end_anywhere_around_a_segments_end(extra):
    content, compressor = noise(200_000 + extra), ct.Compressor(segment_size=100_000)
    frame = compressor.compress(content) + compressor.flush()
    assert frame == ct.compress(content, segment_size=100_000) and ct.decompress(frame) == content


def test_a_flush_after_sorted_content_makes_all_of_it_readable():
    parts = [b"first", prose(1 << 19, 1) + prose(1 << 19, 2), b"last"]
    parts[1] = b" ".join(RNG.permutation(np.array(parts[1].split() * 5, object)))
    reader = ct.Decompressor()
    assert [reader.decompress(piece) for piece in flushed(parts)] == [*parts, b""]


@pytest.mark.parametrize("size", [0, 4095, 2**30 + 1, -1])
def test_a_segment_size_out_of_range_is_refused_before_the_file_is_emptied(tmp_path, size):
    (path := tmp_path / "a").write_bytes(b"kept")
    with pytest.raises(ValueError, match="segment_size must be"):
        ct.open(path, "w", segment_size=size)
    assert path.read_bytes() == b"kept"


def test_options_for_the_other_direction_are_refused():
    with pytest.raises(TypeError, match="segment_size is for writing"):
        ct.open(io.BytesIO(), segment_size=4096)
    with pytest.raises(TypeError, match="skip_damaged is for reading"):
        ct.open(io.BytesIO(), "w", skip_damaged=True)
