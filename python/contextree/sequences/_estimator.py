"""The protocol that all sequence estimators share."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from contextree._arguments import UNLIMITED, amount, checked_threads, whole
from contextree._model import Model
from contextree._native.sequences import SequenceModel
from contextree._random import Seed, native_seed
from contextree.sequences._alphabet import Alphabet, AlphabetLike
from contextree.sequences._many import joined, listed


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

    def update_many(self, sequences: object) -> NDArray[np.float64]:
        """Learn separate sequences, each after a `restart`, and return the bits of each.

        None and NaN are gaps, unless they are in the alphabet. A gap costs nothing, and what
        follows it starts from a fresh context.

        >>> import contextree as ct
        >>> ct.KT().update_many([[1, 1], [None, 0]]).round(2).tolist()
        [1.42, 2.58]
        """
        return self._many(*self._joined(sequences), None)

    def score(self, symbols: object) -> float:
        """The bits of a sequence from a fresh context, under the model frozen as it is.

        Unlike `code_length`, it learns nothing along the way, so a strange run never gets cheap.
        Gaps are as in `update_many`.

        >>> import contextree as ct
        >>> model = ct.KT()
        >>> _ = model.update(0)
        >>> model.score([1, 1, 1])
        6.0
        """
        indices = self._alphabet.indices(symbols, gaps=True)
        return float(self._many(indices, [len(indices)], 1)[0])

    def score_many(self, sequences: object, *, threads: int = 1) -> NDArray[np.float64]:
        """The `score` of each sequence. With `threads=0`, each core has a thread.

        >>> import contextree as ct
        >>> ct.KT("ACGT").score_many(["GAT", "TACA"]).tolist()
        [6.0, 8.0]
        """
        return self._many(*self._joined(sequences), checked_threads(threads))

    def top(self, k: int) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """The `k` likeliest next symbols and their probabilities, best first.

        Ties go to the earlier symbol of the alphabet. `HierarchicalCTW` finds them without
        visiting the whole alphabet.

        >>> import contextree as ct
        >>> model = ct.KT("ACGT")
        >>> _ = model.update("GGGTTA")
        >>> [part.tolist() for part in model.top(2)]
        [['G', 'T'], [0.4375, 0.3125]]
        """
        symbols, chances = self._top(whole("k", k))
        alphabet = self._alphabet
        return symbols.astype(alphabet.dtype) if alphabet.index is None else symbols, chances

    def _joined(self, sequences: object) -> tuple[NDArray[np.uint32], list[int]]:
        items = listed(sequences)
        return self._plain_many(items) or joined(items, self._alphabet)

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
