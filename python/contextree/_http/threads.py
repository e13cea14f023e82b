"""Coding and decoding without holding up an event loop."""

import os
from collections.abc import AsyncIterable, AsyncIterator, Callable

import anyio.to_thread
from anyio.lowlevel import RunVar

from contextree._http.forms import Decoder, Encoder

# Coding this much takes about as long as a trip to a worker thread and back.
_INLINE_BYTES = 2048
# More than a small machine's cores, so that a few long bodies do not hold up the short ones.
_THREADS = max(8, os.cpu_count() or 1)

# anyio's default limiter is the one that an application's blocking endpoints use up.
_limiter: RunVar[anyio.CapacityLimiter] = RunVar("contextree's limiter")


async def off_loop[Result](size: int, work: Callable[[], Result]) -> Result:
    """Do `work` on `size` bytes, in a worker thread unless it is brief."""
    if size <= _INLINE_BYTES:
        return work()
    if (limiter := _limiter.get(None)) is None:
        _limiter.set(limiter := anyio.CapacityLimiter(_THREADS))
    return await anyio.to_thread.run_sync(work, limiter=limiter)


async def encode_async(encoder: Encoder, chunk: bytes, more: bool) -> bytes:
    return await off_loop(len(chunk), lambda: encoder.encode(chunk, more))


async def decoded_async(chunks: AsyncIterable[bytes], decoder: Decoder) -> AsyncIterator[bytes]:
    async for chunk in chunks:
        decoder.push(chunk)
        while piece := await off_loop(decoder.waiting, decoder.read):
            yield piece
    if last := decoder.finish():
        yield last
