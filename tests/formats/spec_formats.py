"""The messages and dictionaries of docs/format.md, written from that page alone."""

from typing import NamedTuple

from spec_coder import Decoder, Fields, Learner, check_of, digest, require
from spec_engine import Model
from spec_fields import FieldModel
from spec_profiles import PROFILES, Profile


class Settings(NamedTuple):
    profile: Profile
    memory: int
    check_size: int
    dictionary: Model | None
    digest: int
    version: int

    def knows_fields(self):
        return self.profile.span_trust is not None

    def least_memory(self):
        return 2**16 if self.knows_fields() else 2**22 if self.profile.is_large else 2**18

    def new_model(self):
        kind = FieldModel if self.knows_fields() else Model
        return kind(self.profile, self.memory, self.dictionary)


class Dictionary(NamedTuple):
    settings: Settings
    model: Model
    digest: int
    samples: list[bytes]


def named_model(named, profile, dictionary):
    if named is None:
        return None
    require(dictionary and named == check_of(dictionary.digest, 4), "needs dictionary")
    is_same = dictionary.model.profile is PROFILES[profile]
    require(is_same, "damaged: the dictionary has another profile")
    return dictionary.model


def read_settings(fields, dictionary):
    start = fields.at
    version = fields.number(1)
    require(version in (1, 2), f"unknown format version {version}")
    profile, flags = fields.take(2)
    options = fields.take(fields.number(1)) if version == 2 else b""
    named = fields.take(4) if flags >> 7 else None
    check = check_of(digest(fields.since(start)), 2)
    require(fields.take(2) == check, "damaged settings")
    require(profile in (range(1, 5) if version == 1 else range(5, 9)), f"unknown profile {profile}")
    require(not options, "unknown option")
    log_memory, check_code = flags % 32, flags >> 5 & 3
    require(log_memory >= (18 if version == 1 else 16) and check_code < 3, "damaged settings")
    model = named_model(named, profile, dictionary)
    seed = digest(fields.since(start))
    return Settings(PROFILES[profile], 1 << log_memory, 2 * check_code, model, seed, version)


def begin_message(model):
    if isinstance(model, FieldModel):
        model.begin_message()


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
    model.unlearned = 256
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
    model.reserve_in_full(size)
    while size > 0:
        samples.append(code_message(model, coder))
        size -= len(samples[-1]) + 1
    require(size == 0, "damaged: the samples exceed the size")
    coder.finish()
    return Dictionary(settings, model, own_digest, samples)
