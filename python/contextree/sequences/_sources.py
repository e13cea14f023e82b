"""Random sources with known code lengths."""

import itertools
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from contextree._arguments import whole
from contextree._native.sequences import draw_from_contexts
from contextree._pickles import own_attributes, reduced
from contextree._random import Seed, distribution_rows, generator, native_seed
from contextree.sequences._alphabet import Alphabet, AlphabetLike

type _Rows = tuple[tuple[float, ...], ...]

_PIECE = 2**18  # symbols scored at once, which bounds the temporary arrays


class _Source:
    """What sources share: a table of distributions over an alphabet."""

    def __init__(self, distributions: ArrayLike, alphabet: AlphabetLike | None) -> None:
        self._table = distribution_rows(distributions)
        size = self._table.shape[1]
        self._alphabet = Alphabet(size if alphabet is None else alphabet)
        if self._alphabet.size != size:
            raise ValueError(
                f"the alphabet has {self._alphabet.size} symbols, and the distributions {size}"
            )

    def surprisal(self, symbols: object) -> NDArray[np.float64]:
        """Each symbol's true cost in bits; infinite for one that cannot occur.

        >>> import contextree as ct
        >>> ct.sources.PiecewiseIID([0.5, 0.25], [1, 1]).surprisal([1, 1])
        array([1., 2.])
        """
        indices = self._alphabet.indices(symbols)
        result, chances = np.empty(len(indices)), self._table.ravel()
        with np.errstate(divide="ignore"):
            # The logarithms are those of the table or of the symbols, whichever are fewer.
            costs = 0.0 - np.log2(chances) if len(chances) <= len(indices) else None
            for start in range(0, len(indices), _PIECE):
                times = slice(start, min(start + _PIECE, len(indices)))
                cells = self._row_starts(indices, times)
                cells += indices[times]
                if costs is None:
                    result[times] = 0.0 - np.log2(chances[cells])
                else:
                    costs.take(cells, out=result[times], mode="clip")
        return result

    def code_length(self, symbols: object) -> float:
        """−log₂ of the probability that the source starts with `symbols`.

        >>> import contextree as ct
        >>> ct.sources.PiecewiseIID([0.5, 0.25], [1, 1]).code_length([1, 1])
        3.0
        """
        return float(self.surprisal(symbols).sum())

    def _reduced(self, layout: tuple[Any, ...], *made: str) -> tuple[Any, ...]:
        """What `__reduce__` returns. `made` names the attributes that `__init__` makes."""
        others = own_attributes(self, ("_table", "_alphabet", *made))
        rows = tuple(map(tuple, self._table.tolist()))
        return *reduced(self, (rows, layout, self._alphabet.given)), others or None

    def _keep_exactly(self, rows: _Rows) -> Self:
        """Undoes the rounding that came of normalising saved rows a second time."""
        self._table.flags.writeable = True
        self._table[:] = rows
        self._table.flags.writeable = False
        return self

    def _row_starts(self, indices: NDArray[Any], times: slice) -> NDArray[np.intp]:
        """Where in the flat table the distribution of the symbol at each of `times` starts."""
        raise NotImplementedError


class PiecewiseIID(_Source):
    """Pieces of i.i.d. symbols, one after another.

    Parameters
    ----------
    distributions
        One for each piece. A lone number is the chance of the second of two symbols.
    lengths
        The number of symbols in each piece.
    alphabet
        The symbols' labels, if they have any.

    >>> import contextree as ct
    >>> source = ct.sources.PiecewiseIID([[1, 0, 0], [0, 0, 1]], [2, 3], alphabet="abc")
    >>> "".join(source.sample())
    'aaccc'
    """

    def __init__(
        self, distributions: ArrayLike, lengths: Iterable[int], alphabet: AlphabetLike | None = None
    ) -> None:
        super().__init__(distributions, alphabet)
        self.distributions = self._table
        if not isinstance(lengths, Iterable):
            raise TypeError(f"lengths must have a length for each piece, not be {lengths!r}")
        self.lengths = tuple(whole("a length", length) for length in lengths)
        if len(self.lengths) != len(self._table):
            raise ValueError(
                f"{len(self._table)} distributions need as many lengths, not {len(self.lengths)}"
            )
        self._total = whole("the total length", sum(self.lengths))
        self._ends = np.cumsum(self.lengths)
        self._starts = self._ends - self.lengths

    def sample(self, n: int | None = None, seed: Seed = None) -> NDArray[Any]:
        """Draw the first `n` symbols, by default all.

        >>> import contextree as ct
        >>> ct.sources.PiecewiseIID([0, 1], [2, 2]).sample(3).tolist()
        [0, 0, 1]
        """
        n = self._total if n is None else whole("n", n, 0, self._total)
        rng, leaf = generator(seed), np.zeros((1, self._alphabet.size), np.uint32)
        lengths = np.diff(np.minimum(self._ends, n), prepend=0).tolist()
        pieces = [
            draw_from_contexts(leaf, row[None], length, native_seed(rng))
            for row, length in zip(self._table, lengths, strict=True)
        ]
        return self._alphabet.labelled(np.concatenate(pieces))

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reduced(self.lengths, "distributions", "lengths", "_total", "_starts", "_ends")

    @classmethod
    def _from_saved(cls, rows: _Rows, lengths: tuple[int, ...], alphabet: AlphabetLike) -> Self:
        source = cls.__new__(cls)
        PiecewiseIID.__init__(source, rows, lengths, alphabet)
        return source._keep_exactly(rows)

    def __repr__(self) -> str:
        return f"PiecewiseIID({self._table.tolist()}, {self.lengths}, {self._alphabet.given!r})"

    def _row_starts(self, indices: NDArray[Any], times: slice) -> NDArray[np.intp]:
        if len(indices) > self._total:
            raise ValueError(f"the source has {self._total} symbols, not {len(indices)}")
        lengths = np.minimum(self._ends, times.stop) - np.maximum(self._starts, times.start)
        return np.arange(0, self._table.size, self._alphabet.size).repeat(np.maximum(lengths, 0))


class TreeSource(_Source):
    """A source in which the latest symbols pick the next one's distribution.

    Parameters
    ----------
    contexts
        The distribution after each context: a tuple of symbols, oldest first. Every past must end
        in exactly one of them. A lone number is the chance of the second of two symbols. As in
        `CTW`, the first symbol of the alphabet precedes the data.
    alphabet
        The symbols' labels, if they have any.

    >>> import contextree as ct
    >>> source = ct.sources.TreeSource({(0,): 0.7, (0, 1): 0.3, (0, 1, 1): 0.8, (1, 1, 1): 0.4})
    >>> source.depth, round(source.code_length([1, 1]), 3)
    (3, 2.252)
    """

    def __init__(self, contexts: Mapping[Any, Any], alphabet: AlphabetLike | None = None) -> None:
        if not isinstance(contexts, Mapping):
            raise TypeError(
                f"contexts must map each context to a distribution, not be {contexts!r}"
            )
        super().__init__(list(contexts.values()), alphabet)
        for context in contexts:
            if not isinstance(context, Iterable):
                raise TypeError(f"a context is a tuple of symbols: write ({context!r},)")
        paths = list(map(self._path, contexts))
        self.depth = max(map(len, paths))
        self.contexts = dict(zip(map(self._labelled, paths), self._table, strict=True))

        # The leaves' and inner nodes' suffixes, numbered so that the root is 0.
        inner = {path[start:] for path in paths for start in range(1, len(path) + 1)}
        leaves = {path: row for row, path in enumerate(paths)}
        for row, path in enumerate(paths):
            if path in inner or leaves[path] != row:
                raise ValueError(f"the context {self._labelled(path)} is the end of another")
        nodes = {path: node for node, path in enumerate(sorted({*inner, *leaves}, key=len))}
        self._children = np.zeros((len(nodes), self._alphabet.size), np.uint32)
        for path, symbol in itertools.product(inner, range(self._alphabet.size)):
            if (symbol, *path) not in nodes:
                raise ValueError(
                    f"no context covers a past that ends in {self._labelled((symbol, *path))}"
                )
            self._children[nodes[path], symbol] = nodes[symbol, *path]
        self._node_rows = np.array([leaves.get(path, 0) for path in nodes])

    def sample(self, n: int, seed: Seed = None) -> NDArray[Any]:
        """Draw `n` symbols.

        >>> import contextree as ct
        >>> ct.sources.TreeSource({(0,): 1, (1,): 0}).sample(4).tolist()
        [1, 0, 1, 0]
        """
        table = self._table[self._node_rows]
        drawn = draw_from_contexts(self._children, table, whole("n", n), native_seed(seed))
        return self._alphabet.labelled(drawn)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reduced(tuple(self.contexts), "depth", "contexts", "_children", "_node_rows")

    @classmethod
    def _from_saved(cls, rows: _Rows, contexts: tuple[Any, ...], alphabet: AlphabetLike) -> Self:
        source = cls.__new__(cls)
        TreeSource.__init__(source, dict(zip(contexts, rows, strict=True)), alphabet)
        return source._keep_exactly(rows)

    def __repr__(self) -> str:
        contexts = {context: row.tolist() for context, row in self.contexts.items()}
        return f"TreeSource({contexts}, {self._alphabet.given!r})"

    def _path(self, context: Iterable[Hashable]) -> tuple[int, ...]:
        return tuple(map(self._alphabet.index_of, context))

    def _labelled(self, path: tuple[int, ...]) -> tuple[Hashable, ...]:
        if self._alphabet.index is None:
            return path
        return tuple(self._alphabet.labelled(np.array(path, np.intp)).tolist())

    def _row_starts(self, indices: NDArray[Any], times: slice) -> NDArray[np.intp]:
        children, size = self._children.ravel(), self._alphabet.size
        past = indices[max(times.start - self.depth, 0) : times.stop]
        past = np.concatenate([np.zeros(max(self.depth - times.start, 0), past.dtype), past])
        descending = np.arange(times.stop - times.start)
        leaves, nodes = np.zeros_like(descending), np.zeros_like(descending)
        for back in range(1, self.depth + 1):
            nodes = children[nodes * size + past[self.depth - back :][descending]].astype(np.intp)
            leaves[descending] = nodes
            inner = np.flatnonzero(children[nodes * size])
            descending, nodes = descending[inner], nodes[inner]
        return np.asarray(self._node_rows[leaves] * size)
