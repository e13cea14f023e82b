"""The estimators against their definitions, and against published values."""

import math
import os
from fractions import Fraction
from functools import partial
from pathlib import Path

import naive_estimators as naive
import numpy as np
import pytest

import contextree as ct

TUNED = {"alpha": Fraction(1, 8), "split": Fraction(3, 4), "discount": Fraction(1, 10)}


def shamir_merhav(age, time):
    """With ε = 1 the sum is π²/6 less its first terms."""
    return time**-2 / (math.pi**2 / 6 - sum(j**-2 for j in range(1, time)))


def deep_ctw(depth, d):
    return lambda x: naive.deep_ctw(naive.with_contexts(x, depth), d)


CASES = [
    *[(ct.KT(d), partial(naive.kt, d=d), 40) for d in (2, 3, 4, 300)],
    *[
        (ct.MarkovKT(order, d), partial(naive.markov_kt, order=order, d=d), 120)
        for order, d in [(0, 2), (1, 2), (3, 2), (14, 2), (70, 2), (2, 4), (2, 5), (9, 300)]
    ],
    *[
        (ct.CTW(depth, d, **settings), partial(naive.ctw, depth=depth, d=d, **settings), 36)
        for depth, d in [(0, 2), (1, 2), (3, 2), (2, 3), (2, 4), (2, 5), (1, 20)]
        for settings in ({}, TUNED)
    ],
    (ct.CTW(4), partial(naive.ctw, depth=4), 8),
    *[(ct.CTW(depth, d), deep_ctw(depth, d), 100) for depth, d in [(64, 2), (65, 2), (30, 5)]],
    *[(ct.CTW(None, d), deep_ctw(200, d), 100) for d in (2, 3, 4)],
    *[
        (ct.CTS(depth, d), partial(naive.cts, depth=depth, d=d), 8)
        for depth, d in [(0, 2), (3, 2), (2, 3), (2, 4)]
    ],
    (ct.CTS(70), partial(naive.cts, depth=70, alpha=1 / 16, split=0.925, discount=0.02), 34),
    *[
        (
            ct.DecomposedCTW(depth, d, **settings),
            partial(naive.decomposed_ctw, depth=depth, d=d, **settings),
            24,
        )
        for depth, d in [(2, 2), (2, 3), (2, 5), (1, 11), (1, 16)]
        for settings in ({}, TUNED)
    ],
    *[
        (ct.PTW(depth=depth), partial(naive.ptw, depth=depth), n)
        for depth, n in [(0, 1), (3, 8), (4, 13), (9, 9), (None, 10)]
    ],
    (ct.PTW(ct.KT(3), 4), partial(naive.ptw, depth=4, base=partial(naive.kt, d=3)), 11),
    (ct.PTW(ct.KT(4), 4), partial(naive.ptw, depth=4, base=partial(naive.kt, d=4)), 11),
    (ct.PTW(ct.CTW(2)), partial(naive.ptw, depth=None, base=partial(naive.ctw, depth=2)), 9),
    (ct.PTW(ct.PTW(), 3), partial(naive.ptw, depth=3, base=partial(naive.ptw, depth=None)), 7),
    *[(ct.PiecewiseKT(d, max_starts=None), partial(naive.piecewise_kt, d=d), 9) for d in (2, 3)],
    (
        ct.PiecewiseKT(prior="shamir-merhav", epsilon=1),
        partial(naive.piecewise_kt, chance=shamir_merhav),
        9,
    ),
    (ct.PiecewiseKT(3, max_starts=4), partial(naive.pruned_piecewise_kt, max_starts=4, d=3), 14),
]


def bits_of(probability):
    probability = Fraction(probability)
    return math.log2(probability.denominator) - math.log2(probability.numerator)


@pytest.mark.parametrize(("model", "reference", "n"), CASES, ids=[repr(case[0]) for case in CASES])
def test_agrees_with_the_definition(model, reference, n):
    rng = np.random.default_rng(n)
    noise = rng.integers(model.alphabet, size=n)
    nearly_periodic = np.where(np.arange(n) == n * 7 // 8, noise, np.resize(noise[:3], n))
    for x in (noise, nearly_periodic):
        assert model.code_length(x) == pytest.approx(bits_of(reference(x.tolist())), abs=1e-9)


@pytest.mark.parametrize(
    ("model", "probability"),
    [
        (ct.PTW(depth=3), Fraction(37, 2048)),
        (ct.PTW(depth=4), Fraction(61, 4096)),
        (ct.PTW(), Fraction(925, 50688)),
        (ct.PiecewiseKT(), Fraction(459, 16384)),
    ],
)
def test_known_piecewise_values(model, probability):
    assert model.code_length([0, 0, 0, 1, 1]) == pytest.approx(bits_of(probability), abs=1e-12)


def kt_bits(zeros, ones):
    log = math.lgamma(zeros + 0.5) + math.lgamma(ones + 0.5) - math.lgamma(zeros + ones + 1)
    return (math.log(math.pi) - log) / math.log(2)


def test_shamir_merhav_prior_far_from_the_start():
    x, weights = np.random.default_rng(0).integers(2, size=150).tolist(), {0: 1.0}
    for time in range(1, len(x) + 1):
        pieces = {start: x[start:time] for start in weights}
        block = sum(weights[at] / 2 ** kt_bits(p.count(0), p.count(1)) for at, p in pieces.items())
        chance = shamir_merhav(None, time)
        weights = {start: weight * (1 - chance) for start, weight in weights.items()}
        weights[time] = block * chance
    model = ct.PiecewiseKT(max_starts=None, prior="shamir-merhav", epsilon=1)
    assert model.update(x) == pytest.approx(-math.log2(block), abs=1e-9)


def test_observed_symbols_are_context_only():
    x = np.random.default_rng(1).integers(2, size=30).tolist()
    model = ct.CTW(3)
    for action, percept in zip(x[::2], x[1::2], strict=True):
        model.observe(action)
        model.update(percept)
    expected = naive.mix_all_trees(naive.with_contexts(x, 3)[1::2], 3, 2, 2)
    assert (model.count, model.total_bits) == (15, pytest.approx(bits_of(expected), abs=1e-9))


def test_a_trained_base_starts_every_segment():
    base, x = ct.KT(), [1, 0, 0, 1, 1, 1]
    base.update([1, 1, 1])
    expected = naive.ptw(x, 3, lambda part: naive.kt([1, 1, 1, *part]) / naive.kt([1, 1, 1]))
    assert ct.PTW(base, 3).update(x) == pytest.approx(bits_of(expected), abs=1e-9)


def test_weights_come_back_from_far_past_the_range_of_a_float():
    # Alternation puts the root 200,000 bits behind its children. Runs then level the counts.
    x = np.concatenate([np.tile([0, 1], 100_000), np.zeros(100_001, int), np.ones(100_001, int)])
    stepped, counted = ct.CTW(1), ct.CTW(1)
    assert stepped.surprisal(x).sum() == pytest.approx(counted.update(x), abs=1e-7)
    assert stepped.total_bits < kt_bits(200_001, 200_001) + 1


@pytest.mark.slow
@pytest.mark.parametrize("model", [ct.CTW(0), ct.KT()], ids=["counted", "stepped"])
def test_nothing_drifts_past_four_billion_symbols(model):
    piece = np.tile(np.array([0, 0, 0, 1], np.uint8), 2**22)
    for _ in range(350):
        model.update(piece)
    assert model.count == 350 * 2**24
    assert model.total_bits == pytest.approx(kt_bits(1050 * 2**22, 350 * 2**22), rel=1e-13)


def calgary(name, order):
    if "CONTEXTREE_CORPUS" not in os.environ:
        pytest.skip("CONTEXTREE_CORPUS is not set")
    path = Path(os.environ["CONTEXTREE_CORPUS"], "calgary", name)
    return np.unpackbits(np.fromfile(path, np.uint8), bitorder=order)


@pytest.mark.parametrize(("depth", "bits"), [(16, 89449.805244), (48, 82485.439037)])
def test_known_values_on_book1(depth, bits):
    assert ct.CTW(depth).update(calgary("book1", "big")[:200_000]) == pytest.approx(bits, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "rates"),
    [
        ("bib", {ct.CTW: 2.252}),
        ("geo", {ct.CTW: 5.014, ct.CTS: 4.977}),
        ("news", {ct.CTW: 2.783, ct.CTS: 2.425}),
        ("obj2", {ct.CTW: 3.189, ct.CTS: 2.594}),
        ("paper1", {ct.CTW: 2.841, ct.CTS: 2.409}),
        ("progc", {ct.CTW: 2.999, ct.CTS: 2.497}),
    ],
)
def test_published_bits_per_byte_at_depth_48(name, rates):
    x = calgary(name, "little")
    assert {kind: round(8 * kind(48).update(x) / len(x), 3) for kind in rates} == rates
