"""The symbol streams of docs/format.md, written from that page."""

import struct

from spec_coder import Decoder, Fields, check_of, digest, require
from spec_estimators import DecomposedCTW
from spec_hierarchical import HierarchicalCTW
from spec_pickles import seal


def varint(value):
    return bytes([value]) if value < 128 else bytes([128 + value % 128]) + varint(value >> 7)


def identity(alphabet, kind, size, numbers=(0, 0, 0)):
    floats = struct.pack("<3d", *(number + 0.0 for number in numbers))
    return digest(seal(varint(alphabet) + varint(kind) + varint(size) + floats))


def partition_identity(base_fingerprint, depth):
    return digest(seal(varint(base_fingerprint) + varint(0 if depth is None else depth + 1)))


def fingerprint(identity, count):
    return digest(count.to_bytes(8, "little"), identity)


def salt_of(labels):
    """For labels that are numbers or strings."""
    return f"({','.join(map(ascii, labels))})".encode()


def ask(coder, above, whole=1.0):
    chance = above / whole if whole else 0.0
    return coder.decide(max(1, min(int(chance * 2**32) + (chance < 0.5), 2**32 - 1)))


def total(values):
    lanes, in_quads = [0.0] * 4, len(values) // 4 * 4
    for at, value in enumerate(values[:in_quads]):
        lanes[at % 4] += value
    result = (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])
    for value in values[in_quads:]:
        result += value
    return result


def by_halves(coder, estimator):
    chances = estimator.predict()
    if len(chances) == 2:
        return ask(coder, chances[1])
    first, end = 0, len(chances)
    while end - first > 1:
        middle = first + (end - first) // 2
        below, above = total(chances[first:middle]), total(chances[middle:end])
        first, end = (middle, end) if ask(coder, above, below + above) else (first, middle)
    return first


def by_bits(coder, estimator):
    symbol = 0
    for place in reversed(range((estimator.size - 1).bit_length())):
        middle = symbol + 2**place
        if middle >= estimator.size:
            continue
        if isinstance(estimator, HierarchicalCTW):
            below = estimator.mass(range(symbol, middle))
            above = estimator.mass(range(middle, min(middle + 2**place, estimator.size)))
            answer = ask(coder, above, below + above)
        else:
            answer = ask(coder, estimator.decision(middle)[1])
        if answer:
            symbol = middle
    return symbol


def hash_symbol(state, symbol):
    rotated = (state << 29 | state >> 35) % 2**64
    return ((rotated ^ symbol) * 0x9E3779B97F4A7C15 + 1) % 2**64


def open_symbols(data, estimator, fingerprint, salt=b""):
    """The symbols' indices. `estimator` is one from `spec_estimators`."""
    estimator = estimator.for_coding()
    decode_symbol = by_bits if isinstance(estimator, DecomposedCTW | HierarchicalCTW) else by_halves
    fields, seed, symbols, is_last = Fields(data), digest(salt, fingerprint), [], False
    while not is_last:
        start = fields.at
        tag = fields.varint(9)
        require(tag % 4 == 1, f"unknown format version {tag % 4}")
        count, is_last, size = tag >> 3, tag & 4, fields.varint(9)
        require(size <= 2**18 + 1024, "damaged: a block is too long")
        header = fields.since(start)
        byte_check, symbol_check, payload = fields.take(1), fields.take(3), fields.take(size)
        mismatch = "damaged, or coded under a different model"
        require(byte_check == check_of(digest(header + payload, seed), 1), mismatch)
        coder, state = Decoder(payload), seed
        for _ in range(count):
            symbols.append(decode_symbol(coder, estimator))
            estimator.learn(symbols[-1])
            state = hash_symbol(state, symbols[-1])
        coder.finish()
        seed = digest(header, state)
        require(symbol_check == check_of(seed, 3), mismatch)
    require(not fields.left(), "trailing bytes")
    return symbols
