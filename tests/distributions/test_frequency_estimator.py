"""The maximum-likelihood estimates against counting in numpy."""

import pickle

import numpy as np
import pytest

import contextree as ct

SIZES = {"a": 3, "b": 2, "c": 5}


@pytest.fixture
def rows():
    return np.random.default_rng(0).integers(list(SIZES.values()), size=(40, 3))


def table_of(rows):
    table = np.zeros(list(SIZES.values()))
    np.add.at(table, tuple(rows.T), 1)
    return table


def test_plain_frequencies(rows):
    model, table = ct.FrequencyEstimator(fields=SIZES), table_of(rows)
    assert model.pmf() == pytest.approx(np.full(table.shape, 1 / 30))
    model.update(rows)
    states = np.stack(np.indices(table.shape), -1)
    assert np.array_equal(model.pmf(), table / 40)
    assert np.array_equal(model.prob(states), table / 40)
    assert 2 ** model.log2_prob(states) == pytest.approx(table / 40)
    assert np.array_equal(model.pseudo_count(states), table)
    assert model.marginal("c", "a") == pytest.approx(table.sum(1).T / 40)


def test_the_estimate_within_a_collider(rows):
    rows = rows[(rows[:, 0] != 2) | (rows[:, 1] != 1)]  # these parents are never seen together

    def fit(rows):
        table = table_of(rows)
        parents = table.sum(2, keepdims=True)
        child = np.where(parents > 0, table / parents.clip(1), 1 / 5)
        return parents.sum(1, keepdims=True) * parents.sum(0) / len(rows) ** 2 * child

    model = ct.FrequencyEstimator(fields=SIZES, parents={"c": ["a", "b"]})
    model.update(rows)
    assert model.pmf() == pytest.approx(fit(rows))
    assert model.prob(np.stack(np.indices((3, 2, 5)), -1)) == pytest.approx(fit(rows))
    assert model.marginal("c") == pytest.approx(fit(rows).sum((0, 1)))
    before, after = (fit(data)[tuple(rows[0])] for data in (rows, np.vstack([rows, rows[0]])))
    assert model.pseudo_count(rows[0]) == pytest.approx(before * (1 - after) / (after - before))


def test_any_marginal_of_wide_states():
    rows = np.random.default_rng(1).integers(2, size=(50, 256))
    model = ct.FrequencyEstimator(bits=256)
    model.update(rows)
    assert model.marginal(255)[1] == rows[:, 255].mean()
    assert model.prob([rows[0], 1 - rows[0]]) == pytest.approx([1 / 50, 0])
    assert {*map(tuple, model.sample(20, seed=0))} <= {*map(tuple, rows)}


def test_a_few_draws_are_the_first_of_many():
    model = ct.FrequencyEstimator(bits=12)
    for part in np.random.default_rng(0).zipf(1.3, (5, 200)) % 4096:
        model.update(part)
    for twin in model, pickle.loads(pickle.dumps(model)):
        assert twin.sample(100, seed=1).tolist() == model.sample(5000, seed=1)[:100].tolist()
