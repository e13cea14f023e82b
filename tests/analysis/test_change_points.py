"""Change points, against an enumeration of all segmentations and on known sources."""

import itertools
import math
import pickle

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
        found = ct.change_points(x, depth=0, alphabet=size, hazard=hazard, exact=exact)
        assert score(x, found.positions, size, hazard) == pytest.approx(best)


def test_the_quick_search_nearly_always_equals_the_exact():
    rng, losses = np.random.default_rng(0), []
    for size in [2, 4] * 50:
        source = ct.sources.PiecewiseIID(rng.dirichlet([4] * size, 6), rng.integers(20, 1000, 6))
        x = source.sample(seed=rng)
        quick, exact = (
            ct.change_points(x, depth=0, exact=exact).positions for exact in (False, True)
        )
        losses.append(score(x, exact, size, 0.1 / len(x)) - score(x, quick, size, 0.1 / len(x)))
    assert min(losses) > -1e-6
    assert max(losses) < 1
    assert np.mean(np.array(losses) < 1e-6) >= 0.97


@pytest.mark.parametrize("n", [1000, 10_000])
@pytest.mark.parametrize("chance", [0.5, 0.2, 0.02])
def test_stationary_runs_show_no_change(n, chance):
    source = ct.sources.PiecewiseIID([chance], [n])
    found = (ct.change_points(source.sample(seed=seed), depth=0) for seed in range(RUNS))
    alarms = sum(len(each.positions) > 0 for each in found)
    assert alarms <= RUNS / 100


@pytest.mark.parametrize("n", [1000, 10_000])
def test_a_midpoint_change_is_found_alone(n):
    source = ct.sources.PiecewiseIID([0.2, 0.8], [n // 2] * 2)
    samples = (source.sample(seed=seed) for seed in range(RUNS))
    found = (ct.change_points(x, depth=0).positions for x in samples)
    assert sum(len(cuts) == 1 and abs(cuts[0] - n / 2) <= n / 20 for cuts in found) >= 0.99 * RUNS


@pytest.mark.parametrize("depth", [0, None])
def test_faint_and_brief_changes_in_a_long_sequence(depth):
    source = ct.sources.PiecewiseIID([0.5, 0.52, 1, 0.52], [200_000, 200_000, 80, 100_000])
    found = ct.change_points(source.sample(seed=0), depth=depth)
    assert (abs(found.positions - [200_000, 400_000, 400_080]) < [10_000, 10, 10]).all()
    np.testing.assert_allclose(found.distributions, source.distributions, atol=0.03)
    assert found.to_source().lengths == tuple(found.lengths)


def test_a_large_alphabet():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.integers(0, 200, 5000), rng.integers(100, 300, 5000)])
    assert ct.change_points(x).positions == pytest.approx([5000], abs=10)


def bits_with_memory(x, positions, depth):
    """The cost of the pieces under the library's own CTW, whose contexts cross the cuts."""
    total = 0.0
    for start, end in itertools.pairwise([0, *positions, len(x)]):
        model = ct.CTW(depth, split=1 / 3)
        model.restart()
        model.observe(x[:start])
        total += model.update(x[start:end])
    return total


@pytest.mark.parametrize("seed", range(4))
def test_the_best_two_cuts_with_memory(seed):
    x = np.cumsum(np.random.default_rng(seed).random(30) > np.repeat([0.9, 0.1, 0.6], 10)) % 2
    best = min(bits_with_memory(x, cuts, 1) for cuts in itertools.combinations(range(1, 30), 2))
    found = ct.change_points(x, depth=1, changes=2, exact=True)
    assert bits_with_memory(x, found.positions, 1) == pytest.approx(best)


@pytest.mark.parametrize("changes", [None, 1, 3])
def test_the_quick_search_with_memory_is_near_the_exact(changes):
    rng, losses = np.random.default_rng(0), []
    for _ in range(20):
        stays = rng.uniform(0.05, 0.95, 4).repeat(rng.integers(30, 250, 4))
        x = np.cumsum(rng.random(len(stays)) > stays) % 2
        found = [
            ct.change_points(x, depth=2, changes=changes, exact=it).positions
            for it in (False, True)
        ]
        quick, exact = (
            bits_with_memory(x, it, 2) + len(it) * math.log2(10 * len(x)) for it in found
        )
        losses.append(quick - exact)
        assert changes in (None, len(found[0]))
    assert np.mean(np.array(losses) < 0.5) >= 0.85


def test_many_changes_and_a_pickle():
    stays = np.tile([0.85, 0.15], 100).repeat(300)
    found = ct.change_points(np.cumsum(np.random.default_rng(0).random(60_000) > stays) % 2)
    assert found.positions == pytest.approx(np.arange(300, 60_000, 300), abs=30)
    twin = pickle.loads(pickle.dumps(found))
    assert twin.intervals.tolist() == found.intervals.tolist()
    assert [tree.contexts for tree in twin.trees] == [tree.contexts for tree in found.trees]


@pytest.mark.parametrize("n", [20, 5000])
def test_symbols_that_never_return_mark_a_change(n):
    assert ct.change_points("a" * n + "b" * n + "cd" * n).positions.tolist() == [n, 2 * n]


def test_a_pattern_that_never_returns_marks_a_change():
    found = ct.change_points("ab" * 100 + "aabb" * 50)
    assert found.positions == pytest.approx([200], abs=3)
    assert found.trees[0].depth == 1


def test_one_symbol():
    found = ct.change_points([1])
    assert (found.positions.tolist(), found.distributions.tolist()) == ([], [[0.25, 0.75]])


@pytest.mark.parametrize("hazard", [0, 1, -1, math.nan])
def test_a_bad_hazard(hazard):
    with pytest.raises(ValueError, match="hazard must be"):
        ct.change_points([0, 1], hazard=hazard)


@pytest.mark.parametrize("size", [40, 100, 1000])
@pytest.mark.parametrize("length", [3000, 20_000])
@pytest.mark.parametrize("evenness", [1, 20, 10_000])
def test_independent_draws_from_many_symbols_have_no_change(size, length, evenness):
    rng = np.random.default_rng(0)
    x = rng.choice(size, length, p=rng.dirichlet(np.full(size, evenness)))
    assert len(ct.change_points(x).positions) == 0


def test_a_change_among_many_even_symbols_is_found_alone():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.choice(100, 10_000, p=p) for p in rng.dirichlet(np.full(100, 5), 2)])
    assert ct.change_points(x).positions == pytest.approx([10_000], abs=100)


def drawn_words(seed, length):
    rng = np.random.default_rng(seed)
    letters = rng.dirichlet(np.full(40, 0.5))
    words = [[40, *rng.choice(40, 7, p=letters)] for _ in range(60)]
    return np.concatenate([words[at] for at in rng.integers(60, size=length // 8)])


@pytest.mark.parametrize("changes", [None, 1])
def test_two_vocabularies_that_one_deep_tree_could_hold_are_told_apart(changes):
    x = np.concatenate([drawn_words(0, 20_000), drawn_words(1, 20_000)])
    assert ct.change_points(x, changes=changes).positions == pytest.approx([20_000], abs=30)


@pytest.mark.parametrize("length", [2000, 100_000])
def test_one_vocabulary_has_no_change(length):
    assert not any(len(ct.change_points(drawn_words(seed, length)).positions) for seed in range(5))


def test_long_draws_from_thousands_of_even_symbols_have_no_change():
    x = np.random.default_rng(0).integers(4000, size=300_000)
    assert len(ct.change_points(x).positions) == 0
