"""The convergence theorems."""

import math

import numpy as np
import pytest

import contextree as ct


def distance(counts, parents=None):
    bits = len(counts).bit_length() - 1
    models = ct.BinarizedCTW(bits, parents), ct.FrequencyEstimator(bits, parents)
    for model in models:
        model.update(range(len(counts)), counts)
    return abs(models[0].pmf() - models[1].pmf()).sum()


def test_known_distances():
    counts = ct.bounds.parity_counts(3, 1000, 0.6)
    assert counts.tolist() == [951, 1049, 1049, 951, 1049, 951, 951, 1049]
    assert distance(counts) == pytest.approx(0.04644851048078, rel=1e-10)
    assert ct.BinarizedCTW(bits=3).update(range(8), counts) == pytest.approx(
        24022.29735762704, abs=1e-8
    )
    assert distance(ct.bounds.parity_counts(3, 10**6, 0.6)) == pytest.approx(
        0.002141481738617, rel=1e-7
    )


def test_the_upper_bound_follows_its_recursion():
    n = 5000
    steps = [
        2 ** (k - 1) / (2 * n)
        + math.sqrt(2 ** (k - 2) / n * math.log(2 * math.pi * math.e**5 * n / 2 ** (k - 1)))
        for k in (2, 3, 4)
    ]
    assert ct.bounds.binarized_upper(4, n) == pytest.approx(1 / n + sum(steps))
    assert ct.bounds.binarized_upper(1, n) == 1 / n
    assert ct.bounds.binarized_upper(1024, 1) == ct.bounds.binarized_upper(8, 100) == 2


@pytest.mark.parametrize("bits", range(1, 7))
def test_the_upper_bound_holds(bits):
    rng, informative = np.random.default_rng(bits), 0
    for _ in range(150):
        n = int(10 ** rng.uniform(0, 9))
        sampled = rng.multinomial(n, rng.dirichlet([10 ** rng.uniform(-1.5, 6)] * 2**bits))
        for counts in (sampled, ct.bounds.parity_counts(bits, n, rng.uniform(0, 1))):
            bound = ct.bounds.binarized_upper(bits, counts.sum())
            assert distance(counts) <= bound
            informative += bound < 0.5
    assert informative > 100


def test_parity_counts_reach_the_lower_bound():
    counts = ct.bounds.parity_counts(3, 10**6, 0.6)
    assert distance(counts) >= ct.bounds.binarized_lower(3, counts.sum()) > 0.0019


@pytest.mark.parametrize(
    ("parents", "family"),
    [({1: [0], 2: [1]}, 0b011), ({2: [1, 0]}, 0b111)],
    ids=["chain", "collider"],
)
def test_the_worst_distance_in_a_network_falls_as_the_root_of_log_n_over_n(parents, family):
    signs = np.array([(-1) ** (state & family).bit_count() for state in range(8)])
    scaled = []
    for m in (10**4, 10**6, 10**8, 10**10):
        swings = np.arange(0.1, 1, 0.01) * math.sqrt(m * math.log(m))
        worst = max(distance(m + int(swing) * signs, parents) for swing in swings)
        scaled.append(worst / math.sqrt(math.log(8 * m) / (8 * m)))
    # A rate of 1/√n would fall by a third over this range.
    assert 0.5 < scaled[0] <= scaled[-1] < 1.3 * scaled[0] < 2.5


def test_with_no_edges_the_distance_falls_as_one_over_n():
    for n in (10**2, 10**5, 10**8):
        assert distance(np.array([n] + [0] * 7), {}) == pytest.approx(3 / n, rel=0.02)


@pytest.mark.parametrize(
    ("function", "arguments", "word"),
    [
        (ct.bounds.binarized_upper, (0, 10), "bits"),
        (ct.bounds.binarized_upper, (3, math.nan), "n must"),
        (ct.bounds.binarized_lower, (1, 10), "bits"),
        (ct.bounds.binarized_lower, (3, 10, 2), "epsilon"),
        (ct.bounds.parity_counts, (3, 10, 9.0), "sigma"),
        (ct.bounds.parity_counts, (3, 0, 0.5), "m must"),
    ],
)
def test_bad_arguments(function, arguments, word):
    with pytest.raises(ValueError, match=word):
        function(*arguments)
