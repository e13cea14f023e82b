"""Redundancy of the sequence estimators, in bits.

Equations and lemmas are those of Vellambi, Cameron and Hutter, "Universal Compression of
Piecewise i.i.d. Sources".
"""

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike

from contextree._arguments import whole
from contextree._random import distribution_rows

_MAX_TERMS = 20_000_000


def kt_redundancy(n: int, alphabet: int = 2) -> float:
    """The most that `KT` loses to any i.i.d. source on any `n` symbols (eq. 8).

    >>> import contextree as ct
    >>> ct.bounds.kt_redundancy(1024)
    6.0
    """
    n, alphabet = whole("n", n, 1), whole("alphabet", alphabet, 2)
    return (alphabet - 1) / 2 * math.log2(n) + math.log2(alphabet)


def ctw_redundancy(n: int, leaves: int) -> float:
    """The most that binary `CTW` loses on any `n` symbols to a tree source of `leaves` contexts.

    It holds for the default `alpha`, `split` and `discount`, when the source is no deeper than
    the model.

    >>> import contextree as ct
    >>> ct.bounds.ctw_redundancy(4096, leaves=4)
    31.0
    """
    n, leaves = whole("n", n), whole("leaves", leaves, 1)
    share = n / leaves
    return leaves * (share if share < 1 else math.log2(share) / 2 + 1) + 2 * leaves - 1


def ctw_markov_gap(order: int, depth: int | None = None, alphabet: int = 2) -> int:
    """The most that `CTW(depth)` loses to `MarkovKT(order)` on any sequence (eq. 34).

    It holds for the default `alpha`, `split` and `discount`, once both models have observed the
    same first `order` symbols. Without that they start differently: `CTW` pads its context with
    zeros and learns those symbols, and `MarkovKT` does not.

    >>> import contextree as ct
    >>> ct.bounds.ctw_markov_gap(3), ct.bounds.ctw_markov_gap(3, depth=3)
    (15, 7)
    """
    order, alphabet = whole("order", order, 0, 1024), whole("alphabet", alphabet, 2)
    at_full_depth = depth is not None and whole("depth", depth, order) == order
    paying_levels = order if at_full_depth else order + 1
    return int(alphabet**paying_levels - 1) // (alphabet - 1)


def markov_kt_limit(
    distributions: ArrayLike, order: int, lengths: ArrayLike | None = None
) -> float:
    """The redundancy per symbol that `MarkovKT(order)` tends to as all pieces grow.

    With M the piece, it is H(M | `order` symbols) − H(M | one more), worked out exactly.

    Parameters
    ----------
    distributions
        One for each i.i.d. piece, as `sources.PiecewiseIID` takes them.
    order
        The estimator's order.
    lengths
        The pieces' relative lengths; equal by default.

    >>> import contextree as ct
    >>> [round(ct.bounds.markov_kt_limit([0.2, 0.8], order), 6) for order in (0, 4, 8)]
    [0.278072, 0.072996, 0.024396]
    """
    table, order = distribution_rows(distributions), whole("order", order)
    pieces, alphabet = table.shape
    shares = np.ones(pieces) if lengths is None else np.asarray(lengths, np.float64)
    if shares.shape != (pieces,) or not ((shares >= 0).all() and 0 < shares.sum() < math.inf):
        raise ValueError(f"lengths must be {pieces} numbers, none negative and not all zero")
    table, shares = table[shares > 0], shares[shares > 0] / shares.sum()

    # Contexts with the same symbol counts are alike, so the sum runs over counts.
    slots = order + alphabet - 1
    kinds = math.comb(slots, alphabet - 1)
    if kinds * alphabet * pieces > _MAX_TERMS:
        raise ValueError(f"order {order} over {alphabet} symbols has too many kinds of context")
    bars = itertools.chain.from_iterable(itertools.combinations(range(slots), alphabet - 1))
    positions = np.fromiter(bars, np.int64).reshape(kinds, alphabet - 1)
    counts = np.diff(positions, axis=1, prepend=-1, append=slots) - 1
    log_factorial = np.array([math.lgamma(count + 1) for count in range(order + 1)])
    log_contexts = log_factorial[order] - log_factorial[counts].sum(axis=1, keepdims=True)

    tiny = np.finfo(np.float64).tiny  # stands in for zero under a logarithm
    log_table = np.log(np.maximum(table, tiny))
    joint = shares * np.exp(log_contexts + counts @ log_table.T)
    following = joint @ table
    mixture = following / np.maximum(joint.sum(axis=1, keepdims=True), tiny)
    cross_entropy = -(following * np.log(np.maximum(mixture, tiny))).sum()
    entropy = -(shares @ (table * log_table)).sum()
    return max(float(cross_entropy - entropy), 0.0) / math.log(2)


def markov_kt_limit_bound(distributions: ArrayLike, order: int) -> float:
    """Lemma 1's bound on `markov_kt_limit` for pieces of equal length, per symbol.

    It falls exponentially with the order. Where the lemma's formula is undefined or vacuous, as
    it usually is at practical orders, this returns log₂ of the number of distinct pieces.

    >>> import contextree as ct
    >>> [round(ct.bounds.markov_kt_limit_bound([0.2, 0.8], order), 4) for order in (8, 500)]
    [1.0, 0.0133]
    """
    table, order = distribution_rows(distributions), whole("order", order)
    pieces, alphabet = table.shape
    distinct = np.unique(table.round(12), axis=0)
    if len(distinct) == 1:
        return 0.0
    gaps = np.diff(np.sort(distinct, axis=0), axis=0)
    epsilon, delta = gaps[gaps > 0].min() / 2, table[table > 0].min()
    error = 2 * pieces * alphabet * math.exp(-order * epsilon**2 * delta)
    trivial = math.log2(len(distinct))
    if error >= 0.5:
        return trivial
    entropy = -error * math.log2(error or 1) - (1 - error) * math.log1p(-error) / math.log(2)
    return min(entropy + 2 * error * math.log2(pieces), trivial)
