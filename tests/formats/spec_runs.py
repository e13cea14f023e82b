"""The sorted and unsorted runs of docs/runs.md, written from that page alone."""

from collections import defaultdict
from typing import NamedTuple

from spec_coder import AdaptiveBit, Decoder, require
from spec_nibbles import sat, scale, squash, stretch

HALF, CERTAIN = 2**31, 16383
FIRST = [1, 2, 3, 4, 5, 6, 7, 9, 13, 17, 25, 33, 65, 129, 257, 513, 1025]
OCTAVE = [0, 1, 2, 3, 3, 4, 4, 4, 5, 5, 5, 6, 6, 7, 7, 7, 7]
SIZE = [0, 1, 2, 2, 2, 2, 2] + [3] * 10


class Rates(NamedTuple):
    root: int
    child: int
    first_w: int
    w: int
    least: int


TREES = {
    1: (Rates(3125, 3750, 12500, 780, 16000), Rates(976, 1875, 20000, 155, 20000)),
    2: (Rates(1500, 2900, 32000, 1280, 15000), Rates(976, 3072, 32000, 500, 19200)),
}


def bits(coder, count):
    return sum(coder.decide(HALF) << place for place in reversed(range(count)))


def read_code(coder):
    """Each byte's path, as a list of (branch, nibble), and where each such pair leads."""
    same, depths, depth = AdaptiveBit(), [], 0
    for _ in range(256):
        if not same.decide(coder, None):
            depth = next((d for d in range(18) if d != depth and coder.decide(HALF)), 0)
        depths.append(depth)
    paths, leads, level, count = {}, {}, [(0, [])], 1
    for depth in range(1, max(depths) + 1):
        places = [[*path, (branch, nibble)] for branch, path in level for nibble in range(16)]
        here = [byte for byte in range(256) if depths[byte] == depth]
        require(count <= 17 and len(here) <= len(places), "damaged: there is no such code")
        for byte, path in zip(here, places, strict=False):
            paths[byte], leads[path[-1]] = path, byte
        level = list(enumerate(places[len(here) :], count)) if depth < max(depths) else []
        leads |= {path[-1]: 256 + branch for branch, path in level}
        count += len(level)
    return paths, leads


class Runs:
    def __init__(self, coder, profile):
        self.coder, self.is_mixed, (self.bytes, self.lengths) = coder, profile == 2, TREES[profile]
        self.paths, self.leads = read_code(coder)
        self.pe, self.w, self.weights = defaultdict(int), {}, {}
        self.offsets = defaultdict(lambda: AdaptiveBit(HALF))
        self.c1 = self.c2 = self.c3 = self.rank = self.mean_rank = self.sizes = self.mean_class = 0
        self.octaves = [0] * 256

    def decide(self, rates, root, child, inputs, others, sets):
        """`inputs` takes the tree's two estimates. `sets` are (key, starting weights, rate)."""
        pe, w = self.pe[root], self.w.get(child, rates.first_w)
        p = pw = pe + scale(self.pe[child] - pe, w)
        if self.is_mixed:
            x = inputs(stretch(pe), stretch(pw))
            chosen = [
                (self.weights.setdefault(key, list(start)), rate) for key, start, rate in sets
            ]
            sums = [0, 0]
            for i in reversed(range(len(x))):
                sums[i % 2] = sat(sums[i % 2] + scale(sat(sum(one[i] for one, _ in chosen)), x[i]))
            p = squash(sat(sum(sums)))
        bit = self.coder.decide(p + 16384 << 17)
        target = CERTAIN if bit else -CERTAIN
        share = sat(sat(2 * abs(target - p)) + rates.least)
        step = scale(scale(pw - pe, 32767 - w), rates.w)
        self.w[child] = max(400, min(w + (step if bit else -step), 32367))
        for key, rate in [(root, rates.root), (child, rates.child), *others * self.is_mixed]:
            self.pe[key] += scale(target - self.pe[key], scale(rate, share))
        for weights, rate in chosen if self.is_mixed else []:
            weights[:] = [
                sat(v + scale(x[i], scale(target - p, rate))) for i, v in enumerate(weights)
            ]
        return bit

    def hint(self, byte, branch, node):
        nibble, place = dict(self.paths.get(byte, [])).get(branch), 4 - node.bit_length()
        if nibble is None or (16 + nibble) >> (place + 1) != node:
            return 0
        return CERTAIN if nibble >> place & 1 else -CERTAIN

    def byte_decision(self, branch, node):
        at = branch, node
        fleeting, second = ("fleeting", at), ("second", at, self.c2)
        hints = [self.hint(byte, branch, node) for byte in (self.c1, self.c2, self.c3)]

        def inputs(pe, pw):
            return [stretch(self.pe[fleeting]), pe, pw, stretch(self.pe[second]), *hints]

        history = self.mean_rank >> 7, self.sizes, branch > 0, node
        sets = [(("branch", at), [2200] * 4 + [0] * 3, 75), (("history", history), [0] * 7, 50)]
        others = [(fleeting, 19200), (second, 1280)]
        return self.decide(self.bytes, ("root", at), ("child", at, self.c1), inputs, others, sets)

    def byte(self):
        lead = 256
        while lead >= 256:
            node = 1
            while node < 16:
                node = 2 * node + self.byte_decision(lead - 256, node)
            lead = self.leads.get((lead - 256, node - 16), 0)
        self.rank = 0 if lead == self.c2 else 1 if lead == self.c3 else 2
        self.mean_rank = (7 * self.mean_rank + 511 * self.rank) // 8
        self.c1, self.c2, self.c3 = lead, self.c1, self.c3 if lead == self.c2 else self.c2
        return lead, self.rank

    def is_past(self, k, byte, rank):
        past = "past", k, min(self.mean_class >> 4, 15), self.sizes % 4, rank, self.octaves[byte]

        def inputs(pe, pw):
            return [pe, pw, stretch(self.pe[past]), 8192]

        sets = [(("length", k, byte), [2800] * 3 + [0], 320)]
        return self.decide(
            self.lengths, ("class", k), ("class", k, byte), inputs, [(past, 640)], sets
        )

    def length(self, byte, rank):
        k = next((k for k in range(16) if not self.is_past(k, byte, rank)), 16)
        self.octaves[byte], self.sizes = OCTAVE[k], (4 * self.sizes + SIZE[k]) % 16
        self.mean_class = (3 * self.mean_class + 48 * k) // 4
        first, count = FIRST[k], (FIRST[k + 1] - FIRST[k]).bit_length() - 1 if k < 16 else 10
        while k == 16 and count < 24 and self.coder.decide(HALF):
            first, count = first + 2**count, count + 1
        node = 1
        for _ in range(count):
            bit = (
                self.offsets[k, node].decide(self.coder, None) if node < 4 else bits(self.coder, 1)
            )
            node = 2 * node + bit
        return first + node - 2**count


def unsort(text, starts, spacing):
    order = sorted(range(len(text)), key=text.__getitem__)
    rows, content = [0] * len(text), bytearray(len(text))
    for smaller, at in enumerate(order):
        rows[at] = smaller + 1
    for piece, row in enumerate([*starts[1:], 0]):
        for position in reversed(range(piece * spacing, min((piece + 1) * spacing, len(text)))):
            at = row - (row > starts[0])
            content[position], row = (text[at], rows[at]) if at < len(text) else (0, 1)
    return bytes(content)


def open_runs(coded, method, length):
    require(method // 2 in TREES, f"unknown method {method}")
    coder, spacing = Decoder(coded), max(2**15, 2 ** ((length - 1) // 64).bit_length())
    count = -(-length // spacing) if method % 2 else 0
    starts = [1 + bits(coder, (length - 1).bit_length()) for _ in range(count)]
    require(all(row <= length for row in starts), "damaged: a false starting point")
    runs, text = Runs(coder, method // 2), bytearray()
    byte, rank = runs.byte()
    while len(text) < length:
        following = runs.byte()
        text += bytes([byte]) * runs.length(byte, rank)
        byte, rank = following
    require(len(text) == length, "damaged: the runs are too long")
    coder.finish()
    return unsort(text, starts, spacing) if starts else bytes(text)
