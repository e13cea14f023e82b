"""Directed information with lags, given series and gaps, and networks of it."""

import pickle

import numpy as np
import pandas as pd
import pytest

import contextree as ct


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def noisy(x, lag, rng):
    return np.roll(x, lag) ^ (rng.random(len(x)) < 0.1)


@pytest.mark.parametrize(("size", "n"), [(2, 100), (20, 500), (300, 20_000)])
def test_short_data_and_many_symbols(size, n, rng):
    x = rng.integers(size, size=n)
    assert ct.directed_information(x, np.roll(x, 3)) == pytest.approx(np.log2(size), rel=0.05)
    assert ct.directed_information(np.roll(x, 3), x) < 0.01


def test_given_series_explain_a_common_cause_away(rng):
    cause = rng.integers(2, size=5000)
    early, late = noisy(cause, 1, rng), noisy(cause, 4, rng)
    assert ct.directed_information(early, late) > 0.25
    assert ct.directed_information(early, late, given=[cause]) < 0.002
    assert ct.directed_information(early, late, given=pd.DataFrame({"z": cause})) < 0.002
    with pytest.raises(TypeError, match=r"pass \[x\]"):
        ct.directed_information(early, late, given=cause)


def test_an_exclusive_or_with_the_own_past_or_a_given_series(rng):
    x, z = rng.integers(2, size=(2, 3000))
    assert ct.directed_information(x, np.cumsum(np.roll(x, 2)) % 2) == pytest.approx(1, abs=0.01)
    assert ct.directed_information(x, np.roll(x, 2) ^ z, given=[z]) == pytest.approx(1, abs=0.01)


def test_gaps_and_trials_leave_the_rate(rng):
    x = rng.integers(2, size=6000)
    y = np.roll(x, 3)
    holed = [np.where(rng.random(6000) < 0.1, np.nan, each) for each in (x, y)]
    assert ct.directed_information(*holed) == pytest.approx(1, abs=0.01)
    assert ct.directed_information(np.split(x, 300), np.split(y, 300)) == pytest.approx(1, abs=0.01)
    assert ct.directed_information(np.split(x, 2000), np.split(y, 2000)) < 0.002


def test_a_chain_of_named_series(rng, capsys):
    a, alone = rng.integers(2, size=(2, 4000))
    b = noisy(a, 2, rng)
    table = pd.DataFrame({"a": a, "b": b, "c": noisy(b, 5, rng), "d": alone})
    network = ct.information_network(table, threads=2)
    assert set(network.edges()) == {("a", "b"), ("b", "c"), ("a", "c")}
    assert network.lags[[0, 1, 0], [1, 2, 2]].tolist() == [2, 5, 7]
    assert capsys.readouterr().err == ""
    again = ct.information_network(table.to_numpy().T, threads=1, progress=True)
    assert "0/4" in capsys.readouterr().err
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(again)).p_values, network.p_values)
    assert set(ct.information_network(table, direct=True).edges()) == {("a", "b"), ("b", "c")}
    with pytest.raises(ValueError, match=r"series\.T"):
        ct.information_network(table.to_numpy())


@pytest.mark.parametrize("n", [1, 2, 5])
def test_too_little_data_gives_large_p_values(n, rng):
    x = rng.integers(2, size=n)
    assert ct.information_network([x, np.roll(x, 1)]).p_values.min() > 0.2


def test_many_values_and_many_lags_need_little_memory(rng):
    x = rng.zipf(1.7, 20_000).cumsum() % 40
    y = np.roll(x, 2) * (rng.random(len(x)) < 0.5)
    assert ct.directed_information(x, y, max_bytes=10**7) == ct.directed_information(x, y) > 1
