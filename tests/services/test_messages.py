import contextlib
import copy
import pickle
import random
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from generated import flips_and_cuts, log_lines, mixed, noise, prose

import contextree as ct

LINES = log_lines(300)
AWKWARD = [
    *(b"", b"\xff", b"\xff" * 700, b"\0", b"", noise(5000), noise(5000), noise(100), mixed(70_000)),
    *(prose(600)[:length] for length in (255, 256, 257, 512)),
    b"a" * 255 + b"\xff",
]


def packets(messages, **options):
    return list(map(ct.MessageEncoder(**options).encode, messages))


@pytest.mark.parametrize("check_bits", [0, 16, 32])
@pytest.mark.parametrize("level", [None, 1, 5, 9])
def test_any_bytes_are_messages_and_records(check_bits, level):
    dictionary = level and ct.Dictionary.train(LINES, level=level, check_bits=check_bits)
    decoder = ct.MessageDecoder(dictionary=dictionary)
    sent = packets(AWKWARD + LINES, dictionary=dictionary, check_bits=check_bits, memory=256 << 10)
    assert list(map(decoder.decode, sent)) == AWKWARD + LINES
    if dictionary:
        assert [dictionary.decompress(dictionary.compress(one)) for one in AWKWARD] == AWKWARD


def test_messages_take_under_half_of_deflate():
    deflate = zlib.compressobj(9, wbits=-15)
    theirs = sum(
        len(deflate.compress(line) + deflate.flush(zlib.Z_SYNC_FLUSH)) - 4 for line in LINES
    )
    assert sum(map(len, packets(LINES, check_bits=0))) < theirs / 2


def test_the_check_and_the_ending_cost_what_is_stated():
    bare, checked = packets(LINES, check_bits=0), packets(LINES)
    assert [len(packet) + 4 for packet in bare] == list(map(len, checked))
    assert sum(map(len, bare)) < len(ct.compress(b"".join(LINES))) + len(LINES)
    for size in (16, 300, 9000):
        assert len(packets([b"", noise(size)])[1]) == size + 1 + 4


@pytest.mark.parametrize("order", [[1], [0, 0], [0, 2], [0, 1, 1], [0, 1, 3]])
@pytest.mark.parametrize("messages", [LINES[:4], [b""] * 4, [noise(999, n) for n in range(4)]])
def test_a_packet_out_of_turn_ends_the_connection(order, messages):
    sent, decoder = packets(messages), ct.MessageDecoder()
    for index in order[:-1]:
        assert decoder.decode(sent[index]) == messages[index]
    with pytest.raises(ct.DataError):
        decoder.decode(sent[order[-1]])
    with pytest.raises(ct.DataError, match="earlier packet"):
        decoder.decode(sent[len(order) - 1])


def spoiled(data):
    return [*flips_and_cuts(data), data + b"\0"]


@pytest.mark.parametrize("index", [0, 1])
def test_every_damaged_packet_is_refused(index):
    sent = packets(LINES[:2])
    for packet in spoiled(sent[index]):
        # Damage can decode to a long repeat, which would reach a cap before the check.
        decoder = ct.MessageDecoder(max_message=None)
        with pytest.raises(ct.DataError, match=r"damaged|first packet"):
            list(map(decoder.decode, [*sent[:index], packet]))


def test_every_damaged_record_is_refused(dictionary):
    for record in spoiled(dictionary.compress(LINES[0])):
        with pytest.raises(ct.DataError):
            dictionary.decompress(record)


def test_a_wrong_dictionary_is_refused(dictionary):
    other = ct.Dictionary.train(LINES)
    for given in (None, other):
        with pytest.raises(ct.DataError, match=f"needs dictionary {dictionary.id}"):
            ct.MessageDecoder(dictionary=given).decode(packets(LINES, dictionary=dictionary)[0])
    for record in (LINES[0], noise(999)):
        with pytest.raises(ct.DataError):
            other.decompress(dictionary.compress(record))


def test_the_default_check_refuses_every_record_under_a_similar_dictionary():
    def misread(**settings):
        right, wrong = (ct.Dictionary.train(part, **settings) for part in (LINES, LINES[1:]))
        count = 0
        for line in log_lines(500):
            with contextlib.suppress(ct.Error):
                wrong.decompress(right.compress(line), max_output=10_000)
                count += 1
        return count

    assert misread() == 0 < misread(check_bits=0)


def test_without_a_check_any_bytes_still_end():
    dictionary, rng = ct.Dictionary.train([b"a" * 5000, *LINES], check_bits=0), random.Random(1)
    junk = [bytes(n) for n in range(9)] + [rng.randbytes(rng.randrange(40)) for _ in range(2000)]
    refused = 0
    for data in junk:
        try:
            record = dictionary.decompress(data, max_output=20_000)
        except ct.Error:
            refused += 1
        else:
            assert len(record) <= 20_000
    assert refused > 1500


def test_an_oversized_message_changes_nothing():
    encoder = ct.MessageEncoder(max_message=200)
    with pytest.raises(ct.LimitError, match="max_message"):
        encoder.encode(bytes(201))
    assert [encoder.encode(bytes(200)), encoder.encode(LINES[0])] == packets([bytes(200), LINES[0]])


@pytest.mark.parametrize("message", [bytes(1000), noise(1000)])
def test_decoders_have_exact_caps(message, dictionary):
    (packet,), record = packets([message]), dictionary.compress(message)
    assert ct.MessageDecoder(max_message=1000, memory_limit=8 << 20).decode(packet) == message
    assert dictionary.decompress(record, max_output=1000) == message
    with pytest.raises(ct.LimitError, match="max_message"):
        ct.MessageDecoder(max_message=999).decode(packet)
    with pytest.raises(ct.LimitError, match="memory_limit"):
        ct.MessageDecoder(memory_limit=(1 << 20) - 1).decode(packet)
    with pytest.raises(ct.LimitError, match="max_output"):
        dictionary.decompress(record, max_output=999)


@pytest.mark.parametrize("level", [1, 5, 9])
def test_memory_follows_the_traffic_up_to_its_cap(level):
    dictionary = ct.Dictionary.train(LINES, level=level)
    encoder = ct.MessageEncoder(dictionary=dictionary, memory=256 << 10)
    decoder = ct.MessageDecoder(dictionary=dictionary)
    assert encoder.nbytes < 64 << 10
    traffic = [mixed(100_000, seed) for seed in range(4)] * (65 if level == 5 else 2)
    for message in traffic:
        assert decoder.decode(encoder.encode(message)) == message
        assert encoder.nbytes == decoder.nbytes <= 256 << 10


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"check_bits": 8}, "32, 16 or 0"), ({"memory": 1000}, "at least 65536")],
)
def test_wrong_settings_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        ct.MessageEncoder(**options)


def test_a_saved_dictionary_codes_as_the_original_does(dictionary):
    saved = dictionary.to_bytes()
    for twin in (
        ct.Dictionary.from_bytes(saved),
        pickle.loads(pickle.dumps(dictionary)),
        copy.deepcopy(dictionary),
    ):
        assert twin == dictionary and twin.id == dictionary.id
        assert list(map(twin.compress, LINES)) == list(map(dictionary.compress, LINES))


def test_every_damaged_samples_form_is_refused():
    _, (_, samples_form) = ct.Dictionary.train([b"one", b"", b"two"]).__reduce__()
    for saved in spoiled(samples_form):
        with pytest.raises(ct.DataError):
            ct.Dictionary.from_bytes(saved)


def test_using_a_dictionary_does_not_change_it(dictionary):
    alone = list(map(dictionary.compress, LINES))
    with ThreadPoolExecutor(4) as pool:
        pool.submit(packets, LINES, dictionary=dictionary)
        pool.submit(ct.compress, prose(50_000), dictionary=dictionary)
        assert list(pool.map(dictionary.compress, LINES[::-1])) == alone[::-1]


def test_a_dictionary_primes_every_interface(dictionary):
    line = LINES[0]
    assert len(dictionary.compress(line)) < len(line) / 4
    assert len(packets([line], dictionary=dictionary)[0]) < len(packets([line])[0]) / 2
    assert len(ct.compress(line, dictionary=dictionary)) < len(ct.compress(line)) / 2


def test_a_dictionary_fixes_the_level():
    dictionary = ct.Dictionary.train(LINES, level=2, check_bits=16)
    assert (dictionary.level, dictionary.check_bits) == (2, 16)
    assert ct.compress(b"x", dictionary=dictionary) == ct.compress(b"x", 2, dictionary=dictionary)
    with pytest.raises(ValueError, match="clashes"):
        ct.compress(b"x", 5, dictionary=dictionary)


def test_samples_are_read_as_they_come():
    def reusing_one_buffer():
        buffer = bytearray()
        for line in LINES:
            buffer[:] = line
            yield buffer

    assert ct.Dictionary.train(reusing_one_buffer()) == ct.Dictionary.train(LINES)


@pytest.mark.parametrize(
    ("samples", "error"),
    [
        ([], ValueError),
        (b"abc", TypeError),
        (["text"], TypeError),
    ],
)
def test_wrong_samples_are_refused(samples, error):
    with pytest.raises(error):
        ct.Dictionary.train(samples)
