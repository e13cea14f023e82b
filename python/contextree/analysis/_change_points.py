"""The most probable segmentation of a piecewise i.i.d. sequence."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from contextree._arguments import real
from contextree._native import analysis as native
from contextree._pickles import reduced
from contextree.analysis._symbols import read
from contextree.sequences._alphabet import AlphabetLike
from contextree.sequences._posterior import posterior_means
from contextree.sources import PiecewiseIID

_MAX_ALPHABET = 2**16


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A sequence cut into pieces, as `change_points` returns it.

    Attributes
    ----------
    positions
        Where each piece but the first starts, so that `numpy.split(x, positions)` gives the pieces.
    counts
        How often each symbol occurs in each piece, in shape (pieces, alphabet).
    alphabet
        The alphabet's size, or its labels in the order of the columns.

    >>> import contextree as ct
    >>> ct.change_points("a" * 30 + "b" * 20).counts.tolist()
    [[30, 0], [0, 20]]
    """

    positions: NDArray[np.int64]
    counts: NDArray[np.int64]
    alphabet: int | str | tuple[Hashable, ...]

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The symbols in each piece.

        >>> import contextree as ct
        >>> ct.change_points("a" * 30 + "b" * 20).lengths.tolist()
        [30, 20]
        """
        return np.asarray(self.counts.sum(axis=1))

    @property
    def distributions(self) -> NDArray[np.float64]:
        """Each piece's KT estimate: its counts plus a half, normalised.

        >>> import contextree as ct
        >>> ct.change_points("a" * 49 + "b" * 24).distributions.tolist()
        [[0.99, 0.01], [0.02, 0.98]]
        """
        return posterior_means(self.counts, 0.5)

    def to_source(self) -> PiecewiseIID:
        """The source with these pieces and distributions.

        >>> import contextree as ct
        >>> ct.change_points("a" * 30 + "b" * 20).to_source().lengths
        (30, 20)
        """
        return PiecewiseIID(self.distributions, self.lengths.tolist(), self.alphabet)

    def __reduce__(self) -> tuple[Any, ...]:
        counts = tuple(map(tuple, self.counts.tolist()))
        return reduced(self, (tuple(self.positions.tolist()), counts, self.alphabet))

    @classmethod
    def _from_saved(cls, positions: Any, counts: Any, alphabet: Any) -> Self:
        return cls(np.array(positions, np.int64), np.array(counts, np.int64), alphabet)


def change_points(
    x: object,
    *,
    alphabet: AlphabetLike | None = None,
    hazard: float | None = None,
    exact: bool = False,
) -> Segmentation:
    """The most probable cut of `x` into pieces of i.i.d. symbols, each with its own KT estimator.

    Parameters
    ----------
    x
        A sequence of symbols.
    alphabet
        A size or the symbols themselves; by default, the values in `x`.
    hazard
        The prior chance of a change at each symbol; by default 1/(10n). Higher finds more.
    exact
        Try every segmentation, in quadratic time. The default search takes O(n log n), and may
        miss the best where another is nearly as probable.

    >>> import contextree as ct
    >>> found = ct.change_points([0, 0, 0, 1] * 50 + [1] * 100)
    >>> found.positions.tolist(), found.distributions[:, 1].round(2).tolist()
    ([199], [0.25, 1.0])
    """
    indices, found = read("x", x, alphabet)
    if found.size > _MAX_ALPHABET:
        raise ValueError(f"x has {found.size} symbols, over {_MAX_ALPHABET}; use fewer bins")
    hazard = 0.1 / len(indices) if hazard is None else real("hazard", hazard)
    symbols = indices.astype(np.uint32)
    positions = native.change_points(symbols, found.size, hazard, exact).astype(np.int64)
    counts = [np.bincount(piece, minlength=found.size) for piece in np.split(symbols, positions)]
    return Segmentation(positions, np.array(counts), found.given)
