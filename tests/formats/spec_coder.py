"""The arithmetic coder and the fields of docs/format.md, written from that page alone."""

import xxhash


class Refused(Exception):
    """The input breaks a rule of the format."""


def require(condition, cause):
    if not condition:
        raise Refused(cause)


def digest(data, seed=0):
    """The page's `H`."""
    return xxhash.xxh3_64_intdigest(bytes(data), seed)


def check_of(value, size):
    return value.to_bytes(8, "little")[:size]


class Fields:
    def __init__(self, data):
        self.data, self.at = data, 0

    def left(self):
        return len(self.data) - self.at

    def since(self, start):
        return self.data[start : self.at]

    def take(self, size):
        require(0 <= size <= self.left(), "cut short")
        self.at += size
        return self.since(self.at - size)

    def number(self, size):
        return int.from_bytes(self.take(size), "little")

    def varint(self, most_bytes):
        value = 0
        for place in range(most_bytes):
            byte = self.number(1)
            value |= byte % 128 << 7 * place
            if byte < 128:
                return value
        raise Refused("damaged: a varint is too long")


class Decoder:
    def __init__(self, data):
        self.data = data
        self.range, self.offset, self.read = 2**64 - 1, self.word(0, 8), 8

    def word(self, start, size):
        return int.from_bytes(self.data[start : start + size].ljust(size, b"\0"), "big")

    def decide(self, p_one, _known=None):
        assert 0 < p_one < 2**32
        share = self.range * p_one >> 32
        bit = self.offset < share
        if bit:
            self.range = share
        else:
            self.offset -= share
            self.range -= share
        if self.range < 2**32:
            self.offset = (self.offset << 32) % 2**64 + self.word(self.read, 4)
            self.range <<= 32
            self.read += 4
            require(self.read <= len(self.data) + 8, "damaged: the coder ran out of input")
        return int(bit)

    def finish(self):
        low = (self.word(self.read - 8, 8) - self.offset) % 2**64
        gaps = [-low % 2 ** (64 - 8 * kept) for kept in range(9)]
        kept = next(kept for kept, gap in enumerate(gaps) if gap < self.range)
        is_shortest = self.offset == gaps[kept] and len(self.data) == self.read - 8 + kept
        require(is_shortest, "damaged: the coder's input is not the shortest")


class Learner:
    """An encoder whose output is dropped: each bit is the one that the known content gives."""

    def decide(self, _p_one, known):
        return int(known)


class AdaptiveBit:
    def __init__(self, value=0xE0000000):
        self.value = value

    def decide(self, coder, known):
        bit = coder.decide(self.value, known)
        self.value += (0x07FFF000 if bit else 0x1000) - (self.value >> 5)
        return bit
