"""Entropy rate and directed information, from the forecasts of CTW."""

from typing import Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from contextree._arguments import whole
from contextree._native import analysis as native
from contextree._native.model import DEFAULT_MAX_BYTES
from contextree.analysis._symbols import read
from contextree.sequences._alphabet import AlphabetLike
from contextree.sequences._trees import CTW

Depth: TypeAlias = int | Literal["auto"] | None
Alphabets: TypeAlias = tuple[AlphabetLike | None, AlphabetLike | None]

_MAX_CONTEXTS = 2**16  # of an automatic depth
_MAX_PAIRS = 2**16


@overload
def entropy_rate(
    x: object,
    depth: Depth = ...,
    *,
    alphabet: AlphabetLike | None = ...,
    running: Literal[False] = ...,
    max_bytes: int | None = ...,
) -> float: ...
@overload
def entropy_rate(
    x: object,
    depth: Depth = ...,
    *,
    alphabet: AlphabetLike | None = ...,
    running: Literal[True],
    max_bytes: int | None = ...,
) -> NDArray[np.float64]: ...
def entropy_rate(
    x: object,
    depth: Depth = "auto",
    *,
    alphabet: AlphabetLike | None = None,
    running: bool = False,
    max_bytes: int | None = DEFAULT_MAX_BYTES,
) -> float | NDArray[np.float64]:
    """The entropy rate of `x` in bits per symbol, estimated as its code length under CTW.

    The estimate includes the cost of learning, so on average it is above the truth.

    Parameters
    ----------
    x
        A sequence of symbols.
    depth
        The longest context. The first `depth` symbols serve only as context. "auto" is the deepest
        with no more contexts than symbols, and 65,536 at most. None is as deep as the data.
    alphabet
        A size or the symbols themselves; by default, the values in `x`.
    running
        Return the estimate after each symbol. Those that serve only as context have NaN.
    max_bytes
        The cap on the model's memory, or None.

    >>> import contextree as ct
    >>> x = ct.sources.TreeSource({(0,): 0.11, (1,): 0.89}).sample(1_000_000, seed=0)
    >>> round(ct.entropy_rate(x), 2)
    0.5
    """
    symbols, found = read("x", x, alphabet)
    model = CTW(_depth(depth, len(symbols), found.size), found.size, max_bytes=max_bytes)
    rest = _prime(model, symbols)
    if not running:
        return model.update(rest) / len(rest)
    return _running_mean(model.surprisal(rest), len(symbols))


@overload
def directed_information(
    x: object,
    y: object,
    depth: Depth = ...,
    *,
    estimator: int = ...,
    alphabets: Alphabets = ...,
    running: Literal[False] = ...,
    max_bytes: int | None = ...,
) -> float: ...
@overload
def directed_information(
    x: object,
    y: object,
    depth: Depth = ...,
    *,
    estimator: int = ...,
    alphabets: Alphabets = ...,
    running: Literal[True],
    max_bytes: int | None = ...,
) -> NDArray[np.float64]: ...
def directed_information(
    x: object,
    y: object,
    depth: Depth = "auto",
    *,
    estimator: int = 3,
    alphabets: Alphabets = (None, None),
    running: bool = False,
    max_bytes: int | None = DEFAULT_MAX_BYTES,
) -> float | NDArray[np.float64]:
    """The rate of directed information from `x` to `y`, in bits per symbol.

    It is what the past and present of `x` tell about the present `y`, beyond what the past of `y`
    tells. To leave out the present of `x`, pass `x[:-1]` and `y[1:]`.

    Parameters
    ----------
    x, y
        Sequences of symbols, of one length.
    depth
        As in `entropy_rate`, for the sequence of pairs. The model of `y` alone has it too.
    estimator
        The paper's number for a way to compare the forecasts of `y` with and without `x`: 1 by
        their code lengths, 2 by their entropies, 3 by their divergence, and 4 by their divergence
        averaged over the forecast of `x`. The last two are never negative.
    alphabets
        Those of `x` and `y`; by default, the values in each.
    running, max_bytes
        As in `entropy_rate`.

    >>> import contextree as ct
    >>> x = ct.sources.PiecewiseIID([0.5], [100_000]).sample(seed=0)
    >>> leader, follower = x[1:], x[:-1]
    >>> round(ct.directed_information(leader, follower), 2)
    1.0
    >>> round(ct.directed_information(follower, leader), 2)
    0.0

    References
    ----------
    Jiao, Permuter, Zhao, Kim and Weissman, "Universal estimation of directed information", 2013.
    """
    estimator = whole("estimator", estimator, 1, 4)
    if not isinstance(alphabets, tuple | list) or len(alphabets) != 2:
        raise TypeError(f"alphabets must be a pair, one for x and one for y, not {alphabets!r}")
    (xs, of_x), (ys, of_y) = read("x", x, alphabets[0]), read("y", y, alphabets[1])
    if len(xs) != len(ys):
        raise ValueError(f"x has {len(xs)} symbols and y has {len(ys)}; cut them to one length")
    size = of_x.size * of_y.size
    if size > _MAX_PAIRS:
        raise ValueError(f"x and y make {size} pairs of symbols, over {_MAX_PAIRS}; use fewer bins")
    depth = _depth(depth, len(xs), size)
    joint, alone = CTW(depth, size, max_bytes=max_bytes), CTW(depth, of_y.size, max_bytes=max_bytes)
    pairs = _prime(joint, xs.astype(np.uint32) * np.uint32(of_y.size) + ys)
    _prime(alone, ys)
    terms = np.empty(len(pairs) if running else 0)
    total = native.directed_information(joint, alone, pairs, estimator, terms)
    return _running_mean(terms, len(xs)) if running else total / len(pairs)


def _depth(depth: Depth, length: int, size: int) -> int | None:
    if not isinstance(depth, str):
        return depth
    if depth != "auto":
        raise ValueError(f'depth must be an integer, "auto" or None, not {depth!r}')
    deepest = 1
    while size ** (deepest + 1) <= min(length, _MAX_CONTEXTS):
        deepest += 1
    return deepest


def _prime(model: CTW, symbols: NDArray[Any]) -> NDArray[Any]:
    """Fills the model's context from the first symbols, and returns the others."""
    depth = model.depth or 0
    if len(symbols) <= depth:
        raise ValueError(
            f"depth {depth} needs more symbols than {len(symbols)}; pass more, or lower the depth"
        )
    model.observe(symbols[:depth])
    return symbols[depth:]


def _running_mean(terms: NDArray[np.float64], length: int) -> NDArray[np.float64]:
    """The mean after each term, in the last of `length` places."""
    means = np.empty(length)
    means[: -len(terms)] = np.nan
    tail = np.cumsum(terms, out=means[-len(terms) :])
    tail /= np.arange(1.0, len(terms) + 1)
    return means
