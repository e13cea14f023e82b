"""The estimators that predict from the latest symbols."""

import math
from typing import Self, cast

from contextree._arguments import real, whole
from contextree._native.model import DEFAULT_MAX_BYTES
from contextree._native.sequences import MAX_DEPTH, MAX_HIERARCHICAL_DEPTH
from contextree._random import Seed, native_seed
from contextree.sequences._alphabet import Alphabet, AlphabetLike
from contextree.sequences._estimator import Estimator
from contextree.sequences._posterior import ContextTree, top_trees

UNBOUNDED_DEPTH = 1024
"""With `depth=None`, contexts that agree for this many symbols count as equal."""


class KT(Estimator):
    """The Krichevsky–Trofimov estimator for independent symbols: each count plus a half.

    >>> import contextree as ct
    >>> model = ct.KT()
    >>> model.update([1, 1, 0]), model.prob(1)
    (4.0, 0.625)
    """

    def __new__(
        cls, alphabet: AlphabetLike = 2, *, max_bytes: int | None = DEFAULT_MAX_BYTES
    ) -> Self:
        symbols = Alphabet(alphabet)
        return cls._make(("markov", 0), symbols, max_bytes, {"alphabet": symbols.given})


class MarkovKT(Estimator):
    """A KT estimator for each context of `order` symbols. Only contexts seen take memory.

    The first `order` symbols are uniform. See eq. 6 of Vellambi, Cameron and Hutter, "Universal
    Compression of Piecewise i.i.d. Sources".

    >>> import contextree as ct
    >>> model = ct.MarkovKT(1, "ab")
    >>> _ = model.update("abababa")
    >>> model.prob("b")
    0.875
    """

    def __new__(
        cls, order: int, alphabet: AlphabetLike = 2, *, max_bytes: int | None = DEFAULT_MAX_BYTES
    ) -> Self:
        order, symbols = whole("order", order, 0, MAX_DEPTH), Alphabet(alphabet)
        settings = {"order": order, "alphabet": symbols.given}
        return cls._make(("markov", order), symbols, max_bytes, settings)

    @classmethod
    def for_length(
        cls, n: int, alphabet: AlphabetLike = 2, *, max_bytes: int | None = DEFAULT_MAX_BYTES
    ) -> Self:
        """The estimator whose order suits `n` symbols in all.

        The order grows without bound, but more slowly than log n, which makes the estimator
        universal for piecewise i.i.d. sources (the paper's Theorem 2).

        >>> import contextree as ct
        >>> [ct.MarkovKT.for_length(10**power).order for power in (1, 3, 5, 7)]
        [0, 3, 9, 14]
        """
        n, symbols = whole("n", n), Alphabet(alphabet)
        context_bits = 0.0
        if n >= 16:
            log = math.log2(n)
            context_bits = min(log - 2 * math.log2(log), 3 * log / math.log2(log))
        order = round(context_bits / math.log2(symbols.size))
        return cls(order, symbols.given, max_bytes=max_bytes)

    @property
    def order(self) -> int:
        """The symbols in a context.

        >>> import contextree as ct
        >>> ct.MarkovKT(3).order
        3
        """
        return cast(int, self._settings["order"])


class _TreeEstimator(Estimator):
    """An estimator that mixes the contexts of all lengths up to a depth."""

    @classmethod
    def _grow(
        cls,
        kind: str,
        depth: int | None,
        alphabet: AlphabetLike,
        max_bytes: int | None,
        **numbers: float,
    ) -> Self:
        depth = None if depth is None else whole("depth", depth, 0, MAX_DEPTH)
        numbers = {name: real(name, value) for name, value in numbers.items()}
        symbols = Alphabet(alphabet)
        recipe = (kind, (UNBOUNDED_DEPTH if depth is None else depth, *numbers.values()))
        settings = {"depth": depth, "alphabet": symbols.given, **numbers}
        return cls._make(recipe, symbols, max_bytes, settings)

    @property
    def depth(self) -> int | None:
        """The symbols in the longest context, or None for as deep as the data.

        >>> import contextree as ct
        >>> ct.CTW(16).depth
        16
        """
        return cast(int | None, self._settings["depth"])


class CTW(_TreeEstimator):
    """Context tree weighting: the Bayesian mixture of all tree sources up to a depth.

    Parameters
    ----------
    depth
        The symbols in the longest context. None is as deep as the data: only contexts that agree
        for 1,024 symbols count as equal. The first symbol of the alphabet precedes the data.
    alphabet
        A size, or the symbols themselves. For large ones, see `HierarchicalCTW`.
    alpha
        Each symbol's pseudo-count.
    split
        The prior probability that a context has longer ones below it.
    discount
        The share of its counts that a context forgets each time it occurs (adaptive CTW).
    max_bytes
        The cap on the model's memory, or None.

    >>> import contextree as ct
    >>> model = ct.CTW(8)
    >>> round(model.update([0, 0, 1] * 100), 1), round(model.prob(0), 3)
    (19.7, 0.995)

    References
    ----------
    Willems, Shtarkov and Tjalkens, "The context-tree weighting method: basic properties", 1995.
    O'Neill, Hutter, Shao and Sunehag, "Adaptive context tree weighting", 2012.
    """

    def __new__(
        cls,
        depth: int | None,
        alphabet: AlphabetLike = 2,
        *,
        alpha: float = 0.5,
        split: float = 0.5,
        discount: float = 0.0,
        max_bytes: int | None = DEFAULT_MAX_BYTES,
    ) -> Self:
        return cls._grow(
            "weighting", depth, alphabet, max_bytes, alpha=alpha, split=split, discount=discount
        )

    def map_tree(self) -> ContextTree:
        """The most probable tree source, given what the model has learned.

        Of equally probable trees it is the smallest. The model must have no discount.

        >>> import contextree as ct
        >>> model = ct.CTW(4, "ab")
        >>> _ = model.update("baa" * 100)
        >>> model.map_tree().contexts
        (('a', 'a'), ('b', 'a'), ('b',))

        References
        ----------
        Kontoyiannis, Mertzanis, Panotopoulou, Papageorgiou and Skoularidou, "Bayesian context
        trees: modelling and exact inference for discrete time series", 2022.
        """
        return self.top_trees(1)[0]

    def top_trees(self, k: int) -> list[ContextTree]:
        """The `k` most probable tree sources, best first, or all if there are fewer.

        Trees that together would take more than `max_bytes` raise `MemoryError`.

        >>> import contextree as ct
        >>> model = ct.CTW(1)
        >>> _ = model.update([1, 0, 1, 0])
        >>> [(len(tree), round(tree.posterior, 3)) for tree in model.top_trees(5)]
        [(2, 0.857), (1, 0.143)]
        """
        return top_trees(self, self.depth, k)

    def sample_trees(self, k: int, seed: Seed = None) -> list[ContextTree]:
        """`k` independent draws from the posterior over tree sources.

        The data says nothing about what lies below a context that came once or never. If the
        prior's trees have over 1,000 leaves on average, such a context stays a leaf, and a draw's
        `posterior` is that of all the trees that differ from it only below those.

        Trees that together would take more than `max_bytes` raise `MemoryError`.

        >>> import contextree as ct
        >>> model = ct.CTW(1)
        >>> _ = model.update([0, 1] * 100)
        >>> [len(tree) for tree in model.sample_trees(3, seed=0)]
        [2, 2, 2]
        """
        return top_trees(self, self.depth, k, native_seed(seed))


class CTS(_TreeEstimator):
    """Context tree switching, in which the best depth may change along the sequence.

    It takes the parameters of `CTW`, with its authors' defaults for compression.

    >>> import contextree as ct
    >>> model = ct.CTS(8)
    >>> round(model.update([0, 0, 1] * 100), 1), round(model.prob(0), 3)
    (23.7, 0.997)

    References
    ----------
    Veness, Ng, Hutter and Bowling, "Context tree switching", 2012.
    """

    def __new__(
        cls,
        depth: int | None,
        alphabet: AlphabetLike = 2,
        *,
        alpha: float = 1 / 16,
        split: float = 0.925,
        discount: float = 0.02,
        max_bytes: int | None = DEFAULT_MAX_BYTES,
    ) -> Self:
        return cls._grow(
            "switching", depth, alphabet, max_bytes, alpha=alpha, split=split, discount=discount
        )


class DecomposedCTW(_TreeEstimator):
    """CTW for large alphabets: each bit of a symbol's index has its own binary tree.

    There is a tree for each value of the higher bits, and its contexts are the `depth` previous
    whole symbols. It takes the parameters of `CTW`.

    >>> import contextree as ct
    >>> text = b"the cat sat on the mat. " * 20
    >>> ct.DecomposedCTW(3, 256).update(text) < ct.CTW(3, 256).update(text) / 2
    True
    """

    def __new__(
        cls,
        depth: int | None,
        alphabet: AlphabetLike,
        *,
        alpha: float = 0.5,
        split: float = 0.5,
        discount: float = 0.0,
        max_bytes: int | None = DEFAULT_MAX_BYTES,
    ) -> Self:
        return cls._grow(
            "decomposed", depth, alphabet, max_bytes, alpha=alpha, split=split, discount=discount
        )


class HierarchicalCTW(_TreeEstimator):
    """CTW for thousands of symbols, such as words: each context backs off to a shorter one.

    A context estimates as in the hierarchical Pitman–Yor process, a relative of Kneser–Ney
    smoothing, and the model learns each depth's discount by itself. The time and memory for a
    symbol do not grow with the alphabet. A new model stands at the start of a sequence.

    Parameters
    ----------
    depth
        The symbols in the longest context, up to 32. Time and memory grow with it.
    alphabet, split, max_bytes
        As for `CTW`.

    >>> import contextree as ct
    >>> model = ct.HierarchicalCTW(2, ["cart", "home", "item", "pay"])
    >>> _ = model.update_many([["home", "item", "cart", "pay"], ["home", "item", "home"]] * 9)
    >>> model.restart()
    >>> model.observe(["item", "cart"])
    >>> model.top(1)[0].tolist()
    ['pay']

    References
    ----------
    Teh, "A hierarchical Bayesian language model based on Pitman-Yor processes", 2006.
    """

    def __new__(
        cls,
        depth: int,
        alphabet: AlphabetLike,
        *,
        split: float = 0.875,
        max_bytes: int | None = DEFAULT_MAX_BYTES,
    ) -> Self:
        depth = whole("depth", depth, 0, MAX_HIERARCHICAL_DEPTH)
        return cls._grow("hierarchical", depth, alphabet, max_bytes, split=split)
