"""Input that users pass without a second thought, and mistakes that they make."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

import contextree as ct

MOVES = [(0, 1), (1, 0)]


def test_a_value_at_the_end_of_a_box_is_inside_in_either_precision():
    box = spaces.Box(-1.2, 0.7, (1,))
    for bins in 4, [[-1.2, 0, 0.7]]:
        model = ct.BinarizedCTW.from_space(box, bins=bins)
        model.update([[-1.2], [0.7], box.low, box.high, box.high])
        assert model.prob([-1.2]) == model.prob([-1.1]) < model.prob([0.6]) == model.prob([0.7])
        for stranger in -1.2001, 0.7001, np.nan, 1e300, 0.5j:
            with pytest.raises(ValueError, match="field 0"):
                model.prob([stranger])


def test_labels_that_are_tuples_work_in_batches():
    model = ct.FrequencyEstimator(fields={"move": MOVES, "speed": 3})
    model.update([((0, 1), 2), ((1, 0), 0)])
    assert model.prob(((0, 1), 2)) == 0.5
    with pytest.raises(ValueError, match="field 'move'"):
        model.update([({}, 2)])

    q = ct.rl.CompressAndControl(2, MOVES, 1)
    q.update([0, 0], MOVES, [1.0, 2.0], True, False)
    q.update([0, 0], (1, 0), 2.0, True, False)
    assert q.values(0).tolist() == [1, 2]
    assert q.return_distribution(0, (1, 0))[0].tolist() == [2]


def test_a_structured_array_is_read_by_name():
    model = ct.FrequencyEstimator(fields={"a": 2, "b": 3})
    rows = np.array([(2, 0), (1, 1)], [("b", "i4"), ("a", "u1")])
    model.update(rows)
    assert model.prob((0, 2)) == model.prob(rows[1]) == 0.5


@pytest.mark.parametrize("fields", [{"b": 2, "a": 2, "c": 3}, {"x": 3, "y": 2, "z": 2}])
def test_a_state_model_with_its_fields_in_another_order_is_refused(fields):
    model = ct.BinarizedCTW(fields=fields)
    with pytest.raises(ValueError, match="state_model has field"):
        ct.rl.CompressAndControl({"a": 2, "b": 2, "c": 3}, 2, 1, state_model=model)


@pytest.mark.filterwarnings("error")
def test_half_precision_symbols_raise_no_warning():
    assert ct.entropy_rate(np.array([0, 1] * 50, np.float16)) == ct.entropy_rate([0, 1] * 50)


def test_a_number_in_place_of_a_tuple_is_named():
    with pytest.raises(TypeError, match=r"write \(0,\)"):
        ct.sources.TreeSource({0: 0.2, 1: 0.8})
    with pytest.raises(TypeError, match="lengths"):
        ct.sources.PiecewiseIID([0.2, 0.8], 100)
    with pytest.raises(TypeError, match="shape"):
        ct.rl.FrameDensity(42)


@pytest.mark.parametrize("names", [["move"], ["move", "last"]])
def test_every_field_may_have_labels_that_are_tuples(names):
    model = ct.FrequencyEstimator(fields=dict.fromkeys(names, MOVES))
    rows = [(MOVES[at],) * len(names) for at in (0, 0, 1)]
    model.update(rows)
    model.update(dict.fromkeys(names, MOVES))
    model.update([dict.fromkeys(names, move) for move in MOVES])
    model.update(dict.fromkeys(names, MOVES[0]))
    assert model.prob(rows).tolist() == [5 / 8, 5 / 8, 3 / 8]
    assert model.prob(list(rows[2])) == 3 / 8
    assert model.prob(tuple(rows)).shape == (3,)
    assert model.prob({name: [[MOVES[0]], [MOVES[1]]] for name in names}).shape == (2, 1)
    with pytest.raises(ValueError, match=rf"field '{names[-1]}' takes .* not \(5, 5\)"):
        model.prob([*rows[0][1:], (5, 5)])


def test_a_deep_copy_shares_no_attribute_of_the_users():
    for model in ct.BinarizedCTW(bits=2), ct.rl.FrameDensity(), ct.KT():
        model.notes = [model]
        twin = copy.deepcopy(model)
        assert twin.notes[0] is twin and model.notes[0] is model


STATES = np.random.default_rng(0).integers(2**20, size=500)


@pytest.mark.parametrize(
    ("model", "learn"),
    [
        (ct.BinarizedCTW(bits=20), lambda model: model.update(STATES)),
        (ct.FrequencyEstimator(bits=20), lambda model: model.update(STATES)),
        (
            ct.rl.CompressAndControl(2**20, 1, 1),
            lambda model: model.update(STATES, 0, 1, True, False),
        ),
        (ct.rl.FrameDensity((10, 10)), lambda model: model.update(STATES.reshape(5, 10, 10) % 8)),
    ],
)
def test_the_cap_can_be_moved(model, learn):
    model.max_bytes = 1000
    with pytest.raises(MemoryError, match="max_bytes=1000"):
        learn(model)
    model.max_bytes = None
    learn(model)
    with pytest.raises(ValueError, match="in use"):
        model.max_bytes = model.nbytes - 1
    assert model.max_bytes is None
    model.max_bytes = model.nbytes
    assert pickle.loads(pickle.dumps(model)).max_bytes == model.nbytes > 1000


def test_an_iterator_is_a_batch():
    xs, moves = [0, 2, 2], [MOVES[0], MOVES[1], MOVES[1]]
    lazy, eager = (ct.BinarizedCTW(fields={"x": 3, "move": MOVES}) for _ in range(2))
    lazy.update(zip(xs, moves, strict=True), counts=map(float, xs))
    eager.update(list(zip(xs, moves, strict=True)), counts=xs)
    assert lazy.count == 4 and (lazy.pmf() == eager.pmf()).all()
    assert ct.BinarizedCTW(bits=2).prob(iter(xs)).tolist() == [0.25] * 3
    steps = ct.rl.TransitionModel(3, MOVES)
    steps.update(iter(xs), iter(moves), iter(xs), iter([2, 0, None]), iter([False, False, True]))
    assert steps.count == 3


def test_a_row_of_a_table_is_a_condition():
    model = ct.BinarizedCTW(fields={"a": 2, "b": 2})
    model.update([(0, 1), (1, 0), (1, 0)])
    expected = model.marginal("a", given={"b": 0})
    assert (model.marginal("a", given=pd.Series({"b": 0})) == expected).all()
