"""The default density over fields: its mixture, weights, forgetting, summaries and wide states."""

import math
import pickle

import numpy as np
import pytest
from gymnasium import spaces

import contextree as ct

FIELDS = {"a": 3, "b": 5, "c": 2}
STATES = np.array(list(np.ndindex(3, 5, 2)))
ROWS = STATES[np.random.default_rng(0).zipf(1.6, 40) * 7 % 30]
KINDS = [
    lambda **options: ct.BinarizedCTW(fields=FIELDS, **options),
    lambda **options: ct.BinarizedCTW(fields=FIELDS, order="given", **options),
    lambda **options: ct.FrequencyEstimator(fields=FIELDS, **options),
]


def learned(make, rows, counts=None):
    (model := make()).update(rows, counts)
    return model


def test_it_is_the_even_mixture_of_binarized_ctw_and_a_chain():
    bits = [ct.BinarizedCTW(fields=FIELDS, order="mixture").update(ROWS), 0]
    for at, size in enumerate(FIELDS.values()):
        # A lone input of one value makes a tree with no choices.
        link = ct.ConditionalCTW(dict(list(FIELDS.items())[:at]) or {"none": 1}, size)
        bits[1] += link.update(ROWS[:, :at] if at else np.zeros((40, 1), int), ROWS[:, at])
    assert KINDS[0]().update(ROWS) == pytest.approx(1 - np.logaddexp2(-bits[0], -bits[1]))


@pytest.mark.parametrize("length", [0, 3, 40])
def test_probabilities_and_pseudo_counts_follow_from_the_code_length(length):
    model = learned(KINDS[0], ROWS[:length])
    for state in STATES[::4]:
        twin = model.copy()
        before, after = 2 ** -twin.update(state), twin.prob(state)
        assert model.prob(state) == pytest.approx(before) == model.pmf()[tuple(state)]
        assert model.pseudo_count(state) == pytest.approx(before * (1 - after) / (after - before))


@pytest.mark.parametrize("make", KINDS)
def test_real_weights_add_up(make):
    weights = np.random.default_rng(1).exponential(size=40)
    whole, parts = learned(make, ROWS, weights), learned(make, ROWS, weights / 4)
    for row, weight in zip(ROWS, weights, strict=True):
        parts.update(row, weight / 4)
    parts.merge(pickle.loads(pickle.dumps(parts)))
    assert parts.pmf() == pytest.approx(whole.pmf()) and parts.count == pytest.approx(weights.sum())
    assert learned(make, ROWS, 1e-3).pmf() != pytest.approx(whole.pmf())


@pytest.mark.parametrize("make", KINDS)
def test_forgetting_is_learning_with_halving_weights(make):
    weights = 0.5 ** (np.arange(40)[::-1] / 7)
    effective = weights.sum() / (weights**2).sum() if make is KINDS[0] else 1
    expected = learned(make, ROWS, weights * effective)
    batched, stepped = learned(lambda: make(half_life=7), ROWS), make(half_life=7)
    for row in ROWS:
        stepped.update(row)
        stepped = pickle.loads(pickle.dumps(stepped))
    for model in batched, stepped:
        assert model.pmf() == pytest.approx(expected.pmf())
        assert model.count == pytest.approx(weights.sum())


def test_forgetting_step_by_step_among_many_states_stays_close_and_small():
    data = np.random.default_rng(0).integers(500, size=3000)
    model = ct.BinarizedCTW(bits=9, half_life=400)
    for state in data:
        model.update(state)
    expected = learned(lambda: ct.BinarizedCTW(bits=9), data, 0.5 ** (np.arange(3000)[::-1] / 400))
    assert model.count == pytest.approx(expected.count)
    assert abs(model.pmf() - expected.pmf()).sum() < 0.01
    drifting = ct.BinarizedCTW(bits=32, half_life=5, max_bytes=1 << 20)
    for start in range(0, 100_000, 1000):
        drifting.update(np.arange(start, start + 1000) * 7919)
    model.max_bytes = model.nbytes
    before = pickle.dumps(model)
    with pytest.raises(MemoryError):
        model.update(np.arange(512))
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("half_life", [0, -1, math.inf, math.nan])
def test_bad_half_lives(half_life):
    with pytest.raises(ValueError, match="half_life"):
        ct.BinarizedCTW(bits=2, half_life=half_life)


def test_conditionals_entropy_and_divergence():
    p, q, counted = learned(KINDS[0], ROWS), learned(KINDS[1], ROWS[:9]), learned(KINDS[2], ROWS)
    table = p.pmf()
    assert p.marginal("c", "a", given={"b": 3}) == pytest.approx(table[:, 3].T / table[:, 3].sum())
    assert p.entropy() == pytest.approx(-(table * np.log2(table)).sum())
    assert (
        p.divergence(q)
        == p.divergence(q.pmf())
        == pytest.approx((table * np.log2(table / q.pmf())).sum())
    )
    assert p.divergence(p) == 0 and p.divergence(counted) == math.inf > counted.divergence(p)
    for call, message in [
        (lambda: p.marginal("a", given={"a": 1}), "different fields"),
        (lambda: p.marginal("a", given={"b": 5}), "'b'.*not 5"),
        (lambda: learned(KINDS[2], (0, 0, 0)).marginal("a", given={"b": 1}), "probability 0"),
        (lambda: p.divergence(ct.BinarizedCTW(bits=2)), "compare"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_a_few_unrelated_states_cost_little_more_than_with_counts():
    errors, fields = np.zeros(3), dict.fromkeys("xyz", 12)
    for seed in range(20):
        support = np.random.default_rng(seed).integers(12, size=(10, 3))
        models = ct.BinarizedCTW(fields=fields), ct.BinarizedCTW(fields=fields, order="mixture")
        for at, model in enumerate([*models, ct.FrequencyEstimator(fields=fields)]):
            model.update(support[np.random.default_rng([seed, 1]).integers(10, size=300)])
            errors[at] += abs(model.prob(support) - 0.1).sum() + 1 - model.prob(support).sum()
    default, binarized, counts = errors
    assert default - counts < 0.2 * (binarized - counts)


RAM = spaces.Box(0, 255, (128,), np.uint8)


def test_wide_states_are_counted_in_little_memory():
    rows = np.random.default_rng(0).integers(256, size=(3001, 128), dtype=np.uint8)
    model = ct.BinarizedCTW.from_space(RAM)
    model.update(rows[:3000])
    model.update(rows[0], 9)
    assert model.nbytes < 1.5e6
    assert model.pseudo_count(rows[[0, 1, 3000]]) == pytest.approx([9.5, 0.5, 0], abs=0.01)
    twin = pickle.loads(pickle.dumps(model))
    assert twin.update(rows[3000]) == pytest.approx(-model.log2_prob(rows[3000]))
    assert model.marginal(5).sum() == pytest.approx(1)
    assert (model.sample(3000, seed=0) == rows[0]).all(1).sum() in range(3, 20)
    twin.merge(model)
    assert twin.pseudo_count(rows[0]) == pytest.approx(19.5)


def test_an_agent_learns_from_wide_states_in_little_memory():
    rows = np.random.default_rng(0).integers(256, size=(4100, 128), dtype=np.uint8)
    rows[:, 7] %= 2
    agent = ct.rl.CompressAndControl(RAM, 1, horizon=1)
    agent.update(rows[:4000], 0, rows[:4000, 7], True, False)
    assert agent.nbytes < 1000 * 4000
    assert (agent.values(rows[4000:])[:, 0].round() == rows[4000:, 7]).mean() > 0.9


def test_remembered_answers_are_those_of_a_new_copy():
    rng = np.random.default_rng(0)
    model, rows = ct.BinarizedCTW(fields={"a": 300, "b": 300}), rng.integers(300, size=(600, 2))
    for row in rows[:4]:
        model.update(row)
        for call in ("log2_prob", "pseudo_count"):
            fresh = [getattr(model.copy(), call)(it) for it in rows]
            assert getattr(model, call)([rows, rows]).tolist() == [fresh, fresh]
