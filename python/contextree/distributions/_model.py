"""Copying, pickling and sizes, for classes whose learning lives in the extension."""

import pickle
import zlib
from typing import Any, ClassVar, Generic, Self, TypeVar

from contextree._errors import DataError
from contextree._native.distributions import Agent, Density, Frames
from contextree.sequences._checks import whole

Native = TypeVar("Native", Agent, Density, Frames)


class Model(Generic[Native]):
    """An object whose attributes, apart from `_native`, never change."""

    _native: Native
    # Attributes left to the caller's pickler, which may handle functions that `pickle` cannot.
    _functions: ClassVar[tuple[str, ...]] = ()

    def copy(self) -> Self:
        """An independent model that has learned the same.

        >>> import contextree as ct
        >>> p = ct.BinarizedCTW(bits=2)
        >>> _ = p.copy().update(3)
        >>> p.count
        0
        """
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _native=self._native.copy())
        return twin

    @property
    def count(self) -> int:
        """How many states, frames or finished returns have been learned, repeats included.

        >>> import contextree as ct
        >>> p = ct.BinarizedCTW(bits=2)
        >>> _ = p.update([3, 3])
        >>> p.count
        2
        """
        return self._native.count

    @property
    def nbytes(self) -> int:
        """The bytes that the model's trees take, which `max_bytes` caps.

        >>> import contextree as ct
        >>> ct.BinarizedCTW(bits=256).nbytes
        0
        """
        return self._native.nbytes

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __getstate__(self) -> tuple[Any, ...]:
        settings = dict(vars(self), _native=type(self._native))
        functions = {name: settings.pop(name) for name in self._functions}
        packed = pickle.dumps(settings)
        return self._native.save(), packed, zlib.crc32(packed), functions

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        learned, packed, checksum, functions = state
        if zlib.crc32(packed) != checksum:
            raise DataError("the saved model is damaged")
        settings = pickle.loads(packed)
        vars(self).update(settings, **functions, _native=settings["_native"].load(learned))


def byte_cap(max_bytes: int | None) -> int:
    return 2**63 - 1 if max_bytes is None else whole("max_bytes", max_bytes)
