"""Adds the samples that are missing: PYTHONPATH=tests python tests/formats/make_samples.py

It never rewrites one. A sample stands for data that users have, so it must keep opening as it is.
"""

import hashlib
import json
import pickle
import zlib

import numpy as np
import xxhash
from generated import SEGMENT, log_lines, machine_code, noise, prose, table
from gymnasium import spaces
from interfaces import flushed
from sample_files import FOLDER, FRAME, answers, join, manifest, resumed

import contextree as ct

LEVELS = {
    5: 1,
    8: 5,
    7: 9,
}  # by a dictionary's profile; the samples of 1 to 4 can no longer be made
MESSAGES = [*log_lines(6, seed=2), b"", b"\xff\xff", noise(20), noise(600), noise(600), prose(300)]
entries = {}


def add(name, about, data, needs=None, **outcome):
    if name not in entries:
        (FOLDER / name).write_bytes(data)
        entries[name] = {"about": about, **({"needs": needs} if needs else {}), **outcome}


def good(name, about, data, content, needs=None):
    if isinstance(content, bytes):
        add(f"good-{name}", about, data, needs, sha256=hashlib.sha256(content).hexdigest())
    else:
        add(f"good-{name}", about, data, needs, numbers=[float(number) for number in content])


def one(part):
    return join([part])


def spoil(name, data, needs=None, cut="cut short|ends too early|damaged", wrap=bytes):
    middle = len(data) - 9
    flipped = data[:middle] + bytes([data[middle] ^ 4]) + data[middle + 1 :]
    add(f"bad-flipped{name}", "One bit is flipped", wrap(flipped), needs, error="damaged")
    add(f"bad-cut{name}", "The last byte is missing", wrap(data[:-1]), needs, error=cut)


def from_the_future(suffix, data, start, wrap=bytes):
    """`start` is where the settings are."""
    for field, at, cause in [
        ("version", 0, "unknown format version 99"),
        ("profile", 1, "unknown profile 99"),
    ]:
        has_options = not suffix.endswith(".ctw")
        end = start + 3 + has_options + (4 if data[start + 2] & 0x80 else 0)
        fields = bytearray(data[start:end])
        fields[at] = 99
        fields += xxhash.xxh3_64_intdigest(fields).to_bytes(8, "little")[:2]
        changed = wrap(data[:start] + fields + data[end + 2 :])
        add(
            f"unsupported-{field}{suffix}",
            f"Its {field} is 99, with a right checksum",
            changed,
            error=cause,
        )


def compression_samples(profile, level):
    dictionary = ct.Dictionary.train(log_lines(12), level=level)
    needs = f"good-profile{profile}.dict"
    parts = [
        prose(900),
        machine_code(700),
        noise(40),
        noise(600),
        noise(600) + bytes(2000),
        table(60),
    ]
    good(
        f"profile{profile}.ctw",
        "Every kind of block, the filter and a long repeat",
        b"".join(flushed(parts, dictionary=dictionary)),
        b"".join(parts),
        needs,
    )

    good(
        f"profile{profile}.dict",
        "Twelve log lines",
        dictionary.to_bytes(),
        dictionary.compress(b"a record"),
    )
    good(
        f"profile{profile}-primed.ctw",
        "A frame with a dictionary",
        b"".join(flushed(MESSAGES[:3], level=level, dictionary=dictionary)),
        b"".join(MESSAGES[:3]),
        needs,
    )
    good(
        f"profile{profile}.records",
        "Every kind of record",
        join(map(dictionary.compress, MESSAGES)),
        join(MESSAGES),
        needs,
    )
    encoder = ct.MessageEncoder(dictionary=dictionary, check_bits=32)
    good(
        f"profile{profile}.packets",
        "Every kind of packet",
        join(map(encoder.encode, MESSAGES)),
        join(MESSAGES),
        needs,
    )

    compact = dictionary.__reduce__()[1][1]
    good(
        f"profile{profile}-samples.dict",
        "The samples form, as in a pickle",
        compact,
        dictionary.compress(b"a record"),
    )
    name, frame = f"-profile{profile}", ct.compress(prose(100), dictionary=dictionary)
    packet = ct.MessageEncoder(dictionary=dictionary).encode(prose(100))
    spoil(f"{name}.ctw", frame, needs)
    spoil(f"{name}.dict", compact)
    spoil(f"{name}.packets", packet, needs, wrap=one)
    spoil(f"{name}.records", dictionary.compress(prose(100)), needs, wrap=one)
    from_the_future(f"{name}.ctw", frame, 4)
    from_the_future(f"{name}.dict", compact, 4)
    from_the_future(f"{name}.packets", packet, 0, one)


def runs_samples():
    """Each transform and each method of a part, in few enough bytes for a slow decoder."""
    draws = np.frombuffer(noise(8192), np.uint8).astype("i8")
    steps, count = draws[:1024] % 7 * (draws[1024:2048] > 200) * 90, np.arange(1024)
    image = np.cumsum(draws[:192].reshape(1, 64, 3), 1) + draws[:48, None, None] // 16
    image += draws[: 48 * 64].reshape(48, 64, 1) // 250
    keys = np.frombuffer(noise(16 * 30), "V16")[np.repeat(draws[:1100] % 30, 60)]
    contents = {
        "differences": (10**6 * np.cumsum(steps), "Differences, residuals with a step, and planes"),
        "trend": (10**9 + 777 * count + steps, "A trend"),
        "squares": (count**2 + np.cumsum(np.cumsum(steps > 500)), "Second differences"),
        "image": (image.astype("u1"), "An image's neighbours and channels"),
    }
    for level in (1, 5):
        for name, (array, about) in contents.items():
            good(f"runs{level}-{name}.ctw", about, ct.compress(array, level), array.tobytes())
        words = prose(60).split()
        text = b"".join(words[n * n % 7] * (1 + byte) for n, byte in enumerate(noise(1000)))
        good(f"runs{level}-sorted.ctw", "Sorted text", ct.compress(text, level), text)
    good("runs-table.ctw", "A table of records", ct.compress(keys), keys.tobytes())
    parts = [prose(1100), machine_code(300), noise(600), noise(600) + bytes(900)]
    frame = b"".join(flushed(parts, level=9))
    good("large-profile9.ctw", "The profile for large inputs", frame, b"".join(parts))
    text = prose(100) * 90
    frame = ct.compress(text, segment_size=4096)
    good("marks.ctw", "Three segments", frame, text)
    long = noise(62 << 10)
    good("span.ctw", "A mark with a span, and an empty last segment", ct.compress(long), long)
    second, third = (at for at in range(1, len(frame)) if frame.startswith(frame[:4], at))
    add(
        "bad-missing.ctw", "A segment is gone", frame[:second] + frame[third:], error="out of order"
    )
    add("bad-later.ctw", "The first segment is gone", frame[second:], error="start of a frame")
    spoil("-runs.ctw", ct.compress(contents["trend"][0]))
    for name, payload, error in [
        ("unsupported-transform", [1, 99], "unknown transform 99"),
        ("unsupported-method", [0, 98, 0], "unknown method 98"),
        ("bad-parameter", [1, 6, 3, 1], "false parameter"),
        ("bad-start", [0, 5, 3, 0, 0, 0], "damaged"),
    ]:
        block = bytes([300 << 3 & 127 | 128, 300 >> 4, len(payload), 0, 0, 0, 0, *payload])
        empty = ct.compress(b"")
        # The end's check covers the block's header.
        seed = xxhash.xxh3_64_intdigest(block[:7], xxhash.xxh3_64_intdigest(empty[4:9]))
        end = b"\0" + xxhash.xxh3_64_intdigest(b"", seed).to_bytes(8, "little")[:4]
        add(f"{name}.ctw", f"A block of runs: {error}", empty[:9] + block + end, error=error)


def connection_samples():
    rows = [b"%d,-%d.%d,Z%d\n" % (n, n * n % 71, n % 3, 7 * n) for n in range(60)]
    messages = [*rows, *(noise(40, n) + b"key" for n in range(12)), *log_lines(250, seed=3)]
    encoder = ct.MessageEncoder(memory=64 << 10)
    packets = [encoder.encode(one, secret=at == 9) for at, one in enumerate(messages)]
    about = "A table, a secret, binary data and a full model"
    good("fields.packets", about, join(packets), join(messages))

    lines = [*prose(2400).splitlines(), "число слов".encode() * 3]
    about = "Prose, for which three rows change their contexts"
    good("prose.packets", about, join(map(ct.MessageEncoder().encode, lines)), join(lines))

    dictionary = ct.Dictionary.train(log_lines(90), max_size=64 << 10)
    members = ct.DictionarySet({7: dictionary}, 7)
    ends = ct.MessageEncoder(dictionary=members), ct.MessageDecoder(dictionary=members)
    ends[1].decode(ends[0].encode(MESSAGES[0]))
    saved = pickle.dumps((members, *ends), 5)
    good("ends.resumed", "A pruned dictionary, a set and two ends", saved, resumed(saved))


def other_compression_samples():
    content = prose(200) + bytes(SEGMENT) + prose(200)
    good(
        "segments.ctw",
        "Two segments and a sliding window, then an empty frame",
        ct.compress(content, 1) + ct.compress(b""),
        content,
    )
    good(
        "growing.ctw",
        "Long enough for the arena to grow in mid-block",
        ct.compress(prose(18_000) * 3, 1),
        prose(18_000) * 3,
    )
    traffic = [line * 20 for line in log_lines(45)] + log_lines(45)
    good(
        "full.packets",
        "The least memory, overrun",
        join(map(ct.MessageEncoder(memory=256 << 10).encode, traffic)),
        join(traffic),
    )

    frame, packet = ct.compress(prose(100)), ct.MessageEncoder().encode(prose(100))
    dictionary = ct.Dictionary.from_bytes((FOLDER / "good-profile3.dict").read_bytes())
    add("bad-trailing.ctw", "A zero follows the frame", frame + b"\0", error="trailing")
    add("bad-repeated.packets", "A packet comes twice", join([packet] * 2), error="out of sequence")
    add(
        "bad-dictionary.ctw",
        "Made with another dictionary",
        ct.compress(b"x", dictionary=dictionary),
        "good-profile1.dict",
        error="needs dictionary",
    )


class Unknown:
    def __reduce__(self):
        return ct._pickles.restore, (1, "XYZ", (), zlib.crc32(b"('XYZ',())"))


def estimator_samples():
    text = np.frombuffer(prose(300), np.uint8)
    models = {
        "kt": (ct.KT(), text % 2),
        "markov": (ct.MarkovKT(2, 5), text % 5),
        "ctw": (ct.CTW(6), text % 2),
        "ctw-deep": (ct.CTW(None, 3), text % 3),
        "ctw-discounted": (ct.CTW(3, "ACGT", discount=0.02), ["ACGT"[byte % 4] for byte in text]),
        "cts": (ct.CTS(8), text % 2),
        "decomposed": (ct.DecomposedCTW(2, 200), text),
        "ptw": (ct.PTW(ct.CTW(2)), text % 2),
        "piecewise": (ct.PiecewiseKT(3), text % 3),
    }
    for name, (model, symbols) in models.items():
        model.update(symbols[:100])
        content = repr(np.asarray(symbols[100:]).tolist()).encode()
        coded = ct.encode(symbols[100:], model)
        good(f"{name}.pickle", repr(model), pickle.dumps(model, 5), answers(model))
        good(
            f"{name}.symbols", "200 symbols under that model", coded, content, f"good-{name}.pickle"
        )
    model = pickle.loads((FOLDER / "good-ctw.pickle").read_bytes())
    coded = ct.encode(text % 2, model)
    spoil(".symbols", coded, "good-ctw.pickle")
    add(
        "unsupported-version.symbols",
        "Its version is 2",
        bytes([coded[0] ^ 3]) + coded[1:],
        "good-ctw.pickle",
        error="unknown format version 2",
    )
    add(
        "bad-model.symbols",
        "Coded under another model",
        coded,
        "good-cts.pickle",
        error="different model",
    )
    pickled, saved = pickle.dumps(model, 5), model.__reduce__()[1][-1]
    add(
        "bad-flipped.pickle",
        "One bit is flipped",
        pickled.replace(saved, saved[:-1] + bytes([saved[-1] ^ 4])),
        error="damaged",
    )
    add(
        "unsupported-kind.pickle",
        "Its class is one that this release lacks",
        pickle.dumps(Unknown(), 5),
        error="'XYZ', which needs a newer",
    )
    add(
        "unsupported-version.pickle",
        "Its version is 9",
        pickled.replace(saved, b"\x09" + saved[1:]),
        error=r"format \(9\) needs a newer",
    )


def distribution_samples():
    fields, states = (
        {"x": 3, "y": ["a", "b"]},
        [(byte % 3, "ab"[byte % 5 == 0]) for byte in prose(40)],
    )
    models = {
        "binarized": ct.BinarizedCTW(fields=fields),
        "network": ct.BinarizedCTW(fields=fields, parents={"x": ["y"]}),
        "frequency": ct.FrequencyEstimator(fields=fields),
    }
    for model in models.values():
        model.update(states)
    box = spaces.Box(-1.0, 1.0, (2,))
    nested = spaces.Dict(at=box, has=spaces.Tuple([spaces.Discrete(2, start=4)]))
    for name, model in {
        "bits": ct.BinarizedCTW(bits=3),
        "box": ct.BinarizedCTW.from_space(box, bins=[2, np.array([-1, 0.5, 1])]),
        "nested": ct.BinarizedCTW.from_space(nested, bins=2),
    }.items():
        model.update(model.sample(9, seed=0))
        models[name] = model
    learner = ct.CTW(2, "ab")
    learner.update("baa" * 20)
    models["tree"], models["pieces"] = learner.map_tree(), ct.change_points("a" * 30 + "b" * 20)
    for name in ("tree", "pieces"):
        models[f"{name}-source"] = models[name].to_source()
    models["agent"] = ct.rl.CompressAndControl({"x": 3, "y": 2}, 2, 3)
    for byte in prose(40):
        models["agent"].update((byte % 3, byte % 2), byte % 7 % 2, byte % 4, byte % 9 == 0, False)
    models["frames"] = ct.rl.FrameDensity(shape=(2, 3), levels=8)
    models["frames"].update(np.stack([FRAME, 7 - FRAME, FRAME]))
    for name, model in models.items():
        good(f"{name}.pickle", type(model).__name__, pickle.dumps(model, 5), answers(model))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    entries.update(manifest() if (FOLDER / "manifest.json").exists() else {})
    for profile, level in LEVELS.items():
        compression_samples(profile, level)
    runs_samples()
    connection_samples()
    other_compression_samples()
    estimator_samples()
    distribution_samples()
    lines = ",\n".join(
        f"{json.dumps(name)}: {json.dumps(entries[name])}" for name in sorted(entries)
    )
    (FOLDER / "manifest.json").write_text(f"{{\n{lines}\n}}\n", "utf-8")
