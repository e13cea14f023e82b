"""Change points, against an enumeration of all segmentations and on known sources."""

import itertools
import math

import numpy as np
import pytest

import contextree as ct

RUNS = 400


def score(x, positions, size, hazard):
    """The log probability of `x` cut at `positions`, but for a constant."""
    total = len(positions) * math.log(hazard / (1 - hazard))
    for piece in np.split(x, positions):
        counts = np.bincount(piece, minlength=size)
        total += sum(math.lgamma(count + 0.5) - math.lgamma(0.5) for count in counts)
        total -= math.lgamma(len(piece) + size / 2) - math.lgamma(size / 2)
    return total


@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.parametrize("hazard", [0.05, 0.3, 0.7])
@pytest.mark.parametrize("seed", range(5))
def test_the_best_of_all_segmentations(size, hazard, seed):
    x = np.random.default_rng(seed).integers(size, size=5).repeat([1, 3, 1, 4, 1])
    cuts = (c for k in range(len(x)) for c in itertools.combinations(range(1, len(x)), k))
    best = max(score(x, list(positions), size, hazard) for positions in cuts)
    for exact in (False, True):
        found = ct.change_points(x, alphabet=size, hazard=hazard, exact=exact)
        assert score(x, found.positions, size, hazard) == pytest.approx(best)


def test_the_quick_search_nearly_always_equals_the_exact():
    rng, losses = np.random.default_rng(0), []
    for size in [2, 4] * 50:
        source = ct.sources.PiecewiseIID(rng.dirichlet([4] * size, 6), rng.integers(20, 1000, 6))
        x = source.sample(seed=rng)
        quick, exact = (ct.change_points(x, exact=exact).positions for exact in (False, True))
        losses.append(score(x, exact, size, 0.1 / len(x)) - score(x, quick, size, 0.1 / len(x)))
    assert min(losses) > -1e-6
    assert max(losses) < 1
    assert np.mean(np.array(losses) < 1e-6) >= 0.97


@pytest.mark.parametrize("n", [1000, 10_000])
@pytest.mark.parametrize("chance", [0.5, 0.2, 0.02])
def test_stationary_runs_show_no_change(n, chance):
    source = ct.sources.PiecewiseIID([chance], [n])
    alarms = sum(len(ct.change_points(source.sample(seed=s)).positions) > 0 for s in range(RUNS))
    assert alarms <= RUNS / 100


@pytest.mark.parametrize("n", [1000, 10_000])
def test_a_midpoint_change_is_found_alone(n):
    source = ct.sources.PiecewiseIID([0.2, 0.8], [n // 2] * 2)
    found = (ct.change_points(source.sample(seed=seed)).positions for seed in range(RUNS))
    assert sum(len(cuts) == 1 and abs(cuts[0] - n / 2) <= n / 20 for cuts in found) >= 0.99 * RUNS


def test_faint_and_brief_changes_in_a_long_sequence():
    source = ct.sources.PiecewiseIID([0.5, 0.52, 1, 0.52], [200_000, 200_000, 80, 100_000])
    found = ct.change_points(source.sample(seed=0))
    assert (abs(found.positions - [200_000, 400_000, 400_080]) < [10_000, 10, 10]).all()
    np.testing.assert_allclose(found.distributions, source.distributions, atol=0.03)
    assert found.to_source().lengths == tuple(found.lengths)


def test_a_large_alphabet():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.integers(0, 200, 5000), rng.integers(100, 300, 5000)])
    assert ct.change_points(x).positions == pytest.approx([5000], abs=10)


def test_one_symbol():
    found = ct.change_points([1])
    assert (found.positions.tolist(), found.distributions.tolist()) == ([], [[0.25, 0.75]])


@pytest.mark.parametrize("hazard", [0, 1, -1, math.nan])
def test_a_bad_hazard(hazard):
    with pytest.raises(ValueError, match="hazard must be"):
        ct.change_points([0, 1], hazard=hazard)
