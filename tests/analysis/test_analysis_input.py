"""The forms in which sequences come, and those that are refused."""

import numpy as np
import pandas as pd
import pytest
from interrupts import alarm

import contextree as ct

X = ct.sources.PiecewiseIID([[0.8, 0.1, 0.1], [0.1, 0.2, 0.7]], [150, 150]).sample(seed=0)
WORDS = np.array(["down", "flat", "up"])[X]
FORMS = {
    "list": X.tolist(),
    "bytes": X.tobytes(),
    "text": "".join("abc"[at] for at in X),
    "wide text": "".join("aβ😀"[at] for at in X),
    "signs": X.astype(np.int8) - 1,
    "extremes": np.array([-128, 0, 127], np.int8)[X],
    "far apart": X.astype(np.int64) * 2**50,
    "huge": X.astype(np.uint64) + np.uint64(2**63),
    "offset": X.astype(np.uint64) + np.uint64(5),
    "floats": X.astype(np.float32),
    "big-endian": X.astype(">i4"),
    "strided": X.repeat(2)[::2],
    "words": WORDS,
    "list of words": WORDS.tolist(),
    "tuples": [(at, 0) for at in X.tolist()],
    "series": pd.Series(X, index=np.arange(300)[::-1]),
    "nullable": pd.Series(X, dtype="Int64"),
    "categories": pd.Series(WORDS, dtype="category"),
}
CALLS = [ct.entropy_rate, ct.change_points, lambda x: ct.directed_information(x, x)]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same(form):
    x = FORMS[form]
    assert ct.entropy_rate(x) == ct.entropy_rate(X)
    assert ct.directed_information(x, X[::-1]) == ct.directed_information(X, X[::-1])
    assert ct.change_points(x).counts.tolist() == ct.change_points(X).counts.tolist()


@pytest.mark.parametrize(
    ("x", "alphabet"),
    [
        ("GATTACA", "ACGT"),
        ([True, False], 2),
        ([1, 1], 2),
        ([-1, 1], (-1, 1)),
        ("aa", ("a", None)),
        (iter([2, 0, 1]), 3),
        ([0] * 5000 + [2], (0, 2)),
        ([0] * 5000 + [2, 1], 3),
    ],
)
def test_the_alphabet_found(x, alphabet):
    assert ct.change_points(x).alphabet == alphabet


GAPS = np.arange(300) % 7 == 3


@pytest.mark.parametrize(
    "x",
    [
        np.where(GAPS, None, X).tolist(),
        np.ma.array(X, mask=GAPS),
        pd.Series(X, dtype="Int64").mask(GAPS),
        pd.Series(WORDS, dtype="string").mask(GAPS),
        pd.Series(WORDS, dtype="category").mask(GAPS),
    ],
)
def test_every_form_of_gap_gives_the_same(x):
    floats = np.where(GAPS, np.nan, X)
    assert ct.entropy_rate(x) == ct.entropy_rate(floats)
    assert ct.directed_information(x, X) == ct.directed_information(floats, X)
    found = ct.change_points(x)
    assert found.positions == pytest.approx([150], abs=5)
    assert (found.lengths.sum(), len(found.trees)) == (np.count_nonzero(~GAPS), 2)


def test_a_given_alphabet():
    assert ct.change_points([0.5, 0.5], alphabet=[1.5, 0.5]).counts.tolist() == [[0, 2]]
    with pytest.raises(ValueError, match="not in the alphabet"):
        ct.entropy_rate("ACGTN", alphabet="ACGT")


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("x", "advice"),
    [
        ([], "empty"),
        ("", "empty"),
        (np.linspace(0, 1, 50), "digitize"),
        ([0.5, 1], "digitize"),
        (np.arange(1000), "digitize"),
        ([0, np.inf], "infinite"),
        ([None, np.nan], "all missing"),
        (["a", 1], "mixed types"),
        (np.zeros((5, 2)), "one dimension"),
        (pd.DataFrame({"a": [0, 1, 1]}), "its one column"),
        ([[0, 1], 1], "both sequences and symbols"),
    ],
)
def test_bad_sequences(call, x, advice):
    with pytest.raises(ValueError, match=advice):
        call(x)


def test_bad_arguments():
    with pytest.raises(ValueError, match="one length"):
        ct.directed_information([0, 1, 0], [0, 1])
    with pytest.raises(ValueError, match="lower the depth"):
        ct.directed_information([0, 1], [0, 1], 2)
    with pytest.raises(ValueError, match="lower the depth"):
        ct.entropy_rate([0, 1], 2, estimator="code_length")
    with pytest.raises(ValueError, match="estimator must be at most 4"):
        ct.directed_information(X, X, estimator=5)
    with pytest.raises(ValueError, match="fewer bins"):
        ct.directed_information(X, X, estimator=3, alphabets=(1000, 1000))
    with pytest.raises(ValueError, match="auto"):
        ct.entropy_rate(X, "deep")
    with pytest.raises(TypeError, match="sequence"):
        ct.entropy_rate({0, 1})
    with pytest.raises(MemoryError, match="max_bytes"):
        ct.entropy_rate(X, 20, max_bytes=1000)


def test_a_long_search_can_be_interrupted():
    with pytest.raises(KeyboardInterrupt), alarm(0.1):
        ct.change_points(np.zeros(10**6, np.uint8), exact=True)


def test_a_wrong_type_is_named():
    from contextree.sklearn import SequenceClassifier

    calls = {
        "n": lambda: ct.bounds.binarized_upper(3, "100"),
        "epsilon": lambda: ct.bounds.binarized_lower(3, 100, None),
        "sigma": lambda: ct.bounds.parity_counts(3, 100, "0.4"),
        "n_jobs": lambda: SequenceClassifier(n_jobs="2").fit(["ab", "ba"], [0, 1]).predict(["a"]),
    }
    for name, call in calls.items():
        with pytest.raises(TypeError, match=f"^{name} must be"):
            call()


@pytest.mark.parametrize("mark", [None, np.nan, pd.NA])
def test_numpys_missing_strings_are_gaps(mark):
    words = [*WORDS[:100].tolist(), mark, *WORDS[100:].tolist()]
    strings = np.array(words, np.dtypes.StringDType(na_object=mark))
    assert ct.entropy_rate(strings) == ct.entropy_rate(words)
