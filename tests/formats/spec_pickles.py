"""The pickled models of docs/format.md, as far as that page specifies them."""

import io
import pickle
import zlib
from dataclasses import dataclass

from spec_coder import check_of, digest, require

KINDS = {
    *("KT", "MarkovKT", "CTW", "CTS", "DecomposedCTW", "PTW", "PiecewiseKT"),
    *("BinarizedCTW", "FrequencyEstimator", "rl.CompressAndControl", "rl.FrameDensity"),
    *("ContextTree", "Segmentation", "sources.PiecewiseIID", "sources.TreeSource"),
}


@dataclass
class Saved:
    kind: str
    bodies: list[bytes]
    state: object = None

    def __setstate__(self, state):
        self.state = state


def seal(body):
    return b"\x01" + body + check_of(digest(b"\x01" + body), 8)


def unseal(envelope):
    require(len(envelope) >= 9, "damaged")
    require(envelope[0] <= 1, f"its format ({envelope[0]}) needs a newer reader")
    require(envelope == seal(envelope[1:-8]), "damaged")
    return envelope[1:-8]


def as_text(value):
    if isinstance(value, tuple):
        return "(" + ",".join(as_text(part) for part in value) + ")"
    return ascii(value) if value is None or type(value) in (str, bytes, int, float, bool) else "?"


def restore(version, kind, settings, checksum, *data):
    require(version == 1, f"its format ({version}) needs a newer reader")
    require(checksum == zlib.crc32(as_text((kind, settings)).encode()), "damaged settings")
    require(kind in KINDS, f"{kind!r}, which needs a newer reader")
    return Saved(kind, [unseal(part) for part in data if isinstance(part, bytes)])


class Unpickler(pickle.Unpickler):
    def find_class(self, module, name):
        require((module, name) == ("contextree._pickles", "restore"), f"it names {module}.{name}")
        return restore


def open_pickle(data):
    return Unpickler(io.BytesIO(data)).load()
