"""Dictionaries, and records that stand alone."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Self

from contextree._arguments import amount, checked_level, whole
from contextree._native import compression as native

if TYPE_CHECKING:
    from typing_extensions import Buffer


class Dictionary:
    """A model that has learned samples, so that small inputs like them compress well.

    Make one with `train` or `from_bytes`. It never changes, and any number of threads,
    connections and files can share it. Whoever has it can recover the samples.

    >>> import contextree as ct
    >>> d = ct.Dictionary.train(b'{"user": %d, "state": "online"}' % n for n in range(500))
    >>> record = d.compress(b'{"user": 73, "state": "online"}')
    >>> len(record) < 10
    True
    >>> d.decompress(record)
    b'{"user": 73, "state": "online"}'
    """

    __module__ = "contextree"
    __slots__ = ("_native",)
    _native: native.Dictionary

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError("use Dictionary.train(samples) or Dictionary.from_bytes(data)")

    @classmethod
    def _wrap(cls, trained: native.Dictionary) -> Self:
        self = object.__new__(cls)
        self._native = trained
        return self

    @classmethod
    def train(
        cls,
        samples: Iterable[Buffer],
        *,
        level: int = native.DEFAULT_LEVEL,
        check_bits: int = native.DEFAULT_CHECK_BITS,
    ) -> Self:
        """Learn the samples in order; later ones count for more.

        Parameters
        ----------
        samples
            Typical records or messages, 16 MiB at most.
        level
            The level of all that is compressed with this dictionary.
        check_bits
            The width of the check on its records: 32, 16 or 0.
        """
        if isinstance(samples, str | bytes | bytearray | memoryview):
            raise TypeError("samples must be an iterable of bytes objects, one for each sample")
        width = whole("check_bits", check_bits)
        return cls._wrap(native.Dictionary.train(samples, checked_level(level), width))

    @classmethod
    def from_bytes(cls, data: Buffer) -> Self:
        """Open what `to_bytes` gave. It takes about as long as training did."""
        return cls._wrap(native.Dictionary.from_bytes(data))

    def to_bytes(self) -> bytes:
        """The saved form, about as large as the compressed samples."""
        return self._native.to_bytes()

    def compress(self, record: Buffer) -> bytes:
        """Compress one record, with no frame: whatever stores it must keep its length."""
        return self._native.compress(record)

    def decompress(
        self, data: Buffer, max_output: int | None = native.DEFAULT_MAX_MESSAGE
    ) -> bytes:
        """Undo `compress`. A record longer than `max_output` raises `LimitError`."""
        return self._native.decompress(data, amount("max_output", max_output))

    @property
    def id(self) -> int:
        """The 32-bit number by which frames and connections name this dictionary."""
        return self._native.id

    @property
    def level(self) -> int:
        """The level that it was trained at."""
        return self._native.level

    @property
    def check_bits(self) -> int:
        """The width of the check on its records."""
        return self._native.check_bits

    @property
    def nbytes(self) -> int:
        """The memory that it holds."""
        return self._native.nbytes

    def __reduce__(self) -> tuple[Callable[[bytes], Self], tuple[bytes]]:
        return type(self).from_bytes, (self.to_bytes(),)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dictionary) and self.to_bytes() == other.to_bytes()

    def __hash__(self) -> int:
        return self.id

    def __repr__(self) -> str:
        return f"<Dictionary id={self.id} level={self.level} check_bits={self.check_bits}>"


def unwrap(dictionary: Dictionary | None) -> native.Dictionary | None:
    if dictionary is None:
        return None
    if not isinstance(dictionary, Dictionary):
        raise TypeError(f"dictionary must be a Dictionary, not {type(dictionary).__name__}")
    return dictionary._native
