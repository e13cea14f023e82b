"""Sources, and the bounds and claims of the theory."""

import itertools
import math

import numpy as np
import pytest

import contextree as ct
from contextree.sources import PiecewiseIID, TreeSource

TREE = {(0,): 0.7, (0, 1): 0.3, (0, 1, 1): 0.8, (1, 1, 1): 0.4}


def all_sequences(n, d=2):
    return map(list, itertools.product(range(d), repeat=n))


def best_iid_bits(x):
    counts = np.unique(x, return_counts=True)[1]
    return -(counts * np.log2(counts / len(x))).sum()


def test_a_tree_source_follows_its_contexts():
    source = TreeSource(TREE)
    x = source.sample(400_000, seed=0)
    windows, expected = np.lib.stride_tricks.sliding_window_view(np.r_[0, 0, 0, x], 4), 0
    for context, chance in TREE.items():
        following = windows[(windows[:, 3 - len(context) : 3] == context).all(axis=1), 3]
        assert following.mean() == pytest.approx(chance, abs=0.01)
        expected -= np.log2(np.where(following, chance, 1 - chance)).sum()
    assert source.code_length(x) == pytest.approx(expected)


def test_pieces_follow_their_distributions():
    rows = [[0.1, 0.2, 0.7], [1, 0, 0], [0.5, 0, 0.5]]
    source = PiecewiseIID(rows, [300_000, 0, 50_000])
    x = source.sample(seed=0)
    for row, piece in zip(rows[::2], np.split(x, [300_000]), strict=True):
        np.testing.assert_allclose(np.bincount(piece) / len(piece), row, atol=0.01)
    np.testing.assert_array_equal(source.sample(1000, seed=0), x[:1000])
    assert source.code_length(x) - source.code_length(x[:300_000]) == pytest.approx(50_000)
    assert source.code_length(np.r_[x[:300_000], 1]) == math.inf


@pytest.mark.parametrize(
    "source",
    [TreeSource(TREE), TreeSource({(): 0.3}), PiecewiseIID([0.1, [0.3, 0.7]], [2, 3])],
    ids=repr,
)
def test_a_source_is_a_distribution(source):
    assert sum(2 ** -source.code_length(x) for x in all_sequences(5)) == pytest.approx(1)


def test_a_source_with_labels():
    source = TreeSource({("a",): [0, 1, 0], ("b",): [0, 0, 1], ("c",): [1, 0, 0]}, "abc")
    assert ("".join(source.sample(4)), source.code_length("bca")) == ("bcab", 0)
    assert list(source.contexts) == [("a",), ("b",), ("c",)]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: TreeSource({(0,): 0.5, (0, 1): 0.5}), r"ends in \(1, 1\)"),
        (lambda: TreeSource({(0,): 0.5, (1,): 0.5, (0, 1): 0.5}), "end of another"),
        (lambda: TreeSource({(0,): 0.5, (2,): 0.5}), "not in the alphabet"),
        (lambda: TreeSource({}), "one or more"),
        (lambda: PiecewiseIID([[0.5, 0.6]], [1]), "not a distribution"),
        (lambda: PiecewiseIID([np.nan], [1]), "not a distribution"),
        (lambda: PiecewiseIID([0.5, [0.2, 0.3, 0.5]], [1, 1]), "same alphabet"),
        (lambda: PiecewiseIID([0.5], [1, 2]), "lengths"),
        (lambda: PiecewiseIID([0.5], [1], "abc"), "3 symbols"),
        (lambda: PiecewiseIID([0.5], [1]).code_length([0, 0]), "has 1 symbols"),
        (lambda: ct.bounds.kt_redundancy(0), "n must"),
        (lambda: ct.bounds.ctw_markov_gap(3, depth=2), "depth"),
        (lambda: ct.bounds.markov_kt_limit([[0.01] * 100], 50), "too many"),
    ],
)
def test_bad_arguments_name_their_cause(make, words):
    with pytest.raises(ValueError, match=words):
        make()


@pytest.mark.parametrize(("d", "longest"), [(2, 10), (3, 6), (5, 4)])
def test_the_kt_bound_holds_for_every_sequence(d, longest):
    model = ct.KT(d)
    assert model.code_length([0]) == pytest.approx(ct.bounds.kt_redundancy(1, d))
    short = [x for n in range(1, longest + 1) for x in all_sequences(n, d)]
    for x in [*short, np.zeros(10**5, int), np.arange(10**5) % d]:
        assert model.code_length(x) - best_iid_bits(x) <= ct.bounds.kt_redundancy(len(x), d) + 1e-9


@pytest.mark.parametrize("depth", [3, 9, None])
@pytest.mark.parametrize("chances", [TREE.values(), (1, 1, 0, 1), (0.999, 0.001, 0.5, 0)])
def test_the_ctw_bound_holds(depth, chances):
    source, model = TreeSource(dict(zip(TREE, chances, strict=True))), ct.CTW(depth)
    short = [x for n in range(1, 8) for x in all_sequences(n)]
    for x in [*short, *(source.sample(10**power, seed=power) for power in range(1, 6))]:
        assert model.code_length(x) - source.code_length(x) <= ct.bounds.ctw_redundancy(len(x), 4)


def markov_gap(x, order, depth, d, observed):
    models = ct.CTW(depth, d), ct.MarkovKT(order, d)
    for model in models:
        model.observe(x[:observed])
    return models[0].update(x[observed:]) - models[1].update(x[observed:])


@pytest.mark.parametrize(
    ("order", "depth", "d"), [(0, 4, 2), (1, 1, 2), (2, 2, 2), (2, 6, 2), (3, None, 2), (2, 3, 3)]
)
def test_ctw_is_never_far_behind_markov_kt(order, depth, d):
    rng, bound = np.random.default_rng(0), ct.bounds.ctw_markov_gap(order, depth, d)
    contexts = list(itertools.product(range(d), repeat=order))
    sources = [TreeSource({c: rng.dirichlet([1] * d) for c in contexts}) for _ in range(20)]
    samples = [source.sample(n, rng) for source in sources for n in (10, 20_000)]
    worst = max(markov_gap(x, order, depth, d, observed=order) for x in samples)
    assert bound - 1 < worst <= bound + 1e-9


def test_that_bound_needs_the_first_context_to_be_given():
    # CTW sees a 0 after its padding, and never again after a 0.
    gap = markov_gap([0, 1] * 10_000, order=1, depth=1, d=2, observed=0)
    assert gap > ct.bounds.ctw_markov_gap(1, depth=1) + 10


def test_the_limit_equals_its_definition():
    table, shares = (
        np.array([[0.1, 0.2, 0.7], [0.5, 0.5, 0], [0.3, 0.3, 0.4]]),
        np.array([1, 2, 5]) / 8,
    )

    def uncertainty(k):
        joint = np.array([shares * table[:, x].prod(axis=1) for x in all_sequences(k, 3)])
        posterior = joint / joint.sum(axis=1, keepdims=True)
        return -(joint[joint > 0] * np.log2(posterior[joint > 0])).sum()

    for k in range(5):
        expected = uncertainty(k) - uncertainty(k + 1)
        assert ct.bounds.markov_kt_limit(table, k, [1, 2, 5]) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("order", "limit"), [(0, 0.278072), (4, 0.072996), (8, 0.024396)])
def test_markov_kt_reaches_its_limit(order, limit):
    assert ct.bounds.markov_kt_limit([0.2, 0.8], order) == pytest.approx(limit, abs=5e-7)
    source = PiecewiseIID([0.2, 0.8], [10**6] * 2)
    x = source.sample(seed=order)
    assert (ct.MarkovKT(order).update(x) - source.code_length(x)) / len(x) == pytest.approx(
        limit, abs=0.002
    )


@pytest.mark.parametrize("pieces", [[0.2, 0.8], [0.1, 0.5, 0.5, 0.9], [0.45, 0.55], [0, 1]])
def test_lemma_1_holds(pieces):
    for order in (0, 1, 10, 150, 300, 1000, 20_000):
        bound = ct.bounds.markov_kt_limit_bound(pieces, order)
        assert ct.bounds.markov_kt_limit(pieces, order) <= bound + 1e-9
    assert bound < 1e-6


def test_the_order_schedule_is_unbounded_and_below_any_multiple_of_log_n():
    orders = {log: ct.MarkovKT.for_length(2**log).order for log in range(63)}
    assert list(orders.values()) == sorted(orders.values())
    assert (orders[3], orders[62]) == (0, 31)
    assert orders[62] / 62 < orders[40] / 40 < orders[25] / 25
    assert ct.MarkovKT.for_length(2**62, 4).order == 16


def test_growing_orders_and_ctw_are_universal_for_pieces():
    def redundancy(model, n):
        source = PiecewiseIID([0.2, 0.8], [n // 2] * 2)
        x = source.sample(seed=0)
        return (model.update(x) - source.code_length(x)) / n

    for make in (ct.MarkovKT.for_length, lambda n: ct.CTW(16)):
        rates = [redundancy(make(n), n) for n in (10**3, 10**5, 4 * 10**6)]
        assert rates[0] > 2 * rates[1] > 4 * rates[2] > 0
    assert redundancy(ct.KT(), 10**5) > 0.27


def substring_counts(chance, runs, n, k, seed):
    """How often each string of k bits occurs in each run, and how often it is expected to."""
    x = PiecewiseIID([chance], [runs * n]).sample(seed=seed).reshape(runs, n)
    codes = sum(x[:, at : n - k + 1 + at] << at for at in range(k))
    ones = np.array([code.bit_count() for code in range(2**k)])
    counts = np.stack([(codes == code).sum(axis=1) for code in range(2**k)], axis=1)
    return counts, (n - k + 1) * chance**ones * (1 - chance) ** (k - ones)


@pytest.mark.parametrize("k", [1, 2, 3])
def test_lemma_2_holds_in_simulation(k):
    counts, expected = substring_counts(0.5, 4000, 400, k, seed=k)
    for gap in k * np.array([25, 30, 40, 60]):
        bound = 2 * math.exp(-(gap**2) / (2 * k**2 * (400 - k + 1)))
        assert (abs(counts - expected) > gap).mean(axis=0).max() <= bound < 1


@pytest.mark.parametrize(("k", "alpha"), [(1, 0.35), (2, 0.95)])
def test_lemma_3_holds_in_simulation(k, alpha):
    n, typical, failure = 10_000, True, 0
    for seed, chance in enumerate([0.4, 0.55]):
        counts, expected = substring_counts(chance, 200, n, k + 1, seed)
        typical &= (abs(counts - expected) <= alpha * expected).all(axis=1)
        failure += 2 * np.exp(-((alpha * expected) ** 2) / (2 * k**2 * (n - k + 1))).sum()
    assert typical.mean() >= 1 - failure > 0
