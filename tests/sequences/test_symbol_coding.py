"""Coded data: its size, its streams, and what is refused."""

import datetime
import hashlib
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pytest
from interrupts import lose_the_result

import contextree as ct

X = ct.sources.PiecewiseIID([0.2, 0.7], [200, 100]).sample(seed=0)
CODED = ct.encode(X, ct.CTW(4))


def trained(symbols):
    model = ct.CTW(4)
    model.update(symbols)
    return model


def test_every_short_length_round_trips():
    for n in range(len(X) + 1):
        coded = ct.encode(X[:n], ct.KT())
        np.testing.assert_array_equal(ct.decode(coded, ct.KT()), X[:n])
        assert len(coded) <= ct.KT().code_length(X[:n]) / 8 + 12


@pytest.mark.parametrize(
    ("model", "chances"), [(ct.KT(4), [0.4, 0.3, 0.2, 0.1]), (ct.CTW(2), [1e-5, 1 - 1e-5])]
)
def test_long_input_stays_near_its_code_length(model, chances):
    x = ct.sources.PiecewiseIID([chances], [2_500_000]).sample(seed=1)
    coded, encoder, decoder = ct.encode(x, model), ct.Encoder(model), ct.Decoder(model)
    assert len(coded) <= model.code_length(x) / 8 * 1.0001 + 12
    pieces = [encoder.encode(part) for part in np.array_split(x, 7)]
    assert b"".join(pieces) + encoder.finish() == coded
    assert len(coded) - sum(map(len, pieces)) < 2**18 + 20
    decoded = [decoder.decode(coded[at : at + 99_999]) for at in range(0, len(coded), 99_999)]
    np.testing.assert_array_equal(np.concatenate(decoded), x)


def test_symbols_too_rare_for_the_coder_still_round_trip():
    x, model = [0] * 50 + [1] * 50 + [0], ct.CTW(0, alpha=1e-20)
    assert ct.decode(ct.encode(x, model), model).tolist() == x


@pytest.mark.parametrize("size", range(1, 8))
def test_the_decoder_waits_for_more_input(size):
    decoder, data = ct.Decoder(ct.CTW(4)), CODED + b"next"
    parts = [decoder.decode(data[at : at + size]) for at in range(0, len(data), size)]
    np.testing.assert_array_equal(np.concatenate(parts), X)
    assert (decoder.eof, decoder.unused_data) == (True, b"next")


def test_a_flush_makes_all_so_far_decodable():
    encoder, decoder, blocks = ct.Encoder(ct.CTW(4)), ct.Decoder(ct.CTW(4)), []
    for part in np.array_split(X, 3):
        blocks.append(encoder.encode(part) + encoder.flush() + encoder.flush())
        np.testing.assert_array_equal(decoder.decode(blocks[-1]), part)
    blocks.append(encoder.finish())
    assert not decoder.eof
    np.testing.assert_array_equal(ct.decode(b"".join(blocks), ct.CTW(4)), X)
    with pytest.raises(ct.DataError):
        ct.decode(b"".join(blocks[:2] + blocks[3:]), ct.CTW(4))
    with pytest.raises(ValueError, match="finished"):
        encoder.encode(0)


def test_a_bad_symbol_does_not_spoil_the_stream():
    encoder = ct.Encoder(ct.CTW(4))
    with pytest.raises(ValueError, match="position 1 "):
        encoder.encode([0, 2])
    assert encoder.encode(X) + encoder.finish() == CODED


def test_streams_ignore_later_changes_to_the_model():
    model = ct.CTW(4)
    encoder, decoder = ct.Encoder(model), ct.Decoder(model)
    model.update(X)
    np.testing.assert_array_equal(decoder.decode(encoder.encode(X) + encoder.finish()), X)


@pytest.mark.parametrize(
    "other",
    [
        ct.KT(),
        ct.CTW(5),
        ct.CTS(4),
        ct.CTW(4, 3),
        ct.CTW(4, alpha=0.51),
        ct.CTW(4, "ab"),
        ct.PTW(depth=2),
        trained([0]),
    ],
    ids=repr,
)
def test_another_model_is_refused(other):
    with pytest.raises(ct.DataError, match="different model"):
        ct.decode(CODED, other)


def test_a_model_that_differs_only_in_its_data_or_labels_is_refused():
    coded = ct.encode(X, trained(X))
    for at in range(len(X)):
        with pytest.raises(ct.DataError):
            ct.decode(coded, trained(X ^ (np.arange(len(X)) == at)))
    with pytest.raises(ct.DataError):
        ct.decode(ct.encode("ab", ct.KT("ab")), ct.KT("ba"))


def test_cut_damaged_and_padded_data_is_refused():
    for end in range(len(CODED)):
        with pytest.raises(EOFError):
            ct.decode(CODED[:end], ct.CTW(4))
    for bit in range(8 * len(CODED)):
        damaged = bytearray(CODED)
        damaged[bit // 8] ^= 1 << bit % 8
        with pytest.raises(ct.DataError):
            ct.decode(damaged, ct.CTW(4))
    with pytest.raises(ct.DataError, match="follow"):
        ct.decode(CODED + b"\0", ct.CTW(4))


def test_noise_is_refused():
    rng = np.random.default_rng(0)
    for _ in range(5000):
        with pytest.raises(ct.Error):
            ct.decode(rng.bytes(rng.integers(200)), ct.KT(), max_symbols=10**4)


def test_a_failed_decoder_refuses_further_calls():
    decoder = ct.Decoder(ct.KT())
    with pytest.raises(ct.DataError):
        decoder.decode(CODED)
    with pytest.raises(ValueError, match="failed"):
        decoder.decode(b"")


def test_the_output_limit_is_exact():
    assert len(ct.decode(CODED, ct.CTW(4), max_symbols=300)) == 300
    with pytest.raises(ct.LimitError, match="max_symbols"):
        ct.decode(CODED, ct.CTW(4), max_symbols=299)
    with pytest.raises(ct.LimitError, match="max_symbols"):
        ct.Decoder(ct.CTW(4), max_symbols=299).decode(CODED)


@pytest.mark.parametrize(
    ("model", "digest"),
    [
        (ct.KT(), "049e84660ab2"),
        (ct.MarkovKT(2, 5), "3a8626da3451"),
        (ct.CTW(8), "e60d9a99231d"),
        (ct.CTW(None, 4), "4e3a888551ad"),
        (ct.CTW(2, 11, discount=0.01), "f61b0679e95f"),
        (ct.CTS(30), "57006af60719"),
        (ct.DecomposedCTW(2, 11), "5a13744d43c5"),
        (ct.PTW(), "2eec7fe6bb37"),
        (ct.PiecewiseKT(prior="shamir-merhav"), "7120abb8ad5c"),
    ],
    ids=repr,
)
def test_coded_bytes_are_the_same_on_every_machine_and_in_every_release(model, digest):
    x = np.arange(6000) ** 2 // 701 % model.alphabet
    model.update(x[:3000])
    assert hashlib.sha256(ct.encode(x[3000:], model)).hexdigest()[:12] == digest


@pytest.mark.parametrize("call", [("encode", X), ("flush",), ("finish",)])
def test_an_encoder_does_not_go_on_over_lost_bytes(call):
    encoder = ct.Encoder(ct.CTW(4))
    encoder.encode(X)
    lose_the_result(getattr(encoder, call[0]), *call[1:])
    for again in (lambda: encoder.encode(X), encoder.flush, encoder.finish):
        with pytest.raises(ValueError, match="interrupted"):
            again()


def test_a_decoder_does_not_go_on_over_lost_symbols():
    decoder = ct.Decoder(ct.CTW(4))
    lose_the_result(decoder.decode, CODED)
    assert not decoder.eof
    with pytest.raises(ValueError, match="interrupted"):
        decoder.decode(b"")


@dataclass(frozen=True)
class Token:
    name: object
    number: int = 0


def test_a_labels_name_does_not_depend_on_the_python_or_the_process():
    labels = ["雪", Token("a"), datetime.date(2020, 1, 2), pd.Interval(0, 0.5)]
    assert ct.KT(labels)._alphabet.salt == b"('\\u96ea',a,2020-01-02,(0,0.5,'right'))"


@pytest.mark.parametrize(
    "labels",
    [
        [datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)],
        list(pd.cut([1, 2, 9], 2).categories),
        [(Token("a"), 1), (Token("b"), 1)],
    ],
)
def test_labels_in_another_order_are_another_model(labels):
    coded = ct.encode([labels[0]] * 2, ct.KT(labels))
    assert ct.decode(coded, ct.KT(labels)).tolist() == [labels[0]] * 2
    with pytest.raises(ct.DataError, match="different model"):
        ct.decode(coded, ct.KT(labels[::-1]))


@pytest.mark.parametrize("labels", [[Token(1), Token(2)], [Token("a", 1), Token("a", 2)]])
def test_labels_that_coded_data_cannot_tell_apart_are_refused(labels):
    model = ct.KT(labels)
    assert model.update(labels[0]) == 1
    for call in partial(ct.encode, labels), partial(ct.decode, CODED), ct.Encoder, ct.Decoder:
        with pytest.raises(TypeError, match="give each a `name`"):
            call(model)


@pytest.mark.parametrize("alpha", [1e-7, 1e-8, 1e-9, 3.4e-10])
def test_the_bound_holds_for_symbols_nearly_as_rare_as_the_coder_can_tell(alpha):
    model, x = ct.CTW(0, alpha=alpha, discount=1 - 1e-13), [0, 1] * 5000
    assert len(ct.encode(x, model)) <= model.code_length(x) / 8 * 1.0001 + 12
