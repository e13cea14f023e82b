"""Seeking, listing and appending read little of a file."""

import io
from pathlib import Path
from random import Random

import pytest
from generated import noise, prose

import contextree as ct
from contextree.compression._summary import survey

SEGMENT = 300_000
CONTENT = b"".join(noise(SEGMENT - 500, n) + prose(500, n) for n in range(40))
FRAME = ct.compress(CONTENT, 1, segment_size=SEGMENT)
VERSION_1 = Path(__file__).parents[1] / "formats/samples/good-segments.ctw"


class Counted(io.BytesIO):
    taken = 0

    def read(self, size=-1):
        self.taken += len(found := super().read(size))
        return found

    read1 = read


def torn_then_appended():
    disk = io.BytesIO(FRAME[: len(FRAME) // 2])
    with ct.open(disk, "a", level=1, segment_size=SEGMENT) as file:
        file.write(CONTENT)
    return disk.getvalue()


def often_flushed():
    compressor = ct.Compressor(1, segment_size=SEGMENT)
    parts = (CONTENT[at : at + 70_001] for at in range(0, len(CONTENT), 70_001))
    return b"".join(compressor.compress(part, 1) for part in parts) + compressor.flush()


FILES = {
    "one frame": lambda: FRAME,
    "several": lambda: FRAME + ct.compress(b"") + ct.compress(b"short") + FRAME,
    "both versions": lambda: VERSION_1.read_bytes() + FRAME + VERSION_1.read_bytes(),
    "mended after a crash": torn_then_appended,
    "often flushed": often_flushed,
    "a compressed file inside": lambda: ct.compress(FRAME, 1),
}


@pytest.mark.parametrize("name", FILES)
def test_seeks_and_lists_agree_with_reading_it_all(name):
    data, rng = FILES[name](), Random(0)
    content = ct.decompress(data)
    found = survey(disk := Counted(data))
    assert (found.content, found.compressed) == (len(content), len(data))
    assert disk.taken < len(data) // 10
    with ct.open(io.BytesIO(data)) as file:
        assert file.seek(0, io.SEEK_END) == len(content)
    with ct.open(io.BytesIO(data)) as file:
        for _ in range(25):
            at = rng.choice([rng.randrange(len(content)), SEGMENT * rng.randrange(40)])
            assert (file.seek(at), file.read(200)) == (at, content[at : at + 200])


def test_a_first_seek_reads_little_more_than_its_segment():
    with ct.open(disk := Counted(FRAME)) as file:
        file.seek(at := len(CONTENT) - 5 * SEGMENT // 2)
        assert file.read(200) == CONTENT[at : at + 200]
    assert disk.taken < (1 << 20) + 3 * SEGMENT


def test_a_seek_does_not_slip_past_the_memory_limit():
    with pytest.raises(ct.LimitError), ct.open(io.BytesIO(FRAME), memory_limit=1000) as file:
        file.seek(5_000_000)
        file.read(1)


@pytest.mark.parametrize("cut", [0, 3, 100_000])
def test_appending_reads_as_much_at_ten_times_the_size(cut):
    taken = []
    for count in (1, 10):
        disk = Counted((data := FRAME * count)[: len(data) - cut])
        with ct.open(disk, "a") as file:
            file.write(b"new")
        taken.append(disk.taken)
        kept = ct.decompress(disk.getvalue())
        assert kept.endswith(b"new") and (CONTENT * count).startswith(kept[:-3])
        assert len(kept) > count * len(CONTENT) - SEGMENT
    assert taken[0] == taken[1] < (1 << 20 if cut else 150_000)


def test_a_crash_inside_a_stored_compressed_file_is_seen():
    inner = ct.compress(noise(200_000))
    compressor = ct.Compressor()
    disk = io.BytesIO(compressor.compress(inner, compressor.FLUSH_BLOCK))
    with ct.open(disk, "a") as file:
        file.write(b"new")
    assert ct.decompress(disk.getvalue()) == inner + b"new"


def test_a_dictionary_of_version_1_writes_that_version_unless_segments_are_asked_for():
    dictionary = ct.Dictionary.load(VERSION_1.with_name("good-profile1.dict"))
    for size, version in [(None, 1), (4096, 2)]:
        frame = ct.compress(content := prose(9000), dictionary=dictionary, segment_size=size)
        assert frame[4] == version and ct.decompress(frame, dictionary=dictionary) == content


def test_every_sample_of_version_1_can_be_appended_to():
    for path in sorted(VERSION_1.parent.glob("good-profile[1-4].ctw")):
        for cut in (0, 2):
            disk = io.BytesIO((data := path.read_bytes())[: len(data) - cut])
            with ct.open(disk, "a") as file:
                file.write(b"new")
            assert ct.decompress(disk.getvalue()) == ct.decompress(data) + b"new"
