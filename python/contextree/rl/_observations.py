"""Choosing the density for a space of observations, so that no part of them goes uncounted."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from contextree._native.distributions import MAX_FIELDS
from contextree.distributions import BinarizedCTW
from contextree.distributions._base import DistributionEstimator
from contextree.rl._images import FrameDensity

type Density = DistributionEstimator | FrameDensity
type Transform = Callable[[Any], Any]
type Path = tuple[Any, ...]

_SMALLEST_SIDE = 32
_MOST_PLANES = 16
_FRAME_SIDE = 42
# So many different observations that all give one frame cannot be pictures.
_PATIENCE = 30


class Screen:
    """Turns a picture, or a stack of them, into one frame with the pictures above one another."""

    def __init__(self, space: spaces.Box, density: FrameDensity | None) -> None:
        shape, top = space.shape, _height_axis(space.shape)
        assert top is not None
        others = [axis for axis in range(len(shape)) if axis not in (top, top + 1)]
        colour = [
            axis for axis in (len(shape) - 1, top - 1) if axis in others and shape[axis] == 3
        ][:1]
        planes = [axis for axis in others if axis not in colour]
        count = math.prod(shape[axis] for axis in planes)
        self._axes, self._shape = (
            (*planes, top, top + 1, *colour),
            (-1, shape[top + 1], 3 if colour else 1),
        )
        self._white = float(space.high.max())
        self.density = density or FrameDensity((_FRAME_SIDE * count, _FRAME_SIDE))
        self._unseen_changes: int | None = 0
        self._last: tuple[NDArray[Any], NDArray[Any]] | None = None

    def __call__(self, observation: Any) -> NDArray[np.uint8]:
        image = np.asanyarray(observation).transpose(self._axes).reshape(self._shape)
        frame = self.density.quantize(image, white=self._white)
        if self._unseen_changes is not None:
            self._watch(image, frame, self._unseen_changes)
        return frame

    def _watch(self, image: NDArray[Any], frame: NDArray[Any], changes: int) -> None:
        (last_image, last_frame), self._last = self._last or (image, frame), (image.copy(), frame)
        if not np.array_equal(frame, last_frame):
            self._unseen_changes = self._last = None
            return
        self._unseen_changes = changes + (not np.array_equal(image, last_image))
        if self._unseen_changes >= _PATIENCE:
            raise ValueError(
                "the observations keep changing, but as pictures that run from 0 to "
                f"{self._white:g} they all look the same; if they hold codes, give their space its "
                "true upper bound, or pass your own density and transform"
            )


def _height_axis(shape: tuple[int, ...]) -> int | None:
    """The first of two long axes side by side, if all the others are short."""
    for top in range(len(shape) - 1):
        others = shape[:top] + shape[top + 2 :]
        if min(shape[top : top + 2]) >= _SMALLEST_SIDE and math.prod(others) <= 3 * _MOST_PLANES:
            return top if max(others, default=0) <= _MOST_PLANES else None
    return None


def _is_screen(space: spaces.Space[Any], bins: Any) -> bool:
    """Whether `space` is of pictures. Anything else is counted number by number."""
    if not isinstance(space, spaces.Box):
        return False
    is_large = math.prod(space.shape) > MAX_FIELDS
    if _height_axis(space.shape) is None:
        if is_large:
            raise ValueError(
                f"cannot tell which axes of the shape {space.shape} are a picture's height and "
                "width; pass a FrameDensity as density, with a transform that makes its frames"
            )
        return False
    is_bounded = bool((space.low == 0).all() and np.isfinite(space.high).all())
    is_real = np.issubdtype(space.dtype or int, np.floating)
    return is_bounded and (is_large or (bins is None if is_real else space.high.max() >= 255))


def _leaves(space: spaces.Space[Any], path: Path = ()) -> Iterator[tuple[Path, spaces.Space[Any]]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, child in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _leaves(child, (*path, key))
    else:
        yield path, space


class Parts:
    """Turns a Dict or Tuple into a frame for each picture in it, and a tuple of all the rest."""

    def __init__(self, screens: dict[Path, Screen], rest: list[Path]) -> None:
        self._screens, self._rest = screens, rest

    def __call__(self, observation: Any) -> tuple[Any, ...]:
        def pick(path: Path) -> Any:
            part = observation
            for key in path:
                part = part[key]
            return part

        frames = [screen(pick(path)) for path, screen in self._screens.items()]
        return (*frames, tuple(map(pick, self._rest))) if self._rest else tuple(frames)


def default_density(
    space: spaces.Space[Any], bins: Any
) -> tuple[Density | tuple[Density, ...], Transform | None]:
    """One density for the observations, or one for each of their parts."""
    leaves = dict(_leaves(space))
    screens = {
        path: Screen(leaf, None)
        for path, leaf in leaves.items()
        if isinstance(leaf, spaces.Box) and _is_screen(leaf, bins)
    }
    if not screens:
        return BinarizedCTW.from_space(space, bins=bins), None
    if () in screens:
        return screens[()].density, screens[()]
    rest = {path: leaf for path, leaf in leaves.items() if path not in screens}
    densities: list[Density] = [screen.density for screen in screens.values()]
    if rest:
        densities.append(BinarizedCTW.from_space(spaces.Tuple(rest.values()), bins=bins))
    return tuple(densities), Parts(screens, list(rest))


def default_transform(space: spaces.Space[Any], density: Density) -> Transform | None:
    """What makes the input of a user's density from an observation."""
    if not isinstance(density, FrameDensity) or not isinstance(space, spaces.Box):
        return None
    if (
        space.shape == density.shape
        and space.dtype.kind in "iub"
        and space.high.max() < density.levels
    ):
        return None
    return Screen(space, density.copy()) if _is_screen(space, None) else density.copy().quantize
