"""Inputs made from a seed. They use only `Random.random`, which Python keeps stable."""

import hashlib
import json
import struct
from random import Random

BLOCK = 256 << 10
SEGMENT = 16 << 20


def _below(rng, bound):
    return int(rng.random() * bound)


def noise(size, seed=0):
    return hashlib.shake_128(b"%d" % seed).digest(size)


def _words(rng, count, letters="eeettaaooiinnsshhrrdlcumwfgypbvk"):
    return [
        "".join(letters[_below(rng, len(letters))] for _ in range(2 + _below(rng, 7)))
        for _ in range(count)
    ]


def prose(size, seed=0):
    """Made-up words, each followed mostly by one of a few others."""
    rng = Random(seed)
    words, word, parts, length = _words(rng, 2000), 0, [], 0
    while length < size:
        word = (
            (word * 7 + _below(rng, 3)) % 2000
            if rng.random() < 0.5
            else _below(rng, 1 + _below(rng, 300))
        )
        parts.append(words[word] + ("\n" if rng.random() < 0.08 else " "))
        length += len(parts[-1])
    return "".join(parts).encode()[:size]


def log_lines(count, seed=0):
    rng, users = Random(seed), _words(Random(1), 40)
    clock, lines = 1_700_000_000_000, []
    for _ in range(count):
        clock += _below(rng, 900)
        event = {
            "time": clock,
            "level": "WARN" if rng.random() < 0.1 else "INFO",
            "user": users[_below(rng, 40)],
            "path": f"/api/{('orders', 'items', 'session')[_below(rng, 3)]}/{_below(rng, 500)}",
            "ms": _below(rng, 1 + _below(rng, 200)),
        }
        lines.append(json.dumps(event).encode() + b"\n")
    return lines


def table(rows, seed=0):
    """Fixed-width binary records."""
    rng = Random(seed)
    return b"".join(
        struct.pack("<IHf", row, _below(rng, 9), 20 + _below(rng, 64) / 8) for row in range(rows)
    )


def machine_code(size, seed=0):
    """x86 calls to a few functions, among other bytes."""
    rng, code = Random(seed), bytearray()
    while len(code) < size:
        code += bytes([0x8B, 0x45, 4 * _below(rng, 8), 0x50][: 1 + _below(rng, 4)])
        code += b"\xe8" + struct.pack("<i", 1000 * _below(rng, 30) - len(code) - 5)
    return bytes(code[:size])


def mixed(size, seed=0):
    makers = [prose, noise, machine_code, lambda n, _: bytes(n), lambda n, s: table(n // 10, s)]
    rng, data = Random(seed), bytearray()
    while len(data) < size:
        data += makers[_below(rng, 5)](1 + _below(rng, size // 3 + 1), _below(rng, 4))
    return bytes(data[:size])


def cheap_segments(count):
    """Several segments that code quickly, yet differ everywhere."""
    page = prose(4000)
    return b"".join(b"%8d" % n + page for n in range(int(count * SEGMENT) // 4008))


def cut(data, seed, longest):
    rng, at = Random(seed), 0
    while at < len(data):
        size = 1 + _below(rng, longest)
        yield data[at : at + size]
        at += size


def flips(data):
    for bit in range(8 * len(data)):
        damaged = bytearray(data)
        damaged[bit // 8] ^= 1 << bit % 8
        yield bytes(damaged)


def flips_and_cuts(data):
    return [*flips(data), *(data[:length] for length in range(len(data)))]
