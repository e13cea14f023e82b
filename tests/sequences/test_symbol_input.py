"""Symbols and settings as users pass them, right and wrong."""

import array
import enum

import numpy as np
import pandas as pd
import pytest

import contextree as ct

X = np.random.default_rng(0).integers(3, size=5000)


def unaligned(x):
    return np.frombuffer(b"\0" + x.astype(np.uint32).tobytes(), np.uint32, offset=1)


FORMS = {
    **{
        code: lambda x, code=code: x.astype(code)
        for code in [
            "i1",
            "u1",
            "<i2",
            ">u2",
            "u4",
            ">u4",
            ">i8",
            "i8",
            "u8",
            "f2",
            "f4",
            ">f8",
            "O",
        ]
    },
    "strided": lambda x: np.repeat(x.astype(np.uint8), 3)[::3],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "unaligned": unaligned,
    "list": np.ndarray.tolist,
    "list of scalars": list,
    "list of floats": lambda x: x.astype(float).tolist(),
    "tuple": tuple,
    "generator": lambda x: (int(symbol) for symbol in x),
    "bytes": lambda x: bytes(x.tolist()),
    "bytearray": lambda x: bytearray(x.tolist()),
    "memoryview": lambda x: memoryview(x.astype(np.int16)),
    "array.array": lambda x: array.array("h", x.tolist()),
    "Series": lambda x: pd.Series(x, index=np.arange(len(x))[::-1]),
    "nullable Series": lambda x: pd.Series(x, dtype="Int64"),
    "categorical Series": lambda x: pd.Series(x, dtype="category"),
    "unmasked": lambda x: np.ma.array(x.astype(np.uint8)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("alphabet", [3, 300, (0, 1, 2)])
@pytest.mark.parametrize("n", [0, 1, 20, 5000])
def test_every_form_reads_alike(form, alphabet, n):
    expected = ct.CTW(2, alphabet).surprisal(X[:n].astype(np.uint8))
    np.testing.assert_array_equal(ct.CTW(2, alphabet).surprisal(FORMS[form](X[:n])), expected)


@pytest.mark.parametrize(
    "one", [1, True, 1.0, np.True_, np.uint8(1), np.int64(1), np.float32(1), np.array(1)]
)
def test_one_symbol_of_any_type(one):
    model = ct.KT()
    assert (model.update(one), model.prob(one), model.trace(one).tolist()) == (
        1,
        0.75,
        [[0.25, 0.75]],
    )


def test_booleans():
    assert ct.KT().update(np.array([True, True, False])) == ct.KT().update([True, True, False]) == 4


class Move(enum.Enum):
    UP, STAY, DOWN = range(3)


@pytest.mark.parametrize(
    "labels",
    [
        "TA🧬",
        ["up", "down", ""],
        [10, -1, 7],
        [(0, 1), (1, 0), ()],
        [None, "a", 2.5],
        list(Move),
        b"TAC",
    ],
    ids=repr,
)
@pytest.mark.parametrize("n", [20, 5000])
def test_a_named_alphabet_takes_and_returns_its_labels(labels, n):
    named, model = [labels[index] for index in X[:n]], ct.CTW(2, labels)
    decoded = ct.decode(ct.encode(named, model), model)
    assert decoded.tolist() == named
    joined = ["".join(named)] if isinstance(labels, str) else []
    for form in [named, decoded, pd.Series(named, dtype=object), *joined]:
        assert model.code_length(form) == ct.CTW(2, 3).code_length(X[:n])
    assert set(model.sample(30, seed=0).tolist()) <= set(labels)
    model.update(labels[1])
    assert model.prob(labels[1]) == model.predict()[1] > 1 / 3


@pytest.mark.parametrize(
    "bad",
    [2, -1, 256, 2**32, 2**64, 10**400, 0.5, np.nan, np.inf, None, "1", [1], 1j],
    ids=lambda bad: repr(bad)[:9],
)
@pytest.mark.parametrize("at", [0, 3, 5000])
def test_a_stranger_is_refused_with_its_position(bad, at):
    model, symbols = ct.CTW(3), [1] * at + [bad, 0]
    for form in (symbols, pd.Series(symbols, dtype=object)):
        with pytest.raises(ValueError, match=f"position {at} is not in the alphabet"):
            model.update(form)
    with pytest.raises(ValueError, match="not in the alphabet"):
        model.prob(bad)
    assert model.count == 0


@pytest.mark.parametrize(
    "symbols",
    [
        np.array([0, 1, 257]),
        np.array([0, 1, -255], ">i2"),
        np.array([0, 1, 2**63 + 1], np.uint64),
        np.array([0, 1, 2], np.uint8),
        np.array([0, 1, np.nan]),
        np.array([0, 1, 0.5], np.float32),
        np.ma.array([0, 1, 1], mask=[0, 0, 1], dtype=np.uint8),
        pd.Series([0, 1, None], dtype="Int64"),
        pd.Series([False, True, None], dtype="boolean"),
        b"\0\1\2",
    ],
)
def test_a_stranger_in_an_array(symbols):
    with pytest.raises(ValueError, match="position 2 "):
        ct.KT().update(symbols)


def test_the_position_counts_from_the_start_of_long_input():
    with pytest.raises(ValueError, match="'N' at position 600000 "):
        ct.KT("ACGT").update("ACG" * 200_000 + "N")


@pytest.mark.parametrize(
    ("alphabet", "symbols", "error", "words"),
    [
        ("ab", [0], ValueError, "0 at position 0"),
        (["a", "b"], "ab", ValueError, "only when the alphabet is a str"),
        (2, "01", ValueError, "only when the alphabet is a str"),
        (2, np.zeros((2, 2), int), ValueError, "one dimension"),
        (2, {0, 1}, TypeError, "sequence"),
    ],
)
def test_input_of_the_wrong_kind(alphabet, symbols, error, words):
    with pytest.raises(error, match=words):
        ct.KT(alphabet).update(symbols)


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: ct.KT(1), ValueError, "alphabet"),
        (lambda: ct.KT(2**40), ValueError, "alphabet"),
        (lambda: ct.KT(2.0), TypeError, "alphabet"),
        (lambda: ct.KT("aba"), ValueError, "repeated"),
        (lambda: ct.KT({"a", "b"}), TypeError, "order"),
        (lambda: ct.MarkovKT(-1), ValueError, "order"),
        (lambda: ct.CTW(1.5), TypeError, "depth"),
        (lambda: ct.CTW(10**30), ValueError, "depth"),
        (lambda: ct.CTW(10_000, 256), ValueError, "8191 symbols at most"),
        (lambda: ct.CTW(2, alpha=0), ValueError, "alpha"),
        (lambda: ct.CTW(2, alpha="1"), TypeError, "alpha"),
        (lambda: ct.CTW(2, split=1), ValueError, "split"),
        (lambda: ct.CTS(2, split=np.nan), ValueError, "split"),
        (lambda: ct.DecomposedCTW(2, 9, discount=1), ValueError, "discount"),
        (lambda: ct.CTW(2, max_bytes=-1), ValueError, "max_bytes"),
        (lambda: ct.PTW(ct.KT), TypeError, "base"),
        (lambda: ct.PTW(depth=63), ValueError, "depth"),
        (lambda: ct.PiecewiseKT(max_starts=0), ValueError, "max_starts"),
        (lambda: ct.PiecewiseKT(prior="flat"), ValueError, "prior"),
        (lambda: ct.PiecewiseKT(prior="shamir-merhav", epsilon=0), ValueError, "epsilon"),
        (lambda: ct.PiecewiseKT(2**31), MemoryError, "max_bytes"),
        (lambda: ct.PTW(ct.KT(2**31)), MemoryError, "max_bytes"),
        (lambda: ct.KT().sample(-1), ValueError, "n must"),
        (lambda: ct.KT().sample(2**62), MemoryError, "alloc"),
        (ct.Estimator, TypeError, "base class"),
    ],
)
def test_bad_settings_name_their_cause(make, error, words):
    with pytest.raises(error, match=words):
        make()


@pytest.mark.parametrize("kind", [ct.CTW, ct.CTS, ct.DecomposedCTW])
@pytest.mark.parametrize("alpha", [1e-20, 1e20])
@pytest.mark.parametrize("split", [1e-30, 1 - 1e-16])
@pytest.mark.parametrize("alphabet", [2, 2**16])
def test_extreme_settings_give_finite_costs(kind, alpha, split, alphabet):
    x = np.where(X[:2000] == 0, alphabet - 1, 0) * (np.arange(2000) > 500)
    model = kind(40, alphabet, alpha=alpha, split=split)
    bits, costs = model.code_length(x), model.surprisal(x)
    assert np.isfinite(costs).all() and costs.min() > -1e-12
    assert (costs.sum(), model.predict().sum()) == pytest.approx((bits, 1))


def test_an_unknown_word_in_a_list_gets_advice_that_fits():
    model = ct.KT(["up", "down"])
    with pytest.raises(ValueError, match=r"'left' at position 1 [^;]*$"):
        model.update(["up", "left"])
    with pytest.raises(ValueError, match="it has 'up', so change the case"):
        model.update(["UP"])
