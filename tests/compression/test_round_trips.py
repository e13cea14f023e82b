import array
import ctypes
import mmap
import os
import subprocess

import numpy as np
import pytest
from generated import BLOCK, SEGMENT, cheap_segments, cut, machine_code, mixed, noise, prose
from interfaces import COMMAND, READERS, WRITERS, flushed, read_command, write_command

import contextree as ct


@pytest.mark.parametrize("level", [1, 5, 9])
def test_every_short_length(level):
    for source in (prose(300), noise(300), bytes(300)):
        for length in range(301):
            assert ct.decompress(ct.compress(source[:length], level)) == source[:length]


@pytest.mark.parametrize("level", range(1, 10))
def test_every_writer_gives_the_bytes_that_every_reader_opens(level):
    data = mixed(BLOCK + 5000, seed=level)
    frame = ct.compress(data, level)
    assert all(write(data, level) == frame for write in WRITERS[1:])
    assert all(read(frame) == data for read in READERS)


@pytest.mark.parametrize("size", [BLOCK - 1, BLOCK, BLOCK + 1, SEGMENT - 1, SEGMENT, SEGMENT + 1])
def test_sizes_at_the_edges_of_blocks_and_segments(size):
    data = cheap_segments(1.1)[:size]
    frame = ct.compress(data, 1)
    assert WRITERS[1](data, 1) == frame
    assert READERS[2](frame) == data


def test_threads_change_no_byte():
    data = cheap_segments(4.5)
    frame = ct.compress(data, 1)
    assert all(write(data, 1, threads=2) == frame for write in WRITERS)
    assert ct.compress(data, 1, threads=0) == ct.compress(data, 1, threads=7) == frame
    assert ct.decompress(frame, threads=3) == READERS[2](frame, threads=2) == data


def test_threads_change_no_byte_after_flushes():
    parts = list(cut(cheap_segments(2.5), 4, SEGMENT + BLOCK))
    blocks = flushed(parts, level=1)
    assert flushed(parts, level=1, threads=3) == blocks
    assert ct.decompress(b"".join(blocks) * 2, threads=2) == b"".join(parts) * 2


@pytest.mark.parametrize("level", [1, 5, 9])
def test_the_portable_back_end_gives_the_same_bytes(level):
    data, environment = mixed(100_000), {**os.environ, "CONTEXTREE_BACKEND": "portable"}
    run = subprocess.run([*COMMAND, f"-{level}"], input=data, env=environment, capture_output=True)
    assert run.stdout == ct.compress(data, level)


def test_frames_with_a_dictionary(dictionary):
    data = mixed(BLOCK + 100)
    frame = ct.compress(data, dictionary=dictionary)
    assert all(write(data, dictionary=dictionary) == frame for write in WRITERS)
    assert all(read(frame, dictionary=dictionary) == data for read in READERS)
    assert ct.decompress(ct.compress(data[:999]), dictionary=dictionary) == data[:999]


def test_blocks_that_coding_makes_no_smaller_are_still_learned():
    parts = [noise(200), noise(200), machine_code(3000), noise(5000, seed=1), noise(5000, seed=1)]
    blocks = flushed(parts)
    assert len(blocks[0]) <= 200 + 15 and len(blocks[1]) < 50 and len(blocks[4]) < 200
    assert ct.decompress(b"".join(blocks)) == b"".join(parts)


BIG = np.arange(300_000, dtype=">f8")
BUFFERS = [
    bytearray(b"abc"),
    memoryview(b"abcdef")[::2],
    array.array("d", [1.5, 2.5]),
    (ctypes.c_int * 3)(1, 2, 3),
    np.float32(1.5),
    np.empty((0, 3)),
    np.zeros(3, dtype=[("Owner", "<i4"), ("b", "f8")]),
    np.broadcast_to(np.arange(3), (2, 3)),
    BIG,
    BIG[::-1],
    BIG.reshape(600, 500).T,
]


@pytest.mark.parametrize("buffer", BUFFERS, ids=range(len(BUFFERS)))
def test_any_buffer_is_read_as_its_bytes(buffer):
    assert ct.decompress(ct.compress(buffer, 1)) == memoryview(buffer).tobytes()


def test_a_memory_map_is_released_after_the_call():
    with mmap.mmap(-1, 2 << 20) as mapped:
        assert ct.decompress(bytearray(ct.compress(mapped))) == bytes(2 << 20)


@pytest.mark.parametrize("data", ["text", None, 5, [1, 2], np.array(["a", None])])
def test_other_objects_are_refused(data):
    with pytest.raises(TypeError):
        ct.compress(data)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"level": 0}, ValueError, "level must be from 1 to 9"),
        ({"level": 2**70}, ValueError, "level must be from 1 to 9"),
        ({"level": 5.0}, TypeError, "level must be an integer"),
        ({"threads": -1}, ValueError, "threads must be at least 0"),
        ({"threads": 10**30}, ValueError, "threads must be at most 256"),
        ({"dictionary": b"raw"}, TypeError, "must be a Dictionary"),
    ],
)
def test_wrong_arguments_are_named(options, error, cause):
    for write in WRITERS:
        with pytest.raises(error, match=cause):
            write(b"", **options)


@pytest.mark.slow
def test_a_corpus_through_every_interface(corpus_files):
    for path in corpus_files:
        data = path.read_bytes()
        frame = ct.compress(data)
        assert all(write(data) == frame for write in [*WRITERS[1:], write_command]), path
        assert all(read(frame) == data for read in [*READERS, read_command]), path
        assert all(ct.decompress(ct.compress(data, level)) == data for level in (1, 9)), path


@pytest.mark.parametrize("period", [1, 3, 255, 256, 257, 5000])
def test_long_repeats_that_break_off(period):
    repeat = (noise(period) * 20_000)[:20_000]
    parts = [noise(999) + bytes(1), bytes(3000) + repeat + b"!" + repeat[77:], repeat]
    blocks = flushed(parts)
    assert ct.decompress(b"".join(blocks)) == b"".join(parts)
    assert len(blocks[2]) < 100
