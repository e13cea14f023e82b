"""The protocol that all sequence estimators share."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

from numpy.typing import NDArray

from contextree._arguments import UNLIMITED, amount, whole
from contextree._model import Model
from contextree._native.sequences import SequenceModel
from contextree._random import Seed, native_seed
from contextree.sequences._alphabet import Alphabet, AlphabetLike


class Estimator(SequenceModel, Model[SequenceModel]):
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
        model = SequenceModel.__new__(cls, *recipe, alphabet, amount("max_bytes", max_bytes))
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

    @property
    def _native(self) -> SequenceModel:  # type: ignore[override]
        """An estimator is its own native object, since a wrapper would double a step's cost."""
        return self

    def _copy_learned(self) -> Self:
        return SequenceModel.__new__(type(self), "copy", self, self._alphabet, UNLIMITED)

    def _saved_settings(self) -> tuple[Any, ...]:
        return self._recipe, self._alphabet.given, self.max_bytes, tuple(self._settings.items())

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
