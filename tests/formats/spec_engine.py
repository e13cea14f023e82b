"""The model of docs/engine.md, written from that page alone. Its names are the page's."""

import copy

from spec_coder import AdaptiveBit
from spec_nibbles import Line, mix_hash, nibble

ALL_MISSES = 2**64 - 1
COPIED = ["root", "weights", "past", "contexts", "at", "misses", "streaks", "p_hit", "ending"]


def pow2(x):
    return 1 << (x - 1).bit_length()


def how_many(bounds, value):
    return sum(bound <= value for bound in bounds)


def grown(table, size, blank):
    if size <= len(table):
        return table
    return table * (size // len(table)) if table else [blank] * size


def slot_and_mark(past, index, reach=2**24):
    h = mix_hash(past % 2**40, 0)
    return (h >> 40) % len(index), (h >> 8) % 2**32 & -2 * reach


def first_p_hit(match_class, grade):
    o = ((4 + 2 * match_class) << grade % 8) >> grade // 8
    return (o << 32) // (o + 16) & ~255


class Contexts:
    def __init__(self):
        self.word = self.previous_word = self.clock = self.candidate = self.column = 0
        self.seen, self.gaps, self.stride = [0] * 256, [0] * 256, 1

    def update(self, byte):
        text = bytes([byte])
        letter = text.lower()[0] if text.isalpha() or byte >= 128 else 0
        if letter == 0:
            self.previous_word, self.word = self.word or self.previous_word, 0
        else:
            rotated = (self.word << 5 | self.word >> 27) % 2**32
            self.word = (rotated ^ letter) * 0x2F0B4A87 % 2**32

        self.clock = (self.clock + 1) % 2**16
        gap = (self.clock - self.seen[byte]) % 2**16
        self.column = 0 if self.column + 1 >= self.stride else self.column + 1
        if gap == self.gaps[byte] and gap > 2:
            if gap == self.candidate and gap != self.stride:
                self.stride, self.column = gap, 0
            self.candidate = gap
        self.seen[byte], self.gaps[byte] = self.clock, gap

    def value(self, row, past, history, expected):
        def back(distance):
            return history[-distance] if 0 < distance <= len(history) else 0

        w, stride = self.word or past % 256, self.stride
        match row.context:
            case "Order":
                return past % 2 ** (8 * row.argument) if row.argument else None
            case "Sparse":
                return past & row.argument
            case "Word":
                return w
            case "WordPair":
                return w ^ (self.previous_word << 8)
            case "Expected":
                return (past & row.argument) << 8 | expected
            case "Column":
                return back(stride) | self.column << 8 | stride << 24
        assert row.context == "Above"
        near = back(stride - 1) >> 6 | past % 16 << 2
        return back(stride) | back(2 * stride) << 8 | near << 16


class Model:
    def __init__(self, profile, memory, dictionary=None):
        self.profile, self.memory, self.dictionary = profile, memory, dictionary
        self.lines, self.index, self.history = [], [], bytearray(32)
        self.coded_bytes = self.tree_bytes = self.mixer_rate = self.past = 0
        self.repeating, self.repeats, self.ending = False, AdaptiveBit(), AdaptiveBit()
        self.root, self.weights, self.contexts = [Line()] * 17, {}, Contexts()
        self.at, self.shared, self.misses = 0, False, ALL_MISSES
        self.streaks = bytearray(16384)
        self.p_hit = [[first_p_hit(row, grade) for grade in range(16)] for row in range(33)]
        if dictionary:
            for part in COPIED:
                setattr(self, part, copy.deepcopy(getattr(dictionary, part)))
            self.shared = True

    def weights_of(self, group, chosen, node):
        """The weight of each input, made when first asked for."""
        if (group, chosen, node) not in self.weights:
            first, *rest = self.profile.starting_weights
            start = [first * (chosen // 2) if chosen < 20 else 0, *rest]
            self.weights[group, chosen, node] = start if group == 0 else [0] * len(start)
        return self.weights[group, chosen, node]

    def grow_lines(self, n):
        most = self.memory // 128
        size = pow2(
            max(256, (min(self.tree_bytes, 4 * most) + n) * self.profile.lines_per_4_bytes // 4)
        )
        if self.memory <= 4 * self.profile.reach and size > most // 4:
            size = most
        self.lines = grown(self.lines, min(size, most), Line())

    def grow_index(self, n):
        size = min(pow2(max(256, len(self.history) + n)), self.memory // 64)
        self.index = grown(self.index, size, 0)

    def reserve_in_full(self, n):
        self.grow_lines(n)
        self.grow_index(n)

    def reserve(self, n):
        self.grow_lines(
            min(n, 32768) if self.coded_bytes < 16384 else self.tree_bytes * n // self.coded_bytes
        )
        self.grow_index(n)

    def make_room(self, n):
        reach = self.profile.reach
        window, held = min(reach, self.memory // 4), len(self.history) - 32
        if held + n > window:
            dropped = held - window // 2
            del self.history[:dropped]
            self.index = [e - dropped if e % (2 * reach) >= 32 + dropped else 0 for e in self.index]
            if not self.shared:
                self.at = max(self.at - dropped, 0)

    def insert(self, past, position):
        slot, mark = slot_and_mark(past, self.index, self.profile.reach)
        self.index[slot] = mark + position

    def find(self, past):
        slot, mark = slot_and_mark(past, self.index, self.profile.reach)
        position = self.index[slot] ^ mark
        return position if position < 2 * self.profile.reach else 0

    def bytes_before(self, end):
        return int.from_bytes(self.history[end - 16 : end], "big")

    def remember(self, content):
        self.grow_index(len(content))
        for first in range(0, len(content), 256):
            part = content[first : first + 256]
            self.make_room(len(part))
            start = len(self.history)
            self.history += part
            for end in range(start, len(self.history)):
                if self.history[end - 1] < 8:
                    self.insert(self.bytes_before(end), end)
        self.past = self.bytes_before(len(self.history))
        self.at, self.shared, self.misses = 0, False, ALL_MISSES

    def step(self, coder, n, known, stop=None):
        """The bytes appended. `known` is what a `Learner` is to code; a `Decoder` ignores it."""
        self.make_room(n)
        profile, start, tree_bytes = self.profile, len(self.history), self.tree_bytes
        age = tree_bytes + (self.dictionary.tree_bytes if self.dictionary else 0)
        self.mixer_rate = profile.rate + profile.boost * profile.boost_bytes // (
            profile.boost_bytes + age
        )
        may_repeat = stop is None and self.repeating and self.misses == 0 and not self.shared
        repeat = (self.history[self.at : self.at + n] * n)[:n] if may_repeat else None
        if may_repeat and self.repeats.decide(coder, repeat == known[:n]):
            self.history += repeat
            self.at += n
            self.past = self.bytes_before(len(self.history))
        else:
            for byte in known[:n].ljust(n, b"\0"):
                if self.code_byte(coder, byte) == stop:
                    break
        self.coded_bytes += len(self.history) - start
        self.repeating = self.tree_bytes == tree_bytes
        return bytes(self.history[start:])

    def length_and_misses(self):
        length = (self.misses & -self.misses).bit_length() - 1 if self.misses else 64
        return length, (self.misses % 2**32).bit_count()

    def code_byte(self, coder, known):
        source = self.dictionary.history if self.shared else self.history
        expected = source[self.at] if self.at < len(source) else 0
        length, recent_misses = self.length_and_misses()
        match_class = 3 * how_many((1, 2, 4, 6, 8, 11, 16, 24, 32, 64), length)
        match_class += how_many((5, 13), recent_misses)
        r = mix_hash(self.past % 2**16 << 8 | expected, 0) >> 50
        streak = self.streaks[r]
        grade = how_many((1, 2, 4, 8, 16, 40, 127), streak % 128) + 8 * (streak // 128)
        t = self.p_hit[match_class][grade]
        try_match = t >= 2**32 - 1 - (2**32 - 1) // self.profile.skip_one_in

        if try_match and coder.decide(t, known == expected):
            byte = expected
        else:
            d = 2**32 - 1 - t
            match_state = 11 if try_match else min(32 - d.bit_length(), 8) + (d < 3 * 2**30)
            byte = self.through_the_tree(coder, expected, match_state, known)

        hit = byte == expected
        self.streaks[r] = streak + (streak % 128 < 127) if hit else 128
        uses = t % 256
        move = ((0xFFFFF000 if hit else 0x100000) - t) * (65536 // (uses + 3)) >> 16
        self.p_hit[match_class][grade] = t + 256 * (move >> 8) + (uses < 255)

        probed, position = self.past, len(self.history)
        self.history.append(byte)
        self.past = (self.past << 8 | byte) % 2**128
        self.contexts.update(byte)
        self.misses = (2 * self.misses + (not hit)) % 2**64
        self.at += 1
        if self.misses % 2**16:
            if self.dictionary:
                self.consider(self.dictionary, probed)
            self.consider(self, probed)
        self.insert(probed, position)
        return byte

    def through_the_tree(self, coder, expected, match_state, known):
        self.tree_bytes += 1
        values = [
            self.contexts.value(row, self.past, self.history, expected) for row in self.profile.rows
        ]
        high = nibble(self, coder, values, 0, expected >> 4, match_state, known >> 4)
        guess, match_state = (expected % 16, match_state) if high == expected >> 4 else (None, 10)
        return 16 * high + nibble(self, coder, values, 1 + high, guess, match_state, known % 16)

    def consider(self, owner, probed):
        end, agree = owner.find(probed) + 1, 0
        if 16 <= end <= len(owner.history):
            while agree < 16 and owner.history[end - 1 - agree] == (self.past >> 8 * agree) % 256:
                agree += 1
        length, recent_misses = self.length_and_misses()
        if agree > max(length, 15 - recent_misses, 2):
            self.at, self.shared = end, owner is not self
            self.misses = (ALL_MISSES << agree) % 2**64
