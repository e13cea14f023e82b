"""A density model of images."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from contextree._arguments import amount, real, whole
from contextree._model import Model
from contextree._native.rl import (
    DEFAULT_IMAGE_MAX_BYTES,
    MAX_LEVELS,
    MAX_PIXELS,
    ImageModel,
    shrink,
)
from contextree.distributions._batches import shaped
from contextree.distributions._fields import as_array, make_field
from contextree.distributions._spaces import Shape, flatten_tail


class FrameDensity(Model[ImageModel]):
    """Pseudo-counts of images, from a CTS model for each pixel.

    A pixel's context is its left, upper, upper-left and upper-right neighbours, with 0 beyond
    the border.

    Parameters
    ----------
    shape
        The height and width of a frame.
    levels
        A pixel is an integer below this, from 2 to 256. `quantize` makes such frames.
    max_bytes
        Near this size the model goes on learning, but treats a new context as the nearest known
        one. With more than 8 levels that starts at half the size, and if counts then fill the
        rest, `update` raises `MemoryError`.

    Examples
    --------
    >>> import contextree as ct, numpy as np
    >>> f = ct.rl.FrameDensity(shape=(4, 4))
    >>> counts = f.update(np.zeros((50, 4, 4), int))
    >>> bool(counts[0] < counts[10] < counts[49])
    True

    References
    ----------
    Bellemare et al., "Unifying Count-Based Exploration and Intrinsic Motivation", NeurIPS 2016.
    """

    _made = ("_native", "_shape", "_pixel")

    def __init__(
        self,
        shape: tuple[int, int] = (42, 42),
        levels: int = 8,
        *,
        max_bytes: int | None = DEFAULT_IMAGE_MAX_BYTES,
    ) -> None:
        if not isinstance(shape, Iterable):
            raise TypeError(f"shape must be (height, width), not {shape!r}")
        sides = tuple(whole("each side of shape", side, 1) for side in shape)
        if len(sides) != 2 or sides[0] * sides[1] > MAX_PIXELS:
            raise ValueError(
                f"shape must be (height, width), of 1 to {MAX_PIXELS} pixels, not {shape}"
            )
        levels = whole("levels", levels, 2, MAX_LEVELS)
        self._shape: Shape = sides
        self._pixel = make_field("pixel", levels)
        self._native = ImageModel(sides[0], sides[1], levels, amount("max_bytes", max_bytes))

    def update(self, frames: ArrayLike) -> Any:
        """Learn one frame or a batch in order; return each one's pseudo-count before it was seen.

        >>> import contextree as ct
        >>> f = ct.rl.FrameDensity(shape=(1, 2), levels=2)
        >>> f.update([[0, 1]]) < f.update([[0, 1]])
        True
        """
        if type(frames) is np.ndarray and frames.dtype == np.uint8 and frames.shape == self._shape:
            try:
                return self._native.update(frames.ravel()).item()
            except ValueError:
                pass  # the general path says which pixel is wrong
        pixels, shape = self._encode(frames)
        return shaped(self._native.update(pixels), shape)

    def pseudo_count(self, frames: ArrayLike) -> Any:
        """What `update` would return for each frame if it came next. Nothing is learned.

        >>> import contextree as ct
        >>> f = ct.rl.FrameDensity(shape=(1, 2), levels=2)
        >>> f.pseudo_count([[0, 1]]) == f.update([[0, 1]])
        True
        """
        pixels, shape = self._encode(frames)
        return shaped(self._native.pseudo_count(pixels), shape)

    def log2_prob(self, frames: ArrayLike) -> Any:
        """The base-2 logarithm of each frame's probability. Nothing is learned.

        >>> import contextree as ct, numpy as np
        >>> round(ct.rl.FrameDensity().log2_prob(np.zeros((42, 42), int)))
        -5292
        """
        pixels, shape = self._encode(frames)
        return shaped(self._native.log2_prob(pixels), shape)

    def quantize(self, image: ArrayLike, *, white: float | None = None) -> NDArray[np.uint8]:
        """The frame for a screen: grey, shrunk by averaging, and cut into `levels`.

        `image` has shape (height, width) or (height, width, 1, 3 or 4), and values from 0 to
        `white`. By default that is 1 for booleans and for floats that do not pass 1, and else 255.

        >>> import contextree as ct, numpy as np
        >>> ct.rl.FrameDensity(shape=(1, 2)).quantize(np.full((210, 160, 3), 255))
        array([[7, 7]], dtype=uint8)
        """
        screen = image if type(image) is np.ndarray else as_array(image)
        if screen.ndim == 2:
            screen = screen[..., None]
        if screen.ndim != 3 or screen.shape[2] not in (1, 3, 4) or screen.size == 0:
            raise ValueError(f"expected a grey, RGB or RGBA image, not shape {np.shape(image)}")
        if white is None:
            white = 1 if screen.dtype.kind in "bf" and screen.max() <= 1 else 255
        elif not 0 < real("white", white) < np.inf:
            raise ValueError(f"white must be positive and finite, not {white}")
        is_bytes = screen.dtype == np.uint8
        if not (is_bytes and white >= 255) and not 0 <= screen.min() <= screen.max() <= white:
            raise ValueError(
                f"an image runs from 0 to {white}, not {screen.min()} to {screen.max()}"
            )
        if not (is_bytes and screen.flags.c_contiguous):
            screen = np.require(screen, np.uint8 if is_bytes else np.float32, ["C", "A"])
        return shrink(screen, white, self._shape, self.levels).reshape(self._shape)

    @property
    def shape(self) -> Shape:
        """The height and width of a frame.

        >>> import contextree as ct
        >>> ct.rl.FrameDensity().shape
        (42, 42)
        """
        return self._shape

    @property
    def levels(self) -> int:
        """The number of values that a pixel takes.

        >>> import contextree as ct
        >>> ct.rl.FrameDensity().levels
        8
        """
        return self._pixel.size

    def __repr__(self) -> str:
        return (
            f"<FrameDensity of {self.shape} in {self.levels} levels; {self.count} frames learned>"
        )

    def _saved_settings(self) -> tuple[Any, ...]:
        return self._shape, self.levels

    @classmethod
    def _from_saved(cls, shape: Shape, levels: int, learned: bytes) -> Self:
        model = cls.__new__(cls)
        model._shape, model._pixel = shape, make_field("pixel", levels)
        model._native = ImageModel.load(learned)
        return model

    def _encode(self, frames: ArrayLike) -> tuple[NDArray[np.uint8], Shape]:
        rows = flatten_tail(as_array(frames), self._shape, "a frame")
        if rows.dtype != np.uint8 or rows.max(initial=0) >= self.levels:
            rows = self._pixel.encode(rows)
        return np.ascontiguousarray(rows, np.uint8).ravel(), rows.shape[:-1]
