"""One context tree out of all that a CTW weighs."""

import itertools
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Self, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from contextree._arguments import whole
from contextree._native import sequences as native
from contextree._pickles import reduced
from contextree.sequences._estimator import Estimator
from contextree.sequences._sources import TreeSource

Context: TypeAlias = tuple[Hashable, ...]

_ROWS, _COLUMNS = 32, 8  # the most that a printed tree shows


@dataclass(frozen=True, eq=False, repr=False)
class ContextTree:
    """A tree source fitted to data, as `CTW.map_tree` and `CTW.top_trees` return it.

    Attributes
    ----------
    contexts
        The leaves, each a tuple with its oldest symbol first. Every past ends in exactly one.
    counts
        How often each symbol followed each context, in shape (contexts, alphabet).
    distributions
        The next symbol's posterior mean distribution after each context, in the same shape.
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
    counts: NDArray[np.int64]
    distributions: NDArray[np.float64]
    log2_prior: float
    log2_posterior: float
    alphabet: int | str | tuple[Hashable, ...]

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
        tables = (tuple(map(tuple, table.tolist())) for table in (self.counts, self.distributions))
        scores = self.log2_prior, self.log2_posterior
        return reduced(self, (self.contexts, *tables, *scores, self.alphabet))

    @classmethod
    def _from_saved(cls, contexts: Any, counts: Any, distributions: Any, *rest: Any) -> Self:
        return cls(contexts, np.array(counts, np.int64), np.array(distributions), *rest)

    def __repr__(self) -> str:
        return f"<ContextTree: {self._summary()}>"

    def __str__(self) -> str:
        """A table of the contexts. A large tree shows its commonest contexts and symbols."""
        totals, labels = self.counts.sum(axis=1), labels_of(self.alphabet)
        rows, columns = commonest(totals, _ROWS), commonest(self.counts.sum(axis=0), _COLUMNS)
        table = [["context", "count", *(f"P({spell([labels[at]])})" for at in columns)]]
        for row in rows:
            chances = (f"{chance:.3f}" for chance in self.distributions[row, columns])
            table.append([spell(self.contexts[row]) or "(any)", str(totals[row]), *chances])
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [self._summary(), *("  ".join(map(str.rjust, row, widths)) for row in table)]
        for left, what in (len(self) - len(rows), "contexts"), (len(labels) - _COLUMNS, "symbols"):
            if left > 0:
                lines.append(f"and {left} rarer {what}")
        return "\n".join(lines)

    def _summary(self) -> str:
        is_tiny = self.log2_posterior < -1000
        posterior = f"2^{self.log2_posterior:.0f}" if is_tiny else f"{self.posterior:.3g}"
        contexts = "1 context" if len(self) == 1 else f"{len(self)} contexts"
        return f"{contexts}, depth {self.depth}, posterior {posterior}"


def labels_of(alphabet: int | Iterable[Hashable]) -> list[Hashable]:
    """The symbols of an alphabet, in order."""
    return list(range(alphabet) if isinstance(alphabet, int) else alphabet)


def posterior_means(counts: NDArray[np.int64], alpha: float) -> NDArray[np.float64]:
    """A distribution for each row of counts, with `alpha` added to each count."""
    weights = counts.astype(np.float64)
    weights += alpha
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def spell(context: Iterable[Hashable]) -> str:
    """A context as text, with spaces between its symbols unless each is one character."""
    words = [str(symbol) for symbol in context]
    words = [word if word.isprintable() and word.strip() else repr(word) for word in words]
    return ("" if all(len(word) == 1 for word in words) else " ").join(words)


def commonest(counts: NDArray[np.int64], most: int) -> list[int]:
    """The places of the `most` highest counts, in their own order."""
    return sorted(np.argsort(-counts, kind="stable")[:most].tolist())


def top_trees(
    model: Estimator, depth: int | None, k: int, seed: int | None = None
) -> list[ContextTree]:
    """Does `CTW.top_trees`, or with a seed `CTW.sample_trees`."""
    k, alphabet = whole("k", k, 1), model._alphabet
    if 0 < model.count <= (depth or 0):
        raise ValueError(
            f"depth {depth} needs more symbols than {model.count}; learn more, or lower the depth"
        )
    trees = []
    for indices, lengths, flat, log2_prior, log2_posterior in native.top_trees(model, k, seed):
        symbols = iter(alphabet.labelled(indices).tolist())
        contexts = tuple(tuple(itertools.islice(symbols, length)) for length in lengths.tolist())
        counts = flat.reshape(-1, alphabet.size).astype(np.int64)
        means = posterior_means(counts, cast(float, model._settings["alpha"]))
        trees.append(
            ContextTree(contexts, counts, means, log2_prior, log2_posterior, alphabet.given)
        )
    return trees
