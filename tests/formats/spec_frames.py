"""The frames of docs/format.md, written from that page alone."""

from itertools import cycle
from typing import NamedTuple

from spec_coder import Decoder, Fields, Learner, check_of, digest, require
from spec_formats import Settings, begin_message, named_model, read_settings
from spec_profiles import PROFILES
from spec_runs import open_runs
from spec_transforms import filter_calls, part_lengths, read_transform, undo

END, CODED, STORED, LEARNED, RUNS = range(5)
BLOCK, SEGMENT = 256 << 10, 16 << 20


class Mark(NamedTuple):
    settings: Settings
    version: int
    later: tuple[int, int, bytes] | None


def read_mark(fields, dictionary):
    require(fields.data.startswith(b"\x89CTW", fields.at), "not a frame, or trailing bytes")
    fields.take(4)
    if not fields.data.startswith(b"\2", fields.at):
        return Mark(read_settings(fields, dictionary), 1, None)
    start = fields.at
    _, profile, flags = fields.take(3)
    named = fields.take(4) if flags & 0x80 else None
    if flags & 0x20:
        fields.varint(8)
    later = (fields.varint(8), fields.varint(8), fields.take(4)) if flags & 0x40 else None
    check = check_of(digest(fields.since(start)), 2)
    require(fields.take(2) == check, "damaged mark")
    require(profile in PROFILES, f"unknown profile {profile}")
    settings = Settings(PROFILES[profile], 1 << flags % 32, 4, None, digest(fields.since(start)), 2)
    require(settings.memory >= settings.least_memory(), "damaged mark")
    return Mark(settings._replace(dictionary=named_model(named, profile, dictionary)), 2, later)


def code_block(model, coder, length, known=b""):
    done = bytearray()
    while left := length - len(done):
        model.reserve(left)
        done += model.step(coder, min(left, 256), known[len(done) : len(done) + 256])
    return bytes(done)


def open_block(model, kind, filtered, length, offset, payload):
    if kind == CODED:
        coder = Decoder(payload)
        content = code_block(model, coder, length)
        coder.finish()
        return filter_calls(content, offset, undo=True) if filtered else content
    if kind == STORED:
        model.remember(payload)
    elif kind == LEARNED:
        known = filter_calls(payload, offset, undo=False) if filtered else payload
        code_block(model, Learner(), length, known)
    return payload


def open_parts(payload, length, offset):
    fields, block = Fields(payload), b""
    count = fields.varint(10)
    require(count <= 8, "damaged: too many transforms")
    chain = [read_transform(fields, length) for _ in range(count)]
    for size in part_lengths(chain, length):
        method = fields.varint(4)
        if method < 2:
            block += fields.take(1) * size if method else fields.take(size)
        else:
            block += open_runs(fields.take(fields.varint(4)), method, size)
            require(size >= 256, "damaged: a short part is coded")
    require(not fields.left(), "damaged: bytes follow the parts")
    for transform in reversed(chain):
        block = undo(transform, block, offset)
    return block


def room(mark, kind, offset):
    memory = mark.settings.memory
    longest = min(memory // 4, 2**24) if memory >= 2**22 and mark.version == 2 else 0
    if kind == RUNS:
        return longest
    if mark.version == 1:
        return BLOCK - offset % BLOCK
    return max(BLOCK, longest) if kind == STORED else BLOCK


def read_frame(fields, dictionary):
    origin, mark = fields.at, read_mark(fields, dictionary)
    require(mark.later is None, "damaged: the start of a frame is missing")
    content, seed, kind, model = bytearray(), mark.settings.digest, None, None
    while kind != END:
        start, offset = fields.at, len(content)
        if mark.version == 2 and fields.data.startswith(b"\1", start):
            expected = start + len(fields.take(1)) - origin, offset, check_of(seed, 4)
            mark, model = read_mark(fields, dictionary), None
            require(mark.later == expected, "damaged: a segment is out of order")
            seed = mark.settings.digest
            continue
        head = fields.varint(4)
        length, filtered = head >> 3, head >> 2 & 1
        kind = head % 4 or (RUNS if length else END)
        size = fields.varint(4) if kind in (CODED, RUNS) else length
        require((kind == END) == (length == 0) and size <= length, "damaged lengths")
        require(length <= room(mark, kind, offset), "damaged: a block is too long")
        require(not filtered or kind in (CODED, LEARNED), "damaged: a misplaced filter")
        check = fields.take(4)
        header, payload = fields.since(start), fields.take(size)
        if mark.version == 2:
            payload = bytes(byte ^ mask for byte, mask in zip(payload, cycle(check)))
        if kind == RUNS:
            model, block = None, open_parts(payload, length, offset)
        else:
            if model is None or (mark.version == 1 and offset % SEGMENT == 0):
                begin_message(model := mark.settings.new_model())
            block = open_block(model, kind, filtered, length, offset, payload)
        block_seed = digest(payload, seed) if mark.version == 2 and kind in (CODED, RUNS) else seed
        require(check == check_of(digest(block, block_seed), 4), "damaged content")
        content += block
        seed = digest(header, seed)
    return bytes(content)


def open_frames(data, dictionary=None):
    fields = Fields(data)
    content = read_frame(fields, dictionary)
    while fields.left():
        content += read_frame(fields, dictionary)
    return content
