"""BinarizedCTW against known values and the enumeration of its definition."""

import itertools
import math
import pickle
from fractions import Fraction

import binarized_reference as reference
import numpy as np
import pytest

import contextree as ct


def exactly(value, rel=1e-11):
    return pytest.approx(np.array(value, float), rel=rel, abs=0)


def learned(data, counts=None, **arguments):
    model = ct.BinarizedCTW(**arguments)
    model.update(data, counts)
    return model


def test_known_values_of_two_bits():
    model = learned([0, 3, 3, 1], bits=2)
    assert 2**-model.total_bits == exactly(33 / 32768)
    assert model.pmf() == exactly(np.array([9, 13, 5, 17]) / 44)
    assert model.pseudo_count(3) == exactly(901 / 422)


@pytest.mark.parametrize(
    ("parents", "block", "seven"),
    [
        (None, 2163 / 2**32, 243 / 721),
        ([[], [0], [1, 0]], 2163 / 2**32, 243 / 721),
        ({1: [0], 2: [1]}, 63 / 2**28, 2 / 7),
    ],
)
def test_known_values_of_three_bits(parents, block, seven):
    model = learned([0, 7, 7, 5, 2, 7], bits=3, parents=parents)
    assert (2**-model.total_bits, model.prob(7)) == exactly((block, seven))


def test_parents_are_split_on_in_the_order_given():
    model = learned([0, 7, 7, 5, 2, 7], bits=3, parents=[[], [0], [0, 1]])
    assert 2**-model.total_bits == exactly(6363 / 2**32)


EVERY_ORDER = [reference.in_order(order) for order in itertools.permutations(range(3))]
CASES = {
    "bits": ((2, 2, 2, 2), {"order": "given"}, [reference.in_order((0, 1, 2, 3))]),
    "odd sizes": ((5, 3), {"order": "given"}, [reference.in_order((0, 1))]),
    "one order": ((3, 1, 3), {"order": [(2, 1, 0)]}, [reference.in_order((2, 1, 0))]),
    "mixture": ((3, 2, 2), {"order": "mixture"}, EVERY_ORDER),
    "collider": ((3, 2, 3), {"parents": {0: [2, 1]}}, [{0: [2, 1], 1: [], 2: []}]),
    "no edges": ((6, 3), {"parents": {}}, [{0: [], 1: []}]),
}


@pytest.mark.parametrize("length", [0, 1, 4, 25])
@pytest.mark.parametrize("case", CASES)
def test_every_query_matches_the_enumeration(case, length):
    sizes, arguments, networks = CASES[case]
    states = list(itertools.product(*map(range, sizes)))
    rng = np.random.default_rng(length)
    chances = rng.dirichlet([0.3] * len(states))
    rows = [states[i] for i in rng.choice(len(states), length, p=chances)]
    expected = [reference.predictive(rows, state, sizes, networks) for state in states]
    assert sum(expected) == 1
    counts = [reference.pseudo_count(rows, state, sizes, networks) for state in states[::2]]
    bits = -math.log2(reference.mixture(rows, sizes, networks))
    table = np.array(expected, float).reshape(sizes)

    batched = learned(rows, fields=dict(enumerate(sizes)), **arguments)
    stepped = ct.BinarizedCTW(fields=dict(enumerate(sizes)), **arguments)
    assert sum(map(stepped.update, rows)) == exactly(bits)
    for model in (batched, stepped):
        assert model.total_bits == pytest.approx(bits, abs=1e-11)
        assert model.prob(states) == exactly(expected)
        assert list(map(model.prob, states)) == exactly(expected)
        assert model.pmf() == exactly(table)
        assert model.pseudo_count(states[::2]) == exactly(counts)
        assert model.marginal(1, 0) == exactly(table.reshape(*sizes[:2], -1).sum(2).T)
        assert model.marginal(len(sizes) - 1) == exactly(table.reshape(-1, sizes[-1]).sum(0))


@pytest.mark.parametrize("seed", range(40))
def test_tables_match_the_states_asked_one_by_one(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([1, 2, 3, 5, 6, 8, 9], rng.integers(1, 5)).tolist()
    order = [None, "given", "mixture"][seed % 3]
    rows = rng.integers(sizes, size=(rng.choice([1, 6, 300]), len(sizes)))
    counts = 10 ** rng.uniform(-1, rng.choice([1, 9]), len(rows))
    model = learned(rows, counts, fields=dict(enumerate(sizes)), order=order)
    table = np.reshape(list(map(model.prob, np.ndindex(*sizes))), sizes)
    assert model.pmf() == exactly(table, rel=1e-9)
    for field in range(len(sizes)):
        others = tuple(set(range(len(sizes))) - {field})
        assert model.marginal(field) == exactly(table.sum(others), rel=1e-9)


def test_order_weights_are_the_posterior():
    rows, sizes = [(0, 1, 1), (2, 0, 0), (2, 0, 1), (1, 1, 0)] * 3, (3, 2, 2)
    blocks = [reference.block(rows, sizes, parents) for parents in EVERY_ORDER]
    weights = learned(rows, fields=dict(enumerate(sizes))).order_weights
    assert list(weights) == list(itertools.permutations(range(3)))
    assert list(weights.values()) == exactly([block / sum(blocks) for block in blocks])


@pytest.mark.parametrize(("fields", "orders"), [(1, 1), (4, 24), (5, 8), (16, 8), (300, 2)])
def test_the_mixture_is_bounded(fields, orders):
    model = ct.BinarizedCTW(fields=dict.fromkeys(range(fields), 3), order="mixture")
    assert len(model.order_weights) == orders


def naive_log2_block(rows):
    """The CTW recursion on an uncompressed tree, for states too wide to enumerate."""

    def weighted(rows, bit, context):
        ones = sum(row[bit] for row in rows)
        own = reference.kt(len(rows) - ones, ones)
        if context < 0 or len(rows) < 2:
            return own
        halves = [[row for row in rows if row[context] == side] for side in (0, 1)]
        return (own + math.prod(weighted(half, bit, context - 1) for half in halves)) / 2

    return sum(math.log2(weighted(rows, bit, bit - 1)) for bit in range(len(rows[0])))


@pytest.mark.parametrize("bits", [65, 128, 200])
def test_wide_states_match_the_uncompressed_tree(bits):
    rng = np.random.default_rng(bits)
    rows = (rng.integers(2, size=bits) ^ (rng.random((6, bits)) < 0.02)).tolist()
    model = learned(rows[:5], bits=bits)
    blocks = [naive_log2_block(data) for data in (rows[:5], rows, rows + rows[5:])]
    before, after = 2 ** np.diff(blocks)
    assert model.total_bits == exactly(-blocks[0])
    assert model.prob(rows[5]) == exactly(before, 1e-9)
    assert model.pseudo_count(rows[5]) == exactly(before * (1 - after) / (after - before), 1e-9)
    backwards = learned(np.fliplr(rows), bits=bits, order=[range(bits)[::-1]])
    assert backwards.total_bits == exactly(-blocks[1])


@pytest.mark.parametrize("n", [10**8, 10**12])
def test_pseudo_counts_stay_accurate(n):
    assert learned([0, 1], [n - n // 3, n // 3], bits=1).pseudo_count(1) == exactly(n // 3 + 0.5)
    assert learned(1, n, bits=1).pseudo_count([0, 1]) == exactly([0.5, n + 0.5])

    # The bits are so dependent that only the full tree has weight: a product of two KTs.
    counts = [n // 10 * share for share in (4, 1, 2, 3)]
    half = Fraction(1, 2)
    before, after = (
        (counts[2] + counts[3] + k + half) / (n + k + 1)
        * ((counts[3] + k + half) / (counts[2] + counts[3] + k + 1))
        for k in (0, 1)
    )  # fmt: skip
    expected = before * (1 - after) / (after - before)
    assert learned(range(4), counts, bits=2).pseudo_count(3) == exactly(expected)
    mixed = learned(range(4), counts, bits=2, order="mixture")
    assert mixed.pseudo_count(3) == exactly(counts[3], 1e-7)


def test_pseudo_counts_of_wide_states_neither_underflow_nor_round_off():
    rows = np.random.default_rng(0).integers(2, size=(2, 1024))
    model = learned(rows[0], 10**8, bits=1024, order="mixture")
    assert model.pseudo_count(rows[0]) == exactly(1e8, 1e-4)
    assert 0 <= model.pseudo_count(rows[1]) < 1e-100
    assert -np.inf < model.log2_prob(rows[1]) < -1074  # below the smallest float


@pytest.mark.parametrize("arguments", [{"bits": 9}, {"bits": 40}, {"bits": 9, "order": "mixture"}])
def test_any_route_to_the_same_counts_gives_the_same_estimate(arguments):
    rng = np.random.default_rng(1)
    data = rng.zipf(1.2, 3000) * 7919 % 2 ** arguments["bits"]
    whole = learned(data, **arguments)
    counted = learned(*np.unique(data, return_counts=True), **arguments)
    merged = learned(data[:1000], **arguments)
    merged.merge(learned(data[1000:], **arguments))
    for model in (counted, merged, pickle.loads(pickle.dumps(whole))):
        assert (model.count, model.total_bits) == (3000, whole.total_bits)
        assert np.array_equal(model.log2_prob(data), whole.log2_prob(data))

    # Batches this small beside the tree are weighed along their paths.
    trickled = ct.BinarizedCTW(**arguments)
    cost = sum(trickled.update(part) for part in np.split(data, [2900, *range(2904, 3000, 4)]))
    topped_up = learned(data[:-3], **arguments)
    topped_up.merge(learned(data[-3:], **arguments))
    assert cost == exactly(whole.total_bits)
    for model in (trickled, topped_up):
        assert model.total_bits == exactly(whole.total_bits)
        assert model.prob(data) == exactly(whole.prob(data), 1e-9)


def test_a_batch_longer_than_one_piece_keeps_its_counts_in_step():
    data = np.arange(1_200_000) // 400_000
    model = learned(data, data, bits=2)
    assert model.total_bits == learned([1, 2], [400_000, 800_000], bits=2).total_bits


def test_leading_marginals_of_wide_states_are_exact():
    rows = np.random.default_rng(2).integers(2, size=(200, 256))
    wide = learned(rows, bits=256)
    narrow = learned(rows[:, :3] @ [4, 2, 1], bits=3)
    assert wide.marginal(0, 1, 2).ravel() == exactly(narrow.pmf())
    with pytest.raises(ValueError, match=r"2\^256 states"):
        wide.pmf()
    with pytest.raises(ValueError, match=r"2\^31 \(2147483648\) states"):
        wide.marginal(30)


def test_memory_follows_the_data():
    rows = np.random.default_rng(3).integers(2, size=(1000, 256))
    few, many = learned(rows[:100], bits=256), learned(rows, bits=256)
    assert 9 < many.nbytes / few.nbytes < 11
    size = few.nbytes
    few.update(rows[:100], 10**6)
    assert few.nbytes == size
