"""Messages on one ordered connection."""

from __future__ import annotations

from typing import TYPE_CHECKING

from contextree._arguments import amount, whole
from contextree._guard import guarded
from contextree._native import compression as native
from contextree.compression._dictionary import Dictionary, unwrap

if TYPE_CHECKING:
    from typing_extensions import Buffer


class MessageEncoder:
    """The sending end of a connection. Each message is coded with what earlier ones taught.

    Packets carry no frame, so the transport must keep their order and their lengths.

    Parameters
    ----------
    dictionary
        Primes the model. The decoder needs the same one.
    check_bits
        The width of each packet's check: 32, 16, or 0 where the transport already guarantees
        order and integrity. With 0, a packet may be empty.
    memory
        The most that the model may grow to, from 256 KiB up, apart from the dictionary.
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
    __slots__ = ("_native",)

    def __init__(
        self,
        *,
        dictionary: Dictionary | None = None,
        check_bits: int = native.DEFAULT_CHECK_BITS,
        memory: int | None = native.DEFAULT_CONNECTION_MEMORY,
        max_message: int | None = native.DEFAULT_MAX_MESSAGE,
    ) -> None:
        self._native = native.MessageEncoder(
            unwrap(dictionary),
            whole("check_bits", check_bits),
            amount("memory", memory),
            amount("max_message", max_message),
        )

    def encode(self, message: Buffer) -> bytes:
        """The packet for the next message."""
        return guarded(self._native, self._native.encode, message)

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
        The encoder's dictionary.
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
    __slots__ = ("_native",)

    def __init__(
        self,
        *,
        dictionary: Dictionary | None = None,
        memory_limit: int | None = native.DEFAULT_CONNECTION_MEMORY_LIMIT,
        max_message: int | None = native.DEFAULT_MAX_MESSAGE,
    ) -> None:
        self._native = native.MessageDecoder(
            unwrap(dictionary),
            amount("memory_limit", memory_limit),
            amount("max_message", max_message),
        )

    def decode(self, packet: Buffer) -> bytes:
        """The message in the next packet."""
        return guarded(self._native, self._native.decode, packet)

    @property
    def nbytes(self) -> int:
        """The memory that the model holds now, apart from the dictionary."""
        return self._native.nbytes
