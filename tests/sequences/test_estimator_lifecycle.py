"""Threads, interrupts, limits and saved models."""

import doctest
import multiprocessing
import pickle
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from interrupts import alarm

import contextree as ct
from contextree._native.sequences import SequenceModel as Model

NOISE = np.random.default_rng(0).integers(2, size=2_000_000, dtype=np.uint8)


def test_threads_take_turns_on_one_model():
    model = ct.CTW(20)

    def work(part):
        return model.update(part) + sum(model.update(symbol) for symbol in part[:50])

    with ThreadPoolExecutor(4) as pool:
        bits = sum(pool.map(work, np.split(NOISE[:200_000], 20)))
    assert (model.count, model.total_bits) == (201_000, pytest.approx(bits))


def test_other_threads_run_during_a_long_call():
    # With no forced switches, this thread can go on only if the other lets go of the GIL itself.
    interval, model, ended = sys.getswitchinterval(), ct.CTW(30), []
    worker = threading.Thread(target=lambda: ended.append(model.update(NOISE[:500_000])))
    sys.setswitchinterval(100)
    try:
        worker.start()
        assert not ended
    finally:
        sys.setswitchinterval(interval)
        worker.join()


@pytest.mark.parametrize(
    "model", [ct.CTW(None), ct.PTW(ct.CTS(8)), ct.PiecewiseKT(max_starts=None)], ids=repr
)
@pytest.mark.parametrize(
    "call",
    [Model.update, Model.trace, lambda m, x: m.sample(len(x)), lambda m, x: ct.encode(x, m)],
    ids=["update", "trace", "sample", "encode"],
)
def test_an_interrupt_changes_nothing(model, call):
    model.update(NOISE[:100])
    before, x = pickle.dumps(model), np.tile(NOISE, 5)
    with pytest.raises(KeyboardInterrupt), alarm(0.05):
        call(model, x)
    assert pickle.dumps(model) == before


def test_a_full_partition_tree_refuses_more():
    model = ct.PTW(depth=3)
    model.update([0] * 6)
    with pytest.raises(ValueError, match="8 symbols at most"):
        model.update([0] * 3)
    model.update([0] * 2)
    model = pickle.loads(pickle.dumps(model))
    with pytest.raises(ValueError, match="8 symbols at most"):
        model.update(0)
    assert (model.count, model.predict().sum()) == (8, pytest.approx(1))


def test_the_cap_holds_when_a_batch_is_counted_first():
    model = ct.CTW(12, max_bytes=10_000)
    with pytest.raises(MemoryError):
        model.update(NOISE)
    assert (model.count, model.nbytes) == (0, 0)


@pytest.mark.parametrize(
    "model", [ct.CTW(70), ct.CTS(30, 5), ct.MarkovKT(65), ct.DecomposedCTW(40, 3)], ids=repr
)
def test_a_single_step_that_meets_the_cap_changes_nothing(model):
    for symbol in NOISE[:200]:
        before, model.max_bytes = model._save(), model.nbytes
        while True:
            try:
                model.update(symbol)
                break
            except MemoryError:
                assert model._save() == before
                model.max_bytes += 8
        assert model.nbytes <= model.max_bytes


def test_the_cap_cannot_go_below_the_memory_in_use():
    model = ct.CTW(12)
    model.update(NOISE[:100])
    with pytest.raises(ValueError, match="in use"):
        model.max_bytes = 10


def test_memory_follows_the_data():
    for model in (ct.CTW(None), ct.CTW(1000, 256), ct.MarkovKT(500, 2**31)):
        model.update(NOISE[:20_000])
        assert model.nbytes < 200 * 20_000


def test_rollbacks_may_end_out_of_order():
    model = ct.KT()
    outer, inner = model.rollback(), model.rollback()
    for block in (outer, inner):
        block.__enter__()
        model.update(1)
    outer.__exit__(None, None, None)
    model.update([0, 0, 0])
    inner.__exit__(None, None, None)
    assert (model.count, model.prob(0)) == (3, 0.875)


@pytest.mark.parametrize("depth", [3, 10, 14])
def test_a_tree_that_grows_and_shrinks_matches_one_that_only_grows(depth):
    # Long runs of steps build an index of the tree, which every kind of change must keep true.
    model, plain, rng = ct.CTW(depth), ct.CTW(depth), np.random.default_rng(depth)
    for chance in np.linspace(0.01, 0.5, 12):
        x = rng.random(3000) < chance
        np.testing.assert_array_equal(model.trace(x), plain.trace(x))
        plain = plain.copy()  # a copy has no index
        with model.rollback():
            model.surprisal(NOISE[: rng.choice([3, 3000])])
        for each in (model, plain):
            each.update(np.tile(x, 50) if chance > 0.3 else x[:5])


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_models_travel_to_other_processes(method):
    model = ct.CTW(3, ["up", "down"])
    model.update(["up", "up", "down"])
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        coded = pool.submit(ct.encode, ["down", "up"], model).result()
    assert ct.decode(coded, model).tolist() == ["down", "up"]


def test_a_newer_or_mismatched_pickle_is_refused():
    model = ct.CTS(3)
    model.update(NOISE[:40])
    restore, (*settings, state), _ = model.__reduce__()
    with pytest.raises(ct.DataError, match="newer"):
        restore(*settings, b"\2" + state[1:])
    with pytest.raises(ct.DataError, match="other settings"):
        restore(*ct.CTS(4).__reduce__()[1][:-1], state)


def test_a_pickle_is_smaller_than_its_model():
    model = ct.CTW(48)
    model.update(NOISE[:20_000])
    assert len(pickle.dumps(model)) < model.nbytes / 3


@pytest.mark.parametrize("name", [name for name in vars(Model) if not name.startswith("_")])
def test_the_examples_of_the_native_methods(name):
    example = doctest.DocTestParser().get_doctest(getattr(Model, name).__doc__, {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
