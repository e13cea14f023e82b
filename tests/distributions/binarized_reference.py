"""Binarized CTW from its definition: every context tree enumerated, in exact fractions."""

import itertools
import math
from collections import Counter
from fractions import Fraction
from functools import cache

HALF = Fraction(1, 2)


@cache
def kt(zeros, ones):
    rising = [math.prod(range(1, 2 * count, 2)) for count in (zeros, ones)]
    return Fraction(rising[0] * rising[1], 2 ** (zeros + ones) * math.factorial(zeros + ones))


@cache
def trees(depth):
    """Each complete tree no deeper than `depth`, as its prior and its leaves' contexts."""
    if depth == 0:
        return [(Fraction(1), [()])]
    found = [(HALF, [()])]
    for (left_prior, left), (right_prior, right) in itertools.product(trees(depth - 1), repeat=2):
        leaves = [(0, *leaf) for leaf in left] + [(1, *leaf) for leaf in right]
        found.append((HALF * left_prior * right_prior, leaves))
    return found


def ctw(pairs, depth):
    """The probability of the bits in `pairs` of (context, bit), contexts nearest first."""
    counts = Counter((context[:d], bit) for context, bit in pairs for d in range(depth + 1))
    return sum(
        prior * math.prod(kt(counts[leaf, 0], counts[leaf, 1]) for leaf in leaves)
        for prior, leaves in trees(depth)
    )


def code(value, size):
    return tuple(value >> shift & 1 for shift in reversed(range((size - 1).bit_length())))


def block(rows, sizes, parents):
    """The probability of `rows` when field f depends on the fields `parents[f]`, nearest first."""
    total = Fraction(1)
    for field, size in enumerate(sizes):
        valid = [code(value, size) for value in range(size)]
        for i in range(len(valid[0])):
            pairs = []
            for row in rows:
                own = code(row[field], size)
                if any(other[: i + 1] == (*own[:i], 1) for other in valid):  # else it is forced
                    above = [code(row[f], sizes[f])[::-1] for f in parents[field]]
                    pairs.append((sum(above, own[:i][::-1]), own[i]))
            total *= ctw(pairs, len(pairs[0][0])) if pairs else 1
    return total


def in_order(order):
    return {field: order[:i][::-1] for i, field in enumerate(order)}


def mixture(rows, sizes, networks):
    return sum(block(rows, sizes, parents) for parents in networks) / len(networks)


def predictive(rows, state, sizes, networks):
    return mixture([*rows, state], sizes, networks) / mixture(rows, sizes, networks)


def pseudo_count(rows, state, sizes, networks):
    before = predictive(rows, state, sizes, networks)
    after = predictive([*rows, state], state, sizes, networks)
    return before * (1 - after) / (after - before)
