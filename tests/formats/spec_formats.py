"""The frames, messages and dictionaries of docs/format.md, written from that page alone."""

from typing import NamedTuple

from spec_coder import Decoder, Fields, Learner, check_of, digest, require
from spec_engine import Model
from spec_fields import FieldModel
from spec_profiles import PROFILES, Profile

END, CODED, STORED, LEARNED = range(4)
BLOCK, SEGMENT = 256 << 10, 16 << 20


class Settings(NamedTuple):
    profile: Profile
    memory: int
    check_size: int
    dictionary: Model | None
    digest: int
    version: int

    def new_model(self):
        kind = Model if self.version == 1 else FieldModel
        return kind(self.profile, self.memory, self.dictionary)


class Dictionary(NamedTuple):
    settings: Settings
    model: Model
    digest: int
    samples: list[bytes]


def read_settings(fields, dictionary):
    start = fields.at
    version = fields.number(1)
    require(version in (1, 2), f"unknown format version {version}")
    profile, flags = fields.take(2)
    options = fields.take(fields.number(1)) if version == 2 else b""
    named = fields.take(4) if flags >> 7 else None
    check = check_of(digest(fields.since(start)), 2)
    require(fields.take(2) == check, "damaged settings")
    require(profile in PROFILES and (profile > 4) == (version == 2), f"unknown profile {profile}")
    require(not options, "unknown option")
    log_memory, check_code = flags % 32, flags >> 5 & 3
    require(log_memory >= (18 if version == 1 else 16) and check_code < 3, "damaged settings")
    model = None
    if named is not None:
        require(dictionary and named == check_of(dictionary.digest, 4), "needs dictionary")
        model = dictionary.model
        require(model.profile is PROFILES[profile], "damaged: the dictionary has another profile")
    seed = digest(fields.since(start))
    return Settings(PROFILES[profile], 1 << log_memory, 2 * check_code, model, seed, version)


def filter_calls(block, offset, undo):
    def extend(value):
        return (value % 2**25 | (0xFE000000 if value >> 24 & 1 else 0)).to_bytes(4, "little")

    def swap(four):
        return four[2::-1] + four[3:]

    block, at = bytearray(block), 0
    while at + 5 <= len(block):
        if block[at] not in (0xE8, 0xE9):
            at += 1
            continue
        at += 5
        operand, place = block[at - 4 : at], offset + at
        if operand[3] in (0x00, 0xFF):
            if undo:
                block[at - 4 : at] = extend(int.from_bytes(swap(operand), "little") - place)
            else:
                block[at - 4 : at] = swap(extend(int.from_bytes(operand, "little") + place))
    return bytes(block)


def begin_message(model):
    if isinstance(model, FieldModel):
        model.begin_message()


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


def read_frame(fields, dictionary):
    require(fields.data.startswith(b"\x89CTW", fields.at), "not a frame, or trailing bytes")
    fields.take(4)
    settings = read_settings(fields, dictionary)
    content, seed, kind = bytearray(), settings.digest, None
    while kind != END:
        start, offset = fields.at, len(content)
        head = fields.varint(4)
        length, filtered, kind = head >> 3, head >> 2 & 1, head % 4
        size = fields.varint(4) if kind == CODED else length
        require((kind == END) == (length == 0) and size <= length, "damaged lengths")
        require(offset % BLOCK + length <= BLOCK, "damaged: a block crosses a boundary")
        require(not filtered or kind in (CODED, LEARNED), "damaged: a misplaced filter")
        check = fields.take(4)
        header = fields.since(start)
        if offset % SEGMENT == 0:
            model = settings.new_model()
            begin_message(model)
        block = open_block(model, kind, filtered, length, offset, fields.take(size))
        require(check == check_of(digest(block, seed), 4), "damaged content")
        content += block
        seed = digest(header, seed)
    return bytes(content)


def open_frames(data, dictionary=None):
    fields = Fields(data)
    content = read_frame(fields, dictionary)
    while fields.left():
        content += read_frame(fields, dictionary)
    return content


def code_message(model, coder, known=b""):
    known, done = known + b"\xff", b""
    begin_message(model)
    while True:
        model.reserve(128)
        done += model.step(coder, 256, known[len(done) :], stop=0xFF)
        if done[-1] == 0xFF and model.ending.decide(coder, len(done) == len(known)):
            return done[:-1]


def open_message(model, fields, check_size, link):
    """The message in the rest of `fields`, and the next link."""
    body = fields.take(fields.left() - check_size)
    message, has_secrets = body[1:], isinstance(model, FieldModel)
    if body.startswith(b"\xff"):
        model.remember(message)
    elif body.startswith(b"\xfe"):
        code_message(model, Learner(), message)
    elif not (has_secrets and body.startswith(b"\xfd")):
        coder = Decoder(body)
        require(coder.decide(0xFD000000 if has_secrets else 0xFE000000), "damaged message")
        message = code_message(model, coder)
        coder.finish()
    link = digest(message, link)
    require(fields.take(check_size) == check_of(link, check_size), "damaged message")
    return message, link


def open_packets(packets, dictionary=None):
    settings = None
    for packet in packets:
        fields = Fields(packet)
        if settings is None:
            settings = read_settings(fields, dictionary)
            model, link = settings.new_model(), settings.digest
        message, link = open_message(model, fields, settings.check_size, link)
        yield message


def open_record(record, dictionary):
    model = dictionary.settings._replace(memory=2**24, dictionary=dictionary.model).new_model()
    return open_message(model, Fields(record), dictionary.settings.check_size, dictionary.digest)[0]


def open_model_form(data):
    fields, own_digest = Fields(data[:-8]), int.from_bytes(data[-8:], "little")
    require(own_digest == digest(data[:-8]), "damaged dictionary")
    _, length, ending = (fields.number(4) for _ in range(3))
    learned = open_dictionary(fields.take(length))
    fields.take(-fields.at % 64)
    model = learned.settings.new_model()
    model.load(fields.take(fields.left()))
    require(ending == learned.model.ending.value, "damaged ending")
    model.ending = learned.model.ending
    return learned._replace(model=model, digest=own_digest)


def open_dictionary(data):
    if data.startswith(b"\x89CTM"):
        return open_model_form(data)
    fields = Fields(data)
    require(fields.take(4) == b"\x89CTD", "not a dictionary")
    settings = read_settings(fields, None)
    level, size = fields.number(1), fields.number(4)
    fields.take(0 if settings.version == 1 else 4)
    coder = Decoder(fields.take(fields.left() - 8))
    own_digest = fields.number(8)
    require(own_digest == digest(data[:-8]), "damaged dictionary")
    require(settings.memory == settings.profile.memory, "damaged: not the profile's memory")
    require(1 <= level <= 9 and 1 <= size <= 2**24, "damaged level or size")
    model, samples = settings.new_model(), []
    model.reserve_in_full(size if settings.version == 1 else size // 2)
    while size > 0:
        samples.append(code_message(model, coder))
        size -= len(samples[-1]) + 1
    require(size == 0, "damaged: the samples exceed the size")
    coder.finish()
    return Dictionary(settings, model, own_digest, samples)
