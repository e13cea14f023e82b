"""Seeds and distributions, as users pass them."""

import secrets
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Seed = int | np.random.Generator | np.random.SeedSequence | None


def generator(seed: Seed, name: str = "seed") -> np.random.Generator:
    """`numpy.random.default_rng`, whose own errors do not name the argument."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        wanted = "an integer from 0 up, a numpy Generator or None"
        raise type(error)(f"{name} must be {wanted}, not {seed!r}") from None


def native_seed(seed: Seed) -> int:
    """A seed for the core's generator. Drawing it advances a `Generator`."""
    if seed is None:
        return secrets.randbits(63)  # making a Generator takes longer than a few draws
    return int(generator(seed).integers(2**63))


def distribution_rows(distributions: ArrayLike) -> NDArray[np.float64]:
    """A read-only table with one distribution a row. A lone number is the chance of a 1."""
    given = distributions if isinstance(distributions, Sequence) else np.atleast_1d(distributions)
    rows = [np.asarray(row, np.float64) for row in given]
    rows = [np.array([1 - row, row]) if row.ndim == 0 else row for row in rows]
    if not rows or any(row.ndim != 1 or row.shape != rows[0].shape for row in rows):
        raise ValueError("give one or more distributions, all over the same alphabet")
    table = np.array(rows)
    for row in table:
        if len(row) < 2 or not ((row >= 0).all() and abs(row.sum() - 1) < 1e-6):
            raise ValueError(f"{row} is not a distribution over two or more symbols")
    table /= table.sum(axis=1, keepdims=True)
    table.flags.writeable = False
    return table
