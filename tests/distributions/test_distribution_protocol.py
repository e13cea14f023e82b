"""What both estimators promise: sampling, saving, sharing, and no harm from a failed call."""

import copy
import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import contextree as ct

FIELDS = {"sum": range(4, 9), "dealer": range(1, 4), "ace": 2}
ROWS = np.random.default_rng(0).integers([4, 1, 0], [9, 4, 2], size=(12, 3))
COLLIDER = {"sum": ["ace", "dealer"]}
CLASSES = [ct.BinarizedCTW, ct.FrequencyEstimator]


@pytest.fixture(params=[(kind, parents) for kind in CLASSES for parents in (None, COLLIDER)])
def model(request):
    kind, parents = request.param
    model = kind(fields=FIELDS, parents=parents)
    model.update(ROWS)
    return model


def test_samples_of_a_few_follow_the_estimate(model):
    draws = np.vstack([model.sample(4, seed=seed) for seed in range(2500)])
    firsts, counts = np.unique(draws.astype(str), axis=0, return_index=True, return_counts=True)[1:]
    assert abs(counts / len(draws) - model.prob(draws[firsts])).max() < 0.015


def test_samples_follow_the_estimate(model):
    draws = model.sample(40_000, seed=1)
    seen = np.zeros((5, 3, 2))
    np.add.at(seen, tuple((draws - [4, 1, 0]).T), 1)
    expected = 40_000 * model.pmf()
    assert (abs(seen - expected) <= 4.5 * np.sqrt(expected)).all()
    assert np.array_equal(draws, model.sample(40_000, seed=1))
    assert not np.array_equal(draws, model.sample(40_000))
    assert model.sample(0).shape == (0, 3)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))]
)
def test_copies_are_exact_and_independent(model, clone):
    model.update(ROWS[0])
    twin = clone(model)
    twin.update(ROWS[1])
    assert (model.count, twin.count) == (13, 14)
    model.update(ROWS[1])
    assert np.array_equal(model.pmf(), twin.pmf())


def test_merging_with_itself_doubles_the_counts(model):
    twice = model.copy()
    twice.update(ROWS)
    model.merge(model)
    assert model.count == 24
    assert np.array_equal(model.pmf(), twice.pmf())


@pytest.mark.parametrize(
    ("states", "counts", "message"),
    [
        ([(4, 1, 0), (4, 11, 0)], None, "'dealer'.*not 11"),
        ((3, 1, 0), None, "'sum'.*not 3"),
        ([(4, 1, 0), (4.5, 1, 0)], None, "'sum'.*not 4.5"),
        ([(4, 1, np.nan)], None, "'ace'.*not nan"),
        ([(4, 1, None)], None, "'ace'.*not None"),
        ([(4, "1", 0)], None, "'dealer'.*not '1'"),
        ([(2**70, 1, 0)], None, f"'sum'.*not {2**70}"),
        (np.ma.masked_equal(ROWS, 0), None, "masked"),
        ((4, 1), None, r"shape \(3,\)"),
        ({"sum": 4, "ace": 0}, None, "lacks field 'dealer'"),
        ({"sum": [4, 5], "dealer": [1], "ace": [0]}, None, "'dealer' has shape"),
        (ROWS[:2], [1, -2], "counts.*not -2"),
        (ROWS[:2], [1, np.nan], "counts.*not NaN"),
        (ROWS[:2], [1, 2, 3], "counts has shape"),
        (ROWS[:2], 2**52, r"below 2\^53"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(model, states, counts, message):
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.update(states, counts)
    assert pickle.dumps(model) == before


def test_unlike_estimators_do_not_merge(model):
    kind, before = type(model), pickle.dumps(model)
    others = [
        (kind(fields={**FIELDS, "dealer": 3}), "'dealer'"),
        (kind(bits=2), "2 fields"),
        (kind(fields=FIELDS, parents={"ace": "sum"}), "parents"),
        (CLASSES[kind is ct.BinarizedCTW](fields=FIELDS), "types"),
    ]
    for other, message in others:
        with pytest.raises(ValueError, match=message):
            model.merge(other)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fields": FIELDS, "parents": {"sum": ["ace"], "ace": ["sum"]}}, "cycle.*'ace'"),
        ({"bits": 2, "parents": {1: [1]}}, "cycle: 1 → 1"),
        ({"fields": FIELDS, "parents": {"sum": ["suit"]}}, "no field 'suit'"),
        ({"bits": 2, "parents": {1: [0, 0]}}, "twice"),
        ({"bits": 2, "parents": [[]]}, "1 entries"),
        ({"bits": 0}, "bits"),
        ({"bits": 10**9}, "bits"),
        ({"fields": {}}, "fields"),
        ({"fields": {"a": 0}}, "'a'"),
        ({"fields": {"a": 2**65}}, "'a'"),
        ({"fields": {"a": [1, 1]}}, "'a'"),
        ({"fields": dict.fromkeys(range(17), 2**64)}, "1088"),
        ({"bits": 2, "max_bytes": -1}, "max_bytes"),
    ],
)
def test_bad_structures_are_named(kind, arguments, message):
    with pytest.raises(ValueError, match=message):
        kind(**arguments)


@pytest.mark.parametrize("order", ["best", [], [("sum", "ace")], ["sum", "dealer", "ace"]])
def test_bad_orders(order):
    with pytest.raises(ValueError, match="order"):
        ct.BinarizedCTW(fields=FIELDS, order=order)


@pytest.mark.parametrize("kind", CLASSES)
def test_the_memory_cap_leaves_the_estimator_intact(kind):
    data = np.random.default_rng(2).integers(2**32, size=5000)
    model, large = kind(bits=32, max_bytes=50_000), kind(bits=32)
    large.update(data)
    model.update(data[:5])
    before = pickle.dumps(model)
    for call in (lambda: model.update(data), lambda: model.merge(large)):
        with pytest.raises(MemoryError, match="max_bytes=50000"):
            call()
        assert pickle.dumps(model) == before
    with pytest.raises(MemoryError):
        for state in data:
            before = model.log2_prob(state), model.count, model.nbytes
            model.update(state)
    assert (model.log2_prob(state), model.count, model.nbytes) == before
    assert pickle.loads(pickle.dumps(model)).nbytes == model.nbytes <= 50_000


def test_an_interrupt_changes_nothing():
    model = ct.BinarizedCTW(bits=1024, order="mixture", max_bytes=None)
    rows = np.random.default_rng(3).integers(2, size=(10_000, 1024), dtype=np.uint8)
    model.update(rows[:3])
    before = pickle.dumps(model)
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        model.update(rows)
    assert pickle.dumps(model) == before


def test_threads_take_turns(model):
    expected = model.copy()
    expected.update(ROWS, 200)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(model.update, [ROWS] * 200))
    assert model.pmf() == pytest.approx(expected.pmf())
