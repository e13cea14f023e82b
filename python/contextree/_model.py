"""What all models share: their count, size and memory cap, copying and pickling."""

import copy
from typing import Any, ClassVar, Self, cast

from contextree._arguments import amount
from contextree._native import model as native
from contextree._pickles import own_attributes, reduced


class Model[Native: native.Model]:
    """A model whose learning lives in the extension. Its other attributes never change.

    A subclass sets `_native` and `_made`, and defines `_saved_settings` and `_from_saved`.
    """

    _native: Native
    # The attributes that `_from_saved` makes. Any others are pickled and deep-copied as they are.
    _made: ClassVar[tuple[str, ...]]

    def copy(self) -> Self:
        """An independent model that has learned the same.

        >>> import contextree as ct
        >>> p = ct.BinarizedCTW(bits=2)
        >>> _ = p.copy().update(3)
        >>> p.count
        0
        """
        twin = self._copy_learned()
        vars(twin).update(vars(self) | vars(twin))
        return twin

    @property
    def count(self) -> Any:
        """How many symbols, states, images or returns have been learned, repeats included.

        With weights that are not whole numbers, or with forgetting, it is their sum as a float.

        >>> import contextree as ct
        >>> p = ct.BinarizedCTW(bits=2)
        >>> _ = p.update([3, 3])
        >>> p.count
        2
        """
        total = getattr(self._native, "total", 0.0)
        return self._native._count() if total.is_integer() else total

    @property
    def nbytes(self) -> int:
        """The bytes that the model's nodes and counts take, which `max_bytes` caps.

        >>> import contextree as ct
        >>> ct.BinarizedCTW(bits=256).nbytes
        0
        """
        return self._native._nbytes()

    @property
    def max_bytes(self) -> int | None:
        """The cap on `nbytes`, or None. It can be set, though not below `nbytes`.

        A call that would pass it raises `MemoryError` and changes nothing.

        >>> import contextree as ct
        >>> p = ct.BinarizedCTW(bits=8, max_bytes=1000)
        >>> p.max_bytes *= 2
        >>> p.max_bytes
        2000
        """
        return self._native._max_bytes()

    @max_bytes.setter
    def max_bytes(self, max_bytes: int | None) -> None:
        self._native._set_max_bytes(amount("max_bytes", max_bytes))

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        twin = memo[id(self)] = self.copy()
        vars(twin).update(copy.deepcopy(own_attributes(self, self._made), memo))
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        others = own_attributes(self, self._made) or None
        return *reduced(self, self._saved_settings(), self._native._save()), others

    def _copy_learned(self) -> Self:
        """An object of this class that has only a copy of what was learned."""
        twin = object.__new__(type(self))
        twin._native = cast(Any, self._native).copy()
        return twin

    def _saved_settings(self) -> tuple[Any, ...]:
        """The arguments of `_from_saved` before the learned bytes, as plain values."""
        raise NotImplementedError
