from collections.abc import Callable
from typing import Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from contextree._native.distributions import Density, _Codes, _Floats, _States
from contextree._native.model import Model

__all__ = [
    "DEFAULT_IMAGE_MAX_BYTES",
    "MAX_ACTIONS",
    "MAX_LEVELS",
    "MAX_PIXELS",
    "Agent",
    "ImageModel",
]

_Bucket: TypeAlias = Callable[[float], float] | float | None

DEFAULT_IMAGE_MAX_BYTES: int
MAX_ACTIONS: int
MAX_LEVELS: int
MAX_PIXELS: int

@final
class Agent(Model):
    def __new__(cls, model: Density, actions: int, horizon: int) -> Self: ...
    def step(
        self, state: _States, step: tuple[int, float, bool, bool, int], bucket: _Bucket
    ) -> None: ...
    def update(
        self,
        states: _States,
        columns: tuple[_Codes, _Floats, _Codes, _Codes, _Codes],
        bucket: _Bucket,
    ) -> None: ...
    def values(self, states: _States) -> _Floats: ...
    def return_distribution(self, state: _States, action: int) -> tuple[_Floats, _Floats]: ...
    def act(self, state: _States, epsilon: float, draw: float) -> int: ...
    def act_all(self, states: _States, epsilon: float, draws: _Floats) -> NDArray[np.uintp]: ...
    def copy(self) -> Self: ...
    @staticmethod
    def load(data: bytes) -> Agent: ...

@final
class ImageModel(Model):
    def __new__(cls, height: int, width: int, levels: int, max_bytes: int) -> Self: ...
    def update(self, pixels: NDArray[np.uint8]) -> _Floats: ...
    def pseudo_count(self, pixels: NDArray[np.uint8]) -> _Floats: ...
    def log2_prob(self, pixels: NDArray[np.uint8]) -> _Floats: ...
    def copy(self) -> Self: ...
    @staticmethod
    def load(data: bytes) -> ImageModel: ...
