"""What theory guarantees for the estimators."""

from contextree.bounds._sequences import (
    ctw_markov_gap,
    ctw_redundancy,
    kt_redundancy,
    markov_kt_limit,
    markov_kt_limit_bound,
)

__all__ = [
    "ctw_markov_gap",
    "ctw_redundancy",
    "kt_redundancy",
    "markov_kt_limit",
    "markov_kt_limit_bound",
]
