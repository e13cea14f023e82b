"""Boundaries, gaps, frozen scores and rankings, against plain mixtures."""

import itertools
import math
import pickle
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pytest

import contextree as ct

MARK = -1


def runs(size, count=12, seed=0):
    rng = np.random.default_rng(seed)
    return [(np.cumsum(rng.random(rng.integers(1, 9)) < 0.8) % size).tolist() for _ in range(count)]


def counts_of(sequences, depth):
    """What followed each context, which has its latest symbol first."""
    counts = defaultdict(Counter)
    for sequence in sequences:
        for at, symbol in enumerate(sequence):
            context = (*sequence[:at][::-1], *[MARK] * depth)
            for level in range(depth + 1):
                counts[context[:level]][symbol] += 1
    return counts


def pe(counts, size):
    terms = sum(math.lgamma(count + 0.5) - math.lgamma(0.5) for count in counts.values())
    return math.exp(terms - math.lgamma(counts.total() + size / 2) + math.lgamma(size / 2))


def all_trees(counts, depth, size, context=()):
    """Each tree's leaves, and its prior times the probability of the data."""
    own = pe(counts[context], size)
    if len(context) == depth:
        return {frozenset([context[::-1]]): own}
    trees = {frozenset([context[::-1]]): own / 2}
    below = (all_trees(counts, depth, size, (*context, symbol)).items() for symbol in range(size))
    for parts in itertools.product(*below):
        leaves, chances = zip(*parts, strict=True)
        trees[frozenset().union(*leaves)] = (
            math.prod(chances) * pe(counts[*context, MARK], size) / 2
        )
    return trees


@pytest.mark.parametrize(("size", "depth"), [(2, 3), (3, 2), (4, 2), (5, 1)])
@pytest.mark.parametrize("seed", range(3))
def test_the_mixture_and_its_trees_have_a_leaf_for_each_start(size, depth, seed):
    model, sequences = ct.CTW(depth, size), runs(size, 3 + 5 * seed, seed)
    trees = all_trees(counts_of(sequences, depth), depth, size)
    total = sum(trees.values())
    assert model.update_many(sequences).sum() == pytest.approx(-math.log2(total))
    ranked, drawn = model.top_trees(100), model.sample_trees(2000, seed=0)
    assert [tree.posterior * total for tree in ranked] == pytest.approx(
        sorted(trees.values())[::-1], abs=0, rel=1e-9
    )
    for tree in ranked + drawn[:50]:
        assert tree.posterior == pytest.approx(trees[frozenset(tree.contexts)] / total)
    shares = Counter(frozenset(tree.contexts) for tree in drawn)
    assert max(abs(shares[leaves] / 2000 - each / total) for leaves, each in trees.items()) < 0.04


@pytest.mark.parametrize(
    "kind", [ct.CTW, ct.CTS, ct.DecomposedCTW, ct.HierarchicalCTW, ct.MarkovKT]
)
@pytest.mark.parametrize("size", [2, 3, 4])
def test_a_start_is_no_run_of_the_first_symbol(kind, size):
    model = kind(3, size)
    model.update_many([[1, 0, 0, 0, 0, 0, 0]] * 100)
    model.restart()
    assert model.prob(1) > 0.9
    model.observe([0, 0, 0])
    assert model.prob(0) > 0.9


@pytest.mark.parametrize(
    "model",
    [ct.CTW(5), ct.CTW(40), ct.CTS(70), ct.CTW(20, 4), ct.MarkovKT(14), ct.DecomposedCTW(9, 8)],
    ids=repr,
)
def test_the_first_restart_keeps_all_that_was_learned(model):
    x = np.random.default_rng(0).integers(model.alphabet, size=50).tolist() * 8
    model, plain = model.copy(), model.copy()
    for each in model, plain:
        each.update(x)
    model.restart()
    model = pickle.loads(pickle.dumps(model))
    for each in model, plain:
        each.observe(x[:100])
    np.testing.assert_allclose(model.trace(x[::-1]), plain.trace(x[::-1]), rtol=1e-9)


ROWS = [[0, 1, None, 2], [2, 2, 1, None], [None, None, 0, 1]]


@pytest.mark.parametrize(
    "form",
    [
        ROWS,
        np.array(ROWS, float),
        list(np.array(ROWS, float)),
        pd.DataFrame(ROWS, dtype="Int64"),
        pd.Series(ROWS),
        [tuple(row) for row in ROWS],
        list(np.ma.masked_invalid(np.array(ROWS, float))),
    ],
)
def test_a_gap_is_a_boundary_in_every_form(form):
    model, split = ct.CTW(2, 3), ct.CTW(2, 3)
    parts = split.update_many([[0, 1], [2], [2, 2, 1], [0, 1]])
    assert model.update_many(form) == pytest.approx([parts[0] + parts[1], *parts[2:]])
    assert model.count == 8
    assert model.score_many(form).tolist() == [model.score(row) for row in ROWS]


@pytest.mark.parametrize(
    ("sequences", "error", "advice"),
    [
        ("ab", TypeError, r"pass \[x\]"),
        (["a", "b"], TypeError, "list of lists"),
        ([["a"], ["b", "c"]], ValueError, "sequence 1, 'c' at position 1"),
    ],
)
def test_bad_batches_change_nothing(sequences, error, advice):
    model = ct.HierarchicalCTW(2, ["a", "b"])
    with pytest.raises(error, match=advice):
        model.update_many(sequences)
    assert model.count == 0


def test_a_huge_alphabet_takes_no_room():
    model = ct.HierarchicalCTW(3, 2**31)
    model.update_many([[7, 2**31 - 1, 5]] * 20)
    model.observe([7])
    assert model.top(5)[0].tolist()[0] == 2**31 - 1
    assert model.nbytes < 2000


def test_the_ranking_follows_learning_and_rollback():
    model, rng = ct.HierarchicalCTW(2, 300), np.random.default_rng(0)

    def check():
        expected = np.argsort(-model.predict(), kind="stable")[:20]
        assert model.top(20)[0].tolist() == expected.tolist()

    for _ in range(40):
        model.update(rng.zipf(1.3, 50) % 300)
        check()
        with model.rollback():
            model.update(rng.integers(300, size=rng.integers(2) * 9))
            check()


def test_words_that_look_alike_keep_their_own_counts():
    stems = ["a", "\0", "é", "\ud800", "ab"]
    words = ["", *(stem * n + end for stem in stems for n in range(1, 14) for end in ("", "z"))]
    rows = np.random.default_rng(0).integers(len(words), size=(200, 30))
    by_word = ct.HierarchicalCTW(2, words).update_many([[words[at] for at in row] for row in rows])
    assert by_word.tolist() == ct.HierarchicalCTW(2, len(words)).update_many(rows).tolist()


@pytest.mark.parametrize("alphabet", [2, 256, 257, "ab"])
def test_top_gives_symbols_of_the_type_that_sample_does(alphabet):
    model = ct.KT(alphabet)
    assert model.top(2)[0].dtype == model.sample(2).dtype
