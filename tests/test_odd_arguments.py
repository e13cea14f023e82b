"""No argument makes the core panic: a panic is not an `Exception`, so it would escape here."""

import contextlib
import inspect
import io
import random

import numpy as np
import pytest

import contextree as ct

ODD = [
    *(None, True, -1, 0, 1, 3, 2**64, -(2**70), 0.5, float("nan"), float("inf")),
    *("", "ab", b"", b"\xff\x00", [], [0, 1], [[0], [1, 2]], [None], {}, {"a": 2}, object()),
    *(np.empty(0), np.zeros((2, 0), int), np.array(1), np.array([2**63], "u8"), np.eye(2)),
]


def stepped():
    model = ct.rl.TransitionModel(2, 2)
    model.update([0, 1], [0, 1], 1.0, [1, 0])
    return model


MAKERS = {
    "Compressor": ct.Compressor,
    "Decompressor": ct.Decompressor,
    "CompressedFile": lambda: ct.open(io.BytesIO(ct.compress(b"content"))),
    "MessageEncoder": ct.MessageEncoder,
    "MessageDecoder": ct.MessageDecoder,
    "Dictionary": lambda: ct.Dictionary.train([b"sample"]),
    "CTW": lambda: ct.CTW(3),
    "PTW": ct.PTW,
    "Encoder": lambda: ct.Encoder(ct.KT()),
    "Decoder": lambda: ct.Decoder(ct.KT()),
    "BinarizedCTW": lambda: ct.BinarizedCTW(bits=2),
    "CompressAndControl": lambda: ct.rl.CompressAndControl(2, 2, 2),
    "ConditionalCTW": lambda: ct.ConditionalCTW({"a": 2}, 2),
    "TransitionModel": stepped,
    "FrameDensity": lambda: ct.rl.FrameDensity(shape=(2, 2)),
    "package": lambda: ct,
}


@pytest.mark.parametrize("name", MAKERS)
def test_odd_arguments_raise_ordinary_errors(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, refused = random.Random(1), 0
    for method, call in inspect.getmembers(MAKERS[name](), callable):
        if method.startswith("_"):
            continue
        call, keywords = getattr(MAKERS[name](), method), []
        with contextlib.suppress(ValueError):
            keywords = list(inspect.signature(call).parameters)
        for _ in range(300):
            arguments = rng.choices(ODD, k=rng.randrange(4))
            options = {
                key: rng.choice(ODD) for key in keywords[len(arguments) :] if rng.random() < 0.2
            }
            try:
                call(*arguments, **options)
            except Exception:
                refused += 1
    assert refused > 100


@pytest.mark.parametrize("name", MAKERS)
def test_tools_can_read_the_annotations(name):
    kind = type(MAKERS[name]())
    for each in [kind, *filter(inspect.isfunction, vars(kind).values())]:
        inspect.get_annotations(each)
