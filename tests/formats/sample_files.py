"""Opens the stored samples. A file's name is `verdict-what.format`; manifest.json explains each."""

import json
import pickle
import struct
from pathlib import Path

import numpy as np

import contextree as ct

FOLDER = Path(__file__).parent / "samples"
LENGTH = struct.Struct("<I")
FRAME = np.arange(6).reshape(2, 3)


def manifest():
    return json.loads((FOLDER / "manifest.json").read_text("utf-8"))


def join(parts):
    """Packets, records or messages in one file, each behind its length."""
    return b"".join(LENGTH.pack(len(part)) + part for part in parts)


def split(data):
    while data:
        end = LENGTH.size + LENGTH.unpack_from(data)[0]
        yield data[LENGTH.size : end]
        data = data[end:]


def answers(model):
    """Numbers that depend on all that a model has learned, and on its going on learning."""
    if isinstance(model, ct.Estimator):
        return [model.total_bits, *model.predict(), model.update(model.sample(20, seed=1))]
    if isinstance(model, ct.ContextTree | ct.Segmentation):
        return [*model.counts.ravel(), *answers(model.to_source())]
    if isinstance(model, ct.sources.TreeSource | ct.sources.PiecewiseIID):
        return model.surprisal(list("abba")).tolist()
    if isinstance(model, ct.rl.CompressAndControl):
        return model.values([(0, 1), (2, 0)]).ravel().tolist()
    if isinstance(model, ct.rl.FrameDensity):
        return [model.update(FRAME), model.update(FRAME)]
    model.update((1, "b") if "y" in model.fields else model.sample(3, seed=1))
    return model.pmf().ravel().tolist()


def resumed(saved):
    """What a pickled set of dictionaries and a connection's two ends do next."""
    members, encoder, decoder = pickle.loads(saved)
    packet = encoder.encode(b"a message")
    return join([members.compress(b"a record"), packet, decoder.decode(packet)])


def open_sample(name, data, needs=None):
    """The content as bytes or a list of numbers. `needs` names the sample's dictionary or model."""
    other = needs and (FOLDER / needs).read_bytes()
    kind = Path(name).suffix
    if kind == ".pickle":
        return [float(number) for number in answers(pickle.loads(data))]
    if kind == ".resumed":
        return resumed(data)
    if kind == ".symbols":
        return repr(ct.decode(data, pickle.loads(other)).tolist()).encode()
    if kind == ".dict":
        return ct.Dictionary.from_bytes(data).compress(b"a record")
    dictionary = other and ct.Dictionary.from_bytes(other)
    if kind == ".ctw":
        return ct.decompress(data, dictionary=dictionary)
    if kind == ".packets":
        return join(map(ct.MessageDecoder(dictionary=dictionary).decode, split(data)))
    assert kind == ".records"
    return join(map(dictionary.decompress, split(data)))
