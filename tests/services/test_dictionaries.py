"""Dictionaries as files, in sets, in pickles, and on many records at once."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xxhash
from generated import log_lines, noise, prose

import contextree as ct

LINES = log_lines(1300)
OLD = ct.Dictionary.train(LINES[:500])
NEW = ct.Dictionary.train(LINES[500:1000], level=9)
BOTH = ct.DictionarySet({1: OLD, 200: NEW}, current=200)
RECORDS = LINES[1000:]
FIRST_VERSION = Path(__file__).parents[1] / "formats/samples/good-profile3.dict"


def test_a_loaded_dictionary_is_the_saved_one_and_outlives_its_file(tmp_path):
    path = tmp_path / "d"
    OLD.save(path)
    loaded = ct.Dictionary.load(path)
    assert path.read_bytes() == OLD.to_bytes() and loaded.nbytes == path.stat().st_size
    assert path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o644)
    NEW.save(path)
    assert loaded.compress_many(RECORDS) == OLD.compress_many(RECORDS)
    assert ct.Dictionary.load(path) == NEW
    assert path.stat().st_mode & 0o777 == 0o644 and os.listdir(tmp_path) == ["d"]


def test_a_failed_save_leaves_nothing(tmp_path):
    (tmp_path / "d").mkdir()
    with pytest.raises(OSError, match="directory"):
        OLD.save(tmp_path / "d")
    assert os.listdir(tmp_path) == ["d"]


@pytest.mark.parametrize("place", range(4))
def test_a_long_sample_among_short_ones_is_cut_to_fit_and_not_dropped(place):
    samples, text = [b"a", b"b", b"c"], prose(100_000)
    samples.insert(place, text)
    trained = ct.Dictionary.train(samples, max_size=256 << 10)
    assert trained.nbytes <= 256 << 10 and len(trained.compress(text[20_000:21_000])) < 100


def test_a_damaged_cut_or_foreign_file_is_refused(tmp_path):
    saved, path = OLD.to_bytes(), tmp_path / "d"
    places = [*range(80), *range(80, len(saved), 4001), len(saved) - 1]
    flips = (saved[:at] + bytes([saved[at] ^ 4]) + saved[at + 1 :] for at in places)
    for data in [*flips, *(saved[:at] for at in places), saved + b"\0", ct.compress(b"a frame")]:
        path.write_bytes(data)
        with pytest.raises(ct.DataError):
            ct.Dictionary.load(path)


def test_a_file_that_is_overwritten_while_mapped_gives_no_wrong_record(tmp_path):
    path, coded = tmp_path / "d", OLD.compress_many(RECORDS)
    OLD.save(path)
    loaded = ct.Dictionary.load(path)
    with path.open("r+b") as file:
        file.write(noise(OLD.nbytes))
    for record in coded:
        with pytest.raises((ct.DataError, ct.LimitError)):
            loaded.decompress(record, 10_000)


@pytest.mark.parametrize("seed", range(20))
def test_a_forged_model_still_codes_without_loss(seed):
    rng, body = np.random.default_rng(seed), np.frombuffer(OLD.to_bytes()[:-8], np.uint8).copy()
    arena = -(-(12 + int.from_bytes(body[4:8], "little")) // 64) * 64 + 64
    places = rng.integers(arena, arena + 20_000 if seed % 2 else len(body), 10 ** (1 + seed % 5))
    body[places] = rng.choice([0, 128, 255, seed], len(places))
    forged = ct.Dictionary.from_bytes(
        body.tobytes() + xxhash.xxh3_64_intdigest(body).to_bytes(8, "little")
    )
    assert forged.decompress_many(forged.compress_many(RECORDS[:30])) == RECORDS[:30]


@pytest.mark.parametrize("level", [1, 9])
@pytest.mark.parametrize("max_size", [64 << 10, 300_000])
def test_training_keeps_within_its_size(level, max_size):
    for samples in (
        LINES * 3,
        [noise(50, n) for n in range(3000)],
        [noise(500_000)],
        [b""] * 99_999,
    ):
        dictionary = ct.Dictionary.train(iter(samples), level=level, max_size=max_size)
        assert len(dictionary.to_bytes()) == dictionary.nbytes <= max_size


def test_training_picks_from_all_of_its_samples():
    kinds = [[word * 4 + b"%d" % n for n in range(5000)] for word in (b"first ", b"SECOND_")]
    dictionary = ct.Dictionary.train(kinds[0] + kinds[1], max_size=100_000, check_bits=0)
    assert all(len(dictionary.compress(kind[77])) <= 5 for kind in kinds)
    assert OLD.nbytes <= 6 * sum(map(len, LINES[:500]))
    with pytest.raises(ValueError, match="max_size must be at least 65536"):
        ct.Dictionary.train(LINES, max_size=1000)


def test_a_pickle_is_small_and_opens_anywhere():
    saved = pickle.dumps(BOTH)
    assert len(saved) < (OLD.nbytes + NEW.nbytes) / 10
    assert pickle.loads(saved) == BOTH and pickle.loads(saved)[1] is pickle.loads(saved)[1]
    code = "import pickle, sys; s, r = pickle.load(sys.stdin.buffer); print(s.decompress(r))"
    job = pickle.dumps((BOTH, BOTH.compress(b"hello")))
    assert subprocess.check_output([sys.executable, "-c", code], input=job).strip() == b"b'hello'"


def test_a_dictionary_of_version_1_still_does_its_jobs():
    dictionary = ct.Dictionary.load(FIRST_VERSION)
    assert dictionary.to_bytes() == FIRST_VERSION.read_bytes()
    members = ct.DictionarySet({0: dictionary, 1: NEW}, 0)
    assert members.decompress_many(members.compress_many(RECORDS)) == RECORDS
    encoder = ct.MessageEncoder(dictionary=members)
    with pytest.raises(ValueError, match="version 1"):
        encoder.encode(b"token", secret=True)
    with pytest.raises(ValueError, match="version 1"):
        pickle.dumps(encoder)
    packet = encoder.encode(b"hello")
    assert packet[0] == 1 and ct.MessageDecoder(dictionary=members).decode(packet) == b"hello"


def test_a_set_reads_old_records_and_names_a_missing_key():
    before = ct.DictionarySet({1: OLD}, current=1)
    record = before.compress(RECORDS[0])
    assert record == b"\1" + OLD.compress(RECORDS[0]) and BOTH.decompress(record) == RECORDS[0]
    with pytest.raises(ct.DataError, match=r"key 200, and the set has \[1\]"):
        before.decompress(BOTH.compress(b"new"))
    for bad in (b"", b"\xc8" + record[1:]):
        with pytest.raises((ct.DataError, ct.LimitError)):
            BOTH.decompress(bad)


@pytest.mark.parametrize(
    ("members", "current", "cause"),
    [({}, 0, "current"), ({1: OLD}, 2, "current"), ({256: OLD}, 1, "key"), ({1: b""}, 1, "key 1")],
)
def test_a_bad_set_is_refused(members, current, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        ct.DictionarySet(members, current)


def test_frames_files_and_connections_take_a_set(tmp_path):
    path, text = tmp_path / "log", b"\n".join(RECORDS) + prose(3000)
    assert ct.compress(text, dictionary=BOTH) == ct.compress(text, dictionary=NEW)
    path.write_bytes(ct.compress(text, dictionary=OLD))
    with ct.open(path, "ab", dictionary=BOTH) as file:
        file.write(b"more")
    with ct.open(path, dictionary=BOTH) as file:
        assert file.read() == text + b"more"
    with pytest.raises(ct.DataError, match=f"needs dictionary {NEW.id}"):
        ct.open(path, "ab", dictionary=ct.DictionarySet({1: OLD}, 1))
    for dictionary in (None, OLD, BOTH):
        packet = ct.MessageEncoder(dictionary=dictionary).encode(text)
        assert ct.MessageDecoder(dictionary=BOTH).decode(packet) == text


@pytest.mark.parametrize("coder", [OLD, BOTH])
@pytest.mark.parametrize(
    "column",
    [
        iter,
        lambda items: np.array(items, object),
        lambda items: pa.chunked_array([items[:9], items[9:]], pa.binary()),
        lambda items: pd.Series(items, dtype=pd.ArrowDtype(pa.large_binary())),
    ],
)
def test_many_records_are_coded_as_each_would_be(coder, column):
    records = [*RECORDS, None, b"", noise(700)]
    coded = coder.compress_many(column(records), threads=3)
    assert coded == [None if record is None else coder.compress(record) for record in records]
    assert coder.decompress_many(column(coded), threads=0) == records


def test_a_bad_one_of_many_records_is_named():
    coded = OLD.compress_many(RECORDS)
    coded[130] = coded[130][:-1] + bytes([coded[130][-1] ^ 1])
    with pytest.raises(ct.DataError, match="record 130: "):
        OLD.decompress_many(coded, threads=2)
    with pytest.raises(TypeError, match="record 1: "):
        OLD.compress_many([b"bytes", "text"])
    with pytest.raises(TypeError, match="zero bytes"):
        OLD.decompress_many(np.array(coded))


def test_load_leaves_a_descriptor_alone(tmp_path):
    NEW.save(tmp_path / "saved")
    with open(tmp_path / "saved", "rb") as file:
        with pytest.raises(TypeError):
            ct.Dictionary.load(file.fileno())
        assert file.read() == NEW.to_bytes()
