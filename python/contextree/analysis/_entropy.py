"""The entropy rate of a sequence, and its posterior."""

import math
from statistics import NormalDist
from typing import Literal, overload

import numpy as np
from numpy.typing import NDArray

from contextree._arguments import amount, whole
from contextree._native import analysis as native
from contextree._native.model import DEFAULT_MAX_BYTES
from contextree._native.sequences import GAP, MAX_ALPHABET, MAX_DEPTH
from contextree._random import Seed, native_seed
from contextree.analysis._forecasts import Depth, fixed_depth, prime, running_mean
from contextree.analysis._symbols import Reading, read
from contextree.sequences._alphabet import AlphabetLike
from contextree.sequences._trees import CTW, UNBOUNDED_DEPTH

type Method = Literal["posterior", "code_length"]

_MAX_DRAWS = 10**8
_SIZES = 8


@overload
def entropy_rate(
    x: object,
    depth: Depth = ...,
    *,
    estimator: Method | None = ...,
    alphabet: AlphabetLike | None = ...,
    running: Literal[False] = ...,
    max_bytes: int | None = ...,
) -> float: ...
@overload
def entropy_rate(
    x: object,
    depth: Depth = ...,
    *,
    estimator: Method | None = ...,
    alphabet: AlphabetLike | None = ...,
    running: Literal[True],
    max_bytes: int | None = ...,
) -> NDArray[np.float64]: ...
def entropy_rate(
    x: object,
    depth: Depth = "auto",
    *,
    estimator: Method | None = None,
    alphabet: AlphabetLike | None = None,
    running: bool = False,
    max_bytes: int | None = DEFAULT_MAX_BYTES,
) -> float | NDArray[np.float64]:
    """The entropy rate of `x`: the bits of each symbol that its past cannot predict.

    Parameters
    ----------
    x
        A sequence of symbols, or a list of lists or arrays. None and NaN are gaps.
    depth
        The longest context. "auto" deepens for as long as the data rewards it, and None is as deep
        as the data.
    estimator
        "posterior", the default, is the mean of `entropy_rate_posterior`. "code_length" is the
        cost per symbol under `CTW`, which includes the cost of learning and so is too high on
        average. For it, "auto" is the deepest with no more contexts than symbols or 65,536, and
        the first `depth` symbols of an unbroken sequence serve only as context.
    alphabet
        A size or the symbols themselves; by default, the values in `x`. The posterior then also
        allows for symbols that never occurred.
    running
        Return the "code_length" estimate after each symbol, or NaN where there is none yet.
    max_bytes
        The cap on the model's memory, or None.

    >>> import contextree as ct
    >>> x = ct.sources.TreeSource({(0,): 0.11, (1,): 0.89}).sample(1_000_000, seed=0)
    >>> round(ct.entropy_rate(x), 2)
    0.5
    """
    if estimator not in (None, "posterior", "code_length"):
        raise ValueError(f'estimator must be "posterior" or "code_length", not {estimator!r}')
    reading = read("x", x, alphabet)
    if running and (estimator == "posterior" or not reading.is_unbroken):
        raise ValueError('running needs one sequence with no gaps, and the estimator "code_length"')
    if not running and estimator != "code_length":
        return _posterior(
            reading, _sizes(reading, alphabet, 1)[0], depth, max_bytes, np.empty(0), 0
        )
    symbols, size = reading.indices, reading.alphabet.size
    model = CTW(fixed_depth(depth, len(symbols), size), size, max_bytes=max_bytes)
    if not reading.is_unbroken:
        return float(model._many(symbols.astype(np.uint32), reading.ends, None).sum() / model.count)
    rest = prime(model, symbols)
    return (
        running_mean(model.surprisal(rest), len(symbols))
        if running
        else model.update(rest) / len(rest)
    )


def entropy_rate_posterior(
    x: object,
    draws: int = 1000,
    *,
    depth: Depth = "auto",
    alphabet: AlphabetLike | None = None,
    seed: Seed = None,
    max_bytes: int | None = DEFAULT_MAX_BYTES,
) -> NDArray[np.float64]:
    """Independent draws from the posterior of the entropy rate, in bits per symbol.

    The posterior is over context trees, their distributions and their priors. Its quantiles give
    an interval. The other parameters are those of `entropy_rate`.

    >>> import contextree as ct, numpy as np
    >>> x = ct.sources.TreeSource({(0,): 0.11, (1,): 0.89}).sample(1000, seed=0)
    >>> low, high = np.quantile(ct.entropy_rate_posterior(x, seed=0), [0.025, 0.975])
    >>> bool(0.35 < low < 0.5 < high < 0.65)
    True

    References
    ----------
    Papageorgiou and Kontoyiannis, "Posterior representations for Bayesian context trees", 2024.
    """
    rates = np.empty(whole("draws", draws, 1, _MAX_DRAWS))
    reading, start = read("x", x, alphabet), native_seed(seed)
    sizes = _sizes(reading, alphabet, min(_SIZES, len(rates)))
    for at, (size, part) in enumerate(zip(sizes, np.array_split(rates, len(sizes)), strict=True)):
        _posterior(reading, size, depth, max_bytes, part, start ^ at)
    return rates if len(sizes) == 1 else np.random.default_rng(start).permutation(rates)


def _sizes(reading: Reading, alphabet: AlphabetLike | None, number: int) -> list[int]:
    """Equally likely sizes of the source's alphabet, which may have symbols that never occurred.

    Those are estimated from the symbols seen once and twice, with a log-normal spread. Chao,
    "Estimating the population size for capture-recapture data with unequal catchability", 1987.
    """
    size = reading.alphabet.size
    if alphabet is not None or size <= 2:
        return [size]
    present = reading.indices[reading.indices != GAP] if reading.has_gaps else reading.indices
    counts = np.bincount(present.astype(np.intp))
    once, twice = int((counts == 1).sum()), int((counts == 2).sum())
    if once < 2:
        return [size]
    unseen = once * (once - 1) / (2 * twice + 2)
    spread = math.sqrt(math.log1p(1 / unseen + 4 / once + 1 / (twice + 1)))
    scores = [NormalDist().inv_cdf((at + 0.5) / number) for at in range(number)]
    # A few quantiles miss the tails, so they are set wider apart.
    return [min(size + round(unseen * math.exp(1.3 * spread * z)), MAX_ALPHABET) for z in scores]


def _posterior(
    reading: Reading,
    size: int,
    depth: Depth,
    max_bytes: int | None,
    draws: NDArray[np.float64],
    seed: int,
) -> float:
    """Fills `draws`, and returns the mean."""
    fixed = fixed_depth(depth, len(reading.indices), reading.alphabet.size)
    fixed = UNBOUNDED_DEPTH if fixed is None else whole("depth", fixed, 0, MAX_DEPTH)
    settings = size, None if depth == "auto" else fixed
    return native.entropy_rate(
        reading.separated(), *settings, amount("max_bytes", max_bytes), draws, seed
    )
