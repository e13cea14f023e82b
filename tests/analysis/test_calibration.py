"""P-values and intervals mean what they say, in simulation. The slow cases have many more runs."""

import itertools

import numpy as np
import pytest

import contextree as ct

SCALES = pytest.mark.parametrize("scale", [1, pytest.param(10, marks=pytest.mark.slow)])
SOURCES = {
    "four leaves": {(0,): 0.7, (0, 1): 0.3, (0, 1, 1): 0.8, (1, 1, 1): 0.4},
    "sticky": {(0,): 0.1, (1,): 0.9},
    "bursts": {(0,): 0.03, (1,): 0.6},
    "three symbols": {(0,): [0.9, 0.05, 0.05], (1,): [0.2, 0.4, 0.4], (2,): [0.1, 0.6, 0.3]},
}
UNRELATED = {
    "fair bits": lambda rng: rng.integers(2, size=(12, 1000)),
    "short": lambda rng: rng.integers(3, size=(12, 60)),
    "twenty symbols": lambda rng: rng.integers(20, size=(12, 600)),
    "rare spikes": lambda rng: rng.random((12, 3000)) < 0.01,
    "sticky": lambda rng: np.cumsum(rng.random((12, 1500)) < 0.05, axis=1) % 2,
    "hidden regimes": lambda rng: (
        rng.random((12, 3000)) < 0.2 + 0.3 * (np.cumsum(rng.random((12, 3000)) < 0.01, axis=1) % 2)
    ),
}


def margin(level, runs):
    return 2.5 * np.sqrt(level * (1 - level) / runs)


@SCALES
@pytest.mark.parametrize("kind", UNRELATED)
def test_p_values_of_unrelated_series(kind, scale):
    rng, others = np.random.default_rng(0), ~np.eye(12, dtype=bool)
    networks = [ct.information_network(UNRELATED[kind](rng)) for _ in range(3 * scale)]
    p_values = np.concatenate([network.p_values[others] for network in networks])
    shares = {level: np.mean(p_values <= level) for level in (0.001, 0.01, 0.05)}
    print(kind, shares)
    assert all(share <= level + margin(level, len(p_values)) for level, share in shares.items())
    if kind == "fair bits":
        assert shares[0.05] > 0.015


@SCALES
@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize("n", [300, 3000])
def test_entropy_intervals(name, n, scale):
    source, runs = ct.sources.TreeSource(SOURCES[name]), (300 if n == 300 else 60) * scale
    truth = source.code_length(source.sample(2_000_000, seed=0)) / 2_000_000
    draws = [
        ct.entropy_rate_posterior(source.sample(n, seed=at), 400, seed=0) for at in range(runs)
    ]
    low, high = np.quantile(draws, [0.025, 0.975], axis=1)
    print(name, n, covered := np.mean((low <= truth) & (truth <= high)))
    assert 0.92 - margin(0.92, runs) <= covered <= 0.97 + margin(0.97, runs)


def test_the_rate_is_the_mean_of_its_posterior():
    x = np.random.default_rng(0).zipf(1.5, 400) % 100
    draws = ct.entropy_rate_posterior(x, 4000, alphabet=100, seed=0)
    assert ct.entropy_rate(x, alphabet=100) == pytest.approx(draws.mean(), abs=0.01)


@pytest.mark.parametrize("x", [[1], [0, 1], "aaaa", [0, 1, 1, 0, 1, 0]])
def test_too_little_data_gives_a_wide_interval(x):
    assert np.ptp(np.quantile(ct.entropy_rate_posterior(x, seed=0), [0.025, 0.975])) > 0.4


@SCALES
@pytest.mark.parametrize("stays", [(0.7, 0.3), (0.7, 0.55)])
def test_change_intervals(stays, scale):
    rng, runs, covered = np.random.default_rng(0), 100 * scale, 0
    for _ in range(runs):
        at = rng.integers(1500, 2500)
        x = np.cumsum(rng.random(4000) > np.repeat(stays, [at, 4000 - at])) % 2
        covered += any(low <= at <= high for low, high in ct.change_points(x).intervals)
    print(stays, covered / runs)
    assert 0.94 - margin(0.94, runs) <= covered / runs <= 0.97 + margin(0.97, runs)


@SCALES
def test_stationary_sources_show_no_change(scale):
    cases = itertools.product(
        map(ct.sources.TreeSource, SOURCES.values()), [1000, 10_000], range(20 * scale)
    )
    alarms = [len(ct.change_points(source.sample(n, seed=at)).positions) for source, n, at in cases]
    assert np.mean(np.array(alarms) > 0) <= 0.02


@pytest.mark.parametrize(("size", "length"), [(50, 100), (1000, 3000)])
def test_entropy_intervals_allow_for_symbols_that_never_occurred(size, length):
    covered = 0
    for seed in range(10):
        x = np.random.default_rng(seed).integers(size, size=length)
        low, high = np.quantile(ct.entropy_rate_posterior(x, 200, seed=0), [0.025, 0.975])
        covered += low <= np.log2(size) <= high
    assert covered >= 8
