"""What the rates that come from the step-by-step forecasts of a CTW share."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from contextree.sequences._trees import CTW

type Depth = int | Literal["auto"] | None

_MAX_CONTEXTS = 2**16  # of an automatic depth


def fixed_depth(depth: Depth, length: int, size: int) -> int | None:
    """The depth itself, or for "auto" the deepest with no more contexts than symbols."""
    if not isinstance(depth, str):
        return depth
    if depth != "auto":
        raise ValueError(f'depth must be an integer, "auto" or None, not {depth!r}')
    deepest = 1
    while size ** (deepest + 1) <= min(length, _MAX_CONTEXTS):
        deepest += 1
    return deepest


def prime(model: CTW, symbols: NDArray[Any]) -> NDArray[Any]:
    """Fills the model's context from the first symbols, and returns the others."""
    depth = model.depth or 0
    if len(symbols) <= depth:
        raise ValueError(
            f"depth {depth} needs more symbols than {len(symbols)}; pass more, or lower the depth"
        )
    model.observe(symbols[:depth])
    return symbols[depth:]


def running_mean(terms: NDArray[np.float64], length: int) -> NDArray[np.float64]:
    """The mean after each term, in the last of `length` places."""
    means = np.empty(length)
    means[: -len(terms)] = np.nan
    tail = np.cumsum(terms, out=means[-len(terms) :])
    tail /= np.arange(1.0, len(terms) + 1)
    return means
