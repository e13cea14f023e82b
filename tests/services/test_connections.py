"""A connection's levels, memory, secrets and pickles, and what it learns of fields."""

import copy
import json
import pickle
import random
import subprocess
import sys
from pathlib import Path

import pytest
from generated import log_lines, noise, prose

import contextree as ct

LINES = log_lines(1500)


def mean_size(messages, **settings):
    encoder, decoder = ct.MessageEncoder(check_bits=0, **settings), ct.MessageDecoder()
    packets = list(map(encoder.encode, messages))
    assert list(map(decoder.decode, packets)) == messages
    assert encoder.nbytes == decoder.nbytes <= settings.get("memory", 1 << 20)
    return sum(map(len, packets)) / len(packets)


def test_higher_levels_and_more_memory_give_smaller_packets():
    assert mean_size(LINES, level=9) < mean_size(LINES) < mean_size(LINES, level=1)
    assert mean_size(LINES) < mean_size(LINES, memory=64 << 10)


@pytest.mark.parametrize("level", [1, 5, 9])
def test_the_smallest_model_takes_any_bytes_and_keeps_adapting(level):
    rng = random.Random(level)
    others = [
        rng.choice([prose, noise])(rng.randrange(2000), n) + bytes(rng.randrange(2) * n) + b"\xff"
        for n in range(300)
    ]
    mean_size(others, level=level, memory=64 << 10)
    fresh, used = (ct.MessageEncoder(level=level, memory=64 << 10) for _ in range(2))
    fresh.encode(b"one message")
    assert fresh.nbytes <= 32 << 10
    list(map(used.encode, others))
    sizes = [sum(len(end.encode(line)) for line in LINES) for end in (fresh, used)]
    assert sizes[1] < 1.1 * sizes[0]


@pytest.mark.parametrize(
    "spell",
    [
        json.dumps,
        lambda row: ",".join(map(str, row.values())),
        lambda row: " ".join(f"{key}={value}" for key, value in row.items()),
    ],
)
def test_a_counter_costs_little_beside_a_field_of_changing_width(spell):
    widths = random.Random(1).choices([7, 48, 519, 6203], k=2000)

    def size(step):
        rows = ({"width": w, "seq": 100_000 + step * n, "ok": 1} for n, w in enumerate(widths))
        return mean_size([spell(row).encode() for row in rows])

    assert size(1) < size(0) + 0.5


def test_a_secret_changes_the_size_of_no_other_packet():
    def sizes(secret):
        encoder, decoder = ct.MessageEncoder(), ct.MessageDecoder()
        for message in (secret, LINES[0], secret):
            packet = encoder.encode(message, secret=message is secret)
            assert decoder.decode(packet) == message
        assert secret in packet and secret not in pickle.dumps((encoder, decoder))
        packets = [encoder.encode(b"token=%s" % guess) for guess in (b"hunter2", b"letmein")]
        assert decoder.decode(packets[0]) == b"token=hunter2"
        return [packet[:-4] for packet in packets]

    assert sizes(b"token=hunter2") == sizes(b"token=qwertyu")


@pytest.mark.parametrize("sent", [0, 1, 700])
@pytest.mark.parametrize("primed", [False, True])
def test_pickled_ends_go_on_as_the_originals_do(sent, primed):
    dictionary = ct.DictionarySet({3: ct.Dictionary.train(LINES[-99:])}, 3) if primed else None
    encoder = ct.MessageEncoder(dictionary=dictionary, memory=128 << 10, max_message=500)
    decoder = ct.MessageDecoder(dictionary=dictionary)
    for line in LINES[:sent]:
        decoder.decode(encoder.encode(line))
    resumed, decoder = pickle.loads(pickle.dumps(encoder)), copy.deepcopy(decoder)
    for line in LINES[sent:]:
        packet = resumed.encode(line)
        assert packet == encoder.encode(line) and decoder.decode(packet) == line
    with pytest.raises(ct.LimitError):
        resumed.encode(bytes(501))


def test_a_damaged_pickle_or_a_failed_end_is_refused():
    saved = bytearray(pickle.dumps(ct.MessageEncoder()))
    saved[5000] ^= 1
    with pytest.raises(ct.DataError, match="damaged"):
        pickle.loads(saved)
    decoder = ct.MessageDecoder()
    with pytest.raises(ct.DataError):
        decoder.decode(b"junk")
    with pytest.raises(ct.DataError, match="earlier packet failed"):
        pickle.dumps(decoder)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("count", [100, pytest.param(10_000, marks=pytest.mark.slow)])
def test_full_connections_on_loopback_stay_near_their_caps(count):
    code = f"""
import message_memory as bench, random
rng, cap = random.Random(1), 256 << 10
line = "%d INFO served /orders/%d to the client at 10.0.0.%d, which asked for nothing more\\n"
lines = [(line % (n, rng.randrange(10**9), n % 250)).encode() for n in range(999)]
for held, nbytes in bench.loopback({count}, cap, bench.filling(lines, cap)):
    print(held / {count} / cap)
    assert 0.99 * cap <= nbytes <= cap and 0.8 * cap < held / {count} < 1.2 * cap
"""
    subprocess.run(
        [sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2] / "benches"
    )
