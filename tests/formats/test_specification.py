"""A decoder written from the three pages of the specification agrees with the library."""

import copy
import functools
import hashlib
import operator
import pickle
from pathlib import Path

import pytest
import spec_estimators as spec
import spec_symbols as symbols
from generated import log_lines, machine_code, noise, prose, table
from sample_files import FOLDER, join, manifest, split
from spec_coder import Fields, Refused
from spec_formats import open_dictionary, open_packets, open_record
from spec_frames import open_frames
from spec_hierarchical import HierarchicalCTW
from spec_pickles import open_pickle

import contextree as ct

SAMPLES = manifest()
SLOW = {"good-full.packets", "good-growing.ctw", "good-profile4.records"}
SLOW |= {"good-profile7.records", "good-profile7.ctw", "good-profile7.packets"}
LEVELS = [1, 3, 5, 9]
HALVES = (0.5, 0.5, 0)
UNTRAINED_BASE = symbols.fingerprint(symbols.identity(2, 1, 2, HALVES), 0)
ESTIMATORS = {
    "good-kt.pickle": (spec.MarkovKT(0), symbols.identity(2, 0, 0)),
    "good-markov.pickle": (spec.MarkovKT(2, 5), symbols.identity(5, 0, 2)),
    "good-ctw.pickle": (spec.CTW(6), symbols.identity(2, 1, 6, HALVES)),
    "good-ctw-deep.pickle": (spec.CTW(1024, 3), symbols.identity(3, 1, 1024, HALVES)),
    "good-ctw-discounted.pickle": (
        spec.CTW(3, 4, discount=0.02),
        symbols.identity(4, 1, 3, (0.5, 0.5, 0.02)),
    ),
    "good-cts.pickle": (spec.CTS(8), symbols.identity(2, 2, 8, (0.0625, 0.925, 0.02))),
    "good-decomposed.pickle": (spec.DecomposedCTW(2, 200), symbols.identity(200, 3, 2, HALVES)),
    "good-piecewise.pickle": (spec.PiecewiseKT(3), symbols.identity(3, 4, 64)),
    "good-ptw.pickle": (spec.PTW(spec.CTW(2)), symbols.partition_identity(UNTRAINED_BASE, None)),
}


def named(verdicts, *suffixes):
    return [
        pytest.param(name, marks=pytest.mark.slow if name in SLOW else ())
        for name in SAMPLES
        if name.startswith(verdicts) and name.endswith(suffixes)
    ]


def read(name):
    return (FOLDER / name).read_bytes()


@functools.cache
def dictionary_in(name):
    return open_dictionary(read(name))


def open_stream(data, needs):
    """Each sample's model has learned the same 100 bytes, reduced to its alphabet."""
    estimator, identity = copy.deepcopy(ESTIMATORS[needs])
    size, has_labels = len(estimator.predict()), needs == "good-ctw-discounted.pickle"
    for byte in prose(300)[:100]:
        estimator.learn(byte % size)
    labels, salt = ("ACGT", symbols.salt_of("ACGT")) if has_labels else (range(size), b"")
    indices = symbols.open_symbols(data, estimator, symbols.fingerprint(identity, 100), salt)
    return repr([labels[index] for index in indices]).encode()


def opened(name):
    data, needs, kind = read(name), SAMPLES[name].get("needs"), Path(name).suffix
    if kind == ".pickle":
        return open_pickle(data)
    if kind == ".symbols":
        return open_stream(data, needs)
    if kind == ".dict":
        return dictionary_in(name)
    dictionary = needs and dictionary_in(needs)
    if kind == ".ctw":
        return open_frames(data, dictionary)
    if kind == ".packets":
        return join(open_packets(split(data), dictionary))
    return join(open_record(record, dictionary) for record in split(data))


@pytest.mark.parametrize("name", named("good-", ".ctw", ".packets", ".records", ".symbols"))
def test_good_samples_open(name):
    assert hashlib.sha256(opened(name)).hexdigest() == SAMPLES[name]["sha256"]


@pytest.mark.parametrize("name", named("good-", ".dict"))
def test_good_dictionaries_hold_their_samples(name):
    assert sorted(opened(name).samples) == sorted(log_lines(12))


@pytest.mark.parametrize("name", named("good-", ".pickle"))
def test_pickles_have_the_specified_form(name):
    saved = opened(name)
    assert operator.attrgetter(saved.kind)(ct) is type(pickle.loads(read(name)))
    assert len(saved.bodies) == (0 if name.startswith(("good-tree", "good-pieces")) else 1)
    if name in ESTIMATORS:
        fields = Fields(saved.bodies[0])
        assert (fields.number(8), fields.varint(9)) == (ESTIMATORS[name][1], 100)


@pytest.mark.parametrize("name", named(("bad-", "unsupported-"), ""))
def test_other_samples_are_refused(name):
    # Only a packet's check can tell that it is out of sequence, and decoding may fail before that.
    cause = "damaged" if name == "bad-repeated.packets" else SAMPLES[name]["error"]
    with pytest.raises(Refused, match=cause):
        opened(name)


@pytest.mark.parametrize("level", LEVELS)
def test_fresh_frames_open(level):
    contents = [b"", b"a", table(12) + machine_code(150) + prose(150) + b"ab" * 500]
    data = b"".join(ct.compress(content, level) for content in contents)
    assert open_frames(data) == b"".join(contents)


@pytest.mark.parametrize("level", LEVELS)
def test_fresh_dictionaries_and_packets_open(level):
    messages = [prose(60), b"", noise(30), b"\xff" * 3 + b"z" * 300, prose(60)]
    dictionary = ct.Dictionary.train([prose(40), b"\xff", table(3)], level=level)
    packets = map(ct.MessageEncoder(dictionary=dictionary).encode, messages)
    assert list(open_packets(packets, open_dictionary(dictionary.to_bytes()))) == messages


@pytest.mark.parametrize("level", [1, 5])
def test_fresh_bodies_of_records_open(level):
    records = [b'{"n": %d, "square": %d, "kind": "plain"}' % (n, n * n) for n in range(30)]
    dictionary = ct.Dictionary.train(records[:22], level=level)
    body = b"[" + b",".join(records[22:26]) + b";" + b";".join(records[26:]) + b"]"
    frame = ct.compress(body, dictionary=dictionary)
    assert open_frames(frame, open_dictionary(dictionary.to_bytes())) == body


@pytest.mark.slow
def test_a_dictionary_of_prose_is_specified():
    lines = [prose(100, seed) for seed in range(30)]
    dictionary = ct.Dictionary.train(lines)
    specified = open_dictionary(dictionary.to_bytes())
    assert specified.model.is_prose and not any(specified.model.trust)
    for record in (lines[3], prose(500, 99)):
        assert open_record(dictionary.compress(record), specified) == record


@pytest.mark.parametrize("alphabet", [2, 3, 4, 11, 256])
def test_fresh_streams_of_several_blocks_open(alphabet):
    content, encoder = [byte % alphabet for byte in prose(200)], ct.Encoder(ct.KT(alphabet))
    data = encoder.encode(content[:70]) + encoder.flush()
    data += encoder.encode(content[70:]) + encoder.flush() + encoder.finish()
    fingerprint = symbols.fingerprint(symbols.identity(alphabet, 0, 0), 0)
    assert symbols.open_symbols(data, spec.MarkovKT(0, alphabet), fingerprint) == content


@pytest.mark.parametrize(
    ("model", "estimator", "identity"),
    [
        (
            ct.PiecewiseKT(max_starts=None),
            spec.PiecewiseKT(2, 2**64),
            symbols.identity(2, 4, 2**64 - 1),
        ),
        (
            ct.PiecewiseKT(prior="shamir-merhav"),
            spec.PiecewiseKT(epsilon=0.1),
            symbols.identity(2, 4, 64, (0.1, 0, 0)),
        ),
        (
            ct.PTW(ct.CTW(2), 7),
            spec.PTW(spec.CTW(2), 7),
            symbols.partition_identity(UNTRAINED_BASE, 7),
        ),
    ],
)
def test_settings_that_no_sample_has_are_specified(model, estimator, identity):
    content = [byte % 2 for byte in prose(100)]
    data = ct.encode(content, model)
    assert symbols.open_symbols(data, estimator, symbols.fingerprint(identity, 0)) == content


@pytest.mark.parametrize("size", [2, 5, 200])
def test_hierarchical_streams_are_specified(size):
    content, identity = (
        [byte % size for byte in prose(400)],
        symbols.identity(size, 5, 3, (0, 0.875, 0)),
    )
    data, fingerprint = (
        ct.encode(content, ct.HierarchicalCTW(3, size)),
        symbols.fingerprint(identity, 0),
    )
    assert symbols.open_symbols(data, HierarchicalCTW(3, size), fingerprint) == content
