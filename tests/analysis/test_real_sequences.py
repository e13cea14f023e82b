"""Inputs of the kinds that analysts bring, with their right answers."""

import io
import os
from collections import deque
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import contextree as ct


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def chain(stay, n, rng):
    return np.cumsum(rng.random(n) > stay) % 2


def published(name):
    """A sequence from the R package BCT, as text with one symbol a character."""
    if not (folder := os.environ.get("CONTEXTREE_CORPUS")):
        pytest.skip("set CONTEXTREE_CORPUS to a folder that has sequences/")
    return (Path(folder) / "sequences" / name).read_text().strip()


def test_long_delays(rng):
    x = rng.integers(2, size=10_000)
    assert ct.directed_information(x, np.roll(x, 7)) == pytest.approx(1, abs=0.02)
    noisy = np.roll(x, 11) ^ (rng.permutation(10_000) < 1000)
    assert ct.directed_information(x, noisy) == pytest.approx(0.531, abs=0.02)


def test_twenty_symbols(rng):
    x, other = rng.integers(20, size=(2, 5000))
    assert ct.directed_information(x, np.roll(x, 1)) == pytest.approx(4.32, abs=0.1)
    assert 0 <= ct.directed_information(np.roll(x, 1), x) < 0.01
    assert 0 <= ct.directed_information(x, other) < 0.01


def test_an_exclusive_or_of_two_lags(rng):
    x = rng.integers(2, size=10_000)
    assert ct.directed_information(x, np.roll(x, 2) ^ np.roll(x, 5)) == pytest.approx(1, abs=0.03)


def test_a_sticky_chain_has_no_changes(rng):
    assert ct.change_points(chain(0.9, 10_000, rng)).positions.tolist() == []


def test_a_change_in_memory_alone(rng):
    found = ct.change_points(np.concatenate([chain(0.7, 5000, rng), chain(0.3, 5000, rng)]))
    assert found.positions == pytest.approx([5000], abs=50)
    stays = [tree.distributions[0, 0] for tree in found.trees]
    assert stays == pytest.approx([0.7, 0.3], abs=0.03)


def test_three_published_changes():
    found = ct.change_points(published("three_changes.txt"))
    assert found.positions == pytest.approx([2500, 3500, 4000], abs=50)


def test_many_short_runs(rng):
    runs = [rng.integers(2, size=rng.integers(20, 41)).tolist() for _ in range(2000)]
    assert ct.entropy_rate(runs) == pytest.approx(1, abs=0.03)
    lines = ["".join(map(str, run)) for run in runs]
    for ambiguous in lines, list(map(tuple, runs)), np.array(lines), lines[:3]:
        with pytest.raises(ValueError, match=r"list\(item\) for item.*sorted\(set"):
            ct.entropy_rate(ambiguous)
    assert ct.entropy_rate(lines, alphabet=sorted(set(lines))) > 8
    with pytest.raises(ValueError, match="open file"):
        ct.entropy_rate(io.StringIO("\n".join(lines)))


def test_a_long_cycle():
    assert ct.entropy_rate(np.arange(10**6) % 300) < 0.01


def test_fasta_text(rng):
    lines = ("".join(row) for row in rng.choice(list("ACGT"), (1000, 60)))
    text = ">a header\r\n" + "\r\n".join(lines)
    for form in text, text.encode():
        with pytest.raises(ValueError, match="FASTA"):
            ct.entropy_rate(form)
    assert round(ct.entropy_rate("".join(text.splitlines()[1:]).upper()), 2) == 2


def with_gaps(x, rng):
    return [None if rng.random() < 0.1 else symbol for symbol in x]


def test_gaps_in_a_song_like_source(rng):
    phrases = rng.choice(["0201", "001", "01"], 1500, p=[0.8, 0.15, 0.05])
    song = "".join(phrases)
    assert ct.entropy_rate(with_gaps(song, rng)) == pytest.approx(ct.entropy_rate(song), rel=0.15)


def test_gaps_in_the_pewee_s_song(rng):
    song = published("pewee.txt")
    rates = np.array([ct.entropy_rate(with_gaps(song, rng)) for _ in range(100)])
    errors = rates / ct.entropy_rate(song) - 1
    assert abs(errors.mean()) < 0.03
    assert np.mean(abs(errors) < 0.15) >= 0.85


def test_the_pewee_s_most_probable_tree():
    song, model = published("pewee.txt"), ct.CTW(10, "012", split=1 / 4)
    model.observe(song[:10])
    model.update(song[10:])
    tree = model.map_tree()
    assert (len(tree), tree.depth, round(tree.posterior, 4)) == (11, 4, 0.1244)


@pytest.mark.parametrize("kind", [ct.CTW, ct.CTS, ct.DecomposedCTW, ct.HierarchicalCTW])
def test_a_run_of_an_unseen_symbol_is_the_dearest(kind, rng):
    model, normal = kind(3, 5), rng.integers(4, size=(60, 200))
    model.update_many(normal[:50])
    assert model.score([4] * 200) > model.score_many(normal[50:]).max()


def test_every_container_of_sequences_gives_the_same():
    lists = [[0, 1, 2], [0, 1], [0, 1, 2]]
    log = pd.DataFrame({"user": list("aaabbccc"), "page": [0, 1, 2, 0, 1, 0, 1, 2]})
    bits = ct.CTW(2, 3).update_many(lists).tolist()
    for form in (log.groupby("user").page, list(map(deque, lists)), [range(3), range(2), range(3)]):
        assert ct.entropy_rate(form) == ct.entropy_rate(lists)
        assert ct.CTW(2, 3).update_many(form).tolist() == bits
    for table in ({"pages": lists}, {"a": [0, 0, 0], "b": [1, 1, 1], "c": [2, None, 2]}):
        assert ct.CTW(2, 3).update_many(pa.table(table)).tolist() == bits


def test_timestamps_are_no_symbols():
    times = pd.Series(pd.date_range("2020", periods=200, freq="D"))
    for form in (times, times.diff().cumsum(), times.dt.date, times.dt.tz_localize("UTC")):
        with pytest.raises(ValueError, match="looks continuous"):
            ct.entropy_rate(form)


def test_a_network_of_a_record_array(rng):
    x = rng.integers(2, size=500)
    records = np.rec.fromarrays([x, np.roll(x, 2)], names="early,late")
    assert ct.information_network(records).edges() == [("early", "late")]


def test_series_that_never_meet_have_no_rate(rng):
    x, is_early = rng.integers(2, size=400), np.arange(400) < 200
    with pytest.raises(ValueError, match="x is missing"):
        ct.directed_information(np.where(is_early, np.nan, x), np.where(is_early, x, np.nan))
    is_even = np.arange(400) % 2 == 0
    cause, effect = np.where(is_even, x, np.nan), np.where(is_even, np.nan, np.roll(x, 1))
    assert ct.directed_information(cause, effect) > 0.9
