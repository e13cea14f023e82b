"""The estimators for sources that change along the sequence."""

from typing import Literal, Self

from contextree._arguments import real, whole
from contextree._native.model import DEFAULT_MAX_BYTES
from contextree._native.sequences import MAX_PTW_DEPTH
from contextree.sequences._alphabet import Alphabet, AlphabetLike
from contextree.sequences._estimator import Estimator
from contextree.sequences._trees import KT


class PTW(Estimator):
    """Partition tree weighting: a mixture over cuts of the sequence into dyadic segments.

    It runs about log₂ n copies of the base estimator at once.

    Parameters
    ----------
    base
        Each segment starts from a copy of this estimator as it is now, so a base that has learned
        much makes every step slow. The default is `KT()`.
    depth
        The model takes 2**depth symbols at most. None deepens the tree with the data.
    max_bytes
        The cap on the memory of all copies together, or None.

    >>> import contextree as ct
    >>> data = [0] * 128 + [1] * 128
    >>> round(ct.PTW().update(data)), round(ct.KT().update(data))
    (15, 260)

    References
    ----------
    Veness, White, Bowling and György, "Partition tree weighting", 2013.
    """

    def __new__(
        cls,
        base: Estimator | None = None,
        depth: int | None = None,
        *,
        max_bytes: int | None = DEFAULT_MAX_BYTES,
    ) -> Self:
        if not isinstance(base, Estimator | None):
            raise TypeError(f"base must be an estimator, such as KT(), not {base!r}")
        base = KT() if base is None else base.copy()
        depth = None if depth is None else whole("depth", depth, 0, MAX_PTW_DEPTH)
        settings = {"base": base, "depth": depth}
        return cls._make(("partition", (base, depth)), base._alphabet, max_bytes, settings)


class PiecewiseKT(Estimator):
    """A mixture over all cuts of the sequence into pieces, each with a fresh KT estimator.

    Parameters
    ----------
    alphabet
        A size, or the symbols themselves.
    max_starts
        How many of the most probable starts of the current piece are kept, which bounds the time
        per symbol. None keeps all: that is exact, and takes quadratic time.
    prior
        The chance that a new piece starts. For "willems" it is 1/(2ℓ) after ℓ symbols of a piece.
        For "shamir-merhav" it is t^−(1+ε) / Σ_{j≥t} j^−(1+ε) after t symbols in all.
    epsilon
        The ε of the "shamir-merhav" prior.
    max_bytes
        The cap on the model's memory, or None.

    >>> import contextree as ct
    >>> data = [0] * 100 + [1] * 100
    >>> round(ct.PiecewiseKT().update(data)), round(ct.KT().update(data))
    (22, 204)

    References
    ----------
    Willems, "Coding for a binary independent piecewise-identically-distributed source", 1996.
    Shamir and Merhav, "Low-complexity sequential lossless coding for piecewise-stationary
    memoryless sources", 1999.
    """

    def __new__(
        cls,
        alphabet: AlphabetLike = 2,
        *,
        max_starts: int | None = 64,
        prior: Literal["willems", "shamir-merhav"] = "willems",
        epsilon: float = 0.1,
        max_bytes: int | None = DEFAULT_MAX_BYTES,
    ) -> Self:
        if prior not in ("willems", "shamir-merhav"):
            raise ValueError(f'prior must be "willems" or "shamir-merhav", not {prior!r}')
        max_starts = None if max_starts is None else whole("max_starts", max_starts, 1)
        symbols = Alphabet(alphabet)
        settings = {"alphabet": symbols.given, "max_starts": max_starts, "prior": prior}
        shape = {} if prior == "willems" else {"epsilon": real("epsilon", epsilon)}
        recipe = ("piecewise", (max_starts, shape.get("epsilon")))
        return cls._make(recipe, symbols, max_bytes, {**settings, **shape})
