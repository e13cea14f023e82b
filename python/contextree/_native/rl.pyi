from collections.abc import Callable
from typing import Any, Self, final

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
    "Dynamics",
    "ImageModel",
    "shrink",
]

type _Bucket = Callable[[float], float] | float | None

DEFAULT_IMAGE_MAX_BYTES: int
MAX_ACTIONS: int
MAX_LEVELS: int
MAX_PIXELS: int

def shrink(
    screen: NDArray[Any], white: float, shape: tuple[int, ...], levels: int
) -> NDArray[np.uint8]: ...

@final
class Agent(Model):
    def __new__(cls, model: Density, actions: int, horizon: int, discount: float) -> Self: ...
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
    def act(
        self, state: _States, epsilon: float, draw: float, allowed: list[bool] | None
    ) -> int: ...
    def act_all(
        self, states: _States, epsilon: float, draws: _Floats, allowed: NDArray[np.bool_] | None
    ) -> NDArray[np.uintp]: ...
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

@final
class Dynamics(Model):
    def __new__(cls, largest: list[int], actions: int, max_bytes: int) -> Self: ...
    def update(
        self,
        states: _States,
        actions: int | _Codes,
        rewards: float | _Floats,
        next_states: _States,
        endings: int | _Codes,
        counts: _Floats | None,
    ) -> None: ...
    def update_starts(self, states: _States, counts: _Floats | None) -> None: ...
    def merge(self, other: Dynamics) -> None: ...
    def prob(self, states: _States, actions: int | _Codes, next_states: _States) -> _Floats: ...
    def draw(self, states: _States, actions: int | _Codes, seed: int) -> _Codes: ...
    def walk(
        self,
        walkers: _States,
        chances: _Floats,
        is_table: bool,
        steps: int,
        discount: float,
        seed: int,
    ) -> tuple[_Codes, _Codes, _Floats, NDArray[np.bool_]]: ...
    def draw_starts(self, len: int, seed: int) -> _Codes: ...
    def visits(self) -> tuple[_Codes, _Codes, _Codes, _Floats, _Floats]: ...
    def graph(self, max_bytes: int) -> tuple[Any, ...] | None: ...
    @property
    def total(self) -> float: ...
    @property
    def has_starts(self) -> bool: ...
    def copy(self) -> Self: ...
    @staticmethod
    def load(data: bytes) -> Dynamics: ...
