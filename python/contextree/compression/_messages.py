"""Messages on one ordered connection."""

from collections.abc import Buffer
from typing import Any, Self

from contextree._arguments import amount, checked_level, whole
from contextree._guard import abandon_if_lost
from contextree._native import compression as native
from contextree._pickles import reduced
from contextree.compression._dictionary import Dictionary
from contextree.compression._dictionary_set import Dictionaries, for_reader, for_writer, writing


class MessageEncoder:
    """The sending end of a connection. Each message is coded with what earlier ones taught.

    Packets carry no frame, so the transport must keep their order and their lengths. To resume a
    connection later or elsewhere, pickle both ends after the same packet.

    Parameters
    ----------
    level
        From 1, the fastest, to 9, the smallest. None is the dictionary's level, or else 5.
    dictionary
        Primes the model. The decoder needs the same one.
    check_bits
        The width of each packet's check: 32, 16, or 0 where the transport already guarantees
        order and integrity. With 0, a packet may be empty.
    memory
        The most that the model may grow to, from 64 KiB up, apart from the dictionary.
    max_message
        A longer message raises `LimitError` and changes nothing.

    Example
    -------
    >>> import contextree as ct
    >>> encoder, decoder = ct.MessageEncoder(), ct.MessageDecoder()
    >>> packets = [encoder.encode(b"GET /health 200 in %d ms" % n) for n in range(100)]
    >>> len(packets[-1]) < 8
    True
    >>> [decoder.decode(packet) for packet in packets][-1]
    b'GET /health 200 in 99 ms'
    """

    __module__ = "contextree"
    __slots__ = ("_dictionary", "_max_message", "_native")

    def __init__(
        self,
        *,
        level: int | None = None,
        dictionary: Dictionaries | None = None,
        check_bits: int = native.DEFAULT_CHECK_BITS,
        memory: int | None = native.DEFAULT_CONNECTION_MEMORY,
        max_message: int | None = native.DEFAULT_MAX_MESSAGE,
    ) -> None:
        self._dictionary, self._max_message = (
            writing(dictionary),
            amount("max_message", max_message),
        )
        self._native = native.MessageEncoder(
            None if level is None else checked_level(level),
            for_writer(dictionary),
            whole("check_bits", check_bits),
            amount("memory", memory),
            self._max_message,
        )

    def encode(self, message: Buffer, *, secret: bool = False) -> bytes:
        """The packet for the next message.

        A `secret` is sent as it is, and neither end learns it, so the sizes of other packets
        say nothing about it. It is not encrypted.
        """
        # This is `guarded`, whose calls would take a sixth of a short message's time.
        results: list[bytes] = []
        try:
            self._native.encode_into(results, message, bool(secret))
        except BaseException as error:
            abandon_if_lost(self._native, bool(results), error)
            raise
        return results[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced(self, (self._max_message,), self._dictionary, self._native.save())

    @classmethod
    def _from_saved(cls, max_message: int, dictionary: Dictionary | None, saved: bytes) -> Self:
        self = object.__new__(cls)
        self._dictionary, self._max_message = dictionary, max_message
        self._native = native.MessageEncoder.resume(saved, for_writer(dictionary), max_message)
        return self

    @property
    def nbytes(self) -> int:
        """The memory that the model holds now, apart from the dictionary."""
        return self._native.nbytes


class MessageDecoder:
    """The receiving end of a connection. The first packet tells it the encoder's settings.

    A lost, repeated, reordered or damaged packet raises `DataError`, as does every later one.

    Parameters
    ----------
    dictionary
        The encoder's dictionary, or a `DictionarySet` that has it.
    memory_limit
        An encoder with a larger `memory` raises `LimitError`.
    max_message
        A longer message raises `LimitError`.

    Example
    -------
    >>> import contextree as ct
    >>> ct.MessageDecoder().decode(ct.MessageEncoder().encode(b"hello"))
    b'hello'
    """

    __module__ = "contextree"
    __slots__ = ("_dictionary", "_limits", "_native")

    def __init__(
        self,
        *,
        dictionary: Dictionaries | None = None,
        memory_limit: int | None = native.DEFAULT_CONNECTION_MEMORY_LIMIT,
        max_message: int | None = native.DEFAULT_MAX_MESSAGE,
    ) -> None:
        limits = amount("memory_limit", memory_limit), amount("max_message", max_message)
        self._start(limits, dictionary, b"")

    def _start(
        self, limits: tuple[int, int], dictionary: Dictionaries | None, saved: bytes
    ) -> None:
        self._limits, self._dictionary = limits, dictionary
        self._native = native.MessageDecoder(for_reader(dictionary), *limits, saved)

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced(self, (self._limits,), self._dictionary, self._native.save())

    @classmethod
    def _from_saved(
        cls, limits: tuple[int, int], dictionary: Dictionaries | None, saved: bytes
    ) -> Self:
        self = object.__new__(cls)
        self._start(limits, dictionary, saved)
        return self

    def decode(self, packet: Buffer) -> bytes:
        """The message in the next packet."""
        results: list[bytes] = []
        try:
            self._native.decode_into(results, packet)
        except BaseException as error:
            abandon_if_lost(self._native, bool(results), error)
            raise
        return results[0]

    @property
    def nbytes(self) -> int:
        """The memory that the model holds now, apart from the dictionary."""
        return self._native.nbytes
