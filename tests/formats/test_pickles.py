"""Pickles name nothing that may move, and what is damaged or oversized in them is refused."""

import copy
import pickle
import pickletools

import numpy as np
import pytest
import xxhash
from generated import flips_and_cuts
from gymnasium import spaces
from sample_files import FOLDER, answers

import contextree as ct

NAMES = sorted(path.name for path in FOLDER.glob("good-*.pickle"))
FAMILIES = ["kt", "ctw", "cts", "decomposed", "ptw", "piecewise"]
FAMILIES += ["binarized", "frequency", "agent", "frames"]


def stored(name):
    return pickle.loads((FOLDER / name).read_bytes())


@pytest.mark.parametrize("name", NAMES)
def test_a_pickle_names_one_function_and_no_private_attribute(name):
    data = pickle.dumps(stored(name), 2)
    operations = [(op.name, argument) for op, argument, _ in pickletools.genops(data)]
    named = {argument for op, argument in operations if op == "GLOBAL"}
    assert named - {"_codecs encode"} == {"contextree._pickles restore"}
    assert not any(op == "BINUNICODE" and text.startswith("_") for op, text in operations)
    assert answers(pickle.loads(data)) == answers(stored(name))


@pytest.mark.parametrize("family", FAMILIES)
def test_every_flip_and_cut_of_the_saved_bytes_is_refused(family):
    restore, (*settings, saved), *_ = stored(f"good-{family}.pickle").__reduce__()
    for data in flips_and_cuts(saved):
        with pytest.raises(ct.DataError):
            restore(*settings, data)


def test_damaged_settings_are_refused():
    for model in ct.CTW(2, ["up", "down"]), ct.BinarizedCTW(fields={"way": ["up", "down"]}):
        with pytest.raises(ct.DataError, match="damaged"):
            pickle.loads(pickle.dumps(model).replace(b"down", b"dawn"))
    with pytest.raises(ct.DataError, match="damaged"):
        pickle.loads(pickle.dumps(ct.CTW(2)).replace(b"CTW", b"CTS"))
    restore, (version, *arguments), _ = ct.KT().__reduce__()
    with pytest.raises(ct.DataError, match="newer"):
        restore(version + 1, *arguments)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_huge_number_behind_a_right_checksum_is_refused_or_costs_nothing(family):
    restore, (*settings, saved), *_ = stored(f"good-{family}.pickle").__reduce__()
    refused = 0
    for at in range(1, min(len(saved) - 8, 100)):
        for huge in (b"\xff" * 3 + b"\x7f", b"\xff" * 6 + b"\x01"):
            body = saved[:at] + huge + saved[at + 1 : -8]
            try:
                model = restore(*settings, body + xxhash.xxh3_64_digest(body)[::-1])
            except ct.DataError:
                refused += 1
            else:
                assert model.nbytes < 2**20
    assert refused


class Label:
    def name(self):
        return "a method, whose repr has an address"


def test_any_object_can_be_a_label():
    model = ct.KT([Label(), "é", np.float32(0.1)])
    assert pickle.loads(pickle.dumps(model)).alphabet[1:] == model.alphabet[1:]


class Holder:
    def __init__(self):
        self.agent = ct.rl.CompressAndControl(2, ["go"], 1, bucket=self.bucket)
        self.agent.note = "mine"

    def bucket(self, value):
        return round(value)


def test_buckets_and_a_users_attributes_survive():
    by_method = pickle.loads(pickle.dumps(Holder().agent))
    by_width = pickle.loads(pickle.dumps(ct.rl.CompressAndControl(2, ["go"], 1, bucket=1)))
    for agent in by_method, by_width:
        agent.update(0, "go", 2.2, True, False)
        assert agent.values(0).tolist() == [2]
    assert by_method.note == "mine"


def test_a_deep_copy_of_a_holder_calls_its_own_bucket():
    twin = copy.deepcopy(Holder())
    assert twin.agent._bucket.__self__ is twin


def test_bins_are_kept_as_they_were_given():
    box, bins = spaces.Box(-1.0, 1.0, (2,)), [np.int64(2), np.array([-1, 0, 0.5, 1])]
    model = ct.BinarizedCTW.from_space(box, bins=bins)
    bins[0] = 7
    for twin in model, pickle.loads(pickle.dumps(model)):
        assert ct.rl.CompressAndControl(box, 2, 1, state_model=twin).values([0, 0]).shape == (2,)


def test_a_source_keeps_its_probabilities_exactly():
    rows = np.random.default_rng(0).dirichlet(np.ones(7), 200)
    source = ct.sources.PiecewiseIID(rows, [1] * 200)
    assert np.array_equal(pickle.loads(pickle.dumps(source)).distributions, source.distributions)
