"""The most probable trees, against an enumeration of all trees."""

import itertools
import math
import pickle
from collections import Counter, defaultdict

import numpy as np
import pytest

import contextree as ct

EXAMPLE = {(0,): 0.7, (0, 1): 0.3, (0, 1, 1): 0.8, (1, 1, 1): 0.4}


def count_contexts(x, depth, size):
    counts, padded = defaultdict(lambda: [0] * size), (0,) * depth + tuple(x)
    for at, level in itertools.product(range(depth, len(padded)), range(depth + 1)):
        counts[padded[at - level : at]][padded[at]] += 1
    return counts


def evidence(counts, alpha):
    rising = math.prod(alpha + step for count in counts for step in range(count))
    return rising / math.prod(alpha * len(counts) + step for step in range(sum(counts)))


def all_trees(context, depth, size, split):
    """Each tree below a context, as its leaves and its prior."""
    if len(context) == depth:
        return [((context,), 1.0)]
    below = [all_trees((symbol, *context), depth, size, split) for symbol in range(size)]
    return [((context,), 1 - split)] + [
        (sum((leaves for leaves, _ in parts), ()), split * math.prod(prior for _, prior in parts))
        for parts in itertools.product(*below)
    ]


def trained(x, *arguments, **settings):
    model = ct.CTW(*arguments, **settings)
    model.update(x)
    return model


@pytest.mark.parametrize(
    ("size", "depth"), [(2, 0), (2, 1), (2, 4), (3, 3), (4, 2), (5, 2), (9, 1)]
)
@pytest.mark.parametrize(("alpha", "split"), [(0.5, 0.5), (0.1, 0.9), (2.0, 0.125)])
@pytest.mark.parametrize("seed", range(4))
def test_trees_equal_an_enumeration(size, depth, alpha, split, seed):
    rng = np.random.default_rng(seed)
    source = ct.sources.TreeSource({(s,): rng.dirichlet([0.3] * size) for s in range(size)})
    x = source.sample([6, 15, 40, 80][seed], seed=rng).tolist()
    counts, priors = count_contexts(x, depth, size), dict(all_trees((), depth, size, split))
    own = {leaf: evidence(counts[leaf], alpha) for leaf in set().union(*priors)}
    joint = {leaves: prior * math.prod(map(own.get, leaves)) for leaves, prior in priors.items()}
    total, ranked = sum(joint.values()), sorted(joint.values(), reverse=True)

    model = trained(x, depth, size, alpha=alpha, split=split)
    for k in (1, 2, 7, 1000):
        trees = model.top_trees(k)
        assert len({tree.contexts for tree in trees}) == min(k, len(joint))
        posteriors = np.array([tree.posterior for tree in trees])
        np.testing.assert_allclose(posteriors * total, ranked[:k], rtol=1e-9)
        np.testing.assert_allclose(posteriors * total, [joint[t.contexts] for t in trees], 1e-9)
    for tree in trees[:20]:
        assert 2**tree.log2_prior == pytest.approx(priors[tree.contexts], rel=1e-9)
        assert tree.counts.tolist() == [counts[leaf] for leaf in tree.contexts]
        weights = tree.counts + alpha
        np.testing.assert_allclose(tree.distributions, weights / weights.sum(1, keepdims=True))


@pytest.mark.parametrize(("size", "depth"), [(2, 70), (3, 40), (4, 35)])
def test_deep_trees_equal_the_plain_recursion(size, depth):
    x = ([0] * (depth - 4) + [size - 1]) * 80
    counts = count_contexts(x, depth, size)

    def best(context):
        if context not in counts:
            return -1.0 if len(context) < depth else 0.0
        row = counts[context]
        own = sum(math.lgamma(count + 0.5) - math.lgamma(0.5) for count in row)
        own = (own - math.lgamma(sum(row) + size / 2) + math.lgamma(size / 2)) / math.log(2)
        if len(context) == depth:
            return own
        return -1 + max(own, sum(best((symbol, *context)) for symbol in range(size)))

    model = trained(x, depth, size)
    tree = model.map_tree()
    assert tree.log2_posterior == pytest.approx(best(()) + model.total_bits, abs=1e-8)
    assert tree.depth >= depth - 4
    assert tree.counts.tolist() == [counts[leaf] for leaf in tree.contexts]


@pytest.mark.parametrize("depth", [3, 10, 48, None])
def test_the_example_tree_is_recovered(depth):
    source = ct.sources.TreeSource(EXAMPLE)
    tree = trained(source.sample(20_000, seed=1), depth).map_tree()
    assert dict(zip(tree.contexts, tree.distributions[:, 1], strict=True)) == pytest.approx(
        EXAMPLE, abs=0.03
    )
    assert tree.to_source().contexts.keys() == EXAMPLE.keys()
    assert tree.posterior > 0.5


def test_the_way_of_learning_does_not_matter():
    x = ct.sources.TreeSource(EXAMPLE).sample(5000, seed=2)
    bulk, steps = trained(x, 6), ct.CTW(6)
    steps.surprisal(x)
    with steps.rollback():
        steps.update([1] * 500)
        assert steps.map_tree().counts.sum() == 5500
    for model in (steps, pickle.loads(pickle.dumps(steps))):
        assert model.map_tree().contexts == bulk.map_tree().contexts
        assert model.map_tree().posterior == pytest.approx(bulk.map_tree().posterior)


def test_observed_symbols_are_context_only():
    model = ct.CTW(1)
    model.observe(1)
    model.update([0, 1] * 10)
    assert model.map_tree().counts.tolist() == [[0, 10], [10, 0]]


def test_ties_go_to_the_smaller_tree():
    first, second = trained([0] * 1000, 1).top_trees(2)
    assert (first.contexts, first.posterior) == (((),), pytest.approx(second.posterior))


def test_printing():
    tree = trained(["up", "down"] * 49, 1, ["down", "up"]).map_tree()
    assert str(tree).splitlines() == [
        "2 contexts, depth 1, posterior 1",
        "context  count  P(down)  P(up)",
        "   down     49    0.010  0.990",
        "     up     49    0.990  0.010",
    ]
    assert str(pickle.loads(pickle.dumps(tree))) == str(tree)
    large = str(trained(list(range(100)) * 200, 1, 100).map_tree()).splitlines()
    assert large[-2:] == ["and 68 rarer contexts", "and 92 rarer symbols"]


def test_refusals():
    with pytest.raises(ValueError, match="call update first"):
        ct.CTW(3).map_tree()
    with pytest.raises(ValueError, match="lower the depth"):
        trained([0, 1], 3).map_tree()
    with pytest.raises(ValueError, match="discount=0"):
        trained([0, 1], 1, discount=0.1).map_tree()
    with pytest.raises(ValueError, match="k must be at least 1"):
        trained([0, 1], 1).top_trees(0)
    with pytest.raises(MemoryError, match="max_bytes"):
        trained([0, 1] * 50, 30, max_bytes=10**6).top_trees(10**18)
    with pytest.raises(MemoryError, match="each split makes 2147483648 leaves"):
        trained([0, 1] * 50, 1, 2**31).top_trees(2)
    with pytest.raises(MemoryError, match="1 contexts by 2147483648 symbols"):
        _ = trained([0, 1] * 50, 1, 2**31).map_tree().counts


def test_a_tree_over_many_symbols_takes_memory_only_for_what_occurred():
    size = 10_000
    x = np.tile(np.arange(size), 30)
    tree = trained(x, 3, size, alpha=1e-3, max_bytes=10**8).map_tree()
    assert tree.contexts == tuple((symbol,) for symbol in range(size))
    assert str(pickle.loads(pickle.dumps(tree))) == str(tree)
    assert str(tree).splitlines()[3].split()[:5] == ["1", "30", "0.000", "0.000", "0.750"]
    with pytest.raises(MemoryError, match="10000 contexts by 10000 symbols"):
        _ = tree.distributions
    assert "and 2147483640 rarer symbols" in str(trained([0, 1] * 50, 1, 2**31).map_tree())


def test_draws_from_a_vast_prior_split_only_contexts_that_recur():
    x, depth, size = [1, 2, 1, 2, 1, 0, 1, 2, 3], 3, 40
    counts = count_contexts(x, depth, size)

    def pe(context):
        terms = sum(math.lgamma(n + 0.5) - math.lgamma(0.5) for n in counts[context])
        return math.exp(terms - math.lgamma(sum(counts[context]) + 20) + math.lgamma(20))

    def pw(context):
        if len(context) == depth or not any(counts[context]):
            return pe(context)
        return (pe(context) + math.prod(pw((at, *context)) for at in range(size))) / 2

    def mass(leaves):
        """Of all the trees that differ from these leaves only below those that do not recur."""
        splits = (len(leaves) - 1) // (size - 1)
        stops = (pw(it) if sum(counts[it]) < 2 or len(it) == depth else pe(it) / 2 for it in leaves)
        return math.prod(stops) / 2**splits / pw(())

    drawn = trained(x, depth, size).sample_trees(2000, seed=0)
    posteriors = {tree.contexts: tree.posterior for tree in drawn}
    assert len(posteriors) > 10 and sum(posteriors.values()) == pytest.approx(1, abs=0.02)
    for leaves, number in Counter(tree.contexts for tree in drawn).items():
        assert posteriors[leaves] == pytest.approx(mass(leaves))
        assert abs(number / 2000 - posteriors[leaves]) < 0.04


@pytest.mark.parametrize(("size", "depth"), [(4, 30), (40, 6), (256, 30)])
def test_draws_stay_small_however_deep_the_model(size, depth):
    x = np.random.default_rng(0).zipf(1.7, 10_000).cumsum() % size
    for tree in trained(x, depth, size, max_bytes=10**8).sample_trees(10, seed=0):
        assert tree.counts.sum() == len(x)
