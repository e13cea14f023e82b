import numpy as np
from numpy.typing import NDArray

from contextree._native.sequences import SequenceModel

__all__ = ["change_points", "directed_information"]

def directed_information(
    joint: SequenceModel,
    alone: SequenceModel,
    pairs: NDArray[np.uint32],
    estimator: int,
    terms: NDArray[np.float64],
) -> float: ...
def change_points(
    symbols: NDArray[np.uint32], alphabet: int, hazard: float, exact: bool
) -> NDArray[np.uint32]: ...
