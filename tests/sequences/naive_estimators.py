"""Each estimator's block probability, straight from its definition, in exact fractions."""

import itertools
from collections import Counter, defaultdict
from fractions import Fraction
from math import prod

HALF = Fraction(1, 2)


def kt(symbols, d=2, alpha=HALF, discount=0):
    counts, probability = Counter(), Fraction(1)
    for symbol in symbols:
        probability *= (counts[symbol] + alpha) / (counts.total() + d * alpha)
        counts = Counter({seen: count * (1 - discount) for seen, count in counts.items()})
        counts[symbol] += 1
    return probability


def markov_kt(symbols, order, d=2):
    following = defaultdict(list)
    for at in range(order, len(symbols)):
        following[tuple(symbols[at - order : at])].append(symbols[at])
    return Fraction(1, d) ** min(order, len(symbols)) * prod(kt(x, d) for x in following.values())


def with_contexts(symbols, depth):
    """Each symbol after its context, nearest first."""
    padded = [0] * depth + list(symbols)
    return [(tuple(padded[at : at + depth][::-1]), symbol) for at, symbol in enumerate(symbols)]


def trees(depth, d, split, stem=()):
    """Every tree's leaves, and its prior probability."""
    if len(stem) == depth:
        return [([stem], Fraction(1))]
    subtrees = [trees(depth, d, split, (*stem, symbol)) for symbol in range(d)]
    return [([stem], 1 - split)] + [
        ([leaf for leaves, _ in parts for leaf in leaves], split * prod(p for _, p in parts))
        for parts in itertools.product(*subtrees)
    ]


def mix_all_trees(pairs, depth, branches, d, split=HALF, **leaf_rule):
    def at_leaf(leaf):
        return kt([x for context, x in pairs if context[: len(leaf)] == leaf], d, **leaf_rule)

    return sum(
        prior * prod(map(at_leaf, leaves)) for leaves, prior in trees(depth, branches, split)
    )


def ctw(symbols, depth, d=2, **settings):
    return mix_all_trees(with_contexts(symbols, depth), depth, d, d, **settings)


def deep_ctw(pairs, d=2, level=0):
    """CTW by its recursion, for depths at which the trees are too many to list."""
    own = kt([symbol for _, symbol in pairs], d)
    if len({context for context, _ in pairs}) <= 1:
        return own
    groups = [[pair for pair in pairs if pair[0][level] == symbol] for symbol in range(d)]
    return (own + prod(deep_ctw(group, d, level + 1) for group in groups)) / 2


def decomposed_ctw(symbols, depth, d, **settings):
    width, decisions = (d - 1).bit_length(), defaultdict(list)
    codes = [format(symbol, f"0{width}b") for symbol in range(d)]
    for context, symbol in with_contexts(symbols, depth):
        for place, bit in enumerate(codes[symbol]):
            prefix = codes[symbol][:place]
            if any(code.startswith(prefix + "1") for code in codes):
                decisions[prefix].append((context, int(bit)))
    return prod(mix_all_trees(pairs, depth, d, 2, **settings) for pairs in decisions.values())


def cts(
    symbols, depth, d=2, alpha=Fraction(1, 16), split=Fraction(37, 40), discount=Fraction(1, 50)
):
    seen, weights, probability = defaultdict(list), defaultdict(lambda: 1 - split), 1
    for time, (context, symbol) in enumerate(with_contexts(symbols, depth)):
        rate, mixed = Fraction(1, time + 3), None
        for node in (context[:length] for length in range(depth, -1, -1)):
            own = kt([*seen[node], symbol], d, alpha, discount) / kt(seen[node], d, alpha, discount)
            mixed = own if mixed is None else weights[node] * own + (1 - weights[node]) * mixed
            weights[node] = rate + (1 - 2 * rate) * weights[node] * own / mixed
            seen[node].append(symbol)
        probability *= mixed
    return probability


def partitions(depth, start, n):
    """Every dyadic partition of the times from `start` that are below `n`, and its prior."""
    if start >= n:
        return [([], Fraction(1))]
    whole = [slice(start, start + 2**depth)]
    if depth == 0:
        return [(whole, Fraction(1))]
    halves = [partitions(depth - 1, first, n) for first in (start, start + 2 ** (depth - 1))]
    splits = [(a + b, p * q / 2) for (a, p), (b, q) in itertools.product(*halves)]
    return [(whole, HALF), *splits]


def ptw(symbols, depth, base=kt):
    if depth is None:
        steps = [(i, (i - 1).bit_length()) for i in range(1, len(symbols) + 1)]
        return prod(ptw(symbols[:i], at, base) / ptw(symbols[: i - 1], at, base) for i, at in steps)
    return sum(
        prior * prod(base(symbols[segment]) for segment in segments)
        for segments, prior in partitions(depth, 0, len(symbols))
    )


def willems(age, time):
    return Fraction(1, 2 * age)


def piecewise_kt(symbols, d=2, chance=willems):
    total = 0
    for changes in itertools.product([False, True], repeat=len(symbols) - 1):
        start, weight = 0, 1
        for time, changed in enumerate(changes, 1):
            weight *= chance(time - start, time) if changed else 1 - chance(time - start, time)
            if changed:
                start, weight = time, weight * kt(symbols[start:time], d)
        total += weight * kt(symbols[start:], d)
    return total


def pruned_piecewise_kt(symbols, max_starts, d=2):
    weights, probability = {0: Fraction(1)}, 1
    for time in range(1, len(symbols) + 1):
        for start in weights:
            weights[start] *= kt(symbols[start:time], d) / kt(symbols[start : time - 1], d)
        probability *= sum(weights.values())
        changed = {start: weight * willems(time - start, time) for start, weight in weights.items()}
        weights = {start: weights[start] - changed[start] for start in weights}
        kept = Counter({**weights, time: sum(changed.values())}).most_common(max_starts)
        weights = {start: weight / sum(w for _, w in kept) for start, weight in kept}
    return probability
