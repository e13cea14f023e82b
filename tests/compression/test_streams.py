import pytest
from generated import BLOCK, cut, mixed, prose

import contextree as ct

DATA = mixed(2 * BLOCK + 100)


def test_a_block_flush_makes_all_input_decodable_and_keeps_the_model():
    compressor, decompressor = ct.Compressor(), ct.Decompressor()
    sizes = []
    for part in (prose(2000), b"", prose(2000)):
        block = compressor.compress(part) + compressor.flush(compressor.FLUSH_BLOCK)
        assert decompressor.decompress(block) == part
        assert decompressor.needs_input and not decompressor.eof
        sizes.append(len(block))
    assert sizes[1] == 0 and sizes[2] < sizes[0] / 10


def test_a_frame_flush_starts_afresh():
    compressor = ct.Compressor()
    assert compressor.last_mode == compressor.FLUSH_FRAME
    for part in (b"one", b"", b"two"):
        assert compressor.compress(part, compressor.FLUSH_FRAME) == ct.compress(part)
    compressor.compress(b"three")
    assert compressor.last_mode == compressor.CONTINUE


def test_a_wrong_argument_does_not_spoil_a_compressor():
    compressor = ct.Compressor()
    compressor.compress(b"one")
    with pytest.raises(ValueError, match="mode"):
        compressor.compress(b"x", 3)
    with pytest.raises(ValueError, match="mode"):
        compressor.flush(compressor.CONTINUE)
    with pytest.raises(TypeError):
        compressor.compress("text")
    assert compressor.flush() == ct.compress(b"one")


@pytest.mark.parametrize("longest", [1, 7])
def test_input_may_trickle_in(longest):
    decompressor = ct.Decompressor()
    frame = ct.compress(DATA[-30_000:])
    assert b"".join(map(decompressor.decompress, cut(frame, 0, longest))) == DATA[-30_000:]
    assert decompressor.eof and not decompressor.needs_input


@pytest.mark.parametrize("limit", [997, BLOCK - 1, BLOCK, BLOCK + 1, len(DATA), 2**80])
def test_max_length_is_exact(limit):
    decompressor = ct.Decompressor()
    assert decompressor.decompress(ct.compress(DATA, 1) + b"rest", 0) == b""
    assert decompressor.decompress(b"", 1) == DATA[:1]
    for start in range(1, len(DATA), limit):
        assert not (decompressor.eof or decompressor.needs_input or decompressor.unused_data)
        assert decompressor.decompress(b"", limit) == DATA[start : start + limit]
    assert decompressor.eof and decompressor.unused_data == b"rest"
    with pytest.raises(EOFError):
        decompressor.decompress(b"")


@pytest.mark.parametrize("length", [0, 1, 300, BLOCK])
def test_input_and_max_length_may_end_together(length):
    decompressor = ct.Decompressor()
    assert decompressor.decompress(ct.compress(DATA[:length]), length) == DATA[:length]
    assert decompressor.eof
