"""A zarr 3 codec, found through its entry point under the name "contextree"."""

import asyncio
from dataclasses import dataclass
from typing import Any, Self

from zarr.abc.buffer import Buffer
from zarr.abc.codec import BytesBytesCodec
from zarr.core.array_spec import ArraySpec

from contextree._arguments import checked_level
from contextree._native.compression import DEFAULT_LEVEL
from contextree.compression._frames import compress, decompress

__all__ = ["ContextreeCodec"]


@dataclass(frozen=True)
class ContextreeCodec(BytesBytesCodec):
    """Compress each chunk to one frame.

    >>> import zarr
    >>> from contextree.zarr import ContextreeCodec
    >>> array = zarr.create_array({}, shape=9, dtype="int16", compressors=ContextreeCodec(9))
    >>> array[:] = 7
    >>> int(array[3])
    7
    """

    is_fixed_size = False

    level: int = DEFAULT_LEVEL

    def __post_init__(self) -> None:
        object.__setattr__(self, "level", checked_level(self.level))

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        return {"name": "contextree", "configuration": {"level": self.level}}

    async def _encode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> Buffer:
        frame = await asyncio.to_thread(compress, chunk_data.as_numpy_array().data, self.level)
        return chunk_spec.prototype.buffer.from_bytes(frame)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> Buffer:
        # Codecs before this one may give a chunk any size, and whatever was written must open.
        frame = chunk_data.as_numpy_array().data
        content = await asyncio.to_thread(decompress, frame, max_output=None)
        return chunk_spec.prototype.buffer.from_bytes(content)

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size depends on the content")
