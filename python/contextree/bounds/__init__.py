"""What theory guarantees for the estimators.

>>> import contextree as ct
>>> ct.KT().update([1] * 100) <= ct.bounds.kt_redundancy(100)
True
"""

from contextree.bounds._binarized import binarized_lower, binarized_upper, parity_counts
from contextree.bounds._sequences import (
    ctw_markov_gap,
    ctw_redundancy,
    kt_redundancy,
    markov_kt_limit,
    markov_kt_limit_bound,
)

__all__ = [
    "binarized_lower",
    "binarized_upper",
    "ctw_markov_gap",
    "ctw_redundancy",
    "kt_redundancy",
    "markov_kt_limit",
    "markov_kt_limit_bound",
    "parity_counts",
]
