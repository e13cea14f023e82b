from typing import Self, final

import numpy as np
from numpy.typing import NDArray

from contextree._native.sequences import SequenceModel

__all__ = ["MAX_LAG", "Flows", "change_points", "directed_information", "entropy_rate"]

MAX_LAG: int

@final
class Flows:
    def __new__(
        cls,
        series: list[tuple[NDArray[np.uint32], int]],
        has_present: bool,
        max_lag: int,
        max_bytes: int,
    ) -> Self: ...
    def measure(
        self, queries: list[tuple[list[int], int, list[int]]], threads: int
    ) -> list[tuple[float, float, int]]: ...

def directed_information(
    joint: SequenceModel,
    alone: SequenceModel,
    pairs: NDArray[np.uint32],
    estimator: int,
    terms: NDArray[np.float64],
) -> float: ...
def change_points(
    symbols: NDArray[np.uint32],
    alphabet: int,
    depth: int | None,
    hazard: float | None,
    changes: int | None,
    exact: bool,
) -> tuple[list[int], list[list[int]], tuple[int, float, float]]: ...
def entropy_rate(
    symbols: NDArray[np.uint32],
    alphabet: int,
    depth: int | None,
    max_bytes: int,
    draws: NDArray[np.float64],
    seed: int,
) -> float: ...
