"""A zarr 3 codec, found through its entry point under the name "contextree"."""

import asyncio
from dataclasses import dataclass
from typing import Any, Self

import zarr
from zarr.abc.buffer import Buffer
from zarr.abc.codec import BytesBytesCodec
from zarr.core.array_spec import ArraySpec

from contextree._arguments import checked_level
from contextree._errors import LimitError
from contextree._native.compression import DEFAULT_LEVEL
from contextree.compression._frames import compress_items, decompress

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
    _encoded_size_is_bounded = True  # lets zarr limit a compressor that comes after this one

    level: int = DEFAULT_LEVEL

    def __post_init__(self) -> None:
        object.__setattr__(self, "level", checked_level(self.level))

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        return {"name": "contextree", "configuration": {"level": self.level}}

    async def _encode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> Buffer:
        chunk, item_size = (
            chunk_data.as_numpy_array().data,
            chunk_spec.dtype.to_native_dtype().itemsize,
        )
        frame = await asyncio.to_thread(compress_items, chunk, self.level, item_size)
        return chunk_spec.prototype.buffer.from_bytes(frame)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> Buffer:
        frame, limit = chunk_data.as_numpy_array().data, _decode_limit(chunk_spec)
        try:
            content = await asyncio.to_thread(decompress, frame, max_output=limit)
        except LimitError as error:  # zarr's own codecs raise ValueError
            raise ValueError(f"the chunk is larger than zarr allows, {limit} bytes") from error
        return chunk_spec.prototype.buffer.from_bytes(content)

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size depends on the content")


def _decode_limit(chunk_spec: ArraySpec) -> int | None:
    """The most that a chunk may decode to. Only zarr knows, since other codecs may come first."""
    known = getattr(getattr(chunk_spec, "_decode_limit", None), "nbytes", None)
    configured = zarr.config.get("codec_pipeline.max_decompressed_nbytes", None)
    return min((limit for limit in (known, configured) if limit is not None), default=None)
