"""Exact sequence estimators, and arithmetic coding under them."""

from contextree.sequences._coding import Decoder, Encoder, decode, encode
from contextree.sequences._estimator import Estimator
from contextree.sequences._piecewise import PTW, PiecewiseKT
from contextree.sequences._trees import CTS, CTW, KT, DecomposedCTW, HierarchicalCTW, MarkovKT

__all__ = [
    "CTS",
    "CTW",
    "KT",
    "PTW",
    "Decoder",
    "DecomposedCTW",
    "Encoder",
    "Estimator",
    "HierarchicalCTW",
    "MarkovKT",
    "PiecewiseKT",
    "decode",
    "encode",
]
