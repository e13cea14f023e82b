"""`skip_damaged` loses one segment to one fault, hands out nothing false, and says what it lost."""

import io
import subprocess
from random import Random

import numpy as np
import pytest
from generated import noise, prose
from interfaces import COMMAND

import contextree as ct

SIZE = 8192
SEGMENTS = [
    (prose(120, 1) * 70)[:SIZE],
    np.cumsum(np.arange(SIZE // 8) % 3).tobytes(),
    (ct.compress(b"inside") + noise(30)).ljust(SIZE, b"-"),
    b"the last one",
]
CONTENT = b"".join(SEGMENTS)
FRAME = ct.compress(CONTENT, 1, segment_size=SIZE)
SECOND = b"another frame"
FILE = FRAME + ct.compress(SECOND)


class Trickle(io.BytesIO):
    def read1(self, size=-1):
        return super().read1(7)


def recovered(data, kind=io.BytesIO, **options):
    with ct.open(kind(data), skip_damaged=True, **options) as file:
        content = file.read()
    return content, file.gaps


def test_a_whole_file_has_no_gaps():
    assert recovered(FILE) == (CONTENT + SECOND, [])


@pytest.mark.parametrize("options", [{}, {"threads": 2}, {"kind": Trickle}])
def test_one_flipped_bit_costs_at_most_one_segment(options):
    parts = [*SEGMENTS, SECOND]
    allowed = {b"".join(parts[:n] + parts[n + 1 :]): n for n in range(len(parts) + 1)}
    for bit in range(0, 8 * len(FILE), 5 if options else 1):
        damaged = bytearray(FILE)
        damaged[bit // 8] ^= 1 << bit % 8
        content, [gap] = recovered(bytes(damaged), **options)
        lost = allowed[content]
        if lost < len(parts):
            assert gap.start <= bit // 8 < gap.end
            assert gap.position == len(b"".join(parts[:lost]))
        if lost < len(SEGMENTS) - 1:
            assert gap.size == SIZE
        assert gap.size in (None, len(CONTENT + SECOND) - len(content))


def test_bytes_that_are_lost_added_or_zeroed_cost_only_their_segments():
    segments = [noise(SIZE, n) for n in range(12)]
    frame, rng = ct.compress(b"".join(segments), segment_size=SIZE), Random(1)
    for _ in range(100):
        at, length = rng.randrange(len(frame)), rng.randrange(1, SIZE)
        filler = rng.choice([b"", bytes(length), frame[at : at + length] + noise(50)])
        content, gaps = recovered(frame[:at] + filler + frame[at + length :])
        found = [segments.index(content[at : at + SIZE]) for at in range(0, len(content), SIZE)]
        assert gaps and len(found) >= 10 and found == sorted(set(found))


def test_every_cut_is_a_gap():
    for cut in range(9, len(FRAME)):
        content, [gap] = recovered(FRAME[:cut])
        assert CONTENT.startswith(content) and (gap.position, gap.end) == (len(content), cut)


def test_a_file_whose_start_is_missing_is_refused_or_recovered():
    rest = FRAME[FRAME.index(FRAME[:4], 1) :]
    with pytest.raises(ct.DataError, match="start of a frame is missing"):
        ct.decompress(rest)
    assert recovered(rest) == (CONTENT[SIZE:], [ct.Gap(0, None, 0, 0)])


def test_segments_of_another_file_are_refused():
    other = ct.compress(noise(3 * SIZE, 1), segment_size=SIZE)
    frame = ct.compress(noise(3 * SIZE, 2), segment_size=SIZE)
    at = frame.index(frame[:4], 1)
    with pytest.raises(ct.DataError, match="out of order"):
        ct.decompress(frame[:at] + other[at:])


def test_what_is_not_damage_is_not_skipped(dictionary):
    with pytest.raises(ct.DataError, match="needs dictionary"):
        recovered(FRAME[:20] + ct.compress(b"x", dictionary=dictionary))
    with pytest.raises(ct.LimitError):
        recovered(FRAME, memory_limit=1000)
    for foreign in (b"", noise(1000)):
        with pytest.raises(ct.DataError, match="not contextree data"):
            recovered(foreign)


def test_text_survives_a_gap_inside_a_character():
    frame = bytearray(ct.compress("雪\n".encode() * 6000 + b"end", segment_size=4097))
    frame[frame.index(frame[:4], 1) + 5] ^= 1
    with ct.open(io.BytesIO(frame), "rt", encoding="utf-8", skip_damaged=True) as file:
        text = file.read()
        assert "\ufffd" in text and text.endswith("雪\nend") and not file.seekable()
        assert [(gap.position, gap.size) for gap in file.gaps] == [(4097, 4097)]


def test_the_command_keeps_the_source_and_says_what_it_skipped(tmp_path):
    (source := tmp_path / "a").write_bytes(CONTENT)
    subprocess.run([*COMMAND, "-1", "-B8K", "--rm", source], check=True)
    path = tmp_path / "a.ctw"
    assert path.read_bytes() == FRAME
    path.write_bytes(b"\0" + FRAME[1:])
    done = subprocess.run([*COMMAND, "--recover", "--rm", path], capture_output=True, text=True)
    assert done.returncode == 1 and "lacks 8,192 bytes after byte 0" in done.stderr
    assert source.read_bytes() == CONTENT[SIZE:] and path.exists()
