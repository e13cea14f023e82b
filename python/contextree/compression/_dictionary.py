"""Dictionaries: training, saving, loading and pickling."""

import os
import stat
import weakref
from collections import deque
from collections.abc import Buffer, Callable, Iterable
from typing import Self

from contextree._arguments import amount, checked_level, whole
from contextree._errors import DataError
from contextree._native import compression as native
from contextree.compression._drafts import draft_of
from contextree.compression._records import RecordCoder, items_of
from contextree.compression._streams import write_all

# By class and digest, the dictionaries that this process has.
_LIVING: weakref.WeakValueDictionary[tuple[type, int], Dictionary] = weakref.WeakValueDictionary()
# A pool's worker drops its arguments after each task, and is sent the same ones with the next.
_UNPICKLED: deque[Dictionary] = deque(maxlen=8)


class Dictionary(RecordCoder):
    """A model that has learned samples, so that small inputs like them compress well.

    Make one with `train`, `load` or `from_bytes`. It never changes, and any number of threads,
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
    __slots__ = ("__weakref__",)
    _native: native.Dictionary

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError("use Dictionary.train(samples), .load(path) or .from_bytes(data)")

    @classmethod
    def _wrap(cls, trained: native.Dictionary) -> Self:
        self = object.__new__(cls)
        self._native = trained
        _LIVING.setdefault((cls, trained.digest), self)
        return self

    @classmethod
    def train(
        cls,
        samples: Iterable[Buffer | None],
        *,
        level: int = native.DEFAULT_LEVEL,
        check_bits: int = native.DEFAULT_CHECK_BITS,
        max_size: int | None = native.DEFAULT_DICTIONARY_SIZE,
    ) -> Self:
        """Learn the samples. The same samples and settings always give the same dictionary.

        Parameters
        ----------
        samples
            Any amount of typical records or messages. Past about a quarter of `max_size`, or
            16 MiB, a fair choice of them is kept.
        level
            The level of all that is compressed with this dictionary.
        check_bits
            The width of the check on its records: 32, 16 or 0.
        max_size
            The most bytes that it takes, saved or loaded, from 64 KiB up.
        """
        settings = (
            checked_level(level),
            whole("check_bits", check_bits),
            amount("max_size", max_size),
        )
        return cls._wrap(native.Dictionary.train(items_of("samples", samples), *settings))

    @classmethod
    def from_bytes(cls, data: Buffer) -> Self:
        """Open a copy of what `to_bytes` gave."""
        return cls._wrap(native.Dictionary.from_bytes(data))

    def to_bytes(self) -> bytes:
        """The saved form, which is what `save` writes."""
        return self._native.to_bytes()

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Check and map a file that `save` wrote. All processes that load it share its memory.

        While it is loaded, replace the file only by renaming another over it, as `save` does.
        """
        path = os.fsdecode(path)  # `open` would take a number for a descriptor, and close it
        with open(path, "rb") as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):  # a pipe cannot be mapped
                return cls.from_bytes(file.read())
            return cls._wrap(native.Dictionary.load(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a new file and rename it to `path`, so that no reader ever sees half of one.

        It keeps the permissions of a file that it replaces. Otherwise only its owner can read it,
        as it reveals the samples.
        """
        target = os.path.realpath(path)
        with draft_of(target) as file:
            write_all(file, self.to_bytes())
            os.fsync(file.fileno())
            if os.path.exists(target):
                os.chmod(file.name, stat.S_IMODE(os.stat(target).st_mode))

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

    def __reduce__(self) -> tuple[Callable[[int, bytes], Self], tuple[int, bytes]]:
        return type(self)._unpickle, (self._native.digest, self._native.to_compact())

    @classmethod
    def _unpickle(cls, digest: int, compact: bytes) -> Self:
        """Stored pickles name this method."""
        if isinstance(living := _LIVING.get((cls, digest)), cls):
            return living
        self = cls.from_bytes(compact)
        if self._native.digest != digest:
            raise DataError("the pickled dictionary is damaged")
        _UNPICKLED.append(self)
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dictionary) and self._native.digest == other._native.digest

    def __hash__(self) -> int:
        return self.id

    def __repr__(self) -> str:
        return f"<Dictionary id={self.id} level={self.level} check_bits={self.check_bits}>"
