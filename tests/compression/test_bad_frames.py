import io
import pickle

import pytest
from generated import BLOCK, SEGMENT, cheap_segments, flips, log_lines, noise, prose
from interfaces import READERS, flushed

import contextree as ct

PARTS = [prose(90), noise(20), prose(60)]
FRAME = b"".join(flushed(PARTS))
HEADER = 9


@pytest.mark.parametrize("read", READERS)
def test_every_prefix_is_cut_short(read):
    for length in range(len(FRAME)):
        with pytest.raises(ct.DataError) as caught:
            read(FRAME[:length])
        assert isinstance(caught.value, EOFError)


@pytest.mark.parametrize("read", READERS)
def test_every_flipped_bit_is_a_data_error(read):
    for damaged in flips(FRAME):
        with pytest.raises(ct.DataError):
            read(damaged)


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("junk", [b"junk", b"\0", bytes(100), FRAME[:2], FRAME[:HEADER]])
def test_trailing_bytes_are_refused(read, junk):
    with pytest.raises(ct.DataError, match=r"trailing|cut short"):
        read(FRAME + junk)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x28\xb5\x2f\xfd other", "not contextree data"),
        (FRAME[:4] + b"\x03" + FRAME[5:], "format version 3.*newer"),
        (FRAME[:5] + b"\x01" + FRAME[6:], "header is damaged"),
    ],
)
def test_the_cause_is_named(data, cause):
    with pytest.raises(ct.DataError, match=cause):
        ct.decompress(data)


def yielded_before_error(frame, size=777, **options):
    parts = []
    with pytest.raises(ct.DataError), ct.open(io.BytesIO(frame), **options) as file:
        while part := file.read(size):
            parts.append(part)
    return b"".join(parts)


@pytest.mark.parametrize("make", [noise, prose])
@pytest.mark.parametrize(("order", "good"), [("0113", 2), ("0213", 1), ("023", 1), ("013", 2)])
def test_no_byte_of_a_misplaced_block_is_handed_out(make, order, good):
    parts = [make(1000, seed) for seed in range(3)]
    blocks = flushed(parts)
    frame = b"".join(blocks[int(index)] for index in order)
    assert yielded_before_error(frame) == b"".join(parts[:good])


def test_a_block_from_the_same_place_in_another_frame_is_refused():
    ours, theirs = flushed([noise(999, 1), noise(999, 2)]), flushed([noise(999, 3), noise(999, 4)])
    assert yielded_before_error(ours[0] + theirs[1] + ours[2]) == noise(999, 1)


@pytest.mark.parametrize("threads", [1, 3])
def test_every_block_before_the_damage_is_read(threads):
    data = cheap_segments(2.5)
    good = SEGMENT + 3 * BLOCK
    blocks = flushed([data[:good], data[good:]], level=1)
    damaged = bytearray(b"".join(blocks))
    damaged[len(blocks[0]) + 20] ^= 1
    assert yielded_before_error(damaged, 10**6, threads=threads) == data[:good]


def test_a_short_read_is_not_mistaken_for_the_end():
    with pytest.raises(EOFError), ct.open(io.BytesIO(FRAME[:-1])) as file:
        content = file.read(10_000)
    assert content == b"".join(PARTS)


def test_a_failed_decompressor_keeps_failing():
    decompressor = ct.Decompressor()
    for data in (FRAME[:-1] + b"?", b"", FRAME):
        with pytest.raises(ct.DataError, match="damaged"):
            decompressor.decompress(data)
    assert not decompressor.eof


def test_output_limit_is_exact_and_comes_before_decoding():
    frame = ct.compress(bytes(1000))
    assert ct.decompress(frame, max_output=1000) == ct.decompress(frame, max_output=None)
    # Only decoding would find this damage.
    damaged = frame[:-6] + bytes([frame[-6] ^ 1]) + frame[-5:]
    with pytest.raises(ct.LimitError, match="max_output"):
        ct.decompress(damaged, max_output=999)


@pytest.mark.parametrize("read", READERS)
def test_memory_limit_is_applied_to_the_header(read):
    frame = ct.compress(b"x", 9)
    with pytest.raises(ct.LimitError, match="memory_limit"):
        read(frame[:HEADER], memory_limit=(512 << 20) - 1)
    assert read(frame, memory_limit=512 << 20) == read(frame, memory_limit=None) == b"x"


@pytest.mark.parametrize("read", READERS)
def test_a_frame_names_its_dictionary(read, dictionary):
    frame = ct.compress(b"", dictionary=dictionary)
    for other in (None, ct.Dictionary.train(log_lines(5))):
        with pytest.raises(ct.DataError, match=f"needs dictionary {dictionary.id}"):
            read(frame, dictionary=other)


@pytest.mark.parametrize("kind", [ct.Error, ct.DataError, ct.TruncatedError, ct.LimitError])
def test_errors_pickle(kind):
    copy = pickle.loads(pickle.dumps(kind("why")))
    assert (type(copy), copy.args) == (kind, ("why",))
