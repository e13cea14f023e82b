"""Copying, pickling and sizes, for classes whose learning lives in the extension."""

from typing import Any, Generic, Self, TypeVar

from contextree._arguments import UNLIMITED, amount
from contextree._copying import Copyable
from contextree._native.distributions import Density
from contextree._native.rl import Agent, Frames
from contextree._pickles import reduced

Native = TypeVar("Native", Agent, Density, Frames)


class Model(Copyable, Generic[Native]):
    """An object whose attributes, apart from `_native`, never change."""

    _native: Native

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

    @property
    def max_bytes(self) -> int | None:
        """The cap on `nbytes`, or None. It can be set, though not below `nbytes`.

        >>> import contextree as ct
        >>> p = ct.BinarizedCTW(bits=8, max_bytes=1000)
        >>> p.max_bytes *= 2
        >>> p.max_bytes
        2000
        """
        cap = self._native.max_bytes
        return None if cap == UNLIMITED else cap

    @max_bytes.setter
    def max_bytes(self, max_bytes: int | None) -> None:
        self._native.move_cap(amount("max_bytes", max_bytes))

    def __reduce__(self) -> tuple[Any, ...]:
        others = self._own_attributes() or None
        return *reduced(self, self._saved_settings(), self._native.save()), others

    def _saved_settings(self) -> tuple[Any, ...]:
        """The arguments of `_from_saved` before the learned bytes, as plain values."""
        raise NotImplementedError
