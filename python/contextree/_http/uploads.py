"""A request's body that comes in chunks, whichever library sends it."""

import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from contextree._http.forms import BATCH_BYTES, Encoder

# Some of a body, and whether more follows.
type Batch = tuple[bytes, bool]

# A slow upload must not look idle to the server.
_GATHER_SECONDS = 1.0
# The most that is kept to be sent again: all that a server takes coded, by default.
_KEPT_BYTES = 16 << 20


class Gatherer:
    """Joins an upload's chunks into batches."""

    def __init__(self, stated_length: str | None, error: type[Exception]) -> None:
        self._held, self._since = bytearray(), time.monotonic()
        self._stated_length, self._length, self._error = stated_length, 0, error

    def add(self, chunk: bytes) -> bool:
        """Hold `chunk`, and say whether a batch is due."""
        self._held += chunk
        self._length += len(chunk)
        is_late = time.monotonic() - self._since >= _GATHER_SECONDS
        return len(self._held) >= (1 if is_late else BATCH_BYTES)

    def take(self) -> bytes:
        batch, self._held, self._since = bytes(self._held), bytearray(), time.monotonic()
        return batch

    def finish(self) -> bytes:
        """The last batch. Once coded, a body of the wrong length would look whole to the server."""
        if self._stated_length is not None and int(self._stated_length) != self._length:
            raise self._error(
                f"the body has {self._length} bytes, but its Content-Length is "
                f"{self._stated_length}"
            )
        return self.take()


class Upload:
    """A request's body in batches, which can be looked at before they are sent, and sent again.

    Each pass repeats the batches so far and goes on from there. Once those are too long to keep,
    a pass starts `chunks` again, which repeats itself or raises as it would have done anyway.
    """

    def __init__(self, chunks: Any, stated_length: str | None, error: type[Exception]) -> None:
        self._chunks, self._stated_length, self._error = chunks, stated_length, error
        self._rest: Any = None
        self._kept: list[Batch] = []
        self._size = 0
        self.can_repeat = False

    def peek(self) -> Batch:
        return next(self.batches())

    async def apeek(self) -> Batch:
        self._begin(self._agather)
        return self._kept[0] if self._kept else await anext(self._rest)

    def batches(self) -> Iterator[Batch]:
        self._begin(self._gather)
        yield from self._kept.copy()
        for batch in self._rest:  # noqa: UP028, as `yield from` would close it with this pass
            yield batch

    async def abatches(self) -> AsyncIterator[Batch]:
        self._begin(self._agather)
        for batch in self._kept.copy():
            yield batch
        async for batch in self._rest:
            yield batch

    def _begin(self, gather: Callable[[Gatherer], object]) -> None:
        if not self.can_repeat:
            self._rest = gather(Gatherer(self._stated_length, self._error))
            self._kept, self._size, self.can_repeat = [], 0, True

    def _gather(self, gatherer: Gatherer) -> Iterator[Batch]:
        try:
            for chunk in self._chunks:
                if gatherer.add(chunk):
                    yield self._keep(gatherer.take(), True)
            yield self._keep(gatherer.finish(), False)
        except BaseException as fault:
            self._give_up(fault)
            raise

    async def _agather(self, gatherer: Gatherer) -> AsyncIterator[Batch]:
        try:
            async for chunk in self._chunks:
                if gatherer.add(chunk):
                    yield self._keep(gatherer.take(), True)
            yield self._keep(gatherer.finish(), False)
        except BaseException as fault:
            self._give_up(fault)
            raise

    def _give_up(self, fault: BaseException) -> None:
        """What is kept must not pass for the whole body once its source has failed."""
        if not isinstance(fault, GeneratorExit):
            self._kept, self.can_repeat = [], False

    def _keep(self, plain: bytes, more: bool) -> Batch:
        self._kept.append((plain, more))
        if self._size > _KEPT_BYTES:
            self._kept, self.can_repeat = [], False
        self._size += len(plain)
        return plain, more

    def __iter__(self) -> Iterator[bytes]:
        return (plain for plain, _ in self.batches())

    def __aiter__(self) -> AsyncIterator[bytes]:
        return (plain async for plain, _ in self.abatches())


class CodedUpload:
    """An upload that is coded anew each time it is sent."""

    def __init__(self, upload: Upload, new_encoder: Callable[[], Encoder]) -> None:
        self._upload, self._new_encoder = upload, new_encoder

    def __iter__(self) -> Iterator[bytes]:
        encoder = self._new_encoder()
        return (encoder.encode(*batch) for batch in self._upload.batches())
