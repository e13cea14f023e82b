"""Each quick way through a tree gives what single steps do."""

import pickle

import numpy as np
import pytest

import contextree as ct


def stepped(model, symbols):
    for symbol in symbols.tolist():
        model.update(symbol)
    return model


def learned(model):
    """The saved state without its totals and checksum, since a batch rounds its cost otherwise."""
    saved = model.__reduce__()[1][-1]
    return saved[40:-8]


def skewed(n, alphabet, seed=0):
    return np.random.default_rng(seed).zipf(1.2, n) % alphabet


@pytest.mark.parametrize("kind", [ct.CTW, ct.CTS])
@pytest.mark.parametrize("discount", [0.001, 0.02, 0.3])
@pytest.mark.parametrize("alpha", [0.5, 1e-12])
def test_late_discounts_leave_the_same_bits(kind, discount, alpha):
    x = skewed(6000, 300)
    batched, single = (kind(2, 300, discount=discount, alpha=alpha) for _ in range(2))
    batched.update(x[:4000]), batched.code_length(x), batched.surprisal(x[4000:5000])
    batched.update_many([x[5000:5500], x[5500:]])
    stepped(single, x[:5000])
    for part in x[5000:5500], x[5500:]:
        single.restart()
        stepped(single, part)
    assert learned(batched) == learned(single)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ct.CTW(40),
        lambda: ct.CTW(12, 4),
        lambda: ct.CTW(5, 37),
        lambda: ct.DecomposedCTW(4, 200),
        lambda: ct.DecomposedCTW(2, 1_000_003),
    ],
)
def test_sorted_counting_gives_what_steps_do(make):
    counted, single = make(), make()
    x = skewed(35_000, counted.alphabet) * 7919 % counted.alphabet
    assert counted.update(x[:5000]) + counted.update(x[5000:]) == pytest.approx(
        single.surprisal(x).sum(), rel=1e-10
    )
    assert counted.nbytes == single.nbytes
    assert ct.encode(x[:500], counted) == ct.encode(x[:500], single)


@pytest.mark.parametrize(
    "make", [lambda: ct.CTW(16), lambda: ct.CTW(70), lambda: ct.DecomposedCTW(3, 4)]
)
def test_a_model_that_codes_between_changes_codes_as_a_new_copy_does(make):
    rng, model = np.random.default_rng(0), make()
    model.surprisal(rng.integers(model.alphabet, size=3000))

    def check():
        message = rng.integers(model.alphabet, size=200)
        assert ct.encode(message, model) == ct.encode(message, model.copy())

    changes = [model.update, model.observe, model.trace, lambda x: model.update(x[0])]
    changes += [lambda _: model.restart(), lambda x: model.update_many([x])]
    for turn in range(120):
        with model.rollback():
            model.update([1, 0, 1])
            if turn % 5 == 0:
                check()
        changes[rng.integers(4 if turn < 40 else 6)](rng.integers(model.alphabet, size=5))
        check()


@pytest.mark.parametrize("make", [lambda: ct.CTW(40), lambda: ct.CTS(40), lambda: ct.CTW(20, 4)])
def test_a_decoder_that_guesses_paths_finds_the_symbols(make):
    rng, size = np.random.default_rng(0), make().alphabet
    words = rng.integers(size, size=(300, 16))
    x = np.hstack([words[rng.integers(300, size=4000)].ravel(), rng.integers(size, size=5000)])
    assert np.array_equal(ct.decode(ct.encode(x, make()), make()), x)


def test_a_huge_alphabet_takes_memory_only_for_the_symbols_seen():
    model, x = ct.DecomposedCTW(1, 2**24), [2**24 - 1, 70_000, 2**23 + 5, 70_000]
    model.update(x[0])
    before = model.nbytes, model.prob(x[1])
    with model.rollback():
        model.update(x)
    assert (model.nbytes, model.prob(x[1])) == before
    model.update_many([x, x])
    twin = pickle.loads(pickle.dumps(model))
    assert model.nbytes < 2**20
    assert twin.surprisal(x).tolist() == model.copy().surprisal(x).tolist()
