"""What followed each leaf of a context tree, without a row for every symbol that never did."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class LeafTable:
    """A count and a probability for each leaf and symbol that occurred together.

    `floors` has each leaf's probability of any other symbol.
    """

    leaves: NDArray[np.int64]
    symbols: NDArray[np.int64]
    counts: NDArray[np.int64]
    chances: NDArray[np.float64]
    floors: NDArray[np.float64]
    size: int
    max_bytes: int | None

    @classmethod
    def of_counts(
        cls, cells: NDArray[np.int64], shape: tuple[int, int], alpha: float, max_bytes: int | None
    ) -> Self:
        """The posterior means for rows of a leaf, a symbol and a count."""
        leaves, symbols, counts = cells.T
        totals = np.bincount(leaves, counts, shape[0]) + alpha * shape[1]
        chances = (counts + alpha) / totals[leaves]
        return cls(leaves, symbols, counts, chances, alpha / totals, shape[1], max_bytes)

    @classmethod
    def of_tables(cls, counts: NDArray[np.int64], chances: NDArray[np.float64]) -> Self:
        leaves, symbols = np.nonzero(counts)
        seen = counts[leaves, symbols], chances[leaves, symbols]
        return cls(leaves, symbols, *seen, chances.min(axis=1), counts.shape[1], None)

    def saved(self) -> tuple[Any, ...]:
        arrays = self.leaves, self.symbols, self.counts, self.chances, self.floors
        return *(tuple(array.tolist()) for array in arrays), self.size, self.max_bytes

    @classmethod
    def from_saved(cls, saved: tuple[Any, ...]) -> Self:
        leaves, symbols, counts = np.array(saved[:3], np.int64)
        return cls(leaves, symbols, counts, np.array(saved[3]), np.array(saved[4]), *saved[5:])

    def leaf_totals(self) -> NDArray[np.int64]:
        return np.bincount(self.leaves, self.counts, len(self.floors)).astype(np.int64)

    def commonest_symbols(self, most: int) -> list[int]:
        """So many of them, in their own order."""
        firsts = np.arange(min(most, self.size))
        symbols, places = np.unique(np.append(self.symbols, firsts), return_inverse=True)
        totals = np.bincount(places[: len(self.counts)], self.counts, len(symbols))
        return [int(symbols[at]) for at in commonest(totals, most)]

    def chances_of(self, symbol: int) -> NDArray[np.float64]:
        """One symbol's probability after each leaf."""
        column, is_seen = self.floors.copy(), self.symbols == symbol
        column[self.leaves[is_seen]] = self.chances[is_seen]
        return column

    def all_counts(self) -> NDArray[np.int64]:
        table = np.zeros(self._checked_shape(), np.int64)
        table[self.leaves, self.symbols] = self.counts
        return table

    def all_chances(self) -> NDArray[np.float64]:
        table = np.full(self._checked_shape(), self.floors[:, np.newaxis])
        table[self.leaves, self.symbols] = self.chances
        return table

    def _checked_shape(self) -> tuple[int, int]:
        if self.max_bytes is not None and 8 * len(self.floors) * self.size > self.max_bytes:
            raise MemoryError(
                f"a table of {len(self.floors)} contexts by {self.size} symbols would take more "
                f"than max_bytes={self.max_bytes}; raise the model's max_bytes"
            )
        return len(self.floors), self.size


def commonest(counts: NDArray[Any], most: int) -> list[int]:
    """The places of the `most` highest counts, in their own order."""
    return sorted(np.argsort(-counts, kind="stable")[:most].tolist())
