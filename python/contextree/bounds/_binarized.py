"""How far binarized CTW's estimate can be from the observed frequencies, in L1 distance.

The bounds are from Vellambi and Hutter, "Convergence of Binarized Context-tree Weighting for
Estimating Distributions of Stationary Sources", ISIT 2018.
"""

import math

import numpy as np
from numpy.typing import NDArray

from contextree._arguments import real, whole

_LARGEST_DISTANCE = 2.0


def binarized_upper(bits: int, n: float) -> float:
    """The most that `BinarizedCTW(bits)` differs from the frequencies after any `n` states.

    It is 2, as far apart as distributions can be, until `n` is well above 2**bits.

    >>> import contextree as ct
    >>> round(ct.bounds.binarized_upper(3, 10**6), 5)
    0.01068
    """
    _check(bits, 1, n)
    distance = 1 / n
    for level in range(1, bits):
        contexts = 2.0**level
        if distance >= _LARGEST_DISTANCE or contexts >= 4 * n:
            return _LARGEST_DISTANCE
        share = contexts / (2 * n)
        distance += share + math.sqrt(share * (math.log(math.pi / share) + 5))
    return min(distance, _LARGEST_DISTANCE)


def binarized_lower(bits: int, n: float, epsilon: float = 0.0) -> float:
    """The distance √(2**(bits−2) · (1−epsilon) · ln n / n) that the worst data reaches.

    The theorem promises such data for every positive `epsilon` at some `n`, not at each `n`, and
    typical data is closer. `parity_counts` builds it.

    >>> import contextree as ct
    >>> round(ct.bounds.binarized_lower(3, 8 * 10**6), 6)
    0.001993
    """
    _check(bits, 2, n)
    if not 0 <= real("epsilon", epsilon) <= 1:
        raise ValueError(f"epsilon must be from 0 to 1, not {epsilon}")
    squared = 2.0 ** (bits - 2) * ((1 - epsilon) * math.log(n) / n)
    return min(math.sqrt(squared), _LARGEST_DISTANCE)


def parity_counts(bits: int, m: int, sigma: float) -> NDArray[np.int64]:
    """The counts behind the lower bound: m ± ⌊sigma·√(m·ln m)⌋, plus for states of odd parity.

    With `sigma` just under √(½ − 2**−bits), CTW takes the pattern for noise and smooths it away.

    >>> import contextree as ct
    >>> ct.bounds.parity_counts(2, 1000, 0.4)
    array([ 967, 1033, 1033,  967])
    """
    bits, m = whole("bits", bits, 1, 24), whole("m", m, 1, 2**52)
    swing = real("sigma", sigma) * math.sqrt(m * math.log(m))
    if not (sigma >= 0 and swing <= m):
        raise ValueError(f"sigma must be 0 or more and leave no count negative, but is {sigma}")
    signs = np.array([-1], np.int64)
    for _ in range(bits):
        signs = np.concatenate([signs, -signs])
    return m + math.floor(swing) * signs


def _check(bits: int, fewest_bits: int, n: float) -> None:
    whole("bits", bits, fewest_bits, 1024)
    if not 1 <= real("n", n) < math.inf:
        raise ValueError(f"n must be 1 or more, not {n}")
