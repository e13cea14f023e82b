"""The three forms of a coded body, as docs/http.md specifies them: frames, a record, packets."""

import functools
import zlib
from typing import Protocol

from contextree._arguments import UNLIMITED
from contextree._errors import DataError, LimitError, TruncatedError
from contextree._http.fields import CODING, CODING_2
from contextree._native import compression as native
from contextree.compression._dictionary import Dictionary
from contextree.compression._dictionary_set import Dictionaries, for_reader, for_writer, readable
from contextree.compression._frames import Compressor, new_reader
from contextree.compression._messages import MessageEncoder

# Chunks are gathered up to a block's length, since each flush costs a block's header.
BATCH_BYTES = 256 << 10
# The first byte of a body that is not frames.
RECORD, PACKETS = b"R", b"P"
# The most content in a record and in a packet.
RECORD_BYTES, PACKET_BYTES = 4 << 10, 64 << 10
# More than settings and checks ever add to those.
_SLACK = 512
_CUT_SHORT = "the body is cut short"


class BodyTooLarge(LimitError):
    """A body's decoded size is over its cap."""


class Cap:
    """A cap on a body's decoded size, and the argument that sets it."""

    def __init__(self, most: int, name: str) -> None:
        self.most, self._name = most, name

    def admit(self, size: int) -> None:
        if size > self.most:
            raise BodyTooLarge(f"the decoded body is over {self.most} bytes; raise {self._name}")


class Encoder(Protocol):
    coding: str

    def encode(self, chunk: bytes, more: bool) -> bytes:
        """Code a chunk so that the other end can decode all of it at once."""


class Decoder(Protocol):
    def push(self, chunk: bytes) -> None: ...

    @property
    def waiting(self) -> int:
        """About how many bytes `read` has to decode."""

    def read(self) -> bytes:
        """The next piece of content, or nothing if that needs more input."""

    def finish(self) -> bytes:
        """The last of the content, once `read` gives none. It raises unless the body was whole."""


class FrameEncoder:
    """Writes version 1, which every release reads, unless the dictionary is of a later one."""

    coding = CODING

    def __init__(self, level: int | None, dictionary: Dictionary | None, memory: int) -> None:
        self._native = native.Compressor(
            level, for_writer(dictionary), 1, 1, memory.bit_length() - 1
        )

    def encode(self, chunk: bytes, more: bool) -> bytes:
        mode = Compressor.FLUSH_BLOCK if more else Compressor.FLUSH_FRAME
        return self._native.compress(chunk, mode)


class FrameDecoder:
    """Refuses a body as soon as its headers declare too much."""

    def __init__(
        self, dictionary: Dictionaries | None, cap: Cap, memory_limit: int, max_level: int
    ) -> None:
        self._reader = new_reader(dictionary, 1, memory_limit, many=True, max_level=max_level)
        self._cap = cap

    def push(self, chunk: bytes) -> None:
        self._reader.push(chunk)
        self._cap.admit(self._reader.position + self._reader.waiting)

    @property
    def waiting(self) -> int:
        return self._reader.waiting

    def read(self) -> bytes:
        return b"" if self._reader.needs_input else self._reader.read(BATCH_BYTES)

    def finish(self) -> bytes:
        self._reader.finish()
        return self._reader.read(1)


def _added_check(dictionary: Dictionary, content: bytes) -> bytes:
    """A dictionary may have been trained to check its records less than a body must be."""
    return b"" if dictionary.check_bits == 32 else zlib.crc32(content).to_bytes(4, "little")[:3]


class RecordEncoder:
    """For a short body that is given whole."""

    coding = CODING_2

    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary = dictionary

    def encode(self, chunk: bytes, more: bool) -> bytes:
        dictionary = self._dictionary
        name, check = dictionary.id.to_bytes(4, "little"), _added_check(dictionary, chunk)
        return b"".join((RECORD, name, dictionary.compress(chunk), check))


class RecordDecoder:
    waiting = 0  # only the body's end tells where its record ends

    def __init__(self, dictionary: Dictionaries | None, cap: Cap) -> None:
        self._dictionaries, self._cap, self._input = readable(dictionary), cap, b""

    def push(self, chunk: bytes) -> None:
        self._input += chunk
        if len(self._input) > RECORD_BYTES + _SLACK:
            raise DataError("the body is damaged: its record is too long")

    def read(self) -> bytes:
        return b""

    def finish(self) -> bytes:
        if len(self._input) < 4:
            raise TruncatedError(_CUT_SHORT)
        needed = int.from_bytes(self._input[:4], "little")
        dictionary = next((one for one in self._dictionaries if one.id == needed), None)
        if dictionary is None:
            raise DataError(f"the data needs dictionary {needed}, which was not given")
        end = len(self._input) - len(_added_check(dictionary, b""))
        try:
            content = dictionary.decompress(self._input[4:end], RECORD_BYTES)
        except LimitError as error:
            raise DataError("the body is damaged: its record is too long") from error
        if self._input[end:] != _added_check(dictionary, content):
            raise DataError("the body is damaged: its check fails")
        self._cap.admit(len(content))
        return content


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


class PacketEncoder:
    coding = CODING_2

    def __init__(self, level: int | None, dictionary: Dictionary | None, memory: int) -> None:
        self._native = native.MessageEncoder(level, for_writer(dictionary), 32, memory, UNLIMITED)
        self._opening = PACKETS

    def encode(self, chunk: bytes, more: bool) -> bytes:
        parts, self._opening = [self._opening], b""
        for start in range(0, len(chunk), PACKET_BYTES):
            packet = self._native.encode(chunk[start : start + PACKET_BYTES], False)
            is_last = not more and start + PACKET_BYTES >= len(chunk)
            parts += _varint(len(packet) << 1 | is_last), packet
        if not (chunk or more):
            parts.append(_varint(1))
        return b"".join(parts)


def version_and_profile(level: int | None, dictionary: Dictionary | None) -> bytes:
    """The first two bytes of a connection's settings."""
    return MessageEncoder(level=level, dictionary=dictionary).encode(b"")[:2]


@functools.cache
def _profiles_up_to(max_level: int) -> frozenset[bytes]:
    levels = range(native.MIN_LEVEL, max_level + 1)
    # A level may have another profile for its dictionaries.
    return frozenset(
        version_and_profile(level, dictionary)
        for level in levels
        for dictionary in (None, Dictionary.train([b"a"], level=level))
    )


class PacketDecoder:
    def __init__(
        self, dictionary: Dictionaries | None, cap: Cap, memory_limit: int, max_level: int
    ) -> None:
        self._native = native.MessageDecoder(
            for_reader(dictionary), memory_limit, PACKET_BYTES, b""
        )
        self._dictionary, self._cap, self._max_level = dictionary, cap, max_level
        self._input, self._size, self._has_ended = bytearray(), 0, False

    def push(self, chunk: bytes) -> None:
        self._input += chunk

    @property
    def waiting(self) -> int:
        return 16 * len(self._input)  # a packet does not say how long its message is

    def read(self) -> bytes:
        content = bytearray()
        while len(content) < PACKET_BYTES and (packet := self._take_packet()):
            content += self._decode(packet)
        return bytes(content)

    def _take_packet(self) -> bytes:
        if self._has_ended and self._input:
            raise DataError("the body has trailing bytes after its last packet")
        header = 0
        for place, byte in enumerate(self._input[:3]):
            header |= (byte & 127) << 7 * place
            if byte < 128:
                break
        else:
            if len(self._input) < 3:
                return b""
            header = 0
        if not 0 < header <= 2 * (PACKET_BYTES + _SLACK):
            raise DataError("the body is damaged: a packet's length is not valid")
        start = place + 1
        end = start + (header >> 1)
        if len(self._input) < end:
            return b""
        packet, self._has_ended = bytes(self._input[start:end]), bool(header & 1)
        del self._input[:end]
        return packet

    def _decode(self, packet: bytes) -> bytes:
        if not self._size:
            self._admit_level(packet[:2])
        try:
            message = self._native.decode(packet)
        except LimitError as error:
            if error.argument == "max_message":
                raise DataError("the body is damaged: a packet is too long") from error
            raise
        if not message:
            raise DataError("the body is damaged: a packet is empty")
        self._size += len(message)
        self._cap.admit(self._size)
        return message

    def _admit_level(self, profile: bytes) -> None:
        if self._max_level == native.MAX_LEVEL or profile in _profiles_up_to(self._max_level):
            return
        if all(profile != version_and_profile(None, one) for one in readable(self._dictionary)):
            raise LimitError(f"the body is not of level {self._max_level} or lower")

    def finish(self) -> bytes:
        self._take_packet()  # refuses what follows the end
        if not self._has_ended:
            raise TruncatedError(_CUT_SHORT)
        return b""
