"""A numcodecs codec, found through its entry point under the id "contextree"."""

from typing import Any

from numcodecs.abc import Codec
from numcodecs.compat import ensure_contiguous_ndarray, ndarray_copy

from contextree._arguments import checked_level
from contextree._native.compression import DEFAULT_LEVEL
from contextree.compression._frames import compress_items, decompress

__all__ = ["Contextree"]


class Contextree(Codec):  # type: ignore[misc]  # numcodecs has no types
    """Compress each buffer to one frame.

    >>> import numcodecs
    >>> codec = numcodecs.get_codec({"id": "contextree", "level": 9})
    >>> codec.decode(codec.encode(b"hello"))
    b'hello'
    """

    codec_id = "contextree"

    def __init__(self, level: int = DEFAULT_LEVEL) -> None:
        self.level = checked_level(level)

    def encode(self, buf: Any) -> bytes:
        array = ensure_contiguous_ndarray(buf)
        return compress_items(array, self.level, array.itemsize)

    def decode(self, buf: Any, out: Any = None) -> Any:
        # With no `out` the chunk's size is unknown, and whatever could be written must open.
        cap = None if out is None else ensure_contiguous_ndarray(out).nbytes
        return ndarray_copy(decompress(ensure_contiguous_ndarray(buf), max_output=cap), out)
