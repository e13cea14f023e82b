"""One context tree out of all that a CTW weighs."""

import itertools
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from contextree._arguments import whole
from contextree._native import sequences as native
from contextree._pickles import reduced
from contextree.sequences._estimator import Estimator
from contextree.sequences._leaves import LeafTable, commonest
from contextree.sequences._sources import TreeSource

type Context = tuple[Hashable, ...]

_ROWS, _COLUMNS = 32, 8  # the most that a printed tree shows


@dataclass(frozen=True, eq=False, repr=False)
class ContextTree:
    """A tree source fitted to data, as `CTW.map_tree` and `CTW.top_trees` return it.

    Attributes
    ----------
    contexts
        The leaves, each a tuple with its oldest symbol first. Every past ends in exactly one.
    log2_prior, log2_posterior
        log₂ of the tree's probability before and after the data.
    alphabet
        The alphabet's size, or its labels in the order of the columns.

    >>> import contextree as ct
    >>> model = ct.CTW(4, "ab")
    >>> _ = model.update("baa" * 100)
    >>> model.map_tree().contexts
    (('a', 'a'), ('b', 'a'), ('b',))
    """

    contexts: tuple[Context, ...]
    log2_prior: float
    log2_posterior: float
    alphabet: int | str | tuple[Hashable, ...]
    _table: LeafTable

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """How often each symbol followed each context, in shape (contexts, alphabet).

        It is made when first asked for, and raises `MemoryError` if it would take more than the
        model's `max_bytes`.

        >>> import contextree as ct
        >>> model = ct.CTW(1)
        >>> _ = model.update([1, 0] * 100)
        >>> model.map_tree().counts.tolist()
        [[0, 100], [100, 0]]
        """
        return self._table.all_counts()

    @cached_property
    def distributions(self) -> NDArray[np.float64]:
        """The next symbol's posterior mean distribution after each context, laid out as `counts`.

        >>> import contextree as ct
        >>> model = ct.CTW(1)
        >>> _ = model.update([1, 0] * 49)
        >>> model.map_tree().distributions.tolist()
        [[0.01, 0.99], [0.99, 0.01]]
        """
        return self._table.all_chances()

    @property
    def posterior(self) -> float:
        """The tree's probability given the data. For large trees, see `log2_posterior`.

        >>> import contextree as ct
        >>> model = ct.CTW(1)
        >>> _ = model.update([0, 1] * 100)
        >>> round(model.map_tree().posterior, 3)
        1.0
        """
        return float(2.0**self.log2_posterior)

    @property
    def depth(self) -> int:
        """The symbols in the longest context.

        >>> import contextree as ct
        >>> model = ct.CTW(8)
        >>> _ = model.update([1, 0, 0] * 100)
        >>> model.map_tree().depth
        2
        """
        return max(map(len, self.contexts))

    def to_source(self) -> TreeSource:
        """The source with these contexts and distributions.

        >>> import contextree as ct
        >>> model = ct.CTW(4, "ab")
        >>> _ = model.update("ba" * 5000)
        >>> "".join(model.map_tree().to_source().sample(6, seed=0))
        'bababa'
        """
        return TreeSource(dict(zip(self.contexts, self.distributions, strict=True)), self.alphabet)

    def __len__(self) -> int:
        return len(self.contexts)

    def __reduce__(self) -> tuple[Any, ...]:
        scores = self.log2_prior, self.log2_posterior
        return reduced(self, (self.contexts, self._table.saved(), None, *scores, self.alphabet))

    @classmethod
    def _from_saved(cls, contexts: Any, counts: Any, distributions: Any, *rest: Any) -> Self:
        if distributions is None:
            table = LeafTable.from_saved(counts)
        else:  # version 0.1.0 saved both tables whole
            table = LeafTable.of_tables(np.array(counts, np.int64), np.array(distributions))
        log2_prior, log2_posterior, alphabet = rest
        return cls(contexts, log2_prior, log2_posterior, alphabet, table)

    def __repr__(self) -> str:
        return f"<ContextTree: {self._summary()}>"

    def __str__(self) -> str:
        """A table of the contexts. A large tree shows its commonest contexts and symbols."""
        totals, labels = self._table.leaf_totals(), labels_of(self.alphabet)
        rows, columns = commonest(totals, _ROWS), self._table.commonest_symbols(_COLUMNS)
        shown = np.column_stack([self._table.chances_of(symbol) for symbol in columns])
        table = [["context", "count", *(f"P({spell([labels[at]])})" for at in columns)]]
        for row in rows:
            chances = (f"{chance:.3f}" for chance in shown[row])
            table.append([spell(self.contexts[row]) or "(any)", str(totals[row]), *chances])
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [
            self._summary(),
            *("  ".join(map(str.rjust, row, widths, strict=True)) for row in table),
        ]
        for left, what in (len(self) - len(rows), "contexts"), (len(labels) - _COLUMNS, "symbols"):
            if left > 0:
                lines.append(f"and {left} rarer {what}")
        return "\n".join(lines)

    def _summary(self) -> str:
        is_tiny = self.log2_posterior < -1000
        posterior = f"2^{self.log2_posterior:.0f}" if is_tiny else f"{self.posterior:.3g}"
        contexts = "1 context" if len(self) == 1 else f"{len(self)} contexts"
        return f"{contexts}, depth {self.depth}, posterior {posterior}"


def labels_of(alphabet: int | Sequence[Hashable]) -> Sequence[Hashable]:
    """The symbols of an alphabet, in order."""
    return range(alphabet) if isinstance(alphabet, int) else alphabet


def spell(context: Iterable[Hashable]) -> str:
    """A context as text, with spaces between its symbols unless each is one character."""
    words = [str(symbol) for symbol in context]
    words = [word if word.isprintable() and word.strip() else repr(word) for word in words]
    return ("" if all(len(word) == 1 for word in words) else " ").join(words)


def top_trees(
    model: Estimator, depth: int | None, k: int, seed: int | None = None
) -> list[ContextTree]:
    """Does `CTW.top_trees`, or with a seed `CTW.sample_trees`."""
    k, alphabet = whole("k", k, 1), model._alphabet
    if 0 < model.count <= (depth or 0):
        raise ValueError(
            f"depth {depth} needs more symbols than {model.count}; learn more, or lower the depth"
        )
    trees, alpha = [], cast(float, model._settings["alpha"])
    for indices, lengths, flat, log2_prior, log2_posterior in native.top_trees(model, k, seed):
        symbols = iter(alphabet.labelled(indices).tolist())
        contexts = tuple(tuple(itertools.islice(symbols, length)) for length in lengths.tolist())
        cells, shape = flat.view(np.int64).reshape(-1, 3), (len(contexts), alphabet.size)
        table = LeafTable.of_counts(cells, shape, alpha, model.max_bytes)
        trees.append(ContextTree(contexts, log2_prior, log2_posterior, alphabet.given, table))
    return trees
