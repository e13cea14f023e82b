import numpy as np
from numpy.typing import NDArray

from contextree._native.sequences import Model

__all__ = ["change_points", "directed_information", "top_trees"]

def top_trees(
    model: Model, k: int
) -> list[tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.float64], float, float]]: ...
def directed_information(
    joint: Model,
    alone: Model,
    pairs: NDArray[np.uint32],
    estimator: int,
    terms: NDArray[np.float64],
) -> float: ...
def change_points(
    symbols: NDArray[np.uint32], alphabet: int, hazard: float, exact: bool
) -> NDArray[np.uint32]: ...
