"""The few lines of dicts or numpy that a user would write in place of each kind of call."""

import heapq
import math
import random
from collections import Counter, defaultdict

import numpy as np


class Ngrams:
    """Add-half counts of what followed each context of one length."""

    def __init__(self, depth, alphabet):
        self.counts, self.context, self.alphabet = defaultdict(Counter), (0,) * depth, alphabet

    def prob(self, symbol):
        seen = self.counts[self.context]
        return (seen[symbol] + 0.5) / (seen.total() + self.alphabet / 2)

    def predict(self):
        seen, chances = self.counts[self.context], np.full(self.alphabet, 0.5)
        chances[list(seen)] += list(seen.values())
        return chances / chances.sum()

    def observe(self, symbol):
        self.context = (*self.context, symbol)[1:]

    def update(self, symbols):
        bits = 0.0
        for symbol in symbols:
            bits -= math.log2(self.prob(symbol))
            self.counts[self.context][symbol] += 1
            self.observe(symbol)
        return bits

    def top(self, k):
        return heapq.nlargest(k, enumerate(self.predict()), key=lambda pair: pair[1])

    def sample(self, n):
        for _ in range(n):
            seen = self.counts[self.context] or {0: 1}
            self.observe(random.choices(list(seen), list(seen.values()))[0])


class Table:
    """Add-half counts of rows, in an array with an axis for each column."""

    def __init__(self, shape):
        self.counts = np.full(shape, 0.5)

    def update(self, rows):
        np.add.at(self.counts, tuple(rows.T), 1)
        return self

    def pmf(self):
        return self.counts / self.counts.sum()

    def prob(self, rows):
        return self.counts[tuple(rows.T)] / self.counts.sum()

    def predict(self, rows):
        counts = self.counts[tuple(rows.T)]
        return counts / counts.sum(-1, keepdims=True)

    def sample(self, n):
        drawn = np.random.default_rng().choice(self.counts.size, n, p=self.pmf().ravel())
        return np.unravel_index(drawn, self.counts.shape)


def entropy(*columns):
    """The plug-in entropy of some columns together."""
    codes = np.ravel_multi_index(columns, [column.max() + 1 for column in columns])
    shares = np.unique(codes, return_counts=True)[1] / len(codes)
    return -(shares * np.log2(shares)).sum()


def entropy_rate(x):
    return entropy(x[2:], x[1:-1], x[:-2]) - entropy(x[1:-1], x[:-2])


def transfer_entropy(x, y, lags):
    """The plug-in estimate at the best lag."""
    now, past = y[lags:], y[lags - 1 : -1]
    sources = (x[lags - lag : -lag] for lag in range(1, lags + 1))
    gains = (entropy(past, source) - entropy(now, past, source) for source in sources)
    return entropy(now, past) - entropy(past) + max(gains)


def best_cut(x):
    """The best of 64 places at which to cut in two, by pairs of symbols."""

    def bits(part):
        return len(part) * (entropy(part[1:], part[:-1]) - entropy(part[:-1]))

    places = np.linspace(2, len(x) - 2, 64, dtype=int)
    return min(places, key=lambda at: bits(x[:at]) + bits(x[at:]))


def stationary(table, policy):
    """The stationary distribution of a `Table` of states, actions and next states."""
    chain = np.einsum("sa,san->sn", policy, table.counts / table.counts.sum(-1, keepdims=True))
    return np.linalg.solve(np.eye(len(chain)) - chain.T + 1, np.ones(len(chain)))


def markov_limit(chances, order):
    """H(piece | `order` bits) − H(piece | one more), for equally long pieces of i.i.d. bits."""

    def left(bits):
        ones = np.arange(bits + 1)[:, None]
        ways = np.array([[float(math.comb(bits, it))] for it in range(bits + 1)])
        joint = ways * chances**ones * (1 - chances) ** (bits - ones) / len(chances) + 1e-300
        return -(joint * np.log2(joint / joint.sum(1, keepdims=True))).sum()

    return left(order) - left(order + 1)
