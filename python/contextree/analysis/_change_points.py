"""The most probable segmentation of a sequence."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from contextree._arguments import real, whole
from contextree._native import analysis as native
from contextree._native.sequences import GAP, MAX_DEPTH
from contextree._pickles import reduced
from contextree.analysis._symbols import Reading, read
from contextree.sequences._alphabet import AlphabetLike
from contextree.sequences._posterior import ContextTree
from contextree.sequences._trees import CTW
from contextree.sources import PiecewiseIID

_MAX_ALPHABET = 2**16


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A sequence cut into pieces, as `change_points` returns it.

    Attributes
    ----------
    positions
        Where each piece but the first starts, so that `numpy.split(x, positions)` gives the pieces.
        They count gaps, and run on through a list of sequences.
    intervals
        The first and last place of each position's 95% interval, given the changes beside it, in
        shape (changes, 2).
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
    intervals: NDArray[np.int64]
    _make_trees: Callable[[], list[ContextTree]] = field(repr=False)

    @cached_property
    def trees(self) -> list[ContextTree]:
        """Each piece's most probable context tree. They are found when first asked for.

        >>> import contextree as ct
        >>> [tree.depth for tree in ct.change_points("ab" * 100 + "aabb" * 50).trees]
        [1, 2]
        """
        return self._make_trees()

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The symbols in each piece, without its gaps.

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
        return _kt_estimates(self.counts)

    def to_source(self) -> PiecewiseIID:
        """The source with these pieces and distributions, and no memory.

        >>> import contextree as ct
        >>> ct.change_points("a" * 30 + "b" * 20).to_source().lengths
        (30, 20)
        """
        return PiecewiseIID(self.distributions, self.lengths.tolist(), self.alphabet)

    def __reduce__(self) -> tuple[Any, ...]:
        counts = tuple(map(tuple, self.counts.tolist()))
        settings = tuple(self.positions.tolist()), counts, self.alphabet
        return reduced(self, (*settings, tuple(map(tuple, self.intervals.tolist()))), self.trees)

    @classmethod
    def _from_saved(
        cls, positions: Any, counts: Any, alphabet: Any, intervals: Any = None, trees: Any = None
    ) -> Self:
        counts = np.array(counts, np.int64)
        if intervals is None:
            # Version 0.1.0 saved i.i.d. pieces, and nothing that narrows a position's interval.
            bounds = np.array([0, *positions, counts.sum()])
            intervals = np.column_stack([bounds[:-2] + 1, bounds[2:] - 1])
            rows = counts[:, np.newaxis]
            trees = [
                ContextTree._from_saved(((),), row, _kt_estimates(row), 0.0, 0.0, alphabet)
                for row in rows
            ]
        intervals = np.array(intervals, np.int64).reshape(-1, 2)
        return cls(np.array(positions, np.int64), counts, alphabet, intervals, trees.copy)


def change_points(
    x: object,
    *,
    depth: int | None = None,
    changes: int | None = None,
    alphabet: AlphabetLike | None = None,
    hazard: float | None = None,
    exact: bool = False,
) -> Segmentation:
    """The most probable cut of `x` into pieces that each have their own context tree.

    Parameters
    ----------
    x
        A sequence of symbols, or a list of lists or arrays in order of time. None and NaN are gaps.
    depth
        The longest context; by default, as long as the data rewards. At 0, pieces are i.i.d.
    changes
        Exactly how many changes to find; by default, the most probable number.
    alphabet
        A size or the symbols themselves; by default, the values in `x`.
    hazard
        The prior chance of a change at each symbol; by default 1/(10n). Higher finds more.
    exact
        Try every segmentation, in quadratic time. The default search takes O(n log n), and may
        miss the best where another is nearly as probable.

    >>> import contextree as ct
    >>> ct.change_points("ab" * 100 + "aabb" * 50).positions.tolist()
    [201]

    References
    ----------
    Lungu, Papageorgiou and Kontoyiannis, "Change-point detection and segmentation of discrete data
    using Bayesian context trees", 2022.
    """
    reading = read("x", x, alphabet)
    if (size := reading.alphabet.size) > _MAX_ALPHABET:
        raise ValueError(f"x has {size} symbols, over {_MAX_ALPHABET}; use fewer bins")
    symbols = reading.separated()
    cuts, ranges, settings = native.change_points(
        symbols,
        size,
        None if depth is None else whole("depth", depth, 0, MAX_DEPTH),
        None if hazard is None else real("hazard", hazard),
        None if changes is None else whole("changes", changes),
        exact,
    )
    positions, intervals = np.array(cuts, np.int64), np.array(ranges, np.int64).reshape(-1, 2)
    present, starts = reading.indices, positions
    if not reading.is_unbroken:
        places = np.flatnonzero(present != GAP)
        starts = np.flatnonzero(symbols != GAP)[positions]
        # A change within a gap could be anywhere in it.
        intervals = np.column_stack([places[intervals[:, 0] - 1] + 1, places[intervals[:, 1]]])
        present, positions = present[places], places[positions]
    counts = np.array([np.bincount(piece, minlength=size) for piece in np.split(present, cuts)])
    trees = partial(
        _trees, Reading(symbols, reading.alphabet, [*starts.tolist(), len(symbols)]), *settings
    )
    return Segmentation(positions, counts, reading.alphabet.given, intervals, trees)


def _kt_estimates(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    weights: NDArray[np.float64] = np.add(counts, 0.5, dtype=np.float64)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def _trees(pieces: Reading, depth: int, alpha: float, split: float) -> list[ContextTree]:
    """The most probable tree of each piece, whose first contexts reach back into the last."""
    trees, symbols = [], pieces.indices
    for start, end in zip([0, *pieces.ends], pieces.ends, strict=False):
        own_depth = min(depth, int(np.count_nonzero(symbols[start:end] != GAP)) - 1)
        model = CTW(own_depth, pieces.alphabet.given, alpha=alpha, split=split)
        piece = symbols[max(start - own_depth, 0) : end]
        if (piece == GAP).any():
            model._many(symbols[start:end], [end - start], None)
        else:
            labelled, context = pieces.alphabet.labelled(piece), len(piece) - (end - start)
            if context < own_depth:
                model.restart()
            model.observe(labelled[:context])
            model.update(labelled[context:])
        trees.append(model.map_tree())
    return trees
