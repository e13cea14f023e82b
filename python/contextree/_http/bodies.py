"""Choosing a body's form, and decoding a body of any form piece by piece."""

import zlib
from collections.abc import Iterable, Iterator

from contextree._arguments import amount
from contextree._errors import DataError, TruncatedError
from contextree._http.forms import (
    BATCH_BYTES,
    PACKETS,
    RECORD,
    RECORD_BYTES,
    Cap,
    Decoder,
    Encoder,
    FrameDecoder,
    FrameEncoder,
    PacketDecoder,
    PacketEncoder,
    RecordDecoder,
    RecordEncoder,
)
from contextree._native.compression import MAX_LEVEL
from contextree.compression._dictionary import Dictionary
from contextree.compression._dictionary_set import Dictionaries, readable
from contextree.compression._messages import MessageEncoder

# A frame's header with that of its first block, and the block that ends it. No form has more.
OPENING_BYTES, CLOSING_BYTES = 16, 5
# Each layer may have a model of its own, so a peer must not choose their number.
MAX_LAYERS = 3
# The smallest model of version 1.
LEAST_FRAME_MEMORY = 256 << 10
# With nothing learned yet, a frame is as small as packets up to here, and twice as quick.
_SHORT_FRAME_BYTES = 16 << 10


class BodyCoding:
    """The settings with which one end codes its bodies."""

    def __init__(self, level: int | None, dictionary: Dictionaries | None, memory: int) -> None:
        # These refuse bad arguments now, not at each request.
        MessageEncoder(level=level, dictionary=dictionary, memory=amount("memory", memory))
        for one in readable(dictionary):
            MessageEncoder(dictionary=one, memory=memory)
        self._level = level
        self.memory = 1 << min(amount("memory", memory).bit_length() - 1, 31)

    def encoder(self, dictionary: Dictionary | None, version: int, length: int | None) -> Encoder:
        """For a peer that reads `version`. `length` is that of a body which is given whole."""
        # The members of a set may have been trained at different levels.
        level = None if dictionary else self._level
        if version == 1:
            return FrameEncoder(level, dictionary, self.memory)
        if length is not None:
            if dictionary and length <= RECORD_BYTES:
                return RecordEncoder(dictionary)
            if not dictionary and length <= _SHORT_FRAME_BYTES and self.writes_version_1:
                return FrameEncoder(level, None, self.memory)
        return PacketEncoder(level, dictionary, self.memory)

    @property
    def writes_version_1(self) -> bool:
        return self.memory >= LEAST_FRAME_MEMORY


def pays(plain: int, coded: int, more: bool) -> bool:
    """Whether to code a body, given the sizes of its beginning.

    If more follows, there must be enough to spare for a rest that does not shrink.
    """
    return coded + (CLOSING_BYTES + plain // 16 if more else 0) < plain


def is_frames(body: bytes) -> bool:
    """Whether a body that begins so is frames, if it is anything."""
    return body[:1] not in (RECORD, PACKETS, b"")


class BodyDecoder:
    """Decodes one body, whose first byte tells its form. An empty body stays empty."""

    def __init__(
        self,
        dictionary: Dictionaries | None,
        cap: Cap,
        memory_limit: int,
        max_level: int = MAX_LEVEL,
    ) -> None:
        self._settings = dictionary, cap, memory_limit, max_level
        self._form: Decoder | None = None

    def push(self, chunk: bytes) -> None:
        if self._form:
            self._form.push(chunk)
        elif is_frames(chunk):
            self._form = FrameDecoder(*self._settings)
            self._form.push(chunk)
        elif chunk:
            is_record = chunk.startswith(RECORD)
            self._form = (
                RecordDecoder(*self._settings[:2]) if is_record else PacketDecoder(*self._settings)
            )
            self._form.push(chunk[1:])

    @property
    def waiting(self) -> int:
        return self._form.waiting if self._form else 0

    def read(self) -> bytes:
        return self._form.read() if self._form else b""

    def finish(self) -> bytes:
        form, self._form = self._form, None  # whoever keeps the body need not keep its model
        return form.finish() if form else b""


class Inflater:
    """Undoes gzip or deflate that was laid over `ctw`."""

    waiting = 0  # zlib is quick enough for an event loop

    def __init__(self, cap: Cap) -> None:
        self._cap = cap
        self._member: zlib._Decompress | None = None
        self._input, self._size = b"", 0

    def push(self, chunk: bytes) -> None:
        self._input += chunk

    def read(self) -> bytes:
        content = b""
        while not content and (self._input or self._member):
            member = self._member or zlib.decompressobj(32 + zlib.MAX_WBITS)  # either header
            try:
                content = member.decompress(self._input, BATCH_BYTES)
            except zlib.error as error:
                raise DataError(f"its gzip or deflate coding is damaged ({error})") from error
            self._input = member.unused_data if member.eof else member.unconsumed_tail
            self._member = None if member.eof else member
            if not self._input:
                break
        self._size += len(content)
        self._cap.admit(self._size)
        return content

    def finish(self) -> bytes:
        if self._member:
            raise TruncatedError("its gzip or deflate coding is cut short")
        return b""


def decoded(chunks: Iterable[bytes], decoder: Decoder) -> Iterator[bytes]:
    for chunk in chunks:
        decoder.push(chunk)
        yield from iter(decoder.read, b"")
    if last := decoder.finish():
        yield last
