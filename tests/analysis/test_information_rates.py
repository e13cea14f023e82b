"""Entropy rate and directed information, against their definitions and closed forms."""

import numpy as np
import pytest

import contextree as ct

N = 200_000
ESTIMATORS = [1, 2, 3, 4]


def entropy(chances, axis=-1):
    return -(chances * np.log2(chances)).sum(axis)


def h(chance):
    return entropy(np.array([chance, 1 - chance]))


def flips(chance, seed):
    return (np.random.default_rng(seed).random(N) < chance).astype(np.uint8)


@pytest.mark.parametrize("size", [2, 3, 4])
@pytest.mark.parametrize("depth", ["auto", 1, None])
def test_entropy_rate_of_a_markov_chain(size, depth):
    rows = np.random.default_rng(size).dirichlet([1] * size, size)
    x = ct.sources.TreeSource({(s,): row for s, row in enumerate(rows)}).sample(N, seed=0)
    truth = np.linalg.matrix_power(rows, 500)[0] @ entropy(rows)
    assert ct.entropy_rate(x, depth) == pytest.approx(truth, abs=0.006)


def test_entropy_rate_of_certain_and_fair_symbols():
    assert ct.entropy_rate(np.full(N, 7)) == pytest.approx(0, abs=1e-3)
    assert ct.entropy_rate(flips(0.5, 0)) == pytest.approx(1, abs=1e-3)


def test_running_entropy_rate_is_that_of_each_prefix():
    x = flips(0.3, 0)[:60]
    running = ct.entropy_rate(x, 3, running=True)
    assert np.isnan(running[:3]).all()
    np.testing.assert_allclose(
        running[3:], [ct.entropy_rate(x[:n], 3, estimator="code_length") for n in range(4, 61)]
    )


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(("of_x", "of_y", "n"), [(2, 2, 40_000), (3, 2, 300), (2, 5, 300)])
def test_estimators_equal_their_definitions(estimator, of_x, of_y, n):
    rng, depth = np.random.default_rng(0), 2
    x = rng.integers(of_x, size=n)
    y = np.where(rng.random(n) < 0.5, np.roll(x, 1) % of_y, rng.integers(of_y, size=n))

    def forecasts(symbols, size):
        model = ct.CTW(depth, size)
        model.observe(symbols[:depth])
        return model.trace(symbols[depth:])

    joint = forecasts(x * of_y + y, of_x * of_y).reshape(-1, of_x, of_y)
    alone, times = forecasts(y, of_y), np.arange(n - depth)
    given = joint / joint.sum(2, keepdims=True)
    ratios = np.log2(given / alone[:, None])
    terms = {
        1: ratios[times, x[depth:], y[depth:]],
        2: entropy(alone) + (joint * np.log2(given)).sum((1, 2)),
        3: (given * ratios).sum(2)[times, x[depth:]],
        4: (joint * ratios).sum((1, 2)),
    }[estimator]
    running = ct.directed_information(x, y, depth, estimator=estimator, running=True)
    np.testing.assert_allclose(running[depth:], terms.cumsum() / (times + 1), atol=1e-12)
    assert ct.directed_information(x, y, depth, estimator=estimator) == pytest.approx(terms.mean())


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_directed_information_converges(estimator):
    def flow(x, y):
        return ct.directed_information(x, y, estimator=estimator)

    # A noisy, delayed copy of fair bits.
    x = flips(0.5, 1)
    y = np.roll(x, 1) ^ flips(0.1, 2)
    assert flow(x, y) == pytest.approx(1 - h(0.1), abs=0.006)
    assert flow(y, x) == pytest.approx(0, abs=0.002)

    # A Markov chain seen through noise. Back from the view, the rate has a closed form.
    p, noise = 0.3, 0.2
    x = np.bitwise_xor.accumulate(flips(p, 3))
    y = x ^ flips(noise, 4)
    assert flow(y, x) == pytest.approx(h(p * (1 - noise) + (1 - p) * noise) - h(noise), abs=0.006)

    # Two chains with memory, and nothing between them.
    assert flow(x, np.bitwise_xor.accumulate(flips(0.1, 5))) == pytest.approx(0, abs=0.002)


def test_the_posterior_of_a_tree_of_many_leaves_has_their_mean_and_spread():
    rng, size, n = np.random.default_rng(0), 500, 100_000
    samples = [(rng.random(n) < 0.2).cumsum() * 7 % size for _ in range(12)]
    draws = ct.entropy_rate_posterior(samples[0], seed=0)
    assert abs(draws.mean() - ct.entropy_rate(samples[0])) < 4 * draws.std() / len(draws) ** 0.5
    assert 0.5 < draws.std() / np.std([ct.entropy_rate(x) for x in samples]) < 2
