"""The section "The field model" of docs/engine.md, in that page's names."""

import copy
import string
import struct

from spec_coder import AdaptiveBit, Fields
from spec_engine import grown, how_many, pow2, slot_and_mark
from spec_field_trees import is_text, through_trees
from spec_nibbles import Node

WORD, SHARED = 2**32, 2**31
CURSOR = ["name", "skeleton", "token", "previous_token", "offset", "kinds", "column", "columns"]
CURSOR += ["is_table"]
TRACK = [*CURSOR, "binary", "prose", "at", "misses", "above", "start", "separator"]
COPIED = [*TRACK, "values", "root", "weights", "p_hit", "p_span", "records", "ending"]


def mix(a, b):
    return ((a << 13 | a >> 19) % WORD ^ b) * 0x9E3779B1 % WORD


def kind(byte):
    return bytes([byte]).isalpha() + 2 * bytes([byte]).isdigit()


def leading(items, test):
    return next((at for at, item in enumerate(items) if not test(item)), len(items))


def trailing_zeros(misses):
    return (misses & -misses).bit_length() - 1 if misses else 32


def gained(t):
    return (t & 128) + min(t % 128 + (1 if t >= 128 else 5), 127)


def move(x, by, high):
    level = max(0, min(x % 1024 + by, 1023))
    return level + 2**15 * (level > (0 if x >= 2**15 else high))


def learn(p, hit):
    move = ((0xFFFFF000 if hit else 0x100000) - p) * (65536 // (p % 256 + 3)) >> 16
    return p + 256 * (move >> 8) + (p % 256 < 255)


def first_p_hit(s):
    g = s // 16 % 12
    o = 4 << (s // 192 + g % 6 + s % 2) >> (g // 6 + s // 4 % 4)
    return (o << 32) // (o + 16) & ~255 | 10


class FieldModel:
    def __init__(self, profile, memory, dictionary=None):
        self.profile, self.memory = profile, min(memory, profile.memory)
        self.dictionary, self.window, self.tree_bytes = dictionary, 512, 0
        self.unlearned, self.is_pruned = 0, False
        self.names_fields = profile.above_weight is not None
        self.lines, self.runs, self.index = [(0,) * 16] * 64, [0] * 1024, [0] * 256
        self.history, self.trust = bytearray(32), bytearray(32)
        vars(self).update(dict.fromkeys(TRACK, 0))
        self.root, self.values, self.records = [[Node()] * 16] * 23, [0] * 512, [0] * 1024
        self.p_hit, self.p_span = list(map(first_p_hit, range(768))), [0xF8000004] * 32
        match, *rows = profile.starting_weights
        sets = [[s // 2 * match * (s < 20), profile.above_weight, *rows] for s in range(24)]
        inputs = len(sets[0])
        sets = (sets + [[0] * inputs] * 33)[: (0, 24, 40, 57)[profile.groups]]
        self.weights = [[list(weights) for _ in range(16)] for weights in sets]
        self.fixed, self.ending = (
            -(-(7808 + 32 * len(sets) * inputs) // 64) * 64,
            AdaptiveBit(),
        )
        if dictionary:
            for part in COPIED:
                setattr(self, part, copy.deepcopy(getattr(dictionary, part)))
            self.move_places(lambda place: place | SHARED)

    def load(self, saved):
        fields = Fields(saved)

        def numbers(code, count):
            return list(
                struct.unpack(f"<{count}{code}", fields.take(count * struct.calcsize(code)))
            )

        fixed, groups, lines, runs, index, window, trust = numbers("I", 16)[:7]
        pairs = (zip(numbers("h", 16), numbers("h", 16), strict=True) for _ in range(23))
        self.root = [[Node(pe, x % 16, x >> 4) for pe, x in line] for line in pairs]
        self.values, self.p_hit, self.p_span = (
            numbers("I", 512),
            numbers("I", 768),
            numbers("I", 32),
        )
        self.records = numbers("B", 1024)
        track = struct.unpack("<6I2HI2H7I", fields.take(64))
        vars(self).update(zip([*TRACK, "length", "tree_bytes"], track, strict=True))
        for at, nodes in enumerate(self.weights):
            by_input = [numbers("h", 16) for _ in nodes[0]]
            self.weights[at] = list(map(list, zip(*by_input, strict=True)))
        fields.take(64 + fixed - fields.at)
        groups = [numbers("I", 2) for _ in range(groups // 8)]
        kept = [numbers("h", 16) for _ in range(lines // 32)]
        self.is_pruned = True
        self.lines = [
            kept[first + (used % 2**bit).bit_count()] if used >> bit & 1 else None
            for used, first in groups
            for bit in range(32)
        ]
        self.runs, self.index = numbers("H", runs // 2), numbers("I", index // 4)
        self.history = fields.take(window)[: self.length]
        self.trust = fields.take(trust)[: self.length] or bytes(self.length)

    def move_places(self, moved):
        self.values = list(map(moved, self.values))
        self.at, self.above, self.start = map(moved, (self.at, self.above, self.start))

    def reserve(self, _):
        pass

    def reserve_in_full(self, n):
        self.grow(n, n)

    def grow(self, t, length):
        copies = 7 * min(t, 2048) if self.dictionary else 0
        memory, w = self.memory, 8 * (t + copies) * self.profile.lines_per_4_bytes
        most = [
            memory // (4 if memory < 2**18 else 2),
            memory // (8 if memory < 2**22 else 4),
            memory // 16,
        ]
        most.append(min((memory - self.fixed - sum(most)) // 2, 2**24) // 64 * 64)
        wants = [w, w // 2, max(min(2 * length, 8 * t), length // 4), length]
        lines, runs, index, window = map(
            min, (pow2(max(want, 1)) for want in wants), most, strict=True
        )
        self.lines, self.runs = grown(self.lines, lines // 32, 0), grown(self.runs, runs // 2, 0)
        self.index, self.window = grown(self.index, index // 4, 0), max(self.window, window)

    def make_room(self, n):
        t = max(self.tree_bytes - self.unlearned, 0)
        self.grow(min(t, max(32768, t // 64)), len(self.history) + n)
        if len(self.history) + n > self.window:
            dropped = self.window // 4
            del self.history[:dropped], self.trust[:dropped]
            self.index = [e - dropped if e % 2**25 >= 32 + dropped else 0 for e in self.index]
            self.move_places(lambda place: place if place >= SHARED else max(place - dropped, 0))

    @property
    def past(self):
        return int.from_bytes(self.history[-8:])

    @property
    def is_binary(self):
        return self.binary >= 2**15

    @property
    def is_prose(self):
        return self.prose >= 2**15

    def append(self, byte, trust):
        self.history.append(byte)
        self.trust.append(trust)

    def note(self):
        slot, mark = slot_and_mark(self.past, self.index)
        self.index[slot] = mark + len(self.history)

    def remember(self, content):
        for start in range(0, len(content), 256):
            part = content[start : start + 256]
            self.make_room(len(part))
            self.misses = WORD - 1
            for byte in part:
                self.append(byte, 0)
                if byte < 8:
                    self.note()

    def owner(self, place):
        return self.dictionary if place >= SHARED else self

    def source(self, place):
        """No rule looks further than 128 bytes."""
        model, span = self.owner(place), slice(place % SHARED, place % SHARED + 128)
        return model.history[span], model.trust[span]

    def extend(self, part):
        self.skeleton = (2 * self.skeleton + (mix(0, part) >> 8)) % WORD

    def push(self, byte, as_text=False):
        if not self.names_fields:
            return False
        if self.is_binary and not as_text:
            begins = kind(byte) != 1 and self.kinds >= 2
            self.token, self.offset = mix(self.token, byte), self.offset + 1
            if begins:
                self.name = mix(self.previous_token, 1)
                self.extend(self.name)
                self.token, self.offset = byte, 0
            longer = self.kinds + 1, mix(self.previous_token, byte)
            self.kinds, self.previous_token = longer if kind(byte) == 1 else (0, 0)
            return begins
        if kind(byte) or (byte == ord("-") and self.offset == 0):
            self.token, self.offset = mix(self.token, byte), self.offset + 1
            self.kinds |= kind(byte)
            return False
        mark, is_word = byte if 32 <= byte <= 126 else 1, self.kinds == 1 and self.offset >= 2
        self.name = mix(self.token if is_word else self.name, mark)
        self.extend(self.name if is_word else mark)
        if byte in b",\t;|":
            self.column = (self.column + 1) % 2**16
            self.name = mix(self.column, 0) if self.is_table else self.name
        self.previous_token = self.token if self.offset else self.previous_token
        self.token = self.offset = self.kinds = 0
        return True

    def begin_field(self, position):
        self.above, self.values[self.name >> 23] = self.values[self.name >> 23], position

    def restart(self):
        self.is_table, self.columns = int(self.column == self.columns >= 2), self.column
        vars(self).update(dict.fromkeys(CURSOR[:7], 0))

    def begin_message(self, rematch=True):
        self.restart()
        self.begin_field(len(self.history))
        if rematch:
            self.at, self.misses = self.start, 0
        self.start = len(self.history)

    def step(self, coder, n, known=b"", stop=None):
        self.make_room(n)
        profile, first, self.rejected = self.profile, len(self.history), False
        learned = self.tree_bytes + (
            min(self.dictionary.tree_bytes, 16384) if self.dictionary else 0
        )
        boost = profile.boost * profile.boost_bytes // (profile.boost_bytes + learned)
        self.mixer_rate, boundary = profile.rate + boost, stop or 10
        while (done := len(self.history) - first) < n:
            source, trusts = self.source(self.at)
            span = source[: min(leading(trusts, lambda t: t % 128 >= profile.span_trust), n - done)]
            span = span[: leading(span, lambda byte: byte != boundary) + 1]
            expected, has_ends = (source or b"\0")[0], not stop and self.at >= SHARED
            if at_end := has_ends and expected == 0xFF:
                expected = self.separator
            span = span.split(b"\xff")[0] if has_ends else span
            if not self.rejected and self.misses % 4 == 0 and len(span) > 1:
                self.code_span(coder, span, trusts, known[done:])
            else:
                t, given = (trusts or b"\0")[0], (known[done:] or b"\0")[0]
                self.code_byte(coder, expected, t, at_end, given)
            ends = self.history[-1] == boundary or (at_end and self.history[-1] == expected)
            if len(self.history) > first + done and ends:
                if stop:
                    break
                self.begin_message(self.source(self.start)[0][:1] > b" ")
        return bytes(self.history[first:])

    def code_span(self, coder, span, trusts, known):
        s = 4 * (len(span).bit_length() - 1) + how_many((32, 64, 127), trusts[0] % 128)
        whole, right = coder.decide(self.p_span[s], known.startswith(span)), len(span)
        self.p_span[s], self.rejected = learn(self.p_span[s], whole), not whole
        if not whole:
            kinds = list(map(kind, span))
            risks = [12, *((2, 1 if kinds[i] else 6, 8)[k] for i, k in enumerate(kinds[1:]))]
            for right in range(len(span)):
                p = (WORD - 1) // sum(risks[right:]) * risks[right]
                if right + 1 == len(span) or coder.decide(
                    p, not known.startswith(span[: right + 1])
                ):
                    break
        if not right:
            return
        field = None
        for byte, trust in zip(span[:right], trusts, strict=False):
            self.append(byte, gained(trust))
            field = len(self.history) if self.push(byte) else field
        if field:
            self.begin_field(field)
        self.prose = move(self.prose, -(right if self.is_binary else right // 4), 300)
        self.at, self.misses = self.at + right, (self.misses << right) % WORD

    def last_value(self):
        h, q, k = (
            self.owner(self.above).history,
            self.above % SHARED + self.offset,
            min(self.offset, 8),
        )
        if q < 8 or q + 4 > len(h) or not self.names_fields:
            return 0, 0, 0
        now, then = self.past % 256**k, int.from_bytes(h[q - k : q])
        return h[q], (now > then) + 2 * (now < then), leading(h[q + 1 : q + 4], kind)

    def context(self, row, expected, last, order, left):
        shape = min(self.offset, 255) + 256 * order
        if row.context == "Order":
            return self.past % 256**row.argument if row.argument else None
        if row.context == "Expected":
            return (self.past & row.argument) << 8 | expected
        if row.context == "Marks":
            return int.from_bytes([0 if b & 0x50 else b for b in self.history[-7:]]) << 8 | expected
        word = self.token if self.offset else self.past % 256
        word = self.past % 256**6 if self.is_binary else word
        in_prose = {"Place": 0, "LastValue": self.past % 256**3, "Skeleton": word}
        if self.is_prose and row.context in in_prose:
            return 2**63 + in_prose[row.context]
        high, low = {
            "Place": (self.name, min(self.offset, 255)),
            "Shape": (
                self.name,
                shape + 1024 * (self.misses % 256 == 0) + 2048 * (expected == last),
            ),
            "LastValue": (self.name, shape + 65536 * last * (order == 0)),
            "Values": (self.name, self.token),
            "Skeleton": (self.skeleton, self.token),
            "TokenPair": (self.previous_token, mix(self.token, self.past % 256)),
            "Counting": (256 * last + expected, 256 * order + left),
        }[row.context]
        return high * WORD + low

    def code_byte(self, coder, expected, t, at_end, known):
        (last, order, left), r = self.last_value(), mix(self.name, self.offset) >> 22
        s = 192 * how_many((1, 4, 16), trailing_zeros(self.misses))
        s += 16 * (how_many((1, 4, 9, 18, 40), t % 128) + 6 * (t // 128))
        lately = self.records[r] if self.names_fields else self.misses % 256
        s += 4 * how_many((1, 3, 6), lately.bit_count())
        s += 2 * (kind(expected) == 2) + (expected == last)
        p, byte = self.p_hit[s], expected
        try_match = not self.rejected and p >= WORD - 1 - (WORD - 1) // self.profile.skip_one_in
        if not (try_match and coder.decide(p, known == expected)):
            self.tree_bytes += 1
            d = WORD - 1 - p
            match_state = (
                11 if try_match or self.rejected else min(32 - d.bit_length(), 8) + (d < 3 << 30)
            )
            field_state = 0 if not self.offset else 1 if not order else 2 + (self.misses % 4 == 0)
            values = [self.context(row, expected, last, order, left) for row in self.profile.rows]
            byte = through_trees(
                self, coder, values, (expected, last), match_state, field_state, known
            )
            self.weigh_texture(byte, expected)

        hit = byte == expected
        self.p_hit[s], self.rejected = p if self.rejected else learn(p, hit), False
        if at_end and self.misses % 2 == 0 and byte != 0xFF:
            self.separator = byte
        if self.names_fields:
            self.records[r] = (2 * self.records[r] + (not hit)) % 256
        new_trust = gained(t) if hit else 128 * (self.misses % 16 == 0)
        if not hit and self.misses % 4 == 0 and self.at < len(self.history):
            self.trust[self.at] = 128
        if self.is_binary or bool(kind(byte)) == bool(kind(expected)):
            self.at += 1
        elif kind(expected):
            self.at += 1 + leading(self.source(self.at)[0][:24], kind)
        self.misses = (2 * self.misses + (not hit)) % WORD
        self.append(byte, new_trust)
        if self.push(byte):
            self.begin_field(len(self.history))
        if self.misses % (16 if self.names_fields else 2):
            if self.dictionary:
                self.consider(self.dictionary, len(self.dictionary.history), SHARED)
            self.consider(self, len(self.history) - 1, 0)
        self.note()
        if self.names_fields and self.history.endswith((b"[{", b"},{", b"}, {")):
            self.trust[-1] = 0
            self.restart()
            self.push(byte, as_text=True)
            self.begin_field(len(self.history))
            self.at, self.misses = self.above, 0

    def weigh_texture(self, byte, expected):
        self.binary = move(self.binary, -1 if is_text(byte) else 5, 1000 if self.is_prose else 100)
        if byte != expected and self.names_fields:
            rises = bytes([byte]).islower() or (0x80 <= byte < 0xC0 and self.history[-1] >= 0x80)
            stays = chr(byte) in " " + string.punctuation
            self.prose = move(self.prose, 1 if rises else stays - 1, 300)

    def consider(self, model, length, base):
        slot, mark = slot_and_mark(self.past, model.index)
        if 8 <= (end := model.index[slot] ^ mark) <= length:
            agree = leading(
                range(1, 9), lambda back: model.history[end - back] == self.history[-back]
            )
            if agree > max(3, trailing_zeros(self.misses), 8 - self.misses.bit_count()):
                self.at, self.misses = base + end, (WORD - 1 << agree) % WORD
