"""Context tree weighting: a fast compressor, exact estimators, and tools built on them."""

import importlib
from typing import TYPE_CHECKING

from contextree._errors import DataError, Error, LimitError, TruncatedError
from contextree._native import __version__
from contextree._native.compression import BACKEND
from contextree.compression._dictionary import Dictionary
from contextree.compression._dictionary_set import DictionarySet
from contextree.compression._file import CompressedFile
from contextree.compression._following import follow
from contextree.compression._frames import Compressor, Decompressor, compress, decompress
from contextree.compression._messages import MessageDecoder, MessageEncoder
from contextree.compression._open import open
from contextree.compression._streams import Gap

if TYPE_CHECKING:
    from contextree import bounds, plot, rl, sources
    from contextree.analysis import (
        ContextTree,
        InformationNetwork,
        Segmentation,
        change_points,
        directed_information,
        entropy_rate,
        entropy_rate_posterior,
        information_network,
    )
    from contextree.distributions import BinarizedCTW, ConditionalCTW, FrequencyEstimator
    from contextree.sequences import (
        CTS,
        CTW,
        KT,
        PTW,
        Decoder,
        DecomposedCTW,
        Encoder,
        Estimator,
        HierarchicalCTW,
        MarkovKT,
        PiecewiseKT,
        decode,
        encode,
    )

__all__ = [
    "BACKEND",
    "CTS",
    "CTW",
    "KT",
    "PTW",
    "BinarizedCTW",
    "CompressedFile",
    "Compressor",
    "ConditionalCTW",
    "ContextTree",
    "DataError",
    "Decoder",
    "DecomposedCTW",
    "Decompressor",
    "Dictionary",
    "DictionarySet",
    "Encoder",
    "Error",
    "Estimator",
    "FrequencyEstimator",
    "Gap",
    "HierarchicalCTW",
    "InformationNetwork",
    "LimitError",
    "MarkovKT",
    "MessageDecoder",
    "MessageEncoder",
    "PiecewiseKT",
    "Segmentation",
    "TruncatedError",
    "__version__",
    "bounds",
    "change_points",
    "compress",
    "decode",
    "decompress",
    "directed_information",
    "encode",
    "entropy_rate",
    "entropy_rate_posterior",
    "follow",
    "information_network",
    "open",
    "plot",
    "rl",
    "sources",
]

# These need numpy, which compression does not, so they load on first use.
_LAZY_MODULES = ("bounds", "plot", "rl", "sources")
_LAZY_HOMES = ("sequences", "distributions", "analysis")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _LAZY_MODULES:
            return importlib.import_module(f"{__name__}.{name}")
        if name in __all__:
            for home in _LAZY_HOMES:
                module = importlib.import_module(f"{__name__}.{home}")
                if name in module.__all__:
                    return globals().setdefault(name, getattr(module, name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
