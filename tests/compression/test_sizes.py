"""Compressed sizes are pinned, so that a loss of ratio fails. Lower a figure when it improves."""

import pytest
from generated import log_lines, machine_code, noise, prose, table

import contextree as ct

LEVELS = (1, 3, 5, 9)
INPUTS = {
    "prose": lambda: prose(300_000),
    "logs": lambda: b"".join(log_lines(3000)),
    "table": lambda: table(20_000),
    "machine code": lambda: machine_code(100_000),
    "zeros": lambda: bytes(3_000_000),
    "noise": lambda: noise(300_000),
    "noise twice": lambda: noise(300_000) * 2,
}
SIZES = {
    "prose": (69102, 64086, 62521, 54156),
    "logs": (15627, 14123, 14123, 13850),
    "table": (27147, 26834, 26834, 25258),
    "machine code": (14867, 15096, 14924, 14528),
    "zeros": (123, 123, 123, 123),
    "noise": (300045, 300045, 300045, 300045),
    "noise twice": (300566, 300653, 300673, 300583),
    "messages": [5408, 6363],
}


@pytest.mark.parametrize("name", INPUTS)
def test_sizes(name):
    data = INPUTS[name]()
    assert tuple(len(ct.compress(data, level)) for level in LEVELS) == SIZES[name]


def test_message_sizes():
    lines = log_lines(2000)
    dictionary = ct.Dictionary.train(lines[:1000], check_bits=0)
    codes = ct.MessageEncoder(check_bits=0).encode, dictionary.compress
    assert [sum(len(code(line)) for line in lines[1000:]) for code in codes] == SIZES["messages"]


def test_dissimilar_files_cost_little_more_joined():
    parts = [INPUTS[name]() for name in ("prose", "machine code", "logs", "noise")]
    # Apart, each part gets the method that suits it.
    assert len(ct.compress(b"".join(parts))) <= 1.02 * sum(len(ct.compress(part)) for part in parts)


def test_a_stream_whose_content_keeps_changing_does_not_decay():
    compressor, parts = ct.Compressor(1), [prose(1 << 18, seed) for seed in range(24)]
    joined = [len(compressor.compress(part, compressor.FLUSH_BLOCK)) for part in parts]
    excess = [size / len(ct.compress(part, 1)) for size, part in zip(joined, parts, strict=True)]
    # What is stale costs something, but no more once the arena is full.
    assert sum(excess[16:]) <= 1.01 * sum(excess[8:16]) and max(excess) < 1.1
