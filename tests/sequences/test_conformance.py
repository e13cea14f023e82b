"""What must hold for every estimator."""

import copy
import pickle

import numpy as np
import pytest

import contextree as ct

GROWING = [
    ct.KT(300),
    ct.MarkovKT(12),
    ct.MarkovKT(3, 5),
    ct.MarkovKT(80),
    ct.CTW(8),
    ct.CTW(48),
    ct.CTW(None),
    ct.CTW(3, 3),
    ct.CTW(3, 4),
    ct.CTW(None, 5),
    ct.CTW(2, 300),
    ct.CTW(12, discount=0.05, alpha=0.1, split=0.9),
    ct.CTW(3, 7, discount=0.05),
    ct.CTS(12),
    ct.CTS(None),
    ct.CTS(4, 6),
    ct.DecomposedCTW(2, 6),
    ct.DecomposedCTW(None, 20),
    ct.DecomposedCTW(2, 300, discount=0.01),
    ct.HierarchicalCTW(8, 2),
    ct.HierarchicalCTW(3, 300),
    ct.PTW(ct.HierarchicalCTW(2, 5)),
    ct.PTW(ct.CTW(3, 3)),
    ct.PTW(ct.CTS(70)),
    ct.PiecewiseKT(max_starts=None),
]
BOUNDED = [
    ct.KT(),
    ct.KT(4),
    ct.MarkovKT(3),
    ct.CTW(0),
    ct.HierarchicalCTW(0, 3),
    ct.PTW(),
    ct.PTW(ct.KT(4), 14),
    ct.PTW(ct.PiecewiseKT(max_starts=3)),
    ct.PiecewiseKT(),
    ct.PiecewiseKT(5, max_starts=7, prior="shamir-merhav"),
]


@pytest.fixture(params=GROWING + BOUNDED, ids=repr)
def fresh(request):
    return request.param.copy()


@pytest.fixture
def model(fresh):
    fresh.update(data(fresh, 150, seed=9))
    return fresh


def data(model, n, seed=0):
    """A noisy repeating pattern, so that contexts of all depths matter."""
    rng = np.random.default_rng(seed)
    noise = rng.integers(model.alphabet, size=n)
    return np.where(rng.random(n) < 0.1, noise, np.resize(rng.integers(model.alphabet, size=7), n))


def state(model):
    """All that can be seen of a model, now and after more data."""
    twin = model.copy()
    twin.max_bytes = None
    future = twin.trace(data(model, 40, seed=5)).tobytes()
    return model.count, model.total_bits, model.nbytes, model._save(), future


def test_probabilities_sum_to_one(model):
    rows = model.trace(data(model, 200))
    assert rows.shape == (200, model.alphabet)
    assert (rows > 0).all()
    np.testing.assert_allclose(rows.sum(axis=1), 1, rtol=1e-12)


def test_a_batch_equals_single_steps(fresh):
    x, stepped, rows, costs = data(fresh, 200), fresh.copy(), [], []
    for symbol in x:
        rows.append(stepped.predict())
        probability = stepped.prob(symbol)
        costs.append(stepped.update(symbol))
        assert probability == pytest.approx(rows[-1][symbol], rel=1e-12)
        assert probability == pytest.approx(2 ** -costs[-1], rel=1e-12)
    np.testing.assert_array_equal(fresh.copy().trace(x), rows)
    np.testing.assert_array_equal(fresh.copy().surprisal(x), costs)
    assert fresh.code_length(x) == fresh.update(x) == pytest.approx(sum(costs), rel=1e-12)
    assert fresh.count == stepped.count == len(x)
    assert fresh.total_bits == pytest.approx(stepped.total_bits, rel=1e-12)


def test_every_way_of_learning_gives_the_same_model(fresh):
    x, message = data(fresh, 3000), data(fresh, 100, seed=1)
    batch, stepped, mixed = fresh.copy(), fresh.copy(), fresh.copy()
    assert batch.update(x) == pytest.approx(stepped.surprisal(x).sum(), rel=1e-11)
    for part in np.split(x, [1, 60, 2900]):
        mixed.update(part)
        mixed = pickle.loads(pickle.dumps(mixed))
    for other in (stepped, mixed):
        assert other.total_bits == pytest.approx(batch.total_bits, rel=1e-11)
        np.testing.assert_allclose(other.predict(), batch.predict(), rtol=1e-9)
        assert ct.encode(message, other) == ct.encode(message, batch)


def test_many_sequences_equal_restarts(model):
    sequences, stepped, costs = np.split(data(model, 400), [1, 1, 9, 40]), model.copy(), []
    for sequence in sequences:
        stepped.restart()
        costs.append(stepped.surprisal(sequence).sum())
    np.testing.assert_allclose(model.update_many(sequences), costs, rtol=1e-11)
    assert model.count == stepped.count
    twin, message = pickle.loads(pickle.dumps(model)), data(model, 50, seed=1)
    assert state(twin) == state(model)
    np.testing.assert_array_equal(ct.decode(ct.encode(message, stepped), twin), message)


@pytest.mark.parametrize("has_restarted", [False, True])
def test_a_score_is_the_cost_of_observing(model, has_restarted):
    x, expected = data(model, 140, seed=9), 0.0
    model.update_many([x[:20]] * has_restarted)
    twin = model.copy()
    twin.restart()
    for symbol in x:
        expected -= np.log2(twin.prob(symbol))
        twin.observe(symbol)
    assert model.score(x) == pytest.approx(expected, rel=1e-9)
    assert model.score_many([x, [], x], threads=2).tolist() == [model.score(x), 0, model.score(x)]


def test_top_ranks_the_predictions(model):
    chances = model.predict()
    for k in 0, 3, 1000:
        symbols, found = model.top(k)
        assert symbols.tolist() == np.argsort(-chances, kind="stable")[:k].tolist()
        assert found.tolist() == chances[symbols].tolist()


def test_queries_change_nothing(model):
    before, x = state(model), data(model, 2000)
    model.predict(), model.prob(1), model.code_length(x), model.sample(50), repr(model)
    coded = ct.encode(x[:300], model)
    ct.decode(coded, model), ct.Encoder(model).encode(x[:300]), ct.Decoder(model).decode(coded)
    model.score(x), model.score_many([x[:9], x[9:30]]), model.top(3)
    model.update([]), model.trace([]), model.surprisal([]), model.observe([])
    assert state(model) == before


def test_rollback_is_exact_and_nests(model):
    rng = np.random.default_rng(3)

    def wander(depth):
        before = state(model)
        with model.rollback():
            for _ in range(3):
                model.update(data(model, rng.choice([1, 2, 30, 400]), rng.integers(99)))
                model.observe(int(rng.integers(model.alphabet)))
                if rng.random() < 0.2:
                    model.restart()
                if depth and rng.random() < 0.7:
                    wander(depth - 1)
            assert model.count > before[0]
        assert state(model) == before

    wander(2)


def test_rollback_undoes_when_the_block_raises(model):
    before = state(model)
    with pytest.raises(KeyError), model.rollback():
        model.update(1)
        raise KeyError
    assert state(model) == before


def test_coding_follows_the_model_through_a_rollback(model):
    message = data(model, 60, seed=2)
    before = ct.encode(message, model)
    with model.rollback():
        model.update(1)
        assert ct.encode(message, model) == ct.encode(message, model.copy()) != before
    assert ct.encode(message, model) == before


@pytest.mark.parametrize(
    "clone", [lambda m: pickle.loads(pickle.dumps(m)), copy.copy, copy.deepcopy]
)
def test_copies_are_exact_and_independent(model, clone):
    model.observe(1)
    model.note = "kept"
    before, twin = state(model), clone(model)
    assert (type(twin), repr(twin), twin.note) == (type(model), repr(model), "kept")
    assert state(twin) == before
    twin.update(data(model, 50))
    assert state(model) == before


def test_coding_round_trips_near_the_code_length(model):
    for n in (0, 1, 2, 17, 1000):
        x = data(model, n, seed=n)
        coded = ct.encode(x, model)
        np.testing.assert_array_equal(ct.decode(coded, model), x)
        assert len(coded) <= model.code_length(x) / 8 * 1.0001 + 12


def test_samples_follow_the_predictions(model):
    np.testing.assert_array_equal(model.sample(30, seed=4), model.sample(30, seed=4))
    x = model.sample(1500, seed=4)
    rows = model.trace(x)
    # Under the model, each symbol's cost less its expected cost is a martingale difference.
    costs = -np.log2(rows)
    means = (rows * costs).sum(axis=1)
    variance = ((rows * costs**2).sum(axis=1) - means**2).sum()
    assert abs((costs[np.arange(len(x)), x] - means).sum()) < 4.5 * np.sqrt(variance) + 1e-6


@pytest.mark.parametrize("method", ["update", "trace", "surprisal", "code_length", "observe"])
def test_a_bad_symbol_changes_nothing(model, method):
    before = state(model)
    with pytest.raises(ValueError, match="position 50 "):
        getattr(model, method)([*data(model, 50), model.alphabet])
    assert state(model) == before


@pytest.mark.parametrize("fresh", GROWING, ids=repr, indirect=True)
def test_the_memory_cap_leaves_the_model_intact(model):
    noise = np.random.default_rng(0).integers(model.alphabet, size=3000)
    unlimited, before = model.copy(), state(model)
    unlimited.surprisal(noise)
    model.max_bytes = (model.nbytes + unlimited.nbytes) // 2
    with pytest.raises(MemoryError, match="max_bytes"):
        model.update(noise)
    assert state(model) == before
    with pytest.raises(MemoryError, match="max_bytes"):
        for symbol in noise:
            model.update(symbol)
    assert model.nbytes <= model.max_bytes
    model = pickle.loads(pickle.dumps(model))
    model.max_bytes = None
    model.surprisal(noise[model.count - before[0] :])
    np.testing.assert_array_equal(model.trace(noise[:20]), unlimited.trace(noise[:20]))
