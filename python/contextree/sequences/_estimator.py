"""The protocol that all sequence estimators share."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

from numpy.typing import NDArray

from contextree._arguments import UNLIMITED, amount, whole
from contextree._copying import Copyable
from contextree._native.sequences import Model
from contextree._pickles import reduced
from contextree._random import Seed, native_seed
from contextree.sequences._alphabet import Alphabet, AlphabetLike


class Estimator(Model, Copyable):
    """The base of the sequence estimators, which predict each symbol from those before it.

    An `alphabet` is a size, or the symbols themselves, such as "ACGT" or ["up", "down"]. Methods
    take one symbol or a list, bytes, array or Series of them; a str is a sequence only when the
    alphabet is a str. A call that raises changes nothing.

    >>> import contextree as ct
    >>> model = ct.CTW(4, "ab")
    >>> isinstance(model, ct.Estimator)
    True
    >>> round(model.update("abababab"), 2), round(model.prob("a"), 2)
    (7.66, 0.83)
    """

    _alphabet: Alphabet
    _recipe: tuple[str, object]
    _settings: Mapping[str, object]
    _made = ("_alphabet", "_recipe", "_settings")

    def __new__(cls) -> Self:
        raise TypeError("Estimator is a base class; make a KT, a CTW or another estimator")

    @classmethod
    def _make(
        cls,
        recipe: tuple[str, object],
        alphabet: Alphabet,
        max_bytes: int | None,
        settings: Mapping[str, object],
    ) -> Self:
        """The core makes the model from `recipe`; `settings` are what `repr` shows."""
        model = Model.__new__(cls, *recipe, alphabet, amount("max_bytes", max_bytes))
        model._alphabet, model._recipe, model._settings = alphabet, recipe, settings
        return model

    @property
    def alphabet(self) -> int | str | tuple[Hashable, ...]:
        """The alphabet's size, or its labels in the order that `predict` uses.

        >>> import contextree as ct
        >>> ct.KT(["up", "down"]).alphabet
        ('up', 'down')
        """
        return self._alphabet.given

    @property
    def max_bytes(self) -> int | None:
        """The cap on `nbytes`, or None. A call that would pass it raises `MemoryError`.

        >>> import contextree as ct
        >>> model = ct.CTW(48, max_bytes=10**6)
        >>> model.max_bytes *= 2
        >>> model.max_bytes
        2000000
        """
        return self._get_max_bytes()

    @max_bytes.setter
    def max_bytes(self, max_bytes: int | None) -> None:
        self._set_max_bytes(amount("max_bytes", max_bytes))

    def sample(self, n: int, seed: Seed = None) -> NDArray[Any]:
        """Draw a continuation of `n` symbols, leaving the model as it was.

        Each symbol is drawn given those before it, as if they had been learned.

        >>> import contextree as ct
        >>> model = ct.CTW(2, "ab")
        >>> _ = model.update("ab" * 5000)
        >>> "".join(model.sample(6, seed=0))
        'ababab'
        """
        return self._sample(whole("n", n), native_seed(seed))

    def copy(self) -> Self:
        """An independent model in the same state.

        >>> import contextree as ct
        >>> model = ct.KT()
        >>> _ = model.copy().update(1)
        >>> model.count
        0
        """
        twin = Model.__new__(type(self), "copy", self, self._alphabet, UNLIMITED)
        vars(twin).update(vars(self))
        return twin

    def __reduce__(self) -> tuple[object, ...]:
        saved = (self._recipe, self._alphabet.given, self.max_bytes, tuple(self._settings.items()))
        return *reduced(self, saved, self._save()), self._own_attributes() or None

    @classmethod
    def _from_saved(
        cls,
        recipe: tuple[str, object],
        alphabet: AlphabetLike,
        max_bytes: int | None,
        settings: tuple[tuple[str, object], ...],
        learned: bytes,
    ) -> Self:
        """`learned` has its own version and checksum, and a hash of the recipe."""
        model = cls._make(recipe, Alphabet(alphabet), max_bytes, dict(settings))
        model._load(learned)
        return model

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._settings.items())
        learned = f"{self.count} symbols, {self.total_bits:.6g} bits"
        return f"<{type(self).__name__}({arguments}): {learned}>"
