"""Directed information from one sequence to another."""

from typing import Literal, overload

import numpy as np
from numpy.typing import NDArray

from contextree._arguments import whole
from contextree._native import analysis as native
from contextree._native.model import DEFAULT_MAX_BYTES
from contextree._native.sequences import GAP
from contextree.analysis._forecasts import Depth, fixed_depth, prime, running_mean
from contextree.analysis._network import check_aligned, named_series, prepared
from contextree.analysis._symbols import Reading, read
from contextree.sequences._alphabet import AlphabetLike
from contextree.sequences._trees import CTW

type Alphabets = tuple[AlphabetLike | None, AlphabetLike | None]

_MAX_LAG = 16
_MAX_PAIRS = 2**16


@overload
def directed_information(
    x: object,
    y: object,
    depth: Depth = ...,
    *,
    max_lag: int = ...,
    given: object = ...,
    estimator: int | None = ...,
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
    max_lag: int = ...,
    given: object = ...,
    estimator: int | None = ...,
    alphabets: Alphabets = ...,
    running: Literal[True],
    max_bytes: int | None = ...,
) -> NDArray[np.float64]: ...
def directed_information(
    x: object,
    y: object,
    depth: Depth = "auto",
    *,
    max_lag: int = _MAX_LAG,
    given: object = (),
    estimator: int | None = None,
    alphabets: Alphabets = (None, None),
    running: bool = False,
    max_bytes: int | None = DEFAULT_MAX_BYTES,
) -> float | NDArray[np.float64]:
    """The rate of directed information from `x` to `y`, in bits per symbol.

    It is what the past and present of `x` tell about the present `y`, beyond what the past of `y`
    tells. It finds the lags that matter by itself. To leave out the present of `x`, and to get a
    p-value and the lag, use `information_network([x, y])`.

    Parameters
    ----------
    x, y
        Sequences of symbols of one length, or lists of trials. None and NaN are gaps.
    max_lag
        The longest delay to look for.
    given
        A list of more sequences, or a table of them. What their past and present tell about `y`
        is not credited to `x`.
    estimator
        The number of one of the four estimators of Jiao et al., which compare the forecasts of a
        CTW over pairs and a CTW over `y`: 1 by their code lengths, 2 by their entropies, 3 by
        their divergence, and 4 by their divergence averaged over the forecast of `x`. They need
        far more data than the default, and take no gaps, `max_lag` or `given`.
    depth, running
        For those four estimators, as for the code length in `entropy_rate`. Either selects
        estimator 3 if none is named.
    alphabets
        Those of `x` and `y`; by default, the values in each.
    max_bytes
        The cap on a model's memory, or None.

    >>> import contextree as ct
    >>> x = ct.sources.PiecewiseIID([0.5], [10_000]).sample(seed=0)
    >>> leader, follower = x[7:], x[:-7]
    >>> round(ct.directed_information(leader, follower), 2)
    1.0
    >>> round(ct.directed_information(follower, leader), 2)
    0.0

    References
    ----------
    Jiao, Permuter, Zhao, Kim and Weissman, "Universal estimation of directed information", 2013.
    """
    if not isinstance(alphabets, tuple | list) or len(alphabets) != 2:
        raise TypeError(f"alphabets must be a pair, one for x and one for y, not {alphabets!r}")
    readings = {"x": read("x", x, alphabets[0]), "y": read("y", y, alphabets[1])}
    for name, series in zip(*named_series("given", given), strict=True):
        readings[f"given[{name!r}]"] = read(f"given[{name!r}]", series, None)
    if estimator is None and depth == "auto" and not running:
        flows = prepared(readings, True, max_lag, max_bytes)
        _check_overlap(readings["x"], readings["y"], max_lag)
        return flows.measure([([0], 1, list(range(2, len(readings))))], 1)[0][0]
    estimator = 3 if estimator is None else whole("estimator", estimator, 1, 4)
    check_aligned(readings)
    is_plain = all(reading.is_unbroken for reading in readings.values())
    if not is_plain or len(readings) > 2 or max_lag != _MAX_LAG:
        raise ValueError(
            "gaps, trials, max_lag and given need the default estimator; leave out estimator, "
            "depth and running"
        )
    return _from_forecasts(readings["x"], readings["y"], depth, estimator, running, max_bytes)


def _check_overlap(x: Reading, y: Reading, max_lag: int) -> None:
    """Without a time that knows both, the rate would pass for a measured 0."""
    if x.has_gaps or y.has_gaps:
        causes, effects = (np.flatnonzero(each.separated(max_lag) != GAP) for each in (x, y))
        if (causes.searchsorted(effects, "right") == causes.searchsorted(effects - max_lag)).all():
            raise ValueError(f"x is missing at, and for {max_lag} steps before, each known y")


def _from_forecasts(
    x: Reading, y: Reading, depth: Depth, estimator: int, running: bool, max_bytes: int | None
) -> float | NDArray[np.float64]:
    xs, of_x, ys, of_y = x.indices, x.alphabet, y.indices, y.alphabet
    size = of_x.size * of_y.size
    if size > _MAX_PAIRS:
        raise ValueError(f"x and y make {size} pairs of symbols, over {_MAX_PAIRS}; use fewer bins")
    depth = fixed_depth(depth, len(xs), size)
    joint, alone = CTW(depth, size, max_bytes=max_bytes), CTW(depth, of_y.size, max_bytes=max_bytes)
    pairs = prime(joint, xs.astype(np.uint32) * np.uint32(of_y.size) + ys)
    prime(alone, ys)
    terms = np.empty(len(pairs) if running else 0)
    total = native.directed_information(joint, alone, pairs, estimator, terms)
    return running_mean(terms, len(xs)) if running else total / len(pairs)
