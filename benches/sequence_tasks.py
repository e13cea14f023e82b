"""The made and real data of the sequence benchmarks, and the usual alternatives to compare with."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import contextree as ct

FOUR_LEAVES = ct.sources.TreeSource({(0,): 0.7, (0, 1): 0.3, (0, 1, 1): 0.8, (1, 1, 1): 0.4})
STATIONARY = {
    "stays with 0.9": ct.sources.TreeSource({(0,): 0.1, (1,): 0.9}),
    "stays with 0.99": ct.sources.TreeSource({(0,): 0.01, (1,): 0.99}),
    "four leaves": FOUR_LEAVES,
    "four symbols, order 2": ct.sources.TreeSource(
        dict(zip(np.ndindex(4, 4), np.random.default_rng(0).dirichlet([0.5] * 4, 16), strict=True))
    ),
}


def sentences(path: Path) -> list[list[str]]:
    """The words of each sentence in the first 3 MB of a text, in lower case."""
    text = path.read_bytes()[:3_000_000].decode("latin-1").lower()
    return [words for part in re.split(r"[.!?]", text) if (words := re.findall(r"[a-z']+", part))]


def trigrams(sequences: list[list[str]]) -> Iterator[tuple[str, str, str]]:
    for words in sequences:
        yield from zip(["^", "^", *words], ["^", *words], words, strict=False)


class KneserNey:
    """An interpolated Kneser-Ney trigram with a discount of 0.75, counted in dicts."""

    def __init__(self, sequences: list[list[str]], vocabulary: int) -> None:
        self.vocabulary, self.orders = vocabulary, []
        counts = Counter(trigrams(sequences))
        for _ in range(3):
            totals, kinds = Counter(), Counter(gram[:-1] for gram in counts)
            for gram, count in counts.items():
                totals[gram[:-1]] += count
            self.orders.insert(0, (counts, totals, kinds))
            counts = Counter(gram[1:] for gram in counts)

    def bits(self, sequences: list[list[str]]) -> float:
        total = 0.0
        for trigram in trigrams(sequences):
            chance = 1 / self.vocabulary
            for order, (counts, totals, kinds) in enumerate(self.orders):
                gram = trigram[2 - order :]
                if seen := totals[gram[:-1]]:
                    chance = (max(counts[gram] - 0.75, 0) + 0.75 * kinds[gram[:-1]] * chance) / seen
            total -= math.log2(chance)
        return total


def spike_trains(
    seed: int, count: int = 12, links: int = 15, steps: int = 50_000
) -> tuple[np.ndarray, np.ndarray]:
    """Trains with base rates from 0.003 to 0.05, and the lag of each link, or 0 for none.

    A spike adds 0.05 to its target's chance, after a lag of 1 to 5.
    """
    rng = np.random.default_rng(seed)
    lags = np.zeros((count, count), int)
    pairs = np.flatnonzero(~np.eye(count, dtype=bool))
    lags.flat[rng.choice(pairs, links, replace=False)] = rng.integers(1, 6, links)
    margins = rng.random((count, steps)) - rng.uniform(0.003, 0.05, (count, 1))
    spikes, before = margins < 0, None
    # Spikes only ever add spikes, so repeating reaches what a step-by-step run would.
    while not np.array_equal(spikes, before):
        drive = np.zeros((count, steps))
        for source, target in zip(*np.nonzero(lags), strict=True):
            lag = lags[source, target]
            drive[target, lag:] += 0.05 * spikes[source, :-lag]
        spikes, before = margins < drive, spikes
    return spikes.astype(np.uint8), lags


def plug_in_transfer_entropy(trains: np.ndarray, max_lag: int = 16) -> np.ndarray:
    """For each pair of binary series, the most over the lags, given the target's last step."""
    rates = np.zeros((len(trains), len(trains)))
    for target, y in enumerate(trains):
        own = 4 * y[max_lag:] + 2 * y[max_lag - 1 : -1]
        for source in set(range(len(trains))) - {target}:
            columns = (trains[source, max_lag - lag : -lag] for lag in range(1, max_lag + 1))
            n = (
                np.array([np.bincount(own + x, minlength=8) for x in columns]).reshape(-1, 2, 2, 2)
                + 1e-12
            )
            ratio = (
                n
                * n.sum((1, 3), keepdims=True)
                / (n.sum(1, keepdims=True) * n.sum(3, keepdims=True))
            )
            rates[source, target] = (n * np.log2(ratio)).sum((1, 2, 3)).max() / len(own)
    return rates


def area_under_curve(scores: np.ndarray, lags: np.ndarray) -> float:
    """The chance that a link scores above a pair without one. A tie counts half."""
    others = scores[(lags == 0) & ~np.eye(len(lags), dtype=bool)]
    return float((np.sign(scores[lags > 0][:, np.newaxis] - others).mean() + 1) / 2)


def true_rate(source: ct.sources.TreeSource) -> float:
    """The entropy rate, from the source's own code length over a long sample."""
    return source.code_length(source.sample(4_000_000, seed=0)) / 4_000_000
