import gc
import io
import os
import random
import subprocess
import sys
import tarfile
import threading

import httpx
import numpy as np
import pytest
from generated import SEGMENT, cheap_segments, noise, prose
from interfaces import flushed

import contextree as ct


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.ctw"


@pytest.mark.parametrize("spell", [lambda path: path, str, os.fsencode])
def test_write_append_and_read(path, spell):
    for mode, part in [("a", b"one\n"), ("wb", b"two\n"), ("ab", b""), ("a", b"three")]:
        with ct.open(spell(path), mode) as file:
            assert file.write(part) == file.tell() == len(part)
    with ct.open(spell(path)) as file:
        assert (file.mode, os.fsdecode(file.name)) == ("rb", str(path))
        assert file.readlines() == [b"two\n", b"three"]
    with pytest.raises(FileExistsError):
        ct.open(path, "x")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_text_modes(path, encoding):
    with ct.open(path, "wt", encoding=encoding, newline="\r\n") as file:
        file.write("naïve\n雪\n")
    assert ct.decompress(path.read_bytes()) == "naïve\r\n雪\r\n".encode(encoding)
    with ct.open(path, "rt", encoding=encoding) as file:
        assert list(file) == ["naïve\n", "雪\n"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_a_byte_order_mark_is_written_once(path, encoding):
    for mode in ("wt", "at"):
        with ct.open(path, mode, encoding=encoding) as file:
            file.write("snow")
    assert ct.decompress(path.read_bytes()) == "snowsnow".encode(encoding)


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("w", {"level": 10}),
        ("w", {"threads": -1}),
        ("w", {"encoding": "utf-8"}),
        ("w+", {}),
        ("wt", {"encoding": "utf-99"}),
        ("wt", {"newline": "x"}),
        ("wt", {"errors": "ignroe"}),
        ("r", {"level": 1}),
    ],
)
def test_a_wrong_argument_leaves_the_file_alone(path, mode, options):
    path.write_bytes(b"precious")
    with pytest.raises((ValueError, LookupError, TypeError)):
        ct.open(path, mode, **options)
    assert path.read_bytes() == b"precious"


def test_flush_makes_what_was_written_readable(path):
    with ct.open(path, "w") as file:
        file.write(b"one\ntwo\n")
        file.flush()
        with ct.open(path) as reader:
            assert (next(reader), next(reader)) == (b"one\n", b"two\n")
            with pytest.raises(EOFError):
                next(reader)
        file.flush(file.FLUSH_FRAME)
        size = path.stat().st_size
    assert path.stat().st_size == size


def test_lines_come_through_a_pipe_as_they_are_flushed():
    reading, writing = os.pipe()
    with open(reading, "rb") as source, open(writing, "wb") as sink:
        with ct.open(sink, "w") as writer, ct.open(source) as reader:
            for line in (b"one\n", b"two\n"):
                writer.write(line)
                writer.flush()
                assert reader.readline() == line
            assert not reader.seekable()
        assert not source.closed and not sink.closed


@pytest.mark.parametrize("mode", [None, "ab", "r+b"])
@pytest.mark.parametrize("content", [ct.compress(b"x") + b"junk", b"plain text", bytes(99)])
def test_appending_needs_frames(path, mode, content):
    path.write_bytes(content)
    with open(path, mode or "rb") as file, pytest.raises(ct.DataError, match="cannot append"):
        ct.open(file if mode else path, "a")
    assert path.read_bytes() == content


def test_seeks_agree_with_a_plain_file():
    data = cheap_segments(2.2)
    disk = io.BytesIO(b"prefix" + ct.compress(data[:-9000], 1) + ct.compress(data[-9000:]))
    disk.seek(6)
    rng = random.Random(1)
    with ct.open(disk) as file:
        assert file.seek(0, io.SEEK_END) == len(data) and file.read() == b""
        assert file.seek(len(data) + 5) == len(data)
        for near in [0, SEGMENT, len(data) - 9000, 2 * SEGMENT, SEGMENT, len(data), 0] * 2:
            target = min(max(near + rng.randrange(-50, 400_000), 0), len(data))
            whence = rng.randrange(3)
            assert file.seek(target - [0, file.tell(), len(data)][whence], whence) == target
            assert file.read(100) == data[target : target + 100]
            assert file.tell() == min(target + 100, len(data))


def test_a_seek_does_not_decode_the_segments_that_it_passes():
    data = cheap_segments(1.2)
    frame = bytearray(ct.compress(data, 1))
    frame[100] ^= 1
    with ct.open(io.BytesIO(frame)) as file:
        file.seek(SEGMENT + 5)
        assert file.read() == data[SEGMENT + 5 :]
        file.seek(0)
        with pytest.raises(ct.DataError):
            file.read(1)


def test_a_seek_past_a_cut_raises():
    with ct.open(io.BytesIO(b"".join(flushed([b"abc"])[:-1]))) as file:
        with pytest.raises(EOFError):
            file.seek(0, io.SEEK_END)
        assert file.seek(1) == 1 and file.read(2) == b"bc"


def test_arrays_and_archives():
    disk, values = io.BytesIO(), np.arange(12.0).reshape(3, 4)
    with ct.open(disk, "w") as file, tarfile.open(fileobj=file, mode="w") as archive:
        member = tarfile.TarInfo("values")
        member.size = values.nbytes
        archive.addfile(member, io.BytesIO(values.tobytes()))
    disk.seek(0)
    found = np.empty((3, 4))
    with ct.open(disk) as file, tarfile.open(fileobj=file) as archive:
        file.seek(archive.getmember("values").offset_data)
        assert file.readinto(found) == values.nbytes
    assert (found == values).all()


class Grudging(io.RawIOBase):
    """Takes seven bytes at a time, and fails once when it is full."""

    def __init__(self, capacity):
        self.content, self.capacity = bytearray(), capacity

    def write(self, data):
        if len(self.content) >= self.capacity:
            self.capacity = float("inf")
            raise OSError("full")
        self.content += data[:7]
        return len(data[:7])


def test_short_writes_lose_nothing():
    disk = Grudging(10**6)
    with ct.open(disk, "w") as file:
        file.write(prose(500))
    assert ct.decompress(disk.content) == prose(500)


def test_a_frame_with_a_lost_write_is_never_finished():
    disk = Grudging(20)
    file = ct.open(disk, "w")
    file.write(prose(500))
    with pytest.raises(OSError, match="full"):
        file.flush()
    with pytest.raises(ValueError, match="failed"):
        file.write(b"more")
    file.close()
    with pytest.raises(EOFError):
        ct.decompress(disk.content)


def test_closed_and_one_way_files_refuse(path):
    with ct.open(path, "w") as writer, pytest.raises(io.UnsupportedOperation):
        writer.read()
    with ct.open(path) as reader, pytest.raises(io.UnsupportedOperation):
        reader.write(b"")
    for call in (reader.read, reader.tell, writer.flush, lambda: writer.write(b"")):
        with pytest.raises(ValueError, match="closed"):
            call()


def test_threads_may_share_a_file(path):
    lines = [b"%d %s\n" % (n, prose(300, n % 3)) for n in range(40)] * 50
    with ct.open(path, "w", level=1) as file:
        threads = [threading.Thread(target=file.writelines, args=(lines,)) for _ in range(3)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
    assert sorted(ct.open(path)) == sorted(b"".join(lines * 3).splitlines(keepends=True))


def test_a_failed_seek_leaves_the_position_as_it_was():
    class Flaky(io.BytesIO):
        failing = False

        def read1(self, size):
            data = super().read1(size)
            if self.failing:
                raise TimeoutError
            return data

    data = noise(2_000_000)
    with ct.open(disk := Flaky(ct.compress(data)[:-1])) as file:
        assert file.read(10) == data[:10]
        disk.failing = True
        with pytest.raises(TimeoutError):
            file.seek(1_500_000)
        disk.failing = False
        assert file.read(600_000) == data[10:600_010]
        with pytest.raises(EOFError):
            file.seek(0, io.SEEK_END)
        assert file.seek(600_000) == 600_000 and file.read(1_400_000) == data[600_000:]


def test_more_tiny_frames_than_one_batch():
    frames = ct.compress(b"ab", 1) * 40_000
    assert ct.decompress(frames) == ct.open(io.BytesIO(frames), threads=2).read() == b"ab" * 40_000


def test_a_refused_write_leaves_the_file_whole():
    with ct.open(disk := io.BytesIO(), "w") as file:
        file.write(b"one")
        for refused in "text", np.array([None]):
            with pytest.raises(TypeError):
                file.write(refused)
        assert file.write(np.array([[1, 2], [3, 4]], "<u2")[:, 0]) == 4
    assert ct.decompress(disk.getvalue()) == b"one\1\0\3\0"


def test_nothing_reaches_around_the_codec(path):
    values = np.arange(500)
    with ct.open(path, "w") as file:
        with pytest.raises(OSError):
            values.tofile(file)
        np.save(file, values)
    with ct.open(path) as file:
        with pytest.raises(OSError):
            np.fromfile(file, "i8")
        with pytest.raises(io.UnsupportedOperation):
            subprocess.run(["cat"], stdin=file)
        assert (np.load(file) == values).all()
        upload = httpx.Request("PUT", "http://localhost", content=file)
        assert int(upload.headers["content-length"]) == file.seek(0, io.SEEK_END)
    with ct.open(path, "rt", encoding="latin-1") as text, pytest.raises(io.UnsupportedOperation):
        text.fileno()


def test_arguments_have_the_names_of_zstd():
    with ct.open(io.BytesIO(ct.compress(b"abcdefgh"))) as file:
        assert file.peek(size=1).startswith(b"a")
        assert file.read(size=1) + file.readline(size=1) + file.read1(size=1) == b"abc"
        assert file.readinto(b=bytearray(1)) == file.readinto1(b=bytearray(1)) == 1
        assert file.seek(offset=0, whence=0) == 0


def test_a_source_needs_only_read():
    class Source(io.BufferedIOBase):
        read = io.BytesIO(ct.compress(b"one")).read

    assert ct.open(Source()).read() == b"one"


@pytest.mark.parametrize("mode", ["rb", "rt"])
def test_a_reader_reads_on_when_more_is_flushed(path, mode):
    spelt = str.encode if mode == "rb" else str
    with ct.open(path, "w") as writer, ct.open(path, mode) as reader:
        for part in ("one\n", "half of ", "two\n"):
            with pytest.raises(EOFError):
                reader.readline()
            writer.write(part.encode())
            writer.flush()
            assert reader.readline() == spelt(part)
        writer.write(b"three\n")
        writer.flush()
        with pytest.raises(EOFError):
            reader.read()
        writer.close()
        assert reader.read() == spelt("three\n") and not reader.read()
        with ct.open(path, "a") as later:
            later.write(b"four\n")
        assert list(reader) == [spelt("four\n")]


def test_a_reader_reads_on_after_a_torn_tail_is_replaced(path):
    path.write_bytes(b"".join(flushed([b"one\n", prose(900)])[:2])[:-9])
    with ct.open(path) as reader:
        with pytest.raises(EOFError):
            reader.read()
        assert reader.tell() == 0
        with ct.open(path, "a") as writer:
            writer.write(b"two\n")
        assert reader.read() == b"one\ntwo\n"
        assert reader.seek(0, io.SEEK_END) == 8


def test_a_buffer_that_changes_during_the_call_gives_a_frame_that_opens():
    data, done = np.frombuffer(prose(1 << 20) * 5, "u1").copy(), threading.Event()

    def scribble():
        while not done.is_set():
            data[::4096] += 1

    (thread := threading.Thread(target=scribble)).start()
    try:
        frame = ct.compress(data, 1)
    finally:
        done.set()
        thread.join()
    assert len(ct.decompress(frame)) == len(data)
    assert ct.compress(data, 1) == ct.compress(data.tobytes(), 1)


def test_a_text_reader_reads_on_through_characters_that_arrive_in_parts(path):
    text, seen = "a雪\n😀é\n", ""
    with ct.open(path, "w") as writer, ct.open(path, "rt", encoding="utf-8") as reader:
        for byte in text.encode():
            writer.write(bytes([byte]))
            writer.flush()
            with pytest.raises(EOFError):
                while True:
                    seen += reader.readline()
    assert seen == text


@pytest.mark.parametrize("mode", ["rb", "rt"])
def test_a_file_whose_error_is_kept_is_collected_quietly(mode, monkeypatch):
    def fail():
        with (
            pytest.raises(ct.DataError) as kept,  # in a cycle with this frame
            ct.open(io.BytesIO(b"not a frame"), mode) as file,
        ):
            file.read()
        return kept.type

    complaints = []
    monkeypatch.setattr(sys, "unraisablehook", complaints.append)
    fail()
    gc.collect()
    assert [it.exc_value for it in complaints] == []
