"""States in the forms that users have them."""

import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array

import contextree as ct

FIELDS = {"sum": range(4, 22), "dealer": range(1, 11), "ace": 2}
ROWS = np.random.default_rng(0).integers([4, 1, 0], [22, 11, 2], size=(30, 3))
FRAME = pd.DataFrame(ROWS, columns=list(FIELDS))
FORMS = {
    "lists": ROWS.tolist(),
    "tuples": tuple(map(tuple, ROWS)),
    "floats": ROWS.astype(np.float32),
    "big-endian": ROWS.astype(">u2"),
    "column-major": np.asfortranarray(ROWS),
    "strided": np.repeat(ROWS, 2, axis=1)[::-1, ::2],
    "objects": ROWS.astype(object),
    "more axes": ROWS.reshape(5, 6, 3),
    "columns": FRAME.to_dict("list"),
    "records": FRAME.to_dict("records"),
    "frame": FRAME[["ace", "sum", "dealer"]].astype({"ace": bool}).assign(note="x"),
    "unnamed frame": pd.DataFrame(ROWS),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_batch_is_the_same(form):
    assert ct.BinarizedCTW(fields=FIELDS).update(FORMS[form]) == (
        ct.BinarizedCTW(fields=FIELDS).update(ROWS)
    )


def test_one_state_gives_a_float_and_a_batch_keeps_its_shape():
    model = ct.BinarizedCTW(fields=FIELDS)
    model.update(ROWS)
    expected = model.log2_prob(ROWS)[0]
    for state in (ROWS[0], tuple(ROWS[0]), FRAME.iloc[0][::-1], FRAME.iloc[0].to_dict()):
        assert type(model.log2_prob(state)) is float
        assert model.log2_prob(state) == expected
    assert model.prob(ROWS.reshape(5, 6, 3)).shape == (5, 6)
    assert model.prob([]).shape == (0,)
    assert model.update([]) == model.update(ROWS, 0) == 0


def test_integers_of_64_bits_keep_every_digit():
    model = ct.FrequencyEstimator(bits=64)
    model.update([2**64 - 1, 1, 2**63 + 1])
    assert model.pseudo_count([2**64 - 1, 2**64 - 2, 2**63]).tolist() == [1, 0, 0]
    assert set(model.sample(50, seed=0).tolist()) == {2**64 - 1, 1, 2**63 + 1}
    for state in (-1, 2**64, [0, -1]):
        with pytest.raises(ValueError, match="state"):
            model.update(state)


def test_bytes_are_integers():
    assert ct.BinarizedCTW(bits=8).update(b"ab\0") == ct.BinarizedCTW(bits=8).update([97, 98, 0])


def test_labels_and_fields_of_any_size():
    fields = {"sky": ["clear", "grey", 3], "id": 10**18, "step": range(9, 0, -4), "t": range(-5, 0)}
    state = ("grey", 10**18 - 1, 5, -5)
    model = ct.FrequencyEstimator(fields=fields)
    model.update([state, state])
    assert model.sample(1).tolist() == [list(state)]
    assert model.marginal("step").tolist() == [0, 1, 0]
    with pytest.raises(ValueError, match=r"'sky'.*not 'blue'"):
        model.update(("blue", 0, 1, -1))
    smooth = ct.BinarizedCTW(fields=fields)
    smooth.update(state, 10)
    assert (smooth.prob(smooth.sample(100, seed=0)) > 0).all()


def test_a_space_of_one_state():
    for kind in (ct.BinarizedCTW, ct.FrequencyEstimator):
        model = kind(fields={"only": 1})
        model.update([[0], [0]])
        assert (model.prob([0]), model.pseudo_count([0]), model.pmf().tolist()) == (1, 2, [1])
        assert model.sample(1).tolist() == [[0]]


SPACES = [
    (spaces.Discrete(5, start=-2), 5),
    (spaces.MultiDiscrete([[2, 3], [4, 1]], start=[[0, 1], [-1, 7]]), 24),
    (spaces.MultiBinary(4), 16),
    (spaces.Box(-1, 1, (2,), np.int8), 9),
    (spaces.Box(0, 1, (2,), bool), 4),
    (spaces.Box(-1.0, 2.0, (2,)), 9),
    (spaces.Tuple([spaces.Discrete(32), spaces.Discrete(11), spaces.Discrete(2)]), 704),
    (spaces.Tuple([spaces.MultiBinary(2), spaces.Tuple([spaces.Discrete(3)] * 2)]), 36),
    (spaces.Tuple([spaces.Dict(a=spaces.Discrete(2)), spaces.Discrete(3)]), 6),
    (spaces.Dict(at=spaces.Box(0.0, 1.0, (2,)), has=spaces.Dict(key=spaces.Discrete(2))), 18),
]


@pytest.mark.parametrize(("space", "size"), SPACES, ids=str)
def test_gymnasium_spaces(space, size):
    space.seed(0)
    observations = [space.sample() for _ in range(20)]
    vectorised = concatenate(space, observations, create_empty_array(space, 20))
    model = ct.BinarizedCTW.from_space(space, bins=3)
    stepped = model.copy()
    model.update(observations)
    for observation in observations:
        stepped.update(observation)
    assert model.pmf().size == size
    assert model.pmf().sum() == pytest.approx(1)
    assert stepped.pmf() == pytest.approx(model.pmf())
    expected = [model.log2_prob(observation) for observation in observations]
    for batch in (observations, tuple(observations), vectorised):
        assert model.log2_prob(batch).tolist() == expected
    assert model.prob(model.sample(7, seed=0)).shape == (7,)


def test_bins():
    box = spaces.Box(np.float32([0, -np.inf]), np.float32([1, np.inf]))
    model = ct.FrequencyEstimator.from_space(box, bins=[2, [-np.inf, 0, 5, np.inf]])
    model.update([(0, -1e9), (0.5, 0), (1, 5)])
    assert (model.pmf() * 3).tolist() == [[1, 0, 0], [0, 1, 1]]
    assert model.pseudo_count(model.sample(30, seed=0)).tolist() == [1] * 30
    for state in [(1.01, 0), (np.nan, 0)]:
        with pytest.raises(ValueError, match="field 0"):
            model.update(state)
    for bins, message in [(None, "needs bins"), (4, "1 is unbounded"), ([2, [1, 0]], "rising")]:
        with pytest.raises(ValueError, match=message):
            ct.BinarizedCTW.from_space(box, bins=bins)


def test_bad_spaces_and_observations():
    with pytest.raises(TypeError, match="not Sequence"):
        ct.BinarizedCTW.from_space(spaces.Sequence(spaces.Discrete(2)))
    with pytest.raises(ValueError, match="FrameDensity"):
        ct.BinarizedCTW.from_space(spaces.Box(0, 255, (210, 160, 3), np.uint8))
    model = ct.BinarizedCTW.from_space(SPACES[-1][0], bins=2)
    assert list(model.fields) == ["at.0", "at.1", "has.key"]
    for has in ({"key": 2}, {"door": 1}, {"key": 1, "door": 1}):
        with pytest.raises(ValueError, match=r"has\.key"):
            model.update({"at": [0, 0], "has": has})
